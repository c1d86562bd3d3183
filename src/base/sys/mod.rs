//! The operating system: the clock, processes and sockets. Linux's special calls are all in this module,
//! each with a portable way beside it for other Unixes.

mod bounded;
mod clock;
mod family;
mod signals;
mod sockets;
mod table;
mod tether;

pub use bounded::output_within;
pub use clock::{ClockOffset, now, read_clock};
pub use family::{Family, Marks};
pub use signals::{ending_signals, is_ignored, on_signals};
pub use sockets::with_short_path;
pub use table::{Process, can_list_processes, is_a_current_folder};
pub use tether::MarkerFile;

use std::ffi::OsStr;
use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// Whether to do without Linux's special calls. `DAGBOARD_PORTABLE=1` asks for that on Linux, so that tests can.
pub fn is_portable() -> bool {
    static IS_ASKED: LazyLock<bool> =
        LazyLock::new(|| std::env::var_os("DAGBOARD_PORTABLE").is_some_and(|value| value == "1"));
    !cfg!(target_os = "linux") || *IS_ASKED
}

/// Changes at each reboot. `None` if the system does not tell.
pub fn boot_id() -> Option<&'static str> {
    static ID: LazyLock<Option<String>> = LazyLock::new(|| {
        let bytes = if cfg!(target_os = "macos") {
            let output = Command::new("/usr/sbin/sysctl").args(["-n", "kern.bootsessionuuid"]).output().ok()?;
            output.status.success().then_some(output.stdout)?
        } else {
            std::fs::read("/proc/sys/kernel/random/boot_id").ok()?
        };
        Some(String::from_utf8_lossy(&bytes).trim().to_owned()).filter(|id| !id.is_empty())
    });
    ID.as_deref()
}

/// The path that workers call. After an upgrade, it is the new binary.
pub fn own_path() -> PathBuf {
    let path = std::env::current_exe().unwrap_or_else(|_| "dagboard".into());
    path.to_str().and_then(|text| text.strip_suffix(" (deleted)")).map_or(path.clone(), PathBuf::from)
}

/// Runs this program. On Linux that is this very binary, even if its file has since been replaced.
pub fn own_command() -> Command {
    let mut command = Command::new(if is_portable() { own_path() } else { "/proc/self/exe".into() });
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
/// Returns whether the system does that.
pub fn adopt_orphans() -> bool {
    #[cfg(target_os = "linux")]
    if !is_portable() {
        return rustix::process::set_child_subreaper(Some(rustix::process::getpid())).is_ok();
    }
    false
}

/// A file with no name, which touches no disk where the system allows that.
pub fn memory_file() -> io::Result<File> {
    #[cfg(target_os = "linux")]
    if !is_portable()
        && let Ok(file) = rustix::fs::memfd_create("brief", rustix::fs::MemfdFlags::CLOEXEC)
    {
        return Ok(file.into());
    }
    tempfile::tempfile()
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

/// `None` if another process has the file locked.
pub fn try_lock(file: File) -> io::Result<Option<File>> {
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

pub fn is_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// Whether the open file has been deleted, or replaced by another of its name.
pub fn is_unlinked(file: &File) -> bool {
    file.metadata().is_ok_and(|file| file.nlink() == 0)
}

/// Removes a file or a folder, also one that a package manager has made read-only.
pub fn remove_all(path: &Path) -> io::Result<()> {
    let path: PathBuf = path.components().collect();
    let Ok(found) = path.symlink_metadata() else { return Ok(()) };
    if !found.is_dir() {
        return std::fs::remove_file(path);
    }
    if std::fs::remove_dir_all(&path).is_ok() {
        return Ok(());
    }
    for folder in walkdir::WalkDir::new(&path).into_iter().flatten().filter(|entry| entry.file_type().is_dir()) {
        let _ = std::fs::set_permissions(folder.path(), PermissionsExt::from_mode(0o700));
    }
    std::fs::remove_dir_all(path)
}
