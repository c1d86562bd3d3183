//! Asking how the open pull requests stand, for the board to act on.

use crate::board::merging::pull::{FailedJob, Pull, PullState};
use crate::board::{Board, TaskIx};
use crate::engine::command::MergeOrder;
use crate::engine::merging::pulls::{Seen, Sighting};
use crate::git::{GitResult, Repository};
use crate::github::{Address, Gh, Job, Report};
use crate::settings::{Opener, Settings};
use std::collections::BTreeMap;

/// The logs of more jobs than this would crowd out the task itself.
const MOST_LOGS: usize = 5;

pub struct Follower<'a> {
    pub board: &'a Board,
    pub repository: &'a Repository,
    pub settings: &'a Settings,
}

impl Follower<'_> {
    fn gh(&self) -> Gh<'_> {
        Gh(&self.repository.top)
    }

    fn target_of(&self, ix: TaskIx) -> String {
        self.board[ix].checkout.as_ref().map(|checkout| checkout.target_or_head()).unwrap_or_default()
    }

    /// What to tell the board of all its pull requests, and what went wrong in asking.
    pub fn ask_about_all(&self) -> (MergeOrder, Option<String>) {
        let sightings = self.ask_about(self.board.pull_tasks());
        let mut fault = sightings.iter().find_map(|sighting| sighting.seen.clone().err());
        let is_unsent = |ix: &TaskIx| !self.board[*ix].is_sent() && self.board[*ix].remote_fault().is_some();
        let unsent = self.board.pull_tasks().find(is_unsent);
        fault = fault.or_else(|| self.check_reachable(unsent?).err());
        (MergeOrder::Follow { sightings, is_reachable: unsent.is_some() && fault.is_none() }, fault)
    }

    fn check_reachable(&self, ix: TaskIx) -> Result<(), String> {
        let target = self.target_of(ix);
        self.repository
            .remote_of(&target)
            .and_then(|remote| remote.fetch(&target))
            .map_err(|fault| fault.to_string())?;
        match self.settings.merge.pr {
            Opener::Gh(_) => self.gh().check_reachable().map_err(|fault| fault.to_string()),
            Opener::Command(_) => Ok(()),
        }
    }

    pub fn ask_about(&self, tasks: impl IntoIterator<Item = TaskIx>) -> Vec<Sighting> {
        let mut by_host: BTreeMap<&str, Vec<(TaskIx, &Pull, &str)>> = BTreeMap::new();
        for (ix, pull) in tasks.into_iter().filter_map(|ix| Some((ix, self.board[ix].followed_pull()?))) {
            let url = pull.push.url.as_deref().unwrap_or_default();
            Address::of(url).into_iter().for_each(|at| by_host.entry(at.host).or_default().push((ix, pull, url)));
        }
        let mut sightings = Vec::new();
        for (host, pulls) in by_host {
            let urls = Vec::from_iter(pulls.iter().map(|(.., url)| *url));
            let reports: Vec<Result<Report, String>> =
                match self.gh().reports(host, &urls, &self.settings.merge.trusted) {
                    Ok(reports) => {
                        reports.into_iter().map(|report| report.map_err(|fault| fault.to_string())).collect()
                    }
                    Err(fault) => urls.iter().map(|_| Err(fault.to_string())).collect(),
                };
            for ((task, pull, url), report) in pulls.into_iter().zip(reports) {
                let seen = report.and_then(|it| self.seen(task, pull, url, it).map_err(|fault| fault.to_string()));
                sightings.push(Sighting { task, pushed: pull.push.commit.clone(), seen });
            }
        }
        sightings
    }

    fn seen(&self, ix: TaskIx, pull: &Pull, url: &str, report: Report) -> GitResult<Seen> {
        let Report { state, head, base, merge_commit, has_conflict, checks, failed, failed_on_base, review, .. } =
            report;
        let target = self.target_of(ix);
        let merged_as = merge_commit.filter(|_| state == PullState::Merged && base == target);
        if merged_as.is_some() {
            self.repository.remote_of(&target)?.fetch(&target)?;
        }
        let is_news = self.board[ix].is_sent() && head == pull.push.commit && pull.blamed.as_ref() != Some(&head);
        let with_log = |(at, job): (usize, &Job)| {
            let address = Address::of(url).filter(|_| is_news && at < MOST_LOGS);
            let log_end = address.map(|address| self.gh().log_end(&address, job)).unwrap_or_default();
            FailedJob { name: job.name.clone(), log_end: self.repository.mask().text(&log_end) }
        };
        let failed = failed.iter().enumerate().map(with_log).collect();
        let mut comments = report.comments;
        comments.retain(|comment| !pull.known_comments.contains(&comment.id));
        Ok(Seen { state, merged_as, head, has_conflict, checks, failed, failed_on_base, review, comments })
    }
}
