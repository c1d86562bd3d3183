//! `{{ID.result}}` and `{{ID.output.path}}`: finding them, and filling them in.

use super::product::Product;
use super::spec::{TaskSpec, Work};
use super::text;
use serde_json::Value;
use std::ops::Range;

#[derive(Debug, PartialEq)]
pub struct Reference<'a> {
    pub id: &'a str,
    part: Part<'a>,
    pub range: Range<usize>,
}

#[derive(Debug, PartialEq)]
enum Part<'a> {
    Result,
    Output { path: &'a str },
}

pub fn scan(text: &str) -> Vec<Reference<'_>> {
    let mut found = Vec::new();
    let mut from = 0;
    while let Some(close) = text[from..].find("}}").map(|at| from + at) {
        if let Some(open) = text[from..close].rfind("{{").map(|at| from + at)
            && let Some((id, part)) = split(text[open + 2..close].trim())
        {
            found.push(Reference { id, part, range: open..close + 2 });
        }
        from = close + 2;
    }
    found
}

/// An id may hold dots, so the first `.output` or a final `.result` ends it.
fn split(inner: &str) -> Option<(&str, Part<'_>)> {
    let (id, part) = match inner.split_once(".output.") {
        Some((id, path)) => (id, Part::Output { path }),
        None => match inner.strip_suffix(".output") {
            Some(id) => (id, Part::Output { path: "" }),
            None => (inner.strip_suffix(".result")?, Part::Result),
        },
    };
    (super::limits::id_fault(id).is_none() && !id.starts_with('.')).then_some((id, part))
}

pub fn lookup<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    if path.is_empty() {
        return Some(value);
    }
    value.get(path).or_else(|| {
        path.split('.').try_fold(value, |value, key| match value {
            Value::Array(items) => items.get(key.parse::<usize>().ok()?),
            other => other.get(key),
        })
    })
}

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
    let script = match &spec.work {
        Work::Shell(script) => Some(script),
        Work::Argv(argv) => shell_script(argv),
        _ => None,
    };
    let mut scripts = script.into_iter().chain(&spec.verify).filter(|_| !spec.literal);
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

struct Filler<F> {
    product_of: F,
}

impl<'a, F: Fn(&str) -> Option<&'a Product>> Filler<F> {
    fn value(&self, reference: &Reference) -> Result<Value, String> {
        let id = reference.id;
        let product = (self.product_of)(id).ok_or_else(|| format!("{id} has no result"))?;
        let Part::Output { path } = reference.part else { return Ok(product.result.clone().into()) };
        let output = product.output();
        lookup(&output, path).cloned().ok_or_else(|| {
            format!("the output of {id} has no key `{path}` (it is {})", text::gist(&output.to_string(), 120))
        })
    }

    fn text(&self, text: &str) -> Result<String, String> {
        let mut out = String::new();
        let mut from = 0;
        for reference in scan(text) {
            out.push_str(&text[from..reference.range.start]);
            match self.value(&reference)? {
                Value::String(text) => out.push_str(&text),
                other => out.push_str(&other.to_string()),
            }
            from = reference.range.end;
        }
        Ok(out + &text[from..])
    }

    fn json(&self, value: &mut Value) -> Result<(), String> {
        match value {
            Value::String(text) => {
                *value = match &scan(text)[..] {
                    [whole] if whole.range.len() == text.len() => self.value(whole)?,
                    _ => self.text(text)?.into(),
                };
                Ok(())
            }
            Value::Array(items) => items.iter_mut().try_for_each(|item| self.json(item)),
            Value::Object(map) => map.values_mut().try_for_each(|item| self.json(item)),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn filling_keeps_types_and_does_not_rescan() {
        let product =
            Product { result: "{{a.1.result}}".into(), json: Some(json!({"n": [{"b": 2}]})), ..Product::default() };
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
