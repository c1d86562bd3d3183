//! Finding conflict markers in a tree.

use super::command::literal;
use super::{Git, GitResult};

/// The board's own merges label a side with one of its refs, whatever size the attributes give the markers.
const THE_BOARDS: &str = "^(<+|>+) (refs/(heads/)?)?dagboard[/-]";
const OPENING: &str = "^<{7,} ";
const CLOSING: &str = "^>{7,} ";

/// Those of `files` that match any of `patterns` in `tree`, or with `all` each of them.
fn matching(git: Git, tree: &str, files: &[String], patterns: &[&str], all: bool) -> Vec<String> {
    let mut found = Vec::new();
    // A command line holds only so many.
    for files in files.chunks(500) {
        let paths: Vec<String> = files.iter().map(|file| literal(file)).collect();
        let mut args = vec!["grep", "--files-with-matches", "-z", "--text", "--no-textconv", "--extended-regexp"];
        args.extend(all.then_some("--all-match"));
        args.extend(patterns.iter().flat_map(|pattern| ["-e", pattern]));
        args.extend([tree, "--"].into_iter().chain(paths.iter().map(String::as_str)));
        let hits = git.paths(&args).unwrap_or_default();
        found.extend(hits.iter().filter_map(|hit| Some(hit.strip_prefix(tree)?.strip_prefix(':')?.to_owned())));
    }
    found
}

/// Those of `files`, which were in conflict, that still have any marker.
pub fn left_in(git: Git, tree: &str, files: &[String]) -> Vec<String> {
    matching(git, tree, files, &[THE_BOARDS, OPENING, CLOSING], false)
}

/// The files that have the markers of one of the board's own merges in `tree`, and did not in `from`.
pub fn made_by_the_board(git: Git, from: &str, tree: &str) -> GitResult<Vec<String>> {
    new_matches(git, from, tree, &[THE_BOARDS])
}

/// The same for anyone's markers. A file may also hold such lines on purpose.
pub fn made_by_anyone(git: Git, from: &str, tree: &str) -> GitResult<Vec<String>> {
    new_matches(git, from, tree, &[OPENING, CLOSING])
}

fn new_matches(git: Git, from: &str, tree: &str, patterns: &[&str]) -> GitResult<Vec<String>> {
    let changed: Vec<String> = git.differences(from, tree)?.into_iter().map(|file| file.path).collect();
    let mut found = matching(git, tree, &changed, patterns, true);
    let before = matching(git, from, &found, patterns, true);
    found.retain(|file| !before.contains(file));
    Ok(found)
}
