//! The items of a Markdown checklist, with their details, headings and nesting.
//!
//! People indent by eye, so nesting goes by column, also where Markdown would see code or a run-on paragraph.

use super::line::{Checkbox, after_bullet, has_unknown_mark, id_and_title, indented};
use super::markdown::{QuotationKind, Shape};
use crate::base::text::{first_line, gist, listed};
use crate::document::Source;
use std::collections::BTreeMap;
use std::ops::Range;

/// A bullet that is indented by less than this is the sibling of the one above.
const LEAST_INDENT: usize = 2;
const MOST_LABELS: usize = 8;

#[derive(Default)]
pub struct List {
    pub items: Vec<ListItem>,
    /// The text of every heading.
    pub headings: Vec<String>,
    /// The body of every fence.
    pub fences: Vec<String>,
    /// The lines of the list items that start with something like a box.
    unknown_marks: Vec<usize>,
    /// The lines on which each odd thing was met.
    oddities: BTreeMap<Oddity, Vec<usize>>,
}

pub struct ListItem {
    pub line: usize,
    pub id: Option<String>,
    pub title: String,
    pub details: String,
    pub is_done: bool,
    pub is_optional: bool,
    /// What a tick replaces in the source.
    pub mark: Range<usize>,
    /// The position of the item that it is a member of.
    pub container: Option<usize>,
    /// The headings that it is under, outermost first, as positions in [`List::headings`].
    pub headings: Vec<usize>,
    /// The plain bullets that it is under, up to its container.
    pub labels: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Oddity {
    InOpenFence,
    InOpenComment,
    NoListItem,
    NoBullet,
    NoText,
    OddTick,
}

/// A bullet that later lines may still belong to.
struct Open<'a> {
    column: usize,
    /// The nearest item at or above it.
    item: Option<usize>,
    /// Its text, if it has no box.
    label: Option<&'a str>,
}

struct Reader<'a> {
    list: List,
    shape: Shape,
    open: Vec<Open<'a>>,
    headings: Vec<usize>,
    /// For each item, the lines of its details.
    details: Vec<Vec<&'a str>>,
    follows_text: bool,
}

impl List {
    pub fn of(source: &Source) -> List {
        let has_box = |line: &str| after_bullet(indented(line).1).and_then(Checkbox::at_start_of).is_some();
        // Large JSON files come this way too.
        if !source.text.lines().any(has_box) {
            return List::default();
        }
        let matter = source.front_matter().filter(|matter| !source.text[..matter.end].lines().any(has_box));
        let start = matter.map_or(0, |matter| matter.body);
        let mut reader = Reader {
            list: List::default(),
            shape: Shape::of(&source.text, start),
            open: Vec::new(),
            headings: Vec::new(),
            details: Vec::new(),
            follows_text: false,
        };
        for (number, (at, line)) in (1..).zip(source.lines()).filter(|(_, (at, _))| *at >= start) {
            reader.read(number, at, line);
            reader.follows_text = !indented(line).1.is_empty();
        }
        reader.finish()
    }

    pub fn has_items(&self) -> bool {
        !self.items.is_empty()
    }

    /// Their members move up to the next container.
    fn drop_blank_items(&mut self) {
        // For each old position, the new one of that item, or else of its container.
        let mut places: Vec<Option<usize>> = Vec::new();
        for mut item in std::mem::take(&mut self.items) {
            item.container = item.container.and_then(|container| places[container]);
            if item.title.is_empty() {
                self.oddities.entry(Oddity::NoText).or_default().push(item.line);
                places.push(item.container);
            } else {
                places.push(Some(self.items.len()));
                self.items.push(item);
            }
        }
    }

    /// `3.2` is a member of `3` even if it is not indented: of the nearest above it, or else of one below.
    fn nest_by_ids(&mut self) {
        let outermost = self.items.iter().enumerate().rev().filter(|(_, item)| item.container.is_none());
        let ids = outermost.filter_map(|(position, item)| Some((item.id.clone()?, position)));
        // Only an item that can be nobody's member may hold one above it, so no circle can form.
        let mut nearest: BTreeMap<String, usize> = ids.filter(|(id, _)| !id.contains('.')).collect();
        for (position, item) in self.items.iter_mut().enumerate() {
            let Some(id) = &item.id else { continue };
            let mut outer_ids = id.rmatch_indices('.').map(|(end, _)| &id[..end]);
            let by_id = outer_ids.find_map(|outer| nearest.get(outer)).copied();
            item.container = match (item.container, by_id) {
                (Some(by_indent), Some(by_id)) if by_id < position => Some(by_indent.max(by_id)),
                (by_indent, by_id) => by_indent.or(by_id),
            };
            nearest.insert(id.clone(), position);
        }
    }

    /// The items that the one at `position` is a member of, innermost first.
    pub fn containers(&self, position: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.items[position].container, |&outer| self.items[outer].container)
    }

    pub fn unknown_marks(&self) -> Option<String> {
        let noun = if self.unknown_marks.len() > 1 { "lines" } else { "line" };
        let lines = listed(self.unknown_marks.iter().map(usize::to_string), 10);
        (!lines.is_empty())
            .then(|| format!("a box with an unknown mark is no task, so write `[ ]` or `[x]`: {noun} {lines}"))
    }

    /// A line for each kind of thing that may not have been read as it was meant.
    pub fn remarks(&self) -> impl Iterator<Item = String> {
        self.oddities.iter().map(|(oddity, lines)| {
            let what = match oddity {
                Oddity::InOpenFence => "a box in a fence that never closes is no task",
                Oddity::InOpenComment => "a box in a comment that never closes is no task",
                Oddity::NoListItem => "a box that Markdown does not show as a list item was read as a task",
                Oddity::NoBullet => "a box with no bullet before it is no task",
                Oddity::NoText => "a box with no text was skipped",
                Oddity::OddTick => "a check mark was read as done",
            };
            let noun = if lines.len() > 1 { "lines" } else { "line" };
            format!("{what}: {noun} {}", listed(lines.iter().map(usize::to_string), 10))
        })
    }
}

impl<'a> Reader<'a> {
    fn read(&mut self, number: usize, at: usize, line: &'a str) {
        let (column, text) = indented(line);
        let text_at = at + line.len() - text.len();
        let bullet = after_bullet(text);
        let checkbox = bullet.and_then(Checkbox::at_start_of);
        if let Some(quotation) = self.shape.quotation_around(text_at) {
            let is_comment = quotation.kind == QuotationKind::Comment;
            if checkbox.is_some() && !quotation.is_closed {
                self.remark(if is_comment { Oddity::InOpenComment } else { Oddity::InOpenFence }, number);
            }
            return self.add_detail(line);
        }
        if text.is_empty() {
            return self.add_detail("");
        }
        if let Some(heading) = self.shape.heading_at(text_at).filter(|_| checkbox.is_none()) {
            let level = self.shape.headings[heading].level;
            self.headings.retain(|&outer| self.shape.headings[outer].level < level);
            self.headings.push(heading);
            return self.open.clear();
        }
        let Some(bullet) = bullet else {
            if Checkbox::at_start_of(text).is_some() {
                self.remark(Oddity::NoBullet, number);
            }
            // Markdown lets a paragraph run on without its indent.
            if !(self.follows_text && self.shape.is_in_item(text_at)) {
                self.close(|open| open.column >= column);
            }
            return self.add_detail(line);
        };
        self.close(|open| open.column + LEAST_INDENT > column);
        let Some(checkbox) = checkbox else {
            self.list.unknown_marks.extend(has_unknown_mark(bullet).then_some(number));
            self.open.push(Open { column, item: self.current_item(), label: Some(bullet.trim_end()) });
            return self.add_detail(line);
        };
        if !self.shape.has_item_starting_in(at..at + line.len()) {
            self.remark(Oddity::NoListItem, number);
        }
        if checkbox.is_ticked() && !checkbox.inside.is_ascii() {
            self.remark(Oddity::OddTick, number);
        }
        self.add_item(&checkbox, number, at + line.len() - bullet.len(), column);
    }

    fn remark(&mut self, oddity: Oddity, line: usize) {
        self.list.oddities.entry(oddity).or_default().push(line);
    }

    fn close(&mut self, has_ended: impl Fn(&Open) -> bool) {
        while self.open.pop_if(|open| has_ended(open)).is_some() {}
    }

    fn current_item(&self) -> Option<usize> {
        self.open.last()?.item
    }

    fn add_detail(&mut self, line: &'a str) {
        if let Some(item) = self.current_item() {
            self.details[item].push(line.trim_end());
        }
    }

    fn add_item(&mut self, checkbox: &Checkbox, line: usize, box_at: usize, column: usize) {
        let (id, title) = id_and_title(checkbox.rest);
        let mark = checkbox.mark();
        let labels = self.open.iter().rev().map_while(|open| open.label).take(MOST_LABELS);
        let mut labels: Vec<String> = labels.map(|label| gist(label, 200)).collect();
        labels.reverse();
        self.list.items.push(ListItem {
            line,
            id: id.map(str::to_owned),
            title,
            details: String::new(),
            is_done: checkbox.is_ticked(),
            is_optional: checkbox.is_optional,
            mark: box_at + mark.start..box_at + mark.end,
            container: self.current_item(),
            headings: self.headings.clone(),
            labels,
        });
        self.open.push(Open { column, item: Some(self.details.len()), label: None });
        self.details.push(Vec::new());
    }

    fn finish(self) -> List {
        let Reader { mut list, shape, details, .. } = self;
        for (item, lines) in list.items.iter_mut().zip(details) {
            item.details = dedented(&lines);
            if item.title.is_empty() {
                let first = first_line(&item.details);
                item.title = item.id.clone().unwrap_or_else(|| after_bullet(first).unwrap_or(first).to_owned());
            }
        }
        list.drop_blank_items();
        list.nest_by_ids();
        list.headings = shape.headings.into_iter().map(|heading| heading.text).collect();
        for quotation in shape.quotations {
            if let QuotationKind::Fence { body } = quotation.kind {
                list.fences.push(body);
            }
        }
        list
    }
}

/// The lines without the indent that they share, and with no run of empty ones.
fn dedented(lines: &[&str]) -> String {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let shared = lines.iter().filter(|line| !line.is_empty()).map(|line| indent(line)).min().unwrap_or(0);
    let mut lines: Vec<&str> = lines.iter().map(|line| line.get(shared..).unwrap_or("")).collect();
    lines.dedup_by(|line, above| line.is_empty() && above.is_empty());
    lines.join("\n").trim_matches('\n').to_owned()
}
