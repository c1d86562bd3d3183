//! The overlays that ask one thing or say one thing: cancel, approve, quit, notices and help.

use super::App;
use super::keys::KeyScope;
use super::widgets::{self, Lines};
use crate::base::text::counted;
use crate::board::graph::reach;
use crate::board::{MissionIx, Status, TaskIx};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

const LISTED: usize = 5;
/// Two of these fit in 80 columns.
const HELP_COLUMN: u16 = 38;

/// What a cancel is about. It is fixed when the question is put.
pub enum CancelDialog {
    Tasks(Vec<TaskIx>),
    Mission(MissionIx),
}

impl App {
    fn dialog(&self, buffer: &mut Buffer, area: Rect, title: &str, style: Style, lines: Lines) {
        let widest = lines.iter().map(Line::width).max().unwrap_or(0).clamp(44, 110) as u16;
        let (width, paragraph) = ((widest + 4).min(area.width), widgets::paragraph(lines));
        let frame = widgets::centred(area, width, paragraph.line_count(width.saturating_sub(4)) + 2);
        paragraph.render(widgets::panel(buffer, frame, Span::styled(title.to_owned(), style.bold()), style), buffer);
    }

    fn task_lines(&self, heading: String, tasks: &[TaskIx]) -> Lines {
        let line = |&ix: &TaskIx| {
            let (name, title) = (self.board.name(ix), self.board[ix].title());
            let title =
                if title == self.board[ix].id { String::new() } else { format!("  {}", widgets::fit(title, 36)) };
            let sign = widgets::sign(self.board[ix].status(), &self.theme);
            Line::from(vec![
                "  ".into(),
                sign,
                widgets::fit_name(&name, 32).into(),
                Span::styled(title, self.theme.muted),
            ])
        };
        let more = (tasks.len() > LISTED)
            .then(|| Line::styled(format!("  and {} more", tasks.len() - LISTED), self.theme.muted));
        [Line::from(heading)]
            .into_iter()
            .chain(tasks.iter().take(LISTED).map(line))
            .chain(more)
            .chain([Line::default()])
            .collect()
    }

    pub(super) fn draw_cancel(&self, buffer: &mut Buffer, area: Rect, doomed: &CancelDialog) {
        let board = &self.board;
        let is_open = |ix: &TaskIx| !board[*ix].status().is_finished();
        let mut choices = vec![("y", "cancel"), ("Esc", "keep")];
        let mut lines = match doomed {
            CancelDialog::Mission(ix) => {
                let open: Vec<TaskIx> = board.members(*ix).iter().copied().filter(is_open).collect();
                self.task_lines(
                    format!(
                        "Cancel mission {} and its {}?",
                        widgets::fit(&board[*ix].name, 30),
                        counted(open.len(), "unfinished task")
                    ),
                    &open,
                )
            }
            CancelDialog::Tasks(tasks) => {
                let is_running = tasks.iter().any(|&ix| board[ix].status() == Status::Running);
                let which =
                    if tasks.len() == 1 { "this task".to_owned() } else { format!("these {} tasks", tasks.len()) };
                let mut lines = self.task_lines(
                    format!("Cancel {which}{}?", if is_running { " and end its processes" } else { "" }),
                    tasks,
                );
                let spawned: Vec<TaskIx> = reach(tasks.iter().copied(), |ix| board.spawned(ix).iter().copied())
                    .into_iter()
                    .filter(is_open)
                    .collect();
                if !spawned.is_empty() {
                    lines.extend(self.task_lines("What it spawned is cancelled too:".to_owned(), &spawned));
                }
                match &board.dependents(tasks)[..] {
                    [] => lines.extend([Line::styled("Nothing depends on it.", self.theme.muted), Line::default()]),
                    waiting => {
                        lines.extend(self.task_lines(
                            format!("{} would be left waiting:", counted(waiting.len(), "dependent task")),
                            waiting,
                        ));
                        choices.insert(1, ("a", "cancel with all dependents"));
                    }
                }
                lines
            }
        };
        lines.push(widgets::hints(&choices, &self.theme));
        self.dialog(buffer, area, "Cancel", self.theme.error(), lines);
    }

    pub(super) fn draw_approval(&self, buffer: &mut Buffer, area: Rect, reviews: &[(TaskIx, u64)]) {
        let tasks: Vec<TaskIx> = reviews.iter().map(|(ix, _)| *ix).collect();
        let mut lines = self.task_lines(format!("Approve the work of {}?", counted(tasks.len(), "task")), &tasks);
        lines.push(widgets::hints(&[("y", "approve"), ("Esc", "go back")], &self.theme));
        self.dialog(buffer, area, "Approve", self.theme.warning(), lines);
    }

    pub(super) fn draw_quit(&self, buffer: &mut Buffer, area: Rect) {
        let count = |status| self.board.with_status(status).len();
        let lines = vec![
            Line::from(format!(
                "Work is in flight: {} running, {} ready.",
                count(Status::Running),
                count(Status::Ready)
            )),
            Line::default(),
            widgets::hints(&[("b  ", "go on in the background")], &self.theme),
            widgets::hints(&[("s  ", "stop the work; it starts again next time")], &self.theme),
            widgets::hints(&[("Esc", "stay")], &self.theme),
        ];
        self.dialog(buffer, area, "Quit", self.theme.warning(), lines);
    }

    pub(super) fn draw_notice(&self, buffer: &mut Buffer, area: Rect, notice: &str) {
        let mut lines = widgets::plain_lines(notice, Style::new());
        lines.extend([Line::default(), widgets::hints(&[("any key", "go on")], &self.theme)]);
        self.dialog(buffer, area, "Notice", self.theme.warning(), lines);
    }

    pub(super) fn draw_help(&self, buffer: &mut Buffer, area: Rect, scroll: &mut usize) {
        let theme = &self.theme;
        let mut lines = Lines::new();
        for (place, heading) in
            [(KeyScope::Anywhere, "Anywhere"), (KeyScope::Graph, "In the graph"), (KeyScope::Detail, "In the detail")]
        {
            lines.push(Line::styled(heading, Style::new().bold()));
            for binding in self
                .keys
                .bindings
                .iter()
                .filter(|binding| binding.scope == place && !binding.help.is_empty() && !binding.keys.is_empty())
            {
                let keys = binding.keys.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ");
                lines.push(Line::from(vec![
                    Span::styled(widgets::pad(keys, 12), theme.accent.bold()),
                    binding.help.into(),
                ]));
            }
            lines.push(Line::default());
        }
        lines.push(Line::styled("Signs", Style::new().bold()));
        for statuses in Status::ALL.chunks(3) {
            lines.push(
                statuses
                    .iter()
                    .flat_map(|&status| [widgets::sign(status, theme), format!("{status}  ").into()])
                    .collect(),
            );
        }
        let columns = usize::from((area.width.saturating_sub(4) / HELP_COLUMN).clamp(1, 3));
        let rows = lines.len().div_ceil(columns);
        let frame = widgets::centred(area, HELP_COLUMN * columns as u16 + 4, rows + 2);
        let inside = widgets::panel(buffer, frame, Span::styled("Help: keys", theme.accent.bold()), theme.accent);
        let areas = Layout::horizontal(vec![Constraint::Fill(1); columns]).split(inside);
        for (column, area) in lines.chunks(rows).zip(areas.iter()) {
            let padded = column.iter().cloned().chain(std::iter::repeat(Line::default())).take(rows).collect();
            widgets::scrolled(buffer, *area, padded, scroll, theme);
        }
    }
}
