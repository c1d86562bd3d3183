//! A diff as git prints it, read into files and numbered lines. A fixture's diff may lack any header.

use crate::base::text;

/// More of one line than this is not shown.
const LINE_BYTES: usize = 2000;

#[derive(Default)]
pub struct Patch {
    pub files: Vec<File>,
}

#[derive(Default)]
pub struct File {
    pub path: String,
    /// What its header says, such as that it is new or was renamed.
    pub remarks: Vec<String>,
    pub is_binary: bool,
    pub added: usize,
    pub removed: usize,
    pub lines: Vec<PatchLine>,
    /// Of its part of the diff, so that a file that changes again is no longer marked as read.
    pub checksum: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LineKind {
    Hunk,
    Same,
    Added,
    Removed,
    /// Such as that the file ends without a line break.
    Remark,
}

pub struct PatchLine {
    pub kind: LineKind,
    pub old: Option<u32>,
    pub new: Option<u32>,
    pub text: String,
    /// The line that it replaces, or that replaces it.
    pub partner: Option<usize>,
}

impl PatchLine {
    pub fn sign(&self) -> char {
        match self.kind {
            LineKind::Added => '+',
            LineKind::Removed => '-',
            _ => ' ',
        }
    }

    /// In the new file, unless it is only in the old one.
    pub fn number(&self) -> Option<u32> {
        self.new.or(self.old)
    }
}

impl Patch {
    /// With each line's number in the new file.
    pub fn text(&self) -> String {
        let line = |line: &PatchLine| {
            format!(
                "{:>5} {}{}\n",
                line.new.map(|number| number.to_string()).unwrap_or_default(),
                line.sign(),
                line.text
            )
        };
        let file = |file: &File| format!("{}\n{}", file.path, String::from_iter(file.lines.iter().map(line)));
        self.files.iter().map(file).collect()
    }

    pub fn parse(diff: &str) -> Patch {
        let mut parts: Vec<Vec<&str>> = Vec::new();
        for line in diff.split_terminator('\n') {
            match parts.last_mut() {
                Some(part) if !line.starts_with("diff --git ") => part.push(line),
                _ => parts.push(vec![line]),
            }
        }
        Patch { files: parts.iter().map(|part| File::parse(part)).collect() }
    }

    /// The lines added and removed.
    pub fn counts(&self) -> (usize, usize) {
        (self.files.iter().map(|file| file.added).sum(), self.files.iter().map(|file| file.removed).sum())
    }
}

impl File {
    fn parse(lines: &[&str]) -> File {
        let mut checksum = crc32fast::Hasher::new();
        lines.iter().for_each(|line| checksum.update(line.as_bytes()));
        let mut file = File { checksum: checksum.finalize(), ..File::default() };
        let has_header = lines[0].starts_with("diff --git ") || lines[0].starts_with("--- ");
        let body =
            if has_header { lines.iter().position(|line| line.starts_with("@@")).unwrap_or(lines.len()) } else { 0 };
        lines[..body].iter().for_each(|line| file.read_header(line));
        file.read_body(&lines[body..]);
        file.pair_lines();
        file
    }

    fn read_header(&mut self, line: &str) {
        let path = |quoted: &str| visible(quoted.trim_end_matches('\t').trim_matches('"'));
        if let Some(both) = line.strip_prefix("diff --git ") {
            // Unless a later line names it, its two names are the same.
            let second = path(both[both.ceil_char_boundary(both.len() / 2)..].trim_start());
            self.path = second.strip_prefix("b/").unwrap_or(&second).to_owned();
        } else if let Some(new) = line.strip_prefix("+++ ").map(path).filter(|new| new != "/dev/null") {
            self.path = new.strip_prefix("b/").unwrap_or(&new).to_owned();
        } else if let Some(new) = line.strip_prefix("rename to ") {
            self.path = path(new);
        } else if let Some(old) = line.strip_prefix("rename from ") {
            self.remarks.push(format!("renamed from {}", path(old)));
        } else if let Some(mode) = line.strip_prefix("new file mode ") {
            self.remarks.push(
                match mode {
                    "100755" => "new, executable",
                    "120000" => "new link",
                    _ => "new",
                }
                .to_owned(),
            );
        } else if line.starts_with("deleted file") {
            self.remarks.push("deleted".to_owned());
        } else if line.starts_with("new mode") {
            self.remarks.push(visible(line));
        } else if line.starts_with("Binary files") {
            self.is_binary = true;
        }
    }

    fn read_body(&mut self, lines: &[&str]) {
        let (mut old, mut new) = (1, 1);
        let next = |number: &mut u32| Some(std::mem::replace(number, number.saturating_add(1)));
        for line in lines {
            let rest = line.get(1..).unwrap_or(line);
            let (kind, old_number, new_number, words) = match line.chars().next() {
                Some('@') => {
                    let start = |sign| {
                        line.split(' ').find_map(|part| part.strip_prefix(sign)?.split(',').next()?.parse().ok())
                    };
                    (old, new) = (start('-').unwrap_or(1), start('+').unwrap_or(1));
                    (LineKind::Hunk, None, None, *line)
                }
                Some('+') => (LineKind::Added, None, next(&mut new), rest),
                Some('-') => (LineKind::Removed, next(&mut old), None, rest),
                Some(' ') | None => (LineKind::Same, next(&mut old), next(&mut new), rest.trim_end_matches('\r')),
                Some(_) => (LineKind::Remark, None, None, *line),
            };
            self.added += usize::from(kind == LineKind::Added);
            self.removed += usize::from(kind == LineKind::Removed);
            self.lines.push(PatchLine { kind, old: old_number, new: new_number, text: visible(words), partner: None });
        }
    }

    /// Pairs the lines of each removed run with those of the added run after it, in order.
    fn pair_lines(&mut self) {
        let mut removed = std::collections::VecDeque::new();
        let mut previous = LineKind::Same;
        for at in 0..self.lines.len() {
            match self.lines[at].kind {
                LineKind::Remark => continue,
                LineKind::Removed if previous == LineKind::Removed => removed.push_back(at),
                LineKind::Removed => removed = [at].into(),
                LineKind::Added => {
                    if let Some(other) = removed.pop_front() {
                        self.lines[at].partner = Some(other);
                        self.lines[other].partner = Some(at);
                    }
                }
                LineKind::Hunk | LineKind::Same => removed.clear(),
            }
            previous = self.lines[at].kind;
        }
    }

    pub fn is_lock_file(&self) -> bool {
        crate::change::hunks::is_lock_file(&self.path)
    }
}

fn visible(line: &str) -> String {
    let mut shown = text::visible(text::head(line, LINE_BYTES)).replace('\t', "    ");
    if line.len() > LINE_BYTES {
        shown += &format!("… and {} more bytes", line.len() - LINE_BYTES);
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_named_counted_and_numbered() {
        let diff = [
            "diff --git a/my file.sql b/my file.sql",
            "--- a/my file.sql\t",
            "+++ b/my file.sql\t",
            "@@ -9,2 +19,3 @@ fn a() -1 +1",
            " same",
            "--- a comment",
            "+++ more\x1b",
            "+new",
            "diff --git a/界.png b/界.png",
            "new file mode 100644",
            "Binary files /dev/null and b/界.png differ",
            "diff --git a/old b/deps/Cargo.lock",
            "rename from old",
            "rename to deps/Cargo.lock",
        ];
        let [sql, picture, lock] = &Patch::parse(&diff.join("\n")).files[..] else { panic!("not three files") };
        assert_eq!((&*sql.path, sql.added, sql.removed), ("my file.sql", 2, 1));
        let lines: Vec<_> = sql.lines[1..].iter().map(|line| (line.old, line.new, &*line.text, line.partner)).collect();
        assert_eq!(
            lines,
            [
                (Some(9), Some(19), "same", None),
                (Some(10), None, "-- a comment", Some(3)),
                (None, Some(20), "++ more\\u{1b}", Some(2)),
                (None, Some(21), "new", None)
            ]
        );
        assert!(picture.is_binary && picture.path == "界.png");
        assert!(lock.is_lock_file() && lock.remarks == ["renamed from old"]);
    }
}
