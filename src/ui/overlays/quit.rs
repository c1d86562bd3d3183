//! The question before leaving while work is in flight, with where that work will stop.

use super::dialog;
use super::prompt::{Prompt, PromptKind};
use crate::base::text::counted;
use crate::board::away::Need;
use crate::board::{Board, Status, TaskIx};
use crate::engine::forecast::{Stop, StopKind};
use crate::present::forecast::{ForecastWords, StopWords};
use crate::ui::canvas::Canvas;
use crate::ui::component::{Context, Overlay, Request, Scene};
use crate::ui::effect::{Effect, QuitChoice};
use crate::ui::keys::Action;
use crate::ui::model::Model;
use crate::ui::widgets::{self, Lines};
use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

const MOST_STOPS: usize = 7;

#[derive(Default)]
pub struct QuitDialog {
    /// The questions that were numbered in the last frame.
    numbered: Vec<Need>,
    /// The next answer is provisional.
    is_assuming: bool,
}

impl QuitDialog {
    fn answer(&self, position: usize, is_assumed: bool, model: &Model) -> Vec<Request> {
        let kind = self.numbered.get(position).and_then(|&need| PromptKind::of(need, model));
        let prompt = kind.map(|kind| Prompt::new(kind, model).provisional(is_assumed).followed_by(Action::Quit));
        Vec::from_iter(prompt.map(Request::open))
    }

    fn outlook_lines(&mut self, model: &Model, width: usize) -> Lines {
        let Model { board, theme, .. } = model;
        self.numbered.clear();
        let Some(forecast) = model.outlook().map(|outlook| &outlook.forecast) else { return Lines::new() };
        let calendar = model.calendar();
        let mut lines = vec![Line::from(forecast.headline(&calendar))];
        if !forecast.stops.is_empty() {
            lines.extend([Line::default(), Line::styled("Without you, it stops at:", theme.warning())]);
        }
        for stop in forecast.stops.iter().take(MOST_STOPS) {
            let key = if can_be_answered(stop, board) {
                self.numbered.push(stop.need);
                self.numbered.len().to_string()
            } else {
                String::new()
            };
            let mut line = Line::from(vec![
                Span::styled(widgets::pad(key, 4), theme.accent.bold()),
                Span::styled(widgets::fit_name(&stop.need.name(board), 24) + "  ", Style::new().bold()),
            ]);
            line.push_span(widgets::fit(&stop.summary(board, &calendar), width.saturating_sub(line.width())));
            lines.push(line);
        }
        if forecast.stops.len() > MOST_STOPS {
            lines.push(Line::styled(
                format!("    and {}", counted(forecast.stops.len() - MOST_STOPS, "other")),
                theme.muted,
            ));
        }
        lines
    }
}

fn can_be_answered(stop: &Stop, board: &Board) -> bool {
    let is_asked = |ix: TaskIx| stop.is_reached && (board[ix].block().is_some() || board[ix].request().is_some());
    stop.kind == StopKind::Question
        && stop.need.task().is_some_and(|ix| is_asked(ix) || board.known_question(ix).is_some())
}

impl Overlay for QuitDialog {
    fn key(&mut self, key: KeyEvent, _: Option<Action>, context: &mut Context) -> Vec<Request> {
        let quit = |choice| vec![Request::CloseOverlay, Request::Effect(Effect::Quit(choice))];
        match key.code {
            KeyCode::Char('b') => quit(QuitChoice::Background),
            KeyCode::Char('s') => quit(QuitChoice::StopWork),
            KeyCode::Esc | KeyCode::Char('n') => vec![Request::CloseOverlay],
            KeyCode::Char('a') if self.numbered.len() == 1 => self.answer(0, true, context.model),
            KeyCode::Char('a') => {
                self.is_assuming = !self.is_assuming;
                Vec::new()
            }
            KeyCode::Char(digit @ '1'..='9') => {
                self.answer(digit as usize - '1' as usize, self.is_assuming, context.model)
            }
            _ => Vec::new(),
        }
    }

    fn draw(&mut self, canvas: &mut Canvas, body: Rect, _footer: Rect, scene: &Scene) {
        let Model { board, theme, .. } = scene.model;
        let running = scene.model.running_count();
        let ready = board.with_status(Status::Ready).len();
        let merging =
            Some(board.merge_queue().count()).filter(|count| *count > 0).map(|count| format!(", {count} merging"));
        let mut lines = vec![Line::from(format!(
            "Work is in flight: {running} running, {ready} ready{}.",
            merging.unwrap_or_default()
        ))];
        lines.extend(self.outlook_lines(scene.model, usize::from(body.width.min(110)).saturating_sub(6)));
        lines.push(Line::default());
        let range = format!("1-{}", self.numbered.len());
        let ways: &[(&str, &str)] = match self.numbered.len() {
            0 => &[],
            1 => &[("1  ", "answer that now"), ("a  ", "assume an answer, and confirm it later")],
            _ if self.is_assuming => &[(&range, "assume an answer to one"), ("a  ", "answer for good instead")],
            _ => &[(&range, "answer one now"), ("a  ", "assume an answer, and confirm it later")],
        };
        lines.extend(ways.iter().map(|&way| widgets::hints(&[way], theme)));
        lines.extend([
            widgets::hints(&[("b  ", "go on in the background")], theme),
            widgets::hints(&[("s  ", "stop the work; it starts again next time")], theme),
            widgets::hints(&[("Esc", "stay")], theme),
        ]);
        dialog::draw(canvas.buffer, body, "Quit", theme.warning(), lines);
    }
}
