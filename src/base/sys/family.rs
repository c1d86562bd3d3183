//! Finding all that a keeper started, and nothing else. Every signal to such a process goes through here.

use super::table::{self, Entry, Process};
use super::tether::MarkerFile;
use rustix::process::Signal;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

const BETWEEN_LOOKS: Duration = Duration::from_millis(5);
/// A member that may not be signalled could start others for ever.
const MOST_STOP_ROUNDS: usize = 10;
/// A holder of the tether may hand over to a child while it is being looked for.
const MOST_TETHER_SEARCHES: usize = 3;

/// What a keeper's descendants inherit, and no other process has.
#[derive(Clone, Debug, Default)]
pub struct Marks {
    /// An entry of their environment, as `NAME=value`.
    pub variable: Option<String>,
    /// One of their resource limits, which a process that clears its environment still has.
    pub limit: Option<u64>,
    pub tether: Option<MarkerFile>,
}

impl Marks {
    /// Too large for any real limit, and too random to come twice.
    pub fn fresh_limit() -> u64 {
        // Below the variant's two bits, this half of a version 4 id is random.
        uuid::Uuid::new_v4().as_u64_pair().1 >> 1
    }

    /// Marks this process, and so all that it starts from now on, where the system allows that.
    pub fn take_limit(number: u64) {
        table::set_limit_mark(number);
    }

    fn are_on(&self, pid: i32) -> bool {
        self.limit.is_some_and(|number| table::has_limit_mark(pid, number))
            || self.variable.as_ref().is_some_and(|variable| table::has_variable(pid, variable))
    }
}

/// The processes of one keeper. A process is a member if it
///
/// - was one at an earlier look, and still has the same number and time of start,
/// - has one of the marks,
/// - is a child of a member, or in a session that a member leads, or
/// - is in the keeper's session, while the keeper or a member is too. Once a session is empty, its number can be reused.
///
/// The process that looks is never a member.
pub struct Family {
    /// `None` if nothing shows that its number and time are from this boot.
    keeper: Option<Process>,
    members: BTreeSet<Process>,
    /// The members that have left the keeper's session.
    detached: BTreeSet<Process>,
    marks: Marks,
    /// No process that started before this is searched for the marks.
    since: u64,
}

impl Family {
    /// That of this process, which has just started `worker`.
    pub fn own(worker: Process, marks: Marks) -> Family {
        let keeper = Process::own();
        Family { since: worker.started.max(keeper.started), ..Family::of(keeper, [worker], marks) }
    }

    /// That of a process which ran since the last boot. If it is another and still runs, it is a member too.
    pub fn of(keeper: Process, seen: impl IntoIterator<Item = Process>, marks: Marks) -> Family {
        let members = seen.into_iter().chain([keeper]).collect();
        Family { keeper: Some(keeper), members, since: keeper.started, ..Family::marked(marks) }
    }

    /// That of a keeper which may be from before a reboot, so that only its marks prove anything.
    pub fn marked(marks: Marks) -> Family {
        Family { keeper: None, members: BTreeSet::new(), detached: BTreeSet::new(), marks, since: 0 }
    }

    /// Looks, and returns the members that have left the keeper's session since the last time.
    pub fn newly_detached(&mut self) -> Vec<Process> {
        let known = std::mem::take(&mut self.detached);
        self.look();
        self.detached.difference(&known).copied().collect()
    }

    /// Looks, and returns the members that are still in the keeper's session, the latest first. Those are the
    /// programs themselves, and the earlier ones the shells that started them.
    pub fn attached(&mut self) -> Vec<Process> {
        self.look();
        let mut attached = Vec::from_iter(self.members.difference(&self.detached).copied());
        attached.sort_by_key(|process| std::cmp::Reverse((process.started, process.pid)));
        attached
    }

    /// Brings the members up to date. Returns whether that is certain, which it is not if the table could not be read,
    /// or has a new process with no mark: one that is in the middle of an `exec` shows no environment.
    fn look(&mut self) -> bool {
        let own_pid = std::process::id() as i32;
        let mut others = Vec::new();
        let mut found = Vec::new();
        let mut own_entry = None;
        // The marks are read at once, so that a process cannot hand over to a child and go unseen.
        for entry in table::entries() {
            let Process { pid, started } = entry.process;
            if pid == own_pid {
                own_entry = Some(entry);
            } else if self.members.contains(&entry.process) || started >= self.since && self.marks.are_on(pid) {
                found.push(entry);
            } else {
                others.push(entry);
            }
        }
        let Some(own_entry) = own_entry else {
            self.members.extend(found.iter().map(|entry| entry.process));
            self.members.retain(|member| member.is_alive() && member.pid != own_pid);
            return false;
        };
        found.extend(Some(own_entry).filter(|entry| Some(entry.process) == self.keeper));
        let keepers_session = self.keeper.map(|keeper| keeper.pid);
        let mut members = with_relatives(found, &others, keepers_session);
        members.retain(|entry| entry.process.pid != own_pid && entry.process.may_be_signalled());
        let detached = members.iter().filter(|entry| Some(entry.session) != keepers_session);
        self.detached = detached.map(|entry| entry.process).collect();
        self.members = members.iter().map(|entry| entry.process).collect();
        others.iter().all(|other| other.process.started < self.since || self.members.contains(&other.process))
    }

    /// Looks, and also asks who holds the tether, which is slow. Returns whether anybody does.
    fn look_with_tether(&mut self) -> bool {
        let Some(tether) = self.marks.tether.as_ref().filter(|tether| tether.is_held()) else { return false };
        // One that is there both before and after the question is the one that the answer means.
        let before: Vec<Process> = table::entries().map(|entry| entry.process).collect();
        let holders = tether.holders();
        self.members.extend(before.into_iter().filter(|process| holders.contains(&process.pid)));
        self.look();
        true
    }

    pub fn is_gone(&mut self) -> bool {
        self.has_at_most(None)
    }

    pub fn is_gone_but_for(&mut self, survivor: Process) -> bool {
        self.has_at_most(Some(survivor))
    }

    /// Looks, and if it finds nobody else but cannot be certain of that, looks harder.
    fn has_at_most(&mut self, survivor: Option<Process>) -> bool {
        let is_alone = |family: &Family| family.members.iter().all(|member| Some(*member) == survivor);
        if !self.look() && is_alone(self) {
            std::thread::sleep(BETWEEN_LOOKS);
            self.look();
        }
        for _ in 0..MOST_TETHER_SEARCHES {
            if !is_alone(self) || !self.look_with_tether() {
                break;
            }
        }
        is_alone(self)
    }

    /// Asks every member to end.
    pub fn terminate(&mut self) {
        self.look_with_tether();
        let stopped = self.stop();
        for signal in [Signal::TERM, Signal::CONT] {
            stopped.iter().for_each(|member| member.send(signal));
        }
    }

    pub fn kill(&mut self) {
        self.stop().iter().for_each(|member| member.send(Signal::KILL));
    }

    /// Stops every member and returns them, so that no child is born between a look and the signal that follows it.
    fn stop(&mut self) -> BTreeSet<Process> {
        let mut stopped = BTreeSet::new();
        for _ in 0..MOST_STOP_ROUNDS {
            self.look();
            if self.members.is_subset(&stopped) {
                break;
            }
            self.members.difference(&stopped).for_each(|member| member.send(Signal::STOP));
            stopped.extend(&self.members);
        }
        stopped
    }

    /// Returns when no member is left, with whether there was any.
    pub fn kill_and_wait(mut self) -> bool {
        let mut had_members = false;
        while !self.is_gone() {
            had_members = true;
            self.kill();
            std::thread::sleep(BETWEEN_LOOKS);
        }
        had_members
    }
}

/// `found`, and those of `others` that their parents or their sessions show to belong with them.
fn with_relatives(mut found: Vec<Entry>, others: &[Entry], keepers_session: Option<i32>) -> Vec<Entry> {
    let mut by_parent: BTreeMap<i32, Vec<Entry>> = BTreeMap::new();
    let mut by_session: BTreeMap<i32, Vec<Entry>> = BTreeMap::new();
    for entry in others {
        by_parent.entry(entry.parent).or_default().push(*entry);
        by_session.entry(entry.session).or_default().push(*entry);
    }
    let mut members = BTreeMap::new();
    while let Some(entry) = found.pop() {
        let Entry { process, session, .. } = entry;
        members.insert(process, entry);
        found.extend(by_parent.remove(&process.pid).unwrap_or_default());
        if session == process.pid || Some(session) == keepers_session {
            found.extend(by_session.remove(&session).unwrap_or_default());
        }
    }
    members.into_values().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The numbers that belong with `found`, in a table of (number, parent, session). The keeper had the number 10.
    fn relatives(found: (i32, i32, i32), others: &[(i32, i32, i32)]) -> Vec<i32> {
        let entry = |&(pid, parent, session)| Entry {
            process: Process { pid, started: 1 },
            parent,
            session,
            is_suspended: false,
        };
        let others: Vec<Entry> = others.iter().map(entry).collect();
        with_relatives(vec![entry(&found)], &others, Some(10)).iter().map(|entry| entry.process.pid).collect()
    }

    #[test]
    fn children_and_the_sessions_that_members_lead_belong_however_they_nest() {
        let others = [(12, 11, 12), (13, 1, 12), (14, 13, 14), (15, 1, 14), (16, 1, 10), (20, 1, 20), (21, 20, 20)];
        assert_eq!(relatives((11, 1, 10), &others), [11, 12, 13, 14, 15, 16]);
    }

    #[test]
    fn a_marked_process_in_a_persons_terminal_does_not_take_the_terminal_with_it() {
        assert_eq!(relatives((21, 20, 20), &[(20, 1, 20), (22, 20, 20), (23, 21, 20)]), [21, 23]);
    }

    #[test]
    fn a_session_with_the_keepers_number_and_no_member_is_somebody_elses() {
        assert_eq!(relatives((11, 1, 11), &[(10, 1, 10), (12, 10, 10)]), [11]);
    }
}
