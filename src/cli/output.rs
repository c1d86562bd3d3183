//! Writing to the standard streams. Nothing here panics on a closed pipe, or lets a task's text act on the terminal.

use crate::base::error::{Error, Result};
use crate::base::{text, waiting};
use crate::engine::command::Reply;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::Serialize;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;
use unicode_width::UnicodeWidthStr;

static FAULT: OnceLock<io::Error> = OnceLock::new();

/// Writes text that is already safe.
pub fn write(text: &str) {
    write_bytes(text.as_bytes());
}

/// Gives a program the exact bytes, and a terminal the text with its control characters made visible.
pub fn verbatim(bytes: &[u8]) {
    match io::stdout().is_terminal() {
        true => write(&text::visible(&String::from_utf8_lossy(bytes))),
        false => write_bytes(bytes),
    }
}

fn write_bytes(bytes: &[u8]) {
    let mut stdout = io::stdout().lock();
    if !is_closed()
        && let Err(error) = stdout.write_all(bytes).and_then(|()| stdout.flush())
    {
        let _ = FAULT.set(error);
    }
}

pub fn say(line: impl Display) {
    write(&format!("{}\n", text::plain(&line.to_string())));
}

pub fn is_closed() -> bool {
    FAULT.get().is_some()
}

/// For a command that may have nothing to write for long.
pub fn has_lost_its_reader() -> bool {
    let stdout = io::stdout();
    let mut polled = [PollFd::new(&stdout, PollFlags::OUT)];
    let is_gone = |polled: &PollFd| polled.revents().intersects(PollFlags::ERR | PollFlags::HUP);
    is_closed() || poll(&mut polled, Some(&Timespec::default())).is_ok() && is_gone(&polled[0])
}

/// A reader that left early, as `head` does, is no fault.
pub fn finish() -> Result<()> {
    match FAULT.get().filter(|error| error.kind() != io::ErrorKind::BrokenPipe) {
        Some(error) => Err(Error::refused(format!("cannot write the output: {error}"))),
        None => Ok(()),
    }
}

/// Writes `kind: message` to standard error.
pub fn remark(kind: &str, message: impl Display) {
    let _ = writeln!(io::stderr(), "{kind}: {}", text::plain(&message.to_string()));
}

pub fn note(message: &str) {
    remark("note", message);
}

/// Runs `wait`, and if that takes long, says what it is for.
pub fn explaining<T>(purpose: &str, wait: impl FnOnce() -> T) -> T {
    waiting::explaining(note, || purpose.to_owned(), wait)
}

pub fn warnings(messages: impl IntoIterator<Item = impl Display>) {
    for message in messages {
        remark("warning", message);
    }
}

pub fn reply(reply: &Reply) {
    if !reply.message.is_empty() {
        say(&reply.message);
    }
    warnings(&reply.warnings);
}

/// JSON leaves the C1 control characters as they are, and some terminals obey them.
fn write_json(json: serde_json::Result<String>) {
    let json = json.unwrap_or_default() + "\n";
    let is_control = |c: char| ('\u{7f}'..='\u{9f}').contains(&c);
    match json.contains(is_control) {
        true => write(
            &json
                .chars()
                .map(|c| if is_control(c) { format!("\\u{:04x}", c as u32) } else { c.into() })
                .collect::<String>(),
        ),
        false => write(&json),
    }
}

pub fn json(value: &impl Serialize) {
    write_json(serde_json::to_string_pretty(value));
}

pub fn json_line(value: &impl Serialize) {
    write_json(serde_json::to_string(value));
}

/// Rows in aligned columns. Columns that are empty throughout are left out.
pub fn table<const N: usize>(heading: [&str; N], rows: impl IntoIterator<Item = [String; N]>) {
    const WIDEST: usize = 48;
    let rows: Vec<[String; N]> =
        rows.into_iter().map(|row| row.map(|cell| text::plain(&cell).replace(['\n', '\t'], " "))).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0).min(WIDEST));
    let mut out = String::new();
    for row in std::iter::once(heading.map(str::to_owned)).chain(rows) {
        let cells = (0..N).filter(|&column| widths[column] > 0).map(|column| {
            let padding = widths[column].max(heading[column].len()).saturating_sub(row[column].width());
            format!("{}{}", row[column], " ".repeat(padding))
        });
        out += cells.collect::<Vec<_>>().join("  ").trim_end();
        out.push('\n');
    }
    write(&out);
}

/// `label  value`, with the value's further lines under its first.
pub fn field(label: &str, value: Option<impl Display>) {
    if let Some(value) = value.map(|value| value.to_string()).filter(|value| !value.is_empty()) {
        say(format!("{label:<10}{}", value.trim_end().replace('\n', "\n          ")));
    }
}
