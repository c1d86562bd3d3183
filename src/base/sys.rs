//! The operating system: the clock, processes and sockets. Linux's special calls are all here,
//! each with a weaker fallback for other Unixes.

use super::units::Time;
use rustix::process::{Pid, Signal};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

const HAS_PROC: bool = cfg!(target_os = "linux");

pub fn now() -> Time {
    Time(SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64))
}

/// Changes at each reboot.
pub fn boot_id() -> String {
    std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default().trim().to_owned()
}

/// The path that workers call. After an upgrade, it is the new binary.
pub fn own_path() -> PathBuf {
    let path = std::env::current_exe().unwrap_or_else(|_| "dagboard".into());
    path.to_str().and_then(|text| text.strip_suffix(" (deleted)")).map_or(path.clone(), PathBuf::from)
}

/// Runs this very binary, even if its file has since been replaced.
pub fn own_command() -> Command {
    let mut command = Command::new(if HAS_PROC { "/proc/self/exe".into() } else { own_path() });
    command.arg0(own_path());
    command
}

/// Leaves the terminal's session, so that a hang-up or Ctrl-C there does not reach this process.
pub fn detach() {
    let _ = rustix::process::setsid();
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::set_name(c"dagboard");
}

/// Makes orphaned descendants become children of this process, so that it can wait for them all.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
}

/// A file with no name, which touches no disk where the system allows that.
pub fn memory_file() -> io::Result<File> {
    #[cfg(target_os = "linux")]
    if let Ok(file) = rustix::fs::memfd_create("brief", rustix::fs::MemfdFlags::CLOEXEC) {
        return Ok(file.into());
    }
    tempfile::tempfile()
}

/// Calls `with` on a path for the socket at `path` that fits the 107 bytes an address holds.
pub fn with_short_path<T>(path: &Path, with: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if HAS_PROC && path.as_os_str().len() > 100 => {
            let folder = File::open(folder)?;
            with(&Path::new(&format!("/proc/self/fd/{}", folder.as_raw_fd())).join(name))
        }
        _ => with(path),
    }
}

/// Finds `program` as a shell in `cwd` would. The error says what is wrong with it.
pub fn find_program(program: &str, search: Option<&OsStr>, cwd: &Path) -> Result<PathBuf, String> {
    let is_executable =
        |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    let candidates: Vec<PathBuf> = match program.contains('/') {
        true => vec![cwd.join(program)],
        false => std::env::split_paths(search.unwrap_or("/usr/local/bin:/usr/bin:/bin".as_ref()))
            .map(|dir| cwd.join(dir).join(program))
            .collect(),
    };
    candidates.iter().find(|path| is_executable(path)).cloned().ok_or_else(|| {
        match candidates.iter().find(|path| path.exists()) {
            Some(_) => format!("the program `{program}` is not executable"),
            None if program.contains('/') => format!("the program `{program}` was not found in {}", cwd.display()),
            None => format!("the program `{program}` was not found on PATH"),
        }
    })
}

/// A process, told apart from a later one with its number by when it started.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Process {
    pub pid: i32,
    pub started: u64,
}

struct Stat {
    process: Process,
    parent: i32,
    session: i32,
    is_zombie: bool,
}

fn stat(pid: i32) -> Option<Stat> {
    let text = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    let text = String::from_utf8_lossy(&text);
    let fields: Vec<&str> = text.rsplit_once(") ")?.1.split(' ').collect();
    Some(Stat {
        process: Process { pid, started: fields.get(19)?.parse().ok()? },
        parent: fields.get(1)?.parse().ok()?,
        session: fields.get(3)?.parse().ok()?,
        // A leader that has exited is shown as a zombie while its other threads still run.
        is_zombie: fields[0] == "Z" && fields.get(17) == Some(&"1"),
    })
}

impl Process {
    pub fn of(pid: u32) -> Process {
        stat(pid as i32).map_or(Process { pid: pid as i32, started: 0 }, |stat| stat.process)
    }
}

fn living() -> Vec<Stat> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| stat(entry.file_name().to_str()?.parse().ok()?)).filter(|stat| !stat.is_zombie).collect()
}

fn descendants(all: &[Stat], roots: impl IntoIterator<Item = i32>) -> BTreeSet<i32> {
    let mut children: BTreeMap<i32, Vec<i32>> = BTreeMap::new();
    for stat in all {
        children.entry(stat.parent).or_default().push(stat.process.pid);
    }
    let mut stack = Vec::from_iter(roots);
    let mut found = BTreeSet::new();
    while let Some(pid) = stack.pop() {
        stack.extend(children.get(&pid).into_iter().flatten().filter(|&&child| found.insert(child)));
    }
    found
}

fn send(pids: impl IntoIterator<Item = i32>, signal: Signal) {
    for pid in pids.into_iter().filter_map(Pid::from_raw) {
        let _ = rustix::process::kill_process(pid, signal);
    }
}

/// Signals every descendant of this process. Without `/proc`, only the worker's `group` can be reached.
pub fn signal_descendants(group: u32, signal: Signal) {
    if HAS_PROC {
        let pids = descendants(&living(), [std::process::id() as i32]);
        send(pids.iter().copied(), signal);
        // A stopped process would not act on TERM.
        send(pids, Signal::CONT);
    } else if let Some(group) = Pid::from_raw(group as i32) {
        let _ = rustix::process::kill_process_group(group, signal);
    }
}

/// Kills what a dead keeper left behind, and returns when it is gone. That is `worker`, whatever
/// started since `keeper` with `marker` in its environment, their descendants, and the rest of
/// the keeper's session.
pub fn kill_strays(keeper: Process, worker: Option<Process>, marker: &str) {
    if !HAS_PROC {
        if let Some(worker) = worker {
            signal_descendants(worker.pid as u32, Signal::KILL);
        }
        return;
    }
    let is_marked = |stat: &Stat| {
        let environment = || std::fs::read(format!("/proc/{}/environ", stat.process.pid)).unwrap_or_default();
        stat.process.started >= keeper.started
            && environment().split(|&byte| byte == 0).any(|entry| entry == marker.as_bytes())
    };
    let mut known: BTreeSet<Process> = worker.into_iter().collect();
    loop {
        let all = living();
        let mut strays: Vec<&Stat> =
            all.iter().filter(|stat| known.contains(&stat.process) || is_marked(stat)).collect();
        // A session's number can be reused once it is empty, so it counts only while one of ours is in it.
        if strays.iter().any(|stat| stat.session == keeper.pid) {
            strays.extend(all.iter().filter(|stat| stat.session == keeper.pid));
        }
        let mut pids = descendants(&all, strays.iter().map(|stat| stat.process.pid));
        pids.extend(strays.iter().map(|stat| stat.process.pid));
        pids.retain(|&pid| Pid::from_raw(pid).is_some_and(|pid| rustix::process::test_kill_process(pid).is_ok()));
        if pids.is_empty() {
            return;
        }
        known.extend(all.iter().map(|stat| stat.process).filter(|process| pids.contains(&process.pid)));
        send(pids, Signal::KILL);
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Whether this process was started with `signal` ignored, as `nohup` does with a hang-up.
pub fn is_ignored(signal: i32) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}

/// Whether the open file has been deleted, or replaced by another of its name.
pub fn is_unlinked(file: &File) -> bool {
    file.metadata().is_ok_and(|file| file.nlink() == 0)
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
