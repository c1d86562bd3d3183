//! What a task has changed: its own work, apart from its parents' and from what came from the target branch.

use super::{GitResult, Repository};
use crate::board::worktree::Worktree;

#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Own,
    /// With its parents' work: all that a merge would bring.
    Whole,
}

#[derive(Clone, Copy)]
pub enum DiffForm {
    Patch,
    Stat,
}

struct WorkSoFar {
    head: String,
    /// A tree, with what is not committed.
    contents: String,
}

impl Repository {
    /// From the project root.
    pub fn changed_paths(&self, tree: &Worktree, tip: &str) -> GitResult<Vec<String>> {
        let changed = self.git().differences(&self.measure_from(tree, tip, Extent::Own)?, tip)?;
        Ok(changed.into_iter().map(|file| self.path_from_root(file.path)).collect())
    }

    /// The same for all that a merge of `tip` would bring.
    pub fn incoming_paths(&self, tree: &Worktree, tip: &str) -> GitResult<Vec<String>> {
        let changed = self.git().differences(&self.measure_from(tree, tip, Extent::Whole)?, tip)?;
        Ok(changed.into_iter().map(|file| self.path_from_root(file.path)).collect())
    }

    /// With what is uncommitted in its worktree. `None` if the task has no branch.
    pub fn diff(&self, tree: &Worktree, extent: Extent, form: DiffForm) -> GitResult<Option<String>> {
        let Some(work) = self.work_of(tree)? else { return Ok(None) };
        self.compare(&self.measure_from(tree, &work.head, extent)?, &work.contents, form).map(Some)
    }

    /// What it has done itself since the commit `seen`, without what it has merged in from others meanwhile.
    pub fn diff_since(&self, tree: &Worktree, seen: &str) -> GitResult<Option<String>> {
        let git = self.git();
        let Some(work) = self.work_of(tree)? else { return Ok(None) };
        let base = self.measure_from(tree, &work.head, Extent::Own)?;
        let from = if git.is_ancestor(&base, seen) { seen.to_owned() } else { git.merge_tree(seen, &base)?.tree };
        self.compare(&from, &work.contents, DiffForm::Patch).map(Some)
    }

    /// The files in which its branch conflicts with its target, as that stands now.
    pub fn conflicts_with_target(&self, tree: &Worktree) -> Option<Vec<String>> {
        let git = self.git();
        let target = self.with_landed_history(&git.commit_of(&self.target_of(tree))?, &tree.landed_above).ok()?;
        Some(git.merge_tree(&target, &self.branch_of(tree)?.tip).ok()?.conflicts)
    }

    fn work_of(&self, tree: &Worktree) -> GitResult<Option<WorkSoFar>> {
        let git = self.git();
        let landed = || git.commit_of(&tree.landed.as_ref()?.head);
        let Some(tip) = self.branch_of(tree).map(|branch| branch.tip).or_else(landed) else { return Ok(None) };
        let (head, contents) = match self.folder(&tree.name).filter(|folder| folder.is_filled()) {
            Some(folder) => {
                // An unfinished merge has brought its other side's files already.
                let heads: Vec<String> =
                    ["HEAD", "MERGE_HEAD"].iter().filter_map(|name| folder.git().commit_of(name)).collect();
                let contents = folder.read_tree()?.tree;
                match &heads[..] {
                    [head, other] => (git.commit_tree(&contents, &[head, other], "Unfinished merge")?, contents),
                    _ => (heads.into_iter().next().unwrap_or(tip), contents),
                }
            }
            None => (tip.clone(), tip),
        };
        Ok(Some(WorkSoFar { head, contents }))
    }

    fn compare(&self, from: &str, to: &str, form: DiffForm) -> GitResult<String> {
        let form = match form {
            DiffForm::Patch => "--patch",
            DiffForm::Stat => "--stat",
        };
        self.git().run(&[
            "-c",
            "core.quotePath=false",
            "diff-tree",
            "-r",
            "--find-renames",
            "--no-textconv",
            "--no-ext-diff",
            "--ignore-submodules=none",
            form,
            from,
            to,
        ])
    }

    /// The commit that has all of `tip` that is not part of `extent`.
    fn measure_from(&self, tree: &Worktree, tip: &str, extent: Extent) -> GitResult<String> {
        let git = self.git();
        let target = self.target_of(tree);
        if extent == Extent::Whole {
            let target = git.commit_of(&target).ok_or("there is no commit yet")?;
            return git.run(&["merge-base", &self.with_landed_history(&target, &tree.landed_above)?, tip]);
        }
        let mut base = git
            .commit_of(&tree.base_ref())
            .ok_or_else(|| format!("the commit that {} started from is gone", tree.label))?;
        let upstream = git.run(&["for-each-ref", "--format=%(upstream)", &target]).ok().filter(|name| !name.is_empty());
        let before_landing = tree.landed.as_ref().map(|landed| format!("{}^", landed.commit));
        for source in [Some(target), upstream, before_landing].into_iter().flatten() {
            let Ok(shared) = git.run(&["merge-base", &source, tip]) else { continue };
            // Once the task's own commits are on the target, they are still its own.
            if git.is_ancestor(&shared, &base) || shared == tip && tree.is_done {
                continue;
            }
            base = match git.is_ancestor(&base, &shared) {
                true => shared,
                false => {
                    let merged = git.merge_tree(&base, &self.with_landed_history(&shared, &tree.landed_above)?)?;
                    git.commit_tree(&merged.tree, &[&base, &shared], "What a task did not do itself")?
                }
            };
        }
        Ok(base)
    }
}
