//! What people ask for: the definitions of tasks and missions, and the backlogs that they came from.

pub mod backlog;
pub mod references;
pub mod spec;
