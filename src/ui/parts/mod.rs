//! The pieces that frames and views are drawn with. Unlike `widgets`, they know the model.

pub mod assumption;
pub mod feed;
pub mod footer;
pub mod graph_picture;
pub mod header;
pub mod need_row;
pub mod pager;
pub mod preview;
pub mod rails_picture;
pub mod request;
pub mod summary;
pub mod task_line;
pub mod welcome;
