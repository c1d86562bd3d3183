//! What GitHub says of a pull request, in the board's terms.

use crate::base::text;
use crate::board::merging::pull::{Comment, PullChecks, PullReview, PullState, Standing};
use serde::Deserialize;
use serde_json::Value;

const MOST_COMMENT_BYTES: usize = 8000;

pub struct Report {
    pub state: PullState,
    pub head: String,
    pub base: String,
    pub merge_commit: Option<String>,
    pub has_conflict: bool,
    pub checks: PullChecks,
    /// The jobs that fail here, and not on the base.
    pub failed: Vec<Job>,
    pub failed_on_base: Vec<String>,
    pub review: PullReview,
    pub comments: Vec<Comment>,
}

pub struct Job {
    pub name: String,
    /// Only a job of GitHub's own has a log to be had by it.
    pub(super) id: Option<u64>,
    pub(super) summary: String,
    result: PullChecks,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Pull {
    state: Word,
    head_ref_oid: String,
    base_ref_name: String,
    mergeable: Word,
    review_decision: Option<Word>,
    merge_commit: Option<Commit>,
    latest_opinionated_reviews: Option<List<Opinion>>,
    commits: List<PullCommit>,
    base_ref: Option<Base>,
    comments: List<Written>,
    reviews: Option<List<Review>>,
    review_threads: List<Thread>,
}

/// The values of GitHub's enums that decide anything.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Word {
    Merged,
    Closed,
    Conflicting,
    Approved,
    ChangesRequested,
    Commented,
    Pending,
    Completed,
    Success,
    Neutral,
    Skipped,
    Failure,
    StartupFailure,
    TimedOut,
    Error,
    Owner,
    Member,
    Collaborator,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct List<T> {
    nodes: Vec<T>,
    page_info: Option<PageInfo>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
}

#[derive(Deserialize)]
struct Opinion {
    state: Word,
}

#[derive(Deserialize)]
struct PullCommit {
    commit: Commit,
}

#[derive(Deserialize)]
struct Base {
    target: Option<Commit>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Commit {
    oid: Option<String>,
    status_check_rollup: Option<Rollup>,
}

#[derive(Deserialize)]
struct Rollup {
    contexts: List<Context>,
}

#[derive(Deserialize)]
#[serde(tag = "__typename", rename_all_fields = "camelCase")]
enum Context {
    CheckRun {
        name: String,
        status: Word,
        conclusion: Option<Word>,
        database_id: Option<u64>,
        summary: Option<String>,
    },
    #[serde(rename = "StatusContext")]
    Status {
        context: String,
        state: Word,
        description: Option<String>,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Written {
    id: String,
    body: String,
    author_association: Word,
    viewer_did_author: bool,
    author: Option<Author>,
}

#[derive(Deserialize)]
struct Author {
    #[serde(rename = "__typename")]
    kind: String,
    login: String,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Verdict {
    state: Word,
    author_can_push_to_repository: bool,
}

#[derive(Deserialize)]
struct Review {
    #[serde(flatten)]
    written: Written,
    #[serde(flatten)]
    verdict: Verdict,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Thread {
    is_resolved: bool,
    path: String,
    line: Option<u32>,
    original_line: Option<u32>,
    comments: List<Note>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Note {
    #[serde(flatten)]
    written: Written,
    pull_request_review: Option<Verdict>,
}

impl Context {
    fn job(&self) -> Job {
        let (name, id, summary, ending) = match self {
            Context::CheckRun { name, status, conclusion, database_id, summary } => {
                (name, *database_id, summary, conclusion.filter(|_| *status == Word::Completed))
            }
            Context::Status { context, state, description } => (context, None, description, Some(*state)),
        };
        let result = match ending {
            Some(Word::Success | Word::Neutral | Word::Skipped) => PullChecks::Passed,
            Some(Word::Failure | Word::StartupFailure | Word::TimedOut | Word::Error) => PullChecks::Failed,
            // One that was cancelled or waits for a person has not passed, and says nothing against the work.
            _ => PullChecks::Pending,
        };
        Job { name: text::gist(name, 200), id, summary: summary.clone().unwrap_or_default(), result }
    }
}

impl Commit {
    fn jobs(&self) -> Vec<Job> {
        self.status_check_rollup.iter().flat_map(|rollup| &rollup.contexts.nodes).map(Context::job).collect()
    }

    fn has_unread_jobs(&self) -> bool {
        self.status_check_rollup.iter().flat_map(|rollup| &rollup.contexts.page_info).any(|info| info.has_next_page)
    }
}

impl Written {
    /// `review` is the one that it is part of.
    fn comment(&self, review: Option<Verdict>, trusted: &[String]) -> Comment {
        let author = match &self.author {
            // Anybody could take a program's name without that ending.
            Some(Author { kind, login }) if kind == "Bot" => format!("{login}[bot]"),
            Some(author) => author.login.clone(),
            None => "a deleted account".to_owned(),
        };
        let belongs = matches!(self.author_association, Word::Owner | Word::Member | Word::Collaborator);
        let standing = match review {
            Some(review) if belongs && review.author_can_push_to_repository => Standing::Writer,
            Some(_) if trusted.iter().any(|name| name.eq_ignore_ascii_case(&author)) => Standing::Named,
            _ => Standing::Other,
        };
        let mut text = text::plain(text::head(self.body.trim(), MOST_COMMENT_BYTES)).into_owned();
        if self.body.trim().len() > MOST_COMMENT_BYTES {
            text.push_str(" [cut]");
        }
        Comment { id: self.id.clone(), author, standing, path: None, line: None, text }
    }
}

impl Pull {
    fn review(&self) -> PullReview {
        let is_said = |word| self.latest_opinionated_reviews.iter().flat_map(|it| &it.nodes).any(|it| it.state == word);
        // Only a repository that requires reviews gives a decision.
        match self.review_decision {
            Some(Word::Approved) => PullReview::Approved,
            Some(Word::ChangesRequested) => PullReview::ChangesRequested,
            None if is_said(Word::ChangesRequested) => PullReview::ChangesRequested,
            None if is_said(Word::Approved) => PullReview::Approved,
            _ => PullReview::None,
        }
    }

    /// Those that ask for something: no approval, no review that is still being written, no resolved thread.
    fn comments(&self, trusted: &[String]) -> Vec<Comment> {
        let reviews = self.reviews.iter().flat_map(|reviews| &reviews.nodes);
        let asking = reviews.filter(|review| matches!(review.verdict.state, Word::ChangesRequested | Word::Commented));
        let mut comments = Vec::from_iter(asking.map(|review| review.written.comment(Some(review.verdict), trusted)));
        for thread in self.review_threads.nodes.iter().filter(|thread| !thread.is_resolved) {
            let is_out = |note: &&Note| note.pull_request_review.is_none_or(|review| review.state != Word::Pending);
            comments.extend(thread.comments.nodes.iter().filter(is_out).map(|note| Comment {
                path: Some(text::gist(&thread.path, 400)),
                line: thread.line.or(thread.original_line),
                ..note.written.comment(note.pull_request_review, trusted)
            }));
        }
        let talk = self.comments.nodes.iter().filter(|written| !written.viewer_did_author);
        comments.extend(talk.map(|written| written.comment(None, trusted)));
        comments.retain(|comment| !comment.text.is_empty());
        comments
    }
}

impl Report {
    pub(super) fn of(answer: Value, trusted: &[String]) -> serde_json::Result<Report> {
        let pull: Pull = serde_json::from_value(answer)?;
        let last = pull.commits.nodes.last().map(|node| &node.commit);
        let head = last.filter(|commit| commit.oid.as_ref() == Some(&pull.head_ref_oid));
        let jobs = head.map(Commit::jobs).unwrap_or_default();
        let has = |result| jobs.iter().any(|job| job.result == result);
        let checks = match () {
            () if has(PullChecks::Failed) => PullChecks::Failed,
            () if has(PullChecks::Pending) || head.is_none_or(Commit::has_unread_jobs) => PullChecks::Pending,
            () if jobs.is_empty() => PullChecks::Unknown,
            () => PullChecks::Passed,
        };
        let on_base = pull.base_ref.iter().flat_map(|base| &base.target).flat_map(Commit::jobs);
        let on_base = Vec::from_iter(on_base.filter(|job| job.result == PullChecks::Failed).map(|job| job.name));
        let (inherited, failed): (Vec<Job>, Vec<Job>) = jobs
            .into_iter()
            .filter(|job| job.result == PullChecks::Failed)
            .partition(|job| on_base.contains(&job.name));
        Ok(Report {
            state: match pull.state {
                Word::Merged => PullState::Merged,
                Word::Closed => PullState::Closed,
                _ => PullState::Open,
            },
            review: pull.review(),
            comments: pull.comments(trusted),
            has_conflict: pull.mergeable == Word::Conflicting,
            merge_commit: pull.merge_commit.and_then(|commit| commit.oid),
            head: pull.head_ref_oid,
            base: pull.base_ref_name,
            checks,
            failed,
            failed_on_base: inherited.into_iter().map(|job| job.name).collect(),
        })
    }
}
