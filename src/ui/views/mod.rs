//! The views, and which of them is in front. A new view is a file that implements `View`, and a line in `TABLE`.

mod board;
mod detail;
mod digest;
mod graph;
mod inbox;
mod missions;
mod timeline;

pub use detail::Detail;

use super::component::{Context, Loaded, View};
use super::keys::{KeyMap, KeySettings, ViewId};
use super::model::Model;
use super::parts::header::ViewTab;
use super::selection::Selection;
use crate::board::away::Need;

/// In the header's order. The screen opens on the first.
const TABLE: &[Entry] = &[
    Entry::of::<board::BoardView>(ViewId::BOARD, "Board", "1"),
    Entry::of::<graph::GraphView>(ViewId("graph"), "Graph", "2"),
    Entry::of::<inbox::InboxView>(ViewId::INBOX, "Inbox", "3"),
    Entry::of::<timeline::TimelineView>(ViewId("timeline"), "Timeline", "4"),
    Entry::of::<missions::MissionsView>(ViewId("missions"), "Missions", "5"),
    Entry::of::<digest::DigestView>(ViewId::DIGEST, "Digest", "6"),
];

struct Entry {
    id: ViewId,
    title: &'static str,
    default_key: &'static str,
    new: fn() -> Box<dyn View>,
}

impl Entry {
    const fn of<V: View + Default + 'static>(id: ViewId, title: &'static str, default_key: &'static str) -> Entry {
        Entry { id, title, default_key, new: || Box::new(V::default()) }
    }
}

/// Every key, the views' own included, and what is wrong with `settings`.
pub fn key_map(settings: &KeySettings) -> (KeyMap, Vec<String>) {
    KeyMap::new(TABLE.iter().map(|entry| (entry.id, entry.default_key)), settings)
}

pub struct Views {
    /// One for each line of the table. They keep their state while they are hidden.
    all: Vec<Box<dyn View>>,
    current: usize,
    /// A view of one thing, which hides the current view until it is closed.
    detail: Option<Box<dyn View>>,
}

impl Views {
    pub fn new() -> Views {
        Views { all: TABLE.iter().map(|entry| (entry.new)()).collect(), current: 0, detail: None }
    }

    /// The view that is drawn and takes the keys.
    pub fn front(&self) -> &dyn View {
        self.detail.as_ref().unwrap_or(&self.all[self.current]).as_ref()
    }

    pub fn front_mut(&mut self) -> &mut dyn View {
        self.detail.as_mut().unwrap_or(&mut self.all[self.current]).as_mut()
    }

    /// A context with the target of the view in front.
    pub fn context<'a>(&self, model: &'a Model, selection: &'a mut Selection) -> Context<'a> {
        Context { target: self.front().target(model, selection), model, selection }
    }

    pub fn tabs(&self) -> impl Iterator<Item = ViewTab> {
        let tab = |(position, entry): (usize, &Entry)| ViewTab {
            id: entry.id,
            title: entry.title,
            is_current: position == self.current,
        };
        TABLE.iter().enumerate().map(tab)
    }

    pub fn show(&mut self, id: ViewId, context: &mut Context) {
        self.switch_to(id);
        self.front_mut().enter(context);
    }

    /// Shows the selected need in the current view if that can, else in the inbox.
    pub fn reveal(&mut self, need: Need) {
        self.close_detail();
        // Only the inbox has room for what hangs on an assumption.
        if matches!(need, Need::Assumption(_)) || !self.front_mut().reveal(need) {
            self.switch_to(ViewId::INBOX);
            self.front_mut().reveal(need);
        }
    }

    fn switch_to(&mut self, id: ViewId) {
        self.close_detail();
        self.current = TABLE.iter().position(|entry| entry.id == id).unwrap_or(self.current);
    }

    pub fn open_detail(&mut self, detail: Box<dyn View>) {
        self.detail = Some(detail);
    }

    pub fn has_detail(&self) -> bool {
        self.detail.is_some()
    }

    /// The digest is always of the present.
    pub fn leave_digest(&mut self) {
        if TABLE[self.current].id == ViewId::DIGEST {
            self.switch_to(ViewId::BOARD);
        }
    }

    pub fn close_detail(&mut self) {
        self.detail = None;
    }

    pub fn receive(&mut self, loaded: &Loaded) {
        for view in self.all.iter_mut().chain(&mut self.detail) {
            view.receive(loaded);
        }
    }

    pub fn drop_caches(&mut self) {
        for view in self.all.iter_mut().chain(&mut self.detail) {
            view.drop_caches();
        }
    }

    pub fn forget_board(&mut self) {
        self.close_detail();
        for view in &mut self.all {
            view.forget_board();
        }
    }
}
