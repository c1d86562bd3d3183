//! What a confined process may write and read.

use super::places::{self, Variables};
use crate::base::paths::resolve;
use crate::settings::SandboxSettings;
use std::path::{Path, PathBuf};

/// Programs share memory and locks through files there.
const SHARED_MEMORY: &str = "/dev/shm";

/// Every path is real: it has no link in it.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// The process's own folders, and those that the settings add.
    pub write: Vec<PathBuf>,
    pub caches: Vec<PathBuf>,
    /// What its agent program keeps its login and its conversations in.
    pub of_agent: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    /// Readable, although they may lie in something hidden.
    pub read: Vec<PathBuf>,
    /// Its keeper's.
    pub socket: Option<PathBuf>,
    /// No setting makes these writable.
    pub guarded: Vec<PathBuf>,
}

/// What a policy is made from.
pub struct Request<'a> {
    pub settings: &'a SandboxSettings,
    /// Its folder if it may write there, its git directory and its temporary folder.
    pub own: Vec<PathBuf>,
    pub socket: PathBuf,
    /// What it runs. An agent program that they name gets its login.
    pub commands: &'a [String],
    pub variables: Variables<'a>,
}

impl Policy {
    pub fn new(Request { settings, own, socket, commands, variables }: Request) -> Policy {
        let real = |paths: &[PathBuf]| Vec::from_iter(paths.iter().map(|path| resolve(path)));
        let guarded = real(&settings.guarded);
        // A variable can name any folder as a cache.
        let spared = |mut paths: Vec<PathBuf>| {
            paths.retain(|path| !guarded.iter().any(|it| it.starts_with(path) || path.starts_with(it)));
            paths
        };
        // It could not make one itself.
        settings.write.iter().filter(|path| !path.exists()).for_each(|path| drop(std::fs::create_dir_all(path)));
        let read = real(&[&settings.read[..], &settings.write].concat());
        let mut hidden = places::keys(commands, variables);
        hidden.retain(|key| !read.iter().any(|path| key.starts_with(path)));
        let shared_memory = Path::new(SHARED_MEMORY).canonicalize().into_iter();
        Policy {
            write: real(&[&own[..], &settings.write].concat()),
            caches: spared(places::caches(variables).into_iter().chain(shared_memory).collect()),
            of_agent: spared(places::of_agents(commands, variables)),
            hidden,
            read,
            socket: Some(resolve(&socket)),
            guarded,
        }
    }

    pub fn writable(&self) -> impl Iterator<Item = &PathBuf> {
        self.write.iter().chain(&self.caches).chain(&self.of_agent)
    }

    pub fn may_write(&self, path: &Path) -> bool {
        let path = resolve(path);
        self.writable().any(|place| path.starts_with(place))
    }

    pub fn may_read(&self, path: &Path) -> bool {
        let path = resolve(path);
        let is_in = |places: &[PathBuf]| places.iter().any(|place| path.starts_with(place));
        !is_in(&self.hidden) || is_in(&self.read)
    }
}
