//! A backlog that changes at random and is read again, and what a reading may and may not do.

use super::World;
use super::inputs::{pick, spec};
use crate::board::plans::{BacklogSource, Format, Imported, Plan, PlannedTask, TaskSpec};
use crate::board::{Task, TaskIx};
use crate::engine::command::{Caller, Command, Reading, Submit, SubmitMode};
use fastrand::Rng;
use std::collections::BTreeMap;

const TITLES: [&str; 6] = ["Dig", "Sow", "Water", "Weed", "Check", "Check"];

/// Some of the titles in any order. Ids go by place, so most readings renumber.
fn backlog(random: &mut Rng, name: &str, hold: bool) -> Plan {
    let mut titles = TITLES.to_vec();
    random.shuffle(&mut titles);
    titles.truncate(random.usize(1..=TITLES.len()));
    let task = |(at, title): (usize, &str)| PlannedTask {
        written: None,
        id: format!("i{at}"),
        spec: TaskSpec {
            title: Some(title.to_owned()),
            goal: Some(title.repeat(random.usize(1..3))),
            hold,
            ..spec(random)
        }
        .into(),
        parents: (0..at).filter(|_| random.u8(..3) == 0).collect(),
        imported: match random.u8(..10) {
            0 | 1 => Some(Imported::Done(String::new())),
            2 => Some(Imported::Cancelled),
            3 => Some(Imported::Blocked("later".to_owned())),
            _ => None,
        },
    };
    Plan { name: name.to_owned(), tasks: titles.into_iter().enumerate().map(task).collect(), ..Plan::default() }
}

impl World {
    pub(super) fn read_a_backlog(&mut self) {
        let (name, format) = pick(&mut self.random, &[("spec", Format::Kiro), ("issues", Format::GitHub)]);
        let hold = self.random.u8(..4) == 0;
        let plan = backlog(&mut self.random, name, hold);
        crate::engine::consequences::settle(self.engine.at(self.now));
        let board = self.engine.board();
        let earlier = board.missions().find(|&ix| board[ix].imported_as() == Some(name));
        let members = earlier.map_or(&[][..], |mission| board.members_in_memory(mission));
        let before: BTreeMap<TaskIx, Task> = members.iter().map(|&ix| (ix, board[ix].clone())).collect();
        let reading = Reading {
            source: BacklogSource { format, path: Some(name.to_owned()), tag: None, agent: None, hold },
            mission: earlier.map(|mission| board[mission].name.clone()),
            is_sync: earlier.is_some() && self.random.u8(..4) > 0,
        };
        let command: Command = Submit { plan: plan.clone(), mode: SubmitMode::Backlog(reading.into()) }.into();
        let reply = self.engine.command(self.now, &Caller::Person, command).expect("a backlog was refused");

        let board = self.engine.board();
        let items = board.members_in_memory(reply.mission.unwrap()).iter().filter_map(|&ix| board[ix].item.as_ref());
        let mut present: Vec<&String> = items.filter(|item| !item.is_absent).map(|item| &item.id).collect();
        present.sort();
        assert_eq!(present, Vec::from_iter(plan.tasks.iter().map(|task| &task.id)), "each item has one task");
        for (ix, old) in before {
            let task = &board[ix];
            let is_as_it_was = task.state == old.state || task.is_done() && !board.merge_rests_on(ix).is_empty();
            assert!(!old.is_done() || is_as_it_was, "a reading undid {}", task.id);
            assert!(
                old.live().is_none() || task.spec == old.spec && task.live().is_some(),
                "a reading ended {}",
                task.id
            );
            if task.item.as_ref().is_some_and(|item| item.is_absent) && old.cancel_cause().is_none() {
                assert!(task.cancel_cause().is_none(), "{} was cancelled for being absent", task.id);
            }
        }
    }
}
