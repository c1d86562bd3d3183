//! `inbox`: what needs a person, on one board or on all of theirs.

use super::args::Json;
use super::{Project, output};
use crate::base::error::Result;
use crate::base::sys;
use crate::base::text::shell_word;
use crate::board::Board;
use crate::board::away::Item;
use crate::engine::forecast::{Forecaster, Outlook};
use crate::host::register;
use crate::present::inbox::{ItemView, item_story, stranding_story, waiting_stories};
use crate::present::why::Explainer;

struct Inbox {
    board: Board,
    items: Vec<Item>,
    outlook: Option<Outlook>,
    /// The project's path, where there are several.
    root: Option<String>,
}

impl Inbox {
    fn read(project: &mut Project, is_one_of_several: bool) -> Result<Inbox> {
        let board = project.open_work()?;
        let items = board.inbox();
        let is_held_up = items.iter().any(|item| item.need.holds_up_work());
        let outlook = is_held_up.then(|| Forecaster::of(&board, sys::now()).outlook());
        Ok(Inbox { board, items, outlook, root: is_one_of_several.then(|| project.paths.root.display().to_string()) })
    }

    fn views(&self) -> Vec<ItemView> {
        let mut explainer = Explainer::default();
        let view = |item| ItemView::new(&self.board, item, self.outlook.as_ref(), &mut explainer, sys::now());
        let views = self.items.iter().map(view);
        views.map(|view| self.root.iter().fold(view, |view, root| view.on_board(root))).collect()
    }

    fn stories(&self) -> Vec<String> {
        let Inbox { board, items, outlook, root } = self;
        let stories = (items.iter().map(|item| item_story(board, item, outlook.as_ref(), sys::now())))
            .chain(board.stranding().map(|ix| stranding_story(board, ix)))
            .chain(board.missions().flat_map(|ix| waiting_stories(board, ix)));
        let placed = |story: String, root: &String| {
            format!("{root}: {}", story.replace("\n  $ dagboard ", &format!("\n  $ dagboard -C {} ", shell_word(root))))
        };
        stories.map(|story| root.iter().fold(story, placed)).collect()
    }
}

pub fn run(project: &mut Project, all: bool, json: Json) -> Result<()> {
    let mut inboxes = if all { Vec::new() } else { vec![Inbox::read(project, false)?] };
    for paths in all.then(register::known).into_iter().flatten() {
        let (root, exists) = (paths.root.display().to_string(), paths.exists());
        let mut project = Project::at(paths);
        project.client.give_up_at = Some(std::time::Instant::now());
        // One board that cannot be read must not hide the others.
        match Inbox::read(&mut project, true) {
            Ok(inbox) if exists => inboxes.push(inbox),
            Ok(_) => output::remark("warning", format!("{root}: it is gone; `dagboard status --all` forgets it")),
            Err(error) => output::remark("warning", format!("{root}: {}", error.sentence())),
        }
    }
    if json.json {
        output::json(&Vec::from_iter(inboxes.iter().flat_map(Inbox::views)));
    } else {
        let stories = Vec::from_iter(inboxes.iter().flat_map(Inbox::stories));
        output::say(if stories.is_empty() { "nothing needs you".to_owned() } else { stories.join("\n\n") });
    }
    Ok(())
}
