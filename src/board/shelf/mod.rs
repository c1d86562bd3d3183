//! The shelf: finished tasks that stay on disk until something asks for them, so that a board costs what its open work does.
//!
//! They lie there in bundles, and no edge leaves a bundle. So whoever has a task has all that a walk from it can reach.
//! Only a name, a mission or an event can lead to a task that is not in memory, and each such question is a [`Lookup`]:
//! it gives the whole answer, or the bundles to load before it is asked again.

mod archive;
pub mod bundle;
pub mod by_task;
pub mod shelving;

pub use archive::Archive;

pub use bundle::{Bundle, Bundles, Place, Unpacked};
pub use by_task::ByTask;
pub use shelving::Allowance;

use super::event::{Event, Record, TaskEvent};
use super::mission::MAIN;
use super::{Actor, Board, MissionIx, Task, TaskIx};
use crate::base::error::{Error, Result};
use crate::base::text;
use bundle::id_hash;
use std::collections::BTreeSet;
use std::sync::Arc;

/// An id that several missions have is refused, and this many are enough to say so.
const MOST_NAMESAKES: usize = 3;

/// The bundles that an answer lies in.
#[derive(Debug)]
pub struct Shelved(pub Bundles);

pub type Lookup<T> = Result<T, Shelved>;

/// Why a question has no answer, or a command was not carried out.
#[derive(Debug, derive_more::From)]
pub enum Refusal {
    Error(Error),
    Shelved(Shelved),
}

/// The answer of a board that has nothing on its shelf.
pub fn without_shelf<T>(answer: Result<T, impl Into<Refusal>>) -> Result<T> {
    answer.map_err(|refusal| match refusal.into() {
        Refusal::Error(error) => error,
        Refusal::Shelved(_) => Error::storage("that concerns old work, which is not loaded here"),
    })
}

fn need<'a>(bundles: impl IntoIterator<Item = &'a Arc<Bundle>>) -> Lookup<()> {
    let bundles: Bundles = bundles.into_iter().cloned().collect();
    if bundles.is_empty() { Ok(()) } else { Err(Shelved(bundles)) }
}

impl Board {
    pub fn is_in_memory(&self, bundle: &Bundle) -> bool {
        bundle.stretches.first().is_some_and(|stretch| self.get(stretch.first).is_some())
    }

    /// The bundles that are not in memory, the oldest first.
    pub fn shelved(&self) -> impl DoubleEndedIterator<Item = &Arc<Bundle>> {
        self.stored.shelf.iter().filter(|bundle| !self.is_in_memory(bundle))
    }

    /// Succeeds once all the bundles that `is_wanted` picks are in memory.
    pub fn has_bundles(&self, is_wanted: impl Fn(&Bundle) -> bool) -> Lookup<()> {
        need(self.shelved().filter(|bundle| is_wanted(bundle)))
    }

    pub fn has_tasks(&self, tasks: impl IntoIterator<Item = TaskIx>) -> Lookup<()> {
        let absent: BTreeSet<TaskIx> = tasks.into_iter().filter(|&ix| self.get(ix).is_none()).collect();
        self.has_bundles(|bundle| !absent.is_empty() && bundle.has_any(&absent))
    }

    /// Succeeds once more can be done in the mission.
    pub fn has_mission(&self, mission: MissionIx) -> Lookup<()> {
        self.has_bundles(|bundle| bundle.mission == mission && !self.is_shelved_in_parts(mission))
    }

    /// Succeeds once these events can be applied, or told of.
    pub fn has_subjects_of(&self, records: &[Record]) -> Lookup<()> {
        if self.shelved().next().is_none() {
            return Ok(());
        }
        self.has_tasks(records.iter().flat_map(Record::tasks))?;
        let added_to = |record: &Record| match &record.event {
            Event::Task(_, TaskEvent::Added(identity, _)) => Some(identity.mission),
            _ => None,
        };
        let missions: BTreeSet<MissionIx> = records.iter().filter_map(added_to).collect();
        missions.into_iter().try_for_each(|mission| self.has_mission(mission))
    }

    /// `main` never ends for good, so its finished tasks leave it one by one.
    fn is_shelved_in_parts(&self, mission: MissionIx) -> bool {
        self[mission].name == MAIN && self[mission].spec.coordination.is_none()
    }

    pub fn tasks(&self) -> Lookup<impl DoubleEndedIterator<Item = TaskIx>> {
        need(self.shelved()).map(|()| self.tasks_in_memory())
    }

    pub fn members(&self, mission: MissionIx) -> Lookup<&[TaskIx]> {
        self.has_bundles(|bundle| bundle.mission == mission).map(|()| self.members_in_memory(mission))
    }

    /// Only finished tasks go to the shelf.
    pub fn open_members(&self, mission: MissionIx) -> impl Iterator<Item = TaskIx> + '_ {
        self.members_in_memory(mission).iter().copied().filter(|&ix| !self[ix].status().is_finished())
    }

    /// The mission of a task that has a coordinator, or is one. Such a mission is shelved whole or not at all.
    pub fn coordinated_with(&self, ix: TaskIx) -> &[TaskIx] {
        self.members_in_memory(self[ix].mission)
    }

    pub fn member(&self, mission: MissionIx, id: &str) -> Lookup<Option<TaskIx>> {
        match self.member_in_memory(mission, id) {
            None => need(self.shelved_with_id(id, Some(mission))).map(|()| None),
            found => Ok(found),
        }
    }

    /// For a position that comes from another process.
    pub fn task_at(&self, ix: TaskIx) -> Result<&Task, Refusal> {
        self.has_tasks([ix])?;
        Ok(self.get(ix).ok_or_else(|| Error::refused("no such task"))?)
    }

    /// Those that may have a task with this id, in `mission` or in any.
    pub(super) fn shelved_with_id<'a>(
        &'a self,
        id: &str,
        mission: Option<MissionIx>,
    ) -> impl DoubleEndedIterator<Item = &'a Arc<Bundle>> + use<'a> {
        let hash = id_hash(id);
        self.shelved().filter(move |bundle| mission.is_none_or(|only| only == bundle.mission) && bundle.may_have(hash))
    }

    pub fn is_mission_name(&self, name: &str) -> bool {
        self.missions().any(|ix| self[ix].name == name)
    }

    pub fn mission_named(&self, name: &str) -> Lookup<Option<MissionIx>> {
        self.missions().find(|&ix| self[ix].name == name).map(|ix| self.has_mission(ix).map(|()| ix)).transpose()
    }

    /// The mission that running this plan again continues.
    pub fn latest_mission_of(&self, plan: &str) -> Lookup<Option<MissionIx>> {
        let latest = self.missions().rev().find(|&ix| self[ix].plan == plan);
        self.mission_named(latest.map_or(plan, |ix| &self[ix].name))
    }

    pub fn find_mission(&self, name: &str) -> Result<MissionIx, Refusal> {
        Ok(self.mission_named(name)?.ok_or_else(|| {
            let names = self.missions().map(|ix| self[ix].name.as_str());
            Error::refused(format!("no mission `{name}`")).hint(match text::nearest(name, names) {
                Some(near) => format!("did you mean `{near}`?"),
                None => "`dagboard mission list` shows them all".to_owned(),
            })
        })?)
    }

    /// Finds `mission/id`, a bare id or a UUID. A bare id is looked for in `home` first.
    pub fn find(&self, name: &str, home: Option<MissionIx>) -> Result<TaskIx, Refusal> {
        let (only, id) = match name.split_once('/') {
            Some((mission, id)) => (Some(self.find_mission(mission)?), id),
            None => (None, name),
        };
        if let Some(mission) = only.or(home)
            && let Some(ix) = self.member(mission, id)?
        {
            return Ok(ix);
        }
        let missions = || self.missions().filter(|&mission| only.is_none_or(|only| only == mission));
        let found: Vec<TaskIx> = missions().filter_map(|mission| self.member_in_memory(mission, id)).collect();
        need(self.shelved_with_id(id, only).rev().take(MOST_NAMESAKES.saturating_sub(found.len())))?;
        let error = match (&found[..], name.parse::<uuid::Uuid>()) {
            ([ix], _) => return Ok(*ix),
            ([], Ok(uuid)) if let Some(ix) = self.find_uuid(uuid)? => return Ok(ix),
            ([], _) => {
                let ids = missions().flat_map(|mission| self.mission_index(mission).ids.keys()).map(String::as_str);
                Error::refused(format!("no task `{name}`")).hint(match text::nearest(id, ids) {
                    Some(near) => format!("did you mean `{near}`?"),
                    None => "`dagboard list` shows them all".to_owned(),
                })
            }
            (several, _) => Error::refused(format!("`{name}` is in more than one mission"))
                .hint(format!("name one of {}", text::listed(several.iter().map(|&ix| self.full_name(ix)), 20))),
        };
        Err(error.into())
    }

    fn find_uuid(&self, uuid: uuid::Uuid) -> Lookup<Option<TaskIx>> {
        match self.tasks_in_memory().find(|&ix| self[ix].uuid == uuid) {
            None => need(self.shelved()).map(|()| None),
            found => Ok(found),
        }
    }

    /// The first id `STEM-N`, from `from` on, that no task of the mission has, in memory or on the shelf.
    pub fn free_id(&self, mission: MissionIx, stem: &str, from: usize) -> String {
        (from..)
            .map(|n| format!("{stem}-{n}"))
            .find(|id| matches!(self.member(mission, id), Ok(None)))
            .unwrap_or_default()
    }

    /// For a task that is added with no id.
    pub fn next_task_id(&self, mission: MissionIx) -> String {
        self.free_id(mission, "task", self.size(mission) + 1)
    }

    /// How many tasks of the mission are on the shelf and not archived.
    pub fn shelved_in_sight(&self, mission: MissionIx) -> usize {
        self.mission_index(mission).shelved_in_sight
    }

    /// Puts these tasks in memory. A bundle that is there already, or is no longer on the shelf, is passed over.
    pub fn take_in(&mut self, unpacked: Unpacked) {
        let shelved: BTreeSet<u64> = self.shelved().map(|bundle| bundle.place.offset).collect();
        for (bundle, tasks) in unpacked.into_iter().filter(|(bundle, _)| shelved.contains(&bundle.place.offset)) {
            self.stored.tasks.extend(bundle.tasks().zip(tasks));
        }
        self.reindex();
    }
}

impl Record {
    /// Every task that it names.
    pub fn tasks(&self) -> impl Iterator<Item = TaskIx> + '_ {
        let (own, others) = match &self.event {
            Event::Task(ix, TaskEvent::Added(_, definition) | TaskEvent::Redefined(definition)) => {
                (Some(*ix), &definition.parents[..])
            }
            Event::Task(
                ix,
                TaskEvent::Lent(other) | TaskEvent::Reclaimed(other) | TaskEvent::Redone { root: other, .. },
            ) => (Some(*ix), std::slice::from_ref(other)),
            Event::Task(ix, _) => (Some(*ix), &[][..]),
            _ => (None, &[][..]),
        };
        let actor = match self.actor {
            Actor::Task(ix) => Some(ix),
            Actor::Person | Actor::Board => None,
        };
        own.into_iter().chain(actor).chain(others.iter().copied())
    }
}
