//! The environments that missions were run in, kept for later hosts. No secret is written: those come from the host of the time.

use crate::base::paths::BoardPaths;
use crate::base::secrets::is_secret;
use crate::base::text::listed;
use crate::base::wire;
use crate::board::{Board, MissionIx};
use crate::protocol::environment::Environment;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

/// These name sockets and screens that end with the person's login.
const OF_THE_LOGIN: [&str; 8] = [
    "DISPLAY",
    "DBUS_SESSION_BUS_ADDRESS",
    "WAYLAND_DISPLAY",
    "SSH_AUTH_SOCK",
    "SSH_AGENT_PID",
    "TMUX",
    "TMUX_PANE",
    "KRB5CCNAME",
];

fn is_for_the_host(name: &OsStr, value: &OsStr) -> bool {
    is_secret(name, value) || OF_THE_LOGIN.iter().any(|other| name == *other)
}

#[derive(Serialize, Deserialize)]
struct Kept {
    variables: Environment,
    /// The names of those that are left out.
    withheld: Vec<String>,
}

impl Kept {
    fn of(environment: &Environment) -> Kept {
        let (withheld, kept): (Vec<_>, Vec<_>) =
            environment.variables().partition(|(name, value)| is_for_the_host(name, value));
        let withheld = withheld.into_iter().map(|(name, _)| name.to_string_lossy().into_owned()).collect();
        Kept { variables: kept.into_iter().collect(), withheld }
    }

    fn secrets_missing_in(&self, host: &Environment) -> Vec<&String> {
        let is_missing = |name: &&String| host.variables().all(|(other, _)| other != name.as_str());
        self.withheld.iter().filter(|name| !OF_THE_LOGIN.contains(&name.as_str())).filter(is_missing).collect()
    }

    fn with_secrets_of(&self, host: &Environment) -> Environment {
        let is_wanted = |name: &OsStr, value: &OsStr| {
            is_for_the_host(name, value) || self.withheld.iter().any(|it| name == it.as_str())
        };
        let secrets = host.variables().filter(|(name, value)| is_wanted(name, value));
        // Where both have a name, the later counts.
        secrets.chain(self.variables.variables()).collect()
    }
}

pub struct Environments {
    folder: PathBuf,
    /// The missions that have a file. One that this host was lent, it has whole.
    known: BTreeMap<MissionIx, Option<Environment>>,
    pub fault: Option<String>,
}

impl Environments {
    pub fn new(paths: &BoardPaths) -> Environments {
        let folder = paths.environments();
        let files = std::fs::read_dir(&folder).into_iter().flatten().flatten();
        let known =
            files.filter_map(|file| Some((MissionIx(file.file_name().to_str()?.parse().ok()?), None))).collect();
        Environments { folder, known, fault: None }
    }

    fn file(&self, mission: MissionIx) -> PathBuf {
        self.folder.join(mission.0.to_string())
    }

    pub fn keep(&mut self, mission: MissionIx, environment: Environment) {
        if self.known.get(&mission).is_some_and(|known| known.as_ref() == Some(&environment)) {
            return;
        }
        let write = || -> io::Result<()> {
            std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(&wire::encode(&Kept::of(&environment)))?;
            file.as_file().sync_data()?;
            Ok(file.persist(self.file(mission)).map(drop)?)
        };
        self.fault = write().err().map(|error| format!("a later host will lack the environment of this run: {error}"));
        self.known.insert(mission, Some(environment));
    }

    /// `None` leaves it to the host's own.
    pub fn of(&mut self, mission: MissionIx) -> Option<Environment> {
        let file = self.file(mission);
        let known = self.known.get_mut(&mission)?;
        if known.is_none() {
            let read = || -> io::Result<Kept> { Ok(serde_json::from_slice(&std::fs::read(&file)?)?) };
            match read() {
                Ok(kept) => {
                    let own = Environment::current();
                    if let missing @ [_, ..] = &kept.secrets_missing_in(&own)[..] {
                        self.fault = Some(format!(
                            "a mission was started with {}, which this host lacks; secrets are not kept, so run its plan again or start the host with them",
                            listed(missing, 10)
                        ));
                    }
                    *known = Some(kept.with_secrets_of(&own));
                }
                Err(error) => self.fault = Some(format!("cannot read {}: {error}; run its plan again", file.display())),
            }
        }
        known.clone()
    }

    /// Deletes those of the missions that have ended, once their merges have too.
    pub fn forget_ended(&mut self, board: &Board) {
        let has_ended = |ix: &MissionIx| {
            ix.get() >= board.missions().len()
                || board[*ix].end.is_some() && board.merge_queue().all(|task| board[task].mission != *ix)
        };
        for mission in Vec::from_iter(self.known.keys().copied().filter(has_ended)) {
            let _ = std::fs::remove_file(self.file(mission));
            self.known.remove(&mission);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn environment(lines: &[&str]) -> Environment {
        lines.iter().filter_map(|line| line.split_once('=')).map(|(name, value)| (name.into(), value.into())).collect()
    }

    #[test]
    fn secrets_are_not_kept_and_come_from_the_host_of_the_time() {
        let plain = [
            "TARGET=staging",
            "PWD=/project",
            "GIT_AUTHOR_NAME=Ada",
            "TOKENIZERS_PARALLELISM=1",
            "API=https://a.test/@x",
        ];
        let secret = [
            "OPENAI_API_KEY=hush",
            "npm_token=hush",
            "PGPASSWORD=hush",
            "MYSQL_PWD=hush",
            "SSH_AUTH_SOCK=/hush",
            "DATABASE_URL=postgres://me:hush@db/shop",
            "ANYTHING=ghp_hush",
        ];
        let kept = Kept::of(&environment(&[&plain[..], &secret].concat()));
        assert_eq!(kept.variables, environment(&plain));
        let host = environment(&["TARGET=production", "OTHER=1", "OPENAI_API_KEY=new", "DATABASE_URL=sqlite:shop"]);
        let expected = [&["OPENAI_API_KEY=new", "DATABASE_URL=sqlite:shop"][..], &plain].concat();
        assert_eq!(kept.with_secrets_of(&host), environment(&expected));
        assert_eq!(kept.secrets_missing_in(&host), ["npm_token", "PGPASSWORD", "MYSQL_PWD", "ANYTHING"]);
    }
}
