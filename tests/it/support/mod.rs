//! A project in a temporary folder, and ways to drive the binary in it and to wait on what it does.

mod screen;

pub use screen::Screen;

use serde_json::Value;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub const BIN: &str = env!("CARGO_BIN_EXE_dagboard");
pub const USERS_SETTINGS: &str = "~/.config/dagboard/config.toml";
/// Generous, as it is only ever waited out by a failing test.
const PATIENCE: Duration = Duration::from_secs(60);

/// Polls until `check` gives something.
#[track_caller]
pub fn until<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A file of the public sample data, which is not part of the repository. Tests that read one begin with `sample_`.
pub fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data").join(name)
}

/// Whether the tests are to run the way that other Unixes go.
pub fn is_portable() -> bool {
    std::env::var("DAGBOARD_PORTABLE").is_ok_and(|value| value == "1")
}

/// Whether this machine can confine a process. Where it cannot, the tests run without.
pub fn has_sandbox() -> bool {
    static HAS: LazyLock<bool> = LazyLock::new(|| {
        let empty = tempfile::tempdir().unwrap();
        let mut doctor = Command::new(BIN);
        let findings =
            Ran::of(doctor.args(["-C", ".", "doctor", "--json"]).current_dir(empty.path()).env_clear()).json();
        findings.as_array().unwrap().iter().any(|it| it["subject"] == "sandbox" && it["health"] == "ok")
    });
    *HAS
}

pub fn is_alive(pid: i32) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

pub fn signal(pid: i32, signal: rustix::process::Signal) {
    let _ = rustix::process::kill_process(rustix::process::Pid::from_raw(pid).unwrap(), signal);
}

/// What a command printed, and how it ended.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Ran {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Ran { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Ran {
        assert_eq!(self.code, code, "\nstdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Ran {
        assert!(self.stdout.contains(text), "no {text:?} in stdout:\n{}", self.stdout);
        self
    }

    #[track_caller]
    pub fn complains(self, text: &str) -> Ran {
        assert!(self.stderr.contains(text), "no {text:?} in stderr:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self:?}"))
    }
}

/// A command running beside the test. Dropping it kills it.
pub struct Background {
    child: Child,
    output: tempfile::NamedTempFile,
}

impl Background {
    pub fn of(command: &mut Command) -> Background {
        let output = tempfile::NamedTempFile::new().unwrap();
        let stream = || File::options().append(true).open(output.path()).unwrap();
        Background { child: command.stdout(stream()).stderr(stream()).spawn().unwrap(), output }
    }

    pub fn pid(&self) -> i32 {
        self.child.id() as i32
    }

    /// Both streams so far.
    pub fn output(&self) -> String {
        fs::read_to_string(self.output.path()).unwrap_or_default()
    }

    #[track_caller]
    pub fn until_prints(&self, text: &str) {
        until(&format!("it prints {text:?}"), || self.output().contains(text).then_some(()));
    }

    pub fn has_exited(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> i32 {
        until("it exits", || self.child.try_wait().unwrap()).code().unwrap_or(-1)
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Dropping it stops whatever still runs on its board.
pub struct Project {
    pub root: PathBuf,
    folder: tempfile::TempDir,
}

impl Project {
    pub fn new() -> Project {
        Project::in_folder("project")
    }

    pub fn in_folder(name: &str) -> Project {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join(name);
        fs::create_dir_all(&root).unwrap();
        let project = Project { root, folder };
        // Workers signal to their tests through files in the home folder, so the settings have to lie outside it.
        let settings = project.home().with_file_name("settings");
        fs::create_dir(&settings).and_then(|()| fs::create_dir_all(project.path("~/.config"))).unwrap();
        std::os::unix::fs::symlink(settings, project.path("~/.config/dagboard")).unwrap();
        project.write(USERS_SETTINGS, format!("[sandbox]\nenabled = {}\nwrite = ['~']\n", has_sandbox()));
        project
    }

    /// A project with `plan` in `plan.yaml`, whose mission is therefore `plan`.
    pub fn with_plan(plan: &str) -> Project {
        let project = Project::new();
        project.write("plan.yaml", plan);
        project
    }

    /// For a test in which a worker stands in for the person, and does what the sandbox would stop.
    pub fn without_sandbox(self) -> Project {
        self.write(USERS_SETTINGS, "sandbox.enabled = false");
        self
    }

    /// A name that starts with `~/` is in the home folder.
    pub fn path(&self, name: &str) -> PathBuf {
        name.strip_prefix("~/").map_or_else(|| self.root.join(name), |rest| self.home().join(rest))
    }

    pub fn home(&self) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join("home")
    }

    /// A file that starts with `#!` is made executable.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, &contents).unwrap();
        if contents.as_ref().starts_with(b"#!") {
            fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
        }
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// All that a command in this project gets: nothing of the machine's own environment, and no agent program on PATH.
    pub fn environment(&self) -> Vec<(&'static str, String)> {
        let scratch = self.folder.path().display().to_string();
        let bin = self.folder.path().join("bin");
        if fs::create_dir(&bin).is_ok() {
            std::os::unix::fs::symlink(BIN, bin.join("dagboard")).unwrap();
        }
        let mut variables = vec![
            ("PATH", format!("{}:/usr/bin:/bin", bin.display())),
            ("HOME", self.home().display().to_string()),
            ("XDG_STATE_HOME", format!("{scratch}/.local/state")),
            ("TMPDIR", scratch),
            ("LANG", "C.UTF-8".into()),
        ];
        variables.extend(is_portable().then(|| ("DAGBOARD_PORTABLE", "1".to_owned())));
        variables
    }

    pub fn program(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(args).current_dir(&self.root).env_clear().envs(self.environment()).stdin(Stdio::null());
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        self.program(BIN, &[&["-C", self.root.to_str().unwrap()], args].concat())
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.command(args))
    }

    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> Ran {
        self.run(args).exits(0)
    }

    pub fn spawn(&self, args: &[&str]) -> Background {
        Background::of(&mut self.command(args))
    }

    /// Starts a host, and returns once it is hosting.
    pub fn serve(&self, args: &[&str]) -> Background {
        let host = self.spawn(&[&["serve"], args].concat());
        host.until_prints("hosting");
        host
    }

    #[track_caller]
    pub fn show(&self, id: &str) -> Value {
        self.ok(&["show", id, "--json"]).json()
    }

    #[track_caller]
    pub fn list(&self) -> Vec<Value> {
        serde_json::from_value(self.ok(&["list", "--json"]).json()).unwrap()
    }

    /// The outcome of each attempt; `live` for one that has none yet.
    #[track_caller]
    pub fn outcomes(&self, id: &str) -> Vec<String> {
        let attempts = self.show(id)["attempts"].as_array().cloned().unwrap();
        attempts.iter().map(|attempt| attempt["outcome"].as_str().unwrap_or("live").to_owned()).collect()
    }

    #[track_caller]
    pub fn until_status(&self, id: &str, status: &str) -> Value {
        until(&format!("{id} is {status}"), || {
            let shown = self.run(&["show", id, "--json"]);
            (shown.code == 0).then(|| shown.json()).filter(|task| task["status"] == status)
        })
    }

    /// Waits for a worker to write a process id to the file.
    #[track_caller]
    pub fn until_pid(&self, name: &str) -> i32 {
        until(&format!("{name} holds a process id"), || fs::read_to_string(self.path(name)).ok()?.trim().parse().ok())
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        if self.path(".dagboard").exists() {
            let _ = self.command(&["stop", "--now"]).output();
        }
    }
}
