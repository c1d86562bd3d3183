//! Finding a port that is free, and that no other attempt of the board has been given.

use crate::base::paths::BoardPaths;
use crate::base::sys;
use std::fs::{self, File};
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpListener};
use std::ops::Range;
use std::path::PathBuf;

pub const VARIABLE: &str = "DAGBOARD_PORT";
/// Below the ports that the system hands out, so that no outgoing connection takes one meanwhile.
const PORTS: Range<u16> = 20_000..32_000;

/// A locked file named after the port, which holds it while nothing listens there.
pub struct PortLease {
    pub port: u16,
    path: PathBuf,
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
            is_ours.then(|| PortLease { port, path, _lock: lock }).filter(PortLease::is_free)
        })
    }

    pub fn is_free(&self) -> bool {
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
