//! Cutting a program's stream into lines of JSON that fit in memory. A string that is too long loses its middle, so
//! that the message around it, and a status at its end, still arrive.

/// A string is cut once it is three times this long. Its start stays, and between one and two such pieces of its end.
const PIECE: usize = 512 << 10;
const LONGEST_LINE: usize = 32 << 20;
/// Its line breaks and brackets keep a command that is cut from passing for a plain one.
const CUT_MARK: &str = "\n[dagboard] (a part of this message is cut here, as it is too long)\n";

pub enum Line {
    Whole(Vec<u8>),
    /// It has a string that is cut.
    Cut(Vec<u8>),
    /// It is too long even so.
    Lost,
}

#[derive(Default)]
pub struct JsonLines {
    pending: Vec<u8>,
    /// Where the string begins that `pending` ends in.
    string_start: Option<usize>,
    /// Where in that string the pieces end, each between two characters.
    piece_ends: Vec<usize>,
    is_string_cut: bool,
    is_escaping: bool,
    /// How many more digits belong with the last escape.
    in_escape: u8,
    is_cut: bool,
    is_lost: bool,
}

impl JsonLines {
    pub fn push(&mut self, bytes: &[u8]) -> Vec<Line> {
        let mut lines = Vec::new();
        for &byte in bytes {
            if byte == b'\n' {
                let JsonLines { mut pending, is_cut, is_lost, .. } = std::mem::take(self);
                pending.push(byte);
                lines.push(match (is_lost, is_cut) {
                    (true, _) => Line::Lost,
                    (false, true) => Line::Cut(pending),
                    (false, false) => Line::Whole(pending),
                });
            } else if self.pending.len() >= LONGEST_LINE {
                *self = JsonLines { is_lost: true, ..JsonLines::default() };
            } else if !self.is_lost {
                self.take(byte);
            }
        }
        lines
    }

    fn take(&mut self, byte: u8) {
        match self.string_start {
            None if byte == b'"' => self.string_start = Some(self.pending.len() + 1),
            None => {}
            Some(_) if std::mem::take(&mut self.is_escaping) => self.in_escape = if byte == b'u' { 4 } else { 0 },
            Some(_) if self.in_escape > 0 => self.in_escape -= 1,
            Some(_) if byte == b'"' => {
                (self.string_start, self.is_string_cut) = (None, false);
                self.piece_ends.clear();
            }
            Some(start) => {
                self.is_escaping = byte == b'\\';
                let length = self.pending.len() - self.piece_ends.last().unwrap_or(&start);
                if length >= PIECE && byte & 0xc0 != 0x80 && !self.ends_in_high_surrogate() {
                    self.end_piece();
                }
            }
        }
        self.pending.push(byte);
    }

    fn ends_in_high_surrogate(&self) -> bool {
        matches!(self.pending[..], [.., b'\\', b'u', b'd' | b'D', b'8' | b'9' | b'a' | b'b' | b'A' | b'B', _, _])
    }

    fn end_piece(&mut self) {
        if let [first, second] = self.piece_ends[..] {
            let mark = if self.is_string_cut { String::new() } else { CUT_MARK.replace('\n', "\\n") };
            self.pending.splice(first..second, mark.bytes());
            self.piece_ends = vec![first + mark.len()];
            (self.is_string_cut, self.is_cut) = (true, true);
        }
        self.piece_ends.push(self.pending.len());
    }
}

/// The same for a message that comes in many small parts.
pub fn append_bounded(message: &mut String, part: &str) {
    message.push_str(part);
    if message.len() > 3 * PIECE {
        let middle = message.floor_char_boundary(PIECE)..message.floor_char_boundary(message.len() - PIECE);
        message.replace_range(middle, CUT_MARK);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::Value;

    #[test]
    fn a_long_string_loses_only_its_middle_wherever_that_falls() {
        for (shift, unit) in ["x", "é", "\\\"", "\\\\", "\\ud83d\\ude00"].into_iter().enumerate() {
            let text = format!("{}{}", "a".repeat(shift + 1), unit.repeat(5 * PIECE / unit.len()));
            let line = format!(r#"{{"text": "{text}\nSTATUS: BLOCKED", "id": 7}}"#) + "\n";
            let mut lines = JsonLines::default();
            let read = Vec::from_iter(line.as_bytes().chunks(70_001).flat_map(|chunk| lines.push(chunk)));
            let [Line::Cut(cut)] = &read[..] else { panic!("{unit} was not cut") };
            assert!(cut.len() < 3 * PIECE + 200);
            let message: Value = serde_json::from_slice(cut).unwrap();
            let text = message["text"].as_str().unwrap();
            assert!(text.starts_with('a') && text.ends_with("\nSTATUS: BLOCKED") && message["id"] == 7);
            assert_eq!(text.matches(CUT_MARK).count(), 1);
        }
    }

    #[test]
    fn a_line_that_cannot_be_cut_is_told_of_and_spares_the_next() {
        let mut lines = JsonLines::default();
        assert!(lines.push(&vec![b'1'; LONGEST_LINE + 1]).is_empty());
        assert!(matches!(&lines.push(b"\n{}\n")[..], [Line::Lost, Line::Whole(next)] if next == b"{}\n"));
    }
}
