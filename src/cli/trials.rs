//! `prove` and `merge --dry-run`, and the process that does both for a host.

use super::args::{Json, MergeArgs};
use super::{Project, merge, output};
use crate::base::error::{Code, Error, Result};
use crate::base::sys;
use crate::base::text::listed;
use crate::board::merging::proof::{Probing, Proof};
use crate::board::setup::QueueWorker;
use crate::board::shelf::Refusal;
use crate::board::{Board, Status, TaskIx};
use crate::engine::command::TrialOrder;
use crate::engine::merging::trials::check_provable;
use crate::git::{GitError, Repository, target_ref};
use crate::merger::proving::Provable;
use crate::merger::rehearsal::{self, Rehearser};
use crate::merger::trial::{Interrupted, Trials, Urgency};
use crate::present::proof::{ClashView, ProofView};
use crate::protocol::turn::Turn;
use indicatif::{ProgressBar, ProgressStyle};
use std::sync::atomic::Ordering;

/// `None` if it was interrupted.
fn answer<T>(tried: std::result::Result<T, Interrupted>) -> Result<Option<T>> {
    match tried {
        Ok(answer) => Ok(Some(answer)),
        Err(Interrupted::Unwanted) => Ok(None),
        Err(Interrupted::Fault(fault)) => Err(Error::refused(fault)),
    }
}

/// Proves `ix`, and tells the board. `None` if it was interrupted.
fn prove_one(
    project: &mut Project,
    trials: &mut Trials,
    ix: TaskIx,
    bar: Option<&ProgressBar>,
) -> Result<Option<Proof>> {
    let change = Provable::of(trials.board, ix, trials.repository)?;
    let Some(mut proof) = answer(change.prove(trials))? else { return Ok(None) };
    let mut tell = |order: TrialOrder| {
        let told = project.client.command(order);
        project.client.hang_up();
        told
    };
    if let Some(bar) = bar {
        tell(change.order(proof.clone(), false))?;
        let go_on = |progress: Probing| {
            bar.set_length(progress.total as u64);
            bar.set_position(progress.done as u64);
            tell(TrialOrder::Probed { task: ix, progress }).is_ok()
        };
        let Some(probed) = answer(change.probe(trials, proof, go_on))? else { return Ok(None) };
        proof = probed;
    }
    tell(change.order(proof.clone(), bar.is_some())).map(|_| Some(proof))
}

pub fn prove(project: &mut Project, id: &str, hunks: bool, json: Json) -> Result<Code> {
    project.only_for_people("prove a change")?;
    let settings = project.settings()?;
    let (board, ix) = project.find(id)?;
    check_provable(&board, ix)?;
    let repository = Repository::open(&project.paths)?.telling(output::note);
    let is_interrupted = merge::catch_interrupts();
    let mut is_wanted = || !is_interrupted.load(Ordering::Relaxed);
    let opened = Trials::open(&board, &repository, &settings, Urgency::Awaited, &mut is_wanted);
    let Some(mut trials) = answer(opened)? else { return Ok(Code::Interrupted) };
    let probe = |is_wanted| TrialOrder::Probe { task: board.full_name(ix), is_wanted };
    hunks.then(|| project.client.command(probe(true))).transpose()?;
    project.release();
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} hunks").unwrap_or(ProgressStyle::default_bar());
    let bar = hunks.then(|| ProgressBar::new(0).with_style(style));
    let proved = prove_one(project, &mut trials, ix, bar.as_ref());
    bar.iter().for_each(ProgressBar::finish_and_clear);
    if hunks && !matches!(proved, Ok(Some(_))) {
        project.client.command(probe(false))?;
    }
    let Some(proof) = proved? else {
        output::note("it was stopped; what has been run is remembered");
        return Ok(Code::Interrupted);
    };
    let (board, ix) = project.find(id)?;
    let view = ProofView::from(board[ix].proof().filter(|known| known.head == proof.head).unwrap_or(&proof));
    if json.json {
        output::json(&view);
    } else if view.lines.is_empty() {
        output::say(format!("{id} changes no test file; --hunks finds the code that no check notices"));
    } else {
        view.lines.iter().for_each(output::say);
        let spots = proof.hunks.iter().flat_map(|hunks| &hunks.unnoticed);
        spots.for_each(|spot| output::say(format!("  {}:{}", spot.path, spot.line)));
        view.output.iter().for_each(|said| output::say(format!("\n{said}")));
    }
    Ok(if proof.fault.is_some() { Code::Refused } else { Code::Success })
}

fn chosen(board: &Board, args: &MergeArgs) -> std::result::Result<Vec<TaskIx>, Refusal> {
    let mission = args.mission.as_ref().map(|name| board.find_mission(name)).transpose()?;
    let mut tasks = args.ids.iter().map(|id| board.find(id, None)).collect::<std::result::Result<Vec<_>, _>>()?;
    let is_unfinished =
        |ix: &&TaskIx| !board[**ix].has_worktree_work() || !board[**ix].is_done() && !board[**ix].has_finished_change();
    if let Some(&ix) = tasks.iter().find(is_unfinished) {
        let cause = format!("{} has no change that is done or in review", board.name(ix));
        return Err(Error::refused(cause).hint("`dagboard list` shows how each task stands").into());
    }
    if tasks.is_empty() {
        tasks.extend(board.finished_changes().filter(|&ix| mission.is_none_or(|only| only == board[ix].mission)));
    }
    tasks.sort();
    tasks.dedup();
    Ok(tasks)
}

pub fn dry_run(project: &mut Project, args: &MergeArgs) -> Result<Code> {
    project.only_for_people("rehearse a merge")?;
    let settings = project.settings()?;
    let (board, tasks) = project.look_up(|board| chosen(board, args))?;
    let repository = Repository::open(&project.paths)?.telling(output::note);
    let branch = merge::request(args, Some(&repository))?.target;
    let target = repository.commit_of(&target_ref(&branch))?.ok_or_else(|| GitError::NoBranch(branch.clone()))?;
    let players = Vec::from_iter(rehearsal::players(&board, &repository, &tasks)?.into_values().flatten());
    let is_interrupted = merge::catch_interrupts();
    let mut is_wanted = || !is_interrupted.load(Ordering::Relaxed);
    let rehearsed = Trials::open(&board, &repository, &settings, Urgency::Awaited, &mut is_wanted)
        .and_then(|mut trials| Rehearser { trials: &mut trials, target: &target }.rehearse(&players, 1));
    let Some(findings) = answer(rehearsed)? else { return Ok(Code::Interrupted) };
    let clashes = Vec::from_iter(findings.clashes.iter().map(|clash| ClashView::of(&board, clash)));
    let passes = clashes.is_empty() && findings.excused.is_empty();
    let together = Vec::from_iter(findings.together.iter().map(|&ix| board.name(ix)));
    if args.json {
        let excused = &findings.excused;
        output::json(
            &serde_json::json!({"passes": passes, "clashes": clashes, "together": together, "failing_on_target": excused}),
        );
    } else {
        for clash in &clashes {
            output::say(clash.sentence());
            clash.output.iter().flat_map(|said| said.lines()).for_each(|line| output::say(format!("    {line}")));
        }
        findings
            .excused
            .iter()
            .for_each(|check| output::say(format!("`{check}` fails on {branch} already, so it blames nobody")));
        let checks = listed(findings.passed.iter().map(|check| format!("`{check}`")), 5);
        let checks = if checks.is_empty() { "no check passed".to_owned() } else { format!("{checks} passed") };
        let names = listed(&together, 20);
        output::say(match together.len() {
            0 => format!("no change can be merged into {branch}"),
            1 => format!("1 change can be merged into {branch} ({names}); {checks}"),
            count => format!("{count} changes can be merged into {branch} together ({names}); {checks}"),
        });
        for &ix in findings.together.iter().filter(|&&ix| board[ix].fails_old_tests()) {
            output::say(format!("{} fails the old tests, so it needs your approval first", board.name(ix)));
        }
    }
    Ok(if clashes.is_empty() { Code::Success } else { Code::Refused })
}

/// The main function of the process that a host starts, to prove `task` or else to rehearse.
pub fn for_host(project: &mut Project, task: Option<TaskIx>) -> Result<Code> {
    let host = rustix::process::getppid();
    sys::detach();
    project.only_for_people("prove or rehearse work")?;
    let (settings, board) = (project.settings()?, project.client.recorded()?);
    project.release();
    let repository = Repository::open(&project.paths)?;
    let paths = project.paths.clone();
    let has_host = || rustix::process::getppid() == host && paths.socket().exists();
    let mut is_wanted = || has_host() && Turn::holder(&paths) == QueueWorker::Nobody;
    let opened = Trials::open(&board, &repository, &settings, Urgency::Spare, &mut is_wanted);
    let Some(mut trials) = answer(opened)? else { return Ok(Code::Interrupted) };
    let order = match task.filter(|&ix| board.get(ix).is_some()) {
        Some(ix) => match prove_one(
            project,
            &mut trials,
            ix,
            board[ix].probing.as_ref().map(|_| ProgressBar::hidden()).as_ref(),
        ) {
            Ok(proved) => return Ok(if proved.is_some() { Code::Success } else { Code::Interrupted }),
            // Without an answer, the host would ask again for ever.
            Err(error) => {
                let checkout = board[ix].checkout.as_deref().cloned().unwrap_or_default();
                let proof = Proof { head: checkout.head.clone(), fault: Some(error.sentence()), ..Proof::default() };
                TrialOrder::Proved { task: ix, seen: board.seq(), checkout, proof: proof.into(), ends_probing: true }
            }
        },
        None => {
            let running = board.with_status(Status::Running).iter().copied().filter(|&ix| board[ix].spec.in_worktree());
            let tasks = Vec::from_iter(board.finished_changes().chain(running));
            let mut results = Vec::new();
            for (target, players) in rehearsal::players(&board, &repository, &tasks)? {
                let rehearsed = Rehearser { trials: &mut trials, target: &target }.rehearse(&players, 2);
                let Some(findings) = answer(rehearsed)? else { return Ok(Code::Interrupted) };
                results.extend(findings.rehearsals(&board, &players));
            }
            TrialOrder::Rehearsed(results)
        }
    };
    has_host().then(|| project.client.command(order)).transpose().map(|_| Code::Success)
}
