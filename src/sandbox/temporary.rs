//! The folder that stands in for /tmp, and that holds the socket to the keeper.

use super::places::Variables;
use crate::base::sys;
use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

/// It is deleted when dropped.
pub struct PrivateFolder(PathBuf);

impl PrivateFolder {
    /// The same `owner` gets the same folder, so what a killed keeper left goes at the next attempt.
    pub fn create(project: &Path, owner: &str) -> io::Result<PrivateFolder> {
        let hashes = [project.as_os_str().as_encoded_bytes(), owner.as_bytes()].map(crc32fast::hash);
        let path = std::env::temp_dir().canonicalize()?.join(format!("dagboard-{:08x}{:08x}", hashes[0], hashes[1]));
        sys::remove_all(&path)?;
        DirBuilder::new().mode(0o700).create(&path)?;
        let folder = PrivateFolder(path);
        std::fs::create_dir(folder.temporary()).map(|()| folder)
    }

    pub fn temporary(&self) -> PathBuf {
        self.0.join("tmp")
    }

    /// It lies beside the temporary folder, where the process cannot delete it.
    pub fn socket(&self) -> PathBuf {
        self.0.join("keeper.sock")
    }

    /// Those that send programs to the temporary folder.
    pub fn variables(&self, inherited: Variables) -> [(String, String); 4] {
        let java_options = inherited("JAVA_TOOL_OPTIONS").unwrap_or_default();
        let path = self.temporary().display().to_string();
        let variables = [
            ("TMPPREFIX", format!("{path}/zsh")),
            ("JAVA_TOOL_OPTIONS", format!("-Djava.io.tmpdir=\"{path}\" {}", java_options.display())),
            ("CLAUDE_CODE_TMPDIR", path.clone()),
            ("TMPDIR", path),
        ];
        variables.map(|(name, value)| (name.to_owned(), value))
    }
}

impl Drop for PrivateFolder {
    fn drop(&mut self) {
        let _ = sys::remove_all(&self.0);
    }
}
