//! Linux's sandbox. It needs no root and no other program, and only ever allows: it has no rule that takes away.

use super::Policy;
use crate::base::text::listed;
use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, LandlockStatus, RestrictionStatus, Ruleset, RulesetAttr,
    RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};
use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

const NEWEST: ABI = ABI::V9;
/// Before this, no file can be moved to another folder, which git and every compiler do.
const OLDEST: ABI = ABI::V2;
/// Devices can be used, and none can be made. GPU drivers name their threads through /proc.
const SPECIAL_FILES: [&str; 2] = ["/dev", "/proc"];
/// Where the system answers for the names of hosts and users, and takes log messages.
const SYSTEM_SOCKETS: [&str; 6] = [
    "/run/nscd",
    "/run/systemd/resolve",
    "/run/systemd/userdb",
    "/run/systemd/journal",
    "/run/avahi-daemon",
    "/var/lib/sss/pipes",
];
/// What each later version adds to writing and reading.
const GUARDS: [(ABI, &str); 4] = [
    (ABI::V3, "emptying a file with truncate"),
    (ABI::V6, "signals to other programs"),
    (ABI::V6, "abstract Unix sockets"),
    (ABI::V9, "other programs' Unix sockets, such as Docker's and tmux's"),
];

pub fn command(_: &Policy, program: &Path) -> Command {
    Command::new(program)
}

/// Landlock binds a thread and its children, so a thread of its own starts the command and leaves the rest of us free.
pub fn spawn(policy: &Policy, command: &mut Command) -> io::Result<Child> {
    in_own_thread(|| restrict_thread(policy).and_then(|_| command.spawn()))
}

fn in_own_thread<T: Send>(work: impl FnOnce() -> io::Result<T> + Send) -> io::Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, work)?;
        thread.join().unwrap_or_else(|_| Err(io::Error::other("Landlock could not be applied")))
    })
}

fn restrict_thread(policy: &Policy) -> io::Result<RestrictionStatus> {
    let required = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let ruleset = required.handle_access(AccessFs::from_write(OLDEST)).map_err(|_| {
        io::Error::other("this kernel offers no Landlock, or only its first version (it takes Linux 5.19)")
    })?;
    apply(ruleset, policy).map_err(|error| io::Error::other(format!("Landlock was refused ({error})")))
}

fn apply(ruleset: Ruleset, policy: &Policy) -> Result<RestrictionStatus, RulesetError> {
    // Any folder can be listed. Running a program takes reading it, so that needs no right of its own.
    let all = AccessFs::from_write(NEWEST) | AccessFs::ReadFile;
    let in_folders = all & !(AccessFs::MakeChar | AccessFs::MakeBlock);
    let mut readable = policy.read.clone();
    add_all_but(Path::new("/"), &policy.hidden, &mut readable);
    let sockets = policy.socket.iter().map(PathBuf::as_path).chain(SYSTEM_SOCKETS.map(Path::new));
    ruleset
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(all)?
        .scope(Scope::from_all(NEWEST))?
        .create()?
        .add_rules(path_beneath_rules(readable, AccessFs::ReadFile))?
        .add_rules(path_beneath_rules(policy.writable(), in_folders))?
        .add_rules(path_beneath_rules(SPECIAL_FILES, AccessFs::WriteFile | AccessFs::Truncate | AccessFs::IoctlDev))?
        .add_rules(path_beneath_rules(sockets, AccessFs::ResolveUnix))?
        .restrict_self()
}

/// Adds `place` if nothing in it is `hidden`, and else all that lies beside the way to what is.
fn add_all_but(place: &Path, hidden: &[PathBuf], readable: &mut Vec<PathBuf>) {
    let below = Vec::from_iter(hidden.iter().filter_map(|path| path.strip_prefix(place).ok()));
    if below.is_empty() {
        return readable.push(place.to_owned());
    }
    let Some(on_the_way) = below.iter().map(|rest| rest.iter().next()).collect::<Option<BTreeSet<_>>>() else { return };
    // A link would give what it leads to, which may be hidden. If that is not, it has a rule of its own.
    let entries = place.read_dir().into_iter().flatten().flatten();
    let entries = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
    readable.extend(entries.filter(|entry| !on_the_way.contains(&*entry.file_name())).map(|entry| entry.path()));
    on_the_way.into_iter().for_each(|name| add_all_but(&place.join(name), hidden, readable));
}

pub fn describe() -> String {
    let abi = match in_own_thread(|| restrict_thread(&Policy::default())).map(|status| status.landlock) {
        Ok(LandlockStatus::Available { effective_abi, .. }) => effective_abi,
        _ => OLDEST,
    };
    let (had, lacked): (Vec<_>, Vec<_>) = GUARDS.into_iter().partition(|(since, _)| *since <= abi);
    let stopped = ["writing elsewhere", "reading keys"].into_iter().chain(had.into_iter().map(|(_, guard)| guard));
    let mut words = format!("Landlock {abi} stops {}", listed(stopped, 10));
    if !lacked.is_empty() {
        words += &format!("; this kernel cannot stop {}", listed(lacked.into_iter().map(|(_, guard)| guard), 10));
    }
    words
}
