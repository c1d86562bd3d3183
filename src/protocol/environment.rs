//! A process's environment, as it is sent to the host and to keepers.

use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// A process's environment, which need not be valid text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Environment(Vec<Entry>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Entry {
    Text(String, String),
    Bytes(Vec<u8>, Vec<u8>),
}

impl Environment {
    pub fn current() -> Environment {
        Environment::from_iter(std::env::vars_os())
    }

    /// Of two with one name, the later counts.
    pub fn value_of(&self, name: &str) -> Option<OsString> {
        self.0.iter().rev().find_map(|entry| match entry {
            Entry::Text(found, value) => (found == name).then(|| value.into()),
            Entry::Bytes(found, value) => (found == name.as_bytes()).then(|| OsString::from_vec(value.clone())),
        })
    }

    pub fn variables(&self) -> impl Iterator<Item = (OsString, OsString)> + '_ {
        self.0.iter().cloned().map(|entry| match entry {
            Entry::Text(name, value) => (name.into(), value.into()),
            Entry::Bytes(name, value) => (OsString::from_vec(name), OsString::from_vec(value)),
        })
    }
}

impl FromIterator<(OsString, OsString)> for Environment {
    fn from_iter<I: IntoIterator<Item = (OsString, OsString)>>(variables: I) -> Environment {
        let entry = |(name, value): (OsString, OsString)| match (name.to_str(), value.to_str()) {
            (Some(name), Some(value)) => Entry::Text(name.to_owned(), value.to_owned()),
            _ => Entry::Bytes(name.as_bytes().to_vec(), value.as_bytes().to_vec()),
        };
        Environment(variables.into_iter().map(entry).collect())
    }
}
