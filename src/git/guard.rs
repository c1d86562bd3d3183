//! Keeping `git clean -xfd` from deleting the board. It spares a folder that is a repository, so the board's is one.

use super::Repository;
use crate::base::paths::BoardPaths;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};

const PATTERN: &str = ".dagboard/";

/// Does nothing outside a repository, and nothing that shows in `git status`.
pub fn protect_board(paths: &BoardPaths) -> io::Result<()> {
    let Some(git_dir) = paths.root.ancestors().map(|folder| folder.join(".git")).find(|path| path.exists()) else {
        return Ok(());
    };
    let common = if git_dir.is_dir() { git_dir } else { Repository::open(paths).map_err(io::Error::other)?.common };
    // git does not read the .gitignore of a folder that is a repository, so this comes first.
    let exclude = common.join("info/exclude");
    let excluded = fs::read(&exclude).unwrap_or_default();
    if !excluded.split(|&byte| byte == b'\n').any(|line| line == PATTERN.as_bytes()) {
        fs::create_dir_all(common.join("info"))?;
        let separator = if excluded.last().is_none_or(|&byte| byte == b'\n') { "" } else { "\n" };
        writeln!(OpenOptions::new().create(true).append(true).open(exclude)?, "{separator}{PATTERN}")?;
    }
    let own = paths.dir.join(".git");
    if !own.join("refs").exists() {
        fs::create_dir_all(own.join("objects"))?;
        fs::write(own.join("HEAD"), "ref: refs/heads/main\n")?;
        fs::create_dir(own.join("refs"))?;
    }
    Ok(())
}
