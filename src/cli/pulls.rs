//! `pr`: sending work as a pull request, and asking how those stand.

use super::{Project, merge, output};
use crate::base::error::{Code, Error, Result};
use crate::base::sys;
use crate::board::merging::{MergeRequest, Route, Worktree};
use crate::git::Repository;
use crate::present::pull::PullView;
use crate::settings::Opener;
use crate::store::shelf;

pub fn send(project: &mut Project, id: &str, is_draft: bool, is_verified: bool) -> Result<Code> {
    project.only_for_people("open a pull request")?;
    if matches!(project.settings()?.merge.pr, Opener::Command(_)) && is_draft {
        return Err(
            Error::bad_input("--draft is only for `gh`").hint("put your own program's flag in `pr` under [merge]")
        );
    }
    let (board, ix) = project.find(id)?;
    let repository = Repository::open(&project.paths)?.telling(output::note);
    let (target, _) = repository.target_of(&Worktree::of(&board, ix))?;
    let target = target.trim_start_matches("refs/heads/").to_owned();
    let request = MergeRequest { route: Route::Pull { is_draft }, is_verified, ..MergeRequest::plain(target) };
    merge::queue(project, &board, vec![ix], request, Ok(&repository))
}

/// The main function of the process that a host starts.
pub fn for_host(project: &mut Project) -> Result<()> {
    sys::detach();
    merge::follow_pulls(project)?
}

/// It asks about them all, as that is one query, and shows only that of `id` if one is given.
pub fn refresh(project: &mut Project, id: Option<&str>) -> Result<Code> {
    let only = id.map(|id| project.find(id)).transpose()?.map(|(_, ix)| ix);
    let followed = Vec::from_iter(project.client.recorded()?.pull_tasks());
    merge::follow_pulls(project)??;
    let code = merge::work_off_pulls(project)?;
    let shown = only.map_or(followed, |ix| vec![ix]);
    let mut board = project.client.recorded()?;
    shelf::answer(&project.paths, &mut board, |board| board.has_tasks(shown.iter().copied()))?;
    let lines = Vec::from_iter(shown.iter().filter_map(|&ix| {
        let handed_back = if board[ix].is_done() { String::new() } else { format!(" ({})", board[ix].status()) };
        Some(format!("{}{handed_back}: {}", board.name(ix), PullView::from(board[ix].pull.as_deref()?).with_address()))
    }));
    output::say(if lines.is_empty() { "no pull request is open".to_owned() } else { lines.join("\n") });
    Ok(code)
}
