//! What an agent asks to do beyond its tools, and the rules by which a person lets it.

use serde::{Deserialize, Serialize};

/// Any of these can start a second command, or send output to a file.
const SHELL_SYNTAX: [char; 12] = [';', '&', '|', '<', '>', '(', ')', '`', '$', '\\', '\n', '\r'];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Permission {
    pub act: Act,
    /// If granted, it runs outside the sandbox that the agent's program keeps.
    pub leaves_sandbox: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Act {
    Command(String),
    /// A path inside the task's folder is relative to that. `change` is a diff.
    Edit {
        paths: Vec<String>,
        change: String,
    },
    /// An address, or the words of a search.
    Fetch(String),
    Other {
        tool: String,
        input: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Rule {
    /// One plain command that starts with these words, which a person typed.
    Prefix(String),
    Command(String),
    Path(String),
    Fetch(String),
    Other {
        tool: String,
        input: String,
    },
}

/// A rule that holds for all of one agent's tasks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    /// The event that made it.
    pub id: u64,
    pub agent: String,
    pub rule: Rule,
}

impl Act {
    /// The rules that allow this and nothing else.
    pub fn exact_rules(&self) -> Vec<Rule> {
        match self.clone() {
            Act::Command(command) => vec![Rule::Command(command)],
            Act::Edit { paths, .. } => paths.into_iter().map(Rule::Path).collect(),
            Act::Fetch(address) => vec![Rule::Fetch(address)],
            Act::Other { tool, input } => vec![Rule::Other { tool, input }],
        }
    }

    pub fn is_allowed_by(&self, rules: &[Rule]) -> bool {
        let exact = self.exact_rules();
        let has_prefix = |rule: &Rule| match (self, rule) {
            (Act::Command(command), Rule::Prefix(prefix)) => {
                plain_words(command).zip(plain_words(prefix)).is_some_and(|(words, prefix)| words.starts_with(&prefix))
            }
            _ => false,
        };
        !exact.is_empty() && exact.iter().all(|rule| rules.contains(rule)) || rules.iter().any(has_prefix)
    }
}

/// `None` unless it is one command with nothing for a shell to expand. Quotes excuse nothing, as shells differ on them.
fn plain_words(command: &str) -> Option<Vec<String>> {
    shlex::split(command).filter(|words| !words.is_empty() && !command.contains(SHELL_SYNTAX))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(prefix: &str, later: &str) -> bool {
        Act::Command(later.to_owned()).is_allowed_by(&[Rule::Prefix(prefix.to_owned())])
    }

    #[test]
    fn a_grant_covers_exactly_the_command_that_was_shown() {
        let rules = Act::Command("gh repo view".to_owned()).exact_rules();
        let later = ["gh repo view", "gh repo view x", "gh repo delete --yes"];
        assert_eq!(later.map(|command| Act::Command(command.to_owned()).is_allowed_by(&rules)), [true, false, false]);
        assert!(!covers(" ", "rm x"));
    }

    #[test]
    fn a_prefix_covers_further_words_and_never_a_second_command() {
        assert!(covers("git tag", "git  tag 'v 2'"));
        let others = [
            "git push",
            "git tags",
            "git tag a; rm x",
            "git tag a && rm x",
            "git tag a | sh",
            "git tag $(rm x)",
            "git tag `rm x`",
            "git tag a\nrm x",
            "git tag a > x",
            "git tag a & rm x",
            "git tag <(rm x)",
            "X=1 git tag",
        ];
        for other in others {
            assert!(!covers("git tag", other), "{other}");
        }
    }

    #[test]
    fn an_edit_needs_a_rule_for_each_of_its_paths() {
        let edit = |paths: &[&str]| Act::Edit {
            paths: paths.iter().map(|path| (*path).to_owned()).collect(),
            change: String::new(),
        };
        let rules = edit(&["a"]).exact_rules();
        assert_eq!([&["a"][..], &["a", "b"], &[]].map(|paths| edit(paths).is_allowed_by(&rules)), [true, false, false]);
    }
}
