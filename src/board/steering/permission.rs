//! What an agent asks to do beyond its tools, and the rules by which a person lets it.

use serde::{Deserialize, Serialize};

/// Any of these can start a second command, or send output to a file.
const SHELL_SYNTAX: [char; 12] = [';', '&', '|', '<', '>', '(', ')', '`', '$', '\\', '\n', '\r'];
/// Programs whose second word is a subcommand. For any other it may be a path, which says nothing of the rest.
const WITH_SUBCOMMANDS: [&str; 20] = [
    "brew", "bun", "bundle", "cargo", "conda", "docker", "dotnet", "gh", "git", "go", "gradle", "kubectl", "make",
    "mvn", "npm", "pip", "pnpm", "poetry", "uv", "yarn",
];
/// What follows one of these subcommands is another program or a path.
const RUNS_ANOTHER: [&str; 5] = ["dlx", "exec", "rm", "run", "x"];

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
    /// One plain command that starts with these words.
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

    /// The rules for "always": a program with its subcommand, such as `git tag`, or else exactly this.
    pub fn lasting_rules(&self) -> Vec<Rule> {
        let is_word = |word: &str| {
            word.starts_with(|first: char| first.is_ascii_lowercase())
                && word.chars().all(|letter| letter.is_ascii_lowercase() || letter == '-')
        };
        if let Act::Command(command) = self
            && let Some([program, subcommand, ..]) = plain_words(command).as_deref()
            && is_word(subcommand)
            && WITH_SUBCOMMANDS.contains(&program.as_str())
            && !RUNS_ANOTHER.contains(&subcommand.as_str())
        {
            return vec![Rule::Prefix(format!("{program} {subcommand}"))];
        }
        self.exact_rules()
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
    shlex::split(command).filter(|_| !command.contains(SHELL_SYNTAX))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(granted: &str, later: &str) -> bool {
        Act::Command(later.to_owned()).is_allowed_by(&Act::Command(granted.to_owned()).lasting_rules())
    }

    #[test]
    fn a_lasting_grant_covers_its_subcommand_and_never_a_second_command() {
        assert!(covers("git tag v1", "git  tag 'v 2'"));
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
            assert!(!covers("git tag v1", other), "{other}");
        }
    }

    #[test]
    fn a_command_with_no_subcommand_is_granted_only_as_it_stands() {
        for (granted, wider) in [
            ("rm build", "rm build /"),
            ("touch ok", "touch ok /etc/x"),
            ("sudo make", "sudo make install"),
            ("npm run test", "npm run deploy"),
            ("python eval.py", "python eval.py -x"),
            ("touch a && touch b", "touch a"),
        ] {
            assert!(covers(granted, granted) && !covers(granted, wider), "{granted}");
        }
    }

    #[test]
    fn an_edit_needs_a_rule_for_each_of_its_paths() {
        let edit = |paths: &[&str]| Act::Edit {
            paths: paths.iter().map(|path| (*path).to_owned()).collect(),
            change: String::new(),
        };
        let rules = edit(&["a"]).lasting_rules();
        assert_eq!([&["a"][..], &["a", "b"], &[]].map(|paths| edit(paths).is_allowed_by(&rules)), [true, false, false]);
    }
}
