//! Who is at the other end of a connection, and holding a worker's requests to its own rights.

use super::environments::Environments;
use super::keepers::Keepers;
use super::logic::PeerId;
use crate::base::error::{Error, Result};
use crate::base::paths::BoardPaths;
use crate::base::secrets::Mask;
use crate::base::sys::{self, Process};
use crate::board::Board;
use crate::engine::command::{AttemptName, Command};
use crate::keeper::checker;
use crate::protocol::environment::Environment;
use crate::protocol::host::Request;
use std::collections::BTreeMap;
use tokio::net::unix::UCred;

/// The peers that are not the person, whatever they say.
#[derive(Default)]
pub struct Callers(BTreeMap<PeerId, AttemptName>);

impl Callers {
    pub fn admit(&mut self, peer: PeerId, credentials: UCred, keepers: &Keepers, board: &Board, paths: &BoardPaths) {
        let attempts = keepers.at_work().map(|(keeper, attempt)| (keeper, AttemptName::of(board, attempt)));
        let mut keepers = attempts.chain(checker::at_work(paths).map(|it| (it, AttemptName::NONE))).peekable();
        let pid = credentials.pid().and_then(|pid| u32::try_from(pid).ok()).filter(|&pid| pid != 0);
        let Some(pid) = pid.filter(|_| keepers.peek().is_some()) else { return };
        let is_visible = || credentials.uid() == rustix::process::geteuid().as_raw() && sys::can_list_processes();
        let name = match Process::of(pid).forebears() {
            Some(forebears) => keepers.find(|(keeper, _)| forebears.contains(keeper)).map(|(_, name)| name),
            // It has left its connection to another process, of which nothing is known.
            None => is_visible().then_some(AttemptName::NONE),
        };
        self.0.extend(name.map(|name| (peer, name)));
    }

    pub fn forget(&mut self, peer: PeerId) {
        self.0.remove(&peer);
    }

    /// `request` as it may be obeyed.
    pub fn vet(
        &self,
        peer: PeerId,
        mut request: Request,
        board: &Board,
        environments: &mut Environments,
    ) -> Result<Request> {
        if let Some(name) = self.0.get(&peer) {
            request = request.sent_by(name)?;
        }
        if let Request::Command(order) = &mut request
            && let Some(mission) = order.caller.home(board)
        {
            let mask = Mask::of(environments.of(mission).unwrap_or_else(Environment::current).variables());
            keep_secrets_out(&mut order.command, &mask)?;
        }
        Ok(request)
    }
}

fn keep_secrets_out(command: &mut Command, mask: &Mask) -> Result<()> {
    // A masked task would do something else than was asked.
    if let (Command::NewTask(_) | Command::SpawnPlan(_), Some(name)) = (&*command, mask.first_in(command)) {
        return Err(Error::bad_input(format!(
            "that has the value of the secret {name} in it, which the board would keep"
        ))
        .hint(format!("write ${name} in its place, for the task's shell to fill in")));
    }
    mask.apply(command);
    Ok(())
}
