//! The inbox: all that needs a person, each with what it takes to answer.

use crate::base::text::{counted, listed};
use crate::board::block::Block;
use crate::board::inbox::{Item, Need};
use crate::board::{MissionIx, Status};
use crate::ui::App;
use crate::ui::app::{Hit, Overlay};
use crate::ui::keys::Action;
use crate::ui::widgets::{self, Lines};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

const SIDE_BY_SIDE_FROM: u16 = 110;

impl App {
    pub(in crate::ui) fn draw_inbox(&mut self, buffer: &mut Buffer, area: Rect) {
        // With nothing selected, what arrives is. An item dealt with elsewhere stays selected, and inert.
        if self.need.is_none()
            && self.in_flight.is_empty()
            && let Some(need) = self.inbox().first().map(|item| item.need)
        {
            self.select_need(need);
        }
        let (need, mut top) = (self.need, self.scroll.inbox);
        let items = self.inbox();
        let (count, at) = (items.len(), items.iter().position(|item| Some(item.need) == need));
        if count == 0 {
            self.need = None;
            if self.listing.need_count > 0 {
                let hidden = format!(
                    "What needs you is hidden by the filter. Press {} to see it.",
                    self.keys.label(Action::NextNeed)
                );
                return widgets::placard(buffer, area, vec![Line::styled(hidden, self.theme.warning())]);
            }
            let running = self.board.with_status(Status::Running).len();
            let calm = Line::from(vec![widgets::sign(Status::Done, &self.theme), "Nothing needs you.".into()]);
            let mut lines =
                vec![calm, Line::styled(format!("  {} running.", counted(running, "task")), self.theme.muted)];
            let cancelled = widgets::fit(&listed(self.board.stranding().map(|ix| self.board.name(ix)), 3), 60);
            if !cancelled.is_empty() {
                lines.push(Line::styled(format!("  Some wait for cancelled work: {cancelled}."), self.theme.warning()));
            }
            return widgets::placard(buffer, area, lines);
        }
        let is_wide = area.width >= SIDE_BY_SIDE_FROM;
        let [list, pane] = match is_wide {
            true => Layout::horizontal([Constraint::Length((area.width / 3).min(56)), Constraint::Fill(1)]).areas(area),
            false => {
                Layout::vertical([Constraint::Length(count.min((area.height / 4).into()) as u16), Constraint::Fill(1)])
                    .areas(area)
            }
        };
        let (list, height) = if is_wide { (list.inner(Margin::new(0, 1)), 3) } else { (list, 1) };
        let rows = usize::from(list.height + u16::from(is_wide)) / height;
        widgets::keep_in_view(&mut top, at, count, rows);
        let shown: Vec<Item> = items.iter().skip(top).take(rows).copied().collect();
        let chosen = at.map(|at| items[at]);
        self.scroll.inbox = top;
        for (row, item) in shown.into_iter().enumerate() {
            let place =
                Rect { y: list.y + (row * height) as u16, height: height.min(2) as u16, ..list }.intersection(list);
            self.draw_item(buffer, place, item);
        }
        match chosen.zip(at) {
            Some((item, at)) => self.draw_need(buffer, pane, item, format!("{} of {count}", at + 1)),
            None => {
                let next =
                    format!("That has been dealt with. Press {} for the next.", self.keys.label(Action::NextNeed));
                widgets::placard(buffer, pane, vec![Line::styled(next, self.theme.muted)]);
            }
        }
    }

    pub(super) fn need_status(&self, need: Need) -> Status {
        need.task()
            .map(|ix| self.board[ix].status())
            .filter(|status| *status == Status::Failed)
            .unwrap_or(Status::Blocked)
    }

    fn draw_item(&mut self, buffer: &mut Buffer, area: Rect, item: Item) {
        let (board, theme, need) = (&self.board, &self.theme, item.need);
        let (is_selected, width) = (self.need == Some(need), usize::from(area.width));
        let point = need.point(board, self.now);
        let weight = if item.holds_up > 0 { format!(" holds up {} ", item.holds_up) } else { String::new() };
        let is_marked = need.task().is_some_and(|ix| self.marked.contains(&ix));
        let mut first = Line::from(vec![
            Span::styled(if is_selected { "›" } else { " " }, theme.accent.bold()),
            if is_marked { Span::styled("■ ", theme.accent) } else { widgets::sign(self.need_status(need), theme) },
            Span::styled(widgets::fit_name(&need.name(board), width / 2), Style::new().bold()),
            Span::styled(
                format!(" {}{} ", need.headline(board), if point.is_empty() { "" } else { ":" }),
                theme.status(self.need_status(need)),
            ),
        ]);
        let (mut last, row) = if area.height > 1 { (Line::from("   "), 1) } else { (std::mem::take(&mut first), 0) };
        let room = width.saturating_sub(last.width() + weight.len());
        last.spans
            .extend([Span::raw(widgets::pad(widgets::fit(&point, room), room)), Span::styled(weight, theme.muted)]);
        widgets::put(buffer, area, 0, first);
        widgets::put(buffer, area, row, last);
        if is_selected {
            buffer.set_style(area, theme.selected);
        }
        self.hits.push((area, Hit::Need(need)));
    }

    fn draw_need(&mut self, buffer: &mut Buffer, area: Rect, item: Item, position: String) {
        let need = item.need;
        let room = usize::from(area.width).saturating_sub(position.len() + 10);
        let title = match need.task() {
            Some(ix) => self.headline(ix, room),
            None => Line::styled(
                widgets::fit(&format!("Mission {} {}", need.name(&self.board), need.headline(&self.board)), room),
                Style::new().bold(),
            ),
        };
        let inside = widgets::panel(buffer, area, title, self.theme.status(self.need_status(need)));
        widgets::put(
            buffer,
            area.inner(Margin::new(2, 0)),
            0,
            Line::from(Span::styled(format!(" {position} "), self.theme.muted)).right_aligned(),
        );
        let typed_lines = match &self.overlay {
            Some(Overlay::Prompt(prompt)) => prompt.editor.lines().len().clamp(3, 8) as u16,
            _ => 1,
        };
        // The options stay in view, however long the question.
        let options = widgets::paragraph(need.task().map(|ix| self.option_lines(ix)).unwrap_or_default());
        let option_rows = options.line_count(inside.width).min((inside.height / 3).into()) as u16;
        let [body, choices, answer] = Layout::vertical([
            Constraint::Fill(1),
            Constraint::Length(option_rows),
            Constraint::Length(typed_lines + 2),
        ])
        .areas(inside);
        options.render(choices, buffer);
        let (lines, mut scroll) = (self.need_lines(need), self.scroll.pane);
        match (need, need.task()) {
            (Need::Plan(mission), _) => self.draw_proposal(buffer, body, mission, lines, &mut scroll),
            (_, Some(ix)) => self.draw_with_log(buffer, body, lines, ix, &mut scroll),
            (_, None) => widgets::scrolled(buffer, body, lines, &mut scroll, &self.theme),
        }
        self.scroll.pane = scroll;
        match &self.overlay {
            Some(Overlay::Prompt(prompt)) if self.is_inline(prompt) => self.draw_prompt_box(buffer, answer, prompt),
            _ => self.draw_idle_box(buffer, answer, need),
        }
    }

    fn draw_idle_box(&mut self, buffer: &mut Buffer, area: Rect, need: Need) {
        let draft = self.files.draft(&crate::ui::prompt::draft_name(&self.board, need));
        let inside = widgets::panel(buffer, area, if draft.is_some() { "draft" } else { "" }, self.theme.border);
        let offers = [Action::Unblock, Action::Approve, Action::Retry]
            .into_iter()
            .filter_map(|action| Some((action, self.offer(action)?)));
        let ways: Line =
            offers.flat_map(|(action, word)| widgets::hint(self.keys.label(action), word, &self.theme)).collect();
        draft.map_or(ways, |draft| widgets::fit(&draft, inside.width.into()).into()).render(inside, buffer);
        self.hits.push((area, Hit::Action(Action::Unblock)));
    }

    fn need_lines(&self, need: Need) -> Lines {
        let (board, theme) = (&self.board, &self.theme);
        let text = need.text(board, self.now);
        let gauges =
            |gauges: Vec<_>| gauges.into_iter().map(|gauge| widgets::gauge(gauge, 20, theme)).collect::<Lines>();
        match need {
            Need::MissionBudget(ix) => [vec![text.into()], gauges(board.mission_gauges(ix, self.now))].concat(),
            Need::TaskBudget(ix) => [vec![text.into()], gauges(board.task_gauges(ix, self.now))].concat(),
            Need::Plan(ix) => {
                let outline = board
                    .proposal(ix)
                    .into_iter()
                    .take(200)
                    .map(|task| Line::from(format!("• {}", widgets::fit(&board.outline(task), 300))));
                std::iter::once(text.into()).chain(outline).collect()
            }
            Need::Task(ix) => {
                let task = &board[ix];
                let mut lines = match task.block() {
                    None => widgets::plain_lines(&text, theme.error()),
                    Some(Block::NeedsWork(findings)) => {
                        widgets::plain_lines(&findings.gate_failure().unwrap_or_default(), theme.error())
                    }
                    Some(Block::Launch(_) | Block::Breach(_)) => widgets::plain_lines(&text, Style::new()),
                    Some(_) => widgets::markdown(&text, theme),
                };

                self.product_sections(&mut lines, ix);
                let goal = task.spec.goal.as_ref().filter(|goal| **goal != text && *goal != task.title());
                self.section(
                    &mut lines,
                    "Its goal",
                    goal.map(|goal| widgets::markdown(goal, theme)).unwrap_or_default(),
                );
                lines
            }
        }
    }

    /// The proposed graph, over the list of its tasks.
    fn draw_proposal(&self, buffer: &mut Buffer, area: Rect, mission: MissionIx, lines: Lines, scroll: &mut usize) {
        let room = Rect { height: area.height - area.height.min(lines.len() as u16).min(area.height / 2), ..area };
        let used = self.draw_small_graph(buffer, room, &self.board.proposal(mission));
        widgets::scrolled(
            buffer,
            Rect { y: area.y + used, height: area.height - used, ..area },
            lines,
            scroll,
            &self.theme,
        );
    }
}
