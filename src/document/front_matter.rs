//! The `key: value` lines between two `---` at the top of a Markdown file. They are often not quite YAML, so each
//! key is read by itself.

use super::node::Flavour;
use super::{Node, Source, same_word, yaml};
use std::ops::Range;

pub struct FrontMatter<'a> {
    entries: Vec<Entry<'a>>,
    /// Where its closing line starts.
    pub end: usize,
    /// Where the text after it starts.
    pub body: usize,
}

/// A key's line, and the lines that continue it.
struct Entry<'a> {
    at: usize,
    key: &'a str,
    text: &'a str,
}

impl Source {
    pub fn front_matter(&self) -> Option<FrontMatter<'_>> {
        let mut lines = self.lines().skip_while(|(_, line)| line.trim().is_empty());
        lines.next().filter(|(_, line)| line.trim() == "---")?;
        let mut entries: Vec<Entry> = Vec::new();
        for (at, line) in lines {
            match (key_of(line), entries.last_mut()) {
                _ if line.trim_end() == "---" => {
                    return Some(FrontMatter { entries, end: at, body: self.text.len().min(at + line.len() + 1) });
                }
                (Some(key), _) => entries.push(Entry { at, key, text: line }),
                (None, Some(entry)) => entry.text = &self.text[entry.at..at + line.len()],
                (None, None) if line.trim().is_empty() || line.starts_with('#') => {}
                // The first line was only a rule.
                (None, None) => return None,
            }
        }
        None
    }
}

fn key_of(line: &str) -> Option<&str> {
    let key = line.split_once(':')?.0.trim_end().trim_matches(['"', '\'']);
    let is_word = key.starts_with(char::is_alphabetic) && key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    is_word.then_some(key)
}

impl FrontMatter<'_> {
    fn entry(&self, key: &str) -> Option<&Entry<'_>> {
        self.entries.iter().find(|entry| same_word(entry.key, key))
    }

    /// Its keys as a map.
    pub fn node(&self) -> Node {
        let pair = |entry: &Entry| {
            (Node::scalar(entry.at, entry.key, Flavour::Text), entry.as_yaml().unwrap_or_else(|| entry.as_typed()))
        };
        Node::map(0, self.entries.iter().map(pair).collect())
    }

    pub fn is_yaml(&self) -> bool {
        self.entries.iter().all(|entry| entry.as_yaml().is_some())
    }

    /// What follows the key's colon, on one line.
    pub fn typed(&self, key: &str) -> Option<String> {
        self.entry(key).map(Entry::folded)
    }

    /// The key's line, unless its value goes on below.
    pub fn line_of(&self, key: &str) -> Option<Range<usize>> {
        let entry = self.entry(key)?;
        let mut lines = entry.text.lines();
        let first = lines.next()?;
        lines
            .map(str::trim)
            .all(|line| line.is_empty() || line.starts_with('#'))
            .then(|| entry.at..entry.at + first.len())
    }
}

impl Entry<'_> {
    fn as_yaml(&self) -> Option<Node> {
        Some(yaml::parse(self.at, self.text).ok()?.entries()?.first()?.1.clone())
    }

    fn value(&self) -> &str {
        self.text.split_once(':').map_or("", |(_, value)| value)
    }

    fn folded(&self) -> String {
        self.value().split_whitespace().collect::<Vec<_>>().join(" ")
    }

    fn as_typed(&self) -> Node {
        let word = |text: &str| Node::scalar(self.at, unquoted(text.trim()), Flavour::Text);
        let folded = self.folded();
        if let Some(inside) = folded.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            return Node::list(self.at, inside.split(',').map(word).collect());
        }
        let (first, below) = self.value().split_once('\n').unwrap_or((self.value(), ""));
        if first.trim().is_empty() && folded.starts_with('-') {
            return Node::list(
                self.at,
                below.lines().filter_map(|line| line.trim().strip_prefix('-')).map(word).collect(),
            );
        }
        word(&folded)
    }
}

fn unquoted(text: &str) -> &str {
    ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}
