//! For a person who comes back: what needs them, what happened, and taking some of it back.

pub mod absence;
pub mod history;
pub mod inbox;
pub mod redo;
