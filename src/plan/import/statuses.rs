//! What the columns of a Backlog.md board mean, which their names say wherever they stand.

use super::issue::Notes;

#[derive(Clone, Copy, PartialEq)]
pub enum Meaning {
    Open,
    Blocked,
    Deferred,
    Done,
    Cancelled,
}

/// In lower case, and with nothing but letters and digits.
const NAMES: [(Meaning, &str); 5] = [
    (
        Meaning::Open,
        "todo open new backlog ready next planned pending inprogress doing started active wip review inreview testing qa",
    ),
    (Meaning::Blocked, "blocked onhold hold waiting paused stuck"),
    (Meaning::Deferred, "deferred postponed later someday icebox parked draft"),
    (Meaning::Done, "done complete completed finished closed resolved fixed shipped released merged deployed"),
    (
        Meaning::Cancelled,
        "cancelled canceled wontdo wontfix notplanned rejected abandoned dropped duplicate obsolete archived",
    ),
];

fn letters(name: &str) -> String {
    name.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect()
}

fn meaning_by_name(name: &str) -> Option<Meaning> {
    let name = letters(name);
    NAMES.iter().find(|(_, names)| names.split(' ').any(|known| known == name)).map(|(meaning, _)| *meaning)
}

pub struct Statuses {
    /// The column for finished work.
    pub done: String,
}

impl Statuses {
    /// Where no column is named as done, as on a board in another language, the last unknown one is.
    pub fn new(columns: Vec<String>) -> Statuses {
        let named = columns.iter().filter(|column| meaning_by_name(column) == Some(Meaning::Done));
        let named = named.min_by_key(|column| letters(column) != "done");
        let last_unknown = || {
            let is_aside = |column: &&String| meaning_by_name(column).is_some_and(|meaning| meaning != Meaning::Open);
            columns.iter().rfind(|column| !is_aside(column)).filter(|column| meaning_by_name(column).is_none())
        };
        Statuses { done: named.or_else(last_unknown).map_or("Done", String::as_str).to_owned() }
    }

    pub fn meaning_of(&self, status: &str, notes: &mut Notes) -> Meaning {
        meaning_by_name(status).unwrap_or_else(|| {
            let is_done = status.to_lowercase() == self.done.to_lowercase()
                || letters(status) == letters(&self.done) && !letters(status).is_empty();
            let (meaning, words) =
                if is_done { (Meaning::Done, "done, as it is the last column") } else { (Meaning::Open, "open") };
            notes.add(format!("the status `{status}` was read as {words}"));
            meaning
        })
    }
}
