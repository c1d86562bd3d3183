//! Making untrusted text safe and short enough to show.

use std::borrow::Cow;

/// Drops escape sequences and control characters, keeping newlines and tabs.
pub fn plain(text: &str) -> Cow<'_, str> {
    filter(text, false)
}

/// Like [`plain`], but keeps the sequences that set colours.
pub fn coloured(text: &str) -> Cow<'_, str> {
    filter(text, true)
}

/// Whether a terminal would act on it, or let it reorder its line.
pub fn is_unsafe(c: char) -> bool {
    let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders || c.is_control() && c != '\n' && c != '\t'
}

/// For a reviewer, who must see that there is a character which a terminal would act on or hide.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter {
            '\r' => shown.push('␍'),
            _ if is_unsafe(letter) => shown.extend(letter.escape_unicode()),
            _ => shown.push(letter),
        }
    }
    shown
}

fn filter(text: &str, keep_colours: bool) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut out = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(at) = rest.find(is_unsafe) {
        out.push_str(&rest[..at]);
        let (sequence, tail) = rest[at..].split_at(sequence_len(&rest[at..]));
        let parameters = sequence.strip_prefix("\x1b[").and_then(|s| s.strip_suffix('m'));
        if keep_colours && parameters.is_some_and(|p| p.bytes().all(|b| matches!(b, b'0'..=b';'))) {
            out.push_str(sequence);
        } else if sequence == "\r" && !tail.starts_with(['\n', '\r']) && !out.is_empty() && !out.ends_with('\n') {
            out.push('\n');
        }
        rest = tail;
    }
    out.push_str(rest);
    Cow::Owned(out)
}

/// The length of the control character or escape sequence that `text` starts with.
fn sequence_len(text: &str) -> usize {
    match text.as_bytes() {
        [0x1b, b'[', rest @ ..] => {
            let parameters = rest.iter().take_while(|b| matches!(b, 0x20..=0x3f)).count();
            2 + parameters + usize::from(matches!(rest.get(parameters), Some(0x40..=0x7e)))
        }
        [0x1b, b']' | b'P' | b'_' | b'^' | b'X', rest @ ..] => {
            2 + rest.iter().take_while(|b| !matches!(b, 0x07 | 0x1b | b'\n')).count()
        }
        [0x1b, b'(' | b')', 0x20..=0x7e, ..] => 3,
        [0x1b, 0x20..=0x7e, ..] => 2,
        _ => text.chars().next().map_or(0, char::len_utf8),
    }
}

/// One safe line of at most `most` characters.
pub fn gist(text: &str, most: usize) -> String {
    let start = plain(head(text, most.saturating_mul(8)));
    let line = start.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", line[..end].trim_end()),
        None => line,
    }
}

pub fn first_line(text: &str) -> &str {
    text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or("")
}

pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// `1 task`, `2 tasks`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `a, b, c and 4 more`.
pub fn listed<T: AsRef<str>>(names: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut names = names.into_iter();
    let mut shown: Vec<String> = names.by_ref().take(most).map(|name| name.as_ref().to_owned()).collect();
    let last = match names.count() {
        0 => shown.pop().unwrap_or_default(),
        more => format!("{more} more"),
    };
    if shown.is_empty() { last } else { format!("{} and {last}", shown.join(", ")) }
}

/// The candidate that `word` most likely misspells.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = head(word, 128).to_lowercase();
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= 3)
        .map(|candidate| (strsim::osa_distance(&word, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= word.len().div_ceil(3).min(3) && *distance < word.len())
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// `word` as it must be typed in a shell.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    shlex::try_quote(word).unwrap_or(Cow::Borrowed(word))
}

/// The bodies of the Markdown code fences in `text`, each with its byte offset and language.
pub fn fences(text: &str) -> Vec<Fence<'_>> {
    let mut found = Vec::new();
    let mut open: Option<(&str, &str, usize)> = None;
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        let trimmed = line.trim();
        let language = trimmed.trim_start_matches(if trimmed.starts_with('~') { '~' } else { '`' });
        let mark = &trimmed[..trimmed.len() - language.len()];
        let is_fence = mark.len() >= 3 && line.len() - line.trim_start().len() < 4;
        match open {
            None if is_fence && !language.contains('`') => open = Some((mark, language.trim(), offset + line.len())),
            Some((opener, named, start)) if is_fence && language.is_empty() && mark.starts_with(opener) => {
                found.push(Fence { language: named, offset: start, body: &text[start..offset] });
                open = None;
            }
            _ => {}
        }
        offset += line.len();
    }
    found
}

pub struct Fence<'a> {
    pub language: &'a str,
    pub offset: usize,
    pub body: &'a str,
}

/// `block` in a fence that nothing inside it can close.
pub fn fenced(block: &str) -> String {
    let longest = block.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{block}\n{fence}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_colours_survive() {
        let hostile = "a\x1b]0;title\x07b\x1b[2Jc\x1b[31md\x1b[0m\u{9b}e\x1b[>4;2m\x1b";
        assert_eq!(plain(hostile), "abcde");
        assert_eq!(coloured(hostile), "abc\x1b[31md\x1b[0me");
    }

    #[test]
    fn a_lone_carriage_return_starts_a_line() {
        assert_eq!(plain("10%\r20%\r\ndone"), "10%\n20%\ndone");
    }

    #[test]
    fn long_lists_are_counted() {
        assert_eq!(listed(["a", "b"], 3), "a and b");
        assert_eq!(listed(["a", "b", "c", "d"], 2), "a, b and 2 more");
    }
}
