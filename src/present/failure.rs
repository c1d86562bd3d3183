//! The line of a failure's output that best names it. It is only ever shown.

use crate::base::text::{DENIAL_START, gist};

const LENGTH: usize = 200;
const WORDS_OF_FAILURE: [&str; 12] = [
    "error",
    "exception",
    "fatal",
    "fail",
    "assert",
    "denied",
    "refused",
    "not found",
    "no such",
    "cannot",
    "could not",
    "undefined",
];
/// Lines with these only say that something failed before them.
const AFTERMATH: [&str; 14] = [
    "could not compile",
    "aborting due to",
    "test failed, to rerun",
    "test result:",
    "for more information",
    "make: ***",
    "make[",
    "npm err",
    "npm error",
    "build failed",
    "exit status",
    "rust_backtrace",
    "failures:",
    "=====",
];

/// How it ended, as in `exit code 1`, and then the most telling line.
pub fn point(failure: &str) -> String {
    let failure = failure.trim();
    if let Some(denial) = failure.lines().last().filter(|line| line.starts_with(DENIAL_START)) {
        return gist(denial, LENGTH);
    }
    if !failure.contains('\n') {
        return gist(failure, LENGTH);
    }
    let first = failure.lines().next().unwrap_or("");
    let how = first.split_once(": ").map_or(first, |(how, _)| how);
    let output = failure[how.len()..].trim_start_matches(':');
    gist(&format!("{}: {}", how.trim_end_matches(':'), telling_line(output)), LENGTH)
}

/// A compiler's first error causes its others, while a traceback ends with its cause.
pub fn telling_line(output: &str) -> &str {
    let has_any = |line: &str, words: &[&str]| {
        let line = line.to_lowercase();
        words.iter().any(|word| line.contains(word))
    };
    let lines: Vec<&str> = output
        .lines()
        .map(str::trim)
        .filter(|line| line.contains(char::is_alphanumeric) && !has_any(line, &AFTERMATH))
        .collect();
    let panic_message =
        lines.windows(2).find(|pair| pair[0].contains("panicked at") && pair[0].ends_with(':')).map(|pair| &pair[1]);
    let diagnostic = || {
        lines.iter().find(|line| line.starts_with("error") || line.contains(": error") || line.starts_with("panic: "))
    };
    let complaint = || lines.iter().rfind(|line| has_any(line, &WORDS_OF_FAILURE) && !line.starts_with("at "));
    panic_message.or_else(diagnostic).or_else(complaint).or(lines.last()).copied().unwrap_or(output.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_named_by_its_cause_and_not_by_what_surrounds_it() {
        for (output, cause) in [
            (
                "   Compiling shop\nerror[E0425]: cannot find `x`\n --> a.rs\nerror[E0308]: types\nerror: could not compile `shop`",
                "error[E0425]: cannot find `x`",
            ),
            (
                "test a ... FAILED\nthread 'a' panicked at a.rs:1:1:\npage is empty\nnote: run with `RUST_BACKTRACE=1`\nerror: test failed, to rerun pass",
                "page is empty",
            ),
            (
                "Traceback (most recent call last):\n  File \"errors.py\"\n    raise KeyError(k)\nKeyError: 'tax'",
                "KeyError: 'tax'",
            ),
            ("> jest\nTypeError: x is null\n    at failOn (a.js:1)\nnpm ERR! code 1", "TypeError: x is null"),
            ("loading\nfont \"Inter\" not found\ncleaning up", "font \"Inter\" not found"),
            ("step 1\nstep 2\nout of paper\nmake: *** [all] Error 2", "out of paper"),
        ] {
            assert_eq!(point(&format!("exit code 1: {output}")), format!("exit code 1: {cause}"));
        }
        assert_eq!(point("timed out after 5m"), "timed out after 5m");
    }
}
