//! The lines and the bar that a headless run prints as it goes.

use super::output;
use crate::base::text::{listed, plain};
use crate::board::event::{Event, Record, TaskEvent};
use crate::board::{Actor, Board, MissionIx, Status};
use crate::present::feed::{EventView, RecordNews};
use indicatif::{ProgressBar, ProgressStyle};

/// A line for each notable event, above a bar where standard error is a terminal.
pub struct ProgressPrinter {
    mission: MissionIx,
    bar: ProgressBar,
}

impl ProgressPrinter {
    pub fn new(mission: MissionIx) -> ProgressPrinter {
        let style = ProgressStyle::with_template("{bar:24} {pos}/{len} {wide_msg}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        ProgressPrinter { mission, bar: ProgressBar::new(0).with_style(style) }
    }

    pub fn print(&self, lines: &str) {
        self.bar.suspend(|| output::say(lines));
    }

    /// The first lines: the attempts that were under way before the plan was run, then what has happened since.
    pub fn open(&mut self, board: &Board, mut records: Vec<Record>) {
        let mut earlier = board.with_status(Status::Running).clone();
        for record in &records {
            if let Event::Task(ix, TaskEvent::Started(_)) = record.event {
                earlier.remove(&ix);
            }
        }
        for &ix in earlier.iter().filter(|&&ix| board[ix].mission == self.mission) {
            self.print(&format!("{} {}: started earlier, and still running", self.count(board), board[ix].id));
        }
        // The reply to the submission has already said what it did.
        records.retain(|record| record.actor != Actor::Person);
        self.show(board, &records);
    }

    /// `[ 7/12]`
    fn count(&self, board: &Board) -> String {
        let total = board.size(self.mission);
        format!("[{:>1$}/{total}]", total - board.unfinished(self.mission), total.to_string().len())
    }

    pub fn show(&mut self, board: &Board, records: &[Record]) {
        let total = board.size(self.mission);
        let finished = total - board.unfinished(self.mission);
        let line = |record: &Record| {
            let (mission, took) = match record.event {
                Event::Task(ix, TaskEvent::Done(_)) => {
                    (board[ix].mission, board[ix].attempts.last().map(|attempt| attempt.elapsed(record.at)))
                }
                Event::Task(ix, _) => (board[ix].mission, None),
                Event::Mission(ix, _) => (ix, None),
                _ => return None,
            };
            let view = EventView::new(board, record);
            let took = took.map(|took| format!(" in {}", took.rough())).unwrap_or_default();
            let is_shown = mission == self.mission && view.status.is_none();
            is_shown.then(|| format!("{} {}: {}{took}", self.count(board), view.subject(), view.sentence()))
        };
        let lines: Vec<String> = records.iter().filter(|record| record.is_notable()).filter_map(line).collect();
        if !lines.is_empty() {
            self.print(&lines.join("\n"));
        }
        if !self.bar.is_hidden() {
            let running = board.with_status(Status::Running).iter().filter(|&&ix| board[ix].mission == self.mission);
            self.bar.set_message(plain(&listed(running.map(|&ix| &board[ix].id), 4)).into_owned());
            self.bar.set_length(total as u64);
            self.bar.set_position(finished as u64);
        }
    }
}

impl Drop for ProgressPrinter {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
