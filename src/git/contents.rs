//! What is in a worktree, as a tree.

use super::command::Entry;
use super::folder::Folder;
use super::{Git, GitError, GitResult, Repository};
use crate::change::{CommitId, History, Paths, TreeId};
use std::fs::{self, File};
use std::path::Path;
use tempfile::TempDir;

pub(super) struct Contents {
    /// All that git does not ignore, less the files that the board put there.
    pub tree: TreeId,
    /// `None` on a branch with no commit.
    pub head: Option<CommitId>,
    pub branch: Option<String>,
    /// The other side of a merge that is under way.
    pub merge_head: Option<CommitId>,
    pub unmerged: Paths,
    /// Untracked folders that are repositories of their own, which a tree cannot hold.
    pub repositories: Vec<String>,
    /// An index that has the tree, unless the worktree's own does.
    index: Option<Index>,
}

/// An index apart from any worktree's own.
pub(super) struct Index {
    _folder: TempDir,
    path: String,
}

impl Index {
    pub fn empty(git: Git, place: &Path) -> GitResult<Index> {
        let folder = tempfile::tempdir_in(git.scratch.unwrap_or(place))?;
        Ok(Index { path: folder.path().join("index").to_string_lossy().into_owned(), _folder: folder })
    }

    fn copy_of(folder: &Folder) -> GitResult<Index> {
        let index = Index::empty(folder.git(), &folder.admin)?;
        // git trusts the index for files that are older than it, so the copy must be no newer.
        let copy = || {
            let modified = folder.admin.join("index").metadata()?.modified()?;
            fs::copy(folder.admin.join("index"), &index.path)?;
            File::options().write(true).open(&index.path)?.set_modified(modified)
        };
        copy().map_err(GitError::Write).map(|()| index)
    }

    pub fn run(&self, git: Git, args: &[&str], input: &[u8]) -> GitResult<String> {
        git.with_environment(&[("GIT_INDEX_FILE", &self.path)]).run_with_input(args, input)
    }

    /// Takes these paths as they are in the folder of `git`.
    pub fn add<P: AsRef<[u8]>>(&self, git: Git, paths: impl IntoIterator<Item = P>) -> GitResult<()> {
        self.run(git, &["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], &joined(paths)).map(drop)
    }

    pub fn write_tree(&self, git: Git) -> GitResult<TreeId> {
        self.run(git, &["write-tree"], &[]).map(TreeId)
    }
}

pub(super) fn joined<P: AsRef<[u8]>>(paths: impl IntoIterator<Item = P>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| [path.as_ref(), b"\0"].concat()).collect()
}

impl Contents {
    /// Makes the worktree's own index have the tree.
    pub fn stage(&self, folder: &Folder) -> GitResult<()> {
        self.index
            .iter()
            .try_for_each(|index| fs::rename(&index.path, folder.admin.join("index")))
            .map_err(GitError::Write)
    }
}

impl Repository {
    /// Changes nothing in the worktree, so it may be done while a worker runs. `copied` are left out.
    pub(super) fn contents_of(&self, folder: &Folder, copied: &Paths) -> GitResult<Contents> {
        let git = folder.git();
        let options =
            ["--branch", "--no-ahead-behind", "--untracked-files=all", "--no-renames", "--ignore-submodules=dirty"];
        let listed = git.bytes(&[&["status", "--porcelain=v2", "-z"], &options[..]].concat())?;
        let (mut head, mut branch) = (None, None);
        let (mut unmerged, mut repositories) = (Paths::new(), Vec::new());
        let (mut changed, mut untracked, mut is_clean) = (Vec::new(), Vec::new(), true);
        for line in listed.split(|&byte| byte == 0) {
            let field = |number: usize| line.splitn(number + 1, |&byte| byte == b' ').last().unwrap_or(line);
            let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
            match line {
                _ if line.starts_with(b"# branch.oid ") => head = self.commit_of(&text(field(2)))?,
                _ if line.starts_with(b"# branch.head ") => {
                    branch = Some(text(field(2))).filter(|name| name != "(detached)")
                }
                [b'?', b' ', path @ .., b'/'] => repositories.push(text(path)),
                [b'?', b' ', path @ ..] if !copied.contains(&text(path)) => untracked.push(path),
                [b'1', b' ', _, b'.', ..] => is_clean = false,
                [b'1', ..] => changed.push(field(8)),
                [b'u', ..] => {
                    unmerged.insert(text(field(10)));
                    changed.push(field(10));
                }
                _ => {}
            }
        }
        let merging = fs::read_to_string(folder.admin.join("MERGE_HEAD")).unwrap_or_default();
        let merge_head = merging.lines().next().map(|commit| self.commit_of(commit)).transpose()?.flatten();
        let (tree, index) = match &head {
            Some(head) if is_clean && changed.is_empty() && untracked.is_empty() => (self.tree(head)?, None),
            _ => {
                let index = Index::copy_of(folder)?;
                let (gone, present) = changed.into_iter().partition::<Vec<_>, _>(|path| !folder.has_entry(path));
                if !gone.is_empty() {
                    index.run(git, &["update-index", "--force-remove", "-z", "--stdin"], &joined(gone))?;
                }
                index.add(git, present.into_iter().chain(untracked))?;
                let mut tree = index.write_tree(git)?;
                let mut extras = None::<Paths>;
                for parent in head.iter().chain(&merge_head) {
                    let found = self.extras_in(folder, copied, parent, &tree)?;
                    extras = Some(extras.map_or_else(|| found.clone(), |earlier| &earlier & &found));
                }
                if let Some(extras) = extras.filter(|extras| !extras.is_empty()) {
                    index.run(git, &["update-index", "--force-remove", "-z", "--stdin"], &joined(extras))?;
                    tree = index.write_tree(git)?;
                }
                (tree, Some(index))
            }
        };
        Ok(Contents { tree, head, branch, merge_head, unmerged, repositories, index })
    }

    /// The files that `tree` adds to `base` and that are nobody's work: `copied` ones, and those from `setup` or a
    /// backlog that are still as the board put them there.
    pub(super) fn extras_in(
        &self,
        folder: &Folder,
        copied: &Paths,
        base: &CommitId,
        tree: &TreeId,
    ) -> GitResult<Paths> {
        let provided = folder.provided();
        if copied.is_empty() && provided.is_empty() {
            return Ok(Paths::new());
        }
        let differences = self.differences(&self.tree(base)?, tree)?;
        let added = differences
            .iter()
            .filter(|file| file.old.is_none())
            .filter_map(|file| Some((&file.path, file.new.as_ref()?)));
        let extras = added.filter(|(path, new)| copied.contains(*path) || provided.get(*path) == Some(&new.object));
        Ok(extras.map(|(path, _)| path.clone()).collect())
    }

    /// `tree`, with each of these paths set to its entry, or removed.
    pub(super) fn edit_tree<'a>(
        &self,
        tree: &TreeId,
        edits: impl IntoIterator<Item = (&'a str, Option<&'a Entry>)>,
    ) -> GitResult<TreeId> {
        let line = |(path, entry): (&str, Option<&Entry>)| match entry {
            Some(Entry { mode, object }) => format!("{mode} {object}\t{path}"),
            None => format!("0 {}\t{path}", "0".repeat(tree.len())),
        };
        let lines = joined(edits.into_iter().map(line));
        if lines.is_empty() {
            return Ok(tree.clone());
        }
        let index = Index::empty(self.git(), &self.common)?;
        index.run(self.git(), &["read-tree", tree], &[])?;
        index.run(self.git(), &["update-index", "-z", "--index-info"], &lines)?;
        index.write_tree(self.git())
    }
}
