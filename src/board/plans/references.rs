//! The references in a task's definition: which parents they name, and filling them in.

use super::spec::{TaskSpec, Work};
use crate::board::{Board, Status, TaskIx};
use crate::output::product::Product;
use crate::output::reference::{Filler, scan};
use serde_json::Value;

/// The ids that `spec` refers to, in order of appearance and perhaps repeated.
pub fn referenced(spec: &TaskSpec) -> Vec<&str> {
    if spec.literal {
        return Vec::new();
    }
    let mut texts: Vec<&String> = spec.goal.iter().chain(&spec.context).chain(spec.env.values()).collect();
    match &spec.work {
        Work::Ask(question) => texts.push(question),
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

/// A reference that a shell would read as code, if `spec` has one.
pub fn in_shell_code(spec: &TaskSpec) -> Option<&str> {
    if spec.literal {
        return None;
    }
    let script = match &spec.work {
        Work::Shell(script) => Some(script),
        Work::Argv(argv) => shell_script(argv),
        _ => None,
    };
    let mut scripts = script.into_iter().chain(&spec.verify);
    scripts.find_map(|script| Some(&script[scan(script).first()?.range.clone()]))
}

/// The script of `sh -c SCRIPT`, also behind `env`, `timeout` and the like, and with other options.
fn shell_script(argv: &[String]) -> Option<&String> {
    const SHELLS: [&str; 10] = ["sh", "bash", "dash", "zsh", "ksh", "mksh", "ash", "fish", "csh", "tcsh"];
    let shell = argv.iter().position(|arg| SHELLS.contains(&arg.rsplit('/').next().unwrap_or(arg)))?;
    let mut has_script = false;
    let mut rest = argv[shell + 1..].iter();
    while let Some(arg) = rest.next() {
        if !arg.starts_with(['-', '+']) {
            return has_script.then_some(arg);
        }
        let short = !arg.starts_with("--");
        has_script |= short && arg.contains('c') || arg == "--command";
        if short && arg.ends_with(['o', 'O']) {
            rest.next();
        }
    }
    None
}

/// `spec` with every reference replaced, or the sentence that says which one could not be.
pub fn fill<'a>(spec: &TaskSpec, product_of: impl Fn(&str) -> Option<&'a Product>) -> Result<TaskSpec, String> {
    let filler = Filler { product_of };
    let mut filled = spec.clone();
    let mut texts: Vec<&mut String> =
        filled.goal.iter_mut().chain(&mut filled.context).chain(filled.env.values_mut()).collect();
    match &mut filled.work {
        Work::Ask(question) => texts.push(question),
        Work::Argv(argv) => texts.extend(argv),
        _ => {}
    }
    for text in texts {
        *text = filler.text(text)?;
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

    /// The spec of `ix` with its parents' results in place of references.
    pub fn filled_spec(&self, ix: TaskIx) -> Result<std::sync::Arc<crate::board::plans::spec::TaskSpec>, String> {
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
    fn only_the_script_of_a_shell_is_code() {
        let is_code = |argv: &[&str]| {
            in_shell_code(&TaskSpec::new(Work::Argv(argv.iter().map(|&arg| arg.into()).collect()))).is_some()
        };
        assert!(is_code(&["/bin/bash", "-euo", "pipefail", "-c", "echo {{a.result}}"]));
        assert!(is_code(&["env", "X=1", "sh", "-ec", "--", "{{a.result}}"]));
        assert!(!is_code(&["sh", "-c", "echo \"$1\"", "sh", "{{a.result}}"]));
        assert!(!is_code(&["sh", "script.sh", "-c", "{{a.result}}"]));
        assert!(!is_code(&["grep", "-c", "{{a.result}}"]));
    }
}
