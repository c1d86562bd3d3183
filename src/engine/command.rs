//! The list of what people and workers can ask of the board. Each command's file says who may give it and what it does.

pub use super::again::retry::Retried;
pub use super::cards::archive::Finished;
pub use super::merging::queue::MergeStep;
pub use super::missions::amend::Amendment;
pub use super::missions::steer::MissionAction;
pub use super::plans::backlog::Reading;
pub use super::plans::submit::SubmitMode;
pub use super::reply::{AttemptName, Caller, Receipt, Reply, outside_attempt};
pub use super::steering::inquiry::Inquiry;
pub use super::steering::tell::Addressee;

use super::transaction::{CommandRule, Transaction};
use crate::board::shelf::Refusal;
use serde::{Deserialize, Serialize};

macro_rules! commands {
    ($($feature:ident::$file:ident::$name:ident,)*) => {
        $(pub use super::$feature::$file::$name;)*

        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        pub enum Command {
            $($name(Box<$name>),)*
        }

        $(impl From<$name> for Command {
            fn from(command: $name) -> Command {
                Command::$name(Box::new(command))
            }
        })*

        impl Command {
            pub(super) fn run(self, tx: &mut Transaction) -> Result<Reply, Refusal> {
                match self {
                    $(Command::$name(command) => tx.run(*command),)*
                }
            }

            pub fn ends_processes(&self) -> bool {
                match self {
                    $(Command::$name(command) => command.ends_processes(),)*
                }
            }
        }
    };
}

commands! {
    again::redo::Redo,
    again::retry::Retry,
    answers::approve::Approve,
    answers::assume::Assume,
    answers::resolve::Resolve,
    answers::unblock::Unblock,
    attempts::own::OwnAction,
    cards::add::NewTask,
    cards::archive::Archive,
    cards::archive::Unarchive,
    cards::edit::Edit,
    cards::hold::Hold,
    cards::hold::Release,
    merging::queue::MergeOrder,
    merging::trials::TrialOrder,
    missions::steer::Steer,
    plans::spawn::SpawnPlan,
    plans::submit::Submit,
    steering::inquiry::Inquire,
    steering::requests::ApproveAlways,
    steering::requests::Deny,
    steering::requests::Revoke,
    steering::takeover::TakeOver,
    steering::tell::Tell,
    stopping::cancel::Cancel,
    stopping::interrupt::InterruptAll,
}
