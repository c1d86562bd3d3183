//! Finding a port that is free, and that no other attempt of the board has been given.

use crate::base::paths::BoardPaths;
use crate::base::sys;
use std::fs::{self, File};
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpListener};
use std::ops::Range;
use std::path::PathBuf;
use std::time::{Duration, Instant};

pub const VARIABLE: &str = "DAGBOARD_PORT";
/// Below the ports that the system hands out, so that no outgoing connection takes one meanwhile.
const PORTS: Range<u16> = 20_000..32_000;
/// Trying a port slows a run of very short tasks, so a recent try stands. A server takes longer than this to start anyway.
const TRUSTED_FOR: Duration = Duration::from_millis(50);

/// A locked file named after the port, which holds it while nothing listens there.
pub struct PortLease {
    pub port: u16,
    path: PathBuf,
    tried: Instant,
    _lock: File,
}

impl PortLease {
    pub fn take(paths: &BoardPaths) -> Option<PortLease> {
        let _ = fs::create_dir(paths.ports());
        // Other boards keep their own leases, and starting anywhere keeps out of their way.
        let start = (uuid::Uuid::new_v4().as_fields().0 as usize) % PORTS.len();
        PORTS.cycle().skip(start).take(PORTS.len()).find_map(|port| {
            let path = paths.ports().join(port.to_string());
            let lock = File::create(&path).ok()?;
            let is_ours = lock.try_lock().is_ok() && !sys::is_unlinked(&lock);
            is_ours.then(|| PortLease { port, path, tried: Instant::now(), _lock: lock }).filter(PortLease::is_free)
        })
    }

    /// `None` if something else now listens there.
    pub fn renew(mut self) -> Option<PortLease> {
        if self.tried.elapsed() < TRUSTED_FOR {
            return Some(self);
        }
        self.tried = Instant::now();
        self.is_free().then_some(self)
    }

    fn is_free(&self) -> bool {
        let is_taken = |address: IpAddr| {
            TcpListener::bind((address, self.port)).is_err_and(|error| error.kind() == io::ErrorKind::AddrInUse)
        };
        !is_taken(Ipv4Addr::LOCALHOST.into()) && !is_taken(Ipv6Addr::LOCALHOST.into())
    }
}

impl Drop for PortLease {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_that_was_taken_between_two_attempts_is_given_up() {
        let folder = tempfile::tempdir().unwrap();
        let paths = BoardPaths::at(folder.path().to_owned());
        paths.create().unwrap();
        let mut lease = PortLease::take(&paths).unwrap();
        let _server = TcpListener::bind((Ipv4Addr::LOCALHOST, lease.port));
        lease.tried -= TRUSTED_FOR;
        assert!(lease.renew().is_none());
    }
}
