//! Running a fixture through the real engine, key handling and drawing, on a virtual clock and
//! with no process, terminal or board.

mod conversations;
mod fixture;
mod merges;
mod outages;
mod picture;
mod record;
mod stage;
mod steps;
mod workers;

pub(crate) use record::record;

use crate::base::error::Error;
use crate::document::{Problems, Source};
use crate::present::view::TaskView;
use fixture::Fixture;
use stage::Stage;
use std::fmt;
use std::path::Path;
use std::str::FromStr;

/// A screen's size in cells. It parses from `120x36`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    columns: u16,
    rows: u16,
}

impl Default for Size {
    fn default() -> Self {
        Size { columns: 120, rows: 36 }
    }
}

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let side = |side: &str| side.trim().parse().ok().filter(|cells| (1..=1000).contains(cells));
        let sides = text.split_once(['x', 'X', '×']).and_then(|(columns, rows)| side(columns).zip(side(rows)));
        sides
            .map(|(columns, rows)| Size { columns, rows })
            .ok_or_else(|| format!("`{text}` is not a size: write it like 120x36, each side from 1 to 1000"))
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.columns, self.rows)
    }
}

/// Why a fixture could not be read, or which of its steps failed. A false `expect` shows a diff.
#[derive(Debug)]
pub struct Failure(Error);

impl Failure {
    pub(crate) fn into_error(self) -> Error {
        self.0
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Failure {}

/// A fixture that has run to its end.
///
/// ```
/// let replay = dagboard::replay::Replay::run("fixtures/unblock.yaml".as_ref(), None)?;
/// assert!(replay.screen().contains("DONE 2"));
/// # Ok::<(), dagboard::replay::Failure>(())
/// ```
pub struct Replay {
    stage: Stage,
}

impl Replay {
    /// Runs every step of the fixture at `path`. `size` overrides the fixture's own.
    pub fn run(path: &Path, size: Option<Size>) -> Result<Replay, Failure> {
        let source = Source::open(path).map_err(Failure)?;
        Replay::of(&source, path.parent().unwrap_or(Path::new(".")), size).map_err(Failure)
    }

    fn of(source: &Source, folder: &Path, size: Option<Size>) -> Result<Replay, Error> {
        let fixture: Fixture = source.read()?;
        let steps = fixture.steps.clone().unwrap_or_default();
        let mut problems = Problems::default();
        let stage = Stage::set(fixture, source, folder, size, &mut problems)?;
        let mut stage = problems.finish(source, stage)?;
        stage.start()?;
        for (step, number) in steps.into_iter().zip(1..) {
            let place = |error: Error| Error {
                message: format!("{}:{}: step {number}: {}", source.name, source.line_of(step.at), error.message),
                ..error
            };
            stage.perform(&step.value).map_err(place)?;
        }
        Ok(Replay { stage })
    }

    /// The last screen as plain text, a line for each row.
    pub fn screen(&self) -> String {
        picture::text(&self.stage.screen)
    }

    /// An SVG picture of the screens that steps kept with `picture`, or else of the last one.
    pub fn svg(&self) -> String {
        picture::svg(picture::side_by_side(&self.stage.panels).as_ref().unwrap_or(&self.stage.screen))
    }

    /// What `dagboard list --json` would print.
    pub fn json(&self) -> String {
        serde_json::to_string_pretty(&self.tasks()).unwrap_or_default()
    }

    /// What `dagboard digest --json` would print, for all the time that the fixture covers.
    pub fn digest(&self) -> String {
        serde_json::to_string_pretty(&self.stage.digest()).unwrap_or_default()
    }

    pub(crate) fn tasks(&self) -> Vec<TaskView> {
        let board = self.stage.engine.board();
        TaskView::all(board, board.tasks_in_memory(), self.stage.now).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crossterm::event::{Event, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

    const KEYS: &str = "1 2 3 4 5 h j k l g G enter esc esc ! u a r c y d space n m p / ? q z f o tab backtab H J K L [ ] v N A B 7 界 \
                        e x X M t s enter ctrl-j backspace pagedown pageup left right";

    #[test]
    fn no_size_and_no_keys_cause_a_panic() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures");
        let keys: Vec<&str> = KEYS.split_whitespace().collect();
        let mut paths: Vec<_> = std::fs::read_dir(&folder)
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .filter(|path| path.is_file())
            .collect();
        paths.sort();
        for (path, seed) in paths.iter().zip(0..) {
            let mut random = fastrand::Rng::with_seed(seed);
            let source = Source::open(path).unwrap();
            // From the start, so that there is still work to act on.
            let mut stage =
                Stage::set(source.read().unwrap(), &source, &folder, None, &mut Problems::default()).unwrap();
            stage.start().unwrap();
            for _ in 0..400 {
                let side = |random: &mut fastrand::Rng, most| {
                    if random.bool() { random.u16(1..8) } else { random.u16(1..most) }
                };
                let size = Size { columns: side(&mut random, 200), rows: side(&mut random, 40) };
                let kinds = [
                    MouseEventKind::Down(MouseButton::Left),
                    MouseEventKind::Drag(MouseButton::Left),
                    MouseEventKind::ScrollDown,
                    MouseEventKind::ScrollUp,
                ];
                let mouse = MouseEvent {
                    kind: kinds[random.usize(..4)],
                    column: random.u16(..80),
                    row: random.u16(..24),
                    modifiers: KeyModifiers::NONE,
                };
                let key: crate::ui::Key = keys[random.usize(..keys.len())].parse().unwrap();
                // A script may be refused once random keys have changed the board under it.
                let _ = match random.u8(..10) {
                    0 | 1 => stage.resize(size),
                    2 => stage.advance(crate::base::units::Millis::secs(1)),
                    3 => stage.input(Event::Mouse(mouse)),
                    _ => stage.input(Event::Key(key.into())),
                };
                assert_eq!(stage.app.board().stored(), stage.engine.board().stored(), "{}", path.display());
            }
        }
    }
}
