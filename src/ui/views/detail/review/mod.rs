//! The tab of a task's changes: moving through them, and putting notes on them.

mod code;
mod evidence;
mod files;

use crate::base::text::counted;
use crate::base::units::{Millis, Time};
use crate::board::{Status, Task, TaskIx};
use crate::engine::command::Inquire;
use crate::engine::command::Inquiry;
use crate::engine::command::TrialOrder;
use crate::present::proof::proof_output;
use crate::ui::canvas::Canvas;
use crate::ui::component::{Draft, Request};
use crate::ui::effect::Effect;
use crate::ui::keys::{Action, Motion};
use crate::ui::model::Model;
use crate::ui::overlays::{InquiryBox, NoteBox, Notice};
use crate::ui::review::{Changes, File, Highlighter, LineKind, Note, Notes, Patch, last_reviewed_attempt};
use crate::ui::target::can_be_told;
use crate::ui::widgets;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::widgets::Widget;
use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::rc::Rc;

/// From this width the list of files stands beside the code.
const LIST_FROM: u16 = 70;
/// The room in that list for a mark, the counts and the notes.
const BESIDE_PATH: usize = 15;

pub const LOOK_AGAIN: Millis = Millis::secs(3);

/// A file's heading, or one of its lines.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Row {
    file: usize,
    line: Option<usize>,
}

#[derive(Default)]
pub struct Review {
    changes: Option<Rc<Changes>>,
    /// A second review shows only what is new, unless this is set.
    shows_all: bool,
    /// The files that a person has folded, or opened if they start folded.
    toggled: BTreeSet<usize>,
    rows: Vec<Row>,
    cursor: usize,
    /// The other end of the range that is being chosen.
    range_start: Option<usize>,
    /// The first row and the first file in view, and the height of the last frame.
    top: usize,
    top_file: usize,
    height: usize,
    pub query: String,
    highlighter: Highlighter,
    /// How much of the cursor's row lies above and below the pane, where it is taller than that.
    cut_above: usize,
    cut_below: usize,
    /// The task's last change of state when its changes were asked for, and when to ask again.
    asked_after: Option<u64>,
    next_look: Option<Time>,
    is_awaiting: bool,
}

fn shown(changes: &Changes, shows_all: bool) -> &Patch {
    changes.since_review.as_ref().filter(|_| !shows_all).unwrap_or(&changes.all)
}

impl Review {
    /// Asks for the changes when the task has moved on, and now and then for edits by hand, so that what is approved is what is shown.
    pub fn keep_fresh(&mut self, model: &Model, ix: TaskIx) -> Vec<Request> {
        let task = &model.board[ix];
        let has_moved_on = self.asked_after.replace(task.since_seq) != Some(task.since_seq);
        if !has_moved_on && self.next_look.is_none_or(|due| model.now < due) {
            if !self.is_awaiting {
                self.next_look.get_or_insert(model.now + LOOK_AGAIN);
            }
            return Vec::new();
        }
        (self.is_awaiting, self.next_look) = (true, None);
        let mut requests = vec![Request::Effect(Effect::Diff(ix))];
        if has_moved_on {
            let mut notes = Notes::of(model, ix);
            // Work that was sent back unopened is still new to the person.
            let shows_all = last_reviewed_attempt(task).is_some_and(|attempt| !notes.opened.contains(&attempt));
            if std::mem::replace(&mut self.shows_all, shows_all) != shows_all {
                self.start_over();
            }
            if task.product.is_some() && notes.opened.insert(task.attempts.len()) {
                let (name, text) = notes.as_draft(&model.board, ix);
                requests.push(Request::SaveDraft(Draft { name, text }));
            }
        }
        requests
    }

    fn start_over(&mut self) {
        self.toggled.clear();
        self.list_rows();
        self.jump(0);
    }

    pub fn load(&mut self, changes: Rc<Changes>) {
        self.is_awaiting = false;
        if self.changes.replace(changes.clone()).is_some_and(|old| old.has_same_lines_as(&changes)) {
            return;
        }
        self.toggled.clear();
        self.list_rows();
        self.cursor = self.cursor.min(self.rows.len().saturating_sub(1));
    }

    fn files(&self) -> &[File] {
        self.changes.as_deref().map_or(&[], |changes| &shown(changes, self.shows_all).files)
    }

    fn is_folded(&self, file: usize) -> bool {
        self.files()[file].is_lock_file() != self.toggled.contains(&file)
    }

    fn list_rows(&mut self) {
        let of_file = |(file, contents): (usize, &File)| {
            let count = if self.is_folded(file) { 0 } else { contents.lines.len() };
            std::iter::once(None).chain((0..count).map(Some)).map(move |line| Row { file, line })
        };
        self.rows = self.files().iter().enumerate().flat_map(of_file).collect();
        self.range_start = None;
    }

    fn here(&self) -> Option<Row> {
        self.rows.get(self.cursor).copied()
    }

    fn heading_of(&self, file: usize) -> usize {
        self.rows.partition_point(|row| row.file < file)
    }

    fn jump(&mut self, to: usize) {
        (self.cursor, self.top, self.range_start) = (to, to.min(self.rows.len().saturating_sub(self.height)), None);
        self.cut_above = 0;
    }

    pub fn go_to_file(&mut self, file: usize) -> bool {
        let exists = file < self.files().len();
        if exists {
            self.jump(self.heading_of(file));
        }
        exists
    }

    pub fn go_to_row(&mut self, row: usize) {
        self.cursor = row.min(self.rows.len().saturating_sub(1));
    }

    /// The rows that a note would be on. A range stays within its file.
    fn chosen(&self) -> RangeInclusive<usize> {
        let start = self.range_start.unwrap_or(self.cursor);
        start.min(self.cursor)..=start.max(self.cursor)
    }

    fn go(&mut self, motion: Motion) {
        let page = self.height.saturating_sub(2);
        match motion {
            Motion::Down | Motion::PageDown if self.cut_below > 0 => {
                return self.cut_above += self.cut_below.min(page.max(1));
            }
            Motion::Up | Motion::PageUp if self.cut_above > 0 => {
                return self.cut_above = self.cut_above.saturating_sub(page.max(1));
            }
            _ => self.cut_above = 0,
        }
        let to = motion.along(self.cursor, self.rows.len(), page);
        if self.range_start.is_some_and(|start| self.rows[start].file != self.rows[to].file) {
            return;
        }
        if matches!(motion, Motion::PageDown | Motion::PageUp) {
            self.top = motion.along(self.top, self.rows.len(), page);
        }
        self.cursor = to;
    }

    /// `None` for an action that is not the review's.
    pub fn handle(&mut self, action: Action, model: &Model, task: TaskIx) -> Option<Vec<Request>> {
        let is_hunk = |at: &usize| {
            let Row { file, line } = self.rows[*at];
            line.is_some_and(|line| self.files()[file].lines[line].kind == LineKind::Hunk)
        };
        let file = self.here().map(|row| row.file);
        match action {
            Action::Move(motion) if !matches!(motion, Motion::Left | Motion::Right) => self.go(motion),
            Action::NextHunk => {
                if let Some(at) = (self.cursor + 1..self.rows.len()).find(is_hunk) {
                    self.jump(at)
                }
            }
            Action::PreviousHunk => {
                if let Some(at) = (0..self.cursor).rfind(is_hunk) {
                    self.jump(at)
                }
            }
            Action::NextFile if !file.is_some_and(|file| self.go_to_file(file + 1)) => {
                return Some(vec![Request::Perform(Action::NextTab)]);
            }
            Action::PreviousFile if !file.is_some_and(|file| file > 0 && self.go_to_file(file - 1)) => {
                return Some(vec![Request::Perform(Action::PreviousTab)]);
            }
            Action::NextFile | Action::PreviousFile => {}
            Action::Range => self.range_start = self.range_start.xor(file.map(|_| self.cursor)),
            Action::Back if self.range_start.is_some() => self.range_start = None,
            Action::Note if !takes_notes(&model.board[task]) => return Some(vec![Request::Perform(Action::Tell)]),
            Action::Note => return Some(self.write_note(model, task)),
            Action::AskAuthor => return Some(vec![Request::open(InquiryBox::new(task, self.place_here()))]),
            Action::Probe => {
                return Some(vec![Request::Send(
                    TrialOrder::Probe { task: model.board.full_name(task), is_wanted: true }.into(),
                )]);
            }
            Action::NextUnnoticed => {
                let places = BTreeSet::from_iter(self.places(&Note::unnoticed(&model.board[task]), Note::line_in));
                self.go_to_row(
                    places.range(self.cursor + 1..).next().or(places.first()).copied().unwrap_or(self.cursor),
                );
            }
            Action::SendUnnoticed => return Some(send_unnoticed(model, task)),
            Action::ProofOutput => {
                let output = model.board[task].proof().and_then(proof_output);
                let notice = output.map(|output| Request::open(Notice::new(output)));
                return Some(vec![notice.unwrap_or(Request::Info("no variant of it has failed".to_owned()))]);
            }
            Action::AskReviewer => {
                let diff = self.changes.as_ref().map(|changes| changes.all.text()).unwrap_or_default();
                let inquiry = Inquire { task: model.board.full_name(task), of: Inquiry::Reviewer { diff } };
                return Some(vec![Request::Send(inquiry.into())]);
            }
            Action::MarkRead => return Some(self.toggle_read(model, task)),
            Action::FoldFile | Action::Open => {
                let file = file?;
                if !self.toggled.remove(&file) {
                    self.toggled.insert(file);
                }
                self.list_rows();
                self.cursor = self.heading_of(file);
            }
            Action::SinceLastReview if self.has_earlier_review() => {
                self.shows_all = !self.shows_all;
                self.start_over();
            }
            Action::SinceLastReview => return Some(vec![Request::Info("this is all of the work".to_owned())]),
            _ => return None,
        }
        Some(Vec::new())
    }

    fn has_earlier_review(&self) -> bool {
        self.changes.as_ref().is_some_and(|changes| changes.since_review.is_some())
    }

    /// The row that each note stands under. One whose line is gone or folded stands under its file's heading, or else at the top.
    fn places(&self, notes: &[Note], line_in: fn(&Note, &File) -> Option<usize>) -> Vec<usize> {
        let place = |note: &Note| {
            let file = self.files().iter().position(|file| file.path == note.path)?;
            let row = Row { file, line: line_in(note, &self.files()[file]) };
            Some(self.rows.binary_search(&row).unwrap_or_else(|_| self.heading_of(file)))
        };
        notes.iter().map(|note| place(note).unwrap_or(0)).collect()
    }

    /// The line under the cursor, for a question about it.
    fn place_here(&self) -> Option<String> {
        let Row { file, line } = self.here()?;
        let file = &self.files()[file];
        Some(Note::on(file, std::slice::from_ref(&file.lines[line?])).place())
    }

    fn write_note(&mut self, model: &Model, task: TaskIx) -> Vec<Request> {
        let Some(here) = self.here() else { return Vec::new() };
        let mut notes = Notes::of(model, task);
        let existing = self
            .places(&notes.all, Note::line_in)
            .iter()
            .position(|&place| place == self.cursor)
            .filter(|_| self.range_start.is_none());
        let note = existing.map(|at| notes.all.remove(at)).unwrap_or_else(|| {
            let file = &self.files()[here.file];
            let [first, last] = [self.chosen().start(), self.chosen().end()].map(|&at| self.rows[at].line);
            Note::on(file, last.map_or(&[], |last| &file.lines[first.unwrap_or(0)..=last]))
        });
        self.cursor = *self.chosen().end();
        self.range_start = None;
        vec![Request::open(NoteBox::new(&model.board, task, note, notes))]
    }

    /// By the file's whole change, so that the mark holds in both forms of the review.
    fn checksum(&self, file: &File) -> u32 {
        self.changes
            .iter()
            .flat_map(|changes| &changes.all.files)
            .find(|whole| whole.path == file.path)
            .unwrap_or(file)
            .checksum
    }

    fn is_read(&self, file: &File, notes: &Notes) -> bool {
        notes.read.get(&file.path).is_some_and(|checksum| *checksum == self.checksum(file))
    }

    /// Marking a file goes on to the next that is not read.
    fn toggle_read(&mut self, model: &Model, task: TaskIx) -> Vec<Request> {
        let Some(here) = self.here() else { return Vec::new() };
        let mut notes = Notes::of(model, task);
        let file = &self.files()[here.file];
        if self.is_read(file, &notes) {
            notes.read.remove(&file.path);
        } else {
            notes.read.insert(file.path.clone(), self.checksum(file));
            let mut onward = (here.file..self.files().len()).chain(0..here.file);
            if let Some(next) = onward.find(|&other| !self.is_read(&self.files()[other], &notes)) {
                self.go_to_file(next);
            }
        }
        let (name, text) = notes.as_draft(&model.board, task);
        vec![Request::SaveDraft(Draft { name, text })]
    }

    /// Moves to the next row that has the query, in any letter case, round the end. Returns whether there is one.
    pub fn find(&mut self, forward: bool) -> bool {
        let query = self.query.to_lowercase();
        let count = self.rows.len();
        let mut onward = (1..=count).map(|step| (self.cursor + if forward { step } else { count - step }) % count);
        let found = onward.find(|&at| {
            let Row { file, line } = self.rows[at];
            let file = &self.files()[file];
            line.map_or(&file.path, |line| &file.lines[line].text).to_lowercase().contains(&query)
        });
        found.inspect(|&at| (self.cursor, self.range_start) = (at, None)).is_some()
    }

    /// The range that is chosen, or else all that is shown.
    pub fn text(&self) -> String {
        let rows = if self.range_start.is_some() { &self.rows[self.chosen()] } else { &self.rows };
        let text = |row: &Row| {
            let file = &self.files()[row.file];
            row.line
                .map(|line| &file.lines[line])
                .map_or(format!("{}\n", file.path), |line| format!("{}{}\n", line.sign(), line.text))
        };
        rows.iter().map(text).collect()
    }

    /// `since your last review · +120 −14`
    pub fn caption(&self) -> String {
        let Some(changes) = &self.changes else { return String::new() };
        let (added, removed) = shown(changes, self.shows_all).counts();
        let extent = changes
            .since_review
            .as_ref()
            .map(|_| if self.shows_all { "all of the work" } else { "since your last review" }.to_owned());
        let counts = format!("{} +{added} −{removed}", counted(self.files().len(), "file"));
        let search = (!self.query.is_empty()).then(|| format!("/{}", widgets::fit(&self.query, 20)));
        let place = (self.rows.len() > self.height || self.cut_below > 0)
            .then(|| format!("{}%", (self.cursor + 1) * 100 / self.rows.len()));
        extent.into_iter().chain([counts]).chain(place).chain(search).collect::<Vec<_>>().join(" · ")
    }

    /// Draws what was checked and claimed, and returns the room left below it.
    pub fn draw_evidence(&self, buffer: &mut Buffer, area: Rect, model: &Model, task: TaskIx) -> Rect {
        let mut lines = evidence::lines(model, task, self.changes.as_deref(), area.width.into());
        let has_more = !model.board[task].remarks.is_empty() || !model.board.rests_on(task).is_empty();
        lines.truncate((area.height / if has_more { 2 } else { 3 }).into());
        let [above, below] =
            Layout::vertical([Constraint::Length(lines.len() as u16), Constraint::Fill(1)]).areas(area);
        for (row, line) in lines.into_iter().enumerate() {
            widgets::put(buffer, above, row, line);
        }
        below
    }

    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect, model: &Model, task: TaskIx) {
        if self.rows.is_empty() {
            let why = match &self.changes {
                None => "Asking git…".to_owned(),
                Some(changes) => match &changes.fault {
                    Some(fault) => format!("Git cannot show the changes: {fault}"),
                    None if self.has_earlier_review() && !self.shows_all => format!(
                        "Nothing has changed since your last review. {} shows all of the work.",
                        model.keys.label(Action::SinceLastReview)
                    ),
                    None => "No changes.".to_owned(),
                },
            };
            return widgets::paragraph(widgets::plain_lines(&why, model.theme.muted)).render(area, canvas.buffer);
        }
        let notes = Notes::of(model, task);
        let wanted = self.files().iter().map(|file| file.path.len()).max().unwrap_or(0) + BESIDE_PATH;
        let list_width = if area.width >= LIST_FROM && self.files().len() > 1 {
            usize::from(area.width * 3 / 10).min(wanted) as u16
        } else {
            0
        };
        let [list, code] = Layout::horizontal([Constraint::Length(list_width), Constraint::Fill(1)]).areas(area);
        self.draw_files(canvas, list, &notes, &model.theme);
        self.draw_code(canvas, code, &notes, &Note::unnoticed(&model.board[task]), &model.theme);
    }

    pub fn hint(&self, action: Action, task: &Task) -> Option<&'static str> {
        if action == Action::SinceLastReview {
            return self.has_earlier_review().then_some(if self.shows_all { "only new" } else { "show all" });
        }
        let file = self.here()?.file;
        Some(match action {
            Action::Note if takes_notes(task) => "note",
            Action::Note if can_be_told(task) => "tell",
            Action::NextFile if file + 1 < self.files().len() => "next file",
            Action::MarkRead => "read",
            Action::Probe
                if task.has_finished_change() && task.probing.is_none() && task.spec.has_commands_to_pass() =>
            {
                "prove hunks"
            }
            Action::NextUnnoticed if !Note::unnoticed(task).is_empty() => "unnoticed",
            Action::SendUnnoticed if !Note::unnoticed(task).is_empty() => "send those",
            Action::ProofOutput if task.proof().and_then(proof_output).is_some() => "output",
            Action::AskAuthor if task.has_finished_change() && task.session().is_some() => "why?",
            Action::AskReviewer if task.has_finished_change() => "ask reviewer",
            Action::FoldFile if self.is_folded(file) => "open",
            Action::NextHunk => "hunk",
            Action::Range if takes_notes(task) => "range",
            _ => return None,
        })
    }
}

/// Notes go with an answer or a retry. An agent that is at work is told instead.
fn takes_notes(task: &Task) -> bool {
    !matches!(task.status(), Status::Todo | Status::Ready | Status::Running)
}

/// Makes notes of the hunks that no check notices, and opens the box that sends notes back.
fn send_unnoticed(model: &Model, task: TaskIx) -> Vec<Request> {
    let (mut notes, mut unnoticed) = (Notes::of(model, task), Note::unnoticed(&model.board[task]));
    if unnoticed.is_empty() {
        return vec![Request::Info("no hunk is known to go unnoticed".to_owned())];
    }
    unnoticed.retain(|new| notes.all.iter().all(|note| (note.place(), &note.text) != (new.place(), &new.text)));
    notes.all.extend(unnoticed);
    let (name, text) = notes.as_draft(&model.board, task);
    let send = if model.board[task].is_done() { Action::Retry } else { Action::Unblock };
    vec![Request::SaveDraft(Draft { name, text }), Request::Perform(send)]
}
