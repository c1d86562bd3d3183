//! Marking quiet tasks.

use super::Rig;
use crate::base::units::{Millis, Time};
use crate::board::task::QuietSign;
use crate::engine::attempts::silence::LastOutput;
use crate::engine::command::OwnAction;

impl Rig {
    /// Looks this many seconds after the start, when all last printed `printed` seconds after it.
    fn marks(&mut self, start: Time, seconds: u64, printed: u64) -> Vec<String> {
        self.now = start + Millis::secs(seconds);
        self.engine.look_for_silence(self.now, |_| Some(LastOutput { at: start + Millis::secs(printed), line: None }));
        self.engine.board().quiet().map(|ix| self.engine.board().name(ix)).collect()
    }
}

#[test]
fn an_agent_is_quiet_after_its_silence_and_any_task_at_three_times_its_usual_time_and_a_minute() {
    let mut rig = Rig::new(
        "tasks:
  - {id: agent, agent: lead, goal: Work}
  - {id: brief, run: x, estimate: 1s}
  - {id: usual, run: x, estimate: 5m}
  - {id: unknown, run: x}",
    );
    let start = rig.now;
    assert!(rig.marks(start, 59, 0).is_empty());
    assert_eq!(rig.marks(start, 599, 0), ["brief"]);
    assert_eq!(rig.marks(start, 600, 0), ["agent", "brief"]);
    assert_eq!(rig.task("agent").quiet().unwrap().sign, QuietSign::Silent { since: start });
    assert_eq!(rig.marks(start, 900, 890), ["brief", "usual"]);
    assert_eq!(rig.engine.board().needs().count(), 0, "a mark holds nothing up");
}

#[test]
fn time_spent_waiting_for_other_tasks_is_no_silence() {
    let mut rig = Rig::new("tasks: [{id: agent, agent: lead, goal: Work, estimate: 10m}, {id: other, run: x}]");
    let start = rig.now;
    let other = vec![rig.ix("other")];
    rig.worker("agent", OwnAction::Wait(other.clone()).into()).unwrap();
    assert!(rig.marks(start, 7200, 0).is_empty());
    rig.worker("agent", OwnAction::StopWaiting(other).into()).unwrap();
    assert!(rig.marks(start, 7799, 0).is_empty());
    assert_eq!(rig.marks(start, 7800, 0), ["agent"]);
}
