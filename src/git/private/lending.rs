//! Making a private git directory.

use super::files::{checksum, copy, packed};
use super::loan::{Head, Holder, Loan, STATE};
use super::own_refs::{STASH_LOG, View};
use crate::base::paths::PROJECT_POINTER;
use crate::base::text::double_quoted;
use crate::base::wire;
use crate::git::folder::Folder;
use crate::git::{GitResult, Repository, branch_ref};
use std::collections::BTreeMap;
use std::panic::resume_unwind;
use std::path::Path;
use std::{fs, io};

const SETTINGS_READ: &str = r"^(user\.(name|email)|remote\..*\.promisor)$";

impl Repository {
    /// Until [`Repository::take_back_git`], git in `folder` works on a private directory. `target` is what the worker may want to merge.
    pub(in crate::git) fn lend_git(
        &self,
        folder: &Folder,
        branch: Option<&str>,
        target: Option<&str>,
    ) -> GitResult<()> {
        self.take_back_git(folder)?;
        let holder = Holder::of(&folder.path);
        holder.remove()?;
        let private = holder.git_dir();
        let branch = branch.map(branch_ref);
        let current = Vec::from_iter(target.map(branch_ref).into_iter().chain(branch.clone()));
        // Each of these takes a millisecond or two of every attempt, so they run side by side.
        let (filled, settings, refs) = std::thread::scope(|scope| {
            let settings = scope.spawn(|| folder.git().paths(&["config", "-z", "--get-regexp", SETTINGS_READ]));
            let refs = scope.spawn(|| View::of(folder, &current));
            (self.fill_private(folder, &private), settings.join(), refs.join())
        });
        filled?;
        let (view, head) = refs.unwrap_or_else(|panic| resume_unwind(panic))?;
        let settings = settings.unwrap_or_else(|panic| resume_unwind(panic)).unwrap_or_default();
        let settings = BTreeMap::from_iter(settings.iter().filter_map(|entry| entry.split_once('\n')));
        if let Some(target) = target.filter(|_| settings.keys().any(|key| key.ends_with(".promisor"))) {
            // This fetches the files that a partial clone lacks, which may take the person's keys.
            let _ = folder.git().run(&["diff", "--shortstat", "HEAD", target, "--"]);
        }
        let tip = branch.as_ref().and_then(|name| view.lent.get(name)).cloned();
        fs::write(holder.lent_refs(), packed(&view.lent))?;
        fs::write(private.join("packed-refs"), packed(&view.all_refs()))?;
        if !view.stash_log.is_empty() {
            fs::create_dir_all(private.join("logs/refs"))?;
            fs::write(private.join(STASH_LOG), &view.stash_log)?;
        }
        let named = head.branch.as_ref().map_or(head.commit.clone(), |name| format!("ref: {name}"));
        fs::write(private.join("HEAD"), named + "\n")?;
        fs::write(private.join("config"), self.private_settings(folder, &head, &settings))?;
        let loan = Loan { branch, tip, head, index_checksum: checksum(&private.join("index")), own_refs: view.own };
        fs::write(holder.loan_file(), wire::encode(&loan))?;
        holder.mark_as_lent(&folder.admin)?;
        Ok(folder.point_at(&private)?)
    }

    fn fill_private(&self, folder: &Folder, private: &Path) -> io::Result<()> {
        for inner in ["refs", "info", "hooks"] {
            fs::create_dir_all(private.join(inner))?;
        }
        self.lend_objects(&private.join("objects"))?;
        fs::write(private.join(PROJECT_POINTER), self.paths.root.display().to_string())?;
        let shared_indexes =
            folder.admin.read_dir()?.flatten().filter_map(|entry| entry.file_name().into_string().ok());
        let shared_indexes = shared_indexes.filter(|name| name.starts_with("sharedindex."));
        for name in STATE.into_iter().chain(["index", "info/sparse-checkout"]).map(str::to_owned).chain(shared_indexes)
        {
            copy(&folder.admin.join(&name), &private.join(&name))?;
        }
        for name in ["shallow", "info/exclude", "info/attributes"] {
            copy(&self.common.join(name), &private.join(name))?;
        }
        let hooks = self.common.join("hooks").read_dir().into_iter().flatten().flatten();
        for hook in hooks.filter(|hook| !hook.file_name().as_encoded_bytes().ends_with(b".sample")) {
            std::os::unix::fs::symlink(hook.path(), private.join("hooks").join(hook.file_name()))?;
        }
        match folder.admin.join("git-crypt").read_link() {
            Ok(keys) => std::os::unix::fs::symlink(keys, private.join("git-crypt")),
            Err(_) => Ok(()),
        }
    }

    /// The repository's own, with signing off. The person's name is repeated, as it may be set only for their folder.
    fn private_settings(&self, folder: &Folder, head: &Head, read: &BTreeMap<&str, &str>) -> String {
        let [shared, own] = [self.common.join("config"), folder.admin.join("config.worktree")]
            .map(|path| double_quoted(&path.to_string_lossy()));
        let hash = if head.commit.len() == 64 { "sha256" } else { "sha1" };
        let identity = read
            .iter()
            .filter_map(|(key, value)| Some(format!("{} = {}\n", key.strip_prefix("user.")?, double_quoted(value))));
        format!(
            "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = {hash}\n\
             [include]\npath = {shared}\npath = {own}\n\
             [core]\nbare = false\nsplitIndex = false\nfsmonitor = false\n\
             [commit]\ngpgSign = false\n[tag]\ngpgSign = false\nforceSignAnnotated = false\n\
             [gc]\nauto = 0\n[maintenance]\nauto = false\n[user]\n{}",
            identity.collect::<String>()
        )
    }
}
