//! Refusing settings and boards that another user could have planted, as both hold commands.

use crate::base::error::{Error, Result};
use crate::base::text::shell_word;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Command, Stdio};

/// `path` is in the project at `root`. What root owns is trusted, as root can run anything anyway.
pub fn check_owner(path: &Path, root: &Path) -> Result<()> {
    let owners = [path.symlink_metadata(), path.metadata()].into_iter().flatten().map(|found| found.uid());
    let mut strangers = owners.filter(|owner| ![0, rustix::process::geteuid().as_raw()].contains(owner));
    match strangers.next() {
        Some(owner) if !is_safe_for_git(root) => {
            Err(Error::refused(format!("{} belongs to another user ({owner}), and may hold commands", path.display()))
                .hint(format!(
                    "if you trust it, run `git config --global --add safe.directory {}`; or choose a project with -C",
                    shell_word(&root.to_string_lossy())
                )))
        }
        _ => Ok(()),
    }
}

fn is_safe_for_git(root: &Path) -> bool {
    let mut git = Command::new("git");
    // Outside any repository, git reads only the system's settings and the user's.
    git.args(["config", "-z", "--type=path", "--get-all", "safe.directory"]).current_dir("/").env_remove("GIT_DIR");
    let listed = git.stdin(Stdio::null()).output().map(|output| output.stdout).unwrap_or_default();
    let listed = String::from_utf8_lossy(&listed);
    let top = root.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(root);
    let names_it = |entry: &str| match entry.strip_suffix('*') {
        Some(above) => root.starts_with(above),
        None => Path::new(entry).canonicalize().is_ok_and(|named| named == root || named == top),
    };
    // An empty entry takes back those before it.
    listed.split_terminator('\0').rev().take_while(|entry| !entry.is_empty()).any(names_it)
}
