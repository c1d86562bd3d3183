//! Taking finished tasks from the shelf as the person turns to them.

use super::App;
use crate::board::Status;
use crate::board::shelf::{Bundles, Shelved, Unpacked};
use crate::ui::effect::Effect;
use crate::ui::listing::column_of;

impl App {
    /// A filter looks at all of them, and reaching the last finished card brings some more.
    pub(super) fn ask_for_what_is_looked_at(&mut self) {
        let (board, listing, selection) = (&self.model.board, &self.model.listing, &self.selection);
        let is_at_the_end = selection.task == listing.columns[column_of(Status::Done)].last().copied();
        let wanted = match selection.filter.mission {
            Some(mission) => board.members(mission).err(),
            None if !selection.filter.text.is_empty() => board.tasks().err(),
            None if is_at_the_end => {
                board.shelved().rfind(|bundle| bundle.archived < bundle.size()).map(|it| Shelved(vec![it.clone()]))
            }
            None => None,
        };
        wanted.into_iter().for_each(|Shelved(bundles)| self.ask_for(bundles));
    }

    pub(super) fn ask_for(&mut self, bundles: Bundles) {
        if !std::mem::replace(&mut self.is_unshelving, true) {
            self.effects.push(Effect::Unshelve(bundles));
        }
    }

    pub fn take_in(&mut self, unpacked: Unpacked) {
        match &mut self.model.past {
            Some(past) => past.present.take_in(unpacked),
            None => {
                self.model.board.take_in(unpacked);
                self.model.listing = Default::default();
                self.views.drop_caches();
            }
        }
    }
}
