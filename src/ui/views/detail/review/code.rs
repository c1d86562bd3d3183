//! The changed code, with its numbers and its notes. Long lines wrap, so that nothing is approved unseen.

use super::files::{counts, end_of};
use super::{Review, Row, shown};
use crate::board::Status;
use crate::ui::Theme;
use crate::ui::canvas::{Canvas, Clickable};
use crate::ui::review::{File, LineKind, Note, Notes, PatchLine};
use crate::ui::widgets::{self, Lines};
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use std::collections::BTreeMap;
use unicode_width::UnicodeWidthChar;

/// Why a note stands under a line.
#[derive(Clone, Copy)]
enum Mark {
    Own,
    /// It was sent back with the work before this.
    Earlier,
    Unnoticed,
}

impl Review {
    pub(super) fn draw_code(
        &mut self,
        canvas: &mut Canvas,
        area: Rect,
        notes: &Notes,
        unnoticed: &[Note],
        theme: &Theme,
    ) {
        let [pointers, code] = Layout::horizontal([Constraint::Length(1), Constraint::Fill(1)]).areas(area);
        self.height = area.height.into();
        let earlier = if self.has_earlier_review() && !self.shows_all { &notes.sent[..] } else { &[] };
        let place = |notes, line_in, mark| {
            let notes: &[Note] = notes;
            self.places(notes, line_in).into_iter().zip(notes.iter().map(move |note| (note, mark)))
        };
        let placed = Vec::from_iter(
            (place(earlier, Note::earlier_line_in, Mark::Earlier))
                .chain(place(unnoticed, Note::line_in, Mark::Unnoticed))
                .chain(place(&notes.all, Note::line_in, Mark::Own)),
        );
        let notes_under = |at: usize| placed.iter().filter(move |(place, _)| *place == at).map(|(_, note)| *note);
        let mut drawn: BTreeMap<usize, Lines> = BTreeMap::new();

        // Upward from the cursor, as far as there is room or the view began.
        let mut used = 0;
        let highest = self.top.min(self.cursor);
        self.top = self.cursor;
        for at in (highest..=self.cursor).rev() {
            let mut lines = self.row_lines(at, notes_under(at), code.width.into(), theme);
            if at == self.cursor {
                let excess = lines.len().saturating_sub(self.height);
                self.cut_above = self.cut_above.min(excess);
                self.cut_below = excess - self.cut_above;
                lines.drain(..self.cut_above);
            }
            used += lines.len();
            if used > self.height && at != self.cursor {
                break;
            }
            drawn.insert(at, lines);
            self.top = at;
        }

        let mut y = 0;
        for at in self.top..self.rows.len() {
            if y >= self.height {
                break;
            }
            let first_y = y;
            for line in
                drawn.remove(&at).unwrap_or_else(|| self.row_lines(at, notes_under(at), code.width.into(), theme))
            {
                widgets::put(canvas.buffer, code, y, line);
                if self.chosen().contains(&at) {
                    widgets::put(canvas.buffer, pointers, y, Span::styled("▎", theme.accent));
                    let gutter = Rect { width: 2 * digits(&self.files()[self.rows[at].file]) as u16 + 1, ..code }
                        .intersection(code);
                    if y == first_y && self.rows[at].line.is_some() {
                        canvas.buffer.set_style(widgets::row_of(gutter, y), theme.accent.reversed());
                    }
                }
                canvas.clickable(widgets::row_of(area, y), Clickable::Line(at));
                y += 1;
            }
        }
    }

    fn row_lines<'a>(
        &mut self,
        at: usize,
        notes: impl Iterator<Item = (&'a Note, Mark)>,
        width: usize,
        theme: &Theme,
    ) -> Lines {
        let Some(changes) = self.changes.clone() else { return Lines::new() };
        let Row { file: position, line } = self.rows[at];
        let file = &shown(&changes, self.shows_all).files[position];
        let margin = 2 * digits(file) + 2;
        let mut lines = match line.map(|line| &file.lines[line]) {
            None => vec![heading(file, self.is_folded(position), width, theme)],
            Some(line) if matches!(line.kind, LineKind::Hunk | LineKind::Remark) => {
                vec![Line::styled(line.text.clone(), theme.muted)]
            }
            Some(line) => code_lines(line, self.highlighter.styles(file, line, theme), digits(file), width, theme),
        };
        for (note, mark) in notes {
            let text = if line.is_none() && (note.lines.is_some() || note.path != file.path) {
                format!("{}: {}", note.place(), note.text)
            } else {
                note.text.clone()
            };
            let (sign, text, style) = match mark {
                Mark::Own => ("✎", text, theme.warning().bold()),
                Mark::Earlier => ("↪", format!("you wrote: {text}"), theme.accent),
                Mark::Unnoticed => ("?", format!("no check notices the hunk at {}", note.place()), theme.warning()),
            };
            let parts = widgets::wrap(&text, width.saturating_sub(margin + 2), 6).into_iter().enumerate();
            lines.extend(parts.map(|(row, part)| {
                Line::styled(format!("{:margin$}{} {part}", "", if row == 0 { sign } else { " " }), style)
            }));
        }
        lines
    }
}

/// Of its highest line number.
fn digits(file: &File) -> usize {
    let last = file.lines.iter().rev().find_map(|line| line.old.max(line.new));
    last.unwrap_or(0).to_string().len().max(2)
}

fn heading(file: &File, is_folded: bool, width: usize, theme: &Theme) -> Line<'static> {
    let folded = is_folded.then(|| if file.is_lock_file() { "a lock file, folded" } else { "folded" }.to_owned());
    let remarks: Vec<String> = file.remarks.iter().cloned().chain(folded).collect();
    let mut line = Line::from(Span::styled(end_of(&file.path, width * 2 / 3), theme.accent.bold()));
    line.spans.extend(counts(file, theme));
    if !remarks.is_empty() {
        line.push_span(Span::styled(format!(" {}", remarks.join(", ")), theme.muted));
    }
    line.push_span(Span::styled(format!(" {}", "─".repeat(width)), theme.border));
    line
}

fn code_lines(line: &PatchLine, styles: Vec<Style>, digits: usize, width: usize, theme: &Theme) -> Lines {
    let number = |number: Option<u32>| number.map(|number| number.to_string()).unwrap_or_default();
    let sign_style = if line.kind == LineKind::Removed { theme.error() } else { theme.status(Status::Done) };
    let gutter = |old: String, new: String, sign| {
        Line::from(vec![Span::styled(format!("{old:>digits$} {new:>digits$} "), theme.muted), sign])
    };
    let room = width.saturating_sub(2 * digits + 3).max(2);
    let mut lines = Lines::new();
    let mut current =
        gutter(number(line.old), number(line.new), Span::styled(line.sign().to_string(), sign_style.bold()));
    let mut used = 0;
    for (letter, style) in line.text.chars().zip(styles) {
        let letter_width = letter.width().unwrap_or(0);
        if used + letter_width > room {
            lines.push(std::mem::replace(
                &mut current,
                gutter(String::new(), String::new(), Span::styled("↪", theme.muted)),
            ));
            used = 0;
        }
        used += letter_width;
        match current.spans.last_mut() {
            Some(span) if span.style == style => span.content.to_mut().push(letter),
            _ => current.push_span(Span::styled(letter.to_string(), style)),
        }
    }
    lines.push(current);
    lines
}
