//! Time budgets while the clock jumps.

use super::Rig;
use crate::base::units::{Millis, Skew, Time};
use crate::board::mission::Level;
use crate::engine::attempts::keepers::{Ending, KeeperUpdate};

const HOUR: i64 = 3_600_000;
const PLAN: &str = "{budget: {time: 2h}, tasks: [{id: a, run: work, budget: {time: 1h}}, {id: b, run: work}]}";

impl Rig {
    /// The plan's two tasks, which have just started, well after 1970.
    fn at_work() -> Rig {
        let mut rig = Rig::with_jobs(PLAN, 0);
        rig.now = Time(100 * HOUR as u64);
        let mut setup = rig.engine.board().setup.clone();
        setup.rules.jobs = 2;
        rig.engine.set_setup(setup);
        rig.advance();
        rig
    }

    /// Tells how many hours each of these attempts has skipped in all.
    fn skip(&mut self, totals: &[(&str, i64)]) {
        let of =
            |&(id, hours): &(&str, i64)| (self.engine.board().live_attempt(self.ix(id)).unwrap(), Skew(hours * HOUR));
        let skipped = Vec::from_iter(totals.iter().map(of));
        self.engine.follow_clock(self.now, skipped);
    }

    fn mission_worked(&self) -> Millis {
        self.engine.board().mission_of(self.ix("a")).worked(self.now)
    }
}

#[test]
fn a_budget_runs_out_after_the_same_work_whichever_way_the_clock_jumps() {
    for hours in [9, -9] {
        let mut rig = Rig::at_work();
        rig.advance();
        rig.now = rig.now + Skew(hours * HOUR);
        // Telling it twice changes nothing.
        for _ in 0..2 {
            rig.skip(&[("a", hours), ("b", hours)]);
        }
        assert_eq!([rig.task("a").worked(rig.now), rig.mission_worked()], [Millis::secs(600); 2]);
        assert_eq!(rig.control("a").time_allowed, Some(Millis::secs(3600)));
        assert_eq!(rig.control("b").time_allowed, Some(Millis::secs(7200)));
        for _ in 0..4 {
            rig.advance();
        }
        assert!(!rig.control("a").stop);
        rig.advance();
        assert!(rig.control("a").stop && rig.task("a").account.level == Level::Spent);
    }
}

#[test]
fn an_attempt_that_ended_before_a_sleep_with_no_host_keeps_its_time() {
    let mut rig = Rig::at_work();
    let ending = Ending { at: rig.now + Millis::secs(60), ..Ending::default() };
    rig.now = rig.now + Millis::secs(120) + Skew(9 * HOUR);
    rig.skip(&[("a", 0), ("b", 9)]);
    let attempt = rig.engine.board().live_attempt(rig.ix("a")).unwrap();
    rig.engine.keeper_update(rig.now, attempt, KeeperUpdate::Ended(Box::new(ending)));
    assert_eq!(rig.task("a").worked(rig.now), Millis::secs(60));
    assert_eq!([rig.task("b").worked(rig.now), rig.mission_worked()], [Millis::secs(120); 2]);
}
