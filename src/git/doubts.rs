//! Finding what in a task's change should not be merged unasked.

use super::command::{Difference, literal};
use super::leftovers::CACHES;
use super::{GitResult, Repository};
use crate::base::paths::SETTINGS_FILE;
use crate::base::{commands, glob};
use crate::board::task::Doubt;
use crate::change::{Change, CommitId};
use std::collections::BTreeSet;

/// Where GitHub begins to warn.
const HUGE_BYTES: u64 = 50_000_000;
const SECRET_NAMES: [&str; 14] = [
    ".env",
    ".env.*",
    "*.env",
    "id_{rsa,dsa,ecdsa,ed25519}",
    "*.{p12,pfx,jks,keystore,ppk}",
    ".netrc",
    ".pgpass",
    ".pypirc",
    ".git-credentials",
    ".aws/credentials",
    "credentials.json",
    "secrets.{json,yaml,yml,toml}",
    "service-account*.json",
    "*.tfstate",
];
/// A file with one of these in its name shows the form of a secret, and holds none.
const TEMPLATE_WORDS: [&str; 5] = ["example", "sample", "template", "dist", "defaults"];
/// A line that opens a key in PEM, or a key inside a string of JSON.
const PRIVATE_KEY: &str = r#"^-----BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----|"private_key": *"-----BEGIN"#;
/// So many paths go to one `git grep`.
const PATHS_AT_ONCE: usize = 1000;

type DoubtAbout = fn(String) -> Doubt;

impl Repository {
    /// `check_files` are the programs and scripts that checks execute, from the project root.
    pub(super) fn doubts_about(&self, change: &Change, check_files: &[String]) -> GitResult<BTreeSet<Doubt>> {
        let differences = self.differences(&change.base, &change.tip)?;
        let from_root = |path: &str| self.path_from_root(path.to_owned());
        let mut doubts = BTreeSet::new();
        let replaces_one = |file: &Difference| {
            file.old.is_some() || commands::rivals_of(&file.path).iter().any(|rival| self.has_path(&change.base, rival))
        };
        for file in differences.iter() {
            match from_root(&file.path) {
                path if path == SETTINGS_FILE => doubts.insert(Doubt::ChangedSettings(path)),
                path => check_files.contains(&path) && replaces_one(file) && doubts.insert(Doubt::ChangedCheck(path)),
            };
        }
        doubts.extend(self.unfit_additions(change)?.into_iter().map(|(path, doubt)| doubt(from_root(&path))));
        Ok(doubts)
    }

    fn has_path(&self, commit: &CommitId, path: &str) -> bool {
        self.git().succeeds(&["cat-file", "-e", &format!("{}:{path}", commit.0)])
    }

    /// What `change` adds that does not belong in a repository, each with its kind. A folder ends in a slash.
    pub(super) fn unfit_additions(&self, change: &Change) -> GitResult<Vec<(String, DoubtAbout)>> {
        let differences = self.differences(&change.base, &change.tip)?;
        let mut unfit: Vec<(String, DoubtAbout)> = Vec::new();
        let is_new =
            |file: &&Difference| file.old.is_none() && file.new.as_ref().is_some_and(|new| !new.is_submodule());
        let mut new_files = Vec::from_iter(differences.iter().filter(is_new));
        for folder in self.new_dependency_folders(change, &new_files) {
            new_files.retain(|file| !file.path.starts_with(&folder));
            unfit.push((folder, Doubt::DependencyFolder));
        }
        let mut small = Vec::new();
        for (file, bytes) in new_files.iter().zip(self.sizes(&new_files)?) {
            match bytes > HUGE_BYTES {
                true => unfit.push((file.path.clone(), Doubt::HugeFile)),
                false => small.push(file.path.as_str()),
            }
        }
        let secrets = named_like_secrets(&small).into_iter().chain(self.holding_private_keys(change, &small)?);
        unfit.extend(secrets.map(|path| (path, Doubt::NewSecret as DoubtAbout)));
        Ok(unfit)
    }

    /// Each ends in a slash. One that the project already keeps in git is not new.
    fn new_dependency_folders(&self, change: &Change, new_files: &[&Difference]) -> BTreeSet<String> {
        let outermost = |file: &&Difference| {
            let mut folders = file.path.match_indices('/').map(|(end, _)| &file.path[..end]);
            let named = folders.find(|folder| CACHES.contains(&folder.rsplit('/').next().unwrap_or(folder)));
            let marked = || ["/CACHEDIR.TAG", "/pyvenv.cfg"].into_iter().find_map(|mark| file.path.strip_suffix(mark));
            named.or_else(marked).map(|folder| format!("{folder}/"))
        };
        let mut folders = BTreeSet::from_iter(new_files.iter().filter_map(outermost));
        folders.retain(|folder| !self.has_path(&change.base, folder));
        let is_inside_another =
            |folder: &&String| folders.iter().any(|outer| outer != *folder && folder.starts_with(outer));
        folders.iter().filter(|folder| !is_inside_another(folder)).cloned().collect()
    }

    fn sizes(&self, files: &[&Difference]) -> GitResult<Vec<u64>> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let objects: String = files.iter().flat_map(|file| &file.new).map(|new| format!("{}\n", new.object)).collect();
        let listed = self.git().run_with_input(&["cat-file", "--batch-check=%(objectsize)"], objects.as_bytes())?;
        Ok(listed.lines().map(|size| size.parse().unwrap_or(0)).collect())
    }

    fn holding_private_keys(&self, change: &Change, paths: &[&str]) -> GitResult<Vec<String>> {
        let mut found = Vec::new();
        for paths in paths.chunks(PATHS_AT_ONCE) {
            let paths = Vec::from_iter(paths.iter().map(|path| literal(path)));
            let mut args = vec!["grep", "-lzIE", "-e", PRIVATE_KEY, &change.tip, "--"];
            args.extend(paths.iter().map(String::as_str));
            let listed = self.git().ask(&args)?.unwrap_or_default();
            found.extend(listed.split('\0').filter_map(|name| Some(name.split_once(':')?.1.to_owned())));
        }
        Ok(found)
    }
}

fn named_like_secrets(paths: &[&str]) -> Vec<String> {
    if paths.is_empty() {
        return Vec::new();
    }
    let names = glob::matcher(SECRET_NAMES.map(|name| format!("**/{name}")));
    let is_template = |path: &str| {
        let name = path.rsplit('/').next().unwrap_or(path);
        name.split(['.', '-', '_']).any(|word| TEMPLATE_WORDS.contains(&word))
    };
    paths.iter().filter(|path| names.is_match(path) && !is_template(path)).map(|path| (*path).to_owned()).collect()
}
