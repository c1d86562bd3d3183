//! Getting work onto the board and off it: `submit`, `check`, `add` and `export`.

use super::args::{AddArgs, Json, PlanArgs};
use super::{Project, output};
use crate::base::error::{Error, Result};
use crate::base::text::{counted, listed};
use crate::board::graph::stages;
use crate::board::mission::Budget;
use crate::board::plans::Plan;
use crate::document::{Problems, Source};
use crate::engine::command::{Caller, NewTask, SpawnPlan, Submit, SubmitMode};
use crate::plan::{self, Context};
use serde_json::json;
use std::collections::BTreeSet;

/// Reads and checks the plan, and returns it with what its agents' programs cannot enforce.
pub fn load(project: &Project, args: &PlanArgs) -> Result<(Plan, Vec<String>)> {
    let settings = project.settings()?;
    let rules = settings.rules();
    let context = Context { stand_in: args.agent.as_deref(), ..Context::of(&rules) };
    if plan::import::is_backlog_folder(&args.plan) {
        return Err(plan::import::is_no_plan(&args.plan.display().to_string()));
    }
    let plan = plan::read(&Source::open(&args.plan)?, context)?;
    let coordinator = plan.spec.coordination.as_ref().map(|it| (it.coordinator.as_str(), Budget::default()));
    let workers = plan.tasks.iter().filter_map(|task| Some((task.spec.agent()?, task.spec.budget))).chain(coordinator);
    let mut caveats = BTreeSet::new();
    for (name, budget) in workers {
        let Some(own) = settings.agents.get(name) else { continue };
        caveats.extend(crate::keeper::agent::caveats(own).iter().map(|caveat| format!("agent {name}: {caveat}")));
        for name in [name].into_iter().chain(own.fallback.iter().chain(&own.escalate).map(String::as_str)) {
            let budget = budget.or(plan.spec.budget).or(own.budget);
            let of_budget =
                settings.agents.get(name).into_iter().flat_map(|it| it.budget_caveats(budget.or(it.budget)));
            caveats.extend(of_budget.map(|caveat| format!("agent {name}: {caveat}")));
        }
    }
    Ok((plan, caveats.into_iter().collect()))
}

pub fn submit(project: &mut Project, args: &PlanArgs, fresh: bool) -> Result<()> {
    let (plan, _) = load(project, args)?;
    let reply = match project.client.caller {
        Caller::Person => project
            .order_for_reply(Submit { plan, mode: if fresh { SubmitMode::Fresh } else { SubmitMode::Continue } })?,
        Caller::Attempt(_) if fresh => return project.only_for_people("start a new mission"),
        Caller::Attempt(_) => project.order_for_reply(SpawnPlan(plan))?,
    };
    project.warn_of_uncommitted(&reply, Some(&args.plan));
    Ok(())
}

pub fn check(project: &Project, args: &PlanArgs, json: Json) -> Result<()> {
    let (mut plan, mut warnings) = load(project, args)?;
    let rules = project.settings()?.rules();
    plan.place(&rules, |_| None);
    warnings.extend(plan.unseen_work(&rules));
    let in_checkout = plan.tasks.iter().filter(|task| rules.changes_files(&task.spec) && !task.spec.in_worktree());
    let in_checkout = Vec::from_iter(in_checkout.filter(|task| !task.spec.unconfined).map(|task| &task.id));
    if rules.has_sandbox && !in_checkout.is_empty() {
        warnings.push(format!(
            "in the shared folder the sandbox lets {} write to all of the project, with its .git, its board and its settings; only a worktree spares those",
            listed(in_checkout, 10)
        ));
    }
    let parents: Vec<&[usize]> = plan.tasks.iter().map(|task| &task.parents[..]).collect();
    let mut by_stage: Vec<Vec<&str>> = Vec::new();
    for (task, stage) in plan.tasks.iter().zip(stages(&parents).unwrap_or_default()) {
        by_stage.resize_with(by_stage.len().max(stage + 1), Vec::new);
        by_stage[stage].push(&task.id);
    }
    let coordinator = plan.spec.coordination.as_ref().map(|coordination| &coordination.coordinator);
    if json.json {
        output::json(
            &json!({"name": plan.name, "tasks": plan.tasks.len(), "stages": by_stage, "coordinator": coordinator, "warnings": warnings}),
        );
        return Ok(());
    }
    let summary = match coordinator {
        Some(agent) => format!("{}: planned by {agent}", plan.name),
        None => format!("{}: {} in {}", plan.name, counted(plan.tasks.len(), "task"), counted(by_stage.len(), "stage")),
    };
    let lines = by_stage.iter().zip(1..).map(|(ids, stage)| format!("\n  stage {stage}: {}", listed(ids, 12)));
    output::say(summary + &lines.collect::<String>());
    output::warnings(&warnings);
    Ok(())
}

pub fn add(project: &mut Project, args: AddArgs) -> Result<()> {
    let rules = project.settings()?.rules();
    let parents = Some(args.parent).filter(|parents| !parents.is_empty());
    let run = Some(args.argv).filter(|argv| !argv.is_empty());
    let given = [
        ("id", json!(args.id)),
        ("parents", json!(parents)),
        ("agent", json!(args.agent)),
        ("goal", json!(args.goal)),
        ("ask", json!(args.ask)),
        ("run", json!(run)),
        ("hold", json!(args.hold.then_some(true))),
    ];
    let mut fields = given.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
    args.set.iter().try_for_each(|setting| plan::edit::set_field(&mut fields, setting))?;
    let mut problems = Problems::default();
    let entry = plan::edit::read_fields(fields, &mut problems);
    let task = NewTask { mission: args.mission, ..plan::single_task(entry, Context::of(&rules), problems)? };
    let reply = project.client.command(task)?;
    project.release();
    if let Some((_, id)) = &reply.added {
        output::say(id);
    }
    output::warnings(&reply.warnings);
    project.warn_of_uncommitted(&reply, None);
    Ok(())
}

pub fn export(project: &mut Project, mission: Option<&str>, fixture: bool) -> Result<()> {
    let board = project.archive()?;
    let mission = match (mission, &board.missions().collect::<Vec<_>>()[..]) {
        (Some(name), _) => board.find_mission(name)?,
        (None, [only]) => *only,
        (None, []) => return Err(Error::refused("the board is empty").hint("submit a plan first")),
        (None, several) => {
            let names = listed(several.iter().map(|&ix| &board[ix].name), 20);
            return Err(
                Error::bad_input("the board has several missions").hint(format!("name one of {names} with --mission"))
            );
        }
    };
    if fixture {
        let records = crate::store::journal::recent(&project.paths.journal(), u64::MAX, board.seq())
            .map_err(|error| project.paths.unusable(error))?;
        output::json(&crate::replay::record(&board, mission, &records));
    } else {
        output::json(&plan::export::graph(&board, mission));
    }
    Ok(())
}
