//! Collecting what is wrong with a file, and showing each fault at its line.

use super::Source;
use crate::base::error::{Error, Result};
use crate::base::text;
use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use std::fmt::Display;

/// Past this many, a problem gets one line instead of an excerpt.
const WITH_EXCERPT: usize = 20;
const LISTED: usize = 500;
const EXCERPT_BYTES: usize = 200;

#[derive(Debug, Default)]
pub struct Problems {
    found: Vec<Problem>,
    unlisted: usize,
}

#[derive(Debug)]
struct Problem {
    at: usize,
    message: String,
    hint: String,
}

impl Problems {
    pub fn add(&mut self, at: usize, message: impl Display, hint: impl Display) {
        let message = message.to_string();
        let hint = hint.to_string();
        // A fault in `defaults` is met once for every task.
        if self.found.iter().any(|known| known.at == at && known.message == message) {
            return;
        }
        if self.found.len() < LISTED {
            self.found.push(Problem { at, message, hint });
        } else {
            self.unlisted += 1;
        }
    }

    /// Whether more problems would be shown, and so are worth a costly suggestion.
    pub fn wants_detail(&self) -> bool {
        self.found.len() < WITH_EXCERPT
    }

    pub fn count(&self) -> usize {
        self.found.len() + self.unlisted
    }

    pub fn finish<T>(self, source: &Source, value: T) -> Result<T> {
        if self.found.is_empty() { Ok(value) } else { Err(self.into_error(source)) }
    }

    /// For input that is not a file, such as a tool call's arguments.
    pub fn finish_without_lines<T>(self, value: T) -> Result<T> {
        let sentences: Vec<String> = self.found.iter().map(Problem::sentence).collect();
        if sentences.is_empty() { Ok(value) } else { Err(Error::bad_input(sentences.join("\n"))) }
    }

    pub fn into_error(mut self, source: &Source) -> Error {
        self.found.sort_by_key(|problem| problem.at);
        let mut line = 1;
        let mut counted_to = 0;
        let mut parts = Vec::new();
        for (index, problem) in self.found.iter().enumerate() {
            let at = source.text.floor_char_boundary(problem.at.min(source.text.trim_end().len()));
            line += source.text[counted_to..at].matches('\n').count();
            counted_to = at;
            parts.push(match index < WITH_EXCERPT {
                true => problem.excerpt(source, at, line) + "\n",
                false => format!("{}:{line}: {}", source.name, problem.sentence()),
            });
        }
        if self.count() > 1 {
            parts.push(format!("{} has {} problems", source.name, self.count()));
        }
        Error::bad_input(parts.join("\n").trim_start_matches("error: ").trim_end())
    }
}

impl Problem {
    fn sentence(&self) -> String {
        if self.hint.is_empty() { self.message.clone() } else { format!("{}: {}", self.message, self.hint) }
    }

    fn excerpt(&self, source: &Source, at: usize, line: usize) -> String {
        let before = text::tail(&source.text[..at], EXCERPT_BYTES).rsplit('\n').next().unwrap_or("");
        let after = text::head(&source.text[at..], EXCERPT_BYTES).split('\n').next().unwrap_or("");
        let word = after.char_indices().skip(1).find(|(_, c)| " ,:]}".contains(*c)).map_or(after.len(), |(end, _)| end);
        let excerpt = format!("{before}{after}");
        let mark = AnnotationKind::Primary.span(before.len()..before.len() + word);
        let snippet = Snippet::source(&excerpt).line_start(line).path(&source.name).annotation(mark);
        let help = (!self.hint.is_empty()).then(|| Level::HELP.message(&self.hint));
        Renderer::plain().render(&[Level::ERROR.primary_title(&self.message).element(snippet).elements(help)])
    }
}
