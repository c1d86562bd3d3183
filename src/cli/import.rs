//! `import`: a backlog becomes a mission. With no path, it lists the project's backlogs.

use super::args::{ImportArgs, Json};
use super::backlogs::{Submission, agent_of, say_each};
use super::{Project, output};
use crate::base::error::{Error, Result};
use crate::base::text::{counted, listed, shell_word};
use crate::base::{limits, sys};
use crate::board::MissionIx;
use crate::board::graph::stages;
use crate::board::plans::{BacklogSource, Format, Imported, Plan};
use crate::board::shelf::Archive;
use crate::engine::command::Reading;
use crate::plan::import::{self, Backlog, Input, Surroundings};
use serde::Serialize;
use std::path::Path;

#[derive(Serialize)]
struct ImportView<'a> {
    mission: String,
    format: Format,
    tasks: usize,
    done: usize,
    edges: usize,
    repairs: &'a [String],
    notes: &'a [String],
    /// Of the work that is left.
    stages: Vec<Vec<&'a str>>,
    outcome: String,
}

pub fn run(project: &mut Project, args: ImportArgs) -> Result<()> {
    let Some(path) = &args.path else { return list(project, args.json) };
    if let Some((name, fault)) = args.mission.as_ref().and_then(|name| Some((name, limits::id_fault(name)?))) {
        return Err(Error::bad_input(format!("`{name}` cannot name a mission: {fault}")).hint("give it another name"));
    }
    let settings = project.settings()?;
    let root = project.paths.root.clone();
    let input = Input::open(path)?;
    let around = Surroundings::new(&root, &input, sys::now());
    let mut backlogs = import::read(&input, &around)?;
    if let Some(name) = &args.mission {
        rename(&mut backlogs, name);
    }
    if !settings.defaults.parents.is_empty() {
        output::warnings(["the `parents` of [defaults] do not apply: a backlog has its own order"]);
    }
    let before = project.archive()?;
    let path = input.path.as_ref().map(|path| around.name_of(path));
    // Every tag is checked before any is imported.
    let prepare = |backlog: &Backlog| {
        let reading = reading_of(&before, &root, backlog, path.clone(), &args)?;
        Submission::new(project, &settings, backlog, reading)
    };
    let submissions = backlogs.iter().map(prepare).collect::<Result<Vec<_>>>()?;

    let mut views = Vec::new();
    let mut warnings = Vec::new();
    for (backlog, submission) in backlogs.iter().zip(submissions) {
        let mut view = ImportView::of(backlog);
        warnings.extend(submission.stale_spec_warning(project));
        if !backlog.plan.tasks.is_empty() {
            let (reply, board) =
                if args.dry_run { submission.rehearse(&before, &settings)? } else { submission.submit(project)? };
            if let Some(mission) = reply.mission {
                view.mission = board[mission].name.clone();
                view.outcome = reply.message + &next_step(&board, mission);
            }
            warnings.extend(reply.warnings);
        }
        if args.dry_run || backlog.plan.tasks.is_empty() {
            view.outcome = format!("nothing was imported for {}", view.mission);
        }
        views.push(view);
    }
    if args.json.json {
        output::json(&views);
    } else {
        views.iter().for_each(|view| view.say(args.dry_run));
    }
    output::warnings(warnings);
    Ok(())
}

/// Several tags cannot share one name.
fn rename(backlogs: &mut [Backlog], name: &str) {
    let is_alone = backlogs.iter().filter(|backlog| !backlog.plan.tasks.is_empty()).count() == 1;
    for backlog in backlogs {
        backlog.plan.name = match is_alone && !backlog.plan.tasks.is_empty() || backlog.tag.is_none() {
            true => name.to_owned(),
            false => format!("{name}-{}", backlog.plan.name),
        };
    }
}

/// What is not said again stays as the earlier import had it.
fn reading_of(
    board: &Archive,
    root: &Path,
    backlog: &Backlog,
    path: Option<String>,
    args: &ImportArgs,
) -> Result<Reading> {
    let mut source = BacklogSource {
        format: backlog.format,
        path,
        tag: backlog.tag.clone(),
        agent: args.agent.clone(),
        hold: args.hold,
    };
    let earlier = earlier_mission(board, root, &source, &backlog.plan.name, args.mission.is_some())?;
    source.agent = source.agent.or_else(|| agent_of(board, earlier?));
    if let Some(before) = earlier.and_then(|mission| board[mission].source.as_ref()) {
        source.path = source.path.or(before.path.clone());
        source.hold |= before.hold;
    }
    Ok(Reading { source, mission: earlier.map(|mission| board[mission].name.clone()), is_sync: false })
}

/// The mission that this backlog became before. Another backlog that only shares its name is not that.
fn earlier_mission(
    board: &Archive,
    root: &Path,
    source: &BacklogSource,
    name: &str,
    is_name_chosen: bool,
) -> Result<Option<MissionIx>> {
    let is_same_file = |ix: &MissionIx| board[*ix].source.as_ref().is_some_and(|old| old.is_same_list_as(source));
    let has_name = |ix: &MissionIx| {
        board[*ix].imported_as().is_some_and(|own| own == name || is_name_chosen && board[*ix].name == name)
    };
    let could_be_it = |ix: &MissionIx| match &board[*ix].source {
        None => source.format.was_in_first_release(),
        Some(old) => {
            let is_still_elsewhere = old.path != source.path
                && source.path.is_some()
                && old.path.as_ref().is_some_and(|path| root.join(path).exists());
            // No two beads projects share an id, so any export of one may follow any other.
            old.format.is_akin_to(source.format) && (!is_still_elsewhere || source.format == Format::Beads)
        }
    };
    let same_file: Vec<MissionIx> = board.missions().rev().filter(is_same_file).collect();
    let namesakes: Vec<MissionIx> = board.missions().rev().filter(has_name).collect();
    let found = (namesakes.iter().find(|ix| same_file.contains(ix)))
        .or(same_file.first().filter(|_| !is_name_chosen))
        .or(namesakes.iter().find(|ix| could_be_it(ix)));
    if found.is_none() && is_name_chosen && !namesakes.is_empty() {
        let sync = format!("dagboard sync {} --from PATH", shell_word(name));
        return Err(Error::refused(format!("mission {name} was imported from another backlog"))
            .hint(format!("choose another name, or move that mission to this backlog with `{sync}`")));
    }
    Ok(found.copied())
}

fn next_step(board: &Archive, ix: MissionIx) -> String {
    let mission = &board[ix];
    let held = board.held_in(ix);
    let first = held.iter().find(|&&task| board.parents_done(task)).or(held.first());
    match first {
        _ if mission.end.is_some() => String::new(),
        _ if mission.pause.is_some() => {
            format!("; it is paused until `dagboard mission resume {}`", shell_word(&mission.name))
        }
        Some(&first) => {
            format!("; {} on hold, and `dagboard release {}` starts one", held.len(), shell_word(&board.name(first)))
        }
        None => String::new(),
    }
}

fn done_in(plan: &Plan) -> usize {
    plan.tasks.iter().filter(|task| matches!(task.imported, Some(Imported::Done(_)))).count()
}

impl ImportView<'_> {
    fn of(backlog: &Backlog) -> ImportView<'_> {
        let plan = &backlog.plan;
        let is_left = |at: &usize| !matches!(plan.tasks[*at].imported, Some(Imported::Done(_) | Imported::Cancelled));
        let parents: Vec<Vec<usize>> =
            plan.tasks.iter().map(|task| task.parents.iter().copied().filter(is_left).collect()).collect();
        let mut by_stage: Vec<Vec<&str>> = Vec::new();
        for (at, stage) in stages(&parents).unwrap_or_default().into_iter().enumerate().filter(|(at, _)| is_left(at)) {
            by_stage.resize_with(by_stage.len().max(stage + 1), Vec::new);
            by_stage[stage].push(&plan.tasks[at].id);
        }
        ImportView {
            mission: plan.name.clone(),
            format: backlog.format,
            tasks: plan.tasks.len(),
            done: done_in(plan),
            edges: plan.tasks.iter().map(|task| task.parents.len()).sum(),
            repairs: &backlog.repairs,
            notes: &backlog.notes,
            stages: by_stage,
            outcome: String::new(),
        }
    }

    fn say(&self, with_stages: bool) {
        let counts = [counted(self.edges, "edge"), counted(self.repairs.len(), "repair")].join(", ");
        output::say(format!("{}: {} ({} done), {counts}", self.mission, counted(self.tasks, "task"), self.done));
        say_each("repair", self.repairs);
        say_each("note", self.notes);
        for (ids, stage) in self.stages.iter().zip(1..).filter(|_| with_stages) {
            output::say(format!("  stage {stage}: {}", listed(ids, 12)));
        }
        output::say(&self.outcome);
    }
}

#[derive(Serialize)]
struct FoundView {
    path: String,
    format: Format,
    tag: Option<String>,
    tasks: usize,
    done: usize,
    /// What it has been imported as.
    mission: Option<String>,
}

fn list(project: &mut Project, json: Json) -> Result<()> {
    let board = project.archive()?;
    let root = &project.paths.root;
    let mut found = Vec::new();
    for candidate in import::candidates(root) {
        let Ok(input) = Input::open(&candidate) else { continue };
        let around = Surroundings::new(root, &input, sys::now());
        // Many a file has such a name and is something else.
        for backlog in import::read(&input, &around).into_iter().flatten().filter(|one| !one.plan.tasks.is_empty()) {
            let path = around.name_of(&candidate);
            let Backlog { plan, format, tag, .. } = backlog;
            let source = BacklogSource { format, path: Some(path.clone()), tag, agent: None, hold: false };
            let mut missions = board.missions().rev().map(|ix| &board[ix]);
            let mission = missions.find(|one| one.source.as_ref().is_some_and(|old| old.is_same_list_as(&source)));
            found.push(FoundView {
                path,
                format,
                tag: source.tag,
                tasks: plan.tasks.len(),
                done: done_in(&plan),
                mission: mission.map(|mission| mission.name.clone()),
            });
        }
    }
    if json.json {
        output::json(&found);
        return Ok(());
    }
    let Some(example) = found.iter().min_by_key(|one| (one.mission.is_some(), one.done == one.tasks)) else {
        output::say("no backlog was found in this project; `dagboard import --help` says what it reads");
        return Ok(());
    };
    let is_in_root = std::env::current_dir().is_ok_and(|here| here == *root);
    let example = if is_in_root { example.path.clone() } else { root.join(&example.path).display().to_string() };
    let row = |one: FoundView| {
        let [tag, mission] = [one.tag, one.mission].map(Option::unwrap_or_default);
        [one.path, one.format.name().to_owned(), tag, one.tasks.to_string(), one.done.to_string(), mission]
    };
    output::table(["PATH", "FORMAT", "TAG", "TASKS", "DONE", "MISSION"], found.into_iter().map(row));
    output::remark("note", format!("`dagboard import {} --dry-run` shows what it would become", shell_word(&example)));
    Ok(())
}
