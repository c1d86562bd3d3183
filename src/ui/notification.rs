//! Raising a desktop notification through the terminal, also from inside tmux.

use crate::base::text::gist;
use std::io::Write;
use std::process::{Command, Stdio};

const LENGTH: usize = 240;

pub fn raise(text: &str) {
    let text = gist(text, LENGTH);
    let term = std::env::var("TERM").unwrap_or_default();
    if std::env::var_os("TMUX").is_none() {
        return write(&sequence(&text, &term));
    }
    // tmux is asked on another thread, as it may be slow to answer.
    std::thread::spawn(move || match clients_to_write_to() {
        Some(clients) => {
            for (tty, term) in clients.lines().filter_map(|line| line.split_once(' ')) {
                let tty = std::fs::File::options().write(true).open(tty);
                let _ = tty.and_then(|mut tty| tty.write_all(sequence(&text, term).as_bytes()));
            }
        }
        None => write(&format!("\x1bPtmux;{}\x1b\\", sequence(&text, &term).replace('\x1b', "\x1b\x1b"))),
    });
}

/// Several terminals know both forms, and would notify twice if they got both.
fn sequence(text: &str, term: &str) -> String {
    if term.contains("rxvt") || term.contains("foot") || std::env::var_os("VTE_VERSION").is_some() {
        format!("\x1b]777;notify;dagboard;{text}\x07")
    } else {
        format!("\x1b]9;dagboard: {text}\x07")
    }
}

/// A line for each terminal that shows this session, if tmux would not pass the sequence on. By default it does not.
fn clients_to_write_to() -> Option<String> {
    let pane = std::env::var("TMUX_PANE").ok()?;
    let ask = |args: &[&str]| {
        let output = Command::new("tmux").args(args).stdin(Stdio::null()).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
    };
    match ask(&["display-message", "-p", "-t", &pane, "#{allow-passthrough} #{window_active}"])?.trim() {
        "all 0" | "all 1" | "on 1" => None,
        _ => ask(&["list-clients", "-t", &pane, "-F", "#{client_tty} #{client_termname}"]),
    }
}

fn write(sequence: &str) {
    let mut stdout = std::io::stdout().lock();
    let _ = stdout.write_all(sequence.as_bytes()).and_then(|()| stdout.flush());
}
