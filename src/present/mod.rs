//! Every sentence about the board's state, and every public JSON shape. Nothing reads these back.

pub mod assumption;
pub mod digest;
pub mod failure;
pub mod feed;
pub mod forecast;
pub mod handover;
pub mod inbox;
pub mod logins;
pub mod merge;
pub mod need;
pub mod proof;
pub mod pull;
pub mod quiet;
pub mod redo;
pub mod report;
pub mod request;
pub mod status;
pub mod usage;
pub mod view;
pub mod voice;
pub mod why;
pub mod words;
