//! Running a program that talks to the network, and so may never end.

use super::memory_file;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::process::{Command, Output};
use std::time::{Duration, Instant};

const LOOK_AGAIN: Duration = Duration::from_millis(5);

/// Its output goes to files, so that no process that it leaves behind can keep this waiting.
pub fn output_within(command: &mut Command, input: &[u8], limit: Duration) -> io::Result<Output> {
    let (mut stdin, stdout, stderr) = (memory_file()?, memory_file()?, memory_file()?);
    stdin.write_all(input)?;
    stdin.rewind()?;
    let mut child = command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
    let began = Instant::now();
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(Output { status, stdout: all_of(stdout)?, stderr: all_of(stderr)? });
        }
        if began.elapsed() > limit {
            child.kill().and_then(|()| child.wait())?;
            return Err(io::Error::new(io::ErrorKind::TimedOut, format!("no answer in {} seconds", limit.as_secs())));
        }
        std::thread::sleep(LOOK_AGAIN);
    }
}

fn all_of(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes).map(|_| bytes)
}
