//! OpenSpec: `openspec/changes/NAME/tasks.md`. Its items go in order, across headings.

use super::Dialect;
use super::list::{List, ListItem};
use super::order::Order;
use crate::board::plans::Format;

pub const DIALECT: Dialect = Dialect {
    format: Format::OpenSpec,
    homes: &["openspec/changes", "openspec/changes/archive"],
    reads: &["proposal.md", "design.md", "specs"],
    tick: "x",
    fits,
    arrange: |list, draft| Order::new(list, &mut draft.issues).chain(|_, _| false),
};

/// Whether an item such as `1.1` is under a heading such as `1. Setup`.
fn fits(list: &List) -> bool {
    let is_under_its_number = |item: &ListItem| {
        let Some((number, _)) = item.id.as_ref().and_then(|id| id.split_once('.')) else { return false };
        let is_numbered = |&at: &usize| list.headings[at].split(['.', ' ', ')']).next() == Some(number);
        item.headings.iter().any(is_numbered)
    };
    list.items.iter().any(is_under_its_number)
}
