//! Checking a plan as a whole: its ids, its edges, its agents and its rubric.

use super::Context;
use super::defaults::Defaults;
use super::file::{BudgetEntry, PlanFile, RubricEntry, TaskEntry};
use super::task::{report_nothing_to_merge, spec_of, written_spec};
use crate::base::units::Millis;
use crate::base::{limits, text};
use crate::board::graph::{cycle_text, stages};
use crate::board::mission::{Judged, Measure, Rubric};
use crate::board::plans::{Coordination, MergeWhen, MissionSpec, Plan, PlannedTask, Work, references};
use crate::board::setup::Rules;
use crate::document::{At, Problems};
use std::collections::{BTreeMap, BTreeSet};

pub fn assemble(mut file: PlanFile, stem: &str, context: Context, problems: &mut Problems) -> Plan {
    let name = file.name.take().unwrap_or_else(|| At::new(stem.to_owned(), 0));
    if let Some(fault) = limits::id_fault(&name.value) {
        problems.add(
            name.at,
            format!("`{}` cannot name a mission: {fault}", name.value),
            "give the plan another `name`",
        );
    }
    let mut roster = Roster { context, unknown: BTreeMap::new() };
    let coordination = coordination(&file, &mut roster, problems);
    let entries = file.tasks.unwrap_or_default();
    if entries.is_empty() && coordination.is_none() && problems.count() == 0 {
        problems.add(0, "the plan has no tasks", "list them under `tasks`, or name a `coordinator`");
    }
    let defaults = Defaults::new(file.defaults.unwrap_or_default(), context);
    let is_asking = |entry: &At<TaskEntry>| {
        entry.value.merge.is_some_and(|when| when != MergeWhen::Manual) && entry.value.workspace.is_none()
    };
    let asking_for_merge = Vec::from_iter(
        entries.iter().enumerate().filter(|(_, entry)| is_asking(entry)).map(|(position, entry)| (position, entry.at)),
    );
    let tasks = if let Some(extra) = entries.get(limits::MISSION_TASKS) {
        problems.add(extra.at, "the plan is over the limit of 200,000 tasks a mission", "split it");
        Vec::new()
    } else if let Some(limit) = defaults.limit_passed_by(entries.len()) {
        let fault = format!("with the defaults counted for each task, the plan is over the limit of {limit}");
        problems.add(0, fault, "put long text in a file, and name that in `reads`");
        Vec::new()
    } else {
        tasks(entries, &defaults, &mut roster, problems)
    };
    roster.report(problems);
    let spec = MissionSpec { goal: file.goal, budget: BudgetEntry::budget(file.budget), coordination };
    let plan = Plan { name: name.value, spec, tasks };
    if !asking_for_merge.is_empty() && !plan.tasks.is_empty() {
        let mut placed = plan.clone();
        placed.place(context.rules.unwrap_or(&Rules::default()), |_| None);
        for (position, at) in
            asking_for_merge.into_iter().filter(|(position, _)| !placed.tasks[*position].spec.in_worktree())
        {
            report_nothing_to_merge(&format!("task `{}`", plan.tasks[position].id), at, problems);
        }
    }
    plan
}

fn tasks(
    entries: Vec<At<TaskEntry>>,
    inherited: &Defaults,
    roster: &mut Roster,
    problems: &mut Problems,
) -> Vec<PlannedTask> {
    if let Some(id) = &inherited.of(&TaskEntry::default()).id {
        problems.add(id.at, "`id` cannot have a default", "give each task its own");
    }
    let positions = positions(&entries, problems);
    let places: Vec<usize> = entries.iter().map(|entry| entry.at).collect();
    let mut tasks = Vec::with_capacity(entries.len());
    for entry in entries {
        let at = entry.at;
        let own = &entry.value;
        let defaults = inherited.of(own);
        let id = own.id.as_ref().map(|id| id.value.clone()).unwrap_or_default();
        // The task that all others wait for by default does not wait for itself.
        let by_default = || defaults.parents.iter().flatten().filter(|parent| parent.value != id).cloned().collect();
        let declared = own.parents.clone().unwrap_or_else(by_default);
        let agent_at = own.agent.as_ref().or(defaults.agent.as_ref()).map_or(at, |agent| agent.at);
        let launcher_at = own.launcher.as_ref().or(defaults.launcher.as_ref()).map_or(at, |launcher| launcher.at);
        let written = inherited.as_written(own).map(written_spec);
        let mut spec = spec_of(entry, inherited, problems);
        if let Work::Agent(agent) = &mut spec.work {
            *agent = roster.resolve(&At::new(agent.clone(), agent_at));
        }
        if let Some((rules, launcher)) = roster.context.rules.zip(spec.launcher.as_ref())
            && let Err(error) = rules.check_launcher(launcher)
        {
            problems.add(launcher_at, error.message, error.hint.unwrap_or_default());
        }
        let referenced = references::referenced(&spec).into_iter().map(|id| (id, at, "refers to"));
        let mut seen = BTreeSet::new();
        let mut parents = Vec::new();
        for (parent, at, verb) in declared.iter().map(|p| (p.value.as_str(), p.at, "has the parent")).chain(referenced)
        {
            match positions.get(parent) {
                Some(&position) => parents.extend(seen.insert(position).then_some(position)),
                None => {
                    let hint = unknown_parent_hint(parent, &positions, problems);
                    problems.add(at, format!("task `{id}` {verb} `{parent}`, which is not in the plan"), hint);
                }
            }
        }
        let written = written.filter(|written| *written != spec).map(Into::into);
        tasks.push(PlannedTask { id, spec: spec.into(), parents, imported: None, written });
    }
    report_cycles(&tasks, &places, problems);
    tasks
}

fn positions(entries: &[At<TaskEntry>], problems: &mut Problems) -> BTreeMap<String, usize> {
    let mut positions = BTreeMap::new();
    for (position, entry) in entries.iter().enumerate() {
        let Some(id) = &entry.value.id else {
            problems.add(entry.at, "this task has no `id`", "give it one");
            continue;
        };
        if let Some(fault) = limits::id_fault(&id.value) {
            problems.add(id.at, format!("`{}` cannot be an id: {fault}", text::gist(&id.value, 60)), "choose another");
        }
        if *positions.entry(id.value.clone()).or_insert(position) != position {
            problems.add(id.at, format!("duplicate id `{}`", id.value), "give each task its own");
        }
    }
    positions
}

fn unknown_parent_hint(parent: &str, positions: &BTreeMap<String, usize>, problems: &Problems) -> String {
    let near = problems.wants_detail().then(|| text::nearest(parent, positions.keys().map(String::as_str))).flatten();
    match near {
        Some(near) => format!("did you mean `{near}`?"),
        None if parent.contains(',') => format!("write several parents as a list: [{parent}]"),
        None => "add that task, or remove the link".to_owned(),
    }
}

fn report_cycles(tasks: &[PlannedTask], places: &[usize], problems: &mut Problems) {
    let mut parents: Vec<&[usize]> = tasks.iter().map(|task| &task.parents[..]).collect();
    while let Err(cycle) = stages(&parents) {
        let path = cycle_text(&cycle, |at| &tasks[at].id);
        problems.add(
            places[cycle[0]],
            format!("the plan has a cycle: {path}"),
            "each waits for the next; remove one of these links",
        );
        if !problems.wants_detail() {
            return;
        }
        for at in cycle {
            parents[at] = &[];
        }
    }
}

fn coordination(file: &PlanFile, roster: &mut Roster, problems: &mut Problems) -> Option<Coordination> {
    let Some(coordinator) = &file.coordinator else {
        let places = [
            ("rubric", file.rubric.as_ref().map(|field| field.at)),
            ("max_iterations", file.max_iterations.as_ref().map(|field| field.at)),
            ("approve_plan", file.approve_plan.as_ref().map(|field| field.at)),
        ];
        for (key, at) in places.into_iter().filter_map(|(key, at)| Some((key, at?))) {
            problems.add(at, format!("`{key}` needs a coordinator"), "name an agent as `coordinator`, or remove it");
        }
        return None;
    };
    if file.tasks.as_ref().is_some_and(|tasks| !tasks.is_empty()) || file.defaults.is_some() {
        problems.add(
            coordinator.at,
            "a coordinator plans the tasks itself",
            "remove `tasks` and `defaults`, or the coordinator",
        );
    }
    if file.goal.as_ref().is_none_or(|goal| goal.trim().is_empty()) {
        problems.add(coordinator.at, "a coordinator needs a goal", "add `goal`");
    }
    Some(Coordination {
        coordinator: roster.resolve(coordinator),
        rubric: file.rubric.clone().map(|entry| rubric(entry, roster, problems)),
        max_iterations: file.max_iterations.as_ref().map_or(Coordination::DEFAULT_ITERATIONS, |most| most.value.get()),
        approve_plan: file.approve_plan.as_ref().is_none_or(|approve| approve.value),
    })
}

fn rubric(entry: At<RubricEntry>, roster: &mut Roster, problems: &mut Problems) -> Rubric {
    let RubricEntry { require, text, judge, measure, timeout, protect } = entry.value;
    super::task::check_globs(protect.iter().flatten(), problems);
    if let Some(blank) = measure.as_ref().filter(|command| command.value.trim().is_empty()) {
        problems.add(blank.at, "the measure is empty", "give a shell command that prints a JSON object");
    }
    match &timeout {
        Some(timeout) if measure.is_none() => {
            problems.add(timeout.at, "the rubric has no `measure` for this timeout", "remove it")
        }
        Some(timeout) if timeout.value.0 == Millis::ZERO => {
            problems.add(timeout.at, "a timeout of zero would end every measure at once", "give a duration")
        }
        _ => {}
    }
    let timeout = timeout.map_or(Measure::DEFAULT_TIMEOUT, |timeout| timeout.value.0);
    let is_empty = require.as_ref().is_none_or(Vec::is_empty) && problems.count() == 0;
    match (&text, &judge) {
        (Some(_), None) => problems.add(entry.at, "the rubric's text has no judge", "name an agent as `judge`"),
        (None, Some(_)) => problems.add(entry.at, "the rubric's judge has nothing to judge by", "add `text`"),
        (None, None) if is_empty => {
            problems.add(entry.at, "the rubric is empty", "add `require`, or `text` and `judge`")
        }
        _ => {}
    }
    Rubric {
        measure: measure.map(|command| Measure { command: command.value, timeout }),
        protect: protect.into_iter().flatten().map(|glob| glob.value).collect(),
        require: require.into_iter().flatten().map(|rule| rule.0).collect(),
        judged: text.zip(judge).map(|(text, judge)| Judged { text, judge: roster.resolve(&judge) }),
    }
}

/// Looks agents up, and remembers where each unknown one was first named.
struct Roster<'a> {
    context: Context<'a>,
    unknown: BTreeMap<String, usize>,
}

impl Roster<'_> {
    fn resolve(&mut self, agent: &At<String>) -> String {
        let is_known = self.context.rules.is_none_or(|rules| rules.agents.contains_key(&agent.value));
        match self.context.stand_in {
            Some(stand_in) if !is_known => return stand_in.to_owned(),
            None if !is_known => {
                self.unknown.entry(agent.value.clone()).or_insert(agent.at);
            }
            _ => {}
        }
        agent.value.clone()
    }

    fn report(self, problems: &mut Problems) {
        let Some((first, at)) = self.unknown.iter().min_by_key(|(_, at)| **at) else { return };
        let hint = self.context.rules.and_then(|rules| rules.check_agent(first).err()?.hint).unwrap_or_default();
        let names = text::listed(self.unknown.keys().map(|name| format!("`{name}`")), 50);
        let plural = if self.unknown.len() > 1 { "s" } else { "" };
        problems.add(
            *at,
            format!("unknown agent{plural} {names}"),
            format!("{hint}, or let one stand in with --agent NAME"),
        );
    }
}
