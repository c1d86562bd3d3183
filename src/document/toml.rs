//! TOML.

use super::Fault;
use super::node::{Flavour, Meter, Node, check_depth, check_length, too_deep};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

pub fn parse(offset: usize, text: &str) -> Result<Node, Fault> {
    // The parser builds its whole tree first, so the limits are checked beforehand.
    check_brackets(offset, text)?;
    check_length(offset, 0, text.matches("\n[[tasks]]").count())?;
    let table = DeTable::parse(text).map_err(|error| {
        let at = offset + error.span().map_or(0, |span| span.start);
        match error.message() {
            message if message.contains("recurs") => too_deep(at),
            message => Fault::new(at, format!("invalid TOML: {message}")),
        }
    })?;
    Tree { offset, text }.table(offset, table.get_ref(), 1)
}

/// Checks the nesting, the length of lists and the number of values by punctuation alone.
fn check_brackets(offset: usize, text: &str) -> Result<(), Fault> {
    let mut at = 0;
    let mut meter = Meter::default();
    let mut lengths = Vec::new();
    while let Some(&byte) = text.as_bytes().get(at) {
        let rest = &text.as_bytes()[at..];
        match (byte, lengths.len()) {
            (b'[' | b'{', depth) => {
                check_depth(offset + at, depth + 1)?;
                lengths.push(0);
            }
            (b']' | b'}', _) => {
                lengths.pop();
            }
            (b',', depth @ 1..) => {
                lengths[depth - 1] += 1;
                check_length(offset + at, depth + 1, lengths[depth - 1])?;
            }
            _ => {}
        }
        meter.add(offset + at, usize::from(matches!(byte, b'[' | b'{' | b',' | b'=')), 0)?;
        at += match byte {
            b'#' => rest.iter().position(|&byte| byte == b'\n').unwrap_or(rest.len()),
            b'"' | b'\'' => string_length(rest, byte),
            _ => 1,
        };
    }
    Ok(())
}

/// The length of the string that `text` starts with.
fn string_length(text: &[u8], quote: u8) -> usize {
    let quotes = |from: usize| text.iter().skip(from).take(5).take_while(|&&byte| byte == quote).count();
    let width = if quotes(0) >= 3 { 3 } else { 1 };
    let mut at = width;
    while let Some(&byte) = text.get(at) {
        match byte {
            // Up to two quotes just before the closing three are part of the string.
            _ if byte == quote && width == 3 && quotes(at) >= 3 => return at + quotes(at),
            _ if byte == quote && width == 1 => return at + 1,
            b'\\' if quote == b'"' => at += 2,
            _ => at += 1,
        }
    }
    text.len()
}

struct Tree<'a> {
    offset: usize,
    text: &'a str,
}

impl Tree<'_> {
    fn table(&self, at: usize, table: &DeTable, depth: usize) -> Result<Node, Fault> {
        check_depth(at, depth)?;
        let mut entries = Vec::new();
        for (key, value) in table {
            entries.push((
                Node::scalar(self.offset + key.span().start, key.get_ref(), Flavour::Text),
                self.value(value, depth)?,
            ));
        }
        entries.sort_by_key(|(key, _)| key.at);
        Ok(Node::map(at, entries))
    }

    fn value(&self, value: &Spanned<DeValue>, depth: usize) -> Result<Node, Fault> {
        let at = self.offset + value.span().start;
        Ok(match value.get_ref() {
            DeValue::String(text) => Node::scalar(at, text, Flavour::Text),
            DeValue::Integer(integer) => match i128::from_str_radix(integer.as_str(), integer.radix()) {
                Ok(number) => Node::scalar(at, &number.to_string(), Flavour::Bare),
                Err(_) => return Err(Fault::new(at, "this number is too large")),
            },
            DeValue::Float(float) => Node::scalar(at, float.as_str(), Flavour::Bare),
            DeValue::Boolean(value) => Node::scalar(at, &value.to_string(), Flavour::Bare),
            DeValue::Datetime(_) => Node::scalar(at, &self.text[value.span()], Flavour::Text),
            DeValue::Array(items) => {
                check_depth(at, depth + 1)?;
                check_length(at, depth + 1, items.len())?;
                Node::list(at, items.iter().map(|item| self.value(item, depth + 1)).collect::<Result<_, _>>()?)
            }
            DeValue::Table(table) => self.table(at, table, depth + 1)?,
        })
    }
}
