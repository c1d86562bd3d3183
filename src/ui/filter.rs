//! What is typed after `/`: words, and the terms `status:`, `agent:` and `mission:`.

use crate::board::{Board, Status, Task, TaskIx};

#[derive(Default)]
pub struct Query {
    pub words: String,
    terms: Vec<Term>,
}

/// Any one of a term's values will do.
struct Term {
    subject: Subject,
    values: Vec<Value>,
}

enum Value {
    Whole(String),
    Start(String),
}

#[derive(Clone, Copy, PartialEq)]
enum Subject {
    Status,
    Agent,
    Mission,
}

impl Query {
    pub fn new(text: &str, board: &Board) -> Query {
        let mut query = Query::default();
        let mut words = Vec::new();
        for word in text.split_whitespace() {
            match Term::new(word, board) {
                Some(term) => query.terms.push(term),
                None => words.push(word),
            }
        }
        Query { words: words.join(" "), ..query }
    }

    /// An archived task passes only if the terms ask for those.
    pub fn admits(&self, board: &Board, ix: TaskIx) -> bool {
        let task = &board[ix];
        let passes = |term: &Term| match term.subject {
            Subject::Status => term.takes(task.status().name()) || term.takes(shown_name(task)),
            Subject::Agent => term.takes(task.worker()),
            Subject::Mission => term.takes(&board[task.mission].name),
        };
        let wants_archived =
            |term: &Term| term.subject == Subject::Status && !term.values.is_empty() && term.takes(ARCHIVED);
        (task.archived().is_none() || self.terms.iter().any(wants_archived)) && self.terms.iter().all(passes)
    }

    /// What is wrong, if it names a status that there is not.
    pub fn fault(&self) -> Option<String> {
        let names = || Status::ALL.map(Status::name).into_iter().chain(["held", ARCHIVED]);
        let is_unknown = |term: &Term| term.subject == Subject::Status && !names().any(|name| term.takes(name));
        self.terms
            .iter()
            .any(is_unknown)
            .then(|| format!("There is no such status. They are {}.", crate::base::text::listed(names(), 10)))
    }

    pub fn has_terms(&self) -> bool {
        !self.terms.is_empty()
    }
}

const ARCHIVED: &str = "archived";

/// A second name for how it stands, where its card shows more than its status.
fn shown_name(task: &Task) -> &'static str {
    match () {
        () if task.archived().is_some() => ARCHIVED,
        () if task.is_held() => "held",
        () if task.request().is_some() => Status::Blocked.name(),
        () => task.status().name(),
    }
}

impl Term {
    fn new(word: &str, board: &Board) -> Option<Term> {
        let (key, values) = word.split_once(':')?;
        let subject = match key.to_lowercase().as_str() {
            "status" => Subject::Status,
            "agent" => Subject::Agent,
            "mission" => Subject::Mission,
            _ => return None,
        };
        // A whole name means that one alone, so that `notes` is not also `notes-2`.
        let is_whole = |value: &str| match subject {
            Subject::Status => false,
            Subject::Agent => board.setup.rules.agents.contains_key(value),
            Subject::Mission => board.is_mission_name(value),
        };
        let values = values
            .split(',')
            .filter(|value| !value.is_empty())
            .map(|value| if is_whole(value) { Value::Whole(value.to_owned()) } else { Value::Start(value.to_owned()) });
        Some(Term { subject, values: values.collect() })
    }

    fn takes(&self, name: &str) -> bool {
        let takes = |value: &Value| match value {
            Value::Whole(whole) => whole == name,
            Value::Start(start) => name.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start)),
        };
        self.values.is_empty() || self.values.iter().any(takes)
    }
}
