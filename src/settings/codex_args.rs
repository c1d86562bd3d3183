//! An agent's `args` are written for `codex exec`. This puts them in the form that `codex app-server` takes.

#[derive(Debug, Default, PartialEq)]
pub struct CodexArgs {
    /// To be passed as they are.
    pub passed: Vec<String>,
    pub model: Option<String>,
    /// The built-in permission profile that `--sandbox` stands for.
    pub profile: Option<&'static str>,
    /// Further folders that it may write to.
    pub writable: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum RefusedArg<'a> {
    #[error("`{0}`, which `codex app-server` does not take")]
    Unknown(&'a str),
    #[error("`{0}` with no value")]
    NoValue(&'a str),
    #[error("`--sandbox {0}`, in which the board cannot guard its settings")]
    Sandbox(&'a str),
}

impl RefusedArg<'_> {
    pub fn cure(self) -> &'static str {
        match self {
            Self::Unknown(_) => "write what it sets as `\"-c\", \"KEY=VALUE\"`, with the key from Codex's config.toml",
            Self::NoValue(_) => "give it one, or leave it out",
            Self::Sandbox(_) => {
                "write `network = true` for the network, and `\"--add-dir\", \"PATH\"` in `args` for each folder"
            }
        }
    }
}

impl CodexArgs {
    pub fn translate(args: &[String]) -> Result<CodexArgs, RefusedArg<'_>> {
        let mut translated = CodexArgs::default();
        let mut rest = args.iter().map(String::as_str);
        while let Some(arg) = rest.next() {
            let (flag, attached) = match arg.strip_prefix("--") {
                Some(_) => arg.split_once('=').map_or((arg, ""), |parts| parts),
                None => {
                    arg.split_at_checked(2).map_or((arg, ""), |(flag, value)| (flag, value.trim_start_matches('=')))
                }
            };
            let mut value = || {
                Some(attached).filter(|value| !value.is_empty()).or_else(|| rest.next()).ok_or(RefusedArg::NoValue(arg))
            };
            match flag {
                "-c" | "--config" | "--enable" | "--disable" => {
                    translated.passed.extend([flag, value()?].map(str::to_owned))
                }
                "-m" | "--model" => translated.model = Some(value()?.to_owned()),
                "-s" | "--sandbox" => {
                    translated.profile = Some(match value()? {
                        "read-only" => ":read-only",
                        "workspace-write" => ":workspace",
                        other => return Err(RefusedArg::Sandbox(other)),
                    })
                }
                "--add-dir" => translated.writable.push(value()?.to_owned()),
                // These concern only how `exec` starts and prints.
                "--json" | "--skip-git-repo-check" => {}
                "--color" => _ = value()?,
                _ => return Err(RefusedArg::Unknown(arg)),
            }
        }
        Ok(translated)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_is_translated_and_the_first_that_cannot_be_is_named() {
        let words = |line: &str| line.split(' ').map(str::to_owned).collect::<Vec<_>>();
        let translated = CodexArgs {
            passed: words("-c a=1 --enable x"),
            model: Some("big".to_owned()),
            profile: Some(":read-only"),
            writable: words("/data"),
        };
        assert_eq!(
            CodexArgs::translate(&words("-ca=1 --enable=x -m big --sandbox read-only --add-dir /data --json")),
            Ok(translated)
        );
        assert_eq!(CodexArgs::translate(&words("-m big --profile work")), Err(RefusedArg::Unknown("--profile")));
        assert_eq!(
            CodexArgs::translate(&words("-s danger-full-access")),
            Err(RefusedArg::Sandbox("danger-full-access"))
        );
    }
}
