//! The keeper: a process between the host and a worker, which sees an attempt to its end with or
//! without a host. It is reused for one attempt after another.

pub mod agent;
mod attempt;
pub mod brief;
mod briefing;
pub mod checker;
pub mod confinement;
pub mod descent;
mod gates;
pub mod job;
mod ledger;
mod limits;
pub mod link;
pub mod log;
pub mod port;
mod protected;
pub mod relay;
pub mod run;
mod script;
mod set_aside;
mod shared_folder;
pub mod slurm;
mod stopping;
mod supervise;
mod workspace;

pub use ledger::{LastAttempt, Ledger, Note};
pub use limits::{CutShort, Limits, ProcessEnd};
pub use stopping::StopOrder;
pub use supervise::{Keeper, Observer};
