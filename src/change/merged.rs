//! Whether a target has a change, and by which commit. Later edits and reverts make no difference to that.

use super::{Change, CommitId, History, Layer, LogEntry, Paths, Source, Work};
use std::collections::BTreeMap;
use uuid::Uuid;

type LayerKey = (Uuid, CommitId);

fn key(layer: &Layer) -> LayerKey {
    (layer.task, layer.change.tip.clone())
}

/// Finds the commits that brought changes.
pub struct Landings<'a, H> {
    pub history: &'a H,
    /// Where changes landed once. A target may have lost those commits, or never have had them.
    remembered: BTreeMap<LayerKey, CommitId>,
    /// Commits that brought a change inside another.
    with_another: BTreeMap<LayerKey, CommitId>,
    /// For each task, a commit up to which its changes have been looked for in vain.
    pub searched: BTreeMap<Uuid, CommitId>,
}

impl<'a, H: History> Landings<'a, H> {
    pub fn new<'s>(history: &'a H, sources: impl IntoIterator<Item = &'s Source>) -> Self {
        let mut remembered = BTreeMap::new();
        for source in sources {
            let closed = source.work.iter().flat_map(|work| &work.closed);
            remembered.extend(closed.map(|(layer, commit)| (key(layer), commit.clone())));
            remembered.extend(source.landed.clone().map(|(tip, commit)| ((source.task, tip), commit)));
        }
        Landings { history, remembered, with_another: BTreeMap::new(), searched: BTreeMap::new() }
    }

    /// The commit of `target` that brought `layer`.
    pub fn find(&self, layer: &Layer, target: &CommitId) -> Result<Option<CommitId>, H::Error> {
        let key = key(layer);
        let found =
            find(self.history, &layer.change, self.remembered.get(&key), self.searched.get(&layer.task), target)?;
        match (found, self.with_another.get(&key)) {
            (None, Some(commit)) if self.history.is_ancestor(commit, target)? => Ok(Some(commit.clone())),
            (found, _) => Ok(found),
        }
    }

    /// Notes the changes that came to `target` inside `work`. A person who squashes a branch brings all that it
    /// builds on in one commit, where a change that a later one edits cannot be recognised by itself.
    pub fn look_inside(&mut self, work: &Work, target: &CommitId) -> Result<(), H::Error> {
        if work.root == *target || work.below.is_empty() && work.open.replaces.is_empty() {
            return Ok(());
        }
        let open = &work.open;
        let mut brought: Vec<(&Layer, CommitId)> = Vec::new();
        if !open.replaces.is_empty() {
            brought.extend(self.find(open, target)?.map(|commit| (open, commit)));
        }
        // The board's own merge told of each change that it brought.
        if !self.remembered.contains_key(&key(open)) {
            let whole = Change::new(&work.root, work.tip());
            if let Some(commit) = find(self.history, &whole, None, self.searched.get(&open.task), target)?
                && self.has_every_step(work, &commit)?
            {
                brought.extend(work.below.iter().chain([open]).map(|layer| (layer, commit.clone())));
            }
        }
        for (layer, commit) in brought {
            self.with_another.extend(layer.with_replaced().into_iter().map(|inner| (key(inner), commit.clone())));
        }
        Ok(())
    }

    /// A change that takes back part of an earlier one leaves no trace in their sum, so a commit with only the earlier
    /// one has that sum too.
    fn has_every_step(&self, work: &Work, commit: &CommitId) -> Result<bool, H::Error> {
        let mut step = work.root.clone();
        for layer in &work.below {
            step = self.history.applied(&step, &layer.change, &layer.label)?.0;
            if !self.history.holds(commit, &Change::new(&step, work.tip()))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The tip of the task's latest change and the commit that brought it, if `target` has all of its changes.
    pub fn find_all(&self, work: &Work, target: &CommitId) -> Result<Option<(CommitId, CommitId)>, H::Error> {
        let mut latest = None;
        for layer in work.changes(self.history)? {
            let Some(commit) = self.find(layer, target)? else { return Ok(None) };
            latest = Some((layer.change.tip.clone(), commit));
        }
        Ok(latest)
    }
}

/// The commit of `target` that is `landing`, or a rewrite of that, or else the one that made `change` needless.
pub(super) fn find<H: History>(
    history: &H,
    change: &Change,
    landing: Option<&CommitId>,
    searched: Option<&CommitId>,
    target: &CommitId,
) -> Result<Option<CommitId>, H::Error> {
    if let Some(landing) = landing
        && let Some(found) = find_itself_or_rewrite(history, change, landing, target)?
    {
        return Ok(Some(found));
    }
    if change.base == *target || change.base == change.tip {
        return Ok(None);
    }
    let log = history.log(target, &change.base)?;
    if log.iter().any(|entry| entry.commit == change.tip) {
        return first_with(history, &log, &change.tip, target).map(Some);
    }
    if log.is_empty() {
        return Ok(None);
    }
    let paths = history.paths(change)?;
    let mut untouched: Paths = paths.clone();
    let unsearched = searched.map(|searched| history.log(target, searched)).transpose()?;
    for entry in log.iter().filter(|entry| !entry.paths.is_disjoint(&paths)) {
        untouched.retain(|path| !entry.paths.contains(path));
        let is_new = unsearched.as_ref().is_none_or(|new| new.iter().any(|other| other.commit == entry.commit));
        // A change that only undoes an unmerged one is needless everywhere, and no commit made it so.
        let was_needless = || entry.first_parent.as_ref().map_or(Ok(false), |parent| history.holds(parent, change));
        if untouched.is_empty() && is_new && history.holds(&entry.commit, change)? && !was_needless()? {
            return Ok(Some(entry.commit.clone()));
        }
    }
    Ok(None)
}

/// `landing` if `target` has it, or else what an amend or a rebase has made of it. It made `change`.
pub fn find_itself_or_rewrite<H: History>(
    history: &H,
    change: &Change,
    landing: &CommitId,
    target: &CommitId,
) -> Result<Option<CommitId>, H::Error> {
    if history.is_ancestor(landing, target)? {
        return Ok(Some(landing.clone()));
    }
    let Some(stamp) = history.stamp(landing)? else { return Ok(None) };
    for entry in history.log(target, landing)?.iter().filter(|entry| entry.stamp == stamp) {
        if !entry.paths.is_disjoint(&history.paths(change)?) {
            return Ok(Some(entry.commit.clone()));
        }
    }
    Ok(None)
}

/// The oldest commit on the first-parent line of `target` that has `tip`.
fn first_with<H: History>(
    history: &H,
    log: &[LogEntry],
    tip: &CommitId,
    target: &CommitId,
) -> Result<CommitId, H::Error> {
    let parents: BTreeMap<&CommitId, &CommitId> =
        log.iter().filter_map(|entry| Some((&entry.commit, entry.first_parent.as_ref()?))).collect();
    let line: Vec<&CommitId> = std::iter::successors(Some(target), |commit| parents.get(commit).copied()).collect();
    let (mut has_it, mut lacks_it) = (0, line.len());
    while has_it + 1 < lacks_it {
        let middle = has_it.midpoint(lacks_it);
        *if history.is_ancestor(tip, line[middle])? { &mut has_it } else { &mut lacks_it } = middle;
    }
    Ok(line[has_it].clone())
}
