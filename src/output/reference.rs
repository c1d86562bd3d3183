//! `{{ID.result}}` and `{{ID.output.path}}`: finding them, and filling them in.

use super::product::Product;
use crate::base::text;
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
    (crate::base::limits::id_fault(id).is_none() && !id.starts_with('.')).then_some((id, part))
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

/// Replaces references, given a way to find the product of a task by its id.
pub struct Filler<F> {
    pub product_of: F,
}

impl<'a, F: Fn(&str) -> Option<&'a Product>> Filler<F> {
    fn value(&self, reference: &Reference) -> Result<Value, String> {
        let id = reference.id;
        let product = (self.product_of)(id).ok_or_else(|| format!("{id} has no result"))?;
        let output = if reference.part == Part::Result { product.result.clone().into() } else { product.output() };
        if product.is_cut && output.as_str() == Some(&product.result) {
            return Err(format!(
                "the result of {id} is only the end of what it printed; have {id} write that to a file, and pass the path"
            ));
        }
        let value = match reference.part {
            Part::Output { path } => lookup(&output, path).cloned().ok_or_else(|| {
                format!("the output of {id} has no key `{path}` (it is {})", text::gist(&output.to_string(), 120))
            })?,
            _ => output,
        };
        match text::masked_variable(&value.to_string()) {
            Some(name) => Err(format!(
                "the result of {id} had the value of the secret {name}, which was masked; pass that in a file, or redo {id} without {name} in the environment"
            )),
            None => Ok(value),
        }
    }

    pub fn text(&self, text: &str) -> Result<String, String> {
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

    pub fn json(&self, value: &mut Value) -> Result<(), String> {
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
