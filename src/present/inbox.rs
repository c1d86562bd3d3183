//! The inbox in words and as JSON.

use super::assumption::{self, StakeView};
use super::forecast::{GainView, GainWords};
use super::need::NeedWords;
use super::request::RequestView;
use super::why::Explainer;
use crate::base::text::{counted, head, listed, shell_word};
use crate::base::units::Time;
use crate::board::away::{Item, Need, NeedKind};
use crate::board::plans::{MergeWhen, TaskSpec};
use crate::board::{Board, MissionIx, Status, TaskIx};
use crate::engine::forecast::Outlook;
use extend::ext;
use serde::Serialize;

const QUOTE_BYTES: usize = 2000;

#[ext(pub, name = InboxWords)]
impl Board {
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
            ("works", if spec.is_ask() { String::new() } else { terms(self, spec) }),
        ];
        fields
            .into_iter()
            .filter(|(_, text)| !text.is_empty())
            .map(|(label, text)| format!("{label}: {}", text.replace('\n', " ⏎ ")))
            .collect()
    }
}

/// `in a worktree; checks: cargo test; you review it`
fn terms(board: &Board, spec: &TaskSpec) -> String {
    let place = if spec.in_worktree() { "in a worktree" } else { "in the shared folder" };
    let checks = [board.setup.rules.defaults.shown_commands(spec), spec.artifacts.clone()].concat();
    let checks = if checks.is_empty() { "no checks".to_owned() } else { format!("checks: {}", checks.join("; ")) };
    let review = match (spec.review, spec.review_before_merge && spec.in_worktree()) {
        (true, _) => "you review it",
        (false, true) => "you review it with the mission's work, before the merge",
        (false, false) => "no review",
    };
    let merge = match spec.merge {
        MergeWhen::Manual => "",
        MergeWhen::Auto => "; merges itself",
        MergeWhen::Pr => "; opens a pull request",
    };
    format!("{place}; {checks}; {review}{merge}")
}

#[derive(Serialize)]
pub struct ItemView {
    kind: &'static str,
    /// Null for what concerns a whole mission.
    id: Option<String>,
    title: Option<String>,
    mission: String,
    status: Option<Status>,
    why: Option<String>,
    question: String,
    options: Vec<String>,
    request: Option<RequestView>,
    assumption: Option<StakeView>,
    holds_up: usize,
    /// What would run if it were dealt with. Null where that is not worked out.
    frees: Option<GainView>,
    commands: Vec<String>,
    /// The project's path, in the inbox of all boards.
    #[serde(skip_serializing_if = "Option::is_none")]
    board: Option<String>,
}

impl ItemView {
    pub fn new(
        board: &Board,
        &Item { need, holds_up }: &Item,
        outlook: Option<&Outlook>,
        explainer: &mut Explainer,
        now: Time,
    ) -> ItemView {
        let assumed = if let Need::Assumption(id) = need { Some(id) } else { None };
        ItemView {
            kind: need.kind(board),
            id: need.task().map(|ix| board[ix].id.clone()),
            title: need.task().map(|ix| board.filled_title(ix)),
            mission: board[need.mission(board)].name.clone(),
            status: need.task().map(|ix| board[ix].status()),
            why: need.task().and_then(|ix| explainer.of(board, ix, now)),
            question: need.text(board, now),
            options: need.options(board).to_vec(),
            request: need
                .task()
                .filter(|_| assumed.is_none())
                .and_then(|ix| board[ix].request())
                .map(RequestView::from),
            assumption: assumed.and_then(|id| StakeView::new(board, id, now)),
            holds_up,
            frees: outlook.and_then(|outlook| outlook.gains.get(&need)).map(|&gain| gain.into()),
            commands: need.commands(board, now),
            board: None,
        }
    }

    /// With commands that work from any folder.
    pub fn on_board(self, root: &str) -> ItemView {
        let placed = |command: &String| command.replacen("dagboard", &format!("dagboard -C {}", shell_word(root)), 1);
        ItemView { commands: self.commands.iter().map(placed).collect(), board: Some(root.to_owned()), ..self }
    }
}

/// What needs a person, and the commands to type next.
pub fn item_story(board: &Board, item: &Item, outlook: Option<&Outlook>, now: Time) -> String {
    let need = item.need;
    let weight =
        if item.holds_up > 0 { format!(" (holds up {})", counted(item.holds_up, "task")) } else { String::new() };
    let headline = if matches!(need, Need::Assumption(_)) { "assumed an answer" } else { need.headline(board) };
    let mut lines = vec![format!("{} {headline}{weight}", need.name(board))];
    let text = need.text(board, now);
    lines.extend(need.title(board, now).map(|title| format!("  {title}")));
    // Nobody should grant what they have seen only part of.
    let is_decided_on =
        matches!(need, Need::Request(_)) || need.task().is_some_and(|ix| board[ix].pull_need().is_some());
    let quote = if is_decided_on { &text } else { head(&text, QUOTE_BYTES) };
    lines.extend(quote.lines().chain((quote.len() < text.len()).then_some("…")).map(|line| format!("    {line}")));
    lines.extend(need.options(board).iter().map(|option| format!("    - {option}")));
    if let Need::Assumption(id) = need {
        let answer = board.assumption(id).map(|it| format!("Assumed: {}", head(&it.guess.answer, QUOTE_BYTES)));
        let all = Vec::from_iter(answer.into_iter().chain(assumption::stakes(board, id, now))).join("\n");
        lines.extend(all.lines().map(|line| format!("  {line}")));
    }
    let reviewed = need.task().filter(|_| need.class(board) == NeedKind::Review);
    lines
        .extend(reviewed.into_iter().flat_map(|ix| assumption::behind(board, ix)).map(|it| format!("  Assumed: {it}")));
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
