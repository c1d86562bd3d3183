//! The latest events of what passes the filter.

use crate::board::event::{Event, Record};
use crate::present::feed::{EventView, RecordNews};
use crate::ui::component::Scene;
use crate::ui::widgets;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

pub fn draw(buffer: &mut Buffer, area: Rect, scene: &Scene) {
    let model = scene.model;
    widgets::rule(buffer, area, "events, newest first", &model.theme);
    let is_listed = |record: &&Record| match record.event {
        Event::Task(ix, _) => model.listing.row(ix).is_some(),
        Event::Mission(ix, _) => scene.selection.filter.admits_mission(ix),
        _ => true,
    };
    for (record, row) in model.feed.iter().rev().filter(is_listed).zip(1..area.height.into()) {
        let view = EventView::new(&model.board, record);
        let mut line = Line::from(vec![
            Span::styled(format!(" {} ", model.time_of_day(record.at)), model.theme.muted),
            Span::styled(format!("{} ", widgets::fit_name(view.subject(), 32)), Style::new().bold()),
        ]);
        let sentence = widgets::fit(&view.sentence(), usize::from(area.width).saturating_sub(line.width()));
        line.push_span(Span::styled(sentence, if record.is_alert() { model.theme.warning() } else { Style::new() }));
        widgets::put(buffer, area, row, line);
    }
}
