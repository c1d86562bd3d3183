//! Importing a checklist, and reading it again, at two sizes.

use crate::dispatch::quietly;
use crate::support::Project;
use crate::{percentile, row};

const FILE: &str = "specs/bench/tasks.md";

/// Phases of 20 items with details. The first four of each go side by side, and the first tenth are done.
fn checklist(count: usize) -> String {
    let item = |at: usize| {
        let heading = if at.is_multiple_of(20) { format!("\n## Phase {}\n\n", at / 20) } else { String::new() };
        let mark = if at < count / 10 { 'X' } else { ' ' };
        let tag = if at % 20 < 4 { "[P] " } else { "" };
        format!("{heading}- [{mark}] T{at:05} {tag}Build part {at} in src/part{at}.rs\n  - Keep it small\n")
    };
    (0..count).map(item).collect()
}

pub fn scale() {
    let measure = |count| {
        let project = Project::new();
        project.write(FILE, checklist(count));
        [&["import", FILE][..], &["sync"]].map(|args| quietly(&project, args))
    };
    let rounds: Vec<_> = (0..5).map(|_| (measure(10_000), measure(1000))).collect();
    for (at, verb) in ["`import`", "`sync`"].into_iter().enumerate() {
        let (large, small) = rounds.iter().map(|(large, small)| (large[at], small[at])).unzip();
        let times = (percentile(large, 50), percentile(small, 50));
        row(&format!("{verb} of a checklist of 10,000 items"), times, "at 1,000");
    }
}
