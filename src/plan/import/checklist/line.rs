//! The parts of one line of a checklist: its bullet, its box, its id and its title.

use std::ops::Range;

const LONGEST_MARK: usize = 12;
const TAB: usize = 4;
const TICKS: [&str; 6] = ["x", "X", "✓", "✔", "✔\u{fe0f}", "✅"];

/// How far a line is indented, and the rest of it. A quotation's `>` is no indent.
pub fn indented(line: &str) -> (usize, &str) {
    let rest = line.trim_start_matches(|c: char| c.is_whitespace() || c == '>');
    let indent = line[..line.len() - rest.len()].replace("> ", "");
    (indent.chars().fold(0, |column, c| if c == '\t' { column / TAB * TAB + TAB } else { column + 1 }), rest)
}

/// The text of a list item, if `line`, which is not indented, starts one.
pub fn after_bullet(line: &str) -> Option<&str> {
    let mut text = after_marker(line)?;
    while let Some(inner) = after_marker(text) {
        text = inner;
    }
    Some(text)
}

fn after_marker(line: &str) -> Option<&str> {
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = match line.len() - after_number.len() {
        0 => line.strip_prefix(['-', '*', '+', '•', '–'])?,
        _ => after_number.strip_prefix(['.', ')'])?,
    };
    (rest.is_empty() || rest.starts_with(char::is_whitespace) || Checkbox::at_start_of(rest).is_some())
        .then(|| rest.trim_start())
}

pub struct Checkbox<'a> {
    /// What is between its brackets, which are the first of the text.
    pub inside: &'a str,
    /// A star follows it.
    pub is_optional: bool,
    pub rest: &'a str,
}

impl Checkbox<'_> {
    pub fn at_start_of(text: &str) -> Option<Checkbox<'_>> {
        let (inside, rest) = text.strip_prefix('[')?.split_once(']')?;
        let mark = inside.trim();
        let is_sign = mark.chars().count() == 1 && !mark.contains(|c: char| c.is_alphanumeric() || c == '[');
        if is_link(mark, rest) || !(mark.is_empty() || is_sign || TICKS.contains(&mark)) {
            return None;
        }
        // Two stars open bold text, and one before a word opens italics.
        let after_star = rest.strip_prefix("\\*").or_else(|| rest.strip_prefix('*'));
        let after_star = after_star.filter(|rest| rest.starts_with(|c: char| c.is_whitespace() || c.is_ascii_digit()));
        Some(Checkbox { inside, is_optional: after_star.is_some(), rest: after_star.unwrap_or(rest).trim() })
    }

    pub fn is_ticked(&self) -> bool {
        TICKS.contains(&self.inside.trim())
    }

    /// What a tick replaces, from the start of the text.
    pub fn mark(&self) -> Range<usize> {
        let start =
            if self.inside.trim().is_empty() { 1 } else { 1 + self.inside.len() - self.inside.trim_start().len() };
        let length = self.inside[start - 1..].chars().next().map_or(0, char::len_utf8);
        start..start + length
    }
}

fn is_link(mark: &str, rest: &str) -> bool {
    rest.starts_with('(') || !mark.is_empty() && rest.starts_with('[') && !rest.starts_with("[P]")
}

/// Whether `text`, which is no [`Checkbox`], starts with what may have been meant for one, such as `[v]` or `[done]`.
pub fn has_unknown_mark(text: &str) -> bool {
    let brackets = text.strip_prefix('[').and_then(|text| text.split_once(']'));
    brackets
        .is_some_and(|(mark, rest)| mark.chars().count() <= LONGEST_MARK && !mark.contains('[') && !is_link(mark, rest))
}

/// The id that `text` starts with, if it has one, and the title after it.
pub fn id_and_title(text: &str) -> (Option<&str>, String) {
    let bold = ["**", "__"].into_iter().find(|bold| text.starts_with(bold)).unwrap_or("");
    let (word, rest) = text[bold.len()..].split_once(char::is_whitespace).unwrap_or((&text[bold.len()..], ""));
    let id = word.trim_end_matches(['*', '_', '.', ':', ')', ']']).trim_start_matches('[').trim_end_matches('\\');
    let ending = word.rsplit_once(id).map_or("", |(_, ending)| ending);
    if !is_id(id, ending.contains(['.', ':', ')'])) {
        return (None, text.to_owned());
    }
    let rest = rest.trim_start();
    let rest = ["- ", "– ", "— ", ": "].iter().find_map(|dash| rest.strip_prefix(dash)).unwrap_or(rest);
    // The bold that opened before the id closes in the title.
    let title = if ending.contains(bold) { rest.to_owned() } else { rest.replacen(bold, "", 1) };
    (Some(id), title.trim().to_owned())
}

/// A bare number or a `T8` is as likely the title's first word, unless a stop sets it off.
fn is_id(word: &str, has_stop: bool) -> bool {
    let is_numbers =
        |text: &str| text.split('.').all(|part| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit()));
    match word.strip_prefix(['T', 't']) {
        Some(rest) => {
            let numbers = rest.strip_suffix(|c: char| c.is_ascii_alphabetic()).unwrap_or(rest);
            is_numbers(numbers) && (has_stop || numbers.len() > 1)
        }
        None => is_numbers(word) && (has_stop || word.contains('.')),
    }
}
