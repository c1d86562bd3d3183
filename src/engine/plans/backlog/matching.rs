//! Telling which task each item of a backlog is, after items have been moved, renumbered or reworded.

use crate::board::plans::{Format, Item};
use std::collections::BTreeMap;

/// Below this likeness of their titles, an open item in a worked task's place is other work.
const LEAST_LIKENESS: f64 = 0.5;
/// From this likeness on, an item with another id is taken for a correction of one that has gone.
const LIKENESS_OF_CORRECTION: f64 = 0.75;
/// Corrections are looked for among this many items at most, as each is compared with each.
const MOST_CORRECTED: usize = 200;

/// An item that the mission has a task for.
pub struct Known<'a> {
    pub item: &'a Item,
    /// Its task is done, running, or has a result in review.
    pub has_work: bool,
}

/// For each of `read`, its position in `known`.
pub fn pair(known: &[Known], read: &[Item], format: Format) -> Vec<Option<usize>> {
    let mut pairs = Pairs { known, read, found: vec![None; read.len()], is_taken: vec![false; known.len()] };
    let always = |_: &Known, _: &Item| true;
    if matches!(format, Format::GitHub | Format::Beads) {
        pairs.join(|item| &item.id, Twins::InOrder, always);
        // beads can rename its prefix. A done issue's text that comes again is a new issue.
        if format == Format::Beads {
            pairs.join(|item| (&item.title, item.digest.goal), Twins::IfAsMany, |known, _| !known.has_work);
        }
        return pairs.found;
    }
    let text = |item: &Item| (item.digest.goal, item.digest.context);
    pairs.join(|item| (&item.title, text(item)), Twins::IfAsMany, always);
    pairs.join(|item| &item.title, Twins::IfAsMany, always);
    // A twin has come or gone, so file order alone could give an open item a done task.
    pairs.join(|item| (&item.title, text(item), item.state), Twins::InOrder, always);
    pairs.join(|item| (&item.title, item.state), Twins::InOrder, always);
    pairs.join(|item| &item.title, Twins::InOrder, always);
    pairs.join(|item| &item.id, Twins::InOrder, is_reworded);
    pairs.join_corrected();
    pairs.found
}

/// Ids are used again. To take new work for a task that has been worked on would tick a box that nobody has earned.
fn is_reworded(known: &Known, item: &Item) -> bool {
    !known.has_work || item.state.is_closed() || likeness(known.item, item) >= LEAST_LIKENESS
}

fn likeness(one: &Item, other: &Item) -> f64 {
    strsim::sorensen_dice(&one.title.to_lowercase(), &other.title.to_lowercase())
}

/// What to do where several items have one key.
#[derive(PartialEq)]
enum Twins {
    InOrder,
    /// Pair them in order only if there are as many as before.
    IfAsMany,
}

struct Pairs<'a> {
    known: &'a [Known<'a>],
    read: &'a [Item],
    found: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

impl<'a> Pairs<'a> {
    /// An item with no number gets its id from its text, so mending a typo changes both.
    fn join_corrected(&mut self) {
        let may_be_corrected = |known: &Known| !known.has_work && !known.item.is_absent;
        let gone = (0..self.known.len()).filter(|&at| !self.is_taken[at] && may_be_corrected(&self.known[at]));
        for old in gone.take(MOST_CORRECTED).collect::<Vec<_>>() {
            let unpaired = (0..self.read.len()).filter(|&at| self.found[at].is_none()).take(MOST_CORRECTED);
            let best = unpaired
                .map(|at| (likeness(self.known[old].item, &self.read[at]), at))
                .max_by(|a, b| a.0.total_cmp(&b.0));
            if let Some((_, new)) = best.filter(|&(likeness, _)| likeness >= LIKENESS_OF_CORRECTION) {
                self.found[new] = Some(old);
                self.is_taken[old] = true;
            }
        }
    }

    /// Pairs those that are left, have the same key and `fit`.
    fn join<K: Ord>(&mut self, key: impl Fn(&'a Item) -> K, twins: Twins, fit: impl Fn(&Known, &Item) -> bool) {
        let mut groups: BTreeMap<K, (Vec<usize>, Vec<usize>)> = BTreeMap::new();
        for at in (0..self.read.len()).filter(|&at| self.found[at].is_none()) {
            groups.entry(key(&self.read[at])).or_default().1.push(at);
        }
        for at in (0..self.known.len()).filter(|&at| !self.is_taken[at]) {
            if let Some((known, _)) = groups.get_mut(&key(self.known[at].item)) {
                known.push(at);
            }
        }
        for (mut known, read) in groups.into_values() {
            // What was absent last time too has the weaker claim.
            known.sort_by_key(|&at| (self.known[at].item.is_absent, self.known[at].item.twin));
            let present = known.iter().filter(|&&at| !self.known[at].item.is_absent).count();
            if twins == Twins::IfAsMany && ![present, known.len()].contains(&read.len()) {
                continue;
            }
            for (old, new) in known.into_iter().zip(read).filter(|&(old, new)| fit(&self.known[old], &self.read[new])) {
                self.found[new] = Some(old);
                self.is_taken[old] = true;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::board::plans::backlog::{Digest, ItemState};
    use crate::board::plans::spec::TaskSpec;

    /// Each is `ID TITLE`, with `!` at the end if it is done.
    fn items(lines: &[&str]) -> Vec<Item> {
        let item = |(twin, line): (u32, &&str)| {
            let (id, title) = line.trim_end_matches('!').split_once(' ').unwrap();
            Item {
                id: id.to_owned(),
                title: title.to_owned(),
                twin,
                state: if line.ends_with('!') { ItemState::Done } else { ItemState::Open },
                digest: Digest::of(&TaskSpec::default()),
                parents: Vec::new(),
                is_absent: false,
                reopened_seq: 0,
            }
        };
        (0..).zip(lines).map(item).collect()
    }

    fn paired(format: Format, before: &[&str], after: &[&str]) -> Vec<Option<usize>> {
        let before = items(before);
        let known: Vec<Known> = before.iter().map(|item| Known { item, has_work: item.state.is_closed() }).collect();
        pair(&known, &items(after), format)
    }

    #[test]
    fn text_comes_before_id() {
        let found = paired(Format::Kiro, &["1 Dig", "2 Sow", "3 Water"], &["1 Plan", "2 Dig", "3 Water well"]);
        assert_eq!(found, [None, Some(0), Some(2)]);
    }

    #[test]
    fn a_mended_typo_is_the_same_item_unless_its_work_is_done() {
        let after = ["fence Paint the fence", "search Add a search box"];
        assert_eq!(paired(Format::Checklist, &["serch Add a serch box", "dig Dig"], &after), [None, Some(0)]);
        assert_eq!(paired(Format::Checklist, &["serch Add a serch box!"], &after), [None, None]);
    }

    #[test]
    fn renumbered_twins_keep_their_order() {
        assert_eq!(paired(Format::Kiro, &["3 Check", "6 Check"], &["6 Check", "9 Check"]), [Some(0), Some(1)]);
    }

    #[test]
    fn an_open_twin_does_not_become_the_done_one_that_was_deleted() {
        assert_eq!(paired(Format::Kiro, &["1 Check!", "2 Check"], &["1 Check"]), [Some(1)]);
    }

    #[test]
    fn new_work_in_a_done_items_place_is_new() {
        assert_eq!(paired(Format::Ralph, &["1 Dig the bed!"], &["1 Paint a fence"]), [None]);
        assert_eq!(paired(Format::Ralph, &["1 Dig the bed!"], &["1 Dig the long bed"]), [Some(0)]);
    }

    #[test]
    fn a_trackers_ids_come_before_text() {
        assert_eq!(paired(Format::GitHub, &["1 Leak", "2 Rust"], &["2 Leak", "3 Leak"]), [Some(1), None]);
        assert_eq!(paired(Format::Beads, &["a-1 Leak", "a-2 Rust!"], &["b-1 Leak", "b-2 Rust"]), [Some(0), None]);
    }
}
