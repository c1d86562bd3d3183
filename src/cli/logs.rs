//! Reading what happened: a task's `logs`, and the board's `events`.

use super::args::{Json, LogsArgs};
use super::{Project, output};
use crate::base::error::{Error, Result};
use crate::base::paths::AttemptFile;
use crate::base::text;
use crate::board::Status;
use crate::keeper::log::Follower;
use crate::present::feed::EventView;
use crate::present::view::TaskView;
use crate::store::journal::Reader;
use crate::store::shelf;
use clap::ColorChoice;
use std::io::IsTerminal;
use std::time::Duration;

/// Files give no word when they grow.
const LOOK_AGAIN: Duration = Duration::from_millis(100);

pub fn logs(project: &mut Project, args: &LogsArgs) -> Result<()> {
    let mut view = project.client.task(&args.id)?;
    project.release();
    let name = format!("{}/{}", view.mission, view.id);
    let made = view.attempts.len();
    if args.merge {
        let log = Follower::default()
            .read(&project.paths.merge_log(view.uuid))
            .map_err(|error| project.paths.unusable(error))?;
        print(&view, made, &String::from_utf8_lossy(&log), args);
        if log.is_empty() {
            output::remark("note", format!("no merge of {name} has run a check"));
        }
        return Ok(());
    }
    let mut number = args.attempt.map_or(made.max(1), usize::from);
    if number > made && args.attempt.is_some() && !args.follow {
        return Err(Error::refused(format!(
            "{name} has had {}, so there is no attempt {number}",
            text::counted(made, "attempt")
        )));
    }
    let kind = if args.raw {
        AttemptFile::Stream
    } else if args.brief {
        AttemptFile::Brief
    } else {
        AttemptFile::Log
    };
    let mut follower = Follower::default();
    let mut pending = Vec::new();
    let mut has_printed = false;
    loop {
        // The status was read before the file is, so an attempt that it shows as over has no more to write.
        let is_over = !args.follow || view.attempts.get(number - 1).is_some_and(|attempt| attempt.outcome.is_some());
        let fresh = follower
            .read(&project.paths.attempt_file(view.uuid, number, kind))
            .map_err(|error| project.paths.unusable(error))?;
        pending.extend_from_slice(&fresh);
        // A line in the making may end inside a character or a colour code.
        let whole = if is_over || fresh.is_empty() {
            pending.len()
        } else {
            pending.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1)
        };
        if whole > 0 || args.json.json && !args.follow {
            print(&view, number, &String::from_utf8_lossy(&pending[..whole]), args);
            pending.drain(..whole);
            has_printed = true;
        }
        let may_run_again = matches!(view.status, Status::Todo | Status::Ready | Status::Running);
        if !args.follow
            || output::has_lost_its_reader()
            || is_over && args.attempt.is_some()
            || number >= view.attempts.len() && !may_run_again
        {
            break;
        }
        if is_over && number < view.attempts.len() {
            number += 1;
            follower = Follower::default();
            output::remark("note", format!("attempt {number} starts here"));
            continue;
        }
        std::thread::sleep(LOOK_AGAIN);
        view = project.client.task(&name)?;
        project.release();
    }
    if !has_printed {
        output::remark(
            "note",
            if view.attempts.is_empty() {
                format!("{name} has not run")
            } else if view.status.is_finished() {
                format!("attempt {number} of {name} has no output, or `gc` has freed it")
            } else {
                format!("attempt {number} of {name} has no output")
            },
        );
    }
    Ok(())
}

fn print(view: &TaskView, attempt: usize, log: &str, args: &LogsArgs) {
    if args.json.json {
        return output::json_line(
            &serde_json::json!({"id": view.id, "mission": view.mission, "attempt": attempt, "text": log}),
        );
    }
    let log = if wants_colour(args.color) { text::coloured(log) } else { text::plain(log) };
    output::write(&log);
    if std::io::stdout().is_terminal() && log.contains('\x1b') {
        output::write("\x1b[0m");
    }
}

fn wants_colour(choice: ColorChoice) -> bool {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    match choice {
        ColorChoice::Always => true,
        ColorChoice::Never => false,
        ColorChoice::Auto if variable("NO_COLOR").is_some() => false,
        ColorChoice::Auto => {
            variable("CLICOLOR_FORCE").is_some_and(|value| value != "0") || std::io::stdout().is_terminal()
        }
    }
}

pub fn events(project: &mut Project, since: u64, follow: bool, json: Json) -> Result<()> {
    while follow && !project.paths.exists() {
        std::thread::sleep(LOOK_AGAIN);
    }
    let (mut board, ()) = project.look_up(|board| board.has_bundles(|bundle| bundle.seq > since))?;
    if !project.paths.exists() {
        return Ok(());
    }
    let last = board.seq();
    let unusable = |error| project.paths.unusable(error);
    let mut reader = Reader::open(&project.paths.journal(), 0).map_err(unusable)?;
    while !output::has_lost_its_reader() {
        let Some(commit) = reader.next_after(since.min(board.seq())).map_err(unusable)? else {
            if !follow {
                break;
            }
            std::thread::sleep(LOOK_AGAIN);
            continue;
        };
        shelf::answer(&project.paths, &mut board, |board| board.has_subjects_of(&commit.records))?;
        for record in commit.records.iter().filter(|record| follow || record.seq <= last) {
            if record.seq > board.seq() {
                board.apply(record);
            }
            if record.seq <= since {
                continue;
            }
            let view = EventView::new(&board, record);
            if json.json {
                output::json_line(&view);
            } else {
                output::say(format!(
                    "{:>6}  {}  {}  {} (by {})",
                    view.seq,
                    view.at,
                    view.subject(),
                    view.sentence(),
                    view.actor
                ));
            }
        }
        board.commit();
    }
    Ok(())
}
