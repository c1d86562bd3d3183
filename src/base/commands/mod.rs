//! Reading a command for what it executes. This goes by its words alone, and follows no variable and no file.

mod interpreters;

use super::glob;
use interpreters::{Script, is_interpreter, scripts, takes_code_by_option};

/// Words after which the command proper follows.
const WRAPPERS: [&str; 32] = [
    "!", "{", "if", "then", "else", "elif", "while", "until", "do", "env", "exec", "time", "timeout", "nice", "nohup",
    "setsid", "stdbuf", "sudo", "xargs", "xvfb-run", "npx", "uv", "poetry", "pipenv", "pdm", "hatch", "bundle", "pnpm",
    "yarn", "coverage", "run", "busybox",
];
/// The shell's own commands that leave alone how it finds the programs after them.
const HARMLESS_BUILTINS: [&str; 10] = ["cd", "echo", "printf", "test", "[", "true", "false", ":", "set", "exit"];
const OTHER_SHELL_WORDS: [&str; 28] = [
    "!", "{", "}", "[[", "if", "for", "while", "until", "case", "function", ".", "source", "export", "eval", "exec",
    "alias", "command", "type", "unset", "trap", "read", "wait", "shift", "umask", "ulimit", "return", "time", "hash",
];
/// What a program runs from its folder without being told.
const IMPLIED_SCRIPTS: [(&str, &[&str]); 2] =
    [("make", &["Makefile", "makefile", "GNUmakefile"]), ("just", &["justfile", "Justfile", ".justfile"])];

/// The arguments of `argv` that an interpreter would read as code, also behind `env`, `docker run` and the like.
pub fn code_in(argv: &[String]) -> Vec<&str> {
    let further_in = (0..argv.len()).filter(|&at| takes_code_by_option(&argv[at])).map(|at| &argv[at..]);
    let code = |script| match script {
        Script::ShellCode(code) | Script::OtherCode(code) => Some(code),
        Script::File(_) => None,
    };
    std::iter::once(unwrapped(argv)).chain(further_in).flat_map(scripts).filter_map(code).collect()
}

/// The programs and scripts that the shell command `script` names by a path from its folder.
pub fn executed_files(script: &str) -> Vec<String> {
    let mut files = Vec::new();
    for (folder, words) in in_folders(script) {
        let argv = unwrapped(&words);
        let Some(program) = argv.first() else { continue };
        let is_wrapped_script = argv.len() < words.len() && program.contains('.') && !is_interpreter(program);
        let mut named = Vec::from_iter((program.contains('/') || is_wrapped_script).then(|| program.clone()));
        let implied = IMPLIED_SCRIPTS.iter().filter(|(name, _)| name == program).flat_map(|(_, files)| *files);
        named.extend(implied.map(|file| (*file).to_owned()));
        for script in scripts(argv) {
            match script {
                // The value of Python's `-m` is a module, and a folder of that name is no script.
                Script::File(module) if argv.windows(2).any(|pair| pair == ["-m", module]) => {
                    named.push(format!("{}.py", module.replace('.', "/")))
                }
                Script::File(file) => named.push(file.to_owned()),
                Script::ShellCode(code) => named.extend(executed_files(code)),
                Script::OtherCode(_) => {}
            }
        }
        let is_in_folder = |file: &&String| !file.starts_with(['/', '~']) && !file.contains('$') && *file != ".";
        files.extend(named.iter().filter(is_in_folder).map(|file| glob::normalise(&format!("{folder}/{file}"))));
    }
    files.retain(|file| !file.starts_with('/'));
    files
}

/// The files that a program may stop reading once `path` exists, as `make` prefers `GNUmakefile` to `Makefile`.
pub fn rivals_of(path: &str) -> Vec<String> {
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    let names = IMPLIED_SCRIPTS.iter().filter(|(_, names)| names.contains(&name)).flat_map(|(_, names)| *names);
    names.filter(|other| **other != name).map(|other| format!("{folder}{other}")).collect()
}

/// The programs that `script` starts, up to its first command that could change how they are found.
pub fn programs(script: &str) -> Vec<String> {
    let mut programs = Vec::new();
    for (folder, words) in in_folders(script) {
        let program = words.iter().find(|word| !word.contains('=') || word.starts_with("PATH="));
        match program.map(String::as_str) {
            Some(word) if OTHER_SHELL_WORDS.contains(&word) || word.contains(['$', '=', '~', '<', '>']) => break,
            Some(word) if HARMLESS_BUILTINS.contains(&word) => {}
            Some(path) if path.contains('/') && !path.starts_with('/') && folder != "." => {
                programs.push(format!("{folder}/{path}"))
            }
            program => programs.extend(program.map(str::to_owned)),
        }
    }
    programs
}

fn unwrapped(argv: &[String]) -> &[String] {
    let is_wrapping = |word: &&String| {
        WRAPPERS.contains(&word.strip_prefix("/usr/bin/").unwrap_or(word))
            || word.contains('=')
            || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
    };
    &argv[argv.iter().take_while(is_wrapping).count()..]
}

/// The words of each simple command, with the folder that `cd` has led to by then.
fn in_folders(script: &str) -> Vec<(String, Vec<String>)> {
    let mut folder = ".".to_owned();
    let mut outer_folders = Vec::new();
    let mut commands = Vec::new();
    for (text, end) in simple_commands(script) {
        let words = shlex::split(text).unwrap_or_default();
        match &words[..] {
            [cd, to] if cd == "cd" && to.starts_with('/') => folder = to.clone(),
            [cd, to] if cd == "cd" => folder = format!("{folder}/{to}"),
            _ => commands.push((folder.clone(), words)),
        }
        match end {
            '(' => outer_folders.push(folder.clone()),
            ')' => folder = outer_folders.pop().unwrap_or(folder),
            _ => {}
        }
    }
    commands
}

/// Each with the character that ends it. A here-document ends the reading, as its lines are no commands.
fn simple_commands(script: &str) -> Vec<(&str, char)> {
    let mut commands = Vec::new();
    let (mut start, mut before) = (0, '\n');
    // The character that ends the quotation or the comment that the reading is in.
    let mut closer = None;
    let mut chars = script.char_indices();
    while let Some((at, c)) = chars.next() {
        match (closer, c) {
            (None | Some('"'), '\\') => drop(chars.next()),
            (None, '\'' | '"') => closer = Some(c),
            (None, '#') if before.is_whitespace() => closer = Some('\n'),
            (None, '<') if before == '<' => return [commands, vec![(&script[start..at - 1], '\n')]].concat(),
            (None, '&') if matches!(before, '<' | '>') => {}
            (None, ';' | '&' | '|' | '(' | ')' | '`') | (None | Some('\n'), '\n') => {
                commands.push((&script[start..at], c));
                (start, closer) = (at + 1, None);
            }
            _ => drop(closer.take_if(|closer| *closer == c)),
        }
        before = c;
    }
    commands.push((&script[start..], '\n'));
    commands
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_executes_its_programs_and_scripts_and_no_mere_argument() {
        let rows: [(&str, &[&str]); 14] = [
            ("sh test.sh data.txt", &["test.sh"]),
            ("./bin/check --all src/main.rs", &["bin/check"]),
            ("grep -q good state && cargo test", &[]),
            ("bash -euo pipefail ci/all.sh 2>&1 | tee log", &["ci/all.sh"]),
            ("CI=1 timeout 5m python3.12 -u eval.py model.pt", &["eval.py"]),
            ("uv run python -m tools.check src", &["tools/check.py"]),
            ("uv run check.py", &["check.py"]),
            ("(cd web && node --require hook t.js); sh lint.sh", &["web/t.js", "lint.sh"]),
            ("# it's slow\nif ! sh -c '. ./env.sh; awk -f sum.awk rows'; then exit 1; fi", &["env.sh", "sum.awk"]),
            ("echo 'sh a.sh; sh b.sh'", &[]),
            ("python3 - <<END\n./not-a-command\nEND", &[]),
            ("python3 -c 'print(1)' data.py", &[]),
            ("/bin/sh /opt/check.sh; sh \"$SCRIPT\"", &[]),
            ("make -s test", &["Makefile", "makefile", "GNUmakefile"]),
        ];
        for (script, files) in rows {
            assert_eq!(executed_files(script), files, "{script}");
        }
    }

    #[test]
    fn programs_are_known_only_while_the_search_is() {
        assert_eq!(programs("cd web && CI=1 npm test | tee log; echo done"), ["npm", "tee"]);
        assert_eq!(programs("ruff check; . .venv/bin/activate; pytest"), ["ruff"]);
        assert_eq!(programs("PATH=bin:$PATH check"), [""; 0]);
    }

    #[test]
    fn only_the_script_of_an_interpreter_is_code() {
        let is_code = |line: &str| code_in(&shlex::split(line).unwrap()).iter().any(|code| code.contains("HERE"));
        let code = [
            "/bin/bash -euo pipefail -c HERE",
            "env X=1 sh -ec -- HERE",
            "docker run --rm image python3 -Ic HERE",
            "python3 -cHERE",
            "node --eval=HERE",
            "node -pe HERE",
            "deno eval HERE",
            "perl -Mstrict -ne 1 -e HERE",
            "ruby -rjson -e HERE",
            "awk -F , HERE rows",
            "timeout 5 sed -n s/a/HERE/p file",
            "jq -r --arg name value .HERE",
            "psql shop -c HERE",
            "ssh -p 22 host echo HERE",
        ];
        let data = [
            "sh -c 'echo \"$1\"' sh HERE",
            "sh script.sh -c HERE",
            "grep -c HERE",
            "python3 -c 'print(1)' HERE",
            "python3 tool.py -c HERE",
            "python3 -m pytest HERE",
            "awk -v name=HERE '{print name}' HERE",
            "awk -f sum.awk HERE",
            "jq --arg name HERE .name",
            "apt-get install jq HERE",
            "ssh HERE uptime",
        ];
        code.into_iter().for_each(|line| assert!(is_code(line), "{line}"));
        data.into_iter().for_each(|line| assert!(!is_code(line), "{line}"));
    }
}
