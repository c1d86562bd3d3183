//! Small pieces that several views draw with.

use super::theme::{Theme, glyph};
use crate::base::text;
use crate::base::units::Millis;
use crate::board::Status;
use crate::board::away::NeedKind;
use crate::board::mission::{Gauge, Level};
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Paragraph, Widget, Wrap};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// More of one text than this is not laid out.
const SHOWN_BYTES: usize = 32 << 10;

pub type Lines = Vec<Line<'static>>;

/// The start of `text` that fills at most `width` cells.
fn prefix(text: &str, width: usize) -> &str {
    let mut used = 0;
    let overflow = text.grapheme_indices(true).find(|(_, grapheme)| {
        used += grapheme.width();
        used > width
    });
    &text[..overflow.map_or(text.len(), |(at, _)| at)]
}

/// One safe line of at most `width` cells.
pub fn fit(text: &str, width: usize) -> String {
    let line = text::gist(text, width.saturating_mul(4));
    match width {
        _ if line.width() <= width => line,
        0 => String::new(),
        _ => format!("{}…", prefix(&line, width - 1)),
    }
}

/// Like [`fit`], but cut in the middle: generated ids often differ only at the end.
pub fn fit_name(name: &str, width: usize) -> String {
    let line = text::gist(name, 400);
    if line.width() <= width || line.contains(' ') || !line.is_ascii() || width < 8 {
        return fit(&line, width);
    }
    let end = (width / 3).min(6);
    format!("{}…{}", &line[..width - end - 1], &line[line.len() - end..])
}

pub fn pad(text: String, width: usize) -> String {
    let gap = width.saturating_sub(text.width());
    text + &" ".repeat(gap)
}

/// At most `most` safe lines of `width` cells, the last ending in an ellipsis if there was more.
pub fn wrap(text: &str, width: usize, most: usize) -> Vec<String> {
    let whole = text::gist(text, (width + 1) * most * 4);
    let mut rest = whole.as_str();
    let mut lines = Vec::new();
    while !rest.is_empty() && width > 1 && lines.len() < most {
        if lines.len() + 1 == most || rest.width() <= width {
            lines.push(fit_name(rest, width));
            break;
        }
        let room = prefix(rest, width);
        let at_word = if rest[room.len()..].starts_with(' ') { None } else { room.rfind([' ', '_', '-', '/']) };
        let cut = at_word.filter(|&at| at > width / 3).map_or(room.len(), |at| at + 1);
        lines.push(rest[..cut].trim_end().to_owned());
        rest = rest[cut..].trim_start();
    }
    lines
}

fn shown(text: &str) -> String {
    let cut = if text.len() > SHOWN_BYTES { "\n\n(cut here; `dagboard show` has all of it)" } else { "" };
    text::plain(text::head(text, SHOWN_BYTES)).replace('\t', "    ") + cut
}

pub fn plain_lines(text: &str, style: Style) -> Lines {
    shown(text).trim_end().lines().map(|line| Line::styled(line.to_owned(), style)).collect()
}

#[derive(Clone)]
struct MarkdownStyles {
    accent: Style,
    muted: Style,
}

impl tui_markdown::StyleSheet for MarkdownStyles {
    fn heading(&self, _: u8) -> Style {
        Style::new().bold().underlined()
    }

    fn heading_marker(&self, _: u8) -> &str {
        ""
    }

    fn code(&self) -> Style {
        self.accent
    }

    fn link(&self) -> Style {
        self.accent.underlined()
    }

    fn blockquote(&self) -> Style {
        self.muted
    }

    fn list_marker(&self) -> Style {
        self.muted
    }
}

/// Line breaks are kept, as workers' text is as often plain output as it is prose.
pub fn markdown(text: &str, theme: &Theme) -> Lines {
    let source = shown(text).replace('\n', "  \n");
    let options = tui_markdown::Options::new(MarkdownStyles { accent: theme.accent, muted: theme.muted });
    let own = |line: Line| {
        let spans = line.spans.into_iter().map(|span| Span::styled(span.content.into_owned(), span.style));
        Line::from_iter(spans).style(line.style)
    };
    tui_markdown::from_str_with_options(&source, &options).lines.into_iter().map(own).collect()
}

/// The words of Markdown on one line, without its marks.
pub fn unmarked(text: &str, theme: &Theme) -> String {
    markdown(text, theme).iter().map(Line::to_string).collect::<Vec<_>>().join(" ")
}

/// Draws `line` on row `row` of `area`, if it has one.
pub fn put<'a>(buffer: &mut Buffer, area: Rect, row: usize, line: impl Into<Line<'a>>) {
    if row < area.height.into() {
        line.into().render(row_of(area, row), buffer);
    }
}

pub fn row_of(area: Rect, row: usize) -> Rect {
    Rect { y: area.y.saturating_add(row.min(u16::MAX.into()) as u16), height: 1, ..area }.intersection(area)
}

pub fn paragraph(lines: Lines) -> Paragraph<'static> {
    Paragraph::new(lines).wrap(Wrap { trim: false })
}

/// Draws wrapped lines from `scroll` on, which it keeps within them.
pub fn scrolled(buffer: &mut Buffer, area: Rect, lines: Lines, scroll: &mut usize, theme: &Theme) {
    let paragraph = paragraph(lines);
    let hidden = paragraph.line_count(area.width).saturating_sub(area.height.into());
    *scroll = (*scroll).min(hidden).min(usize::from(u16::MAX / 2));
    let has_more = *scroll < hidden && area.height > 2;
    let text = Rect { height: area.height - u16::from(has_more), ..area };
    paragraph.scroll((*scroll as u16, 0)).render(text, buffer);
    if has_more {
        put(buffer, area, text.height.into(), Line::from(Span::styled("↓ more", theme.muted)).right_aligned());
    }
}

/// The first row to draw, so that `selected` is in view and the view is full.
pub fn keep_in_view(top: &mut usize, selected: Option<usize>, len: usize, height: usize) -> usize {
    *top = (*top).min(len.saturating_sub(height));
    if let Some(selected) = selected {
        *top = (*top).min(selected).max((selected + 1).saturating_sub(height.max(1)));
    }
    *top
}

/// Draws a titled frame, and returns the room inside it.
pub fn panel(buffer: &mut Buffer, area: Rect, title: impl Into<Line<'static>>, border: Style) -> Rect {
    let mut title: Line = title.into();
    if title.width() > 0 {
        title.spans.insert(0, " ".into());
        title.spans.push(" ".into());
    }
    Clear.render(area, buffer);
    let title = title.patch_style(Style::reset());
    Block::bordered().border_type(BorderType::Rounded).border_style(border).title(title).render(area, buffer);
    area.inner(Margin::new(2, 1))
}

/// A rule across `area`'s first row, with a title on it.
pub fn rule(buffer: &mut Buffer, area: Rect, title: &str, theme: &Theme) {
    let title = if title.is_empty() { String::new() } else { format!(" {title} ") };
    put(
        buffer,
        area,
        0,
        vec![
            Span::styled("─", theme.border),
            Span::styled(title, theme.muted),
            Span::styled("─".repeat(area.width.into()), theme.border),
        ],
    );
}

pub fn centred(area: Rect, width: u16, height: usize) -> Rect {
    let width = width.min(area.width);
    let height = height.min(area.height.into()) as u16;
    Rect::new(area.x + (area.width - width) / 2, area.y + (area.height - height) / 2, width, height)
}

/// A few centred lines, for a view with nothing to show.
pub fn placard(buffer: &mut Buffer, area: Rect, lines: Lines) {
    let width = lines.iter().map(Line::width).max().unwrap_or(0).min(area.width.into()) as u16;
    let paragraph = paragraph(lines);
    let room = centred(area, width, paragraph.line_count(width));
    paragraph.render(room, buffer);
}

pub fn sign(status: Status, theme: &Theme) -> Span<'static> {
    Span::styled(format!("{} ", glyph(status)), theme.status(status).bold())
}

/// What takes the sign's place on a marked task.
pub fn need_sign(kind: NeedKind, theme: &Theme) -> Span<'static> {
    Span::styled(format!("{} ", super::theme::need_glyph(kind).0), theme.need(kind).bold())
}

pub fn mark(theme: &Theme) -> Span<'static> {
    Span::styled("■ ", theme.accent)
}

/// What stands before the selected row of a list.
pub fn pointer(is_selected: bool, theme: &Theme) -> Span<'static> {
    Span::styled(if is_selected { "›" } else { " " }, theme.accent.bold())
}

pub fn field(label: &str, value: &str, theme: &Theme) -> Line<'static> {
    Line::from(vec![Span::styled(pad(format!("{label} "), 13), theme.muted), fit(value, 600).into()])
}

/// Adds `body` under a heading, unless it is empty.
pub fn add_section(lines: &mut Lines, heading: &str, body: Lines, theme: &Theme) {
    if body.is_empty() {
        return;
    }
    if !lines.is_empty() {
        lines.push(Line::default());
    }
    lines.push(Line::styled(heading.to_owned(), theme.accent.bold()));
    lines.extend(body);
}

pub fn hint(key: impl Into<String>, word: &str, theme: &Theme) -> [Span<'static>; 2] {
    [Span::styled(key.into(), theme.accent.bold()), Span::styled(format!(" {word}  "), theme.muted)]
}

pub fn hints(pairs: &[(&str, &str)], theme: &Theme) -> Line<'static> {
    pairs.iter().flat_map(|(key, word)| hint(*key, word, theme)).collect()
}

pub fn bar(ratio: f64, width: usize, style: Style, theme: &Theme) -> [Span<'static>; 2] {
    let filled = (ratio.clamp(0.0, 1.0) * width as f64) as usize;
    [Span::styled("■".repeat(filled), style), Span::styled("·".repeat(width - filled), theme.border)]
}

pub fn gauge(gauge: Gauge, width: usize, theme: &Theme) -> Line<'static> {
    let (style, word) = match gauge.level() {
        Level::Fine => (theme.accent, ""),
        Level::Warned => (theme.warning(), ", nearly spent"),
        Level::Spent => (theme.error(), ", spent"),
    };
    bar(gauge.ratio(), width, style, theme)
        .into_iter()
        .chain([Span::raw(format!(" {}", gauge.summary())), Span::styled(word, style)])
        .collect()
}

/// How long something has waited, too coarse to need redrawing every second.
pub fn age(span: Millis) -> String {
    match span.0 / 60_000 {
        0 => "<1m".to_owned(),
        minutes @ 1..60 => format!("{minutes}m"),
        _ => span.ticking(),
    }
}
