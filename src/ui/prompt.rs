//! The box in which a person answers, sends back, or raises a budget.

use super::app::{Effect, Overlay};
use super::{App, textbox, widgets};
use crate::base::units::{Time, parse_count};
use crate::board::block::BlockKind;
use crate::board::budget::{Budget, Resource};
use crate::board::inbox::Need;
use crate::board::{Board, MissionIx, TaskIx};
use crate::engine::command::{Command, MissionAction, Retried};
use crossterm::event::{KeyCode, KeyEvent};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;
use tui_textarea::TextArea;

#[derive(Clone, Copy)]
pub enum Purpose {
    /// With the sequence number of the block that is being answered.
    Answer(TaskIx, u64),
    Retry(TaskIx),
    Resolve(TaskIx),
    Revise(MissionIx),
    Raise(Need, Resource),
}

impl Purpose {
    pub fn of(need: Need, board: &Board, now: Time) -> Purpose {
        match need {
            Need::Task(ix) if board[ix].block().is_some() => Purpose::Answer(ix, board[ix].since_seq),
            Need::Task(ix) => Purpose::Retry(ix),
            Need::Plan(ix) => Purpose::Revise(ix),
            _ => Purpose::Raise(need, need.spent_gauge(board, now).map_or(Resource::Tokens, |gauge| gauge.resource)),
        }
    }

    fn need(self) -> Need {
        match self {
            Purpose::Answer(ix, _) | Purpose::Retry(ix) | Purpose::Resolve(ix) => Need::Task(ix),
            Purpose::Revise(ix) => Need::Plan(ix),
            Purpose::Raise(need, _) => need,
        }
    }
}

pub struct Prompt {
    purpose: Purpose,
    /// The name that its text is kept under until it has been accepted.
    pub draft: String,
    pub editor: TextArea<'static>,
    /// As it was when the box opened: it must not change under the person's hands.
    question: String,
    options: Vec<String>,
    error: Option<String>,
    scroll: usize,
}

pub fn draft_name(board: &Board, need: Need) -> String {
    match need {
        Need::Task(ix) => board[ix].uuid.to_string(),
        Need::TaskBudget(ix) => format!("budget-{}", board[ix].uuid),
        Need::MissionBudget(ix) => format!("budget-{}", ix.0),
        Need::Plan(ix) => format!("plan-{}", ix.0),
    }
}

impl Prompt {
    fn read_question(&mut self, board: &Board, now: Time) {
        let need = self.purpose.need();
        self.question = need.text(board, now);
        self.options =
            need.task().and_then(|ix| board[ix].block()).map(|block| block.options().to_vec()).unwrap_or_default();
    }

    /// The text stays. If the task now asks something else, that is shown, to be answered afresh.
    pub fn refused(&mut self, cause: String, board: &Board, now: Time) {
        if let Purpose::Answer(ix, seen) = &mut self.purpose
            && board[*ix].block().is_some()
        {
            *seen = board[*ix].since_seq;
            self.read_question(board, now);
        }
        self.error = Some(format!("{cause}. Your text is kept."));
    }

    /// Why sending failed, or why it would.
    fn warning(&self, board: &Board) -> Option<&str> {
        let is_stale = matches!(self.purpose, Purpose::Answer(ix, seen) if board[ix].since_seq != seen);
        self.error.as_deref().or(is_stale.then_some("This question has been dealt with meanwhile. Your text is kept."))
    }

    fn title(&self, board: &Board) -> String {
        let name = widgets::fit_name(&self.purpose.need().name(board), 40);
        match self.purpose {
            Purpose::Answer(ix, _) if board[ix].block_kind().is_some_and(BlockKind::is_approvable) => {
                format!("Send {name} back with feedback")
            }
            Purpose::Answer(..) => format!("Answer to {name}"),
            Purpose::Retry(_) => format!("Run {name} again, with a note"),
            Purpose::Resolve(_) => format!("Mark {name} done, with this result"),
            Purpose::Revise(_) => format!("Send the plan of {name} back with a correction"),
            Purpose::Raise(_, resource) => format!("New total {} for {name}", resource.name()),
        }
    }

    fn command(&self, board: &Board) -> Result<Command, String> {
        let text = textbox::text_of(&self.editor);
        let words = Some(text.clone()).filter(|text| !text.trim().is_empty());
        let required = || words.clone().ok_or("Write something first, or press Esc.");
        let steer = |ix: MissionIx, action| Command::Mission { name: board[ix].name.clone(), action };
        Ok(match self.purpose {
            Purpose::Answer(ix, seen) => {
                if board[ix].block_kind().is_some_and(BlockKind::is_approvable) || !self.options.is_empty() {
                    required()?;
                }
                Command::Unblock { task: board.full_name(ix), context: words, question: Some(seen) }
            }
            Purpose::Retry(ix) => {
                Command::Retry { tasks: Retried::Named(vec![board.full_name(ix)]), context: words, agent: None }
            }
            Purpose::Resolve(ix) => Command::Resolve { task: board.full_name(ix), result: text },
            Purpose::Revise(ix) => steer(ix, MissionAction::Revise(required()?)),
            Purpose::Raise(need, resource) => {
                let budget = match resource {
                    Resource::Tokens => Budget { tokens: Some(parse_count(&text)?), ..Budget::default() },
                    Resource::Cost => Budget { cost: Some(text.parse()?), ..Budget::default() },
                    Resource::Time => Budget { time: Some(text.parse()?), ..Budget::default() },
                };
                steer(
                    need.mission(board),
                    MissionAction::Budget { task: need.task().map(|ix| board[ix].id.clone()), budget },
                )
            }
        })
    }

    /// Puts the next option in the box, unless that would overwrite the person's own words.
    fn cycle_options(&mut self) {
        let text = textbox::text_of(&self.editor);
        let next = self
            .options
            .iter()
            .position(|option| textbox::pasted(option) == text)
            .map(|at| at + 1)
            .or(text.is_empty().then_some(0));
        if let Some(option) = next.and_then(|at| self.options.get(at).or(self.options.first())) {
            self.editor = textbox::new(&textbox::pasted(option));
        }
    }
}

impl App {
    pub(super) fn open_prompt(&mut self, purpose: Purpose) {
        let draft = draft_name(&self.board, purpose.need());
        let proposal = || purpose.need().spent_gauge(&self.board, self.now).map(|gauge| gauge.proposal());
        let editor = match self.files.draft(&draft) {
            Some(text) => textbox::new(&textbox::pasted(&text)),
            None => textbox::suggesting(&proposal().unwrap_or_default()),
        };
        let mut prompt =
            Prompt { purpose, draft, editor, question: String::new(), options: Vec::new(), error: None, scroll: 0 };
        prompt.read_question(&self.board, self.now);
        self.overlay = Some(Overlay::Prompt(Box::new(prompt)));
    }

    pub(super) fn prompt_key(&mut self, mut prompt: Box<Prompt>, key: KeyEvent) {
        let before = textbox::text_of(&prompt.editor);
        prompt.error = None;
        match key.code {
            _ if textbox::is_new_line(key) => prompt.editor.insert_newline(),
            _ if textbox::is_ctrl(key, 'o') => self.effects.push(Effect::Edit(before.clone())),
            KeyCode::Esc if before.is_empty() => return,
            KeyCode::Esc => return self.say("the draft is kept"),
            KeyCode::Tab if !prompt.options.is_empty() => prompt.cycle_options(),
            KeyCode::PageDown if self.is_inline(&prompt) => self.scroll.pane += 3,
            KeyCode::PageUp if self.is_inline(&prompt) => self.scroll.pane = self.scroll.pane.saturating_sub(3),
            KeyCode::PageDown => prompt.scroll += 3,
            KeyCode::PageUp => prompt.scroll = prompt.scroll.saturating_sub(3),
            KeyCode::Enter => match prompt.command(&self.board) {
                Ok(command) => {
                    self.send(command, Some(Overlay::Prompt(prompt)));
                    return self.move_on();
                }
                Err(fault) => prompt.error = Some(fault),
            },
            _ => textbox::edit_line(&mut prompt.editor, key),
        }
        let after = textbox::text_of(&prompt.editor);
        if after != before {
            self.files.keep_draft(&prompt.draft, &after);
        }
        self.overlay = Some(Overlay::Prompt(prompt));
    }

    pub(super) fn prompt_hints(&self, prompt: &Prompt) -> Line<'static> {
        let options = (!prompt.options.is_empty()).then_some(("Tab", "option"));
        let pairs = [("Enter", "send"), ("Ctrl-J", "new line"), ("Ctrl-O", "$EDITOR")]
            .into_iter()
            .chain(options)
            .chain([("Esc", "keep draft")]);
        widgets::hints(&pairs.collect::<Vec<_>>(), &self.theme)
    }

    /// Whether the inbox already shows this prompt's question, and so holds the box itself.
    pub(super) fn is_inline(&self, prompt: &Prompt) -> bool {
        let need = prompt.purpose.need();
        let is_shown = self.view == crate::ui::keys::View::Inbox && self.detail.is_none() && self.need == Some(need);
        is_shown
            && prompt.warning(&self.board).is_none()
            && !prompt.question.is_empty()
            && prompt.question == need.text(&self.board, self.now)
    }

    pub(super) fn draw_prompt_box(&self, buffer: &mut Buffer, area: Rect, prompt: &Prompt) {
        let inside = widgets::panel(
            buffer,
            area,
            Span::styled(prompt.title(&self.board), self.theme.accent.bold()),
            self.theme.accent,
        );
        textbox::draw(buffer, inside, &prompt.editor);
    }

    pub(super) fn draw_prompt(&self, buffer: &mut Buffer, area: Rect, prompt: &mut Prompt) {
        let mut lines = widgets::markdown(&prompt.question, &self.theme);
        lines.extend(
            prompt
                .options
                .iter()
                .map(|option| Line::styled(format!("  • {}", widgets::fit(option, 200)), self.theme.muted)),
        );
        let width = area.width.saturating_sub(4).min(96);
        let asked = widgets::paragraph(lines.clone()).line_count(width.saturating_sub(4));
        let warning =
            widgets::paragraph(widgets::plain_lines(prompt.warning(&self.board).unwrap_or(""), self.theme.error()));
        let warned = warning.line_count(width.saturating_sub(4)).min(4);
        let typing = prompt.editor.lines().len().clamp(4, 10) + 2;
        let subject =
            prompt.purpose.need().task().map(|ix| widgets::fit(self.board[ix].title(), 60)).unwrap_or_default();
        let inside = widgets::panel(
            buffer,
            widgets::centred(area, width, asked + warned + typing + 2),
            Span::styled(subject, self.theme.warning().bold()),
            self.theme.warning(),
        );
        let [question, above_box, typed] = Layout::vertical([
            Constraint::Fill(1),
            Constraint::Length(warned as u16),
            Constraint::Length(typing as u16),
        ])
        .areas(inside);
        warning.render(above_box, buffer);
        widgets::scrolled(buffer, question, lines, &mut prompt.scroll, &self.theme);
        self.draw_prompt_box(buffer, typed, prompt);
    }
}
