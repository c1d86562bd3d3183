//! Reaching a socket whose path is longer than an address.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// The bytes that an address holds on macOS. Linux has four more.
const LONGEST: usize = 103;

/// Calls `with` on a path for the socket at `path` that fits in an address. The socket itself is always at `path`,
/// where the board's folder guards it and every process finds it, whatever its `TMPDIR`.
pub fn with_short_path<T>(path: &Path, with: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let (Some(folder), Some(name), false) = (path.parent(), path.file_name(), fits(path)) else { return with(path) };
    if !super::is_portable() {
        let folder = File::open(folder)?;
        return with(&Path::new(&format!("/proc/self/fd/{}", folder.as_raw_fd())).join(name));
    }
    // This way writes nothing, so it works on a full disk too.
    if let Some(relative) = from_current_folder(path).filter(|relative| fits(relative)) {
        return with(&relative);
    }
    let link = Link::to(folder, name.as_ref(), &std::env::temp_dir())
        .or_else(|_| Link::to(folder, name.as_ref(), Path::new("/tmp")))
        .map_err(|error| {
            let path = path.display();
            let advice = "set TMPDIR to a short path that can be written, or run this in the project's folder";
            io::Error::new(error.kind(), format!("{path} is too long for a socket ({error}); {advice}"))
        })?;
    with(&link.socket)
}

fn fits(path: &Path) -> bool {
    path.as_os_str().len() <= LONGEST
}

fn from_current_folder(path: &Path) -> Option<PathBuf> {
    // The current folder comes with its links resolved, so `..` leads to each of its ancestors.
    let here = std::env::current_dir().ok()?;
    let (steps, rest) =
        here.ancestors().enumerate().find_map(|(steps, up)| Some((steps, path.strip_prefix(up).ok()?)))?;
    Some(std::iter::repeat_n("..", steps).collect::<PathBuf>().join(rest))
}

/// A link to a socket's folder, which lasts until this is dropped.
struct Link {
    socket: PathBuf,
    /// Private, so that nobody else can point the link elsewhere.
    _holder: tempfile::TempDir,
}

impl Link {
    fn to(folder: &Path, name: &Path, within: &Path) -> io::Result<Link> {
        let holder = tempfile::Builder::new()
            .prefix("dagboard-")
            .permissions(PermissionsExt::from_mode(0o700))
            .tempdir_in(within)?;
        let link = holder.path().join("d");
        let socket = link.join(name);
        if !fits(&socket) {
            return Err(io::ErrorKind::InvalidFilename.into());
        }
        std::os::unix::fs::symlink(std::path::absolute(folder)?, link)?;
        Ok(Link { socket, _holder: holder })
    }
}
