//! No command waits in silence.

use std::sync::mpsc;
use std::time::Duration;

/// How long a wait with no fault behind it goes unmentioned.
pub const QUIET: Duration = Duration::from_secs(3);

/// Passes on why something is taking long, while it still is.
pub type Tell = fn(&str);

/// Runs `wait`, and if that takes long, tells what it is for.
pub fn explaining<T>(tell: Tell, purpose: impl FnOnce() -> String + Send, wait: impl FnOnce() -> T) -> T {
    let (done, is_done) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            if is_done.recv_timeout(QUIET) == Err(mpsc::RecvTimeoutError::Timeout) {
                tell(&purpose());
            }
        });
        let result = wait();
        drop(done);
        result
    })
}

pub const WAITING_FOR_ENDS: &str =
    "waiting for the processes to end; any that ignore TERM are killed after their `grace`";
