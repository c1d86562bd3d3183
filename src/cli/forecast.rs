//! `forecast`: how far the work gets by itself, and when.

use super::args::ForecastArgs;
use super::{NO_HOST, Project, Refusal, calendar, output};
use crate::base::error::Result;
use crate::base::text::{counted, shell_word};
use crate::board::setup::Scope;
use crate::board::{Board, MissionIx};
use crate::engine::forecast::{Forecast, Forecaster, Subject};
use crate::present::forecast::{ForecastView, ForecastWords, StopWords};
use crate::present::inbox::waiting_stories;
use crate::store::shelf;

const MOST_STOPS: usize = 20;

pub fn run(project: &mut Project, args: ForecastArgs) -> Result<()> {
    let (mut board, mission) =
        project.look_up(|board| args.mission.as_ref().map(|name| board.find_mission(name)).transpose())?;
    let subject = |board: &Board, name: &String| match board.find(name, mission) {
        Err(Refusal::Error(_)) if board.is_mission_name(name) => board.find_mission(name).map(Subject::Mission),
        found => found.map(Subject::Task),
    };
    let subjects = |board: &Board| args.answered.iter().map(|name| subject(board, name)).collect::<Result<Vec<_>, _>>();
    let answered = shelf::answer(&project.paths, &mut board, subjects)?;
    let calendar = calendar();
    let forecaster = Forecaster::new(board.stored().clone(), board.setup.clone(), calendar.now, args.jobs.get());
    let forecast = forecaster.forecast(mission, &answered);
    if args.json.json {
        output::json(&ForecastView::new(&board, &forecast));
        return Ok(());
    }
    output::say(forecast.headline(&calendar));
    forecast.shortage_words(&calendar).iter().for_each(output::say);
    forecast.caveats(&board).iter().for_each(output::say);
    if !forecast.stops.is_empty() {
        output::say("\nIt stops for you at:");
    }
    for stop in forecast.stops.iter().take(MOST_STOPS) {
        output::say(format!("  {}  {}", stop.need.name(&board), stop.summary(&board, &calendar)));
    }
    if forecast.stops.len() > MOST_STOPS {
        output::say(format!("  and {}", counted(forecast.stops.len() - MOST_STOPS, "other")));
    }
    advise(&board, &forecast, mission, &answered);
    Ok(())
}

fn advise(board: &Board, forecast: &Forecast, mission: Option<MissionIx>, answered: &[Subject]) {
    let mut ahead = forecast.stops.iter().filter_map(|stop| stop.need.task());
    if let Some(ix) = ahead.find(|&ix| board.known_question(ix).is_some()) {
        output::say(format!(
            "\nTo answer ahead:\n  $ dagboard unblock {} --context \"ANSWER\"",
            shell_word(&board.name(ix))
        ));
    }
    let is_wanted =
        |ix: &MissionIx| mission.is_none_or(|only| only == *ix) && !answered.contains(&Subject::Mission(*ix));
    for story in board.missions().filter(is_wanted).flat_map(|ix| waiting_stories(board, ix)) {
        output::say(format!("\n{story}"));
    }
    if forecast.runs > 0 && board.setup.scope == Scope::Nothing {
        output::remark("note", NO_HOST);
    }
}
