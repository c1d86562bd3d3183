//! The screen. [`App`] is a function of the board and the keys pressed; `session` connects it to
//! a real terminal and host, and replay connects it to neither.
//!
//! Start with `component`, which says how `views` and `overlays` work. They read the `model`, move
//! the `selection`, and ask `app` for anything else. `parts` are the pieces that they are drawn with.

mod actions;
mod app;
mod canvas;
mod commands;
mod component;
mod console;
mod degrade;
mod effect;
mod files;
mod filter;
mod graph;
mod hints;
mod keys;
mod likeness;
mod listing;
mod model;
mod notification;
mod overlays;
mod parts;
pub mod projects;
mod review;
mod seat;
mod selection;
mod session;
mod summary;
mod target;
mod terminal;
mod textbox;
mod theme;
mod toast;
mod views;
mod widgets;

pub use app::App;
pub use console::check_settings;
pub use effect::HistoryCursor;
pub use effect::{Effect, EffectResult, QuitChoice};
pub use files::Files;
pub use graph::Layout as GraphLayout;
pub use graph::text as graph_text;
pub use keys::Key;
pub use model::Guide;
pub use review::Changes;
pub use session::{Opening, run};
pub use theme::{ColourDepth, Theme};
pub use views::key_map;
pub use widgets::fit;
