//! The box in which a person says something to an agent, or to all of a mission's.

use crate::base::error::Error;
use crate::board::setup::Hearing;
use crate::board::{MissionIx, TaskIx};
use crate::engine::command::{Addressee, Tell};
use crate::ui::canvas::Canvas;
use crate::ui::component::{Context, Draft, Overlay, Request, Scene};
use crate::ui::effect::Effect;
use crate::ui::keys::Action;
use crate::ui::model::Model;
use crate::ui::{textbox, widgets};
use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Span;
use ratatui::widgets::Widget;
use tui_textarea::TextArea;

pub struct TellBox {
    to: Addressee,
    task: Option<TaskIx>,
    title: String,
    draft_name: String,
    editor: TextArea<'static>,
    interrupts: bool,
    error: Option<String>,
}

impl TellBox {
    pub fn to_task(model: &Model, ix: TaskIx) -> TellBox {
        let board = &model.board;
        TellBox {
            task: Some(ix),
            ..TellBox::new(
                model,
                Addressee::Task(board.full_name(ix)),
                board.name(ix),
                format!("tell-{}", board[ix].uuid),
            )
        }
    }

    pub fn to_mission(model: &Model, ix: MissionIx) -> TellBox {
        let name = &model.board[ix].name;
        TellBox::new(
            model,
            Addressee::Mission(name.clone()),
            format!("every agent of {name}"),
            format!("tell-{}", ix.0),
        )
    }

    fn new(model: &Model, to: Addressee, whom: String, draft_name: String) -> TellBox {
        let editor = textbox::new(&textbox::pasted(&model.files.draft(&draft_name).unwrap_or_default()));
        TellBox {
            to,
            task: None,
            title: format!("Tell {}", widgets::fit_name(&whom, 50)),
            draft_name,
            editor,
            interrupts: false,
            error: None,
        }
    }

    /// What sending would do.
    fn outlook(&self, model: &Model) -> &'static str {
        let task = self.task.map(|ix| &model.board[ix]);
        let hearing =
            task.map(|task| model.board.setup.rules.agent_of(task).map_or(Hearing::Never, |agent| agent.hearing));
        match hearing {
            _ if task.is_some_and(|task| task.live().is_none()) => {
                "It is not running, and finds this in its next brief."
            }
            None if self.interrupts => "INTERRUPT: each stops what it is doing, and hears this at once.",
            None => "Each hears this as soon as it can.",
            Some(Hearing::Never) if self.interrupts => "INTERRUPT: it is stopped, and starts again with this.",
            Some(_) if self.interrupts => "INTERRUPT: it stops what it is doing, and hears this at once.",
            Some(Hearing::Never) => "A running command cannot hear. Press Tab to start it again with this.",
            Some(Hearing::MidTurn) => "It hears this at its next step.",
            Some(Hearing::BetweenTurns) => "Its program cannot hear within a turn, so this waits for the turn's end.",
        }
    }
}

impl Overlay for TellBox {
    fn key(&mut self, key: KeyEvent, _: Option<Action>, _: &mut Context) -> Vec<Request> {
        self.error = None;
        let text = textbox::text_of(&self.editor);
        match key.code {
            _ if textbox::is_new_line(key) => self.editor.insert_newline(),
            _ if textbox::is_ctrl(key, 'o') => return vec![Request::Effect(Effect::Edit(text))],
            KeyCode::Esc => return vec![Request::CloseOverlay],
            KeyCode::Tab => self.interrupts = !self.interrupts,
            KeyCode::Enter => {
                return vec![Request::Submit(Tell { to: self.to.clone(), text, interrupts: self.interrupts }.into())];
            }
            _ => textbox::edit_line(&mut self.editor, key),
        }
        Vec::new()
    }

    fn draw(&mut self, canvas: &mut Canvas, body: Rect, footer: Rect, scene: &Scene) {
        let theme = &scene.model.theme;
        let style = if self.interrupts { theme.warning() } else { theme.accent };
        let note = match &self.error {
            Some(error) => widgets::plain_lines(error, theme.error()),
            None => widgets::plain_lines(self.outlook(scene.model), style),
        };
        let note = widgets::paragraph(note);
        let width = body.width.saturating_sub(4).min(96);
        let note_rows = note.line_count(width.saturating_sub(4)).min(3);
        let frame = widgets::centred(body, width, self.editor.lines().len().clamp(4, 10) + note_rows + 2);
        let inside = widgets::panel(canvas.buffer, frame, Span::styled(self.title.clone(), style.bold()), style);
        let [words, below] =
            Layout::vertical([Constraint::Fill(1), Constraint::Length(note_rows as u16)]).areas(inside);
        textbox::draw(canvas.buffer, words, &self.editor);
        note.render(below, canvas.buffer);
        let toggle = if self.interrupts { "don't interrupt" } else { "interrupt" };
        widgets::put(
            canvas.buffer,
            footer,
            0,
            widgets::hints(&[("Enter", "send"), ("Tab", toggle), ("Ctrl-J", "new line"), ("Esc", "keep draft")], theme),
        );
    }

    fn text_box(&mut self) -> Option<&mut TextArea<'static>> {
        Some(&mut self.editor)
    }

    fn draft(&self) -> Option<Draft> {
        Some(Draft { name: self.draft_name.clone(), text: textbox::text_of(&self.editor) })
    }

    fn accepted(&self) -> Vec<Request> {
        vec![Request::DiscardDraft(self.draft_name.clone())]
    }

    fn refused(&mut self, error: Error, _: &Model) -> Vec<Request> {
        self.error = Some(format!("{}. Your text is kept.", error.message));
        Vec::new()
    }
}
