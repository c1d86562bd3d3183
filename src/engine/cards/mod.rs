//! Adding, editing, holding and archiving tasks.

pub mod add;
pub mod archive;
pub mod edit;
pub mod hold;
pub mod safeguards;
