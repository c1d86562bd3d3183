//! Sharing the width among the columns, by what they hold and where the selection is.

use ratatui::layout::{Constraint, Layout, Rect};

/// A pointer, a sign and a short id.
const LEAST: u16 = 12;
/// Room for 20 characters of a title.
const SELECTED_LEAST: u16 = 24;
/// The selection's lane grows to this before any other does.
const SELECTED_FIRST: u16 = 30;
/// No card is the better for more.
pub const AMPLE: u16 = 46;
const EMPTY_AMPLE: u16 = 14;
const MOST_LANES: usize = 4;

pub struct Contents {
    pub heading_width: u16,
    pub cards: usize,
    /// The width at which none of its cards would be cut.
    pub wanted: u16,
    /// The row of the selection, if it is in this column.
    pub selected: Option<usize>,
}

struct Lane {
    column: usize,
    width: u16,
    is_selected: bool,
}

/// The widths of each column's lanes. A column gets several only if they then show all of its cards.
pub fn share(total: u16, rows: usize, columns: &[Contents]) -> Vec<Vec<u16>> {
    let least = |contents: &Contents| match (contents.cards, contents.selected) {
        (0, _) => contents.heading_width,
        (_, Some(_)) => SELECTED_LEAST,
        (_, None) => contents.heading_width.max(LEAST),
    };
    let Some(mut spare) = total.checked_sub(columns.iter().map(least).sum()) else {
        let areas = Layout::horizontal(columns.iter().map(|contents| Constraint::Fill(least(contents))))
            .split(Rect::new(0, 0, total, 1));
        return areas.iter().map(|area| vec![area.width]).collect();
    };

    let mut lanes = Vec::new();
    for (column, contents) in columns.iter().enumerate() {
        let needed = contents.cards.div_ceil(rows.max(1));
        let count = if (2..=MOST_LANES).contains(&needed) && spare >= (needed as u16 - 1) * LEAST { needed } else { 1 };
        spare -= (count as u16 - 1) * LEAST;
        let widest = if count == 1 { 0 } else { contents.selected.unwrap_or(0) / rows.max(1) };
        lanes.extend((0..count).map(|lane| Lane {
            column,
            width: if lane == widest { least(contents) } else { LEAST },
            is_selected: lane == widest && contents.selected.is_some(),
        }));
    }

    let is_empty = |lane: &Lane| columns[lane.column].cards == 0;
    let wanted = |lane: &Lane| if is_empty(lane) { 0 } else { columns[lane.column].wanted.min(AMPLE) };
    let limits: [&dyn Fn(&Lane) -> u16; 4] = [
        &|lane| if lane.is_selected { wanted(lane).min(SELECTED_FIRST) } else { 0 },
        &wanted,
        &|lane| if is_empty(lane) { EMPTY_AMPLE } else { AMPLE },
        &|_| u16::MAX,
    ];
    for limit in limits {
        while spare > 0
            && let Some(narrowest) =
                lanes.iter_mut().filter(|lane| lane.width < limit(lane)).min_by_key(|lane| lane.width)
        {
            narrowest.width += 1;
            spare -= 1;
        }
    }
    (0..columns.len())
        .map(|column| lanes.iter().filter(|lane| lane.column == column).map(|lane| lane.width).collect())
        .collect()
}
