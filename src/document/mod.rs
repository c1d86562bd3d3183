//! The one way in for plans, settings, themes and fixtures: bytes to text, text to a tree that
//! remembers its lines, and the tree to types, with every problem reported together.

mod decode;
mod front_matter;
mod json;
mod node;
mod patch;
mod problems;
mod read;
mod toml;
mod yaml;

pub use front_matter::FrontMatter;
pub use node::{Node, same_word};
pub use patch::Patch;
pub use problems::Problems;
pub(crate) use read::record;
pub use read::{At, Count, Fields, FromNode, Written, word};

use crate::base::error::{Error, Result};
use crate::base::{limits, text};
use std::io::Read;
use std::path::Path;

/// A syntax error, at a byte offset.
pub struct Fault {
    at: usize,
    message: String,
}

impl Fault {
    fn new(at: usize, message: impl ToString) -> Fault {
        Fault { at, message: message.to_string() }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Source {
    pub name: String,
    pub text: String,
}

impl Source {
    /// Reads a file, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Source> {
        let from_stdin = path == Path::new("-");
        let name = if from_stdin { "<stdin>".to_owned() } else { path.display().to_string() };
        let unreadable = |error| Error::bad_input(format!("cannot read {name}: {error}")).hint("check the path");
        let too_large = || Error::bad_input(format!("{name} is over the limit of 64 MiB")).hint("split it");
        let reader: Box<dyn Read> = if from_stdin {
            Box::new(std::io::stdin())
        } else {
            let file = std::fs::File::open(path).map_err(unreadable)?;
            if file.metadata().is_ok_and(|metadata| metadata.len() > limits::FILE_BYTES as u64) {
                return Err(too_large());
            }
            Box::new(file)
        };
        let mut bytes = Vec::new();
        reader.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(unreadable)?;
        if bytes.len() > limits::FILE_BYTES {
            return Err(too_large());
        }
        Source::from_bytes(name, bytes)
    }

    pub fn from_bytes(name: impl Into<String>, bytes: Vec<u8>) -> Result<Source> {
        let name = name.into();
        Ok(Source { text: decode::unix_lines(decode::decode(&name, &bytes)?), name })
    }

    /// The file's name without its folder or extension.
    pub fn stem(&self) -> &str {
        let stem = Path::new(&self.name).file_stem().and_then(|stem| stem.to_str());
        if self.name == "<stdin>" { "plan" } else { stem.unwrap_or("plan") }
    }

    /// Each line without its break, and its offset.
    pub fn lines(&self) -> impl Iterator<Item = (usize, &str)> {
        self.text.split_terminator('\n').scan(0, |next, line| {
            let at = std::mem::replace(next, *next + line.len() + 1);
            Some((at, line))
        })
    }

    pub fn line_of(&self, at: usize) -> usize {
        text::head(&self.text, at).matches('\n').count() + 1
    }

    /// Parses JSON, YAML or TOML, told apart by content. In Markdown, takes the one code fence that is `wanted`.
    pub fn parse(&self, wanted: impl Fn(&Node) -> bool) -> Result<Node> {
        let whole = self.parse_part(0, &self.text);
        if whole.as_ref().is_ok_and(&wanted) {
            return whole.map_err(|fault| self.error(fault));
        }
        let is_data = |fence: &text::Fence| {
            ["", "json", "jsonc", "json5", "yaml", "yml", "toml", "text"].contains(&&*fence.language.to_lowercase())
        };
        let fences: Vec<_> = text::fences(&self.text).into_iter().filter(is_data).collect();
        let mut good = Vec::new();
        let mut broken = Vec::new();
        for fence in fences.iter().filter(|fence| !is_in_text_field(&self.text, fence)) {
            match self.parse_part(fence.offset, fence.body) {
                Ok(node) if wanted(&node) => good.push(node),
                other => broken.push(other),
            }
        }
        match &good[..] {
            [] => broken.into_iter().next().unwrap_or(whole).map_err(|fault| self.error(fault)),
            [only] => Ok(only.clone()),
            [_, second, ..] => {
                Err(self.error(Fault::new(second.at, "more than one code fence could be the one meant: keep one")))
            }
        }
    }

    /// Parses one JSON value that starts at `offset`.
    pub fn parse_json(&self, offset: usize, part: &str) -> Result<Node> {
        json::parse(offset, part).map_err(|fault| self.error(fault))
    }

    fn parse_part(&self, offset: usize, part: &str) -> Result<Node, Fault> {
        let line = first_line(part);
        if is_toml(line) {
            toml::parse(offset, part)
        } else if line.starts_with(['{', '[', '/']) {
            // Broken JSON can be valid YAML that means something else, so quoted keys rule YAML out.
            let quoted =
                part.trim_start_matches(|c: char| c.is_whitespace() || "{[".contains(c)).starts_with(['"', '/']);
            let may_be_yaml = !quoted || self.name.ends_with(".yaml") || self.name.ends_with(".yml");
            json::parse(offset, part).or_else(|fault| match may_be_yaml && !fault.message.contains("limit") {
                true => yaml::parse(offset, part).map_err(|_| fault),
                false => Err(fault),
            })
        } else {
            yaml::parse(offset, part)
        }
    }

    fn error(&self, fault: Fault) -> Error {
        let mut problems = Problems::default();
        problems.add(fault.at, fault.message, "");
        problems.into_error(self)
    }

    /// Parses the file and reads it as a `T`.
    pub fn read<T: FromNode + Default>(&self) -> Result<T> {
        let node = self.parse(|node| node.entries().is_some())?;
        let mut problems = Problems::default();
        let value = if node.is_null() { None } else { T::from_node(&node, &mut problems) };
        problems.finish(self, value.unwrap_or_default())
    }
}

/// Decodes text that is not parsed further, such as an answer in a file.
pub fn read_text(path: &Path) -> Result<String> {
    let name = path.display().to_string();
    let mut bytes = Vec::new();
    let reader: std::io::Result<Box<dyn Read>> = match name.as_str() {
        "-" => Ok(Box::new(std::io::stdin())),
        _ => std::fs::File::open(path).map(|file| Box::new(file) as _),
    };
    let most = 4 * limits::TEXT_BYTES;
    reader
        .and_then(|reader| reader.take(most as u64).read_to_end(&mut bytes))
        .map_err(|error| Error::bad_input(format!("cannot read {name}: {error}")).hint("check the path"))?;
    if bytes.len() == most {
        return Err(
            Error::bad_input(format!("{name} is over the limit of 1 MiB")).hint("give its path instead of its text")
        );
    }
    decode::decode(&name, &bytes)
}

fn first_line(text: &str) -> &str {
    text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#')).unwrap_or("")
}

fn is_toml(line: &str) -> bool {
    let is_key =
        |key: &str| !key.trim().is_empty() && key.trim().chars().all(|c| c.is_alphanumeric() || "_-.\"'".contains(c));
    let header =
        line.split('#').next().unwrap_or(line).trim().strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    header.is_some_and(|name| is_key(name.trim_matches(['[', ']'])))
        || line.split_once('=').is_some_and(|(key, _)| is_key(key))
}

/// Whether the file starts as data does, and the fence could be part of a value in it.
fn is_in_text_field(text: &str, fence: &text::Fence) -> bool {
    let line = first_line(text);
    let is_key = |key: &str| !key.is_empty() && key.chars().all(|c| c.is_ascii_lowercase() || c == '_');
    let is_indented = text[..fence.offset].lines().next_back().is_some_and(|opening| opening.starts_with(' '));
    line.starts_with('{') || is_toml(line) || is_indented && line.split_once(':').is_some_and(|(key, _)| is_key(key))
}
