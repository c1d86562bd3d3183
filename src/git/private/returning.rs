//! Bringing what was done in a private git directory to the real one.

use super::files::{checksum, copy, files_in, is_object_id, read, read_head, read_refs, unpacked};
use super::loan::{Holder, Loan, STATE};
use super::own_refs;
use crate::base::text::double_quoted;
use crate::base::{sys, wire};
use crate::git::contents::joined;
use crate::git::folder::Folder;
use crate::git::{GitError, GitResult, Repository, submodules};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;

impl Repository {
    /// Brings what was done in the private directory to the real one, and ends the loan. No process may be using it.
    pub(in crate::git) fn take_back_git(&self, folder: &Folder) -> GitResult<()> {
        if folder.is_lent() {
            self.follow_private(folder)?;
            submodules::take_in(folder, &Holder::of(&folder.path).git_dir())?;
            folder.end_loan()?;
        }
        Ok(())
    }

    /// The same while the loan goes on.
    pub(in crate::git) fn follow_private(&self, folder: &Folder) -> GitResult<()> {
        let holder = Holder::of(&folder.path);
        let private = holder.git_dir();
        let Some(loan) = read(&holder.loan_file()).and_then(|text| serde_json::from_slice::<Loan>(&text).ok()) else {
            return Ok(());
        };
        // The refs are read first, so that all of their objects are there to be taken.
        let refs = read_refs(&private);
        let head = read_head(&private, &refs).unwrap_or(loan.head.clone());
        let tip = loan.branch.as_ref().and_then(|name| refs.get(name)).cloned().or(loan.tip.clone());
        let index_checksum = checksum(&private.join("index"));
        let mut own_refs = own_refs::made_in(&private, refs, &unpacked(&holder.lent_refs()));
        own_refs.retain(|name, _| Some(name) != loan.branch.as_ref());
        self.take_objects(&private)?;
        let git = folder.git();
        let now = Loan { tip, head, index_checksum, own_refs, ..loan.clone() };
        // A person may have pruned what its commits rest on. Those would break the repository, so only the files count.
        if !self.has_all_of(&(&now.commits() - &loan.commits()))? {
            return Ok(());
        }
        let Loan { tip, head, .. } = &now;
        if let Some((branch, tip)) = loan.branch.as_ref().zip(tip.as_ref()).filter(|_| *tip != loan.tip) {
            git.run(&["update-ref", "-m", "dagboard", branch, tip])?;
        }
        match &head.branch {
            Some(branch) if head.branch == loan.branch && head.branch != loan.head.branch => {
                git.run(&["symbolic-ref", "HEAD", branch])?;
            }
            _ if *head == loan.head || head.branch.is_some() && head.branch == loan.branch => {}
            _ => drop(git.run(&["update-ref", "--no-deref", "HEAD", &head.commit])?),
        }
        if index_checksum.is_some() && index_checksum != loan.index_checksum {
            take_index(folder, &private.join("index"))?;
        }
        for name in STATE {
            sys::remove_all(&folder.admin.join(name))?;
            copy(&private.join(name), &folder.admin.join(name))?;
        }
        if now.own_refs != loan.own_refs {
            own_refs::keep(folder, &loan.own_refs, &now.own_refs)?;
        }
        if now != loan {
            fs::write(holder.loan_file(), wire::encode(&now))?;
        }
        Ok(())
    }

    fn has_all_of(&self, commits: &BTreeSet<&String>) -> GitResult<bool> {
        let lines: String = commits.iter().map(|commit| format!("{commit}\n")).collect();
        let walk = ["rev-list", "--objects", "--quiet", "--missing=allow-promisor", "--stdin", "--not", "--all"];
        match (!lines.is_empty()).then(|| self.git().run_with_input(&walk, lines.as_bytes())).transpose() {
            Err(GitError::Failed { .. }) => Ok(false),
            walked => walked.map(|_| true),
        }
    }

    fn take_objects(&self, private: &Path) -> GitResult<()> {
        let objects = private.join("objects");
        let mut loose = String::new();
        for (path, name) in files_in(&objects) {
            let id = name.replace('/', "");
            if is_object_id(&id) {
                loose += &format!("{id}\n");
            // What a partial clone has fetched can be fetched again.
            } else if name.ends_with(".pack") && !path.with_extension("promisor").exists() {
                self.git().run_reading(&["index-pack", "--stdin"], File::open(path)?)?;
            }
        }
        if !loose.is_empty() {
            let place = double_quoted(&objects.to_string_lossy());
            let environment = [("GIT_ALTERNATE_OBJECT_DIRECTORIES", place.as_str())];
            let pack = tempfile::tempfile_in(&self.common)?;
            let options = ["pack-objects", "--quiet", "--stdout", "--window=0", "--compression=0"];
            self.git().with_environment(&environment).run_into(&options, loose.as_bytes(), &pack)?;
            self.git().run_reading(&["unpack-objects", "-q"], pack)?;
        }
        for (path, name) in files_in(&private.join("lfs/objects")) {
            let kept = self.common.join("lfs/objects").join(name);
            if !kept.exists() {
                copy(&path, &kept.with_extension("part"))?;
                fs::rename(kept.with_extension("part"), kept)?;
            }
        }
        Ok(())
    }
}

/// Gives the real index the entries of `index`. git checks each path on its way in, which it would not for a copy.
fn take_index(folder: &Folder, index: &Path) -> GitResult<()> {
    let git = folder.git();
    let list = ["ls-files", "--stage", "-t", "-z"];
    let index = index.to_string_lossy();
    let environment = [("GIT_INDEX_FILE", &*index)];
    // The files of the folder are the work, even if the index is ruined.
    let Ok(new) = git.with_environment(&environment).bytes(&list) else { return Ok(()) };
    let old = git.bytes(&list)?;
    let [old, new] = [&old, &new].map(|listed| BTreeSet::from_iter(listed.split(|&byte| byte == 0)));
    let path_of = |entry: &[u8]| entry.splitn(2, |&byte| byte == b'\t').nth(1).unwrap_or_default().to_vec();
    let changed = BTreeSet::from_iter(old.symmetric_difference(&new).map(|entry| path_of(entry)));
    if changed.is_empty() {
        return Ok(());
    }
    git.run_with_input(&["update-index", "--force-remove", "-z", "--stdin"], &joined(&changed))?;
    let added = Vec::from_iter(new.iter().filter(|entry| entry.len() > 2 && changed.contains(&path_of(entry))));
    git.run_with_input(&["update-index", "-z", "--index-info"], &joined(added.iter().map(|entry| &entry[2..])))?;
    // A file that a sparse checkout leaves out is not deleted.
    let left_out = joined(added.iter().filter(|entry| entry.starts_with(b"S")).map(|entry| path_of(entry)));
    if !left_out.is_empty() {
        git.run_with_input(&["update-index", "--skip-worktree", "-z", "--stdin"], &left_out)?;
    }
    Ok(())
}
