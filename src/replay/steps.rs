//! Performing a fixture's steps, and checking what it expects.

use super::fixture::{Expectation, PersonStep, Step, Verb};
use super::picture::{self, Panel};
use super::stage::Stage;
use crate::base::error::{Error, Result};
use crate::board::merging::MergeRequest;
use crate::board::shelf::without_shelf;
use crate::engine::command::Assume;
use crate::engine::command::{
    Addressee, Approve, ApproveAlways, Archive, Caller, Cancel, Command, Deny, Finished, Hold, MergeOrder,
    MissionAction, Redo, Release, Resolve, Retried, Retry, Steer, TakeOver, Tell, Unblock,
};
use crate::plan::file::BudgetEntry;
use crate::present::merge::MergeView;
use crate::present::why::Explainer;
use crate::ui::Key;
use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use unicode_width::UnicodeWidthStr;

impl Stage {
    pub fn perform(&mut self, step: &Step) -> Result<()> {
        step.resize.map_or(Ok(()), |size| self.resize(size.0))?;
        step.advance.map_or(Ok(()), |span| self.advance(span.0))?;
        if let Some(wanted) = &step.until {
            let is_of_screen = wanted.screen.is_some() || wanted.not_screen.is_some();
            self.run_until(None, |stage| {
                if is_of_screen { stage.show() } else { Ok(()) }.map(|()| stage.check(wanted, true).is_ok())
            })?;
            self.show()?;
            self.check(wanted, true)?;
        }
        step.focus.map_or(Ok(()), |has_it| self.input(if has_it { Event::FocusGained } else { Event::FocusLost }))?;
        for name in step.keys.iter().flat_map(|keys| keys.split_whitespace()) {
            self.input(Event::Key(name.parse::<Key>().map_err(Error::bad_input)?.into()))?;
        }
        for letter in step.r#type.iter().flat_map(|text| text.chars()) {
            let key = if letter == '\n' {
                KeyEvent::new(KeyCode::Enter, KeyModifiers::ALT)
            } else {
                KeyCode::Char(letter).into()
            };
            self.input(Event::Key(key))?;
        }
        step.paste.clone().map_or(Ok(()), |text| self.input(Event::Paste(text)))?;
        step.click.as_ref().map_or(Ok(()), |text| self.click(text))?;
        if let Some(step) = &step.person {
            let command = self.command(step)?;
            self.engine.command(self.now, &Caller::Person, command)?;
            self.show()?;
        }
        if step.settle == Some(true) {
            self.run_until(None, |_| Ok(false))?;
            self.show()?;
        }
        self.panels.extend(step.picture.clone().map(|caption| Panel { caption, screen: self.screen.clone() }));
        step.expect.as_ref().map_or(Ok(()), |wanted| self.check(wanted, false))
    }

    fn click(&mut self, text: &str) -> Result<()> {
        let screen = picture::text(&self.screen);
        let found =
            screen.lines().zip(0..).find_map(|(line, row)| Some((line[..line.find(text)?].width() as u16, row)));
        let (column, row) =
            found.ok_or_else(|| Error::refused(format!("{text:?} is not on the screen to click\n\n{screen}")))?;
        self.input(Event::Mouse(MouseEvent {
            kind: MouseEventKind::Down(MouseButton::Left),
            column,
            row,
            modifiers: KeyModifiers::NONE,
        }))
    }

    fn command(&self, step: &PersonStep) -> Result<Command> {
        let board = self.engine.board();
        let missing = |key: &str| Error::bad_input(format!("`person` needs `{key}`"));
        let task = || step.task.clone().ok_or_else(|| missing("task"));
        let text = step.text.clone();
        let steer = |action| {
            Steer { name: board.missions().next().map(|ix| board[ix].name.clone()).unwrap_or_default(), action }.into()
        };
        let number_of = |question: &String| {
            let ix = without_shelf(board.find(&task()?, None))?;
            let found = board[ix].open_assumptions().find(|assumption| assumption.guess.question == *question);
            found.map(|it| it.seq).ok_or_else(|| Error::refused(format!("{question:?} is no open assumption")))
        };
        let question = step.assumption.as_ref().map(number_of).transpose()?;
        Ok(match step.verb.ok_or_else(|| missing("verb"))? {
            Verb::Unblock => Unblock { task: task()?, context: text, question }.into(),
            Verb::Assume => Assume { task: task()?, answer: text.ok_or_else(|| missing("text"))?, question }.into(),
            Verb::Approve => {
                task().map_or_else(|_| steer(MissionAction::Approve), |task| Approve { task, question }.into())
            }
            Verb::Cancel => task().map_or_else(
                |_| steer(MissionAction::Cancel(None)),
                |task| Cancel { tasks: vec![task], cascade: false, reason: text }.into(),
            ),
            Verb::Retry => Retry { tasks: Retried::Named(vec![task()?]), context: text, agent: None }.into(),
            Verb::Resolve => Resolve { task: task()?, result: text.unwrap_or_default() }.into(),
            Verb::Merge => MergeOrder::Queue {
                tasks: vec![task()?],
                request: MergeRequest::plain(super::merges::TARGET.to_owned()),
            }
            .into(),
            Verb::Fix => MergeOrder::Fix { task: task()? }.into(),
            verb @ (Verb::Tell | Verb::Interrupt) => {
                let mission =
                    || Addressee::Mission(board.missions().next().map(|ix| board[ix].name.clone()).unwrap_or_default());
                Tell {
                    to: step.task.clone().map_or_else(mission, Addressee::Task),
                    text: text.ok_or_else(|| missing("text"))?,
                    interrupts: matches!(verb, Verb::Interrupt),
                }
                .into()
            }
            Verb::Always => ApproveAlways { task: task()?, prefix: text, question: None }.into(),
            Verb::Deny => Deny { task: task()?, context: text, question: None }.into(),
            Verb::Takeover => TakeOver { task: task()? }.into(),
            Verb::Redo => Redo { task: task()?, context: text.ok_or_else(|| missing("text"))? }.into(),
            Verb::Hold => Hold { tasks: vec![task()?] }.into(),
            Verb::Release => Release { tasks: vec![task()?], with_parents: false }.into(),
            Verb::Archive => Archive(Finished::Named(vec![task()?])).into(),
            Verb::Pause => steer(MissionAction::Pause(None)),
            Verb::Resume => steer(MissionAction::Resume),
            Verb::Revise => steer(MissionAction::Revise(text.ok_or_else(|| missing("text"))?)),
            Verb::Budget => steer(MissionAction::Budget {
                task: step.task.clone(),
                budget: BudgetEntry::budget(step.budget.clone()),
            }),
        })
    }

    /// While `is_waiting`, a count of attempts is one to reach, not to equal.
    fn check(&self, wanted: &Expectation, is_waiting: bool) -> Result<()> {
        let board = self.engine.board();
        let mut diff = String::new();
        let mut compare = |label: String, wanted: String, found: String, agrees: bool| {
            if !agrees {
                diff += &format!("\n- {label}: {wanted}\n+ {label}: {found}");
            }
        };
        let of_task = |id: &str, read: &dyn Fn(crate::board::TaskIx) -> String| {
            without_shelf(board.find(id, None)).map_or_else(|error| error.message, read)
        };
        for (id, status) in wanted.status.iter().flatten() {
            let found = of_task(id, &|ix| board[ix].status().to_string());
            compare(format!("status of {id}"), status.to_string(), found.clone(), found == status.name());
        }
        for (id, count) in wanted.attempts.iter().flatten() {
            let found = of_task(id, &|ix| board[ix].attempts.len().to_string());
            let agrees = found.parse().is_ok_and(|found: u64| found == count.0 || is_waiting && found > count.0);
            compare(format!("attempts of {id}"), count.0.to_string(), found, agrees);
        }
        for (id, part) in wanted.why.iter().flatten() {
            let found = of_task(id, &|ix| Explainer::default().of(board, ix, self.now).unwrap_or_default());
            compare(format!("why of {id}"), part.clone(), found.clone(), found.contains(part));
        }
        for (id, status) in wanted.merge.iter().flatten() {
            let found =
                of_task(id, &|ix| MergeView::of(board, ix).map_or("none".to_owned(), |view| view.state.to_string()));
            compare(format!("merge of {id}"), status.to_string(), found.clone(), found == status.to_string());
        }
        let mission = board.missions().next();
        if let Some(status) = wanted.mission {
            let found = mission.map_or("none", |ix| board.mission_status(ix).name());
            compare("mission".to_owned(), status.name().to_owned(), found.to_owned(), found == status.name());
        }
        if let Some(count) = wanted.iteration {
            let found = mission.map_or(0, |ix| board[ix].verdicts.len() as u64);
            compare("iteration".to_owned(), count.0.to_string(), found.to_string(), found == count.0);
        }
        let texts = [(&wanted.screen, true), (&wanted.not_screen, false)]
            .into_iter()
            .flat_map(|(texts, is_wanted)| texts.iter().flatten().map(move |text| (text, is_wanted)));
        let screen = std::cell::LazyCell::new(|| picture::text(&self.screen));
        let mut is_screen_wrong = false;
        for (text, is_wanted) in texts.filter(|(text, is_wanted)| screen.contains(*text) != *is_wanted) {
            let word = |is_there| if is_there { "on the screen" } else { "not on the screen" }.to_owned();
            compare(format!("{text:?}"), word(is_wanted), word(!is_wanted), false);
            is_screen_wrong = true;
        }
        match diff.is_empty() {
            true => Ok(()),
            false => Err(Error::refused(format!(
                "expected (-), but found (+):{diff}{}",
                if is_screen_wrong { format!("\n\n{}", *screen) } else { String::new() }
            ))),
        }
    }
}
