//! The signals that this process receives.

use std::process::{Command, Stdio};

/// Whether this process was started with `signal` ignored, as `nohup` does with a hang-up.
pub fn is_ignored(signal: i32) -> bool {
    if super::is_portable() {
        return is_ignored_by_a_shell(signal);
    }
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}

/// Asking `sigaction` would take unsafe code. A child inherits what is ignored, and by POSIX a shell cannot trap that.
fn is_ignored_by_a_shell(signal: i32) -> bool {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &format!("trap 'exit 1' {signal}; kill -{signal} $$; exit 0")]).env_clear();
    shell.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status().is_ok_and(|end| end.success())
}

/// Calls `handle` on another thread for each of `signals`, in place of their default action.
pub fn on_signals(signals: &[i32], mut handle: impl FnMut(i32) + Send + 'static) {
    if let Ok(mut signals) = signal_hook::iterator::Signals::new(signals) {
        std::thread::spawn(move || signals.forever().for_each(&mut handle));
    }
}

/// The signals that ask this process to end. Under `nohup` a hang-up does not.
pub fn ending_signals() -> &'static [i32] {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    if is_ignored(SIGHUP) { &[SIGINT, SIGTERM] } else { &[SIGINT, SIGTERM, SIGHUP] }
}
