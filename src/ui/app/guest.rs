//! The app under the list of all projects, which chooses what it shows.

use super::App;
use crate::board::away::Need;
use crate::ui::component::Request;
use crate::ui::keys::ViewId;
use crate::ui::parts::need_row::NeedRow;

impl App {
    /// Shows only `need`, with the ways to deal with it.
    pub fn show_need(&mut self, need: Need) {
        self.return_to_present();
        self.model.is_guest = true;
        self.selection.filter = Default::default();
        self.selection.marked.clear();
        self.refresh();
        self.carry_out(vec![Request::ShowView(ViewId::INBOX)]);
        self.selection.select_need(need);
    }

    pub fn show_whole(&mut self) {
        self.model.is_guest = false;
        self.carry_out(vec![Request::ShowView(ViewId::BOARD)]);
    }

    pub fn selected_need(&self) -> Option<Need> {
        self.selection.need
    }

    /// Whether a box or a detail is open, which takes every key.
    pub fn is_busy(&self) -> bool {
        self.overlay.is_some() || self.views.has_detail()
    }

    pub fn has_detail(&self) -> bool {
        self.views.has_detail()
    }

    /// Whether Esc would do anything here.
    pub fn has_a_way_back(&self) -> bool {
        self.is_busy() || self.model.past.is_some() || self.selection.has_something_to_clear()
    }

    /// Of all its needs, whatever the filter.
    pub fn need_rows(&self) -> Vec<NeedRow> {
        let board = self.board();
        board.inbox().into_iter().map(|item| NeedRow::of(board, item, self.model.real_time)).collect()
    }
}
