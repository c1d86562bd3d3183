//! What a person should know on coming back, in words and as JSON.

mod page;

pub use page::{Entry, Line};

use super::forecast::ForecastView;
use super::inbox::ItemView;
use super::logins::{LoginWords, QuotaView};
use super::quiet::whole_minutes;
use super::usage::UsageView;
use super::why::Explainer;
use super::words::AttemptWords;
use crate::base::moment::Calendar;
use crate::base::text::{counted, gist};
use crate::board::away::{Absence, Item, Need, Recovery};
use crate::board::logins::OutageCause;
use crate::board::{Board, TaskIx};
use crate::engine::forecast::Outlook;
use extend::ext;
use serde::Serialize;

pub struct Digest<'a> {
    pub board: &'a Board,
    pub absence: &'a Absence,
    pub inbox: &'a [Item],
    /// `None` while it is being worked out.
    pub outlook: Option<&'a Outlook>,
    pub calendar: &'a Calendar,
}

#[derive(Serialize)]
pub struct DigestView {
    since: String,
    until: String,
    needs: Vec<ItemView>,
    to_merge: Vec<ItemView>,
    finished: Vec<EndedView>,
    failed: Vec<EndedView>,
    cancelled: Vec<EndedView>,
    recovered: Vec<RecoveryView>,
    redone: Vec<EndedView>,
    usage: UsageView,
    quota: Vec<QuotaView>,
    waiting_seconds: f64,
    idle_since: Option<String>,
    forecast: Option<ForecastView>,
}

#[derive(Serialize)]
struct EndedView {
    id: String,
    mission: String,
    title: String,
    result: Option<String>,
    at: String,
}

#[derive(Serialize)]
struct RecoveryView {
    kind: &'static str,
    /// Null for an agent's rate limit.
    id: Option<String>,
    mission: Option<String>,
    text: String,
}

#[ext(pub, name = RecoveryWords)]
impl Recovery {
    fn task(&self) -> Option<TaskIx> {
        match self {
            Recovery::Retried { task, .. } | Recovery::HandedOver { task } | Recovery::Spoke { task, .. } => {
                Some(*task)
            }
            Recovery::Outage { .. } => None,
        }
    }
}

impl Digest<'_> {
    fn needs(&self) -> impl Iterator<Item = &Item> {
        let is_assumed = |item: &&Item| matches!(item.need, Need::Assumption(_));
        let others = self.inbox.iter().filter(move |item| !is_assumed(item) && !self.is_ready_to_merge(item));
        self.inbox.iter().filter(is_assumed).chain(others)
    }

    fn to_merge(&self) -> impl Iterator<Item = &Item> {
        self.inbox.iter().filter(|item| self.is_ready_to_merge(item))
    }

    fn is_ready_to_merge(&self, item: &Item) -> bool {
        matches!(item.need, Need::Merge(ix) if self.board.is_ready_to_merge(ix))
    }

    fn usage(&self) -> UsageView {
        let Absence { usage, has_unpriced_usage, .. } = *self.absence;
        UsageView { cost_is_lower_bound: has_unpriced_usage && usage.cost.is_some(), ..usage.into() }
    }

    /// Who recovered, and how.
    fn recovery_words(&self, recovery: &Recovery) -> (String, String) {
        match recovery {
            Recovery::Retried { task, attempt } => {
                let setback =
                    self.board[*task].attempts[..attempt - 1].iter().rev().find_map(|attempt| attempt.detail());
                let after = setback.map(|setback| format!(", after {}", super::failure::point(&setback)));
                (self.board.name(*task), format!("passed on attempt {attempt}{}", after.unwrap_or_default()))
            }
            Recovery::Outage { login, cause, from, until } => {
                let [from, until] = [from, until].map(|time| self.calendar.show(*time));
                let state = if matches!(cause, OutageCause::Unavailable(_)) {
                    "got no answer"
                } else {
                    "was at its usage limit"
                };
                (login.clone(), format!("{state} from {from} to {until}"))
            }
            Recovery::HandedOver { task } => {
                let (own, taker) = (self.board[*task].spec.worker(), self.board[*task].worker());
                let why = if self.board[*task].fallback().is_some() { "could not work" } else { "had failed" };
                (self.board.name(*task), format!("was finished by {taker}, as {own} {why}"))
            }
            Recovery::Spoke { task, silence } => {
                (self.board.name(*task), format!("was quiet for {}, and then went on", whole_minutes(*silence)))
            }
        }
    }

    fn redo_words(&self, ix: TaskIx, after: usize) -> String {
        let text = self.board[ix].latest_answer().map(|text| format!("now \"{}\"", gist(text, 80)));
        format!("{}, with {} redone after it", text.unwrap_or("redone".to_owned()), counted(after, "task"))
    }

    pub fn view(&self) -> DigestView {
        let Digest { board, absence, .. } = *self;
        let mut explainer = Explainer::default();
        let mut item = |item: &Item| ItemView::new(board, item, self.outlook, &mut explainer, absence.until);
        let ended = |&ix: &TaskIx| EndedView {
            id: board[ix].id.clone(),
            mission: board.mission_of(ix).name.clone(),
            title: board[ix].title().to_owned(),
            result: board[ix].result().map(|result| gist(result, 200)),
            at: board[ix].since.rfc3339(),
        };
        let recovered = |recovery: &Recovery| {
            let (who, how) = self.recovery_words(recovery);
            RecoveryView {
                kind: match recovery {
                    Recovery::Retried { .. } => "retry",
                    Recovery::Outage { cause: OutageCause::Unavailable(_), .. } => "outage",
                    Recovery::Outage { .. } => "usage_limit",
                    Recovery::HandedOver { .. } => "handover",
                    Recovery::Spoke { .. } => "quiet",
                },
                id: recovery.task().map(|ix| board[ix].id.clone()),
                mission: recovery.task().map(|ix| board.mission_of(ix).name.clone()),
                text: format!("{who} {how}"),
            }
        };
        DigestView {
            since: absence.since.rfc3339(),
            until: absence.until.rfc3339(),
            needs: self.needs().map(&mut item).collect(),
            to_merge: self.to_merge().map(&mut item).collect(),
            finished: absence.finished.iter().map(ended).collect(),
            failed: absence.failed.iter().map(ended).collect(),
            cancelled: absence.cancelled.iter().map(ended).collect(),
            recovered: absence.recoveries.iter().map(recovered).collect(),
            redone: absence.redone.iter().map(|(ix, _)| ended(ix)).collect(),
            usage: self.usage(),
            quota: board
                .login_lines(self.calendar)
                .iter()
                .filter_map(|(login, _)| QuotaView::new(board, login, absence.until))
                .collect(),
            waiting_seconds: absence.waited.as_secs_f64(),
            idle_since: absence.idle_since.map(|time| time.rfc3339()),
            forecast: self.outlook.map(|outlook| ForecastView::new(board, &outlook.forecast)),
        }
    }
}
