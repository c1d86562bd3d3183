//! The last pass over a frame: it leaves only the colours and characters that the terminal has.

use super::theme::{ColourDepth, Theme};
use ratatui::buffer::Buffer;
use ratatui::style::Color;

/// Each group of signs, and the ASCII that stands for it.
const ASCII: [(&str, &str); 22] = [
    ("≠", "%"),
    ("◎", "&"),
    ("─━┄–—−", "-"),
    ("═‖≈", "="),
    ("│┃║▎", "|"),
    ("┌┐└┘├┤┬┴┼╭╮╰╯┏┓┗┛╔╗╚╝✓", "+"),
    ("○", "o"),
    ("◇►▸→›↪", ">"),
    ("●•✎", "*"),
    ("✗×", "x"),
    ("␍", "M"),
    ("⊘", "/"),
    ("▇■", "#"),
    ("▒", "%"),
    ("░·", "."),
    ("…", "~"),
    ("←◂", "<"),
    ("↑", "^"),
    ("↓", "v"),
    ("◆", "@"),
    ("“”", "\""),
    ("‘’", "'"),
];

pub fn to_terminal(buffer: &mut Buffer, theme: &Theme) {
    for cell in &mut buffer.content {
        // Text from tasks is cleaned where it is drawn; this makes sure of it.
        if cell.symbol().contains(char::is_control) {
            cell.set_symbol(" ");
        } else if theme.is_ascii && !cell.symbol().is_ascii() {
            let sign = ASCII.iter().find(|(signs, _)| signs.contains(cell.symbol()));
            cell.set_symbol(sign.map_or("?", |(_, ascii)| ascii));
        }
        let themed =
            |colour, of_theme: Option<Color>| if colour == Color::Reset { of_theme.unwrap_or(colour) } else { colour };
        cell.fg = reduce(themed(cell.fg, theme.base.fg), theme.depth);
        cell.bg = reduce(themed(cell.bg, theme.base.bg), theme.depth);
    }
}

fn reduce(colour: Color, depth: ColourDepth) -> Color {
    match (depth, colour) {
        (ColourDepth::Mono, _) | (ColourDepth::Sixteen, Color::Rgb(..) | Color::Indexed(16..)) => Color::Reset,
        (ColourDepth::Indexed, Color::Rgb(r, g, b))
            if r.max(g).max(b) - r.min(g).min(b) < 40 && (8..238).contains(&g) =>
        {
            Color::Indexed(232 + (g - 3) / 10)
        }
        (ColourDepth::Indexed, Color::Rgb(r, g, b)) => {
            let step = |level: u8| if level < 48 { 0 } else { ((level - 35) / 40).max(1) };
            Color::Indexed(16 + 36 * step(r) + 6 * step(g) + step(b))
        }
        _ => colour,
    }
}
