//! The unit that the layout places and the router joins.

/// What takes a row of a column: a box, or the lane of a box further left whose edges pass by.
#[derive(Clone)]
pub struct Slot {
    pub node: usize,
    pub is_lane: bool,
    pub y: usize,
    /// Positions in the next column.
    pub next: Vec<usize>,
}
