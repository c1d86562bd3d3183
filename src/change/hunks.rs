//! Telling tests from code, and taking a file's change apart.

use similar::{DiffTag, TextDiff};

/// Where Rust's tests begin, inside a source file.
const INLINE_TESTS: &str = "#[cfg(test)]";
const TEST_FOLDERS: [&str; 6] = ["tests", "test", "__tests__", "spec", "testdata", "__snapshots__"];
const PROSE: [&str; 5] = ["md", "markdown", "rst", "txt", "adoc"];
const PACKAGE_LOCKS: [&str; 18] = [
    "Cargo.lock",
    "Gemfile.lock",
    "Pipfile.lock",
    "Podfile.lock",
    "bun.lock",
    "composer.lock",
    "deno.lock",
    "go.sum",
    "mix.lock",
    "npm-shrinkwrap.json",
    "package-lock.json",
    "packages.lock.json",
    "pdm.lock",
    "pnpm-lock.yaml",
    "poetry.lock",
    "pubspec.lock",
    "uv.lock",
    "yarn.lock",
];

fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn extension_of(path: &str) -> &str {
    name_of(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

/// Whether a known package manager writes it. Another `*.lock` may be someone's work.
pub fn is_package_lock(path: &str) -> bool {
    PACKAGE_LOCKS.contains(&name_of(path))
}

pub fn is_lock_file(path: &str) -> bool {
    path.ends_with(".lock") || is_package_lock(path)
}

/// By the conventions of Rust, Go, Python and JavaScript.
pub fn is_test_by_convention(path: &str) -> bool {
    let name = name_of(path);
    path.split('/').rev().skip(1).any(|folder| TEST_FOLDERS.contains(&folder))
        || ["tests.rs", "tests.py", "conftest.py"].contains(&name)
        || ["_test.go", "_test.py", "_test.rs", "_tests.rs"].iter().any(|ending| name.ends_with(ending))
        || name.starts_with("test_") && name.ends_with(".py")
        || [".test.", ".spec."].iter().any(|part| name.contains(part))
}

/// Whether a check could be expected to notice a change to it.
pub fn is_code(path: &str) -> bool {
    let is_prose = PROSE.contains(&extension_of(path)) && name_of(path) != "CMakeLists.txt";
    !is_prose && !is_lock_file(path) && !path.starts_with("docs/") && !name_of(path).starts_with("LICENSE")
}

/// One stretch of changed lines.
#[derive(Debug, PartialEq)]
pub struct Hunk {
    /// Its first line in the new file, from 1.
    pub line: u32,
    /// The new file without it.
    pub taken_out: String,
}

/// The change to one file.
#[derive(Debug, Default, PartialEq)]
pub struct Parts {
    /// Without those that are only comments, blank lines or tests.
    pub hunks: Vec<Hunk>,
    pub changes_inline_tests: bool,
}

pub fn parts(path: &str, old: &str, new: &str) -> Parts {
    let diff = TextDiff::from_lines(old, new);
    let (old, new) = (diff.old_slices(), diff.new_slices());
    // A `mod tests;` has its tests in another file, and code may follow it.
    let opens_tests = |pair: &[&str]| pair[0].trim() == INLINE_TESTS && pair[1].trim_end().ends_with('{');
    let tests_from = |lines: &[&str]| lines.windows(2).position(opens_tests).unwrap_or(usize::MAX);
    let (old_tests, new_tests) = (tests_from(old), tests_from(new));
    let mut parts = Parts::default();
    for (_, removed, added) in diff.ops().iter().map(|op| op.as_tag_tuple()).filter(|op| op.0 != DiffTag::Equal) {
        parts.changes_inline_tests |= removed.end > old_tests || added.end > new_tests;
        let removed = removed.start..removed.end.min(old_tests).max(removed.start);
        let added = added.start..added.end.min(new_tests).max(added.start);
        if old[removed.clone()].iter().chain(&new[added.clone()]).any(|line| says_something(path, line)) {
            let taken_out = [&new[..added.start], &old[removed], &new[added.end..]].concat().concat();
            parts.hunks.push(Hunk { line: (added.start + 1).min(new.len().max(1)) as u32, taken_out });
        }
    }
    parts
}

fn says_something(path: &str, line: &str) -> bool {
    let line = line.trim();
    let is_comment = match extension_of(path) {
        "py" | "sh" | "bash" | "rb" | "toml" | "yaml" | "yml" | "" => line.starts_with('#') && !line.starts_with("#!"),
        "sql" | "lua" | "hs" => line.starts_with("--"),
        _ => line.starts_with("//") || line.starts_with("/*") && line.ends_with("*/"),
    };
    !line.is_empty() && !is_comment
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_are_told_by_their_names() {
        let tests =
            ["tests/a.rs", "src/x/tests.rs", "a_test.go", "pkg/test_a.py", "src/a.spec.ts", "src/__tests__/a.js"];
        assert!(tests.into_iter().all(is_test_by_convention));
        assert!(!["src/contest.py", "test", "latest_a.py", "src/testing.rs"].into_iter().any(is_test_by_convention));
    }

    #[test]
    fn comments_and_inline_tests_are_no_hunks() {
        let old = "fn a() {}\n\nfn b() {}\n\nfn c() {}\n";
        let tests = "#[cfg(test)]\nmod tests {\n}\n";
        let new = format!("// Why.\nfn a() {{}}\n\nfn b() {{ 1 }}\n\nfn c() {{}}\n{tests}");
        let hunks = vec![Hunk { line: 4, taken_out: format!("// Why.\n{old}{tests}") }];
        assert_eq!(parts("a.rs", old, &new), Parts { hunks, changes_inline_tests: true });
    }
}
