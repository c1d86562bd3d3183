//! Reading the tree as types, forgiving of spelling and strict about meaning.

use super::Problems;
use super::node::{Flavour, Kind, Node, same_word};
use crate::base::text;
use crate::base::units::parse_count;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Serialize, Serializer};
use serde_json::Value;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;

pub trait FromNode: Sized {
    /// `None` only after adding a problem.
    fn from_node(node: &Node, problems: &mut Problems) -> Option<Self>;
}

fn expected<T>(node: &Node, problems: &mut Problems, wanted: &str, hint: &str) -> Option<T> {
    problems.add(node.at, format!("expected {wanted}, found {}", node.describe()), hint);
    None
}

fn parsed<T>(node: &Node, problems: &mut Problems, parse: impl Fn(&str) -> Result<T, String>) -> Option<T> {
    parse(&String::from_node(node, problems)?).map_err(|message| problems.add(node.at, message, "")).ok()
}

impl FromNode for String {
    fn from_node(node: &Node, problems: &mut Problems) -> Option<Self> {
        node.text()
            .map(str::to_owned)
            .or_else(|| expected(node, problems, "text", "if it is meant as text, put it in quotes"))
    }
}

impl FromNode for bool {
    fn from_node(node: &Node, problems: &mut Problems) -> Option<Self> {
        match node.text().map(|text| text.trim().to_lowercase()).as_deref() {
            Some("true" | "yes" | "on" | "1") => Some(true),
            Some("false" | "no" | "off" | "0") => Some(false),
            _ => expected(node, problems, "true or false", ""),
        }
    }
}

impl FromNode for i32 {
    fn from_node(node: &Node, problems: &mut Problems) -> Option<Self> {
        let text = node.text().unwrap_or("").trim();
        let (sign, digits) = text.strip_prefix(['-', '−']).map_or((1, text), |digits| (-1, digits));
        let number = parse_count(digits).ok().and_then(|count| i32::try_from(sign * count as i64).ok());
        number.or_else(|| expected(node, problems, "a whole number", "write one like 5 or -1"))
    }
}

impl FromNode for std::num::NonZeroU32 {
    fn from_node(node: &Node, problems: &mut Problems) -> Option<Self> {
        let count = parsed(node, problems, parse_count)?;
        u32::try_from(count)
            .ok()
            .and_then(Self::new)
            .or_else(|| expected(node, problems, "a number from 1 to 4,000,000,000", ""))
    }
}

impl FromNode for Node {
    fn from_node(node: &Node, _: &mut Problems) -> Option<Self> {
        Some(node.clone())
    }
}

/// A single item stands for a list of one.
impl<T: FromNode> FromNode for Vec<T> {
    fn from_node(node: &Node, problems: &mut Problems) -> Option<Self> {
        Some(
            node.items()
                .unwrap_or(std::slice::from_ref(node))
                .iter()
                .filter_map(|item| T::from_node(item, problems))
                .collect(),
        )
    }
}

impl<T: FromNode> FromNode for BTreeMap<String, T> {
    fn from_node(node: &Node, problems: &mut Problems) -> Option<Self> {
        let present = unique_entries(node, problems)?.into_iter().filter(|(_, value)| !value.is_null());
        Some(present.filter_map(|(key, value)| Some((key.to_owned(), T::from_node(value, problems)?))).collect())
    }
}

fn unique_entries<'a>(node: &'a Node, problems: &mut Problems) -> Option<Vec<(&'a str, &'a Node)>> {
    let entries = node.entries().or_else(|| expected(node, problems, "a map of names to values", ""))?;
    let mut seen = std::collections::BTreeSet::new();
    for (key, _) in entries.iter().filter(|(key, _)| !seen.insert(key.text())) {
        problems.add(key.at, format!("the key {} is repeated", key.describe()), "keep one");
    }
    Some(entries.iter().map(|(key, value)| (key.text().unwrap_or(""), value)).collect())
}

impl FromNode for Value {
    fn from_node(node: &Node, problems: &mut Problems) -> Option<Self> {
        Some(match &node.kind {
            Kind::Scalar(_, Flavour::Null) => Value::Null,
            Kind::Scalar(text, Flavour::Text) => Value::from(&**text),
            Kind::Scalar(text, Flavour::Bare) => match serde_json::from_str(&text.to_lowercase()) {
                Ok(value @ (Value::Bool(_) | Value::Number(_))) => value,
                _ => Value::from(&**text),
            },
            Kind::List(_) => Value::Array(Vec::from_node(node, problems)?),
            Kind::Map(_) => {
                let entries = unique_entries(node, problems)?.into_iter();
                Value::Object(
                    entries
                        .filter_map(|(key, value)| Some((key.to_owned(), Value::from_node(value, problems)?)))
                        .collect(),
                )
            }
        })
    }
}

/// One of a few fixed words, in any letter case.
pub fn word<T: Copy>(node: &Node, problems: &mut Problems, choices: &[(&str, T)]) -> Option<T> {
    let text = node.text().unwrap_or("");
    choices.iter().find(|(name, _)| same_word(name, text)).map(|(_, choice)| *choice).or_else(|| {
        let names = || choices.iter().map(|(name, _)| *name);
        let hint = text::nearest(text, names()).map(|near| format!("did you mean `{near}`?")).unwrap_or_default();
        expected(node, problems, &format!("one of {}", names().collect::<Vec<_>>().join(", ")), &hint)
    })
}

// A value with the place where it was written. As a doc comment, this would get into every schema.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline)]
pub struct At<T> {
    pub value: T,
    #[serde(skip)]
    pub at: usize,
}

impl<T> At<T> {
    pub fn new(value: T, at: usize) -> Self {
        Self { value, at }
    }

    /// For a value that comes from no file.
    pub fn unplaced(value: T) -> Self {
        Self::new(value, 0)
    }
}

impl<T: FromNode> FromNode for At<T> {
    fn from_node(node: &Node, problems: &mut Problems) -> Option<Self> {
        Some(At { value: T::from_node(node, problems)?, at: node.at })
    }
}

/// A value that files hold in the form that people write: `30s`, not 30000.
#[derive(Clone, Copy, Debug)]
pub struct Written<T>(pub T);

impl<T: FromStr<Err = String>> FromNode for Written<T> {
    fn from_node(node: &Node, problems: &mut Problems) -> Option<Self> {
        parsed(node, problems, str::parse).map(Written)
    }
}

impl<T: Display> Serialize for Written<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:#}", self.0))
    }
}

impl<T> JsonSchema for Written<T> {
    fn schema_name() -> Cow<'static, str> {
        "Written".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["string", "number"]})
    }
}

/// `2000`, `2,000` or `500k`.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
#[schemars(inline, description = "")]
pub struct Count(#[schemars(with = "Written<u64>")] pub u64);

impl FromNode for Count {
    fn from_node(node: &Node, problems: &mut Problems) -> Option<Self> {
        parsed(node, problems, parse_count).map(Count)
    }
}

/// The entries of a map, matched to the fields of a [`record!`].
pub struct Fields<'a> {
    values: Vec<Option<&'a Node>>,
}

impl<'a> Fields<'a> {
    /// Each of `names` is a field's name followed by its aliases.
    pub fn new(node: &'a Node, names: &[&[&'static str]], problems: &mut Problems) -> Option<Self> {
        let own_names = || names.iter().map(|spellings| spellings[0]);
        let list = || own_names().collect::<Vec<_>>().join(", ");
        let entries =
            node.entries().or_else(|| expected(node, problems, "a map", &format!("its keys can be {}", list())))?;
        let mut values = vec![None; names.len()];
        for (key, value) in entries {
            let written = key.text().unwrap_or("");
            match names.iter().position(|spellings| spellings.iter().any(|name| same_word(name, written))) {
                Some(field) if values[field].replace(value).is_some() => {
                    problems.add(key.at, format!("the key `{}` is repeated", names[field][0]), "keep one");
                }
                Some(_) => {}
                // Editors use it to find the JSON Schema.
                None if written == "$schema" => {}
                None => {
                    let near = text::nearest(written, names.iter().flat_map(|spellings| spellings.iter().copied()));
                    let hint = near.map_or_else(
                        || format!("the keys here are {}", list()),
                        |near| format!("did you mean `{near}`?"),
                    );
                    problems.add(key.at, format!("unknown key {}", key.describe()), hint);
                }
            }
        }
        values.reverse();
        Some(Fields { values })
    }

    /// The next field's value, unless it is absent or null.
    pub fn take<T: FromNode>(&mut self, problems: &mut Problems) -> Option<T> {
        T::from_node(self.values.pop().flatten().filter(|value| !value.is_null())?, problems)
    }
}

/// Declares the shape of a map in a file. From that one list of optional fields come its reader,
/// its writer, its JSON Schema, and `or`, which fills the gaps from another.
macro_rules! record {
    ($(#[$meta:meta])* $vis:vis struct $name:ident {
        $($(#[$field_meta:meta])* $field:ident $(| $alias:literal)* : $type:ty,)*
    }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default, serde::Serialize, schemars::JsonSchema)]
        #[schemars(deny_unknown_fields)]
        $vis struct $name {
            $($(#[$field_meta])* #[serde(skip_serializing_if = "Option::is_none")] pub $field: Option<$type>,)*
        }

        impl $name {
            #[allow(unused, reason = "only some records have defaults, or any fields")]
            pub fn or(self, fallback: &Self) -> Self {
                Self { $($field: self.$field.or_else(|| fallback.$field.clone()),)* }
            }
        }

        impl $crate::document::FromNode for $name {
            fn from_node(node: &$crate::document::Node, problems: &mut $crate::document::Problems) -> Option<Self> {
                let names: &[&[&str]] = &[$(&[stringify!($field).trim_start_matches("r#") $(, $alias)*],)*];
                #[allow(unused, reason = "a record may have no fields")]
                let mut fields = $crate::document::Fields::new(node, names, problems)?;
                Some(Self { $($field: fields.take(problems),)* })
            }
        }
    };
}
pub(crate) use record;
