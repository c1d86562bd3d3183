//! The `mission` verbs.

use super::args::{Json, MissionVerb, StartArgs};
use super::{Project, output};
use crate::base::error::Result;
use crate::base::sys;
use crate::engine::command::{Amendment, MissionAction, Steer};
use crate::git::checkout::unseen_changes;
use crate::plan::MissionDraft;
use crate::present::handover::handover;
use crate::present::inbox::item_story;
use crate::present::report::MissionReport;
use crate::present::view::MissionView;
use crate::store::shelf;

pub fn run(project: &mut Project, verb: MissionVerb) -> Result<()> {
    let (name, action) = match verb {
        MissionVerb::Start(args) => return start(project, args),
        MissionVerb::List(json) => return list(project, json),
        MissionVerb::Show { name, json } => return show(project, &name, json),
        MissionVerb::Report { name, json } => return report(project, &name, json),
        MissionVerb::Pause { name, reason } => (name, MissionAction::Pause(reason)),
        MissionVerb::Resume { name } => (name, MissionAction::Resume),
        MissionVerb::Cancel { name, reason } => (name, MissionAction::Cancel(reason)),
        MissionVerb::Amend { name, accept: true, .. } => (name, MissionAction::AcceptRubric),
        MissionVerb::Amend { name, reject: Some(given), reason, .. } => {
            let reasons = Vec::from_iter(given.into_iter().chain(reason));
            (name, MissionAction::RejectRubric((!reasons.is_empty()).then(|| reasons.join("\n"))))
        }
        MissionVerb::Amend { name, require, rubric, judge, measure, max_iterations, .. } => {
            let require = Some(require).filter(|rules| !rules.is_empty());
            (
                name,
                MissionAction::Amend(Amendment {
                    require,
                    text: rubric,
                    judge,
                    measure,
                    max_iterations: max_iterations.map(u32::from),
                }),
            )
        }
        MissionVerb::Approve { name } => (name, MissionAction::Approve),
        MissionVerb::Revise { name, context } => (name, MissionAction::Revise(context)),
        MissionVerb::Budget { name, clear: true, .. } => (name, MissionAction::ClearBudget),
        MissionVerb::Budget { name, task, budget, .. } => (name, MissionAction::Budget { task, budget: budget.into() }),
    };
    project.order(Steer { name, action })
}

fn start(project: &mut Project, args: StartArgs) -> Result<()> {
    let draft = MissionDraft {
        goal: args.goal,
        coordinator: args.coordinator,
        name: args.name,
        require: args.require,
        rubric: args.rubric,
        judge: args.judge,
        max_iterations: args.max_iterations,
        auto_approve: args.auto_approve,
        fresh: args.fresh,
        measure: args.measure,
        budget: args.budget.into(),
    };
    let rules = project.settings()?.rules();
    project.order(draft.into_command(&rules)?)?;
    // Its agents will get worktrees, and by then nobody is there to be told.
    output::warnings(unseen_changes(&project.paths.root, None));
    Ok(())
}

fn list(project: &mut Project, json: Json) -> Result<()> {
    let (_, views): (_, Vec<MissionView>) = project.look_up(|board| {
        board.has_bundles(|bundle| !board[bundle.mission].verdicts.is_empty())?;
        board.missions().map(|ix| MissionView::new(board, ix, sys::now())).collect()
    })?;
    if json.json {
        output::json(&views);
    } else if views.is_empty() {
        output::say("no missions: start with `dagboard run PLAN` or `dagboard mission start`");
    } else {
        let row = |view: &MissionView| {
            let rounds = view.rubric.as_ref().map(|_| view.iteration.to_string()).unwrap_or_default();
            [
                view.name.clone(),
                view.status.name().to_owned(),
                view.tally(),
                rounds,
                view.usage.usage.summary().unwrap_or_default(),
            ]
        };
        output::table(["MISSION", "STATUS", "TASKS", "ROUNDS", "SPENT"], views.iter().map(row));
    }
    Ok(())
}

fn show(project: &mut Project, name: &str, json: Json) -> Result<()> {
    let (mut board, ix) = project.look_up(|board| board.find_mission(name))?;
    let now = sys::now();
    let view = shelf::answer(&project.paths, &mut board, |board| MissionView::new(board, ix, now))?;
    if json.json {
        output::json(&view);
        return Ok(());
    }
    output::field("mission", Some(&view.name));
    output::field("status", Some(view.status.name()));
    output::field("reason", view.reason.as_ref());
    output::field("goal", view.goal.as_ref());
    output::field("tasks", Some(view.tally()));
    output::field("planner", view.coordinator.as_ref());
    if let Some(rubric) = &view.rubric {
        output::field(
            "rubric",
            Some(rubric.require.iter().chain(&rubric.text).cloned().collect::<Vec<_>>().join("\n")),
        );
        output::field("measure", rubric.measure.as_ref());
        output::field("protect", Some(rubric.protect.join(", ")));
        output::field("judged", view.max_iterations.map(|most| format!("{} of at most {most} rounds", view.iteration)));
    }
    for verdict in &view.verdicts {
        output::field(
            &format!("round {}", verdict.iteration),
            Some(format!("{}: {}", verdict.result.name(), verdict.story())),
        );
    }
    output::field("usage", view.usage.usage.summary());
    output::field("time", Some(board[ix].worked(now).rough()));
    output::field(
        "budget",
        Some(board.mission_gauges(ix, now).into_iter().map(|gauge| gauge.summary()).collect::<Vec<_>>().join("\n")),
    );
    output::field("work", handover(&board, ix));
    for item in &board.inbox_of(Some(ix)) {
        output::say(format!("\n{}", item_story(&board, item, None, sys::now())));
    }
    Ok(())
}

fn report(project: &mut Project, name: &str, json: Json) -> Result<()> {
    let (mut board, ix) = project.look_up(|board| board.find_mission(name))?;
    let now = sys::now();
    let report = shelf::answer(&project.paths, &mut board, |board| MissionReport::new(board, ix, now))?;
    if json.json {
        output::json(&report)
    } else {
        output::say(crate::present::report::markdown(&board, ix, &report, now))
    }
    Ok(())
}
