//! Making variants of a change, which are only ever checked.

use super::command::Entry;
use super::{GitError, GitResult, Repository};
use crate::board::merging::{Checkout, Worktree};
use crate::change::{Change, CommitId, History, Paths};

/// No hunk of a larger file is taken out.
const MOST_TEXT_BYTES: usize = 1 << 20;

/// One file of a change.
pub struct ChangedFile {
    /// From the top of the repository.
    pub path: String,
    old: Option<Entry>,
    new: Option<Entry>,
}

impl ChangedFile {
    pub fn was_there(&self) -> bool {
        self.old.is_some()
    }

    pub fn is_there(&self) -> bool {
        self.new.is_some()
    }

    /// The same for the same edit, on whichever base.
    pub fn identity(&self) -> String {
        let [old, new] = [&self.old, &self.new].map(|entry| entry.as_ref().map_or("", |entry| &entry.object));
        format!("{} {old} {new}\n", self.path)
    }
}

impl Repository {
    /// The task's own change, with what a person has edited in its worktree.
    pub fn own_change(&self, tree: &Worktree) -> GitResult<(Change, Checkout)> {
        let _turn = self.take_turn();
        let record = self.collect_by_hand(tree, &self.sources_above(tree, |_| false)?)?;
        let record = record.ok_or_else(|| GitError::WorkGone(tree.label.clone()))?;
        Ok((record.work.open.own_change(), self.checkout_of(tree, &record)?))
    }

    pub fn changed_files(&self, change: &Change) -> GitResult<Vec<ChangedFile>> {
        let differences = self.git().differences(&change.base, &change.tip)?.into_iter();
        Ok(differences.map(|file| ChangedFile { path: file.path, old: file.old, new: file.new }).collect())
    }

    /// Its old and its new text. `None` if it is no plain text file.
    pub fn texts_of(&self, file: &ChangedFile) -> GitResult<Option<[String; 2]>> {
        let text = |entry: &Option<Entry>| match entry {
            None => Ok(Some(String::new())),
            Some(entry) if !entry.mode.starts_with("100") => Ok(None),
            Some(entry) => self.git().bytes(&["cat-file", "blob", &entry.object]).map(|bytes| {
                String::from_utf8(bytes).ok().filter(|text| text.len() <= MOST_TEXT_BYTES && !text.contains('\0'))
            }),
        };
        Ok(text(&file.old)?.zip(text(&file.new)?).map(Into::into))
    }

    /// `commit`, with `paths` as they are in `source`.
    pub fn with_files_of(&self, commit: &CommitId, source: &CommitId, paths: &Paths) -> GitResult<CommitId> {
        self.commit(&self.overlay(&self.tree(commit)?, source, paths)?, &[commit], "A variant")
    }

    /// `commit`, with `text` in `file`.
    pub fn with_text(&self, commit: &CommitId, file: &ChangedFile, text: &str) -> GitResult<CommitId> {
        let object = self.git().run_with_input(&["hash-object", "-w", "--no-filters", "--stdin"], text.as_bytes())?;
        let mode = file.new.iter().chain(&file.old).map(|entry| entry.mode.clone()).next().unwrap_or_default();
        let entry = Some(Entry { mode, object }).filter(|_| file.was_there() || !text.is_empty());
        self.commit(
            &self.edit_tree(&self.tree(commit)?, [(file.path.as_str(), entry.as_ref())])?,
            &[commit],
            "A variant",
        )
    }
}
