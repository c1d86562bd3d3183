//! The bottom row: the keys that would do something just now.

use crate::ui::canvas::{Canvas, Clickable};
use crate::ui::component::{Scene, View};
use crate::ui::keys::Action;
use crate::ui::{hints, widgets};
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Line;

/// Where there is no room for all, the later ones go.
const ORDER: &[Action] = {
    use Action::*;
    &[
        Earlier,
        Later,
        Host,
        Merge,
        Unblock,
        Approve,
        ApproveAlways,
        Retry,
        PutAfter,
        NextUnnoticed,
        SendUnnoticed,
        Note,
        NextFile,
        SinceLastReview,
        ProofOutput,
        AskAuthor,
        NextNeed,
        Tell,
        Cancel,
        Open,
        MarkRead,
        AskReviewer,
        Probe,
        FoldFile,
        FoldCards,
        Back,
        NextTab,
        Fold,
        Zoom,
        Focus,
        OtherEdge,
        Pause,
        Follow,
        Raw,
        OlderAttempt,
        NewerAttempt,
        NextMatch,
        NextHunk,
        Range,
        StepIn,
        GoToMoment,
        NewTask,
        Edit,
        Hold,
        Archive,
        Filter,
        NewMission,
        Resolve,
        Mark,
        Redo,
        Copy,
    ]
};

pub fn draw(canvas: &mut Canvas, area: Rect, scene: &Scene, view: &dyn View) {
    let is_shadowed = |action| scene.model.keys.is_shadowed(action, view.key_scope());
    let button = |&action: &Action| {
        let key = scene.model.keys.label(action);
        if key.is_empty() || scene.model.past.is_some() && !action.only_looks() {
            return None;
        }
        let word =
            hints::everywhere(action, scene).filter(|_| !is_shadowed(action)).or_else(|| view.hint(action, scene))?;
        Some((Line::from_iter(widgets::hint(key, word, &scene.model.theme)), Clickable::Button(action)))
    };
    let constant: Vec<_> = [Action::Help, Action::Quit].iter().filter_map(button).collect();
    let reserved = constant.iter().map(|(line, _)| line.width() as u16).sum();
    let [_, left, right] =
        Layout::horizontal([Constraint::Length(1), Constraint::Fill(1), Constraint::Length(reserved)]).areas(area);
    canvas.buttons(left, ORDER.iter().filter_map(button));
    canvas.buttons(right, constant);
}
