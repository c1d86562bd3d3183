//! What every other module builds on: errors, the board's paths, units, text and the operating system.

pub mod commands;
pub mod diagnostics;
pub mod editor;
pub mod error;
pub mod glob;
pub mod limits;
pub mod looked;
pub mod moment;
pub mod packed;
pub mod panic;
pub mod paths;
pub mod schema;
pub mod secrets;
pub mod sys;
pub mod text;
pub mod units;
pub mod waiting;
pub mod wire;

/// For `skip_serializing_if`: messages and records leave out what is unset.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
