//! The merge queue's part in pull requests: the work is built and checked as for a merge, and then pushed.

use super::contents::Contents;
use super::follow::Follower;
use super::{Halt, Merge, Merger, Step, checks, other};
use crate::base::sys;
use crate::board::TaskIx;
use crate::board::merging::pull::{Footing, Pull, PullChecks, PullState, Push};
use crate::board::merging::{Landed, MergeProblem, Route, Worktree};
use crate::change::{Change, CommitId, History};
use crate::engine::command::{MergeOrder, MergeStep};
use crate::engine::merging::pulls::Sighting;
use crate::git::Repository;
use crate::git::remote::Remote;
use crate::github::{Address, Gh, Opening, addresses_in};
use crate::present::pull::Description;
use crate::settings::{Opener, Settings};
use std::process::Command;
use std::time::Duration;

const OWN_COMMAND_PATIENCE: Duration = Duration::from_secs(300);

/// One task's work on its way to a remote.
struct Sending<'a> {
    merge: &'a Merge<'a>,
    repository: &'a Repository,
    settings: &'a Settings,
    tree: Worktree,
    remote: Remote<'a>,
}

impl Merger<'_> {
    /// `None` if it has to be built again.
    pub(super) fn send(
        &mut self,
        merge: &Merge,
        repository: &Repository,
        settings: &Settings,
    ) -> Step<Option<MergeStep>> {
        let Merge { board, ix, request, .. } = *merge;
        let below = match board.footing(ix) {
            Footing::Awaits(_) => return Ok(Some(MergeStep::Wait)),
            Footing::Pull(below) => board[below].followed_pull().map(|pull| &pull.push),
            Footing::Target => None,
        };
        // What follows waits for the network, and a stand-in for a host would keep a real one out meanwhile.
        self.client.hang_up();
        let remote = repository.remote_of(&request.target)?;
        let sending = Sending { merge, repository, settings, tree: Worktree::of(board, ix), remote };
        sending.check_opener()?;
        // It may have been merged or closed while no host looked.
        let sightings = Follower { board, repository, settings }.ask_about([ix]);
        if sightings.iter().any(|it| it.seen.as_ref().is_ok_and(|seen| seen.state != PullState::Open)) {
            return self.tell_of(sightings).map(|()| None);
        }
        let Sending { tree, remote, .. } = &sending;
        let base = below.map_or(&request.target, |push| &push.branch);
        let onto = remote.fetch_existing(base)?;
        let name = settings.merge.branch_for(&board[ix].id, &board.mission_of(ix).name, &board.filled_title(ix));
        let destination = repository.destination(tree, remote, name)?;
        let draft = repository.draft_merge(tree, &onto, request.is_verified)?;
        if let Some(theirs) = destination.others_commit() {
            let conflicts = repository.join(tree, &draft, &destination, theirs)?;
            return if conflicts.is_empty() {
                Ok(None)
            } else {
                Err(MergeProblem::Markers(Vec::from_iter(conflicts)).into())
            };
        }
        if self.prove(merge, repository, settings, &draft)? {
            return Ok(None);
        }
        let contents = Contents::new(board, ix, &draft);
        if repository.is_empty(&Change::new(&onto, draft.result()))? {
            return Err(other(format!("it has no change that {}/{base} lacks", remote.name)));
        }
        let is_sent_itself = |task: &&TaskIx| **task != ix && board[**task].followed_pull().is_some();
        if let Some(&edited) = contents.authors().iter().find(is_sent_itself) {
            return Err(other(format!(
                "the pull request of {} lacks its latest work: send that first",
                board[edited].id
            )));
        }

        let built = match repository.up_to_date_head(&draft, &destination)? {
            Some(head) => Err(head),
            None => Ok(self.build_and_check(merge, repository, settings, &draft)?),
        };
        built.as_ref().map_or(Ok(()), |built| repository.audit(&draft, built))?;
        if !self.is_told_of_landing(merge, &contents, built.as_ref().map_or_else(|head| head, |built| &built.tip))? {
            return Ok(None);
        }
        let mut push = Push {
            url: None,
            is_followed: matches!(settings.merge.pr, Opener::Gh(_)),
            remote: remote.name.clone(),
            branch: destination.branch().to_owned(),
            commit: String::new(),
            base: base.clone(),
            stacked_on: below.map(|push| push.commit.clone()),
            brings: contents.tips(),
            described_as: 0,
        };
        let open = board[ix].pull.as_deref().filter(|pull| pull.state == PullState::Open).map(|pull| &pull.push);
        let open = open.filter(|open| open.is_followed == push.is_followed);
        let description = sending.describe(&contents)?;
        push.described_as = crc32fast::hash(format!("{}\n{}", description.title, description.body).as_bytes());
        // Its old base may be deleted at any moment, which would close it.
        open.map(|open| sending.edit(open, &push, &description)).transpose()?;
        push.commit = match &built {
            Ok(built) => repository.publish(tree, &draft, built, &destination)?.0,
            Err(head) => head.0.clone(),
        };
        push.url = match (&settings.merge.pr, open.and_then(|open| open.url.clone())) {
            (Opener::Gh(_), Some(url)) => Some(url),
            (Opener::Gh(further), None) => Some(sending.open_with_gh(&push, &description, further)?),
            (Opener::Command(argv), url) => {
                if let Ok(built) = &built {
                    remote.track(&repository.adopt(tree, &draft, built)?.name, &push.branch)?;
                }
                url.map_or_else(|| self.open_with(&sending, argv), |url| Ok(Some(url)))?
            }
        };
        push.is_followed &= push.url.as_deref().and_then(Address::of).is_some();
        Ok(Some(MergeStep::Sent(push)))
    }

    fn tell_of(&mut self, sightings: Vec<Sighting>) -> Step<()> {
        self.client.command(MergeOrder::Follow { sightings, is_reachable: false }).map(drop).map_err(Halt::Board)
    }

    /// After this it is too late to cancel. False if the work has been taken back.
    fn is_told_of_landing(&mut self, merge: &Merge, contents: &Contents, commit: &CommitId) -> Step<bool> {
        let landed = Landed { commit: commit.0.clone(), head: commit.0.clone(), batch: None, remote: None };
        let is_told = self.tell_of_landing(merge, landed, contents.brings())?;
        self.client.hang_up();
        Ok(is_told)
    }

    /// Runs the person's own command, and returns the address that it prints.
    fn open_with(&mut self, sending: &Sending, argv: &[String]) -> Step<Option<String>> {
        let folder = sending.workspace()?;
        let failed = |how: &str| other(format!("its branch is pushed, and `{}` failed: {how}", argv.join(" ")));
        let mut command = Command::new(&argv[0]);
        command.args(&argv[1..]).current_dir(&folder).env("PWD", &folder);
        let output =
            sys::output_within(&mut command, &[], OWN_COMMAND_PATIENCE).map_err(|it| failed(&it.to_string()))?;
        let [said, complaint] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        if !output.status.success() {
            return Err(failed(format!("{}\n{}", output.status, crate::base::text::tail(&complaint, 2000)).trim()));
        }
        self.watcher.relay(&said);
        Ok(addresses_in(&said).next_back().or(addresses_in(&complaint).next_back()).map(str::to_owned))
    }

    /// Merges the task's pull request, if that is still as the board knows it.
    pub(super) fn merge_there(
        &mut self,
        merge: &Merge,
        repository: &Repository,
        settings: &Settings,
    ) -> Step<MergeStep> {
        let Merge { board, ix, request, .. } = *merge;
        let refused = |cause: &str| Halt::from(MergeProblem::NotMergedThere(cause.to_owned()));
        let Some(Pull { push, .. }) = board[ix].followed_pull() else { return Err(MergeProblem::Closed.into()) };
        let address = push.url.as_deref().and_then(Address::of).ok_or_else(|| refused("its address is not known"))?;
        self.client.hang_up();
        let follower = Follower { board, repository, settings };
        for Sighting { seen, .. } in follower.ask_about([ix]) {
            let seen = seen.map_err(|fault| refused(&fault))?;
            let has_passed = matches!(seen.checks, PullChecks::Passed | PullChecks::Unknown);
            match seen.state {
                PullState::Open if seen.head != push.commit => return Err(refused("somebody has pushed to it")),
                PullState::Open if request.is_verified && !has_passed => {
                    return Err(refused("its checks have not passed"));
                }
                PullState::Open => {}
                PullState::Merged | PullState::Closed => continue,
            }
            let landed = Landed { commit: push.commit.clone(), head: push.commit.clone(), batch: None, remote: None };
            if !self.tell_of_landing(merge, landed, push.brings.iter().map(|(task, _)| *task).collect())? {
                return Err(Halt::Unwanted);
            }
            self.client.hang_up();
            let is_squashed = request.squash.unwrap_or(settings.merge.squash);
            let merged = Gh(&repository.top).merge(&address, &push.commit, is_squashed, request.message.as_deref());
            merged.map_err(|fault| refused(&fault.to_string()))?;
        }
        let sightings = follower.ask_about([ix]);
        let is_closed = sightings.iter().any(|it| it.seen.as_ref().is_ok_and(|seen| seen.state == PullState::Closed));
        self.tell_of(sightings)?;
        // A repository with a merge queue of its own takes its time.
        if is_closed { Err(MergeProblem::Closed.into()) } else { Ok(MergeStep::Sent(push.clone())) }
    }
}

impl Sending<'_> {
    fn gh(&self) -> Gh<'_> {
        Gh(&self.repository.top)
    }

    fn workspace(&self) -> Step<std::path::PathBuf> {
        let folder = self.repository.reopen_worktree(&self.tree, &self.settings.worktree.dir)?;
        Ok(folder.ok_or_else(|| other("it has no branch"))?.workspace(self.repository))
    }

    /// So that a missing program pushes nothing.
    fn check_opener(&self) -> Step<()> {
        match &self.settings.merge.pr {
            Opener::Gh(_) => Ok(self.gh().check_installed().map_err(|it| MergeProblem::Unreachable(it.to_string()))?),
            Opener::Command(argv) => {
                sys::find_program(&argv[0], std::env::var_os("PATH").as_deref(), &self.workspace()?)
                    .map(drop)
                    .map_err(|fault| other(format!("{fault}: install it, or set `pr` under [merge] in the settings")))
            }
        }
    }

    fn describe(&self, contents: &Contents) -> Step<Description> {
        let Merge { board, ix, request, .. } = *self.merge;
        let brings = contents.brings();
        let run = if request.is_verified { checks::of(board, ix, self.settings, &brings, &[])? } else { Vec::new() };
        let scripts = Vec::from_iter(run.into_iter().map(|check| check.script));
        let Description { title, body } = Description::of(board, ix, &brings, &scripts, self.remote.url().as_deref());
        let mask = self.repository.mask();
        Ok(Description { title: mask.text(&title), body: mask.text(&body) })
    }

    fn edit(&self, old: &Push, new: &Push, description: &Description) -> Step<()> {
        let Some(address) = old.url.as_deref().and_then(Address::of).filter(|_| old.is_followed) else { return Ok(()) };
        let base = (old.base != new.base).then_some(new.base.as_str());
        let description = (old.described_as != new.described_as).then_some(description);
        Ok(self.gh().edit(&address, base, description).map_err(|fault| self.gh().problem(fault))?)
    }

    fn open_with_gh(&self, push: &Push, description: &Description, further_arguments: &[String]) -> Step<String> {
        let opening = Opening {
            branch: &push.branch,
            base: &push.base,
            description,
            is_draft: self.merge.request.route == Route::Pull { is_draft: true },
            repository: self.remote.url().filter(|_| !self.remote.is_the_only_one()),
            further_arguments,
        };
        Ok(self.gh().open(&opening).map_err(|fault| self.gh().problem(fault))?)
    }
}
