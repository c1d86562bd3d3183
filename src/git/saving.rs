//! Putting a worktree back to its task's work. Whatever that takes out of it is saved first.

use super::contents::{Contents, Index};
use super::folder::{Folder, Phase};
use super::record::Record;
use super::repository::branch_ref;
use super::{GitResult, Repository, nested, submodules};
use crate::base::sys::remove_all;
use crate::board::merging::{SaveCause, Saved, Worktree};
use crate::change::{CommitId, History, TreeId};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Putting back a `.gitignore` can bring more files to light, and so can a second.
const MOST_PASSES: usize = 3;

impl Repository {
    /// Keeps `commit` under a ref that `record` lists, once it is stored.
    pub(super) fn save(
        &self,
        tree: &Worktree,
        record: &mut Record,
        commit: &CommitId,
        cause: SaveCause,
    ) -> GitResult<()> {
        for number in record.saved.len() + 1.. {
            let reference = format!("refs/dagboard/saved/{}/{number}", tree.name);
            // A step that was cut off may have taken the name.
            let is_taken = self.commit_of(&reference)?.is_some();
            if !is_taken {
                self.git().run(&["update-ref", &reference, commit])?;
            }
            record.saved.push(Saved { reference, cause });
            if !is_taken {
                break;
            }
        }
        Ok(())
    }

    /// Saves `contents`, with these `ignored` files and the files of any repositories in it.
    pub(super) fn save_contents(
        &self,
        tree: &Worktree,
        record: &mut Record,
        (folder, contents): (&Folder, &Contents),
        ignored: &[PathBuf],
        cause: SaveCause,
    ) -> GitResult<()> {
        let mut parents = Vec::from_iter(contents.head.iter().chain(&contents.merge_head).cloned());
        parents.extend(self.branch_of(tree)?.map(|branch| branch.tip));
        for path in &contents.repositories {
            let place = folder.path.join(path);
            let fetch = ["-c", "protocol.file.allow=always", "fetch", "--quiet", "--no-tags", "--no-write-fetch-head"];
            if nested::is_usable(folder, &place)?
                && let Some(head) = super::Git::unattended(&place).commit_of("HEAD")
            {
                self.git().run(&[&fetch[..], &[&place.to_string_lossy(), "HEAD"]].concat())?;
                parents.push(CommitId(head));
            }
        }
        parents.dedup();
        let inside = folder.files_under(contents.repositories.iter().map(PathBuf::from).collect());
        let files = self.with_files(folder, &contents.tree, &[ignored, &inside].concat())?;
        let subject = format!("What was in the worktree of {}", tree.label);
        let commit = self.commit_now(&files, &Vec::from_iter(&parents), &subject)?;
        self.save(tree, record, &commit, cause)
    }

    fn with_files(&self, folder: &Folder, tree: &TreeId, files: &[PathBuf]) -> GitResult<TreeId> {
        if files.is_empty() {
            return Ok(tree.clone());
        }
        let index = Index::empty(folder.git(), &folder.admin)?;
        index.run(folder.git(), &["read-tree", tree], &[])?;
        index.add(folder.git(), files.iter().map(|path| path.as_os_str().as_bytes()))?;
        index.write_tree(folder.git())
    }

    /// Makes the folder hold just the tip of `record`, and stores that. Files that differ are saved, unless they are
    /// those of `known`, which is safe elsewhere.
    pub(super) fn restore(
        &self,
        tree: &Worktree,
        record: &mut Record,
        folder: &Folder,
        known: Option<&CommitId>,
        cause: SaveCause,
    ) -> GitResult<()> {
        let git = folder.git();
        let tip = record.work.tip().clone();
        let wanted = self.tree(&tip)?;
        // From here on, the files are nobody's work, even if this is cut off.
        folder.set_phase(Phase::Scratch)?;
        let mut stored = self.load(tree, &[])?;
        for _ in 0..MOST_PASSES {
            let contents = self.contents_of(folder, &record.copied)?;
            let branch = self.branch_of(tree)?;
            let is_on_branch =
                contents.branch.is_some() && contents.branch == branch.as_ref().map(|it| it.name.clone());
            let is_plain = contents.repositories.is_empty() && contents.merge_head.is_none();
            if is_plain && is_on_branch && contents.tree == wanted && contents.head.as_ref() == Some(&tip) {
                break;
            }
            let differences = self.differences(&contents.tree, &wanted)?;
            let added = differences.iter().filter(|file| file.old.is_none() && !record.copied.contains(&file.path));
            let in_the_way = folder.files_under(added.flat_map(|file| folder.obstacle_to(&file.path)).collect());
            let safe = [&tip].into_iter().chain(known);
            let mut commits = contents.head.iter().chain(branch.iter().map(|branch| &branch.tip));
            let mut is_safe = false;
            for commit in safe.clone() {
                is_safe |= self.tree(commit)? == contents.tree;
            }
            if !(is_safe && is_plain && in_the_way.is_empty() && commits.all(|it| safe.clone().any(|safe| safe == it)))
            {
                self.save_contents(tree, record, (folder, &contents), &in_the_way, cause)?;
            }
            let branch = self.store(tree, record)?;
            stored = Some(record.clone());
            contents.stage(folder)?;
            contents.repositories.iter().try_for_each(|path| remove_all(&folder.path.join(path)))?;
            if folder.is_rebasing() {
                git.run(&["rebase", "--quit"])?;
            }
            if !is_on_branch {
                git.run(&["symbolic-ref", "HEAD", &branch_ref(&branch.name)])?;
            }
            git.run(&["reset", "--hard", "--quiet"])?;
            submodules::check_out(&self.top, folder)?;
            if !differences.iter().any(|file| Path::new(&file.path).ends_with(".gitignore")) {
                break;
            }
        }
        if stored.as_ref() != Some(record) {
            self.store(tree, record)?;
        }
        folder.set_phase(Phase::AtRest)
    }

    /// Carries out in git what the board has decided: forgets the task's change, and takes it out of its worktree.
    pub(super) fn drop_work(&self, tree: &Worktree, record: &mut Record, folder: Option<&Folder>) -> GitResult<()> {
        let old = self.branch_of(tree)?.map_or_else(|| record.work.tip().clone(), |branch| branch.tip);
        if old != *record.work.tip() || record.work.tip_to_save().is_some() {
            self.save(tree, record, &old, SaveCause::Dropped)?;
        }
        folder.map(|folder| self.save_left_aside(tree, record, folder)).transpose()?;
        self.forget_own_refs(tree)?;
        record.work = record.work.dropped(&tree.source(None));
        (record.conflict, record.is_edited, record.has_stale_files) = (None, false, true);
        match folder {
            Some(folder) => {
                submodules::keep_commits(&self.top, folder)?;
                self.restore(tree, record, folder, Some(&old), SaveCause::Dropped)
            }
            None => self.store(tree, record).map(drop),
        }
    }

    /// Takes out of the folder all that git does not track, caches too, as dropped work may have left a result there.
    pub(super) fn clear_stale_files(&self, tree: &Worktree, record: &mut Record, folder: &Folder) -> GitResult<()> {
        let leftovers = folder.leftovers(&record.copied)?;
        if !leftovers.is_empty() {
            let contents = self.contents_of(folder, &record.copied)?;
            self.save_contents(tree, record, (folder, &contents), &leftovers, SaveCause::Ignored)?;
        }
        folder.forget_setup()?;
        let untracked = folder.git().bytes(&["ls-files", "-z", "--others", "--directory"])?;
        for path in untracked.split(|&byte| byte == 0).filter(|path| !path.is_empty()) {
            remove_all(&folder.path.join(std::ffi::OsStr::from_bytes(path)))?;
        }
        record.has_stale_files = false;
        self.store(tree, record).map(drop)
    }
}
