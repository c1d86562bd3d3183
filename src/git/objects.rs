//! Reading refs and commits through one `git cat-file`, which answers in a fiftieth of the time that a new git takes.

use super::leash::{self, Tie};
use super::{Git, GitError, GitResult};
use crate::change::{CommitId, Stamp, TreeId};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};

pub struct Commit {
    pub id: CommitId,
    pub tree: TreeId,
    pub parents: Vec<CommitId>,
    /// `NAME <ADDRESS> TIME ZONE`.
    pub author: String,
    pub commit_time: i64,
    pub is_signed: bool,
    pub message: String,
}

impl Commit {
    fn parse(id: &str, bytes: &[u8]) -> Commit {
        let text = String::from_utf8_lossy(bytes);
        let (headers, message) = text.split_once("\n\n").unwrap_or((&text, ""));
        let values = |key: &'static str| headers.lines().filter_map(move |line| line.strip_prefix(key));
        let value = |key| values(key).next().unwrap_or("");
        Commit {
            id: CommitId(id.to_owned()),
            tree: TreeId(value("tree ").to_owned()),
            parents: values("parent ").map(|parent| CommitId(parent.to_owned())).collect(),
            author: value("author ").to_owned(),
            commit_time: time_of(value("committer ")),
            is_signed: values("gpgsig").next().is_some(),
            message: message.to_owned(),
        }
    }

    pub fn stamp(&self) -> Stamp {
        Stamp { author_time: time_of(&self.author), subject: self.message.lines().next().unwrap_or("").to_owned() }
    }
}

fn time_of(identity: &str) -> i64 {
    identity.rsplit(' ').nth(1).and_then(|time| time.parse().ok()).unwrap_or(0)
}

pub struct Reader {
    child: Child,
    answers: BufReader<ChildStdout>,
    _tie: Tie,
}

impl Reader {
    pub fn start(git: Git) -> GitResult<Reader> {
        let mut command = git.command(&["cat-file", "--batch"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let (mut child, tie) = leash::spawn(&mut command).map_err(GitError::CannotRun)?;
        let answers = BufReader::new(child.stdout.take().expect("it is piped"));
        Ok(Reader { child, answers, _tie: tie })
    }

    /// `None` if `name` is no commit.
    pub fn commit(&mut self, name: &str) -> GitResult<Option<Commit>> {
        if name.contains('\n') {
            return Ok(None);
        }
        self.ask(name).map_err(GitError::CannotRun)
    }

    fn ask(&mut self, name: &str) -> io::Result<Option<Commit>> {
        let questions = self.child.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        questions.write_all(format!("{name}^{{commit}}\n").as_bytes())?;
        let mut heading = String::new();
        if self.answers.read_line(&mut heading)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let [id, "commit", size] = heading.split_whitespace().collect::<Vec<_>>()[..] else { return Ok(None) };
        let size: usize = size.parse().map_err(io::Error::other)?;
        let mut bytes = vec![0; size + 1];
        self.answers.read_exact(&mut bytes)?;
        Ok(Some(Commit::parse(id, &bytes[..size])))
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        let _ = self.child.wait();
    }
}
