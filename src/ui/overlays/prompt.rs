//! The box in which a person answers, sends back, or raises a budget.

use crate::base::error::Error;
use crate::base::text::counted;
use crate::base::units::parse_count;
use crate::board::away::{AssumptionId, Need};
use crate::board::mission::{Budget, Resource};
use crate::board::task::BlockKind;
use crate::board::{Board, MissionIx, TaskIx};
use crate::engine::command::{Assume, Command, Deny, MissionAction, Resolve, Retried, Retry, Unblock};
use crate::present::need::NeedWords;
use crate::ui::canvas::Canvas;
use crate::ui::commands::steer;
use crate::ui::component::{Context, Draft, Overlay, Request, Scene};
use crate::ui::effect::Effect;
use crate::ui::keys::Action;
use crate::ui::model::Model;
use crate::ui::parts::assumption;
use crate::ui::review::Notes;
use crate::ui::target::{Target, is_approvable};
use crate::ui::{textbox, widgets};
use crossterm::event::{KeyCode, KeyEvent};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;
use tui_textarea::TextArea;

const PAGE_LINES: isize = 3;

#[derive(Clone, Copy)]
pub enum PromptKind {
    /// With the sequence number of the block that is being answered.
    Answer(TaskIx, u64),
    /// The same for an open request: to refuse a permission, or to answer a question.
    Refuse(TaskIx, u64),
    AnswerRequest(TaskIx, u64),
    /// For an `ask` that the work has yet to reach.
    AnswerAhead(TaskIx),
    Correct(AssumptionId),
    Retry(TaskIx),
    Resolve(TaskIx),
    RevisePlan(MissionIx),
    RaiseBudget(Need, Resource),
}

impl PromptKind {
    /// The prompt that deals with `need`.
    pub fn of(need: Need, model: &Model) -> Option<PromptKind> {
        let board = &model.board;
        Some(match need {
            Need::Quiet(_) | Need::Outage(_) => return None,
            Need::Task(ix) if board.known_question(ix).is_some() => PromptKind::AnswerAhead(ix),
            Need::Task(ix) if board[ix].block().is_some() => PromptKind::Answer(ix, board[ix].since_seq),
            Need::Merge(ix) if board.can_send_back(board[ix].mission) => PromptKind::RevisePlan(board[ix].mission),
            Need::Task(ix) | Need::Merge(ix) => PromptKind::Retry(ix),
            Need::Request(ix) if board[ix].wanted_permission().is_some() => {
                PromptKind::Refuse(ix, board[ix].asked_seq())
            }
            Need::Request(ix) => PromptKind::AnswerRequest(ix, board[ix].asked_seq()),
            Need::Plan(ix) => PromptKind::RevisePlan(ix),
            Need::Assumption(id) => PromptKind::Correct(id),
            Need::TaskBudget(_) | Need::MissionBudget(_) => {
                let spent = need.spent_gauge(board, model.now);
                PromptKind::RaiseBudget(need, spent.map_or(Resource::Tokens, |gauge| gauge.resource))
            }
        })
    }

    fn need(self) -> Need {
        match self {
            PromptKind::Answer(ix, _)
            | PromptKind::AnswerAhead(ix)
            | PromptKind::Retry(ix)
            | PromptKind::Resolve(ix) => Need::Task(ix),
            PromptKind::Refuse(ix, _) | PromptKind::AnswerRequest(ix, _) => Need::Request(ix),
            PromptKind::RevisePlan(ix) => Need::Plan(ix),
            PromptKind::Correct(id) => Need::Assumption(id),
            PromptKind::RaiseBudget(need, _) => need,
        }
    }
}

/// The name that the text for `need` is kept under until it has been accepted.
pub fn draft_name(board: &Board, need: Need) -> String {
    match need {
        Need::Task(ix) | Need::Request(ix) | Need::Merge(ix) | Need::Quiet(ix) | Need::Outage(ix) => {
            board[ix].uuid.to_string()
        }
        Need::Assumption(id) => format!("assumption-{}", id.seq),
        Need::TaskBudget(ix) => format!("budget-{}", board[ix].uuid),
        Need::MissionBudget(ix) => format!("budget-{}", ix.0),
        Need::Plan(ix) => format!("plan-{}", ix.0),
    }
}

pub struct Prompt {
    kind: PromptKind,
    draft_name: String,
    editor: TextArea<'static>,
    /// As it was when the box opened: it must not change under the person's hands.
    question: String,
    options: Vec<String>,
    /// The notes on its changes, which go with the text.
    notes: Notes,
    /// What is left of their draft once they are sent.
    notes_sent: Option<(String, String)>,
    error: Option<String>,
    scroll: usize,
    /// What the person was doing when they turned to it, to be taken up again once it is answered.
    afterwards: Option<Action>,
    /// The answer is only assumed.
    is_provisional: bool,
}

impl Prompt {
    pub fn new(kind: PromptKind, model: &Model) -> Prompt {
        let draft_name = draft_name(&model.board, kind.need());
        let editor = match model.files.draft(&draft_name) {
            Some(text) => textbox::new(&textbox::pasted(&text)),
            None => {
                let spent = kind.need().spent_gauge(&model.board, model.now);
                textbox::suggesting(&spent.map(|gauge| gauge.proposal()).unwrap_or_default())
            }
        };
        let reviewed = match kind {
            PromptKind::Answer(ix, _) | PromptKind::Retry(ix) => Some(ix),
            _ => None,
        };
        let notes = reviewed.map(|ix| Notes::of(model, ix)).unwrap_or_default();
        let notes_sent = reviewed.filter(|_| !notes.is_empty()).map(|ix| notes.once_sent().as_draft(&model.board, ix));
        let mut prompt = Prompt {
            kind,
            notes,
            notes_sent,
            draft_name,
            editor,
            question: String::new(),
            options: Vec::new(),
            error: None,
            scroll: 0,
            afterwards: None,
            is_provisional: false,
        };
        prompt.read_question(model);
        prompt
    }

    pub fn followed_by(self, action: Action) -> Prompt {
        Prompt { afterwards: Some(action), ..self }
    }

    pub fn provisional(self, is_provisional: bool) -> Prompt {
        Prompt { is_provisional, ..self }
    }

    fn read_question(&mut self, model: &Model) {
        let need = self.kind.need();

        self.question = match self.kind {
            PromptKind::AnswerAhead(ix) => model.board.known_question(ix).unwrap_or_default(),
            _ if self.notes.is_empty() => need.text(&model.board, model.now),
            _ => self.notes.message(),
        };
        self.options = need.options(&model.board).to_vec();
    }

    fn text(&self) -> String {
        textbox::text_of(&self.editor)
    }

    /// Why sending failed, or why it would.
    fn warning(&self, board: &Board) -> Option<&str> {
        let is_stale = matches!(self.kind, PromptKind::Answer(ix, seen) | PromptKind::Refuse(ix, seen) | PromptKind::AnswerRequest(ix, seen) if board[ix].asked_seq() != seen);
        self.error.as_deref().or(is_stale.then_some("This question has been dealt with meanwhile. Your text is kept."))
    }

    /// Whether the view already shows the question, so that only the box need be drawn, in the room left for it.
    fn is_inline(&self, model: &Model, target: &Target) -> bool {
        let need = self.kind.need();
        target.shown_need == Some(need)
            && self.warning(&model.board).is_none()
            && !self.question.is_empty()
            && self.question == need.text(&model.board, model.now)
    }

    fn title(&self, board: &Board) -> String {
        let name = widgets::fit_name(&self.kind.need().name(board), 40);
        match self.kind {
            _ if self.is_provisional => format!("Assume an answer to {name}, to confirm later"),
            PromptKind::Correct(_) => format!("The right answer for {name}"),
            _ if !self.notes.is_empty() => {
                format!("Send {name} back with {}, and any more words", counted(self.notes.all.len(), "note"))
            }
            PromptKind::Answer(ix, _) if is_approvable(&board[ix]) => format!("Send {name} back with feedback"),
            PromptKind::Answer(ix, _) if board[ix].block_kind() == Some(BlockKind::NewRubric) => {
                "Keep the rubric, with any words for the coordinator".to_owned()
            }
            PromptKind::Answer(ix, _) if board[ix].block_kind() == Some(BlockKind::TakenOver) => {
                format!("Let {name} go on, with any words for it")
            }
            PromptKind::Answer(ix, _) if board[ix].is_stuck() => format!("Retry {name}, with a note"),
            PromptKind::Answer(..) | PromptKind::AnswerRequest(..) => format!("Answer to {name}"),
            PromptKind::AnswerAhead(_) => format!("Answer to {name}, before it asks"),
            PromptKind::Refuse(..) => format!("Refuse {name}, with any words for it"),
            PromptKind::Retry(ix) if board[ix].is_done() => format!("Send {name} back with feedback"),
            PromptKind::Retry(_) => format!("Retry {name}, with a note"),
            PromptKind::Resolve(_) => format!("Mark {name} done, with this result"),
            PromptKind::RevisePlan(ix) if board[ix].end.is_some() => {
                format!("Send the work of {name} back with a correction")
            }
            PromptKind::RevisePlan(_) => format!("Send the plan of {name} back with a correction"),
            PromptKind::RaiseBudget(_, resource) => format!("New total {} for {name}", resource.name()),
        }
    }

    fn command(&self, board: &Board) -> Result<Command, String> {
        let text = if self.notes.is_empty() {
            self.text()
        } else {
            format!("{}\n\n{}", self.text(), self.notes.message()).trim_start().to_owned()
        };
        let is_blank = text.trim().is_empty();
        let needs_words = match self.kind {
            PromptKind::Answer(ix, _) => is_approvable(&board[ix]) || !self.options.is_empty(),
            PromptKind::RevisePlan(_)
            | PromptKind::AnswerRequest(..)
            | PromptKind::AnswerAhead(_)
            | PromptKind::Correct(_) => true,
            _ => false,
        };
        if is_blank && needs_words {
            return Err("Write something first, or press Esc.".to_owned());
        }
        let context = if is_blank { None } else { Some(text.clone()) };
        Ok(match self.kind {
            PromptKind::Answer(ix, seen) | PromptKind::AnswerRequest(ix, seen) if self.is_provisional => {
                Assume { task: board.full_name(ix), answer: text, question: Some(seen) }.into()
            }
            PromptKind::AnswerAhead(ix) if self.is_provisional => {
                Assume { task: board.full_name(ix), answer: text, question: None }.into()
            }
            PromptKind::Correct(id) => {
                Unblock { task: board.full_name(id.task), context, question: Some(id.seq) }.into()
            }
            PromptKind::Refuse(ix, seen) => Deny { task: board.full_name(ix), context, question: Some(seen) }.into(),
            PromptKind::Answer(ix, seen) | PromptKind::AnswerRequest(ix, seen) => {
                Unblock { task: board.full_name(ix), context, question: Some(seen) }.into()
            }
            PromptKind::AnswerAhead(ix) => Unblock { task: board.full_name(ix), context, question: None }.into(),
            PromptKind::Retry(ix) => {
                Retry { tasks: Retried::Named(vec![board.full_name(ix)]), context, agent: None }.into()
            }
            PromptKind::Resolve(ix) => Resolve { task: board.full_name(ix), result: text }.into(),
            PromptKind::RevisePlan(ix) => steer(board, ix, MissionAction::Revise(text)),
            PromptKind::RaiseBudget(need, resource) => {
                let budget = match resource {
                    Resource::Tokens => Budget { tokens: Some(parse_count(&text)?), ..Budget::default() },
                    Resource::Cost => Budget { cost: Some(text.parse()?), ..Budget::default() },
                    Resource::Time => Budget { time: Some(text.parse()?), ..Budget::default() },
                };
                let task = need.task().map(|ix| board[ix].id.clone());
                steer(board, need.mission(board), MissionAction::Budget { task, budget })
            }
        })
    }

    /// Puts the next option in the box, unless that would overwrite the person's own words.
    fn cycle_options(&mut self) {
        let text = self.text();
        let next = match self.options.iter().position(|option| textbox::pasted(option) == text) {
            Some(current) => (current + 1) % self.options.len(),
            None if text.is_empty() => 0,
            None => return,
        };
        self.editor = textbox::new(&textbox::pasted(&self.options[next]));
    }

    fn scroll_question(&mut self, lines: isize, context: &Context) -> Vec<Request> {
        if self.is_inline(context.model, &context.target) {
            return vec![Request::ScrollView(lines)];
        }
        self.scroll = self.scroll.saturating_add_signed(lines);
        Vec::new()
    }

    fn draw_box(&self, buffer: &mut Buffer, area: Rect, title: String, model: &Model) {
        let accent = model.theme.accent;
        let inside = widgets::panel(buffer, area, Span::styled(title, accent.bold()), accent);
        textbox::draw(buffer, inside, &self.editor);
    }

    fn draw_with_question(&mut self, buffer: &mut Buffer, area: Rect, model: &Model) {
        let Model { board, theme, .. } = model;
        let mut lines = match self.kind {
            PromptKind::Correct(id) => assumption::in_full(model, id),
            PromptKind::Refuse(..) => widgets::plain_lines(&self.question, Style::new()),
            _ => widgets::markdown(&self.question, theme),
        };
        let title = self.kind.need().task().and_then(|ix| board.own_title(ix)).filter(|title| *title != self.question);
        lines.splice(..0, title.map(|title| Line::styled(title, Style::new().bold())));
        for option in &self.options {
            lines.push(Line::styled(format!("  • {}", widgets::fit(option, 200)), theme.muted));
        }
        let width = area.width.saturating_sub(4).min(96);
        let question_rows = widgets::paragraph(lines.clone()).line_count(width.saturating_sub(4));
        let warning = widgets::paragraph(widgets::plain_lines(self.warning(board).unwrap_or(""), theme.error()));
        let warning_rows = warning.line_count(width.saturating_sub(4)).min(4);
        let box_rows = self.editor.lines().len().clamp(4, 10) + 2;
        let frame = widgets::centred(area, width, question_rows + warning_rows + box_rows + 2);
        let inside =
            widgets::panel(buffer, frame, Span::styled(self.title(board), theme.warning().bold()), theme.warning());
        let [question_area, warning_area, box_area] = Layout::vertical([
            Constraint::Fill(1),
            Constraint::Length(warning_rows as u16),
            Constraint::Length(box_rows as u16),
        ])
        .areas(inside);
        warning.render(warning_area, buffer);
        widgets::scrolled(buffer, question_area, lines, &mut self.scroll, theme);
        self.draw_box(buffer, box_area, String::new(), model);
    }
}

impl Overlay for Prompt {
    fn key(&mut self, key: KeyEvent, _: Option<Action>, context: &mut Context) -> Vec<Request> {
        self.error = None;
        match key.code {
            _ if textbox::is_new_line(key) => self.editor.insert_newline(),
            _ if textbox::is_ctrl(key, 'o') => return vec![Request::Effect(Effect::Edit(self.text()))],
            KeyCode::Esc if self.text().is_empty() => return vec![Request::CloseOverlay],
            KeyCode::Esc => return vec![Request::CloseOverlay, Request::Info("the draft is kept".to_owned())],
            KeyCode::Tab if !self.options.is_empty() => self.cycle_options(),
            KeyCode::PageDown => return self.scroll_question(PAGE_LINES, context),
            KeyCode::PageUp => return self.scroll_question(-PAGE_LINES, context),
            KeyCode::Enter => match self.command(&context.model.board) {
                Ok(command) => return vec![Request::Submit(command), Request::MoveOn],
                Err(fault) => self.error = Some(fault),
            },
            _ => textbox::edit_line(&mut self.editor, key),
        }
        Vec::new()
    }

    fn draw(&mut self, canvas: &mut Canvas, body: Rect, footer: Rect, scene: &Scene) {
        if !self.is_inline(scene.model, &scene.target) {
            self.draw_with_question(canvas.buffer, body, scene.model);
        } else if let Some(area) = canvas.answer_area {
            self.draw_box(canvas.buffer, area, self.title(&scene.model.board), scene.model);
        }
        let mut hints = vec![("Enter", "send"), ("Ctrl-J", "new line"), ("Ctrl-O", "$EDITOR")];
        if !self.options.is_empty() {
            hints.push(("Tab", "option"));
        }
        hints.insert(if footer.width < 60 { 1 } else { hints.len() }, ("Esc", "keep draft"));
        widgets::put(canvas.buffer, footer, 0, widgets::hints(&hints, &scene.model.theme));
    }

    fn dims_view(&self, scene: &Scene) -> bool {
        !self.is_inline(scene.model, &scene.target)
    }

    fn answer_lines(&self) -> Option<usize> {
        Some(self.editor.lines().len())
    }

    fn text_box(&mut self) -> Option<&mut TextArea<'static>> {
        Some(&mut self.editor)
    }

    fn draft(&self) -> Option<Draft> {
        Some(Draft { name: self.draft_name.clone(), text: self.text() })
    }

    fn accepted(&self) -> Vec<Request> {
        let notes = self.notes_sent.clone().map(|(name, text)| Request::SaveDraft(Draft { name, text }));
        notes
            .into_iter()
            .chain([Request::DiscardDraft(self.draft_name.clone())])
            .chain(self.afterwards.map(Request::Perform))
            .collect()
    }

    /// The text stays. If the task now asks something else, that is shown, to be answered afresh.
    fn refused(&mut self, error: Error, model: &Model) -> Vec<Request> {
        if let PromptKind::Answer(ix, seen) = &mut self.kind
            && model.board[*ix].block().is_some()
        {
            *seen = model.board[*ix].since_seq;
            self.read_question(model);
        }
        self.error = Some(format!("{}. Your text is kept.", error.message));
        Vec::new()
    }
}
