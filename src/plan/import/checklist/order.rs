//! The edges that a checklist means by the order of its items.

use super::list::List;
use crate::base::error::{Error, Result};
use crate::plan::import::issue::Issue;

/// Two groups that go side by side have an edge for each pair, so a small file could fill the memory.
const MOST_EDGES: usize = 2_000_000;

pub struct Order<'a> {
    list: &'a List,
    issues: &'a mut [Issue],
    members: Vec<Vec<usize>>,
    outermost: Vec<usize>,
    edges: usize,
}

impl<'a> Order<'a> {
    pub fn new(list: &'a List, issues: &'a mut [Issue]) -> Order<'a> {
        let mut order =
            Order { list, issues, members: vec![Vec::new(); list.items.len()], outermost: Vec::new(), edges: 0 };
        for (position, item) in list.items.iter().enumerate() {
            item.container.map_or(&mut order.outermost, |container| &mut order.members[container]).push(position);
        }
        order
    }

    pub fn follow(&mut self, item: usize, earlier: &[usize]) -> Result<()> {
        self.edges += earlier.len();
        if self.edges > MOST_EDGES {
            return Err(Error::bad_input("the checklist's order is over the limit of 2,000,000 edges")
                .hint("put an ordinary item between the large groups that go side by side"));
        }
        self.issues[item].follows.extend(earlier);
        Ok(())
    }

    /// Each item waits for the open work before it. Neighbours that `go_together` wait for the same work.
    pub fn chain(mut self, go_together: impl Fn(usize, usize) -> bool) -> Result<()> {
        self.chain_siblings(&self.outermost.clone(), &[], &go_together).map(drop)
    }

    /// Returns the last open work among them, which is none if all are done or optional.
    fn chain_siblings(
        &mut self,
        siblings: &[usize],
        before: &[usize],
        go_together: &impl Fn(usize, usize) -> bool,
    ) -> Result<Vec<usize>> {
        let mut last = Vec::new();
        for group in siblings.chunk_by(|&a, &b| go_together(a, b)) {
            let before = if last.is_empty() { before } else { &last };
            let mut ends = Vec::new();
            for &position in group {
                let item = &self.list.items[position];
                let mut own_ends = self.chain_siblings(&self.members[position].clone(), before, go_together)?;
                // A done parent holds nothing back, so the order links past it.
                if !item.is_done {
                    self.follow(position, if own_ends.is_empty() { before } else { &own_ends })?;
                    own_ends = vec![position];
                }
                if !item.is_optional {
                    ends.extend(own_ends);
                }
            }
            if !ends.is_empty() {
                last = ends;
            }
        }
        Ok(last)
    }

    pub fn has_members(&self, position: usize) -> bool {
        !self.members[position].is_empty()
    }

    /// The items in file order, but each container after its members.
    pub fn members_first(&self) -> Vec<usize> {
        let mut reversed = Vec::new();
        let mut stack = self.outermost.clone();
        while let Some(position) = stack.pop() {
            reversed.push(position);
            stack.extend(&self.members[position]);
        }
        reversed.into_iter().rev().collect()
    }
}
