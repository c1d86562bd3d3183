//! Telling a task's own change from all else that was done in its worktree.

use super::merged::{self, Landings};
use super::stack::entangled;
use super::{Change, CommitId, History, Paths, Work};

impl<H: History> Landings<'_, H> {
    /// `work`, now that its worktree holds the commit `left`. `target` lists the target's tip first, and then the
    /// other commits that it and its upstream are or have been at.
    ///
    /// The new tip is `left`, unless that has lost its base. Then it is the task's own work, put back on the base.
    pub fn settle(&self, work: &Work, left: &CommitId, target: &[CommitId]) -> Result<Work, H::Error> {
        let history = self.history;
        let mut work = work.clone();
        let mut merged_in = Vec::new();
        for commit in history.shared(left, target)? {
            // What the old tip had is in its base, or else is its own work, which a person has merged by hand.
            if !history.is_ancestor(&commit, work.tip())? {
                merged_in.push(commit);
            }
        }
        let given = work.open.change.base.clone();
        for commit in target.first().into_iter().chain(&merged_in) {
            if let Some(landing) = self.find(&work.open, commit)? {
                work.close(landing);
            }
        }

        let mut lost = Vec::new();
        for anchor in &work.anchors {
            lost.extend((!history.is_ancestor(anchor, left)?).then(|| anchor.clone()));
        }
        let start = if lost.is_empty() { None } else { self.other_start(&work, &given, left, &merged_in)? };
        let mut keeps_all_of_left = true;
        for commit in &merged_in {
            let moved = self.with_merged_in(&work, commit)?;
            // A worker that left its base has mended no conflict in it.
            if start.is_none() || moved.open.replaces.len() == work.open.replaces.len() {
                work = moved;
            } else {
                keeps_all_of_left = false;
            }
        }
        let tree = match start {
            Some(start) => merge_preferring(history, &work.open.own_change().base, &Change::new(&start, left))?.0,
            None => history.tree(left)?,
        };
        // Git takes an ancestor whose files are missing for deleted, so the next `merge main` would not bring them.
        let parents = match keeps_all_of_left {
            true => Vec::from_iter([left].into_iter().chain(&lost)),
            false => Vec::from_iter(&work.anchors),
        };
        work.open.change.tip =
            if lost.is_empty() { left.clone() } else { history.commit(&tree, &parents, &work.open.label)? };
        Ok(work)
    }

    /// `work`, whose base has a conflict in `files`, with the changes behind that taken into its own.
    pub fn replacing(&self, work: &Work, mut files: Paths) -> Result<Work, H::Error> {
        let history = self.history;
        let mut work = work.clone();
        (work.open.replaces, work.below) = entangled(history, std::mem::take(&mut work.below), &mut files)?;
        let marked = work.open.change.base.clone();
        let tree = history.overlay(&history.tree(&marked)?, &work.root, &files)?;
        work.open.change.base = history.commit(&tree, &[&marked], "The base, without the changes in conflict")?;
        work.open.unmended = Some(marked);
        Ok(work)
    }

    /// What a worker that left its base worked from. `None` if it only rewrote the base, as an amend or a rebase does.
    fn other_start(
        &self,
        work: &Work,
        base: &CommitId,
        left: &CommitId,
        merged_in: &[CommitId],
    ) -> Result<Option<CommitId>, H::Error> {
        let history = self.history;
        let mut kept = history.shared(left, &work.anchors)?.into_iter();
        let Some(first) = kept.next() else { return Ok(None) };
        let fork = kept.try_fold(first, |joined, commit| join(history, &joined, &commit))?;
        if merged::find(history, &Change::new(&fork, base), Some(base), None, left)?.is_some() {
            return Ok(None);
        }
        merged_in.iter().try_fold(fork, |joined, commit| join(history, &joined, commit)).map(Some)
    }

    /// Adds `commit` of the target to the base, just as git added it to the worktree. The unmerged changes that it
    /// conflicts with were mended there, so the task's own change replaces them.
    fn with_merged_in(&self, work: &Work, commit: &CommitId) -> Result<Work, H::Error> {
        let history = self.history;
        let mut work = work.clone();
        work.root = join(history, &work.root, commit)?;
        work.anchors.push(commit.clone());
        let mut unmerged = Vec::new();
        for layer in std::mem::take(&mut work.below) {
            unmerged.extend(self.find(&layer, &work.root)?.is_none().then_some(layer));
        }
        let Change { base, .. } = work.open.change.clone();
        let incoming = Change::new(&fork(history, &base, commit)?, commit);
        let (tree, mut files) = merge_preferring(history, &base, &incoming)?;
        let (replaced, below) = entangled(history, unmerged, &mut files)?;
        work.below = below;
        if !replaced.is_empty() || work.open.unmended.is_some() {
            work.open.unmended = Some(history.applied(&work.open.own_change().base, &incoming, "target")?.0);
        }
        let tree = if replaced.is_empty() { tree } else { history.overlay(&tree, &work.root, &files)? };
        work.open.replaces.splice(..0, replaced);
        work.open.change.base = match tree == history.tree(commit)? && incoming.base == base {
            true => commit.clone(),
            false => history.commit(&tree, &[&base, commit], "The base, with what was merged in")?,
        };
        Ok(work)
    }
}

/// Two histories that share nothing have only `theirs` to go by.
fn fork<H: History>(history: &H, ours: &CommitId, theirs: &CommitId) -> Result<CommitId, H::Error> {
    Ok(history.shared(ours, std::slice::from_ref(theirs))?.into_iter().next().unwrap_or_else(|| ours.clone()))
}

/// Merges two commits by their history. Where they conflict, the files of `theirs` stand.
fn join<H: History>(history: &H, ours: &CommitId, theirs: &CommitId) -> Result<CommitId, H::Error> {
    match fork(history, ours, theirs)? {
        fork if fork == *theirs => Ok(ours.clone()),
        fork if fork == *ours => Ok(theirs.clone()),
        fork => {
            let (tree, _) = merge_preferring(history, ours, &Change::new(&fork, theirs))?;
            history.commit(&tree, &[ours, theirs], "Two states of the target")
        }
    }
}

/// Applies `change`, whose own files stand where it conflicts. Also returns those files.
fn merge_preferring<H: History>(
    history: &H,
    onto: &CommitId,
    change: &Change,
) -> Result<(super::TreeId, Paths), H::Error> {
    let applied = history.apply(onto, change, "change")?;
    match applied.conflicts.is_empty() {
        true => Ok((applied.tree, applied.conflicts)),
        false => Ok((history.overlay(&applied.tree, &change.tip, &applied.conflicts)?, applied.conflicts)),
    }
}
