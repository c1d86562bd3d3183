//! The mark on a quiet task, in words.

use crate::base::text::gist;
use crate::base::units::{Millis, Time};
use crate::board::Task;
use crate::board::task::QuietSign;
use extend::ext;

#[ext(pub, name = QuietWords)]
impl Task {
    /// `no output for 23m; last: Running the tests`
    fn quiet_words(&self, now: Time) -> Option<String> {
        let quiet = self.quiet()?;
        let sign = match quiet.sign {
            QuietSign::Silent { since } => format!("no output for {}", whole_minutes(now.since(since))),
            QuietSign::Slow { usual } => {
                format!("running for {}, usually {}", whole_minutes(self.attempts.last()?.elapsed(now)), usual.rough())
            }
        };
        let last = quiet.last_words.as_deref().map(|words| format!("; last: {}", gist(words, 200)));
        Some(sign + &last.unwrap_or_default())
    }
}

/// `8h40m`, or seconds for less than a minute.
pub(super) fn whole_minutes(span: Millis) -> Millis {
    let unit = if span < Millis::secs(60) { 1000 } else { 60_000 };
    Millis(span.0 / unit * unit)
}
