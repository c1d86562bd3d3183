//! Marking in a backlog the work that is done here.

use crate::base::error::Result;
use crate::base::text::{self, listed};
use crate::board::graph::reach;
use crate::board::plans::{Digest, ItemState};
use crate::board::shelf::Archive;
use crate::board::task::Acceptance;
use crate::board::{MissionIx, TaskIx};
use crate::cli::output;
use crate::document::{Patch, Source};
use crate::plan::import::{Backlog, Closing};
use std::collections::BTreeMap;
use std::path::Path;

const MOST_LISTED: usize = 50;

/// What becomes of the tasks that are done here and open there. Each is named by its id.
#[derive(Default)]
pub struct WriteBack<'a> {
    files: BTreeMap<&'a str, PatchedFile<'a>>,
    commands: Vec<&'a str>,
    unmerged: Vec<&'a str>,
    assumed: Vec<&'a str>,
    /// Their items now ask for something that their work did not see.
    reworded: Vec<&'a str>,
    /// Their backlog came through a pipe.
    piped: Vec<&'a str>,
    /// No safe change or command would close them.
    by_hand: Vec<&'a str>,
}

struct PatchedFile<'a> {
    source: &'a Source,
    patches: Vec<&'a Patch>,
    ids: Vec<&'a str>,
}

impl<'a> WriteBack<'a> {
    /// `board` has taken this reading of `backlog` in.
    pub fn of(board: &'a Archive, mission: MissionIx, backlog: &'a Backlog, is_on_disk: bool) -> WriteBack<'a> {
        let items = backlog.plan.tasks.iter().zip(&backlog.closings);
        let open = items.filter(|(item, _)| !ItemState::of(item.imported.as_ref()).is_closed());
        let closings: BTreeMap<&str, _> = open.map(|(read, closing)| (&read.id[..], (read, closing))).collect();
        let mut write_back = WriteBack::default();
        for &ix in board.members(mission) {
            let task = &board[ix];
            let is_done_here = task.is_done() && task.acceptance() != Some(&Acceptance::Imported);
            let item =
                task.item.as_ref().filter(|item| is_done_here && !item.is_absent && task.since_seq > item.reopened_seq);
            let Some((item, (read, closing))) = item.and_then(|item| Some((item, closings.get(item.id.as_str())?)))
            else {
                continue;
            };
            let has_new_text = Digest::of(&read.spec).goal != item.digest.goal && read.spec.goal != task.spec.goal;
            let id = task.id.as_str();
            match closing {
                _ if has_new_text => write_back.reworded.push(id),
                _ if !board.rests_on(ix).is_empty() => write_back.assumed.push(id),
                _ if has_unmerged_work(board, ix) => write_back.unmerged.push(id),
                Some(Closing::Patch(..)) if !is_on_disk => write_back.piped.push(id),
                Some(Closing::Patch(source, patch)) => {
                    let empty = PatchedFile { source, patches: Vec::new(), ids: Vec::new() };
                    let file = write_back.files.entry(&source.name).or_insert(empty);
                    file.patches.push(patch);
                    file.ids.push(id);
                }
                // What a terminal would not show as it is cannot be copied from one.
                Some(Closing::Command(command))
                    if !command.contains(|c: char| c.is_control() || text::is_unsafe(c)) =>
                {
                    write_back.commands.push(command)
                }
                Some(Closing::Command(_)) | None => write_back.by_hand.push(id),
            }
        }
        write_back
    }

    pub fn has_patches(&self) -> bool {
        !self.files.is_empty()
    }

    pub fn write(&self) -> Result<()> {
        self.files.values().try_for_each(|file| file.source.write_patches(&file.patches))
    }

    pub fn say(&self, root: &Path, is_dry_run: bool) {
        let say = |words: &str, ids: &[&str]| {
            if !ids.is_empty() {
                output::say(format!("  {words}: {}", listed(ids, MOST_LISTED)));
            }
        };
        for (name, file) in &self.files {
            let name = Path::new(name).strip_prefix(root).unwrap_or(name.as_ref()).display();
            say(&format!("{} done in {name}", if is_dry_run { "to be marked" } else { "marked" }), &file.ids);
        }
        say(
            "done here, but its text has changed since, so left open there; `redo` it, or close it there yourself",
            &self.reworded,
        );
        say("done here, and left open there while it rests on an assumption", &self.assumed);
        say("done here, and left open there until it is merged", &self.unmerged);
        say("done here, but standard input cannot be written to", &self.piped);
        say("done here, for you to close there by hand", &self.by_hand);
        if !self.commands.is_empty() {
            output::say("  these commands close there what is done here:");
            self.commands.iter().for_each(output::say);
        }
    }
}

/// What a task spawned is part of its work, and may have worktrees of its own.
fn has_unmerged_work(board: &Archive, ix: TaskIx) -> bool {
    let spawned = reach([ix], |other| board.spawned(other).iter().copied());
    spawned.into_iter().chain([ix]).any(|task| board.has_work_to_merge(task))
}
