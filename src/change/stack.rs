//! Applying several changes in order. A task's base and a merge are both made this way.

use super::merged::Landings;
use super::{Change, CommitId, History, Layer, Paths, Source};

/// A change that is to be applied, with the changes that its base had.
pub(super) struct Entry<'a> {
    pub layer: Layer,
    pub built_on: &'a [Layer],
}

/// Every change of `source`.
pub(super) fn entries_of<'a, H: History>(history: &H, source: &'a Source) -> Result<Vec<Entry<'a>>, H::Error> {
    let Some(work) = &source.work else { return Ok(Vec::new()) };
    let entry = |layer: &Layer| Entry { layer: layer.clone(), built_on: &work.below };
    Ok(work.changes(history)?.into_iter().map(entry).collect())
}

/// Leaves out the changes that others replace, and puts what was built on those after their replacements.
pub(super) fn arrange(entries: Vec<Entry>) -> Vec<Layer> {
    let replacers: Vec<(Layer, &[Layer])> = (entries.iter().filter(|entry| !entry.layer.replaces.is_empty()))
        .map(|entry| (entry.layer.clone(), entry.built_on))
        .collect();
    let mut pending: Vec<(Layer, Vec<&Layer>)> = Vec::new();
    for Entry { mut layer, built_on } in entries {
        let mut awaited = Vec::new();
        let (task, mut is_replaced) = (layer.task, false);
        for (replacer, under_it) in replacers.iter().filter(|(replacer, _)| replacer.task != task) {
            let replaced = replacer.replaced();
            let own: Vec<&&Layer> = replaced.iter().filter(|other| other.task == layer.task).collect();
            is_replaced |= own.iter().any(|other| other.change.tip == layer.change.tip);
            let builds_on_replaced = built_on.iter().any(|under| replaced.iter().any(|other| other.task == under.task));
            if let (Some(first), Some(last)) = (own.first(), own.last())
                && first.change.base == layer.change.base
            {
                // It was edited after it was replaced, so only that edit is left to apply.
                let change = Change::new(&last.change.tip, &layer.change.tip);
                layer = Layer { change, replaces: Vec::new(), unmended: None, ..layer };
                awaited.push(replacer);
            } else if builds_on_replaced && under_it.iter().all(|under| under.task != layer.task) {
                awaited.push(replacer);
            }
        }
        pending.extend((!is_replaced).then_some((layer, awaited)));
    }
    let mut arranged = Vec::new();
    while !pending.is_empty() {
        let is_pending = |replacer: &&Layer| pending.iter().any(|(other, _)| other.is(replacer));
        let next = pending.iter().position(|(_, awaited)| !awaited.iter().any(is_pending));
        arranged.push(pending.remove(next.unwrap_or(0)).0);
    }
    arranged
}

pub struct Stack {
    pub root: CommitId,
    pub steps: Vec<Step>,
    /// The changes that the root has already, each with the commit that brought it.
    pub present: Vec<(Layer, CommitId)>,
}

pub struct Step {
    pub layer: Layer,
    /// The root with this change and those before it.
    pub commit: CommitId,
}

/// A change that does not apply.
pub struct Clash {
    pub layer: Layer,
    pub files: Paths,
    /// What had been applied before it.
    pub before: Stack,
}

impl Stack {
    pub fn top(&self) -> &CommitId {
        self.steps.last().map_or(&self.root, |step| &step.commit)
    }

    pub fn layers(&self) -> impl Iterator<Item = &Layer> {
        self.steps.iter().map(|step| &step.layer)
    }
}

impl<H: History> Landings<'_, H> {
    /// Applies to `root` those of `layers` that it lacks.
    pub(super) fn stack(&self, root: &CommitId, layers: &[Layer]) -> Result<Result<Stack, Box<Clash>>, H::Error> {
        let mut stack = Stack { root: root.clone(), steps: Vec::new(), present: Vec::new() };
        for layer in layers {
            // One that was made on this very commit cannot be in its root.
            if layer.change.base != *stack.top()
                && let Some(commit) = self.find(layer, root)?
            {
                stack.present.push((layer.clone(), commit));
                continue;
            }
            let (commit, files) = self.history.applied(stack.top(), &self.left_of(layer, &stack)?, &layer.label)?;
            if !files.is_empty() {
                return Ok(Err(Box::new(Clash { layer: layer.clone(), files, before: stack })));
            }
            stack.steps.push(Step { layer: layer.clone(), commit });
        }
        Ok(Ok(stack))
    }

    /// What `layer` adds to `stack`, which may have some of the changes that it replaces. Without this, merging one
    /// of two rivals would make their reconciliation conflict with it.
    pub(super) fn left_of(&self, layer: &Layer, stack: &Stack) -> Result<Change, H::Error> {
        let mut base = layer.change.base.clone();
        let mut pending: Vec<&Layer> = layer.replaces.iter().rev().collect();
        while let Some(replaced) = pending.pop() {
            let is_applied = stack.layers().flat_map(Layer::with_replaced).any(|other| other.is(replaced));
            if is_applied || self.find(replaced, &stack.root)?.is_some() {
                let (commit, conflicts) = self.history.applied(&base, &replaced.change, &replaced.label)?;
                base = if conflicts.is_empty() { commit } else { base };
            } else {
                pending.extend(replaced.replaces.iter().rev());
            }
        }
        Ok(Change { base, tip: layer.change.tip.clone() })
    }
}

/// Those of `layers` that touch `files`, or share a path with one that does, and then the others. The two groups
/// have no path in common, so either can be applied first.
pub(super) fn entangled<H: History>(
    history: &H,
    layers: Vec<Layer>,
    files: &mut Paths,
) -> Result<(Vec<Layer>, Vec<Layer>), H::Error> {
    let paths: Vec<Paths> = layers.iter().map(|layer| history.paths(&layer.change)).collect::<Result<_, _>>()?;
    while let Some(more) = paths.iter().find(|paths| !paths.is_disjoint(files) && !paths.is_subset(files)) {
        files.extend(more.iter().cloned());
    }
    let mut paths = paths.iter();
    Ok(layers.into_iter().partition(|_| paths.next().is_some_and(|paths| !paths.is_disjoint(files))))
}

/// `commit` with `layers` taken out again. `None` if later work is in the way.
pub(super) fn without<H: History>(
    history: &H,
    commit: &CommitId,
    layers: &[Layer],
) -> Result<Option<CommitId>, H::Error> {
    let mut commit = commit.clone();
    for Layer { change, label, .. } in layers.iter().rev() {
        let (next, conflicts) = history.applied(&commit, &Change::new(&change.tip, &change.base), label)?;
        if !conflicts.is_empty() {
            return Ok(None);
        }
        commit = next;
    }
    Ok(Some(commit))
}
