//! A drawn screen as plain text, or as an SVG picture.

use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier, Style};
use unicode_width::UnicodeWidthStr;

const CELL_WIDTH: usize = 9;
const CELL_HEIGHT: usize = 18;
const MARGIN: usize = 12;
const FONTS: &str = "'DejaVu Sans Mono',Menlo,Consolas,monospace";

/// The cells of a row that show something, with their columns. A wide character hides the next cell.
fn visible(buffer: &Buffer, y: u16) -> impl Iterator<Item = (usize, &Cell)> {
    let mut x = 0;
    std::iter::from_fn(move || {
        let at = x;
        let cell = buffer.cell((u16::try_from(x).ok()?, y))?;
        x += cell.symbol().width().max(1);
        Some((at, cell))
    })
}

pub fn text(buffer: &Buffer) -> String {
    let row = |y| visible(buffer, y).map(|(_, cell)| cell.symbol()).collect::<String>().trim_end().to_owned() + "\n";
    (0..buffer.area.height).map(row).collect()
}

fn hex(colour: Color, default: &str) -> String {
    let named = match colour {
        Color::Rgb(r, g, b) => return format!("#{r:02x}{g:02x}{b:02x}"),
        Color::Red | Color::LightRed => "#ff7b86",
        Color::Green | Color::LightGreen => "#86d192",
        Color::Yellow | Color::LightYellow => "#f2c05c",
        Color::Blue | Color::LightBlue => "#7fb4ff",
        Color::Magenta | Color::LightMagenta => "#d49bf5",
        Color::Cyan | Color::LightCyan => "#56d0d6",
        Color::DarkGray => "#666d7a",
        _ => default,
    };
    named.to_owned()
}

/// A cell's ink and ground.
fn colours(cell: &Cell) -> (String, String) {
    let ink = hex(cell.fg, "#d5d9e0");
    let ground = hex(cell.bg, "#16181d");
    if cell.modifier.contains(Modifier::REVERSED) { (ground, ink) } else { (ink, ground) }
}

/// Lines are drawn as paths, so that they join whatever font the viewer has. Gives the arms (up, down, left, right) and the width.
fn stroke(symbol: &str) -> Option<([bool; 4], usize)> {
    let shapes = [
        ("─━═", "lr"),
        ("│┃║", "ud"),
        ("╭┏╔", "dr"),
        ("╮┓╗", "dl"),
        ("╰┗╚", "ur"),
        ("╯┛╝", "ul"),
        ("├", "udr"),
        ("┤", "udl"),
        ("┬", "dlr"),
        ("┴", "ulr"),
        ("┼", "udlr"),
    ];
    let (signs, arms) = shapes.into_iter().find(|(signs, _)| !symbol.is_empty() && signs.contains(symbol))?;
    Some((['u', 'd', 'l', 'r'].map(|arm| arms.contains(arm)), if signs.starts_with(symbol) { 1 } else { 2 }))
}

pub struct Panel {
    pub caption: String,
    pub screen: Buffer,
}

/// Two panels to a row, each under its caption.
pub fn side_by_side(panels: &[Panel]) -> Option<Buffer> {
    const GAP: u16 = 3;
    let width = panels.iter().map(|panel| panel.screen.area.width).max()?;
    let height = panels.iter().map(|panel| panel.screen.area.height).max()? + 2;
    let count = u16::try_from(panels.len()).ok()?;
    let mut page =
        Buffer::empty(Rect::new(0, 0, count.min(2) * (width + GAP) - GAP, count.div_ceil(2).checked_mul(height)?));
    page.set_style(page.area, Style::new().bg(panels[0].screen.content.last()?.bg));
    for (panel, place) in panels.iter().zip(0..count) {
        let (left, top) = (place % 2 * (width + GAP), place / 2 * height);
        page.set_style(Rect::new(left, top, width, 1), Style::new().add_modifier(Modifier::BOLD | Modifier::REVERSED));
        page.set_stringn(left + 1, top, &panel.caption, usize::from(width) - 1, Style::new());
        for at in panel.screen.area.positions() {
            page[(left + at.x, top + 1 + at.y)] = panel.screen[at].clone();
        }
    }
    Some(page)
}

pub fn svg(buffer: &Buffer) -> String {
    let width = usize::from(buffer.area.width) * CELL_WIDTH + 2 * MARGIN;
    let height = usize::from(buffer.area.height) * CELL_HEIGHT + 2 * MARGIN;
    let page = buffer.content.last().map_or(String::new(), |cell| hex(cell.bg, "#16181d"));
    let mut grounds = String::new();
    let mut words = String::new();
    let mut paths: std::collections::BTreeMap<(String, usize), String> = Default::default();
    for y in 0..buffer.area.height {
        let top = MARGIN + usize::from(y) * CELL_HEIGHT;
        let cells: Vec<(usize, &Cell)> = visible(buffer, y).map(|(x, cell)| (MARGIN + x * CELL_WIDTH, cell)).collect();
        let span = |run: &[(usize, &Cell)]| {
            run.iter().map(|(_, cell)| cell.symbol().width().max(1) * CELL_WIDTH).sum::<usize>()
        };
        for run in cells.chunk_by(|a, b| colours(a.1).1 == colours(b.1).1).filter(|run| colours(run[0].1).1 != page) {
            grounds += &format!(
                "<rect x=\"{}\" y=\"{top}\" width=\"{}\" height=\"{CELL_HEIGHT}\" fill=\"{}\"/>\n",
                run[0].0,
                span(run),
                colours(run[0].1).1
            );
        }
        // A word of ASCII is one run; any other character is placed by itself, as its width is the font's.
        let is_letter = |cell: &Cell| cell.symbol().is_ascii() && cell.symbol() != " ";
        for run in cells
            .chunk_by(|a, b| is_letter(a.1) && is_letter(b.1) && a.1.style() == b.1.style())
            .filter(|run| run[0].1.symbol() != " ")
        {
            let (left, cell) = run[0];
            if let Some((arms, thickness)) = stroke(cell.symbol()) {
                let moves = ["v-9", "v9", "h-4", "h5"].into_iter().zip(arms).filter(|(_, is_there)| *is_there);
                paths
                    .entry((colours(cell).0, thickness))
                    .or_default()
                    .extend(moves.map(|(arm, _)| format!("M{} {}{arm}", left + 4, top + 9)));
                continue;
            }
            let text = run
                .iter()
                .map(|(_, cell)| cell.symbol())
                .collect::<String>()
                .replace('&', "&amp;")
                .replace('<', "&lt;")
                .replace('>', "&gt;");
            let looks = [
                (Modifier::BOLD, " font-weight=\"bold\""),
                (Modifier::ITALIC, " font-style=\"italic\""),
                (Modifier::DIM, " opacity=\".6\""),
            ];
            let looks: String = looks
                .into_iter()
                .filter(|(modifier, _)| cell.modifier.contains(*modifier))
                .map(|(_, attribute)| attribute)
                .collect();
            let text = text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
            words +=
                &format!("<text x=\"{left}\" y=\"{}\" fill=\"{}\"{looks}>{text}</text>\n", top + 14, colours(cell).0);
        }
    }
    let lines: String = paths
        .into_iter()
        .map(|((ink, thickness), path)| format!("<path stroke=\"{ink}\" stroke-width=\"{thickness}\" d=\"{path}\"/>\n"))
        .collect();
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" font-family=\"{FONTS}\" font-size=\"15\">\n\
         <rect width=\"{width}\" height=\"{height}\" rx=\"8\" fill=\"{page}\"/>\n{grounds}{lines}{words}</svg>\n"
    )
}
