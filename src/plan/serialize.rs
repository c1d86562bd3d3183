//! Keeping a work unit's `Must serialize because`, by giving a lock to the units that may not run together.

use super::file::TaskEntry;
use crate::document::At;
use std::collections::{BTreeMap, BTreeSet};

/// `reasons` has that text for each unit, or an empty one.
pub(super) fn lock(units: &mut [At<TaskEntry>], reasons: &[String]) {
    let ids = Vec::from_iter(units.iter().map(|unit| unit.value.id.clone().map(|id| id.value).unwrap_or_default()));
    let mut by_first_word: BTreeMap<String, Vec<(usize, Vec<String>)>> = BTreeMap::new();
    for (unit, name) in ids.iter().map(|id| words(id)).enumerate().filter(|(_, name)| !name.is_empty()) {
        by_first_word.entry(name[0].clone()).or_default().push((unit, name));
    }
    let (mut pairs, mut loners) = (BTreeSet::new(), BTreeSet::new());
    for (unit, reason) in reasons.iter().enumerate().filter(|(_, reason)| !reason.is_empty()) {
        let reason = words(reason);
        let named_at = |at: usize| {
            let (names, rest) = (by_first_word.get(&reason[at]), &reason[at..]);
            names.into_iter().flatten().filter(move |(other, name)| *other != unit && rest.starts_with(name))
        };
        let named = Vec::from_iter((0..reason.len()).flat_map(named_at).map(|(other, _)| *other));
        // With a dependency, the reason only explains that.
        loners
            .extend((named.is_empty() && units[unit].value.parents.as_ref().is_none_or(Vec::is_empty)).then_some(unit));
        pairs.extend(named.into_iter().map(|other| (unit.min(other), unit.max(other))));
    }
    let mut give = |unit: usize, lock: String| units[unit].value.resources.get_or_insert_default().push(lock);
    for (one, other) in pairs {
        [one, other].into_iter().for_each(|unit| give(unit, format!("{} or {}", ids[one], ids[other])));
    }
    // A unit that runs alone holds the lock of every other, and all such units share one.
    let Some(&first) = loners.first() else { return };
    for unit in (0..ids.len()).filter(|unit| *unit == first || !loners.contains(unit)) {
        let holders = loners.iter().copied().chain(Some(unit).filter(|unit| *unit != first));
        holders.for_each(|holder| give(holder, format!("the turn of {}", ids[unit])));
    }
}

fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}
