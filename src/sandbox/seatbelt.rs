//! The sandbox of macOS, which `sandbox-exec` applies from a profile. There a later rule overrides an earlier one.

use super::Policy;
use crate::base::text::double_quoted;
use std::path::{Path, PathBuf};

/// Where the system answers for the names of hosts, and takes log messages.
const SYSTEM_SOCKETS: [&str; 2] = ["/private/var/run/mDNSResponder", "/private/var/run/syslog"];

#[cfg(not(target_os = "linux"))]
pub fn command(policy: &Policy, program: &Path) -> std::process::Command {
    let mut command = std::process::Command::new("/usr/bin/sandbox-exec");
    command.args(["-p", &profile(policy), "--"]).arg(program);
    command
}

#[cfg(not(target_os = "linux"))]
pub fn spawn(_: &Policy, command: &mut std::process::Command) -> std::io::Result<std::process::Child> {
    command.spawn()
}

#[cfg(not(target_os = "linux"))]
pub fn describe() -> String {
    "Seatbelt stops writing elsewhere, reading keys, signals to other programs, and their Unix sockets".to_owned()
}

fn profile(policy: &Policy) -> String {
    let writable = Vec::from_iter(policy.writable().cloned());
    let sockets = Vec::from_iter(policy.socket.iter().cloned().chain(SYSTEM_SOCKETS.map(PathBuf::from)));
    let rules = [
        ("allow file-write*", [&writable[..], &["/dev".into()]].concat()),
        ("deny file-read-data", policy.hidden.clone()),
        ("allow file-read-data", policy.read.clone()),
        ("allow network-outbound", [writable, sockets].concat()),
    ];
    let mut profile = "(version 1)
(allow default)
(deny file-write*)
(deny network-outbound (remote unix-socket))
(deny signal appleevent-send lsopen job-creation)
(allow signal (target same-sandbox))
"
    .to_owned();
    // With no path, a rule would hold for all.
    for (rule, paths) in rules.into_iter().filter(|(_, paths)| !paths.is_empty()) {
        profile += &format!("({rule}{})\n", paths.iter().map(|path| subpath(path)).collect::<String>());
    }
    profile
}

fn subpath(path: &Path) -> String {
    format!(" (subpath {})", double_quoted(&path.to_string_lossy()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_text_and_an_empty_list_allows_nothing() {
        let policy =
            Policy { write: vec![r#"/a") (allow \"#.into()], hidden: vec!["/me/.ssh".into()], ..Policy::default() };
        let profile = profile(&policy);
        assert!(profile.contains(r#"(allow file-write* (subpath "/a\") (allow \\") (subpath "/dev"))"#), "{profile}");
        assert!(profile.contains("(deny file-read-data (subpath \"/me/.ssh\"))\n(allow network-outbound"), "{profile}");
    }
}
