//! Settings that follow their files, for a host that keeps running.

use super::Settings;
use crate::base::error::Error;
use crate::base::paths::has_commit;
use crate::board::setup::Rules;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub struct Watched {
    root: PathBuf,
    /// Each file, with its time and length when it was last read.
    files: Vec<(PathBuf, Option<(SystemTime, u64)>)>,
    settings: Settings,
    rules: Rules,
    fault: Option<Error>,
}

impl Watched {
    pub fn new(root: &Path) -> Watched {
        let files = crate::settings::paths(root).into_iter().map(|path| (path, None)).collect();
        let mut settings = Settings::default();
        settings.guard(root);
        let mut watched = Watched { root: root.to_owned(), files, rules: settings.rules(), settings, fault: None };
        watched.refresh();
        watched
    }

    /// Reads the files again if they changed. While they are broken, the last good settings stay.
    pub fn refresh(&mut self) {
        let mut changed = false;
        for (path, seen) in &mut self.files {
            let stamp = path.metadata().ok().and_then(|file| Some((file.modified().ok()?, file.len())));
            changed |= std::mem::replace(seen, stamp) != stamp;
        }
        if changed {
            self.fault = Settings::load(&self.root)
                .map(|settings| (self.rules, self.settings) = (settings.rules(), settings))
                .err();
            let search = std::env::var_os("PATH");
            let installed = Vec::from_iter(self.settings.installed_agents(&self.root, search.as_deref()));
            for (name, agent) in &mut self.rules.agents {
                agent.is_missing = installed.iter().all(|(other, _)| *other != name);
            }
        }
    }

    /// The project may have become a repository since the settings were read.
    pub fn look_for_repository(&mut self) {
        self.rules.is_repository = has_commit(&self.root);
    }

    pub fn get(&self) -> &Settings {
        &self.settings
    }

    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    pub fn fault(&self) -> Option<String> {
        let mut lines = self.fault.as_ref()?.message.lines();
        let cause = lines.next()?;
        let place = lines.next().unwrap_or("").trim_start_matches([' ', '-', '>']);
        Some(format!("the settings are broken, so the last good ones stay: {cause} {place}"))
    }
}
