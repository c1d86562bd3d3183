//! A task's base: the target's tip, with the unmerged changes that the task builds on. Rebasing is a new base, with
//! the task's own change applied to it.

use super::merged::Landings;
use super::stack::{Clash, Entry, Stack, arrange, entangled, entries_of, without};
use super::{Change, CommitId, History, Layer, Paths, Source, Work};
use uuid::Uuid;

/// Which conflicts a task is there to mend.
#[derive(Clone, Copy, PartialEq)]
pub enum Mends {
    Nothing,
    /// It is a reconciliation.
    Rivals,
    /// Its merge stopped, so it gets just what that merge would apply it to.
    Merge,
}

pub struct Start<'a> {
    pub task: &'a Source,
    /// The tasks that it builds on, each after those that it builds on in turn.
    pub above: &'a [Source],
    /// The spawner whose unfinished files it begins with.
    pub spawner: Option<Uuid>,
    pub target: &'a CommitId,
    pub mends: Mends,
}

pub enum Based {
    /// With the files in which it now has conflicts.
    Work(Box<Work>, Paths),
    /// The changes of these done tasks conflict with each other.
    Rivals(Vec<Uuid>, Paths),
}

impl<'a> Start<'a> {
    fn landings<'h, H: History>(&self, history: &'h H) -> Result<Landings<'h, H>, H::Error> {
        let mut landings = Landings::new(history, self.above.iter().chain([self.task]));
        for work in self.above.iter().filter_map(|source| source.work.as_ref()) {
            landings.look_inside(work, self.target)?;
        }
        Ok(landings)
    }

    /// The work of a task that is not done may be changing, so it stays as it was when it was built on.
    fn unfinished(&self, source: &'a Source) -> Vec<Entry<'a>> {
        let works = [self.task].into_iter().chain(self.above.iter().rev()).filter_map(|other| other.work.as_ref());
        let pinned = works.map(|work| {
            let own = work.below.iter().filter(|layer| (layer.task, layer.epoch) == (source.task, source.epoch));
            own.map(|layer| Entry { layer: layer.clone(), built_on: &[] }).collect::<Vec<_>>()
        });
        pinned.into_iter().find(|entries| !entries.is_empty()).unwrap_or_default()
    }

    /// The changes that come before the task's open one, and those that come after it: edits to what it replaces.
    fn layers<H: History>(&self, history: &H) -> Result<(Vec<Layer>, Vec<Layer>), H::Error> {
        let mut entries = Vec::new();
        for source in self.above {
            if source.is_accepted || self.task.work.is_none() && self.spawner == Some(source.task) {
                entries.extend(entries_of(history, source)?);
            } else if self.mends != Mends::Merge {
                entries.extend(self.unfinished(source));
            }
        }
        let Some(work) = &self.task.work else { return Ok((arrange(entries), Vec::new())) };
        let own = work.closed.iter().map(|(layer, _)| layer).chain([&work.open]);
        entries.extend(own.map(|layer| Entry { layer: layer.clone(), built_on: &work.below }));
        let mut before = arrange(entries);
        let open = before.iter().position(|layer| layer.is(&work.open)).unwrap_or(before.len());
        let after = before.drain(open..).skip(1).collect();
        Ok((before, after))
    }

    /// Whether the task can go on where it is. A target that has moved is no reason to change its files.
    pub fn is_up_to_date<H: History>(&self, history: &H) -> Result<bool, H::Error> {
        let Some(work) = &self.task.work else { return Ok(false) };
        let landings = self.landings(history)?;
        let (before, after) = self.layers(history)?;
        if self.mends == Mends::Merge && work.root != *self.target
            || !after.is_empty()
            || work.below.iter().any(|layer| !before.iter().any(|wanted| wanted.is(layer)))
            || landings.find(&work.open, self.target)?.is_some()
        {
            return Ok(false);
        }
        for wanted in before.iter().filter(|wanted| !work.below.iter().any(|layer| layer.is(wanted))) {
            if landings.find(wanted, &work.root)?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The task's work on a new base.
    pub fn rebase<H: History>(&self, history: &H) -> Result<Based, H::Error> {
        let landings = self.landings(history)?;
        let (mut before, mut after) = self.layers(history)?;
        let mut old = self.task.work.clone();
        if let Some(work) = &mut old
            && let Some(commit) = landings.find(&work.open, self.target)?
        {
            before.extend([work.open.clone()].into_iter().chain(after.drain(..)));
            work.close(commit);
        }
        let rebase = Rebase { landings: &landings, task: self.task, old: old.as_ref(), after: &after };

        // A conflict with the target can wait for the merge, so the task would rather start further back.
        let earlier = old.iter().chain(self.above.iter().rev().filter_map(|source| source.work.as_ref()));
        let mut roots = vec![self.target];
        for work in earlier.filter(|_| self.mends != Mends::Merge) {
            roots.extend(Some(&work.root).filter(|root| !roots.contains(root)));
        }
        let (mut marked, mut clash) = (None, None);
        for root in roots {
            match landings.stack(root, &before)? {
                Ok(stack) => match rebase.onto(stack, Vec::new())? {
                    (work, files) if files.is_empty() => return Ok(Based::Work(work.into(), files)),
                    (work, files) => marked = marked.or(Some(Based::Work(work.into(), files))),
                },
                // The last root is the least likely to be the cause itself.
                Err(found) => clash = Some(found),
            }
        }
        if let Some(marked) = marked {
            return Ok(marked);
        }
        if let Some(clash) = clash.filter(|_| self.mends == Mends::Nothing)
            && let rivals @ [_, _, ..] = &self.rivals(history, &clash)?[..]
        {
            return Ok(Based::Rivals(rivals.to_vec(), clash.files));
        }
        let (work, files) = rebase.mending(self.target, before)?;
        Ok(Based::Work(work.into(), files))
    }

    /// The done tasks that touched the files in conflict, or all of them if those are not the whole cause.
    fn rivals<H: History>(&self, history: &H, clash: &Clash) -> Result<Vec<Uuid>, H::Error> {
        let mut touching = vec![clash.layer.task];
        for layer in clash.before.layers() {
            touching.extend((!history.paths(&layer.change)?.is_disjoint(&clash.files)).then_some(layer.task));
        }
        let done = self.above.iter().filter(|source| source.is_accepted && source.work.is_some());
        let all: Vec<Uuid> = done.map(|source| source.task).collect();
        let rivals: Vec<Uuid> = all.iter().copied().filter(|task| touching.contains(task)).collect();
        Ok(if rivals.len() > 1 && touching.iter().all(|task| all.contains(task)) { rivals } else { all })
    }
}

impl Work {
    /// Its open change has been merged as `commit`, so whatever follows is a change of its own.
    pub(super) fn close(&mut self, commit: CommitId) {
        let tip = self.tip().clone();
        let next = Layer { change: Change::new(&tip, &tip), replaces: Vec::new(), unmended: None, ..self.open.clone() };
        let merged = std::mem::replace(&mut self.open, next);
        self.below.push(merged.clone());
        self.closed.push((merged, commit));
    }
}

struct Rebase<'a, H> {
    landings: &'a Landings<'a, H>,
    task: &'a Source,
    old: Option<&'a Work>,
    after: &'a [Layer],
}

impl<H: History> Rebase<'_, H> {
    /// Takes the changes that conflict out of the base, and into the task's own.
    fn mending(&self, root: &CommitId, mut layers: Vec<Layer>) -> Result<(Work, Paths), H::Error> {
        let history = self.landings.history;
        let mut unmerged = Vec::new();
        for layer in &layers {
            unmerged.extend(self.landings.find(layer, root)?.is_none().then(|| layer.clone()));
        }
        let (mut replaced, mut files) = (Vec::new(), Paths::new());
        loop {
            match self.landings.stack(root, &layers)? {
                Ok(stack) => return self.onto(stack, replaced),
                Err(clash) => {
                    files.extend(clash.files.into_iter().chain(history.paths(&clash.layer.change)?));
                    (replaced, layers) = entangled(history, unmerged.clone(), &mut files)?;
                    // A change that only takes back what it replaces has no path to be found by.
                    if layers.iter().any(|layer| layer.is(&clash.layer)) {
                        (replaced, layers) = (unmerged.clone(), Vec::new());
                    }
                }
            }
        }
    }

    /// Applies `replaced` and the task's own change to `stack`, with markers where they conflict.
    fn onto(&self, stack: Stack, replaced: Vec<Layer>) -> Result<(Work, Paths), H::Error> {
        let history = self.landings.history;
        let base = stack.top();
        let mut work = Work { root: stack.root.clone(), ..Work::on(base, self.task) };
        work.below = stack.layers().cloned().collect();
        let open = self.old.map(|old| &old.open);
        let earlier = open.iter().flat_map(|open| &open.replaces);
        work.open.replaces = replaced.iter().chain(earlier).chain(self.after).cloned().collect();
        if !work.open.replaces.is_empty() {
            work.open.unmended = Some(self.with_markers(&stack, &work.open.replaces)?.0);
        }

        let mut parts = replaced;
        if let Some(old) = self.old {
            work.closed = old.closed.clone();
            let mut own = old.open.clone();
            // Applied as one, they give one conflict where the task has edited the same lines again.
            if parts.iter().all(|part| old.below.iter().any(|layer| layer.is(part)))
                && let Some(base) = without(history, &own.change.base, &parts)?
            {
                own.change.base = base;
                parts.clear();
            }
            parts.push(own);
        }
        parts.extend_from_slice(self.after);
        let (result, files) = self.with_markers(&stack, &parts)?;
        let carried = open.map_or(Ok(base.clone()), |open| history.carry_commits(&open.change, base))?;
        let tree = history.tree(&result)?;
        work.open.change.tip = if tree == history.tree(&carried)? {
            carried
        } else {
            history.commit(&tree, &[&carried], &self.task.label)?
        };
        Ok((work, files))
    }

    fn with_markers(&self, stack: &Stack, layers: &[Layer]) -> Result<(CommitId, Paths), H::Error> {
        let (mut commit, mut files) = (stack.top().clone(), Paths::new());
        for layer in layers {
            let change = self.landings.left_of(layer, stack)?;
            let (next, conflicts) = self.landings.history.applied(&commit, &change, &layer.label)?;
            files.extend(conflicts);
            commit = next;
        }
        Ok((commit, files))
    }
}
