//! The table as the `sysinfo` crate shows it on any Unix. A start is in whole seconds since 1970.

use super::{Entry, Process};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

pub fn entries() -> impl Iterator<Item = Entry> {
    let system = read(ProcessesToUpdate::All, UpdateKind::Never);
    Vec::from_iter(system.iter().flat_map(|system| system.processes().values()).filter_map(entry_of)).into_iter()
}

pub fn entry(pid: i32) -> Option<Entry> {
    let pid = Pid::from_u32(pid.try_into().ok()?);
    entry_of(read(ProcessesToUpdate::Some(&[pid]), UpdateKind::Never)?.process(pid)?)
}

pub fn has_variable(pid: i32, variable: &str) -> bool {
    let pid = Pid::from_u32(pid as u32);
    let system = read(ProcessesToUpdate::Some(&[pid]), UpdateKind::Always);
    let process = system.as_ref().and_then(|system| system.process(pid));
    process.is_some_and(|process| process.environ().iter().any(|found| found == variable))
}

pub fn command_line(pid: i32) -> Option<String> {
    let (mut system, pid) = (System::new().ok()?, Pid::from_u32(pid as u32));
    let details = ProcessRefreshKind::nothing().without_tasks().with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, details);
    Some(Vec::from_iter(system.process(pid)?.cmd().iter().map(|word| word.to_string_lossy())).join(" "))
}

/// Always afresh, since a `System` that is kept may show what an earlier process with the same number had.
fn read(which: ProcessesToUpdate, environment: UpdateKind) -> Option<System> {
    let mut system = System::new().ok()?;
    let details = ProcessRefreshKind::nothing().without_tasks().with_environ(environment);
    system.refresh_processes_specifics(which, true, details);
    Some(system)
}

fn entry_of(process: &sysinfo::Process) -> Option<Entry> {
    if process.start_time() == 0 || matches!(process.status(), ProcessStatus::Zombie | ProcessStatus::Dead) {
        return None;
    }
    let number = |pid: Pid| pid.as_u32() as i32;
    Some(Entry {
        process: Process { pid: number(process.pid()), started: process.start_time() },
        parent: process.parent().map_or(0, number),
        session: process.session_id().map_or(0, number),
        is_suspended: matches!(process.status(), ProcessStatus::Stop | ProcessStatus::Tracing),
    })
}

/// Whether `folder`, or one inside it, is the current folder of any process that can be seen.
pub fn is_a_current_folder(folder: &std::path::Path) -> bool {
    let Ok(mut system) = System::new() else { return false };
    let details = ProcessRefreshKind::nothing().without_tasks().with_cwd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    system.processes().values().any(|process| process.cwd().is_some_and(|cwd| cwd.starts_with(folder)))
}
