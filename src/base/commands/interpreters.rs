//! Which arguments of a common interpreter are code, and which name a file of code.

/// What the first argument that is no option is, unless an option has given the code.
#[derive(Clone, Copy, PartialEq)]
enum Operand {
    /// A file, or with `-c` anywhere before it the code itself.
    OfShell,
    File,
    Code,
    Data,
    /// A host or a database. All that follows it is code.
    Place,
}

struct Interpreter {
    /// Without a version.
    names: &'static [&'static str],
    operand: Operand,
    /// The options that take code, a file of code, and any other value.
    code: &'static [&'static str],
    file: &'static [&'static str],
    value: &'static [&'static str],
}

const PLAIN: Interpreter = Interpreter { names: &[], operand: Operand::File, code: &[], file: &[], value: &[] };
/// Those of jq, which take a name and a value.
const OPTIONS_WITH_TWO_VALUES: [&str; 4] = ["--arg", "--argjson", "--slurpfile", "--rawfile"];

const INTERPRETERS: [Interpreter; 18] = [
    Interpreter {
        names: &["sh", "bash", "dash", "zsh", "ksh", "mksh", "ash", "fish", "csh", "tcsh"],
        operand: Operand::OfShell,
        code: &["-c", "--command"],
        value: &["-o", "-O", "+o"],
        ..PLAIN
    },
    Interpreter { names: &["source", "."], ..PLAIN },
    Interpreter { names: &["python", "pypy"], code: &["-c"], file: &["-m"], value: &["-W", "-X"], ..PLAIN },
    Interpreter {
        names: &["node", "nodejs", "bun", "deno", "tsx", "ts-node"],
        code: &["-e", "-p", "--eval", "--print", "eval"],
        value: &["-r", "--require", "--import", "--loader"],
        ..PLAIN
    },
    Interpreter { names: &["perl"], code: &["-e", "-E"], value: &["-I", "-M"], ..PLAIN },
    Interpreter { names: &["ruby", "jruby"], code: &["-e"], value: &["-I", "-r", "-C", "-E"], ..PLAIN },
    Interpreter { names: &["php"], code: &["-r", "-R", "-B", "-E"], file: &["-f"], value: &["-d", "-c"], ..PLAIN },
    Interpreter { names: &["lua", "luajit", "osascript"], code: &["-e"], value: &["-l"], ..PLAIN },
    Interpreter { names: &["R", "Rscript", "julia", "elixir"], code: &["-e", "-E", "--eval"], file: &["-f"], ..PLAIN },
    Interpreter { names: &["pwsh", "powershell"], code: &["-c", "-Command", "-command"], file: &["-File"], ..PLAIN },
    Interpreter {
        names: &["awk", "gawk", "mawk", "nawk"],
        operand: Operand::Code,
        code: &["-e", "--source"],
        file: &["-f", "--file"],
        value: &["-F", "-v"],
    },
    Interpreter {
        names: &["sed", "gsed"],
        operand: Operand::Code,
        code: &["-e", "--expression"],
        file: &["-f", "--file"],
        ..PLAIN
    },
    Interpreter {
        names: &["jq"],
        operand: Operand::Code,
        file: &["-f", "--from-file"],
        value: &["--indent", "-L"],
        ..PLAIN
    },
    Interpreter { names: &["psql", "su"], operand: Operand::Data, code: &["-c", "--command"], file: &["-f"], ..PLAIN },
    Interpreter { names: &["mysql", "mariadb"], operand: Operand::Data, code: &["-e", "--execute"], ..PLAIN },
    Interpreter { names: &["make", "gmake"], operand: Operand::Data, file: &["-f", "--file"], ..PLAIN },
    Interpreter { names: &["sqlite", "duckdb"], operand: Operand::Place, code: &["-c", "-cmd"], ..PLAIN },
    Interpreter {
        names: &["ssh"],
        operand: Operand::Place,
        value: &["-i", "-l", "-o", "-p", "-F", "-J", "-L", "-R"],
        ..PLAIN
    },
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Script<'a> {
    ShellCode(&'a str),
    OtherCode(&'a str),
    File(&'a str),
}

fn interpreter(program: &str) -> Option<&'static Interpreter> {
    let name = program.rsplit('/').next().unwrap_or(program);
    let name = if name == "." { name } else { name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') };
    INTERPRETERS.iter().find(|interpreter| interpreter.names.contains(&name))
}

pub fn is_interpreter(program: &str) -> bool {
    interpreter(program).is_some()
}

/// Whether `program` takes code only after an option, so that a mere mention of its name cannot look like a use.
pub fn takes_code_by_option(program: &str) -> bool {
    interpreter(program).is_some_and(|it| !it.code.is_empty() && !matches!(it.operand, Operand::Code | Operand::Place))
}

/// What `argv` hands to its program to run, if that is an interpreter.
pub fn scripts(argv: &[String]) -> Vec<Script<'_>> {
    argv.first().and_then(|program| interpreter(program)).map_or(Vec::new(), |it| it.scripts(&argv[1..]))
}

impl Interpreter {
    fn scripts<'a>(&self, args: &'a [String]) -> Vec<Script<'a>> {
        let mut scripts = Vec::new();
        let mut has_shell_code = false;
        let mut args = args.iter().map(String::as_str);
        while let Some(arg) = args.next() {
            match (self.option_in(arg), self.operand) {
                (Some((option, _)), Operand::OfShell) if self.code.contains(&option) => {
                    has_shell_code = true;
                    // In `-co pipefail`, the value of `-o` comes before the code.
                    args.by_ref().take(usize::from(arg.ends_with('o'))).for_each(drop);
                }
                (Some((option, attached)), _) => match attached.or_else(|| args.next()) {
                    Some(code) if self.code.contains(&option) => scripts.push(Script::OtherCode(code)),
                    Some(file) if self.file.contains(&option) => scripts.push(Script::File(file)),
                    _ => {}
                },
                _ if OPTIONS_WITH_TWO_VALUES.contains(&arg) => args.by_ref().take(2).for_each(drop),
                _ if arg.starts_with(['-', '+']) || arg == "run" => {}
                (None, Operand::Data) => {}
                (None, Operand::Place) => scripts.extend(args.by_ref().map(Script::OtherCode)),
                (None, _) if !scripts.is_empty() => break,
                (None, Operand::OfShell) if has_shell_code => return vec![Script::ShellCode(arg)],
                (None, Operand::Code) => return vec![Script::OtherCode(arg)],
                (None, Operand::OfShell | Operand::File) => return vec![Script::File(arg)],
            }
        }
        scripts
    }

    /// The option in `arg` that takes a value, with that value if `arg` has it too.
    fn option_in<'a>(&self, arg: &'a str) -> Option<(&'static str, Option<&'a str>)> {
        let known = |name: &str| [self.code, self.file, self.value].concat().into_iter().find(|option| *option == name);
        if let Some(option) = known(arg) {
            return Some((option, None));
        }
        if arg.starts_with("--") {
            let (name, value) = arg.split_once('=')?;
            return Some((known(name)?, Some(value)));
        }
        let letters = arg.strip_prefix('-')?;
        letters.char_indices().take_while(|(_, letter)| letter.is_ascii_alphanumeric()).find_map(|(at, letter)| {
            let option = known(&format!("-{letter}"))?;
            // Node's `-pe` is two options for the same code.
            let is_value = |rest: &&str| !rest.is_empty() && !self.code.contains(&format!("-{rest}").as_str());
            Some((option, Some(&letters[at + 1..]).filter(is_value)))
        })
    }
}
