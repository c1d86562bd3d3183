//! Finding conflict markers in a commit.

use super::command::literal;
use super::{Git, GitResult, Repository};
use crate::change::{Change, CommitId, History, Paths};

/// The board's own merges label each side so, whatever size the attributes give the markers.
const THE_BOARDS: &str = "^(<+|>+) (refs/(heads/)?)?dagboard[/-]";
const OPENING: &str = "^<{7,} ";
const CLOSING: &str = "^>{7,} ";

/// Those of `files` that match any of `patterns` in `commit`, or with `all` each of them.
fn matching(git: Git, commit: &str, files: &Paths, patterns: &[&str], all: bool) -> GitResult<Paths> {
    let mut found = Paths::new();
    let paths: Vec<String> = files.iter().map(|file| literal(file)).collect();
    // A command line holds only so many.
    for paths in paths.chunks(500) {
        let mut args = vec!["grep", "--files-with-matches", "-z", "--text", "--no-textconv", "--extended-regexp"];
        args.extend(all.then_some("--all-match"));
        args.extend(patterns.iter().flat_map(|pattern| ["-e", pattern]));
        args.extend([commit, "--"].into_iter().chain(paths.iter().map(String::as_str)));
        let hits = git.ask(&args)?.unwrap_or_default();
        found.extend(hits.split('\0').filter_map(|hit| Some(hit.strip_prefix(commit)?.strip_prefix(':')?.to_owned())));
    }
    Ok(found)
}

/// Those of `files` that have any marker.
pub fn left_in(git: Git, commit: &str, files: &Paths) -> GitResult<Paths> {
    matching(git, commit, files, &[THE_BOARDS, OPENING, CLOSING], false)
}

/// The files that have the markers of one of the board's own merges in `to`, and did not in `from`. With
/// `is_strict` anyone's markers count, although a file may hold such lines on purpose.
pub fn added(repository: &Repository, from: &CommitId, to: &CommitId, is_strict: bool) -> GitResult<Paths> {
    let git = repository.git();
    let suspects = left_in(git, to, &repository.paths(&Change::new(from, to))?)?;
    let mut found = Paths::new();
    for patterns in [&[THE_BOARDS][..]].into_iter().chain(is_strict.then_some(&[OPENING, CLOSING][..])) {
        let now = matching(git, to, &suspects, patterns, true)?;
        found.extend(&now - &matching(git, from, &now, patterns, true)?);
    }
    Ok(found)
}
