//! The digest as one page, however much happened. The screen and the command line both draw it.

use super::{Digest, RecoveryWords, whole_minutes};
use crate::base::text::counted;
use crate::base::text::gist;
use crate::base::units::Millis;
use crate::board::away::{Item, Need};
use crate::board::{Status, TaskIx};
use crate::engine::forecast::Span;
use crate::present::forecast::ForecastWords;
use crate::present::logins::LoginWords;
use crate::present::need::NeedWords;
use crate::present::proof::Tomorrow;
use crate::present::words::ProductWords;

pub enum Line {
    Title(String),
    Blank,
    Heading(String),
    Entry(Entry),
    Sentence(String),
}

impl Line {
    /// In characters, among the entries of `page`.
    pub fn widest_name(page: &[Line]) -> usize {
        let width = |line: &Line| match line {
            Line::Entry(entry) => entry.name.chars().count(),
            _ => 0,
        };
        page.iter().map(width).max().unwrap_or(0)
    }
}

pub struct Entry {
    pub task: Option<TaskIx>,
    pub need: Option<Need>,
    pub name: String,
    pub text: String,
    /// For the right edge.
    pub aside: String,
}

struct Section {
    heading: &'static str,
    /// Only as many as could be shown.
    entries: Vec<Entry>,
    total: usize,
    /// How many rows it gets in each round of sharing them out.
    weight: usize,
}

impl Section {
    fn new<T>(heading: &'static str, weight: usize, rows: usize, items: Vec<T>, entry: impl Fn(T) -> Entry) -> Section {
        Section { heading, weight, total: items.len(), entries: items.into_iter().take(rows).map(entry).collect() }
    }
}

impl Digest<'_> {
    /// At most `rows` lines, if that leaves one for each section.
    pub fn page(&self, rows: usize) -> Vec<Line> {
        let mut sections = self.sections(rows);
        sections.retain(|section| section.total > 0);
        let ahead = self.ahead();
        let mut lines = vec![Line::Title(self.title()), Line::Blank];
        let shares = share(&sections, rows.saturating_sub(lines.len() + sections.len() + 1 + ahead.len()));
        for (section, shown) in sections.into_iter().zip(shares) {
            let count = if shown < section.total { format!(" ({shown} of {})", section.total) } else { String::new() };
            lines.push(Line::Heading(format!("{}{count}", section.heading)));
            lines.extend(section.entries.into_iter().take(shown).map(Line::Entry));
        }
        lines.push(Line::Heading("Ahead".to_owned()));
        lines.extend(ahead.into_iter().map(Line::Sentence));
        lines
    }

    /// `Since 23:10 (8h40m): 14 done · 1 failed · 1.2M tokens, $11.40`
    fn title(&self) -> String {
        let absence = self.absence;
        let counts = [
            (&absence.finished, Status::Done),
            (&absence.failed, Status::Failed),
            (&absence.cancelled, Status::Cancelled),
        ];
        let counts = counts.into_iter().filter(|(tasks, status)| !tasks.is_empty() || *status == Status::Done);
        let figures: Vec<String> =
            counts.map(|(tasks, status)| format!("{} {status}", tasks.len())).chain(self.usage().summary()).collect();
        let length = whole_minutes(absence.until.since(absence.since));
        format!("Since {} ({length}): {}", self.calendar.show(absence.since), figures.join(" · "))
    }

    fn sections(&self, rows: usize) -> Vec<Section> {
        let Digest { board, absence, .. } = *self;
        let of_task = |ix: TaskIx, text: String, aside: String| Entry {
            task: Some(ix),
            need: None,
            name: board.name(ix),
            text,
            aside,
        };
        let title = |ix: TaskIx| board.own_title(ix);
        let need = |&Item { need, holds_up }: &Item| Entry {
            task: need.task(),
            need: Some(need),
            name: need.name(board),
            text: format!(
                "{}{}: {}",
                need.title(board, absence.until).map(|title| format!("“{}” ", gist(&title, 40))).unwrap_or_default(),
                need.headline(board),
                need.point(board, absence.until)
            )
            .trim_end_matches([':', ' '])
            .to_owned(),
            aside: if holds_up > 0 { format!("holds up {holds_up}") } else { String::new() },
        };
        let to_merge = |item: &Item| {
            let task = item.need.task().map(|ix| &board[ix]);
            let checks = task.and_then(|task| task.passed_checks()).map(|checks| checks.verify.join("; "));
            let checks = checks
                .filter(|checks| !checks.is_empty())
                .map_or("(no checks)".to_owned(), |checks| format!("✓ {checks}"));
            let files = task.and_then(|task| task.product.as_ref()).map_or(0, |product| product.changed.len());
            let text = item.need.task().and_then(title).into_iter().chain([checks]).collect::<Vec<_>>().join("  ");
            Entry { text, aside: counted(files, "file"), ..need(item) }
        };
        let recovery = |recovery| {
            let (name, text) = self.recovery_words(recovery);
            Entry { task: recovery.task(), need: None, name, text, aside: String::new() }
        };
        let login = |(name, text)| Entry { task: None, need: None, name, text, aside: String::new() };
        let redone = |&(ix, after): &(TaskIx, usize)| of_task(ix, self.redo_words(ix, after), String::new());
        let finished = |&ix: &TaskIx| {
            let text = title(ix).or(board[ix].product.as_ref().map(|product| product.gist())).unwrap_or_default();
            of_task(ix, text, self.calendar.show(board[ix].since))
        };
        let is_listed = |item: &&Item| self.is_ready_to_merge(item) || matches!(item.need, Need::Assumption(_));
        let listed_above = Vec::from_iter(self.inbox.iter().filter(is_listed).filter_map(|item| item.need.task()));
        let others = absence.finished.iter().rev().filter(|ix| !listed_above.contains(ix)).collect();
        let (assumed, needs) = self.needs().partition(|item| matches!(item.need, Need::Assumption(_)));
        let assumption = |item: &Item| Entry { text: item.need.point(board, absence.until), ..need(item) };
        vec![
            Section::new("Assumed", 4, rows, assumed, assumption),
            Section::new("Needs you", 4, rows, needs, need),
            Section::new("To merge", 2, rows, self.to_merge().collect(), to_merge),
            Section::new("Mended itself", 2, rows, absence.recoveries.iter().collect(), recovery),
            Section::new("Quota", 1, rows, board.login_lines(self.calendar), login),
            Section::new("Redone", 1, rows, absence.redone.iter().collect(), redone),
            Section::new(if listed_above.is_empty() { "Done" } else { "Also done" }, 1, rows, others, finished),
        ]
    }

    fn ahead(&self) -> Vec<String> {
        let Digest { board, absence, calendar, .. } = *self;
        let is_open = board.missions().any(|ix| board[ix].end.is_none());
        let idle = absence
            .idle_since
            .filter(|_| is_open)
            .map(|time| format!("Nothing has run since {}.", calendar.show(time)));
        let waited = (absence.waited >= Millis::secs(1))
            .then(|| format!("Work waited {} for you.", whole_minutes(absence.waited)));
        let so_far: Vec<String> = idle.into_iter().chain(waited).collect();
        let best_answer = || {
            let gains = &self.outlook?.gains;
            let (need, gain) = self
                .needs()
                .find_map(|item| Some((item.need, gains.get(&item.need).filter(|gain| gain.tasks > 0)?)))?;
            let time = gain.span.filter(|span| *span != Span::Unknown).map(|span| format!(", in {span}"));
            Some(format!(
                "Answer {}, and {} can run{}.",
                need.name(board),
                counted(gain.tasks, "more task"),
                time.unwrap_or_default()
            ))
        };
        let lines = [
            (!so_far.is_empty()).then(|| so_far.join(" ")),
            self.outlook.map(|outlook| outlook.forecast.headline(calendar)),
            best_answer(),
            Tomorrow::of(board).line().map(|line| format!("{line}.")),
        ];
        let shortages = self.outlook.into_iter().flat_map(|outlook| outlook.forecast.shortage_words(calendar));
        lines.into_iter().flatten().chain(shortages).collect()
    }
}

/// How many of `rows` each section gets. Each has at least one.
fn share(sections: &[Section], rows: usize) -> Vec<usize> {
    let mut shares = vec![1; sections.len()];
    let mut free = rows.saturating_sub(sections.len());
    loop {
        let before = free;
        for (section, share) in sections.iter().zip(&mut shares) {
            let more = section.weight.min(section.entries.len().saturating_sub(*share)).min(free);
            *share += more;
            free -= more;
        }
        if free == before {
            return shares;
        }
    }
}
