//! The references in a task's definition: which parents they name, and filling them in.

use super::spec::{TaskSpec, Work};
use crate::base::{commands, text};
use crate::board::{Board, Status, TaskIx};
use crate::output::product::Product;
use crate::output::reference::{Filler, scan};
use serde_json::Value;
use std::sync::Arc;

/// The ids that `spec` refers to, in order of appearance and perhaps repeated.
pub fn referenced(spec: &TaskSpec) -> Vec<&str> {
    if spec.literal {
        return Vec::new();
    }
    let mut texts: Vec<&String> = spec.goal.iter().chain(&spec.context).chain(spec.env.values()).collect();
    match &spec.work {
        Work::Ask(question) => texts.extend([question].into_iter().chain(&spec.assume)),
        Work::Argv(argv) => texts.extend(argv),
        _ => {}
    }
    let mut values: Vec<&Value> = spec.input.iter().collect();
    while let Some(value) = values.pop() {
        match value {
            Value::String(text) => texts.push(text),
            Value::Array(items) => values.extend(items.iter().rev()),
            Value::Object(map) => values.extend(map.values().rev()),
            _ => {}
        }
    }
    texts.into_iter().flat_map(|text| scan(text)).map(|reference| reference.id).collect()
}

/// A reference that a shell or another interpreter would read as code, if `spec` has one.
pub fn in_code(spec: &TaskSpec) -> Option<&str> {
    if spec.literal {
        return None;
    }
    let scripts = match &spec.work {
        Work::Shell(script) => vec![script.as_str()],
        Work::Argv(argv) if argv.iter().any(|arg| arg.contains("{{")) => commands::code_in(argv),
        _ => Vec::new(),
    };
    let mut scripts = scripts.into_iter().chain(spec.verify.iter().map(String::as_str));
    scripts.find_map(|script| Some(&script[scan(script).first()?.range.clone()]))
}

/// Refuses `filled` if a result has made an option of what `written` has as a plain argument.
fn check_no_new_option(written: &[String], filled: &[String]) -> Result<(), String> {
    let is_number = |text: &str| !text.contains(char::is_alphabetic) && text.parse::<f64>().is_ok();
    let mut arguments = written.iter().zip(filled).skip(1).take_while(|(written, _)| *written != "--");
    match arguments.find(|(written, filled)| filled.starts_with('-') && !written.starts_with('-') && !is_number(filled))
    {
        Some((written, filled)) => Err(format!(
            "{written} is `{}`, which the program could take for an option; if it is meant as data, put `--` before it, or write it as --OPTION={written}",
            text::gist(filled, 60)
        )),
        None => Ok(()),
    }
}

/// `spec` with every reference replaced, or the sentence that says which one could not be.
pub fn fill<'a>(spec: &TaskSpec, product_of: impl Fn(&str) -> Option<&'a Product>) -> Result<TaskSpec, String> {
    let filler = Filler { product_of };
    let mut filled = spec.clone();
    let mut texts: Vec<&mut String> =
        filled.goal.iter_mut().chain(&mut filled.context).chain(filled.env.values_mut()).collect();
    match &mut filled.work {
        Work::Ask(question) => texts.extend([question].into_iter().chain(&mut filled.assume)),
        Work::Argv(argv) => texts.extend(argv),
        _ => {}
    }
    for text in texts {
        *text = filler.text(text)?;
    }
    if let (Work::Argv(written), Work::Argv(filled)) = (&spec.work, &filled.work) {
        check_no_new_option(written, filled)?;
    }
    if let Some(input) = &mut filled.input {
        filler.json(input)?;
    }
    Ok(filled)
}

impl Board {
    /// What the `ask` task `ix` will ask, if the work has yet to reach it and its text is known.
    pub fn known_question(&self, ix: TaskIx) -> Option<String> {
        let task = &self[ix];
        let is_done = |id: &&str| self.parent_named(ix, id).is_some_and(|parent| self[parent].is_done());
        let is_ahead = task.spec.is_ask() && matches!(task.status(), Status::Todo | Status::Ready);
        let is_known = is_ahead && referenced(&task.spec).iter().all(is_done);
        Some(is_known.then(|| self.filled_spec(ix))?.ok()?.question()?.to_owned())
    }

    /// The title of `ix`, with its parents' results in place of references.
    pub fn filled_title(&self, ix: TaskIx) -> String {
        let task = &self[ix];
        let filler = Filler { product_of: |id: &str| self[self.parent_named(ix, id)?].product.as_deref() };
        let filled = Some(task.title()).filter(|_| !task.spec.literal).and_then(|title| filler.text(title).ok());
        filled.unwrap_or_else(|| task.title().to_owned())
    }

    /// That title on one line, unless it is only its id.
    pub fn own_title(&self, ix: TaskIx) -> Option<String> {
        Some(crate::base::text::gist(&self.filled_title(ix), 400)).filter(|title| *title != self[ix].id)
    }

    /// The spec of `ix` as it is to run now: filled, and with the commands of its named checks in `verify`.
    pub fn runnable_spec(&self, ix: TaskIx) -> Result<Arc<TaskSpec>, String> {
        let mut spec = self.filled_spec(ix)?;
        if !spec.checks.is_empty() {
            let verify = self.setup.rules.defaults.commands_of(&spec)?;
            spec = TaskSpec { verify, checks: Vec::new(), ..Arc::unwrap_or_clone(spec) }.into();
        }
        if let Some(agent) = self[ix].agent().filter(|agent| spec.agent() != Some(agent)) {
            Arc::make_mut(&mut spec).work = Work::Agent(agent.to_owned());
        }
        Ok(spec)
    }

    /// The spec of `ix` with its parents' results in place of references.
    pub fn filled_spec(&self, ix: TaskIx) -> Result<Arc<TaskSpec>, String> {
        let task = &self[ix];
        if referenced(&task.spec).is_empty() {
            return Ok(task.spec.clone());
        }
        fill(&task.spec, |id| self[self.parent_named(ix, id)?].product.as_deref()).map(Into::into)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn filling_keeps_types_and_does_not_rescan() {
        let product = Product {
            result: "{{a.1.result}}".into(),
            json: Some((&json!({"n": [{"b": 2}]})).into()),
            ..Product::default()
        };
        let spec = TaskSpec {
            goal: Some("{{ a.1.result }} {{other}} {{.x.result}} {{{a.1.output.n.0.b}}}".into()),
            input: Some(json!({"whole": "{{a.1.output.n}}", "part": "n={{a.1.output.n.0}}"})),
            ..TaskSpec::default()
        };
        let filled = fill(&spec, |id| (id == "a.1").then_some(&product)).unwrap();
        assert_eq!(filled.goal.unwrap(), "{{a.1.result}} {{other}} {{.x.result}} {2}");
        assert_eq!(filled.input.unwrap(), json!({"whole": [{"b": 2}], "part": "n={\"b\":2}"}));
    }

    #[test]
    fn a_result_becomes_no_option() {
        let fills = |argv: &[&str], result: &str| {
            let (spec, product) =
                (TaskSpec::new(Work::Argv(argv.iter().map(|&arg| arg.into()).collect())), Product::of_text(result));
            fill(&spec, |_| Some(&product)).is_ok()
        };
        assert!(!fills(&["sort", "{{a.result}}"], "--output=notes"));
        assert!(!fills(&["sort", "{{a.result}}.txt", "--"], "-inf"));
        assert!(!fills(&["sort", "{{a.result}}"], "-inf"));
        assert!(fills(&["seq", "{{a.result}}", "3"], "-2.5"));
        assert!(fills(&["sort", "--", "{{a.result}}"], "--output=notes"));
        assert!(fills(&["git", "commit", "--message={{a.result}}"], "- a list"));
    }
}
