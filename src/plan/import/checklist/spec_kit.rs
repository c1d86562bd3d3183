//! spec-kit: `specs/NAME/tasks.md`. Its items go in order, but neighbours marked `[P]` go side by side.

use super::Dialect;
use super::list::List;
use super::order::Order;
use crate::base::error::Result;
use crate::board::plans::Format;
use crate::plan::import::issue::{Draft, Issue};
use std::collections::BTreeMap;

pub const DIALECT: Dialect = Dialect {
    format: Format::SpecKit,
    homes: &["specs"],
    reads: &["spec.md", "plan.md", "research.md", "data-model.md", "quickstart.md", "contracts"],
    tick: "X",
    fits,
    arrange,
};

const PHRASE: &str = "depends on";

fn fits(list: &List) -> bool {
    let numbered = list.items.iter().filter(|item| item.id.as_deref().is_some_and(|id| is_task_id(id) && id.len() > 3));
    numbered.count() * 2 >= list.items.len()
}

fn is_task_id(word: &str) -> bool {
    word.strip_prefix(['T', 't']).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

fn arrange(list: &List, draft: &mut Draft) -> Result<()> {
    let is_parallel: Vec<bool> = draft.issues.iter_mut().map(take_parallel_mark).collect();
    let ids: Vec<String> = draft.issues.iter().map(|issue| issue.id.clone()).collect();
    let positions: BTreeMap<String, usize> =
        ids.iter().enumerate().rev().map(|(at, id)| (id.to_lowercase(), at)).collect();
    for (position, issue) in draft.issues.iter_mut().enumerate() {
        for (first, last) in dependencies(&issue.goal.to_lowercase()) {
            match (positions.get(first), positions.get(last)) {
                (Some(&from), Some(&to)) => {
                    let named = (from.min(to)..=from.max(to)).filter(|&at| at != position || from == to);
                    issue.waits_for.extend(named.filter(|&at| !list.items[at].is_optional).map(|at| ids[at].clone()));
                }
                (from, to) => {
                    let written = |at: Option<&usize>, id: &str| at.map_or(id.to_uppercase(), |&at| ids[at].clone());
                    issue.waits_for.push(written(from, first));
                    issue.waits_for.extend((first != last).then(|| written(to, last)));
                }
            }
        }
    }
    let is_beside = |a: usize, b: usize| list.items[a].headings.last() == list.items[b].headings.last();
    Order::new(list, &mut draft.issues).chain(|a, b| is_parallel[a] && is_parallel[b] && is_beside(a, b))
}

/// Takes `[P]` out of the tags that a title starts with, or off its end, and says whether it was there.
fn take_parallel_mark(issue: &mut Issue) -> bool {
    let mut words: Vec<&str> = issue.title.split_whitespace().collect();
    let [is_tag, is_mark] = [|word: &str| word.starts_with('['), |word: &str| word.eq_ignore_ascii_case("[p]")];
    let bare = |at: usize| words[at].trim_matches(['*', '`']);
    let tags = (0..words.len()).take_while(|&at| is_tag(bare(at))).chain(words.len().checked_sub(1));
    let Some(at) = tags.into_iter().find(|&at| is_mark(bare(at))) else {
        return words.first().is_some_and(|tags| is_tag(tags) && tags.contains("[P]"));
    };
    words.remove(at);
    if !words.is_empty() {
        let title = words.join(" ");
        issue.goal.replace_range(..issue.title.len(), &title);
        issue.title = title;
    }
    true
}

/// The ids after each "depends on" in lower-case text, as ranges: `t001-t003`, or `t005` alone.
fn dependencies(text: &str) -> Vec<(&str, &str)> {
    let mut ranges: Vec<(&str, &str)> = Vec::new();
    for (at, _) in text.match_indices(PHRASE) {
        let mut rest = &text[at + PHRASE.len()..];
        let mut is_first = true;
        let mut has_range_word = false;
        loop {
            let start = rest.trim_start_matches(|c: char| c.is_whitespace() && c != '\n' || ",&+:*`/-–".contains(c));
            let has_dash = rest[..rest.len() - start.len()].contains(['-', '–']);
            let length = start.find(|c: char| !c.is_ascii_alphanumeric() && c != '.').unwrap_or(start.len());
            let word = start[..length].trim_end_matches('.');
            rest = &start[word.len()..];
            match (word, ranges.last_mut()) {
                ("and" | "task" | "tasks", _) => continue,
                ("to" | "through", _) => {
                    has_range_word = true;
                    continue;
                }
                _ if !is_task_id(word) => break,
                (_, Some(range)) if !is_first && (has_dash || has_range_word) => range.1 = word,
                _ => ranges.push((word, word)),
            }
            is_first = false;
            has_range_word = false;
        }
    }
    ranges
}
