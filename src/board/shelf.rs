//! The shelf: finished tasks that stay on disk until something asks for them, so that a board costs what its open work does.
//!
//! They lie there in bundles, and no edge leaves a bundle. So whoever has a task has all that a walk from it can reach,
//! and only a name, a mission or an event can lead to one that is not in memory. This file says which bundles each needs.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::bundle::{Bundle, Bundles, Unpacked, id_hash};
use super::event::{Event, Record, TaskEvent};
use super::mission::MAIN;
use super::{Actor, Board, MissionIx, TaskIx};

/// An id that several missions have is refused, and this many are enough to say so.
const MOST_NAMESAKES: usize = 3;

impl Board {
    pub fn is_in_memory(&self, bundle: &Bundle) -> bool {
        bundle.stretches.first().is_some_and(|stretch| self.get(stretch.first).is_some())
    }

    /// The bundles that are not in memory, the oldest first.
    pub fn shelved(&self) -> impl DoubleEndedIterator<Item = &Arc<Bundle>> {
        self.stored.shelf.iter().filter(|bundle| !self.is_in_memory(bundle))
    }

    pub fn shelved_where(&self, is_wanted: impl Fn(&Bundle) -> bool) -> Bundles {
        self.shelved().filter(|bundle| is_wanted(bundle)).cloned().collect()
    }

    pub fn all_shelved(&self) -> Bundles {
        self.shelved_where(|_| true)
    }

    pub fn shelved_in(&self, mission: MissionIx) -> Bundles {
        self.shelved_where(|bundle| bundle.mission == mission)
    }

    /// Those of the mission with this name, or with no name all.
    pub fn shelved_in_named(&self, name: Option<&str>) -> Bundles {
        self.shelved_where(|bundle| name.is_none_or(|name| self[bundle.mission].name == name))
    }

    /// What a mission needs in memory before more can be done in it.
    pub fn shelved_for_reopening(&self, mission: MissionIx) -> Bundles {
        if self.is_shelved_in_parts(mission) { Vec::new() } else { self.shelved_in(mission) }
    }

    /// `main` never ends for good, so its finished tasks leave it one by one.
    pub(super) fn is_shelved_in_parts(&self, mission: MissionIx) -> bool {
        self[mission].name == MAIN && self[mission].spec.coordination.is_none()
    }

    pub fn shelved_among(&self, tasks: impl IntoIterator<Item = TaskIx>) -> Bundles {
        let absent: BTreeSet<TaskIx> = tasks.into_iter().filter(|&ix| self.get(ix).is_none()).collect();
        if absent.is_empty() { Vec::new() } else { self.shelved_where(|bundle| bundle.has_any(&absent)) }
    }

    /// Those that may have a task with this id, in `mission` or in any.
    pub fn shelved_with_id<'a>(
        &'a self,
        id: &str,
        mission: Option<MissionIx>,
    ) -> impl DoubleEndedIterator<Item = &'a Arc<Bundle>> + use<'a> {
        let hash = id_hash(id);
        self.shelved().filter(move |bundle| mission.is_none_or(|only| only == bundle.mission) && bundle.may_have(hash))
    }

    /// What [`Board::find`] needs for this name.
    pub fn shelved_named(&self, name: &str, home: Option<MissionIx>) -> Bundles {
        let within = |mission, id| self.shelved_with_id(id, Some(mission)).cloned().collect::<Bundles>();
        if let Some((mission, id)) = name.split_once('/') {
            return self.mission_named(mission).map(|mission| within(mission, id)).unwrap_or_default();
        }
        if let Some(home) = home
            && (self.member(home, name).is_some() || !within(home, name).is_empty())
        {
            return within(home, name);
        }
        if name.parse::<uuid::Uuid>().is_ok() && self.find(name, None).is_err() {
            return self.all_shelved();
        }
        let known = self.missions().filter(|&mission| self.member(mission, name).is_some()).count();
        self.shelved_with_id(name, None).rev().take(MOST_NAMESAKES.saturating_sub(known)).cloned().collect()
    }

    /// The first id `STEM-N`, from `from` on, that no task of the mission has, in memory or on the shelf.
    pub fn free_id(&self, mission: MissionIx, stem: &str, from: usize) -> String {
        let mut ids = (from..).map(|n| format!("{stem}-{n}"));
        ids.find(|id| self.member(mission, id).is_none() && self.shelved_with_id(id, Some(mission)).next().is_none())
            .unwrap_or_default()
    }

    /// For a task that is added with no id.
    pub fn next_task_id(&self, mission: MissionIx) -> String {
        self.free_id(mission, "task", self.size(mission) + 1)
    }

    /// What [`Board::earlier_run`] needs for these ids.
    pub fn shelved_runs<'a>(&self, plan: &str, ids: impl IntoIterator<Item = &'a str>) -> Bundles {
        let of_plan = self.shelved_where(|bundle| self[bundle.mission].plan == plan);
        if of_plan.is_empty() {
            return of_plan;
        }
        let mut unfound: Vec<&str> = ids.into_iter().collect();
        let mut needed = Vec::new();
        for mission in self.missions().rev().filter(|&mission| self[mission].plan == plan) {
            unfound.retain(|id| self.member(mission, id).is_none());
            for bundle in of_plan.iter().filter(|bundle| bundle.mission == mission) {
                let before = unfound.len();
                unfound.retain(|id| !bundle.may_have(id_hash(id)));
                needed.extend((unfound.len() < before).then(|| bundle.clone()));
            }
        }
        needed
    }

    /// What is needed to apply these events, or to tell of them.
    pub fn shelved_for(&self, records: &[Record]) -> Bundles {
        if self.shelved().next().is_none() {
            return Vec::new();
        }
        let added_to = |record: &Record| match &record.event {
            Event::Task(_, TaskEvent::Added(identity, _)) if identity.mission.get() < self.missions().len() => {
                Some(identity.mission)
            }
            _ => None,
        };
        let missions: BTreeSet<MissionIx> = records.iter().filter_map(added_to).collect();
        let mut needed = self.shelved_among(records.iter().flat_map(Record::tasks));
        needed.extend(missions.into_iter().flat_map(|mission| self.shelved_for_reopening(mission)));
        needed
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
