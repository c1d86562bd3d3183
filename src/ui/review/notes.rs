//! A person's notes on a task's changes, and which files they have read. Both are kept as a draft, so they outlast the screen.

use super::patch::{File, LineKind, PatchLine};
use crate::base::text;
use crate::board::task::Remark;
use crate::board::{Board, Task, TaskIx};
use crate::ui::model::Model;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

const MOST_LINES_QUOTED: usize = 30;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Notes {
    pub all: Vec<Note>,
    /// Each file's checksum as it was read.
    pub read: BTreeMap<String, u32>,
    /// The attempts whose work they have had on the screen.
    pub opened: BTreeSet<usize>,
    /// Those that were last sent back.
    #[serde(default)]
    pub sent: Vec<Note>,
    /// How many of the task's remarks have been looked through for findings, which have become notes.
    #[serde(default)]
    taken_in: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Note {
    pub path: String,
    /// `None` for a note on the whole file.
    pub lines: Option<Quote>,
    pub text: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Quote {
    first: u32,
    last: u32,
    /// The numbers are those of the old file.
    is_removed: bool,
    /// `None` for a reviewer's finding, which has only a number.
    last_text: Option<String>,
    code: String,
}

impl Notes {
    fn draft_name(board: &Board, ix: TaskIx) -> String {
        format!("review-{}", board[ix].uuid)
    }

    pub fn of(model: &Model, ix: TaskIx) -> Notes {
        let task = &model.board[ix];
        let draft = model.files.draft(&Notes::draft_name(&model.board, ix));
        let mut notes: Notes = draft.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
        let is_findings = |remark: &&Remark| remark.question.is_none() && remark.attempts == task.attempts.len();
        notes.all.extend(task.remarks.iter().skip(notes.taken_in).filter(is_findings).flat_map(Note::findings_in));
        Notes { taken_in: task.remarks.len(), ..notes }
    }

    pub fn once_sent(&self) -> Notes {
        Notes { all: Vec::new(), sent: self.all.clone(), ..self.clone() }
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// Its name and its text.
    pub fn as_draft(&self, board: &Board, ix: TaskIx) -> (String, String) {
        (Notes::draft_name(board, ix), self.as_text())
    }

    pub fn as_text(&self) -> String {
        if self.is_empty()
            && self.read.is_empty()
            && self.opened.is_empty()
            && self.sent.is_empty()
            && self.taken_in == 0
        {
            String::new()
        } else {
            serde_json::to_string(self).unwrap_or_default()
        }
    }

    /// All of them in one text, by file and line.
    pub fn message(&self) -> String {
        let mut notes: Vec<&Note> = self.all.iter().collect();
        notes.sort_by_key(|note| (&note.path, note.lines.as_ref().map(|quote| quote.first)));
        let part = |note: &&Note| {
            let code = if note.code().is_empty() { String::new() } else { text::fenced(note.code()) + "\n" };
            format!("{}:\n{code}{}", note.place(), note.text)
        };
        notes.iter().map(part).collect::<Vec<_>>().join("\n\n")
    }
}

impl Note {
    /// With no line of code among `lines`, it is on the whole file.
    pub fn on(file: &File, lines: &[PatchLine]) -> Note {
        let code: Vec<&PatchLine> = lines.iter().filter(|line| line.number().is_some()).collect();
        let quote = |last: &&PatchLine| {
            let is_removed = last.kind == LineKind::Removed;
            let number = |line: &&PatchLine| if is_removed { line.old } else { line.new };
            let mut quoted: Vec<String> =
                code.iter().take(MOST_LINES_QUOTED).map(|line| format!("{}{}", line.sign(), line.text)).collect();
            quoted.extend((code.len() > MOST_LINES_QUOTED).then(|| "…".to_owned()));
            Quote {
                first: code.iter().find_map(number).unwrap_or(0),
                last: number(last).unwrap_or(0),
                is_removed,
                last_text: Some(last.text.clone()),
                code: quoted.join("\n"),
            }
        };
        Note { path: file.path.clone(), lines: code.last().map(quote), text: String::new() }
    }

    fn at(path: String, line: u32, text: String) -> Note {
        let quote = Quote { first: line, last: line, is_removed: false, last_text: None, code: String::new() };
        Note { path, lines: Some(quote), text }
    }

    /// One for each hunk of `task` that no check notices.
    pub fn unnoticed(task: &Task) -> Vec<Note> {
        let spots = task.proof().into_iter().flat_map(|proof| &proof.hunks).flat_map(|hunks| &hunks.unnoticed);
        let text = "No check notices if this hunk is taken out. Test it, or remove it.";
        spots.map(|spot| Note::at(spot.path.clone(), spot.line, text.to_owned())).collect()
    }

    /// The lines of a reviewer's answer that have the form `- PATH:LINE: TEXT`.
    fn findings_in(remark: &Remark) -> Vec<Note> {
        let finding = |line: &str| {
            let (path, rest) = line.trim().strip_prefix(['-', '*'])?.split_once(':')?;
            let digits = rest.find(|c: char| !c.is_ascii_digit())?;
            let number = rest[..digits].parse().ok()?;
            let words = rest.trim_start_matches(|c: char| c.is_ascii_digit() || "-:`* ".contains(c));
            let path = path.trim_matches([' ', '`', '*']).to_owned();
            Some(Note::at(path, number, format!("({}) {words}", remark.by)))
        };
        text::plain(&remark.text).lines().filter_map(finding).collect()
    }

    /// The line of `file`, a diff from the work that it was written on, that it was written on.
    pub fn earlier_line_in(&self, file: &File) -> Option<usize> {
        let quote = self.lines.as_ref().filter(|quote| !quote.is_removed)?;
        let at = file.lines.iter().position(|line| line.old == Some(quote.last))?;
        // It stands under what has replaced its line.
        let rest = file.lines[at..].iter().take_while(|line| matches!(line.kind, LineKind::Removed | LineKind::Added));
        Some(at + rest.count().saturating_sub(1))
    }

    /// `src/list.rs:41-42`
    pub fn place(&self) -> String {
        let Some(Quote { first, last, is_removed, .. }) = &self.lines else { return self.path.clone() };
        let end = if first == last { String::new() } else { format!("-{last}") };
        format!("{}:{first}{end}{}", self.path, if *is_removed { " (removed)" } else { "" })
    }

    pub fn code(&self) -> &str {
        self.lines.as_ref().map_or("", |quote| &quote.code)
    }

    /// The line of `file` that it stands under, while that line is still there.
    pub fn line_in(&self, file: &File) -> Option<usize> {
        let quote = self.lines.as_ref()?;
        file.lines.iter().position(|line| {
            line.number() == Some(quote.last)
                && (line.kind == LineKind::Removed) == quote.is_removed
                && quote.last_text.as_ref().is_none_or(|text| *text == line.text)
        })
    }
}
