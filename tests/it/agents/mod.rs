//! Agent programs: the roster, and the real Claude Code and Codex against a scripted model.

mod bench;
mod model;
mod programs;
mod roster;

/// Tests that start real servers or agent programs must not be able to reach anything else.
pub fn assert_loopback_only() {
    let table = std::fs::read_to_string("/proc/net/dev").unwrap();
    let interfaces: Vec<&str> = table.lines().filter_map(|line| Some(line.split_once(':')?.0.trim())).collect();
    assert_eq!(interfaces, ["lo"], "refusing to run with a network: use .ci/offline");
}
