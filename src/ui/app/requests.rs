//! Carrying out what the components request.

use super::App;
use super::past::Destination;
use crate::engine::command::Command;
use crate::ui::component::{Overlay, Request};
use crate::ui::effect::Effect;
use crate::ui::listing::Filter;

impl App {
    pub(super) fn carry_out(&mut self, requests: Vec<Request>) {
        for request in requests {
            match request {
                Request::Perform(action) => self.perform(action),
                Request::ShowView(id) => {
                    let mut context = self.views.context(&self.model, &mut self.selection);
                    self.views.show(id, &mut context);
                }
                Request::OpenDetail(detail) => self.views.open_detail(detail),
                Request::CloseDetail => self.views.close_detail(),
                Request::OpenOverlay(overlay) => self.open_overlay(overlay),
                Request::CloseOverlay => self.overlay = None,
                Request::ShelveOverlay => self.shelved = self.overlay.take(),
                Request::Send(command) => self.send(command, None),
                Request::Submit(command) => {
                    let sender = self.overlay.take();
                    self.send(command, sender);
                }
                Request::NextNeed => self.next_need(),
                Request::MoveOn => {
                    let mut context = self.views.context(&self.model, &mut self.selection);
                    let requests = self.views.front_mut().move_on(&mut context);
                    self.carry_out(requests);
                }
                Request::ClearMarks => self.selection.marked.clear(),
                Request::ScrollView(lines) => self.views.front_mut().scroll_by(lines),
                Request::Search(query) => {
                    let requests = self.views.front_mut().search(&query, &self.model);
                    self.carry_out(requests);
                }
                Request::Filter(text) => self.filter(text),
                Request::Unshelve(bundles) => self.ask_for(bundles),
                Request::Visit(moment) => self.travel(Destination::At(moment)),
                Request::SaveDraft(draft) => self.model.files.keep_draft(&draft.name, &draft.text),
                Request::DiscardDraft(name) => self.model.files.keep_draft(&name, ""),
                Request::Info(text) => self.show_info(text),
                Request::Error(text) => self.show_error(text),
                Request::Effect(effect) => self.effects.push(effect),
            }
        }
    }

    /// If one for the same draft was shelved with words in it, that comes back instead.
    fn open_overlay(&mut self, fresh: Box<dyn Overlay>) {
        let shelved = self.shelved.take_if(|shelved| match (shelved.draft(), fresh.draft()) {
            (Some(left), Some(wanted)) => left.name == wanted.name && !left.text.is_empty(),
            _ => false,
        });
        self.overlay = Some(shelved.unwrap_or(fresh));
    }

    fn send(&mut self, command: Command, sender: Option<Box<dyn Overlay>>) {
        self.last_ticket += 1;
        self.model.unanswered.insert(self.last_ticket);
        if let Some(sender) = sender {
            self.submitted.insert(self.last_ticket, sender);
        }
        self.effects.push(Effect::Send(self.last_ticket, command));
    }

    /// A text that is a task's whole id also selects that task.
    fn filter(&mut self, text: String) {
        self.selection.filter.text = text;
        self.selection.need = None;
        self.refresh();
        let mut listed = self.model.listing.tasks.iter().copied();
        if let Some(named) = listed.find(|&ix| self.model.board[ix].id == self.selection.filter.text) {
            self.selection.task = Some(named);
        }
    }

    /// The first press goes to what holds up the most, and each further one to the next.
    fn next_need(&mut self) {
        if self.model.inbox().is_empty() && self.model.listing.tally.needs > 0 {
            self.selection.filter = Filter::default();
            self.refresh();
        }
        let target = self.views.front().target(&self.model, &self.selection);
        let current = self.selection.jumped_to.filter(|&need| Some(need) == target.need);
        let items = self.model.inbox();
        let after = items.iter().position(|item| Some(item.need) == current).map_or(0, |at| at + 1);
        let Some(need) = items.get(after).or(items.first()).map(|item| item.need) else {
            let board = &self.model.board;
            let paused = board.missions().find(|&ix| board.is_paused_with_work(ix));
            let text = paused.map_or("nothing needs you".to_owned(), |ix| {
                format!("nothing asks for you, but mission {} is paused", board[ix].name)
            });
            return self.show_info(text);
        };
        self.selection.select_need(need);
        self.selection.jumped_to = Some(need);
        self.views.reveal(need);
    }
}
