//! Reading the work of a task from a board of format 1 or 2. Those kept only its branch and the commit that it
//! started from, and left the rest to the history of commits.

use super::record::{Conflict, Record};
use super::{GitResult, Repository};
use crate::board::merging::Worktree;
use crate::change::merged::Landings;
use crate::change::{Change, CommitId, History, Layer, Paths, Source, Work};

/// How the subjects of the board's own commits began.
const OWN_SUBJECTS: [&str; 3] = ["Work of ", "Changes by hand to ", "Work so far of "];

impl Repository {
    /// Changes nothing. The result is stored whenever the work next changes.
    pub(super) fn upgrade(&self, tree: &Worktree, above: &[Source]) -> GitResult<Option<Record>> {
        let Some(base) = self.commit_of(&format!("refs/dagboard/base/{}", tree.uuid))? else { return Ok(None) };
        let mut tip = self.branch_of(tree)?.map(|branch| branch.tip);
        for name in [format!("refs/dagboard/merged/{}", tree.uuid)].iter().chain(&tree.known_head) {
            tip = tip.or(self.commit_of(name)?);
        }
        let tip = tip.unwrap_or_else(|| base.clone());
        let (_, target) = self.target_of(tree)?;
        let mut work = Work::on(&base, &tree.source(None));
        work.below = self.layers_in(&base, tree, above)?;
        if let Some(first) =
            above.iter().filter_map(|other| other.work.as_ref()).next().filter(|_| !work.below.is_empty())
        {
            work.root = self.shared(&base, std::slice::from_ref(&target))?.pop().unwrap_or_else(|| first.root.clone());
        }

        // A redo left a ref when it had set the old work aside, and spared work that had been merged.
        let marks = format!("refs/dagboard/redone/{}-*", tree.uuid);
        let marks = self.git().run(&["for-each-ref", "--format=%(objectname) %(refname)", &marks])?;
        let is_set_aside = marks.lines().any(|line| line.ends_with(&format!("-{}", tree.epoch)));
        work.open.epoch = if is_set_aside || tree.landed.is_some() && tree.is_done { tree.epoch } else { 0 };
        let mut interim = Vec::new();
        for entry in self.log(&tip, &base)?.iter() {
            let mut is_interim = OWN_SUBJECTS.iter().any(|start| entry.stamp.subject.starts_with(start));
            for (old, _) in marks.lines().filter_map(|line| line.split_once(' ')) {
                is_interim |= self.is_ancestor(&entry.commit, &CommitId(old.to_owned()))?;
            }
            interim.extend(is_interim.then(|| entry.commit.clone()));
        }

        let own = tree.source(None);
        let landings = Landings::new(self, above.iter().chain([&own]));
        let mut conflict = None;
        if tree.is_reconciliation {
            let files: Paths = tree.rival_files.iter().cloned().chain(self.conflicts_in(&base)?).collect();
            work = landings.replacing(&work, files.clone())?;
            conflict = Some(Conflict { files, commit: base, answers: 0 });
        }
        // Those formats put the task's own commits on the target, where they would pass for merged in.
        if let Some((head, commit)) = &own.landed
            && self.is_ancestor(head, &tip)?
        {
            let before =
                self.look_up(commit)?.filter(|_| commit != head).and_then(|commit| commit.parents.first().cloned());
            work = landings.settle(&work, head, before.as_slice())?;
        } else if tree.is_done && self.is_ancestor(&tip, &target)? {
            work = landings.settle(&work, &tip, &[])?;
        }
        if *work.tip() != tip {
            work = landings.settle(&work, &tip, &self.target_history(tree)?)?;
        }
        Ok(Some(Record { conflict, interim, ..Record::of(work) }))
    }

    /// As much of each of `above` as the history of `base` has.
    fn layers_in(&self, base: &CommitId, tree: &Worktree, above: &[Source]) -> GitResult<Vec<Layer>> {
        let mut layers: Vec<Layer> = Vec::new();
        for work in above.iter().filter_map(|other| other.work.as_ref()) {
            let Change { base: from, tip } = &work.open.change;
            let held = match tree.spawner == Some(work.open.task) {
                true => Some(base.clone()),
                false => self.shared(base, std::slice::from_ref(tip))?.pop(),
            };
            let Some(held) = held.filter(|held| held != from) else { continue };
            if self.is_ancestor(&work.anchors[0], &held)? && !self.is_empty(&Change::new(from, &held))? {
                layers.retain(|layer| !work.open.replaced().iter().any(|replaced| replaced.task == layer.task));
                layers.push(Layer { change: Change::new(from, &held), ..work.open.clone() });
            }
        }
        Ok(layers)
    }

    /// The files in which the parents of a merge conflict.
    fn conflicts_in(&self, merge: &CommitId) -> GitResult<Paths> {
        match &self.read(merge)?.parents[..] {
            [ours, theirs] => Ok(self.git().merge_tree(ours, theirs)?.conflicts),
            _ => Ok(Paths::new()),
        }
    }
}
