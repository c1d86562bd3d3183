//! Telling a person what a sync found in the backlog, task by task.

use crate::base::text::listed;
use crate::board::plans::{ItemState, Plan};
use crate::board::shelf::Archive;
use crate::board::{MissionIx, Status, Task};
use crate::cli::output;
use std::collections::BTreeMap;

const MOST_LISTED: usize = 50;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum News {
    Added,
    Changed,
    ChangedUnderWay,
    Resolved,
    Cancelled,
    PutOff,
    TakenUp,
    StillAtWork,
    FailedSince,
    OpenSince,
    NotPutOff,
    Reopened,
    Absent,
}

impl News {
    fn words(self) -> &'static str {
        match self {
            News::Added => "added",
            News::Changed => "changed",
            News::ChangedUnderWay => {
                "changed there while its work was under way or in review; sending it back gives it the new text"
            }
            News::Resolved => "closed there, so resolved here",
            News::Cancelled => "cancelled there, and so here",
            News::PutOff => "put off there, so blocked here",
            News::TakenUp => "taken up again there, so unblocked here",
            News::StillAtWork => "closed there, but left open here while it is running or being redone",
            News::FailedSince => {
                "done there, but it has since failed or been cancelled here; open it there, or `retry` it"
            }
            News::OpenSince => "done there, but it is being done again here",
            News::NotPutOff => "put off there, but not blocked here while it is running or on hold",
            News::Reopened => "open again there, but finished here until you `retry` it",
            News::Absent => "absent there, and left as it is here",
        }
    }

    /// `read` is how its item stands in the backlog now.
    fn of(before: Option<&Task>, after: &Task, read: Option<ItemState>) -> Option<News> {
        let Some(before) = before else { return Some(News::Added) };
        let was = before.item.as_ref().map(|item| item.state);
        let is_finished = after.status().is_finished();
        let Some(read) = read else {
            let was_absent = before.item.as_ref().is_some_and(|item| item.is_absent);
            return (!is_finished || !was_absent).then_some(News::Absent);
        };
        let has_moved = was != Some(read) && before.status() != after.status();
        match read {
            ItemState::Done if has_moved && after.is_done() => Some(News::Resolved),
            ItemState::Cancelled if has_moved && after.status() == Status::Cancelled => Some(News::Cancelled),
            ItemState::PutOff if has_moved && after.status() == Status::Blocked => Some(News::PutOff),
            ItemState::Open if has_moved && was == Some(ItemState::PutOff) => Some(News::TakenUp),
            ItemState::PutOff if after.item.as_ref().is_some_and(|item| item.state != read) => Some(News::NotPutOff),
            ItemState::Done if matches!(after.status(), Status::Failed | Status::Cancelled) => Some(News::FailedSince),
            ItemState::Done if was == Some(read) && !is_finished => Some(News::OpenSince),
            _ if read.is_closed() && was != Some(read) && !is_finished => Some(News::StillAtWork),
            _ if !read.is_closed() && was.is_some_and(ItemState::is_closed) && is_finished => Some(News::Reopened),
            _ if !is_finished && after.newer_revision().is_some() => Some(News::ChangedUnderWay),
            _ if !is_finished && (before.spec != after.spec || before.parents != after.parents) => Some(News::Changed),
            _ => None,
        }
    }
}

pub fn say(before: &Archive, after: &Archive, mission: MissionIx, read: &Plan) {
    let states: BTreeMap<&str, ItemState> =
        read.tasks.iter().map(|task| (task.id.as_str(), ItemState::of(task.imported.as_ref()))).collect();
    let mut news: BTreeMap<News, Vec<&str>> = BTreeMap::new();
    let mut renumbered = Vec::new();
    for &ix in after.members(mission) {
        let task = &after[ix];
        let Some(item) = &task.item else { continue };
        let state = states.get(item.id.as_str()).copied().filter(|_| !item.is_absent);
        if let Some(kind) = News::of(before.get(ix), task, state) {
            news.entry(kind).or_default().push(&task.id);
        }
        let old_id = before.get(ix).and_then(|old| old.item.as_ref()).map_or(&task.id, |old| &old.id);
        if *old_id != item.id {
            renumbered.push(format!("task {} is now item {}", task.id, item.id));
        }
    }
    for (kind, ids) in news {
        output::say(format!("  {}: {}", kind.words(), listed(ids, MOST_LISTED)));
    }
    if !renumbered.is_empty() {
        output::say(format!("  renumbered there: {}", listed(renumbered, MOST_LISTED)));
    }
}
