//! The boxes that a person types in.

use crate::base::text;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::{Modifier, Style};
use ratatui::widgets::Widget;
use tui_textarea::{CursorMove, TextArea, WrapMode};

/// The caret's cell. Nothing else blinks both ways, so the frame can be searched for it.
pub const CARET: Style = Style::new().add_modifier(Modifier::REVERSED.union(CARET_MARK));
const CARET_MARK: Modifier = Modifier::SLOW_BLINK.union(Modifier::RAPID_BLINK);

/// Where the caret is, if the frame has one. It no longer blinks.
pub fn take_caret(buffer: &mut Buffer) -> Option<Position> {
    let at = buffer.content.iter().rposition(|cell| cell.modifier.contains(CARET_MARK))?;
    buffer.content.iter_mut().for_each(|cell| cell.modifier.remove(CARET_MARK));
    Some(buffer.pos_of(at).into())
}

pub fn new(text: &str) -> TextArea<'static> {
    let mut editor = TextArea::new(text.split('\n').map(str::to_owned).collect());
    editor.set_wrap_mode(WrapMode::WordOrGlyph);
    editor.set_cursor_line_style(Style::new());
    editor.set_cursor_style(CARET);
    editor.move_cursor(CursorMove::Bottom);
    editor.move_cursor(CursorMove::End);
    editor
}

/// A box whose text gives way to the first thing typed.
pub fn suggesting(text: &str) -> TextArea<'static> {
    let mut editor = new(text);
    if !text.is_empty() {
        editor.select_all();
    }
    editor.set_selection_style(Style::new().reversed());
    editor
}

pub fn draw(buffer: &mut Buffer, area: Rect, editor: &TextArea) {
    if area.width > 1 && area.height > 0 {
        editor.render(area, buffer);
    }
}

pub fn text_of(editor: &TextArea) -> String {
    editor.lines().join("\n")
}

/// Terminals send a pasted line break as CR, and the editor would keep any escape character.
pub fn pasted(text: &str) -> String {
    text::plain(&text.replace("\r\n", "\n").replace('\r', "\n")).into_owned()
}

pub fn is_new_line(key: KeyEvent) -> bool {
    key.code == KeyCode::Enter && !key.modifiers.is_empty() || is_ctrl(key, 'j')
}

pub fn is_ctrl(key: KeyEvent, letter: char) -> bool {
    key.code == KeyCode::Char(letter) && key.modifiers == KeyModifiers::CONTROL
}

/// Gives `key` to the editor, with Ctrl-U and Ctrl-Z as people expect them.
pub fn edit_line(editor: &mut TextArea, key: KeyEvent) {
    if is_ctrl(key, 'u') {
        editor.delete_line_by_head();
    } else if is_ctrl(key, 'z') {
        editor.undo();
    } else if key.code != KeyCode::Enter && !is_ctrl(key, 'm') && !is_ctrl(key, 'j') {
        editor.input(key);
    }
}
