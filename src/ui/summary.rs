//! What the list of all projects knows of each board, and keeping that fresh.

use super::parts::need_row::NeedRow;
use crate::base::moment::Calendar;
use crate::base::paths::BoardPaths;
use crate::base::sys;
use crate::client::Client;
use crate::present::status::StatusView;
use crate::settings::check_owner;
use crate::store::journal;
use std::time::{Duration, Instant};

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// Git and the clock change what a board needs, and leave its journal as it is.
const READ_EVERY: Duration = Duration::from_secs(60);

#[derive(Clone, Default)]
pub struct Summary {
    pub rows: Vec<NeedRow>,
    /// How it stands, or why it cannot be read.
    pub line: String,
    pub is_readable: bool,
    pub lacks_host: bool,
}

impl Summary {
    fn read(paths: &BoardPaths) -> Summary {
        if !paths.exists() {
            return Summary { line: "is gone; `dagboard status --all` forgets it".to_owned(), ..Summary::default() };
        }
        let mut client = Client::new(paths);
        client.give_up_at = Some(Instant::now());
        let read =
            check_owner(&paths.dir, &paths.root).and_then(|()| Ok((client.lasting_host()?, client.open_work()?)));
        client.hang_up();
        let (host, board) = match read {
            Ok(read) => read,
            Err(error) => return Summary { line: error.sentence(), ..Summary::default() },
        };
        let calendar = Calendar { now: sys::now(), zone: jiff::tz::TimeZone::system() };
        let status = StatusView::new(String::new(), &board, host.is_some(), &calendar);
        let rows = board.inbox().into_iter().map(|item| NeedRow::of(&board, item, calendar.now)).collect();
        Summary { rows, is_readable: true, lacks_host: status.lacks_host, line: status.line }
    }

    /// Delivers one whenever the board changes, until `deliver` returns false. A board that hangs holds up no other.
    pub fn follow(paths: BoardPaths, deliver: impl Fn(Summary) -> bool + Send + 'static) {
        std::thread::spawn(move || {
            let signs = || (journal::length(&paths.journal()), paths.socket().exists());
            loop {
                let (length, began) = (signs().0, Instant::now());
                if !deliver(Summary::read(&paths)) {
                    return;
                }
                let seen = (length, signs().1);
                std::thread::sleep(LOOK_EVERY);
                while signs() == seen && began.elapsed() < READ_EVERY {
                    std::thread::sleep(LOOK_EVERY);
                }
            }
        });
    }
}
