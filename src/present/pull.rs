//! Pull requests in words and as JSON.

use super::words::subject;
use crate::base::text::{self, counted, listed};
use crate::board::merging::pull::{Comment, Footing, Pull, PullChecks, PullNeed, PullReview, PullState};
use crate::board::plans::backlog::Format;
use crate::board::{Board, TaskIx};
use serde::{Deserialize, Serialize};

const MOST_SUMMARY_BYTES: usize = 20_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PullView {
    pub url: Option<String>,
    pub number: Option<u64>,
    pub state: PullState,
    pub head: String,
    pub checks: PullChecks,
    pub review: PullReview,
}

impl From<&Pull> for PullView {
    fn from(pull: &Pull) -> PullView {
        let Pull { push, state, head, checks, review, .. } = pull;
        PullView {
            url: push.url.clone(),
            number: push.number(),
            state: *state,
            head: head.clone(),
            checks: *checks,
            review: *review,
        }
    }
}

impl PullView {
    /// `#12 checks passed, approved`
    pub fn summary(&self) -> String {
        let name = self.number.map_or("pull request".to_owned(), |number| format!("#{number}"));
        let checks = match self.checks {
            PullChecks::Pending => Some("checks pending"),
            PullChecks::Passed => Some("checks passed"),
            PullChecks::Failed => Some("checks failed"),
            PullChecks::Unknown => None,
        };
        let review = match self.review {
            PullReview::Approved => Some("approved"),
            PullReview::ChangesRequested => Some("changes requested"),
            PullReview::None => None,
        };
        let facts = Vec::from_iter(checks.into_iter().chain(review)).join(", ");
        match self.state {
            PullState::Open if facts.is_empty() => format!("{name} open"),
            PullState::Open => format!("{name} {facts}"),
            PullState::Merged => format!("{name} merged"),
            PullState::Closed => format!("{name} closed"),
        }
    }

    pub fn with_address(&self) -> String {
        self.url.as_ref().map_or_else(|| self.summary(), |url| format!("{}: {url}", self.summary()))
    }
}

pub fn summary(pull: &Pull) -> String {
    PullView::from(pull).summary()
}

pub fn waiting_words(board: &Board, ix: TaskIx) -> String {
    let awaited = if let Footing::Awaits(tasks) = board.footing(ix) { tasks } else { Vec::new() };
    let names = listed(awaited.iter().map(|&other| &board[other].id), 5);
    match awaited.len() {
        0 | 1 => format!("its pull request waits for that of {names}"),
        _ => format!("its pull request waits until only one of {names} is unmerged"),
    }
}

pub fn headline(need: PullNeed) -> &'static str {
    match need {
        PullNeed::Comments => "has comments to decide on",
        PullNeed::Unreachable => "cannot be followed",
        PullNeed::BaseFails => "fails as its base does",
        PullNeed::Ready => "is ready to merge",
    }
}

/// What the pull request of `ix` needs of a person. The first line stands alone.
pub fn need_text(board: &Board, ix: TaskIx) -> Option<String> {
    let pull = board[ix].followed_pull()?;
    Some(match board[ix].pull_need()? {
        PullNeed::Comments => {
            let quote = |comment: &Comment| {
                let lines = comment.text.lines().map(|line| format!("\n  > {line}"));
                format!("\n{}:{}", comment.heading(), String::from_iter(lines))
            };
            let quotes = String::from_iter(pull.comments.iter().map(quote));
            format!("{} that no agent has seen{quotes}", counted(pull.comments.len(), "comment"))
        }
        PullNeed::Unreachable => {
            format!("{}\nNothing is lost, and a host keeps trying.", pull.fault.as_deref().unwrap_or_default())
        }
        PullNeed::BaseFails => {
            format!("{} also fails {}, so its agent is not asked", pull.push.base, listed(&pull.failing_on_base, 10))
        }
        PullNeed::Ready => PullView::from(pull).with_address(),
    })
}

/// The verbs for a task whose work is on its pull request.
pub fn verbs(board: &Board, ix: TaskIx, name: &str) -> Option<Vec<String>> {
    let seen = board[ix].asked_seq();
    Some(match board[ix].pull_need()? {
        PullNeed::Comments if board[ix].spec.agent().is_none() => vec![format!("deny {name}")],
        PullNeed::Comments => vec![format!("approve {name} --request {seen}"), format!("deny {name}")],
        PullNeed::Unreachable | PullNeed::BaseFails => vec!["pr --refresh".to_owned()],
        PullNeed::Ready => vec![format!("merge {name}")],
    })
}

/// What a pull request says of itself.
pub struct Description {
    pub title: String,
    pub body: String,
}

impl Description {
    /// `brings` are the tasks whose work it has, `checks` the commands that it has passed, and `remote_url` says which
    /// repository it is in, where that is known.
    pub fn of(
        board: &Board,
        ix: TaskIx,
        brings: &[TaskIx],
        checks: &[String],
        remote_url: Option<&str>,
    ) -> Description {
        let summary = text::head(board[ix].result().unwrap_or("").trim(), MOST_SUMMARY_BYTES);
        let list = |heading: &str, items: Vec<String>| {
            let lines = String::from_iter(items.iter().map(|item| format!("\n- {item}")));
            if items.is_empty() { String::new() } else { format!("{heading}{lines}") }
        };
        let others = brings.iter().filter(|&&other| other != ix && !board[other].is_empty());
        let code = |command: &String| format!("`` {} ``", text::gist(command, 200));
        let closings = Vec::from_iter(brings.iter().filter_map(|&task| closing(board, task, remote_url)));
        let paragraphs = [
            text::plain(summary).into_owned(),
            list("It also brings:", others.map(|&other| subject(board, other)).collect()),
            list("Checks that passed:", checks.iter().map(code).collect()),
            list("Proof:", brings.iter().flat_map(|&task| super::proof::lines_of(&board[task])).collect()),
            closings.join("\n"),
        ];
        let body = Vec::from_iter(paragraphs.into_iter().filter(|text| !text.is_empty())).join("\n\n");
        Description { title: subject(board, ix), body }
    }
}

/// A number alone would close whichever issue has it in the repository of the pull request.
fn closing(board: &Board, ix: TaskIx, remote_url: Option<&str>) -> Option<String> {
    board.mission_of(ix).source.as_ref().filter(|source| source.format == Format::GitHub)?;
    let number = &board[ix].item.as_ref()?.id;
    let words = board[ix].spec.context.iter().flat_map(|context| context.split_whitespace());
    let place = words.filter_map(|word| word.strip_suffix(&format!("/issues/{number}"))).next();
    let repository = place.and_then(|place| place.splitn(4, '/').nth(3));
    let is_elsewhere = |repository: &&str| {
        let ending = repository.to_lowercase();
        remote_url
            .is_some_and(|url| !url.to_lowercase().trim_end_matches('/').trim_end_matches(".git").ends_with(&ending))
    };
    Some(format!("Closes {}#{number}", repository.filter(is_elsewhere).unwrap_or_default()))
}
