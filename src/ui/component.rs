//! The two kinds of component. A [`View`] fills the body of the screen, and an [`Overlay`] lies over it.
//!
//! Each owns its state. It takes input with a [`Context`], draws from a [`Scene`], and returns a
//! [`Request`] for anything that is not its own to change.

use super::canvas::{Canvas, Clickable};
use super::effect::Effect;
use super::graph::Layout;
use super::keys::{Action, KeyScope, Motion, ViewId};
use super::model::Model;
use super::review::Changes;
use super::selection::Selection;
use super::target::Target;
use super::textbox;
use crate::base::error::Error;
use crate::base::moment::Moment;
use crate::base::units::{Millis, Time};
use crate::board::TaskIx;
use crate::board::away::Need;
use crate::board::event::Record;
use crate::board::shelf::Bundles;
use crate::engine::command::Command;
use crossterm::event::KeyEvent;
use ratatui::layout::{Position, Rect};
use std::rc::Rc;
use tui_textarea::TextArea;

/// What a component has when it takes input.
pub struct Context<'a> {
    pub model: &'a Model,
    pub selection: &'a mut Selection,
    /// As it was when the input came.
    pub target: Target,
}

impl Context<'_> {
    /// If the target is a task that needed a person, selects the next such task. Returns whether it did need one.
    pub fn select_next_need(&mut self) -> bool {
        if self.target.need.and_then(Need::task).is_none() {
            return false;
        }
        let is_another = |need: &Need| {
            need.task().is_some_and(|ix| Some(ix) != self.target.task && !self.target.marked.contains(&ix))
        };
        if let Some(next) = self.model.inbox().iter().map(|item| item.need).find(is_another) {
            self.selection.select_need(next);
            self.selection.jumped_to = None;
        }
        true
    }
}

/// What a component draws from.
pub struct Scene<'a> {
    pub model: &'a Model,
    pub selection: &'a Selection,
    pub target: Target,
    /// While an answer is being typed, how many lines it has.
    pub answer_lines: Option<usize>,
}

pub enum Request {
    /// Does what the action's key would.
    Perform(Action),
    ShowView(ViewId),
    /// Puts a view of one thing in front of the current view.
    OpenDetail(Box<dyn View>),
    CloseDetail,
    OpenOverlay(Box<dyn Overlay>),
    CloseOverlay,
    /// Closes the overlay, but keeps it for the next time that one for the same draft is opened.
    ShelveOverlay,
    Send(Command),
    /// Sends the command and closes the overlay, which comes back if the command is refused.
    Submit(Command),
    /// Selects the next thing that needs a person.
    NextNeed,
    /// Tells the view that the selection has been dealt with.
    MoveOn,
    ClearMarks,
    /// Scrolls the view's text by this many lines.
    ScrollView(isize),
    Search(String),
    Filter(String),
    /// Shows the board as it was then.
    Visit(Moment),
    Unshelve(Bundles),
    SaveDraft(Draft),
    /// Removes the draft of this name.
    DiscardDraft(String),
    Info(String),
    Error(String),
    Effect(Effect),
}

impl Request {
    pub fn open(overlay: impl Overlay + 'static) -> Request {
        Request::OpenOverlay(Box::new(overlay))
    }

    /// Copies `text`, and says that `what` was copied.
    pub fn copy(text: String, what: &str) -> Vec<Request> {
        vec![Request::Effect(Effect::Copy(text)), Request::Info(format!("copied {what}"))]
    }
}

/// Whether a view took an action. One that it ignores has its usual meaning.
pub enum Response {
    Ignored,
    Taken(Vec<Request>),
}

impl Response {
    /// Taken, with nothing to ask for.
    pub const DONE: Response = Response::Taken(Vec::new());
}

/// What a view asked for that takes time to make.
pub enum Loaded {
    Layout(u64, Option<Rc<Layout>>),
    Diff(TaskIx, Rc<Changes>),
    /// The events from this time on.
    Events(Time, Vec<Record>),
}

/// Typed text that outlasts its box, and the screen too.
#[derive(PartialEq)]
pub struct Draft {
    pub name: String,
    pub text: String,
}

pub trait View {
    fn handle(&mut self, action: Action, context: &mut Context) -> Response;

    fn draw(&mut self, canvas: &mut Canvas, area: Rect, scene: &Scene);

    /// The footer's word for an action whose meaning depends on the view, or `None` to leave it out.
    fn hint(&self, action: Action, scene: &Scene) -> Option<&'static str>;

    fn target(&self, model: &Model, selection: &Selection) -> Target {
        Target::new(&model.board, selection, selection.task).with_marks(selection)
    }

    fn key_scope(&self) -> KeyScope {
        KeyScope::Anywhere
    }

    /// The person has switched to this view. The context's target is that of the view they left.
    fn enter(&mut self, _context: &mut Context) {}

    /// Catches up with the board before a frame is drawn.
    fn prepare(&mut self, _model: &Model, _selection: &mut Selection, _area: Rect) -> Vec<Request> {
        Vec::new()
    }

    /// If not, the welcome is drawn in its place.
    fn can_draw_empty_board(&self) -> bool {
        false
    }

    /// How soon it changes with no key and no news, apart from its clocks.
    fn next_change(&self, _model: &Model) -> Option<Millis> {
        None
    }

    /// `need` has just been selected. Returns whether this view can show it.
    fn reveal(&mut self, need: Need) -> bool {
        need.task().is_some()
    }

    /// The selection has been dealt with.
    fn move_on(&mut self, context: &mut Context) -> Vec<Request> {
        context.select_next_need();
        Vec::new()
    }

    fn scroll_by(&mut self, _lines: isize) {}

    fn search(&mut self, _query: &str, _model: &Model) -> Vec<Request> {
        Vec::new()
    }

    fn click(&mut self, clicked: Clickable, context: &mut Context) -> Vec<Request> {
        select_or_open(clicked, context)
    }

    fn wheel(&mut self, motion: Motion, _under: &[Clickable], _context: &mut Context) -> Vec<Request> {
        wheel_as_keys(motion, 1)
    }

    fn drag(&mut self, _from: Position, _to: Position) {}

    /// Every view is told, and takes what it asked for.
    fn receive(&mut self, _loaded: &Loaded) {}

    /// The board was read anew, so whatever was worked out from it is stale.
    fn drop_caches(&mut self) {}

    /// The board is another one, on which the same indexes are other things.
    fn forget_board(&mut self) {}
}

/// A click selects a task, and another opens it.
pub fn select_or_open(clicked: Clickable, context: &mut Context) -> Vec<Request> {
    match clicked {
        Clickable::Task(ix) if context.selection.task == Some(ix) => return vec![Request::Perform(Action::Open)],
        Clickable::Task(ix) => context.selection.task = Some(ix),
        _ => {}
    }
    Vec::new()
}

/// Moves up or down `steps` times for a notch of the wheel.
pub fn wheel_as_keys(motion: Motion, steps: usize) -> Vec<Request> {
    match motion {
        Motion::Up | Motion::Down => (0..steps).map(|_| Request::Perform(Action::Move(motion))).collect(),
        _ => Vec::new(),
    }
}

/// An overlay takes every key while it is open.
pub trait Overlay {
    /// `action` is what the key would mean to the view.
    fn key(&mut self, key: KeyEvent, action: Option<Action>, context: &mut Context) -> Vec<Request>;

    /// The view is already drawn in `body`. `footer` is blank.
    fn draw(&mut self, canvas: &mut Canvas, body: Rect, footer: Rect, scene: &Scene);

    /// Whether the view behind it is greyed out.
    fn dims_view(&self, _scene: &Scene) -> bool {
        true
    }

    /// How many lines it holds, if it is an answer that a view may make room for.
    fn answer_lines(&self) -> Option<usize> {
        None
    }

    /// Its box for text of any length, if it has one.
    fn text_box(&mut self) -> Option<&mut TextArea<'static>> {
        None
    }

    fn paste(&mut self, text: &str) -> Vec<Request> {
        if let Some(editor) = self.text_box() {
            editor.insert_str(text);
        }
        Vec::new()
    }

    /// Takes what came back from `$EDITOR`.
    fn replace_text(&mut self, text: &str) {
        if let Some(editor) = self.text_box() {
            *editor = textbox::new(text);
        }
    }

    /// It is saved whenever input changes it.
    fn draft(&self) -> Option<Draft> {
        None
    }

    /// The command that it submitted was carried out.
    fn accepted(&self) -> Vec<Request> {
        Vec::new()
    }

    /// The command that it submitted was refused, and it is about to come back.
    fn refused(&mut self, _error: Error, _model: &Model) -> Vec<Request> {
        Vec::new()
    }

    /// Whether it is shelved if it is refused while another overlay is open. If not, a toast gives the reason.
    fn can_be_shelved(&self) -> bool {
        false
    }

    /// Returns whether it will show this notice too.
    fn add_notice(&mut self, _notice: &str) -> bool {
        false
    }
}
