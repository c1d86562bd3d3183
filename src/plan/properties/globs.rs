//! Locks are safe only if `overlap` never misses a path that both globs match.

use crate::base::glob::{fault, matcher, normalise, overlap};
use proptest::prelude::*;
use proptest::sample::select;

const PIECES: [&str; 24] = [
    "a",
    "b",
    "ab",
    "é",
    "a.r",
    ".r",
    "/",
    "/",
    "/",
    "*",
    "*",
    "**",
    "**/",
    "?",
    "[ab]",
    "[!a]",
    "[a-b]",
    "[.-a]",
    "[]a]",
    "{a,b}",
    "{,a/}",
    "{*,a/b}",
    "{a,{b,**}}",
    "\\a",
];

fn glob() -> impl Strategy<Value = String> {
    prop::collection::vec(select(&PIECES[..]), 1..5).prop_map(|pieces| normalise(&pieces.concat()))
}

/// No folder here has an extension: a name with one is taken for a file.
fn paths() -> Vec<String> {
    let folders = ["", "a/", "b/", "ab/", "é/", "[ab]/", "a/a/", "a/b/", "b/a/"];
    let names = ["a", "b", "aa", "ab", "ba", "é", "aé", "a.r", "b.r", ".r", "[ab]", "{a,b}"];
    folders.iter().flat_map(|folder| names.map(|name| format!("{folder}{name}"))).collect()
}

proptest! {
    #![proptest_config(crate::plan::properties::seeded(12))]

    #[test]
    fn globs_that_match_one_path_overlap(globs in prop::collection::vec(glob(), 40)) {
        let paths = paths();
        let matched = |glob: &String| {
            let matcher = matcher([glob.clone()]);
            paths.iter().filter(|path| matcher.is_match(path)).collect::<std::collections::BTreeSet<_>>()
        };
        let globs: Vec<_> = globs.iter().filter(|glob| fault(glob).is_none()).map(|glob| (glob, matched(glob))).collect();
        for (a, of_a) in &globs {
            for (b, of_b) in &globs {
                let shared = of_a.intersection(of_b).next();
                prop_assert!(shared.is_none() || overlap(a, b), "{a} and {b} both match {shared:?}");
            }
        }
    }
}
