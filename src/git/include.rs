//! Copying into a new worktree the untracked files that `.worktreeinclude` and the `copy` setting name.

use super::command::literal;
use super::folder::Folder;
use super::{GitError, GitResult, Repository};
use crate::base::paths::DIR_NAME;
use crate::change::Paths;
use crate::document::read_text;
use std::path::Path;
use std::{fs, io};

const LIST: &str = ".worktreeinclude";

impl Repository {
    /// The files to copy into `folder`. Both lists have gitignore's syntax. A file that the worktree tracks is left out.
    pub(super) fn included(&self, folder: &Folder, patterns: &[String]) -> GitResult<Paths> {
        let mut included = Paths::new();
        for (base, extra) in [(&self.top, &[][..]), (&self.paths.root, patterns)] {
            let mut lines = extra.to_vec();
            if base.join(LIST).exists() {
                let text = read_text(&base.join(LIST))?;
                lines.extend(text.split(['\n', '\r']).map(str::to_owned));
            }
            for path in self.untracked_matching(base, &lines)? {
                let is_there = folder.path.join(&path).symlink_metadata().is_ok();
                if !is_there || folder.git().run(&["ls-files", "--", &literal(&path)])?.is_empty() {
                    included.insert(path);
                }
            }
        }
        Ok(included)
    }

    pub(super) fn copy_into(&self, folder: &Folder, paths: &Paths) -> GitResult<()> {
        paths.iter().filter(|path| !folder.is_beyond_link(path)).try_for_each(|path| {
            let fault = |error| GitError::CannotCopy(path.clone(), error);
            copy(&self.top.join(path), &folder.path.join(path)).map_err(fault)
        })
    }

    /// From the top of the checkout. The patterns start from `base`.
    fn untracked_matching(&self, base: &Path, patterns: &[String]) -> GitResult<Vec<String>> {
        let prefix = if base == self.top { "" } else { &self.prefix };
        let option = |line: &str| {
            let (negation, pattern) = line.strip_prefix('!').map_or(("", line), |pattern| ("!", pattern));
            let is_anchored = pattern.trim_end_matches('/').contains('/');
            let pattern = pattern.trim_start_matches("./").trim_start_matches('/');
            format!("--exclude={negation}/{prefix}{}{pattern}", if is_anchored { "" } else { "**/" })
        };
        let lines = patterns.iter().map(|line| line.trim()).filter(|line| !line.is_empty() && !line.starts_with('#'));
        let options: Vec<String> = lines.map(option).collect();
        if options.is_empty() {
            return Ok(Vec::new());
        }
        let args = ["ls-files", "-z", "--others", "--ignored"].into_iter().chain(options.iter().map(String::as_str));
        let mut paths = self.git().paths(&args.collect::<Vec<_>>())?;
        paths.retain(|path| !path.ends_with('/') && !path.split('/').any(|part| part == DIR_NAME));
        Ok(paths)
    }
}

/// A link stays a link.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    let _ = fs::remove_file(to);
    match fs::read_link(from) {
        Ok(target) => std::os::unix::fs::symlink(target, to),
        Err(_) => fs::copy(from, to).map(drop),
    }
}
