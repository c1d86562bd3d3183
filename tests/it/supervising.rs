//! supervising
