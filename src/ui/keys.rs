//! The one table of keys. It turns a key into an action, and feeds the footer and the help.

use crate::base::text;
use crate::present::voice::{Voice, Way};
use crate::settings::Located;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use strum::VariantArray;

/// A view, by the name of its key under `[keys]` in the settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ViewId(pub &'static str);

/// The views that others send a person to.
impl ViewId {
    pub const BOARD: ViewId = ViewId("board");
    pub const INBOX: ViewId = ViewId("inbox");
    pub const DIGEST: ViewId = ViewId("digest");
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Left,
    Down,
    Up,
    Right,
    Top,
    Bottom,
    PageDown,
    PageUp,
}

impl Motion {
    /// Where this leads from `at` in a list of `len` with `page` in view.
    pub fn along(self, at: usize, len: usize, page: usize) -> usize {
        let to = match self {
            Motion::Down => at + 1,
            Motion::Up => at.saturating_sub(1),
            Motion::Top => 0,
            Motion::Bottom => len,
            Motion::PageDown => at + page.max(1),
            Motion::PageUp => at.saturating_sub(page.max(1)),
            Motion::Left | Motion::Right => at,
        };
        to.min(len.saturating_sub(1))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Show(ViewId),
    Move(Motion),
    Pan(Motion),
    Open,
    Back,
    NextNeed,
    Unblock,
    Pick(usize),
    Approve,
    ApproveAlways,
    Tell,
    StepIn,
    Retry,
    Cancel,
    Resolve,
    Merge,
    Mark,
    NewTask,
    NewMission,
    Pause,
    Filter,
    Copy,
    Host,
    Help,
    Quit,
    Zoom,
    Focus,
    Fold,
    OtherEdge,
    NextTab,
    PreviousTab,
    OlderAttempt,
    NewerAttempt,
    Follow,
    Raw,
    NextMatch,
    PreviousMatch,
    Edit,
    Hold,
    Archive,
    Suspend,
    FoldCards,
    NextFile,
    PreviousFile,
    NextHunk,
    PreviousHunk,
    Note,
    Range,
    MarkRead,
    FoldFile,
    SinceLastReview,
    Redo,
    Earlier,
    Later,
    GoToMoment,
    AskAuthor,
    AskReviewer,
    Probe,
    NextUnnoticed,
    SendUnnoticed,
    ProofOutput,
    PutAfter,
    Import,
    Sync,
}

impl Action {
    /// Whether it only looks, and so may be taken while the screen shows the past.
    pub fn only_looks(self) -> bool {
        use Action::*;
        match self {
            Show(_) | Move(_) | Pan(_) | Open | Back | NextNeed | Filter | Copy | Help | Quit | Suspend | Zoom
            | Focus | Fold | FoldCards | OtherEdge | NextTab | PreviousTab | OlderAttempt | NewerAttempt | Follow
            | Raw | NextMatch | PreviousMatch | NextFile | PreviousFile | NextHunk | PreviousHunk | FoldFile
            | SinceLastReview | Earlier | Later | GoToMoment | NextUnnoticed | ProofOutput => true,
            Unblock | Pick(_) | Approve | ApproveAlways | Tell | StepIn | Retry | Redo | Cancel | Resolve | Merge
            | Mark | NewTask | NewMission | Pause | Host | Edit | Hold | Archive | Note | Range | MarkRead
            | AskAuthor | AskReviewer | Probe | SendUnnoticed | PutAfter | Import | Sync => false,
        }
    }
}

/// Where a key works. A narrower scope wins over a wider one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KeyScope {
    Anywhere,
    Board,
    Graph,
    Detail,
    /// The detail's diff.
    Review,
}

impl KeyScope {
    /// Itself, and then each wider scope.
    pub fn outward(self) -> impl Iterator<Item = KeyScope> {
        std::iter::successors(Some(self), |scope| match scope {
            KeyScope::Anywhere => None,
            KeyScope::Review => Some(KeyScope::Detail),
            _ => Some(KeyScope::Anywhere),
        })
    }

    pub fn place(self) -> &'static str {
        match self {
            KeyScope::Anywhere => "Anywhere",
            KeyScope::Board => "On the board",
            KeyScope::Graph => "In the graph",
            KeyScope::Detail => "In the detail",
            KeyScope::Review => "In a review",
        }
    }
}

#[derive(Clone)]
pub struct Binding {
    pub action: Action,
    /// Its name under `[keys]` in the settings.
    pub name: &'static str,
    pub scope: KeyScope,
    pub help: &'static str,
    pub keys: Vec<Key>,
}

/// An action, its name, its default keys, where they work, and its line in the help.
type Row = (Action, &'static str, &'static str, KeyScope, &'static str);

/// The help has these, then the keys that show the views, then the rest.
#[rustfmt::skip]
const BEFORE_VIEWS: &[Row] = {
    use {Action::*, KeyScope::*};
    &[
        (NextNeed, "next_need", "!", Anywhere, "next that needs you"),
        (Unblock, "unblock", "u", Anywhere, "answer, refuse, send back"),
        (Pick(0), "option_1", "A", Anywhere, "pick an option (A to F)"),
        (Pick(1), "option_2", "B", Anywhere, ""),
        (Pick(2), "option_3", "C", Anywhere, ""),
        (Pick(3), "option_4", "D", Anywhere, ""),
        (Pick(4), "option_5", "E", Anywhere, ""),
        (Pick(5), "option_6", "F", Anywhere, ""),
        (Approve, "approve", "a", Anywhere, "approve; grant a request"),
        (ApproveAlways, "approve_always", "+", Anywhere, "grant it from now on"),
        (Tell, "tell", "t", Anywhere, "tell an agent something"),
        (StepIn, "work", "w", Anywhere, "take over; shell; editor"),
        (Retry, "retry", "r", Anywhere, "retry; send back"),
        (Redo, "redo", "U", Anywhere, "redo, with what follows"),
        (Cancel, "cancel", "c", Anywhere, "cancel"),
        (Resolve, "resolve", "d", Anywhere, "mark done yourself"),
        (Merge, "merge", "M", Anywhere, "approve and merge; PR"),
        (PutAfter, "put_after", "b", Anywhere, "put behind what it clashes"),
        (Edit, "edit", "e", Anywhere, "edit a task"),
        (Hold, "hold", "x", Anywhere, "hold or release"),
        (Archive, "archive", "X", Anywhere, "archive or bring back"),
        (Mark, "mark", "space", Anywhere, "mark several"),
        (NewTask, "new_task", "n", Anywhere, "new task"),
        (NewMission, "new_mission", "m", Anywhere, "new mission"),
        (Pause, "pause", "p", Anywhere, "pause or resume mission"),
        (Filter, "filter", "/", Anywhere, "filter; search a log"),
        (Copy, "copy", "y", Anywhere, "copy"),
        (Open, "open", "enter", Anywhere, "detail; narrow to mission"),
        (Back, "back", "esc", Anywhere, "back; clear marks, filter"),
    ]
};

#[rustfmt::skip]
const AFTER_VIEWS: &[Row] = {
    use {Action::*, KeyScope::*};
    &[
        (Move(Motion::Left), "left", "h left", Anywhere, "left; to a parent"),
        (Move(Motion::Down), "down", "j down", Anywhere, "down"),
        (Move(Motion::Up), "up", "k up", Anywhere, "up"),
        (Move(Motion::Right), "right", "l right", Anywhere, "right; to a child"),
        (Move(Motion::Top), "top", "g home", Anywhere, "first"),
        (Move(Motion::Bottom), "bottom", "G end", Anywhere, "last"),
        (Move(Motion::PageDown), "page_down", "pagedown ctrl-d", Anywhere, "page down"),
        (Move(Motion::PageUp), "page_up", "pageup ctrl-u", Anywhere, "page up"),
        (Zoom, "zoom", "z", Anywhere, "graph's form; zoom"),
        (Earlier, "earlier", "<", Anywhere, "a step into the past"),
        (Later, "later", ">", Anywhere, "a step towards now"),
        (GoToMoment, "go_to_moment", "@", Anywhere, "go to a time or an event"),
        (Host, "host", "S", Anywhere, "start work after a stop"),
        (Import, "import", "I", Anywhere, "import a backlog"),
        (Sync, "sync", "Y", Anywhere, "sync with the backlogs"),
        (Suspend, "suspend", "ctrl-z", Anywhere, "suspend"),
        (Help, "help", "?", Anywhere, "help"),
        (Quit, "quit", "q ctrl-c", Anywhere, "quit"),
        (FoldCards, "fold_cards", "o", Board, "open or fold like cards"),
        (NextFile, "next_file", "tab", Review, "next file"),
        (PreviousFile, "previous_file", "backtab", Review, "previous file"),
        (NextHunk, "next_hunk", "]", Review, "next hunk"),
        (PreviousHunk, "previous_hunk", "[", Review, "previous hunk"),
        (Note, "note", "t", Review, "write or change a note"),
        (Range, "range", "v", Review, "start a range for a note"),
        (MarkRead, "mark_read", "space", Review, "mark the file as read"),
        (FoldFile, "fold_file", "o", Review, "open or fold the file"),
        (SinceLastReview, "since_review", "s", Review, "all, or since last review"),
        (AskAuthor, "ask_author", "W", Review, "ask its author why"),
        (AskReviewer, "ask_reviewer", "R", Review, "ask the reviewer"),
        (Probe, "prove_hunks", "P", Review, "find code no check notices"),
        (NextUnnoticed, "next_unnoticed", "}", Review, "next such hunk"),
        (SendUnnoticed, "send_unnoticed", "T", Review, "send those back as notes"),
        (ProofOutput, "proof_output", "O", Review, "what a variant printed"),
        (OtherEdge, "other_edge", "tab", Graph, "take the next edge"),
        (Focus, "focus", "f", Graph, "focus on the neighbours"),
        (Fold, "fold", "o", Graph, "open or fold a fan"),
        (Pan(Motion::Left), "pan_left", "H", Graph, "pan (H J K L)"),
        (Pan(Motion::Down), "pan_down", "J", Graph, ""),
        (Pan(Motion::Up), "pan_up", "K", Graph, ""),
        (Pan(Motion::Right), "pan_right", "L", Graph, ""),
        (NextTab, "next_tab", "tab", Detail, "next tab"),
        (PreviousTab, "previous_tab", "backtab", Detail, "previous tab"),
        (OlderAttempt, "older_attempt", "[", Detail, "older attempt"),
        (NewerAttempt, "newer_attempt", "]", Detail, "newer attempt"),
        (Follow, "follow", "f", Detail, "follow the log"),
        (Raw, "raw", "v", Detail, "an agent's raw stream"),
        (NextMatch, "next_match", "n", Detail, "next match"),
        (PreviousMatch, "previous_match", "N", Detail, "previous match"),
    ]
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Key(KeyCode, KeyModifiers);

impl From<KeyEvent> for Key {
    /// Shift is already in a character, and terminals differ on whether they also report it.
    fn from(event: KeyEvent) -> Key {
        let is_spelled = matches!(event.code, KeyCode::Char(_) | KeyCode::BackTab);
        Key(event.code, if is_spelled { event.modifiers - KeyModifiers::SHIFT } else { event.modifiers })
    }
}

impl From<Key> for KeyEvent {
    fn from(key: Key) -> KeyEvent {
        KeyEvent::new(key.0, key.1)
    }
}

impl FromStr for Key {
    type Err = String;

    fn from_str(name: &str) -> Result<Key, String> {
        if let [only] = name.chars().collect::<Vec<_>>()[..] {
            return Ok(Key(KeyCode::Char(only), KeyModifiers::NONE));
        }
        let spelled = name
            .to_lowercase()
            .replace('+', "-")
            .replace("escape", "esc")
            .replace("return", "enter")
            .replace("shift-tab", "backtab");
        let event: Option<KeyEvent> =
            crokey::parse(&spelled).ok().filter(|keys| keys.is_ansi_compatible()).map(Into::into);
        event.map(Key::from).ok_or_else(|| format!("`{name}` is not a key: write one like x, X, ctrl-x, enter or f5"))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (modifier, name) in
            [(KeyModifiers::CONTROL, "Ctrl-"), (KeyModifiers::ALT, "Alt-"), (KeyModifiers::SHIFT, "Shift-")]
        {
            f.write_str(if self.1.contains(modifier) { name } else { "" })?;
        }
        match self.0 {
            KeyCode::Left | KeyCode::Right | KeyCode::Up | KeyCode::Down => {
                let arrows = [(KeyCode::Left, "←"), (KeyCode::Right, "→"), (KeyCode::Up, "↑")];
                f.write_str(arrows.iter().find(|(code, _)| *code == self.0).map_or("↓", |(_, arrow)| arrow))
            }
            KeyCode::BackTab => f.write_str("Shift-Tab"),
            KeyCode::PageDown => f.write_str("PgDn"),
            KeyCode::PageUp => f.write_str("PgUp"),
            KeyCode::Enter => f.write_str("Enter"),
            code => code.fmt(f),
        }
    }
}

/// The `[keys]` table of the settings.
pub type KeySettings = BTreeMap<String, Located<Vec<String>>>;

#[derive(Clone)]
pub struct KeyMap {
    pub bindings: Vec<Binding>,
}

impl KeyMap {
    pub fn voice(&self) -> Voice {
        let action = |way| match way {
            Way::Answer | Way::SendBack | Way::Refuse | Way::Raise | Way::GoOn => Action::Unblock,
            Way::Approve | Way::Grant | Way::RunGates => Action::Approve,
            Way::Retry | Way::HandOver | Way::SendFindings => Action::Retry,
            Way::Cancel => Action::Cancel,
            Way::Release => Action::Hold,
            Way::Resume => Action::Pause,
            Way::Host => Action::Host,
        };
        Voice::of_screen(Way::VARIANTS.iter().map(|&way| (way, self.label(action(way)))).collect())
    }

    /// `views` has each view's default key. Also returns what is wrong with `settings`, each fault with its
    /// line. A faulty line changes nothing.
    pub fn new(views: impl Iterator<Item = (ViewId, &'static str)>, settings: &KeySettings) -> (KeyMap, Vec<String>) {
        let views = views.map(|(id, keys)| (Action::Show(id), id.0, keys, KeyScope::Anywhere, id.0));
        let rows = BEFORE_VIEWS.iter().copied().chain(views).chain(AFTER_VIEWS.iter().copied());
        let binding = |(action, name, keys, scope, help): Row| Binding {
            action,
            name,
            scope,
            help,
            keys: keys.split(' ').filter_map(|key| key.parse().ok()).collect(),
        };
        let mut map = KeyMap { bindings: rows.map(binding).collect() };
        let mut rebound = Vec::new();
        let fault = |(name, keys): (&String, &Located<Vec<String>>)| {
            map.rebind(name, &keys.value, &mut rebound).err().map(|fault| format!("{}: {fault}", keys.place))
        };
        let faults = settings.iter().filter_map(fault).collect();
        (map, faults)
    }

    fn rebind(&mut self, name: &str, keys: &[String], rebound: &mut Vec<usize>) -> Result<(), String> {
        let spelled = name.replace('-', "_");
        let at =
            self.bindings.iter().position(|binding| binding.name.eq_ignore_ascii_case(&spelled)).ok_or_else(|| {
                let near = text::nearest(name, self.bindings.iter().map(|binding| binding.name));
                format!(
                    "unknown action `{name}`{}",
                    near.map(|near| format!(": did you mean `{near}`?")).unwrap_or_default()
                )
            })?;
        let keys: Vec<Key> = keys.iter().map(|key| key.parse()).collect::<Result<_, _>>()?;
        let scope = self.bindings[at].scope;
        let rivals = rebound.iter().map(|&other| &self.bindings[other]).filter(|other| other.scope == scope);
        if let Some((key, other)) =
            rivals.into_iter().find_map(|other| Some((keys.iter().find(|key| other.keys.contains(key))?, other.name)))
        {
            return Err(format!("`{key}` is given to both {other} and {name}"));
        }
        // A key that the user gave is taken from whatever had it by default.
        for (position, other) in self.bindings.iter_mut().enumerate() {
            if !rebound.contains(&position) && other.scope.outward().any(|wider| wider == scope) {
                other.keys.retain(|key| !keys.contains(key));
            }
        }
        self.bindings[at].keys = keys;
        rebound.push(at);
        Ok(())
    }

    pub fn action(&self, key: Key, scope: KeyScope) -> Option<Action> {
        let within = |scope| self.bindings.iter().find(|binding| binding.scope == scope && binding.keys.contains(&key));
        scope.outward().find_map(within).map(|binding| binding.action)
    }

    /// Whether its first key means something else in `scope`.
    pub fn is_shadowed(&self, action: Action, scope: KeyScope) -> bool {
        let first =
            self.bindings.iter().find(|binding| binding.action == action).and_then(|binding| binding.keys.first());
        first.is_some_and(|&key| self.action(key, scope) != Some(action))
    }

    pub fn scope_of(&self, action: Action) -> KeyScope {
        self.bindings
            .iter()
            .find(|binding| binding.action == action)
            .map_or(KeyScope::Anywhere, |binding| binding.scope)
    }

    /// The first key of `action`, as it is shown; empty if it has none.
    pub fn label(&self, action: Action) -> String {
        let binding = self.bindings.iter().find(|binding| binding.action == action);
        binding.and_then(|binding| binding.keys.first()).map(Key::to_string).unwrap_or_default()
    }
}
