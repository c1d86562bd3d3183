//! A value for some of a board's tasks. It takes little room for the stretches that have none.

use crate::board::TaskIx;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const PAGE: usize = 64;

#[derive(Clone, Debug)]
pub struct ByTask<T> {
    pages: Vec<Option<Box<[Option<T>; PAGE]>>>,
}

impl<T> Default for ByTask<T> {
    fn default() -> Self {
        ByTask { pages: Vec::new() }
    }
}

impl<T> ByTask<T> {
    pub fn get(&self, ix: TaskIx) -> Option<&T> {
        self.pages.get(ix.get() / PAGE)?.as_ref()?[ix.get() % PAGE].as_ref()
    }

    pub fn slot(&mut self, ix: TaskIx) -> &mut Option<T> {
        let number = ix.get() / PAGE;
        if self.pages.len() <= number {
            self.pages.resize_with(number + 1, || None);
        }
        &mut self.pages[number].get_or_insert_with(|| Box::new(std::array::from_fn(|_| None)))[ix.get() % PAGE]
    }

    pub fn insert(&mut self, ix: TaskIx, value: T) {
        *self.slot(ix) = Some(value);
    }

    pub fn remove(&mut self, ix: TaskIx) {
        *self.slot(ix) = None;
        self.pages[ix.get() / PAGE].take_if(|page| page.iter().all(Option::is_none));
    }

    /// In creation order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (TaskIx, &T)> {
        let pages = self.pages.iter().enumerate().filter_map(|(number, page)| Some((number, page.as_deref()?)));
        pages.flat_map(|(number, page)| {
            page.iter()
                .enumerate()
                .filter_map(move |(at, value)| Some((TaskIx::at(number * PAGE + at), value.as_ref()?)))
        })
    }
}

impl<T> std::ops::Index<TaskIx> for ByTask<T> {
    type Output = T;

    fn index(&self, ix: TaskIx) -> &T {
        self.get(ix).expect("a task is taken from the shelf before it is used")
    }
}

impl<T> std::ops::IndexMut<TaskIx> for ByTask<T> {
    fn index_mut(&mut self, ix: TaskIx) -> &mut T {
        self.slot(ix).as_mut().expect("a task is taken from the shelf before it is changed")
    }
}

impl<T: PartialEq> PartialEq for ByTask<T> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl<T> Extend<(TaskIx, T)> for ByTask<T> {
    fn extend<I: IntoIterator<Item = (TaskIx, T)>>(&mut self, entries: I) {
        entries.into_iter().for_each(|(ix, value)| self.insert(ix, value));
    }
}

impl<T> FromIterator<(TaskIx, T)> for ByTask<T> {
    fn from_iter<I: IntoIterator<Item = (TaskIx, T)>>(entries: I) -> Self {
        let mut all = ByTask::default();
        all.extend(entries);
        all
    }
}

impl<T: Serialize> Serialize for ByTask<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for ByTask<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(ByTask::from_iter)
    }
}
