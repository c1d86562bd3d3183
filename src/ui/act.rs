//! What each action does.

use super::app::{Effect, Overlay, QuitChoice};
use super::dialogs::CancelDialog;
use super::form::Form;
use super::keys::{Action, Motion, View};
use super::offers::is_retriable;
use super::prompt::Purpose;
use super::{App, textbox};
use crate::board::block::BlockKind;
use crate::board::inbox::Need;
use crate::board::queue::set_member;
use crate::board::{MissionIx, Status, TaskIx};
use crate::engine::command::{Command, MissionAction, Retried};
use crate::host::watch::Hosting;

impl App {
    pub(super) fn act(&mut self, action: Action) {
        if self.detail.is_some() && self.detail_act(action)
            || self.detail.is_none() && self.view == View::Graph && self.graph_act(action)
        {
            return;
        }
        match action {
            Action::Show(view) => self.show(view),
            Action::Move(motion) => self.go(motion),
            Action::Open if self.view == View::Missions => {
                self.narrowed = self.mission.filter(|&ix| self.narrowed != Some(ix));
                if self.narrowed.is_some() {
                    self.show(View::Board);
                }
            }
            Action::Open => {
                if let Some(ix) = self.task() {
                    self.open_detail(ix);
                }
            }
            Action::Back if !self.marked.is_empty() => self.marked.clear(),
            Action::Back if !self.filter.is_empty() => self.filter.clear(),
            Action::Back => self.narrowed = None,
            Action::NextNeed => self.next_need(),
            Action::Unblock => match self.target_need() {
                Some(need) => self.open_prompt(Purpose::of(need, &self.board, self.now)),
                None => self.decline("waits for no answer"),
            },
            Action::Pick(at) => self.pick(at),
            Action::Approve => self.approve(),
            Action::Retry => self.retry(),
            Action::Cancel => self.ask_to_cancel(),
            Action::Resolve => {
                match self.task().filter(|&ix| !matches!(self.board[ix].status(), Status::Running | Status::Done)) {
                    Some(ix) => self.open_prompt(Purpose::Resolve(ix)),
                    None => self.decline("cannot be marked done"),
                }
            }
            Action::Mark => {
                let selection = self.selection();
                let was_marked = selection.iter().all(|ix| self.marked.contains(ix));
                for ix in selection {
                    set_member(&mut self.marked, ix, !was_marked);
                }
            }
            Action::NewTask if self.view != View::Missions => self.open_form(Form::for_task(self)),
            Action::NewTask | Action::NewMission => self.open_form(Form::for_mission(self)),
            Action::Pause => {
                if let Some(ix) = self.target_mission() {
                    self.steer(
                        ix,
                        if self.board[ix].pause.is_some() { MissionAction::Resume } else { MissionAction::Pause },
                    );
                }
            }
            Action::Filter => self.overlay = Some(Overlay::Query(Box::new(textbox::suggesting(&self.filter)))),
            Action::Copy => {
                let name = self
                    .task()
                    .map(|ix| self.board.full_name(ix))
                    .or(self.target_mission().map(|ix| self.board[ix].name.clone()));
                if let Some(name) = name {
                    self.copy(name.clone(), &name);
                }
            }
            Action::Zoom if self.view == View::Timeline => self.time_zoom = (self.time_zoom + 1) % 4,
            Action::Host if self.hosting == Hosting::Nobody => self.effects.push(Effect::Host),
            Action::Help => self.overlay = Some(Overlay::Help { scroll: 0 }),
            Action::Quit if self.has_work_in_flight() => self.overlay = Some(Overlay::Quit),
            Action::Quit => self.effects.push(Effect::Quit(QuitChoice::Leave)),
            _ => {}
        }
    }

    pub(super) fn copy(&mut self, text: String, what: &str) {
        self.effects.push(Effect::Copy(text));
        self.say(format!("copied {what}"));
    }

    fn decline(&mut self, because: &str) {
        self.complain(match self.task() {
            Some(ix) => format!("{} is {}, and {because}", self.board[ix].id, self.board[ix].status()),
            None => "no task is selected".to_owned(),
        });
    }

    fn show(&mut self, view: View) {
        if view == View::Inbox {
            let selected = self.selected;
            let items = self.inbox();
            let need = items.iter().find(|item| item.need.task() == selected).or(items.first()).map(|item| item.need);
            self.need = need;
        }
        if view == View::Missions {
            self.mission = self.target_mission();
        }
        (self.view, self.detail, self.scroll.pane) = (view, None, 0);
    }

    fn go(&mut self, motion: Motion) {
        match (self.view, motion) {
            (View::Board, _) => self.move_on_board(motion),
            (View::Timeline, _) => {
                let (rows, at) = (&self.listing.timeline, self.selected.and_then(|ix| self.listing.timeline_row(ix)));
                self.selected =
                    rows.get(at.map_or(0, |at| motion.along(at, rows.len(), 10))).copied().or(self.selected);
            }
            (_, Motion::PageDown | Motion::PageUp) => self.scroll.pane = motion.along(self.scroll.pane, usize::MAX, 5),
            (View::Inbox, _) => {
                let (current, items) = (self.need, self.inbox());
                let at = items.iter().position(|item| Some(item.need) == current);
                let next = items.get(at.map_or(0, |at| motion.along(at, items.len(), 1))).map(|item| item.need);
                if let Some(need) = next {
                    self.select_need(need);
                }
            }
            _ => {
                let missions = &self.listing.missions;
                let at = missions.iter().position(|&ix| Some(ix) == self.mission).unwrap_or(0);
                (self.mission, self.scroll.pane) = (missions.get(motion.along(at, missions.len(), 1)).copied(), 0);
            }
        }
    }

    pub(super) fn select_need(&mut self, need: Need) {
        (self.need, self.selected, self.scroll.pane) = (Some(need), need.task().or(self.selected), 0);
    }

    /// The first press goes to what holds up the most, and each further one to the next.
    fn next_need(&mut self) {
        if self.inbox().is_empty() && self.listing.need_count > 0 {
            (self.filter, self.narrowed) = (String::new(), None);
        }
        let current = self.jumped_to.filter(|&need| Some(need) == self.target_need());
        let items = self.inbox();
        let after = items.iter().position(|item| Some(item.need) == current).map_or(0, |at| at + 1);
        let Some(need) = items.get(after).or(items.first()).map(|item| item.need) else {
            return self.say("nothing needs you");
        };
        self.select_need(need);
        (self.jumped_to, self.detail) = (Some(need), None);
        if need.task().is_none() || self.view == View::Missions {
            self.view = View::Inbox;
        }
    }

    /// In the inbox, dealing with an item moves on to the next.
    pub(super) fn move_on(&mut self) {
        if self.view == View::Inbox && self.detail.is_none() {
            let (current, items) = (self.need, self.inbox());
            let at = items.iter().position(|item| Some(item.need) == current).unwrap_or(0);
            let next = items
                .iter()
                .cycle()
                .skip(at)
                .take(items.len())
                .find(|item| Some(item.need) != current)
                .map(|item| item.need);
            self.need = None;
            if let Some(need) = next {
                self.select_need(need);
            }
        }
    }

    fn steer(&mut self, ix: MissionIx, action: MissionAction) {
        self.send(Command::Mission { name: self.board[ix].name.clone(), action }, None);
    }

    fn names(&self, tasks: &[TaskIx]) -> Vec<String> {
        tasks.iter().map(|&ix| self.board.full_name(ix)).collect()
    }

    fn finish_action(&mut self) {
        self.marked.clear();
        self.move_on();
    }

    fn pick(&mut self, at: usize) {
        let Some((ix, option)) =
            self.task().and_then(|ix| Some((ix, self.board[ix].block()?.options().get(at)?.clone())))
        else {
            return;
        };
        self.send(
            Command::Unblock {
                task: self.board.full_name(ix),
                context: Some(option),
                question: Some(self.board[ix].since_seq),
            },
            None,
        );
        self.move_on();
    }

    fn approve(&mut self) {
        let tasks = self.targets_where(|task| task.block_kind().is_some_and(BlockKind::is_approvable));
        match self.target_need() {
            Some(Need::Plan(ix)) if tasks.is_empty() => self.steer(ix, MissionAction::Approve),
            _ if tasks.is_empty() => return self.decline("has nothing to approve"),
            _ => {}
        }
        let is_in_view = tasks.iter().all(|&ix| Some(ix) == self.task());
        let reviews = tasks.into_iter().map(|ix| (ix, self.board[ix].since_seq)).collect();
        if is_in_view { self.confirm_approval(reviews) } else { self.overlay = Some(Overlay::Approve(reviews)) }
    }

    pub(super) fn confirm_approval(&mut self, reviews: Vec<(TaskIx, u64)>) {
        for (ix, seen) in reviews {
            self.send(Command::Approve { task: self.board.full_name(ix), question: Some(seen) }, None);
        }
        self.finish_action();
    }

    fn retry(&mut self) {
        let (tasks, single) = (self.targets_where(is_retriable), self.task().filter(|_| self.marked.is_empty()));
        let findings = single
            .and_then(|ix| Some((ix, self.board[ix].block().filter(|block| block.kind() == BlockKind::NeedsWork)?)));
        let (tasks, context) = match (findings, single) {
            (Some((ix, _)), _) if self.board.authors(ix).is_empty() => {
                return self.decline("has no parent to send the findings to");
            }
            (Some((ix, block)), _) => (self.board.authors(ix), Some(block.to_string())),
            (None, Some(ix)) if self.board[ix].status() == Status::Done => return self.open_prompt(Purpose::Retry(ix)),
            _ if tasks.is_empty() => return self.decline("only what failed or was cancelled can be retried"),
            _ => (tasks, None),
        };
        // One that could not be launched is blocked, and trying it again is an unblock with no words.
        let (unlaunched, ended): (Vec<TaskIx>, Vec<TaskIx>) =
            tasks.into_iter().partition(|&ix| self.board[ix].block().is_some());
        for task in self.names(&unlaunched) {
            self.send(Command::Unblock { task, context: None, question: None }, None);
        }
        if !ended.is_empty() {
            self.send(Command::Retry { tasks: Retried::Named(self.names(&ended)), context, agent: None }, None);
        }
        self.finish_action();
    }

    fn ask_to_cancel(&mut self) {
        let tasks = self.targets_where(|task| !task.status().is_finished());
        let whole = self.target_mission().filter(|&ix| self.targets().is_empty() && self.board[ix].end.is_none());
        match whole {
            Some(mission) => self.overlay = Some(Overlay::Cancel(CancelDialog::Mission(mission))),
            None if tasks.is_empty() => self.decline("cannot be cancelled"),
            None => self.overlay = Some(Overlay::Cancel(CancelDialog::Tasks(tasks))),
        }
    }

    pub(super) fn confirm_cancel(&mut self, doomed: &CancelDialog, cascade: bool) {
        match doomed {
            CancelDialog::Mission(ix) => self.steer(*ix, MissionAction::Cancel),
            CancelDialog::Tasks(tasks) => {
                // One of several may have finished while the question was up; alone, the refusal says so.
                let open: Vec<TaskIx> =
                    tasks.iter().copied().filter(|&ix| self.board[ix].status() != Status::Done).collect();
                self.send(
                    Command::Cancel {
                        tasks: self.names(if open.is_empty() { tasks } else { &open }),
                        cascade,
                        reason: None,
                    },
                    None,
                );
            }
        }
        self.finish_action();
    }
}
