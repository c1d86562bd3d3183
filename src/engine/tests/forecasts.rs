//! Running the engine ahead.

use super::{Rig, unblock};
use crate::base::units::Millis;
use crate::board::away::Need;
use crate::engine::command::Unblock;
use crate::engine::forecast::{Forecast, Forecaster, Span, StopKind, Subject};

fn minutes(count: u64) -> Millis {
    Millis::secs(count * 60)
}

impl Rig {
    fn forecast(&self, jobs: Option<usize>, answered: &[&str]) -> Forecast {
        let board = self.engine.board();
        let answered: Vec<Subject> = answered.iter().map(|id| Subject::Task(self.ix(id))).collect();
        Forecaster::new(board.stored().clone(), board.setup.clone(), self.now, jobs).forecast(None, &answered)
    }

    fn stops(&self, forecast: &Forecast) -> Vec<(String, StopKind)> {
        forecast.stops.iter().map(|stop| (stop.need.name(self.engine.board()), stop.kind)).collect()
    }
}

#[test]
fn slots_and_locks_shape_the_forecast_and_a_hold_keeps_work_out_of_it() {
    let rig = Rig::with_jobs(
        "defaults: {run: x, estimate: 10m}
tasks: [{id: a}, {id: b, resources: db}, {id: c, resources: db}, {id: d}, {id: later, hold: true}]",
        1,
    );
    for (jobs, length) in [(None, 40), (Some(8), 20)] {
        let forecast = rig.forecast(jobs, &[]);
        assert_eq!(
            (forecast.span, forecast.finishes, forecast.guessed, forecast.left),
            (Span::About(minutes(length)), 4, 0, 1)
        );
    }
}

#[test]
fn it_stops_at_questions_reviews_and_budgets_and_an_answer_frees_what_lies_behind() {
    let rig = Rig::new(
        "tasks:
  - {id: which, ask: Which?}
  - {id: behind, run: x, parents: which, estimate: 50m}
  - {id: last, run: [echo, '{{behind.output.deep.key}}'], estimate: 10m}
  - {id: draft, run: x, review: true, estimate: 5m}
  - {id: dear, run: x, budget: {time: 20m}, estimate: 1h}",
    );
    let forecast = rig.forecast(None, &[]);
    let named = |id: &str, kind| (id.to_owned(), kind);
    assert_eq!(
        rig.stops(&forecast),
        [named("which", StopKind::Question), named("draft", StopKind::Review), named("dear", StopKind::Budget)]
    );
    assert_eq!((forecast.span, forecast.finishes), (Span::About(minutes(20)), 0));

    let answered = rig.forecast(None, &["which", "draft"]);
    assert_eq!((answered.span, answered.finishes, answered.stops.len()), (Span::About(minutes(60)), 4, 1));
    let gain = Forecaster::of(rig.engine.board(), rig.now).outlook().gains[&Need::Task(rig.ix("which"))];
    assert_eq!((gain.tasks, gain.span), (2, Some(Span::About(minutes(60)))));
}

#[test]
fn with_nothing_to_go_by_it_is_unknown_and_with_other_tasks_times_it_is_a_range() {
    let mut rig = Rig::new("defaults: {run: x}\ntasks: [{id: a}, {id: b, parents: a}, {id: c, parents: b}]");
    let forecast = rig.forecast(None, &[]);
    assert_eq!((forecast.span, forecast.guessed), (Span::Unknown, 3));
    rig.advance();
    rig.exit("a");
    let range = Span::Between { least: minutes(10), typical: minutes(20), most: minutes(40) };
    assert_eq!(rig.forecast(None, &[]).span, range);
}

#[test]
fn an_answer_given_ahead_is_used_only_for_the_question_that_it_was_given_to() {
    let mut rig = Rig::new(
        "tasks:
  - {id: a, run: x}
  - {id: tone, ask: Tone?, parents: a}
  - {id: size, ask: 'Is {{a.result}} enough?'}
  - {id: name, ask: Name?, parents: a}",
    );
    assert!(rig.person(unblock("size", "yes")).unwrap_err().message.contains("not there yet"));
    assert!(rig.person(Unblock { task: "tone".to_owned(), context: None, question: None }.into()).is_err());
    rig.person(unblock("tone", "formal")).unwrap();
    rig.person(unblock("name", "Ada")).unwrap();
    assert_eq!(rig.stops(&rig.forecast(None, &[])), [("size".to_owned(), StopKind::Question)]);

    std::sync::Arc::make_mut(&mut rig.plan.tasks[3].spec).work =
        crate::board::plans::spec::Work::Ask("Colour?".to_owned());
    rig.submit();
    rig.exit("a");
    assert_eq!((rig.task("tone").is_done(), rig.task("tone").result()), (true, Some("formal")));
    assert!(rig.task("name").block().is_some());
}

#[test]
fn a_task_that_would_outlast_its_timeout_stops_the_work_there() {
    let rig = Rig::new("tasks: [{id: slow, run: x, estimate: 40m, timeout: 30m}]");
    assert_eq!(rig.stops(&rig.forecast(None, &[])), [("slow".to_owned(), StopKind::Timeout)]);
}
