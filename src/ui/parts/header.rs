//! The top of the screen: the views' tabs, the counts, and a banner when something is wrong.

use crate::base::text::{counted, gist};
use crate::board::away::Tally;
use crate::board::{Board, MissionIx, Status, TaskIx};
use crate::client::watch::Hosting;
use crate::present::forecast::ForecastWords;
use crate::present::logins::LoginWords;
use crate::ui::canvas::{Canvas, Clickable};
use crate::ui::component::Scene;
use crate::ui::keys::{Action, ViewId};
use crate::ui::model::Model;
use crate::ui::widgets;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

const MOST_NAMED: usize = 3;

/// Below this width only the current view's tab has its title.
const TITLES_FROM: u16 = 60;
/// The tabs after these give up their titles, the last first, to make room for the counts.
const ALWAYS_TITLED: usize = 3;

pub struct ViewTab {
    pub id: ViewId,
    pub title: &'static str,
    pub is_current: bool,
}

pub fn draw(canvas: &mut Canvas, area: Rect, scene: &Scene, tabs: impl Iterator<Item = ViewTab>) {
    let Model { theme, keys, listing, .. } = scene.model;
    let tabs: Vec<ViewTab> = tabs.collect();
    let counts = counts(scene);
    let button = |(position, tab): (usize, &ViewTab), titled: usize| {
        let style = if tab.is_current { theme.selected.patch(theme.accent).bold() } else { theme.muted };
        let title = if position < titled || tab.is_current { format!(" {}", tab.title) } else { String::new() };
        let show = Action::Show(tab.id);
        (Line::styled(format!(" {}{title} ", keys.label(show)), style), Clickable::Button(show))
    };
    let buttons = |titled| tabs.iter().enumerate().map(move |tab| button(tab, titled));
    let wanted: usize = counts.iter().map(|(count, _)| count.width() + 2).sum();
    let leaves_room =
        |titled: &usize| buttons(*titled).map(|(line, _)| line.width()).sum::<usize>() + wanted <= area.width.into();
    let titled = (ALWAYS_TITLED..=tabs.len()).rfind(leaves_room).unwrap_or(ALWAYS_TITLED);
    let is_wide = area.width >= TITLES_FROM;
    // On a phone, what needs the person counts for more than the later tabs.
    let shown = tabs.iter().enumerate().filter(|(at, tab)| is_wide || *at < ALWAYS_TITLED || tab.is_current);
    let room = canvas.buttons(area, shown.map(|tab| button(tab, if is_wide { titled } else { 0 })));

    let mut right = room.right().saturating_sub((listing.tally.needs == 0).into());
    for (count, action) in counts {
        let left = right.saturating_sub(count.width() as u16);
        if left > room.x {
            let area = Rect { x: left, width: right - left, ..room };
            if let Some(action) = action {
                canvas.clickable(area, Clickable::Button(action));
            }
            widgets::put(canvas.buffer, area, 0, count);
            right = left.saturating_sub(2);
        }
    }
}

/// The most pressing first, each with what a click on it does. They are drawn from the right.
fn counts(scene: &Scene) -> Vec<(Span<'static>, Option<Action>)> {
    let Scene { model, selection, .. } = scene;
    let Model { board, theme, listing, .. } = model;
    let mut counts = Vec::new();
    let needs = listing.tally.needs;
    if needs > 0 {
        let text = format!(" {needs} {} you ", if needs == 1 { "needs" } else { "need" });
        counts.push((Span::styled(text, theme.warning().reversed().bold()), Some(Action::NextNeed)));
    }
    if listing.tally.to_merge > 0 {
        counts.push((
            Span::styled(format!("{} to merge", listing.tally.to_merge), theme.status(Status::Done).bold()),
            Some(Action::NextNeed),
        ));
    }
    let digest = Some(Action::Show(ViewId::DIGEST));
    counts.extend(
        listing.tomorrow.clashes.as_ref().map(|it| (Span::styled(widgets::fit(it, 30), theme.error()), digest)),
    );
    let quiet = board.quiet().count();
    if quiet > 0 {
        counts.push((Span::styled(format!("{quiet} quiet"), theme.warning().bold()), Some(Action::NextNeed)));
    }
    let mut add = |text: String, style| counts.push((Span::styled(text, style), None));
    if !selection.marked.is_empty() {
        add(format!("{} marked", selection.marked.len()), theme.accent);
    }
    if !selection.filter.text.is_empty() {
        add(format!("/{}", widgets::fit(&selection.filter.text, 16)), theme.accent);
    }
    if let Some(ix) = selection.filter.mission {
        add(format!("only {}", widgets::fit(&board[ix].name, 12)), theme.accent);
    }
    let is_paused = |ix: &MissionIx| board[*ix].pause.is_some() && board[*ix].end.is_none();
    let paused = board.missions().filter(is_paused).count();
    if paused > 0 {
        add(format!("{} paused", counted(paused, "mission")), theme.warning());
    }
    let (pressing, low): (Vec<_>, Vec<_>) = board.login_signs(&model.calendar()).into_iter().partition(|(_, it)| *it);
    pressing.into_iter().for_each(|(sign, _)| add(sign, theme.warning()));
    let merging = board.merge_queue().count();
    if merging > 0 {
        add(format!("{merging} merging"), theme.status(Status::Running));
    }
    if listing.tally.running > 0 {
        add(format!("{} running", listing.tally.running), theme.status(Status::Running));
    }
    let outlook = model.outlook().filter(|_| !model.is_stopped());
    if let Some(end) = outlook.and_then(|outlook| outlook.forecast.expected_end(&model.calendar())) {
        add(end, theme.muted);
    }
    low.into_iter().for_each(|(sign, _)| add(sign, theme.muted));
    if let Tally { finished, total: total @ 1.., .. } = listing.tally {
        add(format!("{finished}/{total} finished"), theme.muted);
    }
    listing.tomorrow.together.iter().for_each(|line| add(line.clone(), theme.status(Status::Done)));
    if matches!(model.hosting, Hosting::Elsewhere(_)) {
        add("attached".to_owned(), theme.muted);
    }
    counts
}

pub fn banner(model: &Model) -> Option<Line<'static>> {
    if let Some(past) = &model.past {
        let text = format!(
            "THE PAST: {}, event {} of {} · {}",
            model.calendar().show_exactly(model.now),
            model.board.seq(),
            past.present.seq(),
            past.caption
        );
        return Some(Line::styled(format!(" {}", widgets::fit(&text, 400)), model.theme.critical.reversed().bold()));
    }
    let stopped = || {
        let key = model.keys.label(Action::Host);
        model
            .is_stopped()
            .then(|| format!("Stopped: nothing starts until you press {key}{}", what_would_start(&model.board)))
    };
    let warning = model.board.setup.trouble.clone().or_else(stopped).map(|text| (text, model.theme.warning()));
    let (text, style) = warning.or_else(|| Some((model.guide?(&model.board), model.theme.accent)))?;
    Some(Line::styled(format!(" {}", widgets::fit(&text, 400)), style.reversed()))
}

fn what_would_start(board: &Board) -> String {
    let task = |&ix: &TaskIx| {
        let spec = &board[ix].spec;
        format!("{} ({})", board[ix].id, gist(&spec.command_line().unwrap_or_else(|| spec.worker().to_owned()), 40))
    };
    let merges = board.merge_queue().map(|ix| format!("the merge of {}", board[ix].id));
    let ready = board.with_status(Status::Ready);
    let first = Vec::from_iter(ready.iter().map(task).chain(merges).take(MOST_NAMED));
    match ready.len() + board.merge_queue().count() - first.len() {
        _ if first.is_empty() => ".".to_owned(),
        0 => format!(". Next: {}", first.join(", ")),
        more => format!(". Next: {} and {more} more", first.join(", ")),
    }
}
