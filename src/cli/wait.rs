//! `wait`: following work that another process hosts.

use super::awaited::{Awaited, conclude};
use super::{NO_HOST, Project, output};
use crate::base::error::{Code, Result};
use crate::base::units::Millis;
use crate::board::MissionIx;
use crate::board::progress::Progress;
use crate::host::watch::{Hosting, Update, Watch};
use crate::protocol::host::Subscription;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

/// How long `wait` gives another process to take over from a host that has gone.
const HANDOVER: Duration = Duration::from_millis(1500);

pub fn run(project: &mut Project, ids: &[String], mission: Option<&str>, timeout: Option<Millis>) -> Result<Code> {
    let give_up = timeout.map(|timeout| Instant::now() + timeout.duration());
    let is_hosted = project.client.lasting_host()?.is_some();
    let mut board = project.board()?;
    let home = project.client.attempt().ok().and_then(|own| own.live_on(&board).ok()).map(|ix| board[ix].mission);
    let open: Vec<MissionIx> = board.missions().filter(|&ix| board[ix].end.is_none()).collect();
    let mut awaited = match mission {
        Some(name) => Awaited::Missions(vec![board.find_mission(name)?]),
        None if ids.is_empty() => Awaited::Missions(if open.is_empty() { board.missions().collect() } else { open }),
        None => Awaited::Tasks(ids.iter().map(|id| board.find(id, home)).collect::<Result<_>>()?, None),
    };
    let mut abandon = (!is_hosted).then(Instant::now);
    let watch = Watch::new(&project.paths, None);
    let (sender, updates) = mpsc::channel();
    if is_hosted && awaited.progress(&board) == Progress::Moving {
        watch.follow(Subscription::default(), move |update| sender.send(update).is_ok());
    }
    while is_hosted && awaited.progress(&board) == Progress::Moving {
        let deadline = give_up.into_iter().chain(abandon).min();
        match updates
            .recv_timeout(deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now())))
        {
            Ok(Update::Board(fresh, hosting)) => {
                (board, abandon) =
                    (*fresh, (hosting == Hosting::Nobody).then(|| abandon.unwrap_or(Instant::now() + HANDOVER)));
            }
            Ok(Update::Changed(records, setup)) => board.follow(&records, setup),
            Ok(Update::Broken(error)) => return Err(error),
            Ok(Update::Notice(notice)) => output::remark("warning", notice),
            Err(RecvTimeoutError::Timeout) if deadline == give_up => {
                output::remark("error", format!("still unfinished after {}", timeout.unwrap_or_default()));
                return Ok(Code::TimedOut);
            }
            Err(_) => break,
        }
    }
    let code = conclude(&board, &mut awaited);
    if code == Code::Held && abandon.is_some() {
        output::remark("note", NO_HOST);
    }
    Ok(code)
}
