//! The files that the screen reads and writes beside the board's state.

use crate::base::paths::{AttemptFile, BoardPaths};
use std::ops::Range;
use uuid::Uuid;

pub trait Files {
    fn len(&self, task: Uuid, attempt: usize, kind: AttemptFile) -> u64;
    fn read(&self, task: Uuid, attempt: usize, kind: AttemptFile, range: Range<u64>) -> Vec<u8>;
    fn draft(&self, name: &str) -> Option<String>;
    /// An empty text removes the draft.
    fn keep_draft(&mut self, name: &str, text: &str);
}

/// What cannot be read shows as empty: a log may have been freed, or not yet begun.
impl Files for BoardPaths {
    fn len(&self, task: Uuid, attempt: usize, kind: AttemptFile) -> u64 {
        self.attempt_file(task, attempt, kind).metadata().map_or(0, |file| file.len())
    }

    fn read(&self, task: Uuid, attempt: usize, kind: AttemptFile, range: Range<u64>) -> Vec<u8> {
        let file = std::fs::File::open(self.attempt_file(task, attempt, kind));
        file.and_then(|file| crate::keeper::log::read_range(&file, range.start, range.end)).unwrap_or_default()
    }

    fn draft(&self, name: &str) -> Option<String> {
        std::fs::read_to_string(self.dir.join("drafts").join(name)).ok()
    }

    fn keep_draft(&mut self, name: &str, text: &str) {
        let folder = self.dir.join("drafts");
        let _ = std::fs::create_dir(&folder);
        let _ = if text.is_empty() {
            std::fs::remove_file(folder.join(name))
        } else {
            std::fs::write(folder.join(name), text)
        };
    }
}
