//! What a review is made of: a task's changes, their colours, and the notes that a person puts on them.

mod colours;
mod notes;
mod patch;
mod source;

pub use colours::Highlighter;
pub use notes::{Note, Notes};
pub use patch::{File, LineKind, Patch, PatchLine};
pub use source::{ChangeSource, Changes, last_reviewed_attempt};
