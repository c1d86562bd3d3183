//! The screen. [`App`] is a function of the board and the keys pressed; `terminal` connects it to
//! a real terminal and host, and replay connects it to neither.

mod act;
mod app;
mod chrome;
mod degrade;
mod detail;
mod dialogs;
mod files;
mod form;
mod graph;
mod input;
mod keys;
mod listing;
mod offers;
mod pager;
mod preview;
mod prompt;
mod session;
mod summary;
mod terminal;
mod textbox;
mod theme;
mod views;
mod widgets;

pub use app::{App, Effect, Outcome, QuitChoice};
pub use files::Files;
pub use graph::Layout as GraphLayout;
pub use graph::text as graph_text;
pub use keys::{Key, KeyMap};
pub use session::{Opening, check_settings, run};
pub use theme::{ColourDepth, Theme};
