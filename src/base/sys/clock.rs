//! The time of day, and telling how far it has jumped.

use crate::base::units::{Skew, Time};
use std::time::{SystemTime, UNIX_EPOCH};

/// The milliseconds that may pass between the readings of two clocks that count as one moment.
const SAME_MOMENT: i64 = 50;

pub fn now() -> Time {
    Time(SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64))
}

/// The time of day less the time that the machine has been awake, in milliseconds. It is the same for every process
/// until a reboot, and moves only when the clock is set or the machine sleeps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ClockOffset(pub i64);

impl ClockOffset {
    pub fn since(self, earlier: ClockOffset) -> Skew {
        Skew(self.0.saturating_sub(earlier.0))
    }
}

pub fn read_clock() -> (Time, ClockOffset) {
    loop {
        let before = awake_millis();
        let time = now();
        // A process that was held up between the two would take the delay for a jump.
        if awake_millis() - before <= SAME_MOMENT {
            return (time, ClockOffset(time.0 as i64 - before));
        }
    }
}

/// The clock behind `Instant`, whose readings the standard library does not let two processes compare.
#[cfg(not(target_os = "macos"))]
fn awake_millis() -> i64 {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::Monotonic);
    time.tv_sec * 1000 + time.tv_nsec / 1_000_000
}

/// Here `CLOCK_MONOTONIC` goes on during sleep, and `Instant` uses this one.
#[cfg(target_os = "macos")]
fn awake_millis() -> i64 {
    let time = nix::time::ClockId::from_raw(nix::libc::CLOCK_UPTIME_RAW).now();
    time.map_or(now().0 as i64, |time| time.tv_sec() * 1000 + time.tv_nsec() / 1_000_000)
}
