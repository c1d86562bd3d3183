//! The diagnostic log, which hosts and keepers write when `DAGBOARD_LOG` names a level.
//!
//! It says what they did, by ids and kinds. Never give it an environment, a command line or a task's text.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;

const VARIABLE: &str = "DAGBOARD_LOG";
/// A longer log replaces the one before it, so the two together stay near twice this.
const LONGEST: u64 = 1 << 20;

/// The error is for a person to read.
pub fn level() -> std::result::Result<LevelFilter, String> {
    match std::env::var(VARIABLE) {
        Ok(name) if !name.is_empty() => name
            .parse()
            .map_err(|_| format!("{VARIABLE} is `{name}`, so nothing is logged: set it to debug, info, warn or off")),
        _ => Ok(LevelFilter::OFF),
    }
}

/// Sends this process's diagnostics to `path`, each line marked with `role` and the process id.
pub fn start(path: PathBuf, role: &'static str) {
    let level = level().unwrap_or(LevelFilter::OFF);
    if level == LevelFilter::OFF {
        return;
    }
    let subscriber = tracing_subscriber::fmt()
        .with_max_level(level)
        .with_writer(move || Appender { path: path.clone(), role })
        .finish()
        // Libraries log the messages that they carry.
        .with(Targets::new().with_target(env!("CARGO_CRATE_NAME"), level));
    // A process that hosts the board twice has one already.
    let _ = tracing::subscriber::set_global_default(subscriber);
}

/// Opens the file for each line, as many processes share it and any of them may start it afresh.
struct Appender {
    path: PathBuf,
    role: &'static str,
}

impl Appender {
    fn append(&self, line: &[u8]) -> io::Result<()> {
        if self.path.metadata().is_ok_and(|file| file.len() >= LONGEST) {
            fs::rename(&self.path, self.path.with_extension("log.old"))?;
        }
        let mut file = OpenOptions::new().create(true).append(true).mode(0o600).open(&self.path)?;
        file.write_all(&[format!("{} {} ", self.role, std::process::id()).as_bytes(), line].concat())
    }
}

impl Write for Appender {
    /// A line that cannot be written is dropped: a complaint would land on the screen.
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let _ = self.append(line);
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_stays_bounded_and_keeps_its_latest_lines() {
        let folder = tempfile::tempdir().unwrap();
        let appender = Appender { path: folder.path().join("debug.log"), role: "host" };
        for number in 0..500 {
            appender.append(format!("{number:>10000}\n").as_bytes()).unwrap();
        }
        let sizes = fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().metadata().unwrap().len());
        assert!(sizes.sum::<u64>() < 2 * LONGEST + 30_000);
        assert!(fs::read_to_string(&appender.path).unwrap().ends_with(" 499\n"));
    }
}
