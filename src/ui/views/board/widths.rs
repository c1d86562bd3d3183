//! Sharing the width among the columns. Live work gets its room first, whether or not there is any just now.

/// A pointer, a sign and a short id.
const LEAST: u16 = 11;
/// No card is the better for more.
const AMPLE: u16 = 46;
/// The part of the width that each column of live work is sure of, in hundredths.
const LIVE_SHARE: u16 = 27;
const MOST_LANES: usize = 4;

pub struct Contents {
    pub heading_width: u16,
    pub cards: usize,
    /// The width at which none of its cards would be cut.
    pub wanted: u16,
    pub is_live: bool,
    /// Cards seldom stay in it. Any other column may fill up while the widths hold.
    pub is_passing: bool,
}

pub fn share(total: u16, rows: usize, columns: &[Contents]) -> Vec<u16> {
    let live = (u32::from(total) * u32::from(LIVE_SHARE) / 100).min(AMPLE.into()) as u16;
    let lanes_wanted = |column: &Contents| column.cards.div_ceil(rows.max(1)).clamp(1, MOST_LANES) as u16;
    let limits: [&dyn Fn(&Contents) -> u16; 6] = [
        &|column| column.heading_width.max(LEAST),
        &|column| if column.is_live { live } else { 0 },
        &|column| LEAST * lanes_wanted(column),
        &|column| if column.is_passing && column.cards == 0 { 0 } else { column.wanted.clamp(live, AMPLE) },
        &|_| AMPLE,
        &|_| u16::MAX,
    ];
    let (mut widths, mut spare) = (vec![0; columns.len()], total);
    for limit in limits {
        while spare > 0
            && let Some(narrowest) =
                (0..columns.len()).filter(|&at| widths[at] < limit(&columns[at])).min_by_key(|&at| widths[at])
        {
            widths[narrowest] += 1;
            spare -= 1;
        }
    }
    widths
}

/// How many lanes side by side show all the `cards` of a column. `None` if it has no room for so many.
pub fn lanes(width: u16, rows: usize, cards: usize) -> Option<usize> {
    let needed = cards.div_ceil(rows.max(1)).max(1);
    (needed == 1 || needed <= MOST_LANES.min((width / LEAST).into())).then_some(needed)
}
