//! What opens over a view and takes the keys. Each implements `Overlay`.

mod approve;
mod archive;
mod cancel;
mod dialog;
mod form;
mod grant;
mod help;
mod inquiry;
mod merge;
mod moment;
mod note;
mod notice;
mod prompt;
mod query;
mod quit;
mod redo;
mod step_in;
mod tell;

pub use approve::ApproveDialog;
pub use archive::ArchiveDialog;
pub use cancel::CancelDialog;
pub use form::Form;
pub use grant::GrantDialog;
pub use help::Help;
pub use inquiry::InquiryBox;
pub use merge::MergeDialog;
pub use moment::MomentBox;
pub use note::NoteBox;
pub use notice::Notice;
pub use prompt::{Prompt, PromptKind, draft_name};
pub use query::QueryBox;
pub use quit::QuitDialog;
pub use redo::RedoBox;
pub use step_in::StepInDialog;
pub use tell::TellBox;
