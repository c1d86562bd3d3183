//! For a person who comes back: what needs them, what happened, and taking some of it back.

pub mod absence;
pub mod assumptions;
pub mod history;
pub mod inbox;
pub mod kinds;
pub mod redo;

pub use absence::{Absence, Recovery};
pub use assumptions::AssumptionId;
pub use history::History;
pub use inbox::{Item, Need};
pub use kinds::{NeedKind, Tally};
pub use redo::{Left, RedoPlan};
