//! Pull requests in the simulator: a remote that says anything, late and twice, and what the board promises even so.

use super::{Planted, World};
use crate::board::event::{Event, Record, TaskEvent};
use crate::board::merging::pull::{Comment, FailedJob, Footing, PullChecks, PullReview, PullState, Push, Standing};
use crate::board::merging::{MergeProblem, MergeState, Route};
use crate::board::{Actor, Board, TaskIx};
use crate::engine::command::{Approve, Caller, Deny, MergeOrder, MergeStep};
use crate::engine::merging::pulls::{Seen, Sighting};
use std::collections::{BTreeMap, BTreeSet};

/// The remote's comments by these authors are nobody's to trust.
const STRANGER: &str = "stranger";

impl World {
    /// How the merging process ends for work that goes by pull request.
    pub(super) fn push_step(&mut self, ix: TaskIx) -> MergeStep {
        let board = self.engine.board();
        let stacked_on = match board.footing(ix) {
            Footing::Awaits(_) => return MergeStep::Wait,
            Footing::Pull(below) => board[below].followed_pull().map(|pull| pull.push.commit.clone()),
            Footing::Target => None,
        };
        let known = board[ix].followed_pull().and_then(|pull| pull.push.url.clone());
        let push = Push {
            url: known.or(Some(format!("pull/{}", board.seq()))),
            is_followed: true,
            commit: format!("attempt {} on {stacked_on:?}", board[ix].attempts.len()),
            base: "main".to_owned(),
            stacked_on,
            ..Push::default()
        };
        match () {
            () if self.one_in(8) => MergeStep::Stop(MergeProblem::Unreachable("no network".to_owned())),
            () if self.one_in(8) => MergeStep::Stop(MergeProblem::Conflict(vec!["a".to_owned()])),
            () => MergeStep::Sent(push),
        }
    }

    pub(super) fn follow_pulls(&mut self) {
        let (board, random) = (self.engine.board(), &mut self.random);
        let Some(task) = random.choice(Vec::from_iter(board.pull_tasks())) else { return };
        let Some(pull) = board[task].followed_pull() else {
            let order = MergeOrder::Follow { sightings: Vec::new(), is_reachable: true };
            return self.command(&Caller::Person, order.into());
        };
        if !pull.comments.is_empty() && random.bool() {
            let (task, question) = (board.full_name(task), None);
            let decision = match random.bool() {
                true => Approve { task, question }.into(),
                false => Deny { task, context: None, question }.into(),
            };
            return self.command(&Caller::Person, decision);
        }
        let pushed = if random.u8(..8) == 0 { "an older one".to_owned() } else { pull.push.commit.clone() };
        let comment = |number: usize| {
            let (author, standing) =
                [("ann", Standing::Writer), ("bot", Standing::Named), (STRANGER, Standing::Other)][number % 3];
            let standing = if self.planted == Planted::TrustsAStranger { Standing::Writer } else { standing };
            let id = format!("{:?} {number}", pull.push.url);
            Comment { id, author: author.to_owned(), standing, path: None, line: None, text: "Why?".to_owned() }
        };
        let checks = [PullChecks::Passed, PullChecks::Failed, PullChecks::Pending][random.usize(..3)];
        let failed = FailedJob { name: "test".to_owned(), log_end: String::new() };
        let seen = Seen {
            state: [PullState::Merged, PullState::Closed].get(random.usize(..16)).copied().unwrap_or_default(),
            head: if random.u8(..8) == 0 { "a colleague's".to_owned() } else { pushed.clone() },
            has_conflict: random.u8(..8) == 0,
            checks,
            failed: Vec::from_iter((checks == PullChecks::Failed).then_some(failed)),
            review: if random.bool() { PullReview::Approved } else { PullReview::None },
            comments: Vec::from_iter(random.bool().then(|| comment(random.usize(..6)))),
            ..Seen::default()
        };
        let seen = if random.u8(..8) == 0 { Err("no quota".to_owned()) } else { Ok(seen) };
        let order =
            MergeOrder::Follow { sightings: vec![Sighting { task, pushed, seen }], is_reachable: random.bool() };
        self.command(&Caller::Person, order.into());
    }
}

#[derive(Default)]
pub struct PullWitness {
    /// The comments that have gone to an agent, and the commits whose failed checks have.
    told: BTreeSet<(TaskIx, String)>,
    /// How often the board has handed each task back, since a person had a say.
    unasked: BTreeMap<TaskIx, usize>,
}

impl PullWitness {
    /// `board` is as it was before `record`.
    pub fn observe(&mut self, board: &Board, record: &Record) {
        let Event::Task(ix, event) = &record.event else { return };
        let Some(task) = board.get(*ix) else { return };
        let is_persons = record.actor == Actor::Person;
        match event {
            TaskEvent::Pull(pull) => {
                let is_of_its_push = pull.head == pull.push.commit;
                assert!(pull.checks != PullChecks::Passed || is_of_its_push, "the checks of another commit count");
                if task.pull.as_ref().is_none_or(|old| old.push.url != pull.push.url) {
                    self.unasked.remove(ix);
                }
            }
            TaskEvent::Merge(MergeState::Queued(request))
                if request.route == Route::There && !task.merge().is_in_queue() =>
            {
                let pull = task.followed_pull().expect("a pull request to merge");
                assert!(
                    is_persons && pull.push.stacked_on.is_none(),
                    "a pull request is merged unasked, or out of turn"
                );
                assert!(!matches!(pull.checks, PullChecks::Failed | PullChecks::Pending), "unchecked work is merged");
            }
            TaskEvent::Merge(MergeState::Fixing(request, problem)) if request.route.is_remote() => {
                let mut has_a_persons_say = is_persons;
                if let MergeProblem::Commented(comments) = &**problem {
                    for comment in comments {
                        assert!(self.told.insert((*ix, comment.id.clone())), "a comment was sent twice");
                        assert!(is_persons || comment.author != STRANGER, "a stranger's words reached an agent");
                        has_a_persons_say |= comment.standing == Standing::Writer;
                    }
                }
                if let (MergeProblem::PullFailed(_), Some(pull), false) = (&**problem, &task.pull, is_persons) {
                    let failure = format!("{:?} {}", pull.push.url, pull.push.commit);
                    assert!(self.told.insert((*ix, failure)), "a failed check was sent twice");
                }
                let count = self.unasked.entry(*ix).or_default();
                *count = if has_a_persons_say { 0 } else { *count + 1 };
                assert!(*count <= board.setup.rules.max_fixes, "a task was handed back beyond max_fixes");
            }
            _ => {}
        }
    }
}
