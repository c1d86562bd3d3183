//! Telling a person which path the sandbox denied. The system does not say, so this reads the program's complaint.
//! It is only ever advice.

use super::Policy;
use crate::base::paths::resolve;
use crate::base::text::DENIAL_START;
use std::path::{Path, PathBuf};

const COMPLAINTS: [&str; 5] =
    ["permission denied", "eacces", "operation not permitted", "read-only file system", "accessdeniedexception"];
/// Cargo and others name the path some lines above the cause.
const LINES_ABOVE: usize = 4;
/// A program names itself and its sources in a complaint too.
const PROGRAMS: [&str; 5] = ["/bin", "/usr/bin", "/dev", "/proc", "/rustc"];

impl Policy {
    /// `output`, and then what the sandbox denied if that shows in it. Relative paths start from `folder`.
    pub fn explained(&self, output: &str, folder: &Path) -> String {
        match self.denied_in(output, folder) {
            Some(path) => format!("{output}\n{}", self.denial(&path)),
            None => output.to_owned(),
        }
    }

    /// With the setting that allows it.
    pub fn denial(&self, path: &Path) -> String {
        let cure = match () {
            () if !self.may_read(path) => "`read` under [sandbox]",
            () if self.guarded.iter().any(|guarded| path.starts_with(guarded)) => "`sandbox: false` on the task",
            () if path.parent() == Some(&resolve("/tmp".as_ref())) => "using $TMPDIR, or `write` under [sandbox],",
            () => "`write` under [sandbox]",
        };
        format!("{DENIAL_START}{} ({cure} allows it)", path.display())
    }

    fn denied_in(&self, output: &str, folder: &Path) -> Option<PathBuf> {
        let lines = Vec::from_iter(output.lines());
        let complains = |line: &&str| COMPLAINTS.iter().any(|words| line.to_lowercase().contains(words));
        let at = lines.iter().rposition(complains)?;
        let near = lines[at.saturating_sub(LINES_ABOVE)..=at].iter().rev();
        let mut words = near.flat_map(|line| line.rsplit([' ', '\'', '"', '`', '‘', '’', ':', ',', '(', ')']));
        let denied = |word: &str| {
            let is_path = word.contains('/') && !word.starts_with("//") || word.contains('.') && !word.ends_with('.');
            let path = Some(resolve(&folder.join(word))).filter(|_| is_path)?;
            let is_program = PROGRAMS.iter().any(|place| path.starts_with(place));
            (!is_program && !self.may_write(&path) || !self.may_read(&path)).then_some(path)
        };
        words.find_map(denied)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_denied_path_is_found_in_the_words_of_common_programs() {
        let policy = Policy {
            write: vec!["/tree".into()],
            hidden: vec!["/me/.aws".into()],
            guarded: vec!["/project".into()],
            ..Policy::default()
        };
        let rows = [
            ("/bin/sh: 1: cannot create /me/x: Permission denied", Some("/me/x (`write`")),
            ("cat: /me/.aws/config: Permission denied", Some("/me/.aws/config (`read`")),
            ("rm: cannot remove '../project/a': Permission denied", Some("/project/a (`sandbox: false`")),
            ("  File \"/lib/os.py\"\nPermissionError: [Errno 13] Permission denied: '/me/m'", Some("/me/m (")),
            ("error: failed to create `/me/t`\n\nCaused by:\n  Permission denied (os error 13)", Some("/me/t (")),
            ("/bin/sh: 1: ./run.sh: Permission denied", None),
            ("git@example.com: Permission denied (publickey).", None),
            ("cannot open /me/x", None),
        ];
        for (output, start) in rows {
            let explained = policy.explained(output, Path::new("/tree"));
            let expected = start.map_or(output.to_owned(), |start| format!("{output}\nthe sandbox denied {start}"));
            assert!(explained.starts_with(&expected) && (start.is_some() || explained == output), "{explained}");
        }
    }
}
