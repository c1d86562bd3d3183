//! Making untrusted text safe and short enough to show.

use pulldown_cmark::{CodeBlockKind, Event, Tag};
use std::borrow::Cow;
use std::ops::Range;

/// Starts what stands in for a secret's value, which the variable's name and `]` end.
pub const MASK_START: &str = "[secret ";
/// Starts the line that the board adds to a failure's output for a path that the sandbox denied.
pub const DENIAL_START: &str = "the sandbox denied ";

/// The name in the first mask that `text` has.
pub fn masked_variable(text: &str) -> Option<&str> {
    let names = text.split(MASK_START).skip(1).filter_map(|rest| Some(rest.split_once(']')?.0));
    names.into_iter().find(|name| !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_'))
}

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
    let mut kept = Kept { text: String::with_capacity(text.len()), keep_colours, has_return: false };
    for line in text.split_inclusive('\n') {
        // Each line has a parser of its own, so that a sequence that is never closed hides no more than that.
        let mut parser: anstyle_parse::Parser = anstyle_parse::Parser::default();
        line.bytes().for_each(|byte| parser.advance(&mut kept, byte));
        kept.has_return &= !line.ends_with('\n');
        kept.push(if line.ends_with('\n') { "\n" } else { "" });
    }
    Cow::Owned(kept.text)
}

struct Kept {
    text: String,
    keep_colours: bool,
    /// A carriage return that no newline follows starts a line.
    has_return: bool,
}

impl Kept {
    fn push(&mut self, more: &str) {
        if std::mem::take(&mut self.has_return) && !self.text.is_empty() && !self.text.ends_with('\n') {
            self.text.push('\n');
        }
        self.text.push_str(more);
    }
}

impl anstyle_parse::Perform for Kept {
    fn print(&mut self, letter: char) {
        if !is_unsafe(letter) {
            self.push(letter.encode_utf8(&mut [0; 4]));
        }
    }

    fn execute(&mut self, byte: u8) {
        self.has_return |= byte == b'\r';
        if byte == b'\t' {
            self.push("\t");
        }
    }

    fn csi_dispatch(&mut self, parameters: &anstyle_parse::Params, intermediates: &[u8], is_cut: bool, action: u8) {
        if self.keep_colours && action == b'm' && intermediates.is_empty() && !is_cut {
            let written = |parts: &[u16]| Vec::from_iter(parts.iter().map(u16::to_string)).join(":");
            self.push(&format!("\x1b[{}m", Vec::from_iter(parameters.iter().map(written)).join(";")));
        }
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

/// `text` as a string in the manner of C, which git's settings, its lists of paths and a Seatbelt profile all read.
pub fn double_quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

/// The bodies of the Markdown code fences in `text`, each with its byte offset and language.
pub fn fences(text: &str) -> Vec<Fence<'_>> {
    // To Markdown, a fence that a model has put inside a tag such as `<answer>` would be part of some HTML.
    let without_tags = text.replace('<', "(");
    let fence = |(event, range): (Event, Range<usize>)| {
        let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) = event else { return None };
        let (opener, rest) = text[range.clone()].split_once('\n')?;
        let body = rest.trim_end().trim_end_matches(['`', '~']).trim_end_matches(' ');
        let language = opener.trim_start_matches(['`', '~']).trim();
        let is_closed = body.len() < rest.trim_end().len();
        is_closed.then_some(Fence { language, offset: range.start + opener.len() + 1, body })
    };
    pulldown_cmark::Parser::new(&without_tags).into_offset_iter().filter_map(fence).collect()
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
    fn a_fence_is_found_in_a_list_and_in_a_tag_if_it_is_closed() {
        let text = "- a\n  ```json\n  1\n  ```\n\n<answer>\n~~~\n<2\n~~~\n</answer>\n```\n3";
        let found = fences(text).into_iter().map(|fence| (fence.language, fence.body, &text[fence.offset..][..2]));
        assert_eq!(Vec::from_iter(found), [("json", "  1\n", "  "), ("", "<2\n", "<2")]);
    }

    #[test]
    fn long_lists_are_counted() {
        assert_eq!(listed(["a", "b"], 3), "a and b");
        assert_eq!(listed(["a", "b", "c", "d"], 2), "a, b and 2 more");
    }
}
