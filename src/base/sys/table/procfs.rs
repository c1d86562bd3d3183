//! The table as Linux's `/proc` shows it.

use super::{Entry, Process};

/// Each is read only when it is asked for, so a process that is started meanwhile comes later in the same pass.
pub fn entries() -> impl Iterator<Item = Entry> {
    let files = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    files.filter_map(|file| entry(file.file_name().to_str()?.parse().ok()?))
}

pub fn entry(pid: i32) -> Option<Entry> {
    let text = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    let text = String::from_utf8_lossy(&text);
    let fields: Vec<&str> = text.rsplit_once(") ")?.1.split(' ').collect();
    // A leader that has exited is shown as a zombie while its other threads still run.
    if fields[0] == "Z" && fields.get(17) == Some(&"1") {
        return None;
    }
    Some(Entry {
        process: Process { pid, started: fields.get(19)?.parse().ok().filter(|&started| started != 0)? },
        parent: fields.get(1)?.parse().ok()?,
        session: fields.get(3)?.parse().ok()?,
        is_suspended: matches!(fields[0], "T" | "t"),
    })
}

pub fn has_variable(pid: i32, variable: &str) -> bool {
    let environment = std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
    environment.split(|&byte| byte == 0).any(|found| found == variable.as_bytes())
}
