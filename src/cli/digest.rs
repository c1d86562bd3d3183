//! `digest`: what happened while the person was away.

use super::args::Json;
use super::{Project, calendar, output};
use crate::base::error::{Error, Result};
use crate::base::looked;
use crate::board::away::Absence;
use crate::engine::command::Caller;
use crate::engine::forecast::Forecaster;
use crate::present::digest::{Digest, Entry, Line};
use crate::store::{journal, shelf};
use crate::ui::fit;
use std::io::IsTerminal;
use unicode_width::UnicodeWidthStr;

/// The size of the page where it is not printed to a terminal.
const PLAIN_SIZE: (usize, usize) = (80, 24);

pub fn run(project: &mut Project, since: Option<&str>, json: Json) -> Result<()> {
    let calendar = calendar();
    let chosen = since.map(|text| calendar.read_time(text)).transpose().map_err(Error::bad_input)?;
    if let Some(time) = chosen.filter(|&time| time > calendar.now) {
        return Err(Error::bad_input(format!("{} is in the future", calendar.show_exactly(time)))
            .hint("give a time that has passed"));
    }
    let mut board = project.open_work()?;
    let paths = &project.paths;
    let since = chosen.or(looked::read(paths)).or(board.start_of_current_work()).unwrap_or(calendar.now);
    let records = journal::since(&paths.journal(), since, board.seq()).map_err(|error| paths.unusable(error))?;
    shelf::answer(paths, &mut board, |board| board.has_subjects_of(&records))?;
    let outlook = Forecaster::of(&board, calendar.now).outlook();
    let digest = Digest {
        board: &board,
        absence: &Absence::of(&board, &records, since, calendar.now),
        inbox: &board.inbox(),
        outlook: Some(&outlook),
        calendar: &calendar,
    };
    if json.json {
        output::json(&digest.view());
        return Ok(());
    }
    let terminal = rustix::termios::tcgetwinsize(std::io::stdout()).ok().filter(|size| size.ws_col > 0);
    let (columns, rows) = terminal.map_or(PLAIN_SIZE, |size| (size.ws_col.into(), size.ws_row.into()));
    // The last row is for the prompt.
    print(&digest.page(rows.max(PLAIN_SIZE.1) - 1), columns);
    // A script that reads the digest must not use it up for the person.
    if std::io::stdout().is_terminal() && project.client.caller == Caller::Person {
        looked::write(paths, calendar.now);
    }
    Ok(())
}

fn print(page: &[Line], columns: usize) {
    let name_width = Line::widest_name(page).min(columns / 4);
    for line in page {
        output::say(match line {
            Line::Title(text) | Line::Heading(text) => fit(text, columns),
            Line::Blank => String::new(),
            Line::Sentence(text) => format!("  {}", fit(text, columns.saturating_sub(2))),
            Line::Entry(Entry { name, text, aside, .. }) => {
                let room = columns.saturating_sub(name_width + aside.width() + 6);
                let padded = |text: &str, width: usize| {
                    let text = fit(text, width);
                    format!("{text}{}", " ".repeat(width - text.width()))
                };
                format!("  {}  {}  {aside}", padded(name, name_width), padded(text, room)).trim_end().to_owned()
            }
        });
    }
}
