//! A window on a long text. It reads only the bytes near the window, so any log opens at once.

use crate::base::paths::AttemptFile;
use crate::base::text;
use crate::board::TaskIx;
use crate::ui::files::Files;
use crate::ui::keys::Motion;
use crate::ui::model::Model;
use crate::ui::theme::Theme;
use crate::ui::widgets;
use ansi_to_tui::IntoText;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::Widget;
use std::ops::Range;
use std::rc::Rc;
use unicode_width::UnicodeWidthStr;
use uuid::Uuid;

/// A longer line is shown in pieces of this size.
const PIECE: usize = 2048;
const WINDOW: u64 = 32 << 10;

pub enum PagedText<'a> {
    File { files: &'a dyn Files, task: Uuid, attempt: usize, kind: AttemptFile, len: u64 },
    Memory(Rc<[u8]>),
}

impl PagedText<'_> {
    pub fn of_attempt(model: &Model, ix: TaskIx, attempt: usize, kind: AttemptFile) -> PagedText<'_> {
        let task = model.board[ix].uuid;
        PagedText::File { files: &*model.files, task, attempt, kind, len: model.files.len(task, attempt, kind) }
    }

    pub fn len(&self) -> u64 {
        match self {
            PagedText::File { len, .. } => *len,
            PagedText::Memory(bytes) => bytes.len() as u64,
        }
    }

    pub fn read(&self, range: Range<u64>) -> Vec<u8> {
        let range = range.start.min(self.len())..range.end.min(self.len());
        match self {
            PagedText::File { files, task, attempt, kind, .. } => files.read(*task, *attempt, *kind, range),
            PagedText::Memory(bytes) => bytes[range.start as usize..range.end as usize].to_vec(),
        }
    }

    /// Up to `count` lines from `start` on.
    fn lines_from(&self, start: u64, count: usize) -> Vec<Range<u64>> {
        let bytes = self.read(start..start + WINDOW);
        let mut end = start;
        let pieces = bytes.split_inclusive(|&byte| byte == b'\n').flat_map(|line| line.chunks(PIECE));
        let range = |piece: &[u8]| {
            end += piece.len() as u64;
            end - piece.len() as u64..end
        };
        pieces.take(count).map(range).collect()
    }

    /// Where each of up to `count` lines before `end` starts, the nearest first.
    fn starts_before(&self, end: u64, count: usize) -> Vec<u64> {
        let bytes = self.read(end.saturating_sub(WINDOW)..end);
        let mut start = end;
        let pieces = bytes.split_inclusive(|&byte| byte == b'\n').rev().flat_map(|line| line.chunks(PIECE).rev());
        let step = |piece: &[u8]| {
            start -= piece.len() as u64;
            start
        };
        pieces.take(count).map(step).collect()
    }
}

#[derive(Default)]
pub struct Pager {
    /// The offset of the first line in view; `None` follows the end.
    top: Option<u64>,
    /// From the last frame: where the view began and ended.
    shown: Range<u64>,
    height: usize,
    pub query: String,
    found: Option<u64>,
}

fn styled(line: &[u8]) -> Line<'static> {
    let decoded = String::from_utf8_lossy(line);
    // A carriage return redraws its line, as progress bars do.
    let last = decoded.trim_end_matches(['\n', '\r']).rsplit('\r').next().unwrap_or("");
    let safe = text::coloured(last).replace('\t', "    ");
    safe.into_text().ok().and_then(|text| text.lines.into_iter().next()).unwrap_or_default()
}

impl Pager {
    pub fn following() -> Pager {
        Pager::default()
    }

    pub fn at_start() -> Pager {
        Pager { top: Some(0), ..Pager::default() }
    }

    pub fn is_following(&self) -> bool {
        self.top.is_none()
    }

    pub fn toggle_following(&mut self) {
        self.top = self.top.xor(Some(self.shown.start));
    }

    pub fn go(&mut self, motion: Motion, text: &PagedText) {
        let from = self.top.unwrap_or(self.shown.start);
        let lines =
            if matches!(motion, Motion::PageDown | Motion::PageUp) { self.height.saturating_sub(2).max(1) } else { 1 };
        self.top = match motion {
            Motion::Top => Some(0),
            Motion::Bottom => None,
            Motion::Up | Motion::PageUp => Some(text.starts_before(from, lines).last().copied().unwrap_or(0)),
            Motion::Down | Motion::PageDown if self.shown.end >= text.len() => None,
            Motion::Down | Motion::PageDown => text.lines_from(from, lines).last().map(|line| line.end),
            Motion::Left | Motion::Right => self.top,
        };
    }

    /// Moves to the next match of the query, in any letter case, round the end. Returns whether there is one.
    pub fn find(&mut self, text: &PagedText, forward: bool) -> bool {
        let whole = text.read(0..text.len()).to_ascii_lowercase();
        let needle = self.query.to_ascii_lowercase().into_bytes();
        let from =
            self.found.map_or(self.shown.start, |found| found + u64::from(forward)).min(whole.len() as u64) as usize;
        let matches_at = |at: &usize| whole.get(*at) == needle.first() && whole[*at..].starts_with(&needle);
        let found = match forward {
            true => (from..whole.len()).chain(0..from).find(matches_at),
            false => (0..from).rev().chain((from..whole.len()).rev()).find(matches_at),
        };
        self.found = found.map(|at| at as u64);
        // Two lines before it give it context.
        self.top = self.found.map(|at| text.starts_before(at + 1, 3).last().copied().unwrap_or(0)).or(self.top);
        self.found.is_some()
    }

    pub fn set_query(&mut self, query: &str) {
        self.query = query.to_owned();
        self.found = None;
    }

    pub fn draw(&mut self, buffer: &mut Buffer, area: Rect, text: &PagedText, theme: &Theme) {
        self.height = area.height.into();
        let start = self
            .top
            .filter(|&top| top < text.len())
            .unwrap_or_else(|| text.starts_before(text.len(), self.height).last().copied().unwrap_or(0));
        let ranges = text.lines_from(start, self.height);
        let bytes = text.read(start..ranges.last().map_or(start, |line| line.end));
        let line = |range: &Range<u64>| {
            styled(bytes.get((range.start - start) as usize..(range.end - start) as usize).unwrap_or_default())
        };
        let paragraph = widgets::paragraph(ranges.iter().map(line).collect());
        let overflow = paragraph.line_count(area.width).saturating_sub(self.height);
        // With wrapped lines below the edge, the end has not been shown yet.
        let end = start + bytes.len() as u64 - u64::from(overflow > 0 && ranges.len() > 1 && self.top.is_some());
        self.shown = start..end;
        paragraph.scroll((if self.top.is_none() { overflow.min(30_000) as u16 } else { 0 }, 0)).render(area, buffer);
        self.highlight(buffer, area, theme);
    }

    fn highlight(&self, buffer: &mut Buffer, area: Rect, theme: &Theme) {
        if self.query.is_empty() {
            return;
        }
        let needle = self.query.to_ascii_lowercase();
        for row in area.rows() {
            let mut shown = String::new();
            let mut x = row.x;
            while x < row.right() {
                let symbol = buffer[(x, row.y)].symbol();
                shown.push_str(symbol);
                x += symbol.width().max(1) as u16;
            }
            for (at, found) in shown.to_ascii_lowercase().match_indices(&needle) {
                let cells = Rect { x: row.x + shown[..at].width() as u16, width: found.width() as u16, ..row };
                buffer.set_style(cells.intersection(row), theme.warning().reversed());
            }
        }
    }
}
