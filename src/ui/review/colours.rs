//! The colours of a line of a diff: its syntax, and the words that changed. Only lines in view are coloured, each by
//! itself, so a long diff costs no more than a short one. A comment or a string over several lines is not recognised.

use super::patch::{File, LineKind, Patch, PatchLine};
use crate::board::Status;
use crate::ui::{ColourDepth, Theme};
use ratatui::style::{Color, Style};
use similar::{Algorithm, DiffTag};
use std::collections::HashMap;
use std::ops::Range;
use synoptic::TokOpt;
use unicode_segmentation::UnicodeSegmentation;

/// A longer line gets neither syntax colours nor changed words.
const COLOURED_BYTES: usize = 400;

fn extension(file: &File) -> &str {
    file.path.rsplit_once('.').map_or("", |(_, extension)| extension)
}

fn highlighter(extension: &str) -> Option<synoptic::Highlighter> {
    synoptic::from_extension(extension, 4)
}

/// A language's patterns are compiled once for the process, which takes longer than a frame may.
pub fn warm_up(patch: &Patch) {
    patch.files.iter().for_each(|file| drop(highlighter(extension(file))));
}

#[derive(Default)]
pub struct Highlighter {
    by_extension: HashMap<String, Option<synoptic::Highlighter>>,
}

impl Highlighter {
    /// A style for each character of the line.
    pub fn styles(&mut self, file: &File, line: &PatchLine, theme: &Theme) -> Vec<Style> {
        let tint = tint(line.kind, LINE_TINT, theme);
        // Without a tint, only their colour tells removed lines from the others at a glance.
        let plain = if line.kind == LineKind::Removed && tint.bg.is_none() { theme.error() } else { tint };
        let mut styles = vec![plain; line.text.chars().count()];
        if line.text.len() > COLOURED_BYTES {
            return styles;
        }
        if plain == tint {
            styles
                .iter_mut()
                .zip(self.syntax(file, line, theme))
                .for_each(|(style, syntax)| *style = style.patch(syntax));
        }
        let stress = match self::tint(line.kind, WORD_TINT, theme) {
            tint if tint.bg.is_some() => tint.bold(),
            _ => Style::new().bold().underlined(),
        };
        let partner = line.partner.map(|at| &file.lines[at].text).filter(|text| text.len() <= COLOURED_BYTES);
        for range in partner.map(|other| changed_words(&line.text, other)).unwrap_or_default() {
            styles[range].iter_mut().for_each(|style| *style = style.patch(stress));
        }
        styles
    }

    fn syntax(&mut self, file: &File, line: &PatchLine, theme: &Theme) -> Vec<Style> {
        let Some(highlighter) =
            self.by_extension.entry(extension(file).to_owned()).or_insert_with(|| highlighter(extension(file)))
        else {
            return Vec::new();
        };
        highlighter.run(std::slice::from_ref(&line.text));
        let styles = |token: TokOpt| match token {
            TokOpt::Some(text, kind) => vec![token_style(&kind, theme); text.chars().count()],
            TokOpt::None(text) => vec![Style::new(); text.chars().count()],
        };
        highlighter.line(0, &line.text).into_iter().flat_map(styles).collect()
    }
}

/// Red and green are kept for what was removed and added.
fn token_style(kind: &str, theme: &Theme) -> Style {
    match kind {
        "comment" | "quote" => theme.muted,
        "string" | "character" | "block" | "link" => theme.status(Status::Blocked),
        "keyword" | "kw" | "boolean" | "tag" | "heading" | "header" => theme.critical,
        "function" | "macro" | "key" | "attribute" => theme.status(Status::Ready),
        "digit" | "struct" | "type" | "namespace" | "table" => theme.status(Status::Running),
        _ => Style::new(),
    }
}

/// How much of red or green is mixed into the background, in hundredths.
const LINE_TINT: u16 = 16;
const WORD_TINT: u16 = 38;

/// Only a terminal with full colour has shades faint enough.
fn tint(kind: LineKind, share: u16, theme: &Theme) -> Style {
    let status = match kind {
        LineKind::Added => Status::Done,
        LineKind::Removed => Status::Failed,
        _ => return Style::new(),
    };
    // The terminal's own background is not known, but the selection's colour tells whether it is dark.
    let likely = |selection| match selection {
        Color::Rgb(_, ..128, _) => Color::Rgb(20, 20, 20),
        Color::Rgb(..) => Color::Rgb(250, 250, 250),
        other => other,
    };
    let ground = theme.base.bg.filter(|colour| *colour != Color::Reset).or(theme.selected.bg.map(likely));
    let (Some(Color::Rgb(r, g, b)), Some(Color::Rgb(red, green, blue)), ColourDepth::Full) =
        (ground, theme.status(status).fg, theme.depth)
    else {
        return Style::new();
    };
    let mix = |ground: u8, ink: u8| ((u16::from(ground) * (100 - share) + u16::from(ink) * share) / 100) as u8;
    Style::new().bg(Color::Rgb(mix(r, red), mix(g, green), mix(b, blue)))
}

/// The characters of `own` that `other` lacks, word by word. None, if the two have little in common.
fn changed_words(own: &str, other: &str) -> Vec<Range<usize>> {
    fn words(line: &str) -> Vec<&str> {
        line.split_word_bounds().flat_map(|word| word.split_inclusive(['.', ':'])).collect()
    }
    let (own, other) = (words(own), words(other));
    let steps = similar::capture_diff_slices(Algorithm::Myers, &own, &other);
    if similar::get_diff_ratio(&steps, own.len(), other.len()) < 0.5 {
        return Vec::new();
    }
    let characters = |count: usize| own[..count].iter().map(|word| word.chars().count()).sum();
    steps
        .iter()
        .filter(|step| step.tag() != DiffTag::Equal)
        .map(|step| characters(step.old_range().start)..characters(step.old_range().end))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use ratatui::style::Modifier;

    #[test]
    fn a_keyword_is_coloured_and_only_the_changed_word_is_stressed() {
        let theme = Theme::load("dark", ".".as_ref(), ColourDepth::Full, || false).unwrap();
        let patch = Patch::parse("--- a/a.rs\n+++ b/a.rs\n@@ -1 +1 @@\n-let größe = 50;\n+let größe = 20;");
        let file = &patch.files[0];
        let styles = Highlighter::default().styles(file, &file.lines[2], &theme);
        let stressed: String = file.lines[2]
            .text
            .chars()
            .zip(&styles)
            .filter(|(_, style)| style.add_modifier.contains(Modifier::BOLD))
            .map(|(letter, _)| letter)
            .collect();
        assert_eq!((stressed.as_str(), styles[0].fg), ("20", theme.critical.fg));
    }
}
