//! Whether the person is there: telling them of news while they are not, and what they missed when they return.

use super::App;
use crate::base::text::gist;
use crate::base::units::{Millis, Time};
use crate::board::event::{Event, MissionEvent, Record, TaskEvent};
use crate::board::merging::MergeState;
use crate::present::feed::{EventView, RecordNews};
use crate::ui::component::Request;
use crate::ui::effect::Effect;
use crate::ui::keys::ViewId;

/// After this long, the person has been away.
const AWAY: Millis = Millis::secs(30 * 60);
/// Where the terminal never says whether it has the focus, this long with no key stands for not having it.
const IDLE: Millis = Millis::secs(60);

#[derive(Default)]
pub struct Presence {
    last_seen: Time,
    has_focus: Option<bool>,
}

impl App {
    /// The screen has opened, and has its board.
    pub fn arrive(&mut self, last_looked: Option<Time>, may_open_digest: bool) {
        self.model.away_since = last_looked;
        self.presence.last_seen = self.model.real_time;
        let since = last_looked.or(self.model.board.start_of_current_work());
        if may_open_digest && since.is_some_and(|since| self.model.real_time.since(since) >= AWAY) {
            self.open_digest_if_news();
        }
    }

    pub fn last_seen(&self) -> Time {
        self.presence.last_seen
    }

    /// Returns whether they have been away.
    pub(super) fn note_person(&mut self) -> bool {
        let last_seen = std::mem::replace(&mut self.presence.last_seen, self.model.real_time);
        let was_away = self.model.real_time.since(last_seen) >= AWAY;
        if was_away {
            self.model.away_since = Some(last_seen);
        }
        was_away
    }

    pub(super) fn note_focus(&mut self, has_focus: bool) {
        self.presence.has_focus = Some(has_focus);
        // A screen that locks takes the focus from a window that nobody was looking at.
        if has_focus && self.note_person() && self.overlay.is_none() && self.model.past.is_none() {
            self.open_digest_if_news();
        }
    }

    fn open_digest_if_news(&mut self) {
        if self.model.board.has_news_since(self.model.away_since.unwrap_or_default()) {
            self.refresh();
            self.carry_out(vec![Request::ShowView(ViewId::DIGEST)]);
        }
    }

    /// The present board has applied the `news`.
    pub(super) fn raise_alarm(&mut self, news: &[Record]) {
        if news
            .iter()
            .any(|record| record.is_alert() && !matches!(record.event, Event::Mission(_, MissionEvent::Ended(_))))
        {
            self.effects.push(Effect::Bell);
        }
        let is_looking = self.presence.has_focus.unwrap_or(self.model.real_time.since(self.presence.last_seen) < IDLE);
        if let [first, others @ ..] = news
            && !is_looking
        {
            let event = EventView::new(self.model.present(), first);
            let more = if others.is_empty() { String::new() } else { format!(" (and {} more)", others.len()) };
            self.effects.push(Effect::Notify(format!("{} {}{more}", gist(event.subject(), 60), event.sentence())));
        }
    }
}

/// Whether a person who is elsewhere would want to hear of it.
pub fn is_worth_telling(record: &Record) -> bool {
    record.is_alert()
        || matches!(record.event, Event::Task(_, TaskEvent::Quiet(Some(_)) | TaskEvent::Merge(MergeState::Stopped(..))))
}
