//! The inbox in words and as JSON, with the commands that deal with each item.

use super::forecast::{GainView, GainWords};
use super::merge::{Stoppage, merge_verbs, stranded_words};
use super::quiet::QuietWords;
use super::request::RequestView;
use super::why::Explainer;
use super::words::{BlockWords, ProductWords};
use crate::base::text::{counted, head, listed, shell_word};
use crate::base::units::Time;
use crate::board::away::inbox::{Item, Need};
use crate::board::merging::merge::MergeState;
use crate::board::mission::budget::Gauge;
use crate::board::task::block::{Block, BlockKind};
use crate::board::{Board, MissionIx, State, Status, TaskIx};
use crate::engine::forecast::Outlook;
use crate::output::product::Product;
use extend::ext;
use serde::Serialize;

const QUOTE_BYTES: usize = 2000;

#[ext(name = NeedWords)]
pub impl Need {
    fn kind(self, board: &Board) -> &'static str {
        match self {
            Need::TaskBudget(_) | Need::MissionBudget(_) => "budget",
            Need::Plan(_) => "plan",
            Need::Merge(_) => "merge",
            Need::Quiet(_) => "quiet",
            Need::Request(ix) => board[ix].request().map_or("permission", |open| open.request.asked.kind()),
            Need::Task(ix) => match board[ix].block_kind() {
                None => "failure",
                Some(BlockKind::Question | BlockKind::Ask) => "question",
                Some(BlockKind::Launch) => "launch",
                Some(BlockKind::Review) => "review",
                Some(BlockKind::NeedsWork) => "needs_work",
                Some(BlockKind::Breach) => "breach",
                Some(BlockKind::Deferred) => "deferred",
                Some(BlockKind::NewRubric) => "rubric",
                Some(BlockKind::TakenOver) => "takeover",
            },
        }
    }

    /// What follows its name in a sentence.
    fn headline(self, board: &Board) -> &'static str {
        match self {
            Need::TaskBudget(_) | Need::MissionBudget(_) => "has spent its budget",
            Need::Plan(_) => "has a plan to approve",
            Need::Merge(ix) if board[ix].merge() == &MergeState::Unmerged => "is ready to merge",
            Need::Merge(ix) if board[ix].merge().is_in_queue() => "waits to be merged",
            Need::Merge(_) => "could not be merged",
            Need::Request(ix) if board[ix].wanted_permission().is_some() => "asks permission",
            Need::Request(_) => "asks",
            Need::Quiet(_) => "is quiet",
            Need::Task(ix) if board[ix].wanted_permission().is_some() => "stopped",
            Need::Task(ix) => match board[ix].block_kind() {
                None => "failed",
                Some(BlockKind::Question | BlockKind::Ask) => "asks",
                Some(BlockKind::Launch) => "cannot start",
                Some(BlockKind::Review) => "awaits review",
                Some(BlockKind::NeedsWork) => "asks for changes",
                Some(BlockKind::Breach) => "went out of bounds",
                Some(BlockKind::Deferred) => "was put off",
                Some(BlockKind::TakenOver) => "is taken over",
                Some(BlockKind::NewRubric) => "has a rubric to decide on",
            },
        }
    }

    /// The question, the error, or what is asked of the person.
    fn text(self, board: &Board, now: Time) -> String {
        match self {
            Need::Task(ix) => match &board[ix].state {
                State::Blocked(block) => block.to_string(),
                State::Failed(fault) => fault.to_string(),
                _ => String::new(),
            },
            Need::Merge(ix) => match board[ix].merge() {
                MergeState::Stopped(request, problem) => Stoppage(request, problem).to_string(),
                merge if merge.is_in_queue() => stranded_words(board),
                _ => board[ix].product.as_deref().map(Product::gist).unwrap_or_default(),
            },
            Need::Request(ix) => board[ix].request().map(|open| open.request.asked.to_string()).unwrap_or_default(),
            Need::Quiet(ix) => board[ix].quiet_words(now).unwrap_or_default(),
            Need::Plan(ix) => format!("The coordinator proposes {}.", counted(board.proposal(ix).len(), "task")),
            _ => format!(
                "The budget is spent: {}.",
                self.spent_gauge(board, now).map(Gauge::summary).unwrap_or_default()
            ),
        }
    }

    /// What it is about, in a line that does not repeat its headline.
    fn point(self, board: &Board, now: Time) -> String {
        match self {
            Need::Task(ix) => match board[ix].block() {
                Some(Block::Review) => board[ix].product.as_deref().map(Product::gist).unwrap_or_default(),
                Some(block) => block.point(),
                None => super::failure::point(&self.text(board, now)),
            },
            Need::Merge(ix) if board[ix].merge() != &MergeState::Unmerged => {
                super::failure::point(&self.text(board, now))
            }
            Need::Merge(_) | Need::Quiet(_) => self.text(board, now),
            Need::Request(ix) => board[ix].request().map(|open| open.request.asked.point()).unwrap_or_default(),
            Need::Plan(ix) => counted(board.proposal(ix).len(), "task"),
            Need::TaskBudget(_) | Need::MissionBudget(_) => {
                self.spent_gauge(board, now).map(Gauge::summary).unwrap_or_default()
            }
        }
    }

    /// The commands that deal with it, the likeliest first.
    fn commands(self, board: &Board, now: Time) -> Vec<String> {
        let name = shell_word(&self.name(board)).into_owned();
        let mission = shell_word(&board[self.mission(board)].name);
        let raise =
            self.spent_gauge(board, now).map(|gauge| format!("--{} {}", gauge.resource.name(), gauge.proposal()));
        let raise = raise.unwrap_or_default();
        let verbs = match self {
            Need::Plan(_) => {
                vec![format!("mission approve {name}"), format!("mission revise {name} --context \"CORRECTION\"")]
            }
            Need::Merge(ix) => merge_verbs(board, ix),
            Need::Quiet(ix) => {
                let tell = board[ix].spec.agent().map(|_| format!("tell {name} \"TEXT\" --interrupt"));
                [format!("logs {name}")].into_iter().chain(tell).chain([format!("cancel {name}")]).collect()
            }
            Need::Request(ix) if board[ix].wanted_permission().is_some() => vec![
                format!("approve {name} --request {}", board[ix].asked_seq()),
                format!("approve {name} --request {} --always", board[ix].asked_seq()),
                format!("deny {name} --context \"REASON\""),
            ],
            Need::Request(_) => vec![format!("unblock {name} --context \"ANSWER\"")],
            Need::Task(ix) if board[ix].wanted_permission().is_some() => {
                vec![format!("unblock {name} --context \"ANSWER\""), format!("approve {name}")]
            }
            Need::MissionBudget(_) => vec![format!("mission budget {name} {raise}")],
            Need::TaskBudget(ix) => {
                vec![format!("mission budget {mission} --task {} {raise}", shell_word(&board[ix].id))]
            }
            Need::Task(ix) => match board[ix].block_kind() {
                None => vec![format!("retry {name}"), format!("logs {name}"), format!("cancel {name}")],
                Some(BlockKind::Question | BlockKind::Ask) => {
                    let hand_over = board[ix].is_reconciliation().then(|| format!("retry {name} --agent AGENT"));
                    [format!("unblock {name} --context \"ANSWER\"")].into_iter().chain(hand_over).collect()
                }
                Some(BlockKind::TakenOver) => {
                    vec![format!("unblock {name}"), format!("approve {name}"), format!("takeover {name}")]
                }
                Some(BlockKind::NewRubric) => {
                    vec![format!("mission amend {mission} --accept"), format!("mission amend {mission} --reject")]
                }
                Some(BlockKind::Launch | BlockKind::Deferred) => {
                    vec![format!("unblock {name}"), format!("cancel {name}")]
                }
                Some(BlockKind::Review | BlockKind::Breach) => {
                    let diff = board[ix].spec.in_worktree().then(|| format!("diff {name}"));
                    diff.into_iter()
                        .chain([format!("approve {name}"), format!("unblock {name} --context \"FEEDBACK\"")])
                        .collect()
                }
                Some(BlockKind::NeedsWork) => {
                    let authors =
                        board.authors(ix).into_iter().map(|author| shell_word(&board.name(author)).into_owned());
                    let retry = authors.map(|author| format!("retry {author} --context \"FINDINGS\""));
                    retry.chain([format!("approve {name}")]).collect()
                }
            },
        };
        verbs.into_iter().map(|verb| format!("dagboard {verb}")).collect()
    }
}

#[ext(name = InboxWords)]
pub impl Board {
    /// `fix (claude, after test): Mend the parser`
    fn outline(&self, ix: TaskIx) -> String {
        let task = &self[ix];
        let parents = crate::base::text::listed(task.parents.iter().map(|&parent| &self[parent].id), 12);
        let after = if parents.is_empty() { parents } else { format!(", after {parents}") };
        let what = Some(task.title().to_owned())
            .filter(|title| *title != task.id)
            .or(task.spec.command_line())
            .unwrap_or_default();
        format!("{} ({}{after}): {}", task.id, task.spec.worker(), crate::base::text::gist(&what, 100))
    }

    /// What approving the task allows, beyond what its outline says. Commands are never cut.
    fn particulars(&self, ix: TaskIx) -> Vec<String> {
        let spec = &self[ix].spec;
        let outline = self.outline(ix);
        let unsaid = |text: String| if outline.contains(&text) { String::new() } else { text };
        let fields = [
            ("goal", unsaid(head(spec.goal.as_deref().unwrap_or(""), QUOTE_BYTES).to_owned())),
            ("runs", unsaid(spec.command_line().unwrap_or_default())),
            ("edits", spec.edits.join(", ")),
            ("checks", spec.verify.iter().chain(&spec.artifacts).cloned().collect::<Vec<_>>().join("; ")),
        ];
        fields
            .into_iter()
            .filter(|(_, text)| !text.is_empty())
            .map(|(label, text)| format!("{label}: {}", text.replace('\n', " ⏎ ")))
            .collect()
    }
}

#[derive(Serialize)]
pub struct ItemView {
    kind: &'static str,
    /// Null for what concerns a whole mission.
    id: Option<String>,
    mission: String,
    status: Option<Status>,
    why: Option<String>,
    question: String,
    options: Vec<String>,
    request: Option<RequestView>,
    holds_up: usize,
    /// What would run if it were dealt with. Null where that is not worked out.
    frees: Option<GainView>,
    commands: Vec<String>,
}

impl ItemView {
    pub fn new(
        board: &Board,
        &Item { need, holds_up }: &Item,
        outlook: Option<&Outlook>,
        explainer: &mut Explainer,
        now: Time,
    ) -> ItemView {
        ItemView {
            kind: need.kind(board),
            id: need.task().map(|ix| board[ix].id.clone()),
            mission: board[need.mission(board)].name.clone(),
            status: need.task().map(|ix| board[ix].status()),
            why: need.task().and_then(|ix| explainer.of(board, ix, now)),
            question: need.text(board, now),
            options: need.task().map(|ix| board[ix].options().to_vec()).unwrap_or_default(),
            request: need.task().and_then(|ix| board[ix].request()).map(RequestView::from),
            holds_up,
            frees: outlook.and_then(|outlook| outlook.gains.get(&need)).map(|&gain| gain.into()),
            commands: need.commands(board, now),
        }
    }
}

/// What needs a person, and the commands to type next.
pub fn item_story(board: &Board, item: &Item, outlook: Option<&Outlook>, now: Time) -> String {
    let need = item.need;
    let weight =
        if item.holds_up > 0 { format!(" (holds up {})", counted(item.holds_up, "task")) } else { String::new() };
    let mut lines = vec![format!("{} {}{weight}", need.name(board), need.headline(board))];
    let text = need.text(board, now);
    // Nobody should grant what they have seen only part of.
    let quote = if matches!(need, Need::Request(_)) { &text } else { head(&text, QUOTE_BYTES) };
    lines.extend(quote.lines().chain((quote.len() < text.len()).then_some("…")).map(|line| format!("    {line}")));
    lines.extend(need.task().into_iter().flat_map(|ix| board[ix].options()).map(|option| format!("    - {option}")));
    if let Need::Plan(mission) = need {
        for ix in board.proposal(mission).into_iter().take(50) {
            lines.push(format!("    - {}", board.outline(ix)));
            lines.extend(board.particulars(ix).into_iter().map(|line| format!("        {line}")));
        }
    }
    lines.extend(
        outlook
            .and_then(|outlook| outlook.gains.get(&need)?.summary())
            .map(|gain| format!("  Dealing with it {gain}.")),
    );
    lines.extend(need.commands(board, now).into_iter().map(|command| format!("  $ {command}")));
    lines.join("\n")
}

pub fn stranding_story(board: &Board, cancelled: TaskIx) -> String {
    let name = board.name(cancelled);
    let waiting = listed(board.dependents(&[cancelled]).iter().map(|&ix| &board[ix].id), 5);
    format!(
        "{name} was cancelled, which strands {waiting}\n  $ dagboard retry {0}\n  $ dagboard cancel {0} --cascade",
        shell_word(&name)
    )
}

/// What of a mission waits because a person said so, each with the command that lets it go.
pub fn waiting_stories(board: &Board, ix: MissionIx) -> Vec<String> {
    let mission = &board[ix];
    let paused = board.is_paused_with_work(ix).then(|| {
        format!(
            "{} is paused, with {} to do\n  $ dagboard mission resume {}",
            mission.name,
            counted(board.unfinished(ix), "task"),
            shell_word(&mission.name)
        )
    });
    let held = board.held_in(ix).first().map(|&first| {
        let names = crate::base::text::listed(board.held_in(ix).iter().map(|&task| board.name(task)), 5);
        format!("on hold: {names}\n  $ dagboard release {}", shell_word(&board.name(first)))
    });
    paused.into_iter().chain(held).collect()
}
