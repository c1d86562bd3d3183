//! Markdown checklists. Each tool's dialect has a file here, and any other list has only its nesting as edges.

mod kiro;
mod line;
mod list;
mod markdown;
mod openspec;
mod order;
mod spec_kit;

pub use list::List;

use super::fields::id_from;
use super::input::Surroundings;
use super::issue::{Closing, Container, Draft, Issue};
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::text::head;
use crate::board::plans::{Format, Imported};
use crate::document::{Patch, Source};
use std::path::Path;
use std::rc::Rc;

/// Every member repeats this much of its containers' text, and of each heading.
const SHARED_BYTES: usize = 4 << 10;

struct Dialect {
    format: Format,
    /// The folders in which the tool keeps a folder for each spec.
    homes: &'static [&'static str],
    /// The files beside the checklist that an agent should read.
    reads: &'static [&'static str],
    tick: &'static str,
    /// Whether the content looks like this dialect.
    fits: fn(&List) -> bool,
    /// Adds the edges that the dialect means. The draft has an issue for each item.
    arrange: fn(&List, &mut Draft) -> Result<()>,
}

const DIALECTS: [Dialect; 3] = [kiro::DIALECT, openspec::DIALECT, spec_kit::DIALECT];
const PLAIN: Dialect =
    Dialect { format: Format::Checklist, homes: &[], reads: &[], tick: "x", fits: |_| true, arrange: |_, _| Ok(()) };

pub fn read(source: &Rc<Source>, list: &List, around: &Surroundings) -> Result<Draft> {
    if let Some(at) = (0..list.items.len()).find(|&at| list.containers(at).nth(limits::NESTING).is_some()) {
        let place = format!("{}:{}", source.name, list.items[at].line);
        return Err(Error::bad_input(format!("{place}: nesting is over the limit of 64 levels")).hint("flatten it"));
    }
    let spec_folder = spec_folder(around);
    let known = known_dialect(list, spec_folder, around.format);
    let guessed = || DIALECTS.iter().find(|dialect| (dialect.fits)(list));
    let dialect = known.or_else(guessed).unwrap_or(&PLAIN);
    let name = spec_folder.and_then(|folder| folder.file_name()?.to_str()).or(around.stem()).unwrap_or("checklist");
    let mut draft = Draft::new(name, dialect.format);
    if known.is_none() && dialect.format != Format::Checklist {
        draft.notes.add(format!("guessed from its content that this is {}'s format", dialect.format.name()));
    }
    // Unlike a note, this is told at every sync.
    draft.repairs.extend(list.unknown_marks());
    list.remarks().for_each(|remark| draft.notes.add(remark));
    let reads = around.reads_beside(dialect.reads);
    let origin = around.origin_note(around.home.as_deref());
    for (position, item) in list.items.iter().enumerate() {
        let container = if item.is_optional { Container::Optional } else { Container::Position };
        let optional = || item.is_optional.then(|| Imported::Blocked("it is optional".to_owned()));
        draft.issues.push(Issue {
            id: item.id.clone().unwrap_or_else(|| id_from(&item.title)),
            title: item.title.clone(),
            goal: format!("{}\n\n{}", item.title, item.details).trim_end().to_owned(),
            context: context(list, position, origin.as_deref()),
            reads: reads.clone(),
            imported: item.is_done.then(|| Imported::Done(String::new())).or_else(optional),
            holds_members: item.is_optional,
            containers: item.container.map(container).into_iter().collect(),
            closing: Some(Closing::Patch(
                source.clone(),
                Patch { range: item.mark.clone(), text: dialect.tick.to_owned() },
            )),
            ..Issue::default()
        });
    }
    (dialect.arrange)(list, &mut draft)?;
    Ok(draft)
}

/// The folder of a file called `tasks.md`, unless that is the project itself.
fn spec_folder<'a>(around: &'a Surroundings) -> Option<&'a Path> {
    let home = around.home.as_ref().filter(|_| around.stem().is_some_and(|stem| stem.eq_ignore_ascii_case("tasks")))?;
    home.parent().filter(|folder| *folder != around.root)
}

/// The dialect that an earlier reading or the path settles.
fn known_dialect(list: &List, spec_folder: Option<&Path>, earlier: Option<Format>) -> Option<&'static Dialect> {
    if let Some(dialect) = DIALECTS.iter().chain([&PLAIN]).find(|dialect| Some(dialect.format) == earlier) {
        return Some(dialect);
    }
    let home = spec_folder?.parent()?;
    let dialect = DIALECTS.iter().find(|dialect| dialect.homes.iter().any(|name| home.ends_with(name)))?;
    // `specs` is a name that anyone may give a folder of Kiro's files.
    let is_kiros = dialect.format == Format::SpecKit && !(dialect.fits)(list) && (kiro::DIALECT.fits)(list);
    (!is_kiros).then_some(dialect)
}

/// Where the item stands in its file: its headings, and what it is a part of.
fn context(list: &List, position: usize, origin: Option<&str>) -> Option<String> {
    let item = &list.items[position];
    let mut containers: Vec<usize> = list.containers(position).collect();
    containers.reverse();
    let headings = item.headings.iter().map(|&at| &list.headings[at]);
    let labels = containers.iter().chain([&position]).flat_map(|&at| &list.items[at].labels);
    let trail: Vec<&str> = headings.chain(labels).map(|text| head(text, SHARED_BYTES)).collect();
    let mut parts: Vec<String> = origin.map(str::to_owned).into_iter().collect();
    parts.extend((!trail.is_empty()).then(|| format!("It is listed under: {}", trail.join(" > "))));
    for container in containers.into_iter().map(|at| &list.items[at]) {
        let [title, details] = [&container.title, &container.details].map(|text| head(text, SHARED_BYTES));
        parts.push(format!("It is one part of: {title}\n{details}").trim_end().to_owned());
    }
    (!parts.is_empty()).then(|| parts.join("\n\n"))
}

pub fn has_no_tasks(source: &Source, list: Option<&List>) -> Error {
    let remarks: String = list.into_iter().flat_map(List::remarks).map(|remark| format!("; {remark}")).collect();
    Error::bad_input(format!("{} has no tasks{remarks}", source.name))
        .hint("a task is a list item that starts with a box, such as `- [ ] Dig the bed`")
}
