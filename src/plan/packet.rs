//! Plans written as `WORK_SPLIT:` or `TASK_PACKET:` text.

use super::file::{PlanFile, TaskEntry};
use super::serialize;
use crate::base::text;
use crate::document::{At, Problems};
use crate::output::envelope::{EnvelopeKind, bare_path, means_nothing};

const DECORATION: [char; 5] = ['*', '#', '`', ' ', '\t'];

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Unit,
    Goal,
    Agent,
    Reads,
    Edits,
    OutOfScope,
    Verify,
    Parents,
    Envelope,
    Serialize,
    Context,
}

const KEYS: [(&str, Role); 22] = [
    ("work unit", Role::Unit),
    ("task", Role::Goal),
    ("output expected", Role::Goal),
    ("owner agent", Role::Agent),
    ("goal path", Role::Reads),
    ("ledger path", Role::Reads),
    ("required context paths", Role::Reads),
    ("input paths", Role::Reads),
    ("edit paths", Role::Edits),
    ("expected edit boundaries", Role::Edits),
    ("out of scope paths", Role::OutOfScope),
    ("verification commands", Role::Verify),
    ("dependencies", Role::Parents),
    ("depends on", Role::Parents),
    ("parents", Role::Parents),
    ("needs", Role::Parents),
    ("after", Role::Parents),
    ("return envelope", Role::Envelope),
    ("can run in parallel with", Role::Context),
    ("must serialize because", Role::Serialize),
    ("relevant ledger sections", Role::Context),
    ("review expectations", Role::Context),
];

pub struct Packet<'a> {
    is_split: bool,
    at: usize,
    /// The lines after the heading, each with its offset.
    lines: Vec<At<&'a str>>,
    second_heading: Option<usize>,
}

struct Field<'a> {
    key: &'a str,
    role: Role,
    at: usize,
    /// The column where its key starts; its items are further in.
    column: usize,
    items: Vec<At<String>>,
    is_inline: bool,
}

/// `Some(true)` for a split's heading, `Some(false)` for a packet's.
fn heading(line: &str) -> Option<bool> {
    match line.trim_matches(|c| DECORATION.contains(&c) || c == ':').to_uppercase().replace(' ', "_").as_str() {
        "WORK_SPLIT" if line.contains([':', '_']) => Some(true),
        "TASK_PACKET" if line.contains([':', '_']) => Some(false),
        _ => None,
    }
}

pub fn find(text: &str) -> Option<Packet<'_>> {
    let mut offset = 0;
    let mut lines = text.split_inclusive('\n').map(|line| {
        offset += line.len();
        At::new(line.trim_end(), offset - line.len())
    });
    let (at, is_split) = lines.find_map(|line| Some((line.at, heading(line.value)?)))?;
    let lines: Vec<At<&str>> = lines.collect();
    let second_heading = lines.iter().find(|line| heading(line.value).is_some()).map(|line| line.at);
    Some(Packet { is_split, at, lines, second_heading })
}

impl<'a> Packet<'a> {
    pub fn read(self, problems: &mut Problems) -> PlanFile {
        if let Some(at) = self.second_heading {
            problems.add(at, "a second WORK_SPLIT or TASK_PACKET starts here", "keep one in a file");
        }
        if let Some(line) = self.lines.iter().find(|line| line.value.contains('\x1b')) {
            problems.add(line.at, "terminal colour codes would hide this line's key", "save the text without them");
        }
        let fields = self.fields(problems);
        let units = Vec::from_iter(fields.chunk_by(|_, next| next.role != Role::Unit).filter(|_| self.is_split));
        let mut tasks: Vec<At<TaskEntry>> = if self.is_split {
            units.iter().map(|unit| entry(unit, None, unit[0].at, problems)).collect()
        } else {
            vec![entry(&fields, Some("task"), self.at, problems)]
        };
        match_parents(&mut tasks);
        let reason = |unit: &&[Field]| {
            let reasons = unit.iter().filter(|field| field.role == Role::Serialize).flat_map(Field::present);
            Vec::from_iter(reasons.map(|reason| reason.value.as_str())).join("\n")
        };
        serialize::lock(&mut tasks, &Vec::from_iter(units.iter().map(reason)));
        PlanFile { tasks: Some(tasks), ..PlanFile::default() }
    }

    fn fields(&self, problems: &mut Problems) -> Vec<Field<'a>> {
        let mut fields: Vec<Field> = Vec::new();
        let mut after_blank = false;
        for &At { value: line, at } in &self.lines {
            let trimmed = line.trim_start();
            if trimmed.is_empty() || trimmed.starts_with("```") {
                after_blank = true;
                continue;
            }
            let item = trimmed.strip_prefix(['-', '•']).or_else(|| trimmed.strip_prefix("* ")).map(str::trim_start);
            let body = item.unwrap_or(trimmed);
            let lead = &line[..line.len() - body.len()];
            let column = lead.chars().count();
            let at = at + lead.len();
            let is_nested = fields.last().is_some_and(|field| column > field.column + 1);
            let is_prose = item.is_none() && column == 0 && std::mem::take(&mut after_blank);
            after_blank = false;
            match (key_of(body, is_nested || is_prose, at, problems), fields.last_mut()) {
                (Some((key, role, value)), _) => {
                    let items = Vec::from_iter((!value.is_empty()).then(|| At::new(value.to_owned(), at)));
                    fields.push(Field { key, role, at, column, is_inline: !items.is_empty(), items });
                }
                (None, _) if is_prose => {}
                (None, Some(field)) => match field.items.last_mut() {
                    Some(last)
                        if item.is_none() && matches!(field.role, Role::Goal | Role::Serialize | Role::Context) =>
                    {
                        last.value = format!("{} {body}", last.value);
                    }
                    _ => field.items.push(At::new(body.to_owned(), at)),
                },
                (None, None) => problems.add(at, "expected a field", "write `- Key: value`"),
            }
        }
        fields
    }
}

/// With one plain space between words, where text copied from a web page has no-break ones.
fn spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A line's key, role and value. Where items or prose are expected, only a known key counts.
fn key_of<'a>(body: &'a str, known_only: bool, at: usize, problems: &mut Problems) -> Option<(&'a str, Role, &'a str)> {
    let (written, value) = body.split_once(':')?;
    let value = if written.matches("**").count() == 1 { value.trim_start_matches("**") } else { value };
    let key = written.trim_matches(DECORATION);
    let spelled = spaced(&key.to_lowercase().replace(['-', '_'], " "));
    let role = match KEYS.iter().find(|(name, _)| *name == spelled) {
        Some((_, role)) => *role,
        None if known_only || key.len() > 60 || !(value.is_empty() || value.starts_with(char::is_whitespace)) => {
            return None;
        }
        None => {
            // A misspelt `Dependencies` must not slip into the context, and lose its edges.
            let meaningful =
                KEYS.iter().filter(|(name, role)| *role != Role::Context && name.len() > 7).map(|(name, _)| *name);
            if let Some(near) =
                text::nearest(&spelled, meaningful).filter(|near| strsim::osa_distance(near, &spelled) <= 3)
            {
                problems.add(at, format!("unknown key `{key}`"), format!("did you mean `{near}`?"));
            }
            Role::Context
        }
    };
    Some((key, role, value.trim()))
}

impl Field<'_> {
    fn present(&self) -> impl Iterator<Item = &At<String>> {
        self.items.iter().filter(|item| !means_nothing(&item.value))
    }

    fn text(&self) -> String {
        self.items.iter().map(|item| item.value.as_str()).collect::<Vec<_>>().join("\n")
    }

    fn paths(&self) -> Vec<At<String>> {
        let split = |item: &At<String>| -> Vec<At<String>> {
            let parts = if self.is_inline { item.value.split(", ").collect() } else { vec![item.value.as_str()] };
            parts.into_iter().map(|path| At::new(bare_path(path), item.at)).collect()
        };
        self.present().flat_map(split).collect()
    }
}

fn unquoted(text: &str) -> String {
    text.strip_prefix('`').and_then(|rest| rest.strip_suffix('`')).unwrap_or(text).to_owned()
}

fn entry(fields: &[Field], id: Option<&str>, at: usize, problems: &mut Problems) -> At<TaskEntry> {
    let mut entry = TaskEntry { id: id.map(|id| At::new(id.to_owned(), at)), ..TaskEntry::default() };
    let mut goal = Vec::new();
    let mut context = Vec::new();
    for (position, field) in fields.iter().enumerate() {
        if fields[..position].iter().any(|earlier| earlier.key.eq_ignore_ascii_case(field.key)) {
            problems.add(field.at, format!("the key `{}` is repeated", field.key), "keep one");
        }
        let whole = || field.present().map(|item| At::new(unquoted(&item.value), item.at));
        match field.role {
            Role::Unit => {
                let name = spaced(field.text().trim_matches(DECORATION));
                entry.id.get_or_insert(At::new(name.replace('/', "-"), field.at));
                goal.push(name);
            }
            Role::Goal if goal.is_empty() => goal.push(field.text()),
            Role::Goal => goal.push(format!("{}: {}", field.key, field.text())),
            Role::Agent => entry.agent = whole().next(),
            Role::Reads => entry.reads.get_or_insert_default().extend(field.paths()),
            Role::Edits => entry.edits.get_or_insert_default().extend(field.paths()),
            Role::OutOfScope => entry.out_of_scope = Some(field.paths()),
            Role::Verify => entry.verify = Some(whole().collect()),
            Role::Parents => entry.parents.get_or_insert_default().extend(whole()),
            Role::Envelope => entry.expects = field.present().next().and_then(|item| envelope(item, problems)),
            Role::Serialize | Role::Context if field.present().next().is_none() => {}
            Role::Serialize | Role::Context => {
                let items: Vec<String> = field.present().map(|item| format!("- {}", item.value)).collect();
                context.push(format!("{}:\n{}", field.key, items.join("\n")));
            }
        }
    }
    if goal.is_empty() {
        problems.add(at, "this has no `Task` or `Work unit`", "say what is to be done");
    }
    // With no owner it is an unknown agent, for which `--agent` can stand in.
    entry.agent.get_or_insert_with(|| At::new("(no owner agent)".to_owned(), at));
    entry.goal = Some(goal.join("\n\n"));
    entry.context = (!context.is_empty()).then(|| context.join("\n\n"));
    At::new(entry, at)
}

fn envelope(item: &At<String>, problems: &mut Problems) -> Option<EnvelopeKind> {
    let words = item.value.to_lowercase();
    match (words.contains("execution"), words.contains("review")) {
        (true, false) => Some(EnvelopeKind::Execution),
        (false, true) => Some(EnvelopeKind::Review),
        _ => {
            problems.add(
                item.at,
                format!("unknown envelope `{}`", item.value),
                "write Execution Envelope or Review Envelope",
            );
            None
        }
    }
}

/// Dependencies name units in prose: in any letter case, and perhaps several on one line.
fn match_parents(tasks: &mut [At<TaskEntry>]) {
    let ids = || tasks.iter().filter_map(|task| Some(task.value.id.as_ref()?.value.clone()));
    let spellings: std::collections::BTreeMap<String, String> =
        ids().map(|id| (id.to_lowercase(), id)).chain(ids().map(|id| (id.clone(), id))).collect();
    let lookup = |name: &str| {
        let name = spaced(name.trim_matches(DECORATION)).replace('/', "-");
        spellings.get(&name).or_else(|| spellings.get(&name.to_lowercase())).cloned()
    };
    for parents in tasks.iter_mut().filter_map(|task| task.value.parents.as_mut()) {
        let resolve = |parent: &At<String>| match lookup(&parent.value) {
            Some(id) => vec![At::new(id, parent.at)],
            None => parent
                .value
                .split(',')
                .map(|part| At::new(lookup(part).unwrap_or(part.trim().to_owned()), parent.at))
                .collect(),
        };
        *parents = parents.iter().flat_map(resolve).collect();
    }
}
