//! `forecast`: how far the work gets by itself, and when.

use super::args::ForecastArgs;
use super::{NO_HOST, Project, calendar, output};
use crate::base::error::Result;
use crate::base::text::counted;
use crate::base::text::shell_word;
use crate::board::Board;
use crate::board::MissionIx;
use crate::board::setup::Scope;
use crate::engine::forecast::Forecast;
use crate::engine::forecast::{Forecaster, Subject};
use crate::present::forecast::ForecastView;
use crate::present::inbox::waiting_stories;

const MOST_STOPS: usize = 20;

pub fn run(project: &mut Project, args: ForecastArgs) -> Result<()> {
    let board = project.board_for(&args.answered)?;
    let mission = args.mission.as_deref().map(|name| board.find_mission(name)).transpose()?;
    let subject = |name: &String| match (board.find(name, mission), board.mission_named(name)) {
        (Err(_), Some(mission)) => Ok(Subject::Mission(mission)),
        (found, _) => found.map(Subject::Task),
    };
    let answered: Vec<Subject> = args.answered.iter().map(subject).collect::<Result<_>>()?;
    let calendar = calendar();
    let forecaster = Forecaster::new(board.stored().clone(), board.setup.clone(), calendar.now, args.jobs.get());
    let forecast = forecaster.forecast(mission, &answered);
    if args.json.json {
        output::json(&ForecastView::new(&board, &forecast));
        return Ok(());
    }
    output::say(forecast.headline(&calendar));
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
