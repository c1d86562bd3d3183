//! The accounts that agents work under. Limits and outages belong to a login, and hold for all agents that share it.

mod outage;
mod quota;
mod waits;

pub use outage::{Bar, BarKind, Outage, OutageCause};
pub use quota::{Percent, Quota, Reading, Window};
pub use waits::Wait;
