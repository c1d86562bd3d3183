//! Kiro: `.kiro/specs/NAME/tasks.md`. Its items go in order, or in the waves of a JSON fence.

use super::Dialect;
use super::list::List;
use super::order::Order;
use crate::base::error::Result;
use crate::board::plans::Format;
use crate::document::{Node, Source};
use crate::plan::import::fields::list_of;
use crate::plan::import::issue::Draft;
use std::collections::BTreeMap;

pub const DIALECT: Dialect = Dialect {
    format: Format::Kiro,
    homes: &[".kiro/specs"],
    reads: &["requirements.md", "bugfix.md", "design.md"],
    tick: "x",
    fits,
    arrange,
};

fn fits(list: &List) -> bool {
    let cites = |text: &str| text.to_lowercase().contains("_requirements:");
    list.items.iter().any(|item| cites(&item.title) || cites(&item.details)) || waves_fence(list).is_some()
}

fn waves_fence(list: &List) -> Option<&String> {
    list.fences.iter().rfind(|body| body.trim_start().starts_with('{') && body.to_lowercase().contains("\"waves\""))
}

fn arrange(list: &List, draft: &mut Draft) -> Result<()> {
    let fence = waves_fence(list).map(|body| Source::default().parse_json(0, body));
    let has_fence = fence.is_some();
    match fence.and_then(|node| waves(list, &node.ok()?, draft)) {
        Some(wave_of) => in_waves(list, &wave_of, Order::new(list, &mut draft.issues)),
        None => {
            if has_fence {
                draft.repairs.push("the waves cannot be read, so the items go in the file's order".to_owned());
            }
            Order::new(list, &mut draft.issues).chain(|_, _| false)
        }
    }
}

/// Each item's wave, if the fence puts any item in one.
fn waves(list: &List, fence: &Node, draft: &mut Draft) -> Option<Vec<Option<usize>>> {
    let ids = list.items.iter().enumerate().rev();
    let positions: BTreeMap<&str, usize> = ids.filter_map(|(at, item)| Some((item.id.as_deref()?, at))).collect();
    let mut wave_of = vec![None; list.items.len()];
    for (number, wave) in list_of(fence, "waves").enumerate() {
        let tasks = wave.items().map_or_else(|| list_of(wave, "tasks").collect(), Vec::from_iter);
        for id in tasks.into_iter().filter_map(|task| task.get("id").unwrap_or(task).name()) {
            match positions.get(id.trim_end_matches(['.', '*'])) {
                Some(&at) if wave_of[at].is_none() => wave_of[at] = Some(number),
                Some(_) => draft.repairs.push(format!("{id} is in two waves, and stays in the first")),
                None => draft.repairs.push(format!("dropped {id} from its wave, as it does not exist")),
            }
        }
    }
    wave_of.iter().any(Option::is_some).then_some(wave_of)
}

fn in_waves(list: &List, wave_of: &[Option<usize>], mut order: Order) -> Result<()> {
    let is_awaited = |at: usize| {
        !list.items[at].is_done && !list.containers(at).chain([at]).any(|outer| list.items[outer].is_optional)
    };
    // A wave with no open work is missing from this, so the next one links past it.
    let mut awaited: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (at, wave) in wave_of.iter().enumerate().filter(|(at, _)| is_awaited(*at)) {
        wave.iter().for_each(|&wave| awaited.entry(wave).or_default().push(at));
    }
    let before = |wave: usize| awaited.range(..wave).next_back().map_or(&[][..], |(_, items)| items);
    let mut above = Vec::new();
    for at in order.members_first().into_iter().filter(|&at| !list.items[at].is_done) {
        let wave = wave_of[at].or_else(|| list.containers(at).find_map(|outer| wave_of[outer]));
        order.follow(at, wave.map_or(&[], before))?;
        if wave_of[at].is_none() && !order.has_members(at) {
            order.follow(at, &above)?;
            // Whatever waits for this one waits for those too.
            if is_awaited(at) {
                above.clear();
            }
        }
        above.extend(is_awaited(at).then_some(at));
    }
    Ok(())
}
