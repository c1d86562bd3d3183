//! A keeper for the checks of one merge. It ends them, and all that they started, if whoever began it goes away.

use super::confinement::PrivateSpace;
use super::job::MARKER;
use super::link::Link;
use super::log::Log;
use super::port::{self, PortLease};
use super::relay::{self, Answerer};
use super::script::{self, ScriptFault};
use super::{Keeper, Limits};
use crate::base::paths::BoardPaths;
use crate::base::secrets::{self, Mask};
use crate::base::sys::{self, Family, MarkerFile, Marks, Process};
use crate::base::wire;
use crate::sandbox::{Launch, Policy, Request};
use crate::settings::SandboxSettings;
use rustix::process::Signal;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;
use uuid::Uuid;

/// How often the one who waits is asked whether the checks are still wanted.
const ASK_EVERY: Duration = Duration::from_millis(100);

/// Stands for a task, for checks that are no merge's. They have a worktree of their own.
pub const TRIAL: Uuid = Uuid::nil();

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Purpose {
    Setup,
    Hook,
    Verify,
    Measure,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Check {
    pub purpose: Purpose,
    pub script: String,
    pub folder: PathBuf,
    pub variables: BTreeMap<String, String>,
    pub limits: Limits,
    /// The task that it belongs to says `sandbox: false`.
    pub is_unconfined: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Checklist {
    pub paths: BoardPaths,
    /// The task that is being merged, or [`TRIAL`].
    pub task: Uuid,
    pub checks: Vec<Check>,
    pub sandbox: SandboxSettings,
    /// The only secret variables that they get. `None` stands for all.
    pub pass_env: Option<Vec<String>>,
    /// What is their own in the sandbox: the worktree, its git directory, and the folder of a hook's message.
    pub folders: Vec<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub enum Finding {
    /// With what the last one printed.
    Passed(String),
    Failed(Box<Check>, String),
    TimedOut(Box<Check>, String),
    Stopped,
}

/// Waits until no check of a merge of `task` has processes.
pub fn await_checks(paths: &BoardPaths, task: Uuid) {
    let _ = File::open(paths.merge_check_lock(task)).map(|lock| lock.lock_shared());
}

/// Locked while any checks run, as they share one worktree.
fn worktree_lock(paths: &BoardPaths) -> io::Result<File> {
    locked(&paths.checks_lock())
}

/// Tells the checks of a merge of `task` to stop, without a word to the board. Returns whether there were any.
pub fn halt(paths: &BoardPaths, task: Uuid) -> bool {
    halt_holder_of(&paths.merge_check_lock(task))
}

/// The same, for whichever merge is being checked.
pub fn halt_any(paths: &BoardPaths) -> bool {
    halt_holder_of(&paths.checks_lock())
}

/// The keeper of the checks that are running, if any are.
pub fn at_work(paths: &BoardPaths) -> Option<Process> {
    holder_of(&paths.checks_lock())
}

/// It writes its name while it has the lock, so the name cannot be from before a reboot.
fn holder_of(lock: &Path) -> Option<Process> {
    sys::is_locked(lock).then(|| serde_json::from_slice(&std::fs::read(lock).ok()?).ok()).flatten()
}

fn halt_holder_of(lock: &Path) -> bool {
    let Some(checker) = holder_of(lock) else { return false };
    checker.send(Signal::TERM);
    checker.send(Signal::CONT);
    true
}

/// Waits until no check has processes, and creates nothing.
pub fn await_running_checks(paths: &BoardPaths) {
    let _ = File::open(paths.checks_lock()).map(|lock| lock.lock_shared());
}

fn locked(path: &Path) -> io::Result<File> {
    let file = OpenOptions::new().create(true).write(true).truncate(false).open(path)?;
    file.lock()?;
    file.set_len(0).map(|()| file)
}

/// Waits out the checks of a merge whose process was killed.
pub fn await_any_checks(paths: &BoardPaths) -> io::Result<()> {
    worktree_lock(paths).map(drop)
}

impl Checklist {
    pub fn is_confined(&self) -> bool {
        self.sandbox.is_enabled && self.checks.iter().any(|check| !check.is_unconfined)
    }

    /// Runs them in another process for as long as they are wanted, and returns once all their processes are gone.
    pub fn run(&self, mut is_wanted: impl FnMut() -> bool) -> io::Result<Finding> {
        let mut command = sys::own_command();
        let mut child = command
            .args(["keeper", "--checks"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let checker = Process::of(child.id());
        let limit_mark = Marks::fresh_limit();
        let mut lifeline = child.stdin.take();
        lifeline.as_mut().map(|input| input.write_all(&wire::encode(&(self, limit_mark)))).transpose()?;
        let (sender, ended) = mpsc::channel();
        std::thread::spawn(move || sender.send(child.wait_with_output()));
        let output = loop {
            match ended.recv_timeout(ASK_EVERY) {
                Ok(output) => break output?,
                Err(mpsc::RecvTimeoutError::Timeout) => {
                    if lifeline.take_if(|_| !is_wanted()).is_some() {
                        checker.send(Signal::CONT);
                    }
                }
                Err(gone) => return Err(io::Error::other(gone)),
            }
        };
        serde_json::from_slice(&output.stdout).map_err(|_| {
            Family::of(checker, [], Marks { limit: Some(limit_mark), ..self.marks() }).kill_and_wait();
            io::Error::other(format!("the process that ran them ended with {}", output.status))
        })
    }

    fn marks(&self) -> Marks {
        let tether = MarkerFile(self.paths.merge_check_lock(self.task).with_extension("tether"));
        Marks { variable: Some(format!("{MARKER}={}", self.mark())), limit: None, tether: Some(tether) }
    }

    fn mark(&self) -> String {
        format!("{}-merge", self.task)
    }

    fn policy(&self, check: &Check, space: &PrivateSpace) -> Policy {
        Policy::new(Request {
            settings: &self.sandbox,
            own: [&self.folders[..], &[space.folder.temporary()]].concat(),
            socket: space.folder.socket(),
            commands: std::slice::from_ref(&check.script),
            variables: &|name| std::env::var_os(name),
        })
    }
}

impl Check {
    fn launch<'a>(
        &self,
        pass_env: Option<&[String]>,
        space: Option<&PrivateSpace>,
        policy: Option<&'a Policy>,
    ) -> Launch<'a> {
        let mut launch = Launch::new(Path::new("/bin/sh"), policy);
        let command = &mut launch.command;
        super::job::leave_attempt(command);
        if let Some(passed) = pass_env {
            secrets::withhold(command, std::env::vars_os(), passed);
        }
        if let Some(PrivateSpace { folder, .. }) = space {
            command.env(relay::VARIABLE, folder.socket()).envs(folder.variables(&|name| std::env::var_os(name)));
        }
        command.arg0("sh").args(["-e", "-c", &self.script]).current_dir(&self.folder).process_group(0);
        command.env("PWD", &self.folder).envs(&self.variables);
        launch
    }
}

/// The main function of that process. Confined checks reach the board through what `answerer` gives.
pub fn serve(answerer: impl FnOnce(&BoardPaths) -> Answerer) -> io::Result<()> {
    sys::detach();
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let (list, limit_mark): (Checklist, u64) = serde_json::from_str(&line)?;
    Marks::take_limit(limit_mark);
    let mut keeper = Keeper::new(Link::lifeline()?, None)?;
    keeper.marks = list.marks();
    let of_worktree = (list.task != TRIAL).then(|| worktree_lock(&list.paths)).transpose()?;
    let own = locked(&list.paths.merge_check_lock(list.task))?;
    for lock in of_worktree.iter().chain([&own]) {
        let _ = lock.write_all_at(&wire::encode(&Process::own()), 0);
    }
    let lease = PortLease::take(&list.paths);
    let space = list
        .is_confined()
        .then(|| PrivateSpace::open(&list.paths.root, &list.mark(), answerer(&list.paths)))
        .transpose()?;
    let mask = Mask::of(std::env::vars_os());
    let mut log = Log::continuing(list.paths.merge_log(list.task), mask.clone());
    let mut printed = String::new();
    let run = |check: &Check| {
        let space = space.as_ref().filter(|_| !check.is_unconfined);
        let policy = space.map(|space| list.policy(check, space));
        let mut launch = check.launch(list.pass_env.as_deref(), space, policy.as_ref());
        launch.command.env(MARKER, list.mark());
        launch.command.envs(lease.iter().map(|lease| (port::VARIABLE, lease.port.to_string())));
        let began = std::time::Instant::now();
        match script::run_logged(&mut keeper, &mut log, check.purpose.into(), &check.script, launch, check.limits) {
            Ok(output) => {
                printed = output;
                None
            }
            Err(ScriptFault::Failed(how))
                if check.limits.timeout.is_some_and(|limit| began.elapsed() >= limit.duration()) =>
            {
                Some(Finding::TimedOut(Box::new(check.clone()), mask.text(&how)))
            }
            Err(ScriptFault::Failed(how) | ScriptFault::NotFound(how)) => {
                Some(Finding::Failed(Box::new(check.clone()), mask.text(&how)))
            }
            Err(ScriptFault::Stopped) => Some(Finding::Stopped),
        }
    };
    let finding = list.checks.iter().find_map(run).unwrap_or(Finding::Passed(printed));
    io::stdout().write_all(&wire::encode(&finding))
}
