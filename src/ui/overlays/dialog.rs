//! What the dialogs share.

use crate::base::text::counted;
use crate::board::TaskIx;
use crate::board::task::BlockKind;
use crate::present::assumption;
use crate::present::merge::unapproved_words;
use crate::present::words::BlockWords;
use crate::ui::component::Request;
use crate::ui::model::Model;
use crate::ui::parts::task_line;
use crate::ui::review::Notes;
use crate::ui::widgets::{self, Lines};
use crossterm::event::{KeyCode, KeyEvent};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

const MOST_LISTED: usize = 5;

/// A centred box that is as large as `lines` need.
pub fn draw(buffer: &mut Buffer, area: Rect, title: &'static str, style: Style, lines: Lines) {
    let widest = lines.iter().map(Line::width).max().unwrap_or(0).clamp(44, 110) as u16;
    let width = (widest + 4).min(area.width);
    let paragraph = widgets::paragraph(lines);
    let frame = widgets::centred(area, width, paragraph.line_count(width.saturating_sub(4)) + 2);
    paragraph.render(widgets::panel(buffer, frame, Span::styled(title, style.bold()), style), buffer);
}

/// `heading`, the first few of `tasks`, and a blank line.
pub fn task_list(model: &Model, heading: String, tasks: &[TaskIx]) -> Lines {
    let Model { board, theme, .. } = model;
    let mut lines = vec![Line::from(heading)];
    for &ix in tasks.iter().take(MOST_LISTED) {
        let title = board.own_title(ix).map(|title| format!("  {}", widgets::fit(&title, 50))).unwrap_or_default();
        lines.push(Line::from(vec![
            "  ".into(),
            task_line::sign(model, ix),
            widgets::fit_name(&board.name(ix), 32).into(),
            Span::styled(title, theme.muted),
        ]));
    }
    if tasks.len() > MOST_LISTED {
        lines.push(Line::styled(format!("  and {} more", tasks.len() - MOST_LISTED), theme.muted));
    }
    lines.push(Line::default());
    lines
}

/// What a person should know before approving `tasks`: a breach, what they assumed, and notes of their own that are not sent.
pub fn doubts(model: &Model, tasks: &[TaskIx]) -> Lines {
    let of_task = |&ix: &TaskIx| {
        let task = &model.board[ix];
        let breach = task
            .block()
            .filter(|block| block.kind() == BlockKind::Breach)
            .map(|block| format!("{} {}.", task.id, block.point()));
        let notes = Notes::of(model, ix);
        let unsent = (!notes.is_empty()).then(|| {
            format!("You have {} on {} that you have not sent back.", counted(notes.all.len(), "note"), task.id)
        });
        let reviewed = if task.is_done() { model.board.unapproved_work(ix) } else { vec![ix] };
        let assumed = reviewed.into_iter().flat_map(|reviewed| model.board[reviewed].open_assumptions());
        let confirmed = assumed.map(|it| format!("That confirms {}.", assumption::standing(it)));
        let unapproved = unapproved_words(&model.board, ix).filter(|_| task.is_done());
        breach.into_iter().chain(confirmed).chain(unapproved).chain(unsent)
    };
    tasks
        .iter()
        .flat_map(of_task)
        .take(MOST_LISTED)
        .map(|doubt| Line::styled(widgets::fit(&doubt, 200), model.theme.warning()))
        .collect()
}

/// Either answer closes the dialog, and any other key does nothing.
pub fn yes_or_no(key: KeyEvent, confirm: impl FnOnce() -> Vec<Request>) -> Vec<Request> {
    let mut requests = match key.code {
        KeyCode::Char('y') => confirm(),
        KeyCode::Esc | KeyCode::Char('n' | 'q') => Vec::new(),
        _ => return Vec::new(),
    };
    requests.push(Request::CloseOverlay);
    requests
}
