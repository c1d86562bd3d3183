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

impl CodexArgs {
    /// The error is the first argument that has no such form.
    pub fn translate(args: &[String]) -> Result<CodexArgs, &str> {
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
                Some(attached).filter(|value| !value.is_empty()).or_else(|| rest.next()).map(str::to_owned).ok_or(arg)
            };
            match flag {
                "-c" | "--config" | "--enable" | "--disable" => translated.passed.extend([flag.to_owned(), value()?]),
                "-m" | "--model" => translated.model = Some(value()?),
                "-s" | "--sandbox" => {
                    translated.profile = Some(match value()?.as_str() {
                        "read-only" => ":read-only",
                        "workspace-write" => ":workspace",
                        _ => return Err(arg),
                    })
                }
                "--add-dir" => translated.writable.push(value()?),
                // These concern only how `exec` starts and prints.
                "--json" | "--skip-git-repo-check" => {}
                "--color" => drop(value()?),
                _ => return Err(arg),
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
        assert_eq!(CodexArgs::translate(&words("-m big --profile work")), Err("--profile"));
        assert_eq!(CodexArgs::translate(&words("-s danger-full-access")), Err("-s"));
    }
}
