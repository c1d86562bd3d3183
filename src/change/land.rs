//! What a merge brings: the changes of done tasks, applied to the target as it now stands, and nothing else.

use super::merged::Landings;
use super::stack::{Stack, arrange, entries_of, without};
use super::{Change, CommitId, History, Layer, Paths, Source, Work};

pub enum Refusal {
    Conflict(Paths),
    /// It applies only together with the work of these tasks, which may not land.
    RestsOn(Vec<String>),
}

pub struct Plan {
    pub stack: Stack,
    /// The tasks whose work some of these changes were built on, and which will not be there.
    pub absent: Vec<String>,
}

/// What a built merge has and must not.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Excess {
    #[error("change {}", crate::base::text::listed(.0, 10))]
    Paths(Paths),
    #[error("bring the commit {}", .0.0)]
    Commit(CommitId),
}

/// Applies to `target` the changes of those of `sources` that are done. Each comes after those that it builds on.
pub fn plan<H: History>(history: &H, sources: &[Source], target: &CommitId) -> Result<Result<Plan, Refusal>, H::Error> {
    let mut landings = Landings::new(history, sources);
    let mut entries = Vec::new();
    let mut works = Vec::new();
    for source in sources.iter().filter(|source| source.is_accepted) {
        entries.extend(entries_of(history, source)?);
        works.extend(&source.work);
    }
    works.iter().try_for_each(|work| landings.look_inside(work, target))?;
    let planner = Planner { landings, sources, works, target };
    let stack = match planner.landings.stack(target, &arrange(entries))? {
        Ok(stack) => stack,
        Err(clash) => {
            let mut needed = Vec::new();
            for layer in planner.absent_under(&clash.layer)? {
                needed.extend((!history.paths(&layer.change)?.is_disjoint(&clash.files)).then_some(layer));
            }
            return Ok(Err(if needed.is_empty() { Refusal::Conflict(clash.files) } else { rests_on(needed) }));
        }
    };
    let (mut absent, mut needed) = (Vec::new(), Vec::new());
    for layer in stack.layers() {
        needed.extend(planner.missing(layer.replaced())?);
        for under in planner.absent_under(layer)? {
            absent.push(under);
            needed.extend(depends_on(history, layer, under)?.then_some(under));
        }
    }
    if !needed.is_empty() {
        return Ok(Err(rests_on(needed)));
    }
    let absent = labels(absent);
    Ok(Ok(Plan { stack, absent }))
}

fn rests_on(layers: Vec<&Layer>) -> Refusal {
    Refusal::RestsOn(labels(layers))
}

fn labels(layers: Vec<&Layer>) -> Vec<String> {
    Paths::from_iter(layers.into_iter().map(|layer| layer.label.clone())).into_iter().collect()
}

struct Planner<'a, H> {
    landings: Landings<'a, H>,
    sources: &'a [Source],
    works: Vec<&'a Work>,
    target: &'a CommitId,
}

impl<'a, H: History> Planner<'a, H> {
    /// Those of `layers` that the target lacks, and whose tasks' work this merge does not bring.
    fn missing<'l>(&self, layers: Vec<&'l Layer>) -> Result<Vec<&'l Layer>, H::Error> {
        let mut missing = Vec::new();
        for layer in layers {
            let is_its =
                |source: &Source| source.is_accepted && (source.task, source.epoch) == (layer.task, layer.epoch);
            if !self.sources.iter().any(is_its) && self.landings.find(layer, self.target)?.is_none() {
                missing.push(layer);
            }
        }
        Ok(missing)
    }

    /// The changes under `layer` that are missing, and may yet land. Dropped ones never will.
    fn absent_under(&self, layer: &Layer) -> Result<Vec<&'a Layer>, H::Error> {
        let below = self.works.iter().filter(|work| work.open.task == layer.task).flat_map(|work| &work.below);
        let is_dropped =
            |under: &Layer| self.sources.iter().any(|source| source.task == under.task && source.epoch > under.epoch);
        self.missing(below.filter(|under| !is_dropped(under)).collect())
    }
}

/// Whether landing `layer` before `under` would end in other files than it made. Deleting a file that `under` adds
/// applies anywhere, for instance, and the file would then come back.
fn depends_on<H: History>(history: &H, layer: &Layer, under: &Layer) -> Result<bool, H::Error> {
    if history.paths(&layer.change)?.is_disjoint(&history.paths(&under.change)?) {
        return Ok(false);
    }
    let Some(bare) = without(history, &layer.change.base, std::slice::from_ref(under))? else { return Ok(true) };
    let (first, conflicts) = history.applied(&bare, &layer.change, &layer.label)?;
    let both = history.apply(&first, &under.change, &under.label)?;
    Ok(!conflicts.is_empty() || !both.conflicts.is_empty() || both.tree != history.tree(&layer.change.tip)?)
}

/// Looks at `commit`, which the target is about to move to, by other means than built it. `made` are the commits
/// that were written for this merge.
pub fn audit<H: History>(
    history: &H,
    stack: &Stack,
    commit: &CommitId,
    made: &[CommitId],
) -> Result<Option<Excess>, H::Error> {
    let mut paths = history.paths(&Change::new(&stack.root, commit))?;
    for layer in stack.layers().flat_map(Layer::with_replaced) {
        paths = &paths - &history.paths(&layer.change)?;
    }
    // An edit follows a file that was renamed meanwhile.
    let mut before = &stack.root;
    for step in &stack.steps {
        if !paths.is_empty() {
            let Change { base, .. } = &step.layer.change;
            paths = &paths - &history.renamed(&Change::new(base, before), &history.paths(&step.layer.change)?)?;
        }
        before = &step.commit;
    }
    if !paths.is_empty() {
        return Ok(Some(Excess::Paths(paths)));
    }
    let log = history.log(commit, &stack.root)?;
    Ok(log.iter().find(|entry| !made.contains(&entry.commit)).map(|entry| Excess::Commit(entry.commit.clone())))
}

/// What has been done to `work` since it was the change `accepted`, whatever became of its base meanwhile.
pub fn edited_since<H: History>(history: &H, work: &Work, accepted: &Change) -> Result<Change, H::Error> {
    let own = work.open.own_change();
    let is_closed = work.closed.iter().any(|(layer, _)| layer.change.tip == accepted.tip);
    let from = if is_closed { own.base } else { history.applied(&own.base, accepted, &work.open.label)?.0 };
    Ok(Change { base: from, tip: own.tip })
}
