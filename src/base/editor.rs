//! The person's own editor.

use std::path::Path;
use std::process::{Command, Stdio};

/// Opens `path` in `$VISUAL` or `$EDITOR`. An error means that what was saved is not to be used.
pub fn open(path: &Path) -> Result<(), String> {
    let chosen =
        ["VISUAL", "EDITOR"].into_iter().find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()));
    let editor = chosen.unwrap_or_else(|| "vi".to_owned());
    let keyboard = std::fs::File::open("/dev/tty").map_or(Stdio::inherit(), Stdio::from);
    // The variable may hold arguments, so a shell splits it. The path is passed apart from it.
    let ran =
        Command::new("/bin/sh").args(["-c", &format!("{editor} \"$1\""), "sh"]).arg(path).stdin(keyboard).status();
    match ran {
        // An editor that exits with an error means "forget it". One that was killed meant nothing.
        Ok(status) if status.code().is_none_or(|code| code == 0 || code > 128) => Ok(()),
        Ok(status) => Err(format!("the editor `{editor}` failed ({status})")),
        Err(error) => Err(format!("the editor `{editor}` failed ({error})")),
    }
}
