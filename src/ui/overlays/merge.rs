//! The question before a merge, which names the branch that it would change.

use super::dialog;
use crate::base::text::{counted, listed};
use crate::board::merging::{MergeRequest, MergeState, Route};
use crate::board::{Board, TaskIx};
use crate::engine::command::{Approve, MergeOrder};
use crate::present::failure;
use crate::present::merge::merge_summary;
use crate::present::proof::{clash_lines, lines_of};
use crate::present::pull;
use crate::ui::canvas::Canvas;
use crate::ui::component::{Context, Overlay, Request, Scene};
use crate::ui::keys::Action;
use crate::ui::model::Model;
use crate::ui::{commands, widgets};
use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::Rect;
use ratatui::text::Line;
use std::collections::BTreeSet;

pub struct MergeDialog {
    /// Tasks that are merged in the same way go together.
    groups: Vec<(MergeRequest, Vec<TaskIx>)>,
    /// Those that it approves first, each with the sequence number of its block.
    reviews: Vec<(TaskIx, u64)>,
}
impl MergeDialog {
    /// A merge that stopped is asked for as it was. Any other goes to the branch that its task started from.
    pub fn new(board: &Board, tasks: &[TaskIx]) -> MergeDialog {
        let mut groups: Vec<(MergeRequest, Vec<TaskIx>)> = Vec::new();
        for &ix in tasks {
            let request = match (board[ix].merge(), &board[ix].checkout) {
                (MergeState::Stopped(request, _), _) if !board[ix].can_be_merged_there() => MergeRequest {
                    batch: 0,
                    position: 0,
                    is_verified: true,
                    stopped_in: Vec::new(),
                    ..MergeRequest::clone(request)
                },
                (_, Some(checkout)) => {
                    MergeRequest { route: board.usual_route(ix), ..MergeRequest::plain(checkout.target_or_head()) }
                }
                (_, None) => continue,
            };
            match groups.iter_mut().find(|(other, _)| *other == request) {
                Some((_, group)) => group.push(ix),
                None => groups.push((request, vec![ix])),
            }
        }
        let is_unapproved = |ix: &&TaskIx| !board[**ix].is_done() || !board.unapproved_work(**ix).is_empty();
        let reviews = tasks.iter().filter(is_unapproved).map(|&ix| (ix, board[ix].since_seq)).collect();
        MergeDialog { groups, reviews }
    }

    fn has(&self, route: Route) -> bool {
        self.groups.iter().any(|(request, _)| request.route == route)
    }
}

impl Overlay for MergeDialog {
    fn key(&mut self, key: KeyEvent, _: Option<Action>, context: &mut Context) -> Vec<Request> {
        let board = &context.model.board;
        let queue = |(request, tasks): &(MergeRequest, Vec<TaskIx>)| {
            let route = if key.code == KeyCode::Char('p') { Route::PULL } else { request.route };
            let request = MergeRequest { route, ..request.clone() };
            MergeOrder::Queue { tasks: commands::names(board, tasks), request }.into()
        };
        let approvals =
            self.reviews.iter().map(|&(ix, seen)| Approve { task: board.full_name(ix), question: Some(seen) }.into());
        let is_stale = self.reviews.iter().any(|&(ix, seen)| board[ix].since_seq != seen);
        let mut requests = match key.code {
            KeyCode::Char('y' | 'p') if is_stale => {
                vec![Request::Error("that work has changed meanwhile; review it again".to_owned())]
            }
            KeyCode::Char('y' | 'p') => commands::send_and_move_on(approvals.chain(self.groups.iter().map(queue))),
            KeyCode::Esc | KeyCode::Char('n' | 'q') => Vec::new(),
            _ => return Vec::new(),
        };
        requests.push(Request::CloseOverlay);
        requests
    }

    fn draw(&mut self, canvas: &mut Canvas, body: Rect, _footer: Rect, scene: &Scene) {
        let theme = &scene.model.theme;
        let question = |(request, tasks): &(MergeRequest, Vec<TaskIx>)| {
            let (count, target) = (counted(tasks.len(), "task"), widgets::fit(&request.target, 40));
            let heading = match request.route {
                Route::Local => format!("Merge {count} into {target}?"),
                Route::Pull { .. } => format!("Push {count}, each as a pull request for {target}?"),
                Route::There => format!("Merge the pull request of {count} into {target}, on GitHub?"),
            };
            dialog::task_list(scene.model, heading, tasks)
        };
        let mut lines: Vec<Line> = self.groups.iter().flat_map(question).collect();
        let reviewed: Vec<TaskIx> = self.reviews.iter().map(|(ix, _)| *ix).collect();
        if !reviewed.is_empty() {
            let names = listed(reviewed.iter().map(|&ix| widgets::fit_name(&scene.model.board[ix].id, 24)), 3);
            lines.push(Line::from(format!("That also approves {names}.")));
        }
        let board = &scene.model.board;
        let named: BTreeSet<TaskIx> = self.groups.iter().flat_map(|(_, tasks)| tasks).copied().collect();
        let above = BTreeSet::from_iter(board.lineage(named.iter().copied()));
        let carried = listed(
            above
                .difference(&named)
                .filter(|&&ix| board.has_work_to_merge(ix) && !board[ix].is_empty() && !board[ix].goes_by_pull())
                .map(|&ix| widgets::fit_name(&board[ix].id, 24)),
            5,
        );
        if !carried.is_empty() {
            lines.push(Line::styled(
                format!("It brings the work of {carried} too, which it builds on."),
                theme.warning(),
            ));
        }
        lines.extend(dialog::doubts(scene.model, &Vec::from_iter(named)));
        let there =
            self.groups.iter().filter(|(request, _)| request.route == Route::There).flat_map(|(_, tasks)| tasks);
        lines.extend(there.filter_map(|&ix| board[ix].followed_pull()).map(|it| Line::from(pull::summary(it))));
        let (promise, keys) = match () {
            () if self.has(Route::Local) => {
                ("Edits by hand go in too.", vec![("y", "merge"), ("p", "open a pull request instead")])
            }
            () if self.has(Route::There) => {
                ("Only the commit that was checked is merged.", vec![("y", "merge"), ("p", "push your edits instead")])
            }
            () => ("Edits by hand go in too.", vec![("y", "push")]),
        };
        let built = self.groups.iter().filter(|(request, _)| request.route != Route::There);
        let built = Vec::from_iter(built.flat_map(|(_, tasks)| tasks).copied());
        lines.extend((!built.is_empty()).then(|| checks_line(scene.model, &built)));
        lines.extend(built.iter().any(|&ix| board.lacks_proof(ix)).then(|| "The old tests must pass too.".into()));
        for &ix in &built {
            // For done work, the doubts above have said so.
            let is_unsaid = board[ix].fails_old_tests() && !board[ix].is_done();
            let broken = lines_of(&board[ix]).into_iter().take(is_unsaid.into());
            let warning =
                |words: String| Line::styled(widgets::fit(&format!("{}: {words}", board.name(ix)), 200), theme.error());
            lines.extend(clash_lines(board, ix).into_iter().chain(broken).map(warning));
            let known = merge_summary(board, ix).filter(|_| board[ix].merge().fault_in_the_work().is_some());
            let line =
                |summary: String| format!("{} was {}", board.name(ix), widgets::fit(&failure::point(&summary), 150));
            lines.extend(known.map(|summary| Line::styled(line(summary), theme.error())));
        }
        lines.extend([Line::styled(promise, theme.muted), Line::default()]);
        lines.push(widgets::hints(&[&keys[..], &[("Esc", "go back")]].concat(), theme));
        dialog::draw(canvas.buffer, body, "Merge", theme.accent, lines);
    }
}

fn checks_line(model: &Model, tasks: &[TaskIx]) -> Line<'static> {
    let board = &model.board;
    let rules = &board.setup.rules;
    let brought = tasks.iter().flat_map(|&ix| board.unmerged_ancestors(ix).into_iter().chain([ix]));
    let own = || BTreeSet::from_iter(brought.flat_map(|ix| rules.defaults.shown_commands(&board[ix].spec)));
    let checks = rules.merge_checks.clone().map_or_else(own, BTreeSet::from_iter);
    match listed(checks.iter().map(|check| format!("`{}`", widgets::fit(check, 40))), 4) {
        checks if checks.is_empty() => Line::styled("No check will run on it.", model.theme.warning()),
        checks => Line::from(format!("It must first pass {checks}.")),
    }
}
