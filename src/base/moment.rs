//! A moment in the past as a person names it, and a time as a person reads it.

use super::units::{Millis, Time};
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;

/// Within this much of the present, a time of day needs no date.
const SAME_DAY: Millis = Millis::secs(20 * 3600);
const SAME_WEEK: Millis = Millis::secs(6 * 86_400);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment {
    /// Just after the event with this sequence number.
    Event(u64),
    Time(Time),
}

/// The present, and where the person is.
#[derive(Clone)]
pub struct Calendar {
    pub now: Time,
    pub zone: TimeZone,
}

impl Calendar {
    /// A bare number is an event's.
    pub fn read_moment(&self, text: &str) -> Result<Moment, String> {
        text.trim().parse().map(Moment::Event).or_else(|_| self.read_time(text).map(Moment::Time))
    }

    /// A duration is that long ago, and a time of day is the latest that has passed.
    pub fn read_time(&self, text: &str) -> Result<Time, String> {
        let text = text.trim();
        if let Ok(span) = text.trim_end_matches("ago").parse::<Millis>() {
            return Ok(Time(self.now.0.saturating_sub(span.0)));
        }
        let local = || {
            let civil = text.parse::<DateTime>().ok().or_else(|| self.latest_at(text))?;
            self.zone.to_timestamp(civil).ok()
        };
        let stamp = text.parse::<jiff::Timestamp>().ok().or_else(local).ok_or_else(|| {
            format!("`{text}` is not a time: write it like 8h, 23:10, 2026-01-05 or \"2026-01-05 23:10\"")
        })?;
        Ok(Time(stamp.as_millisecond().max(0) as u64))
    }

    fn latest_at(&self, time_of_day: &str) -> Option<DateTime> {
        let forms = ["%H:%M:%S", "%H:%M", "%I:%M%p", "%I:%M %p", "%I%p", "%I %p"];
        let time = forms.iter().find_map(|form| jiff::civil::Time::strptime(form, time_of_day).ok())?;
        let now = self.zone.to_datetime(self.now.timestamp());
        let day: Date = if time <= now.time() { now.date() } else { now.date().yesterday().ok()? };
        Some(day.to_datetime(time))
    }

    /// `23:10`, with the day or the date if that could be in doubt.
    pub fn show(&self, time: Time) -> String {
        let form = match time.since(self.now).max(self.now.since(time)) {
            distance if distance < SAME_DAY => "%H:%M",
            distance if distance < SAME_WEEK => "%a %H:%M",
            _ => "%Y-%m-%d %H:%M",
        };
        self.format(time, form)
    }

    pub fn show_exactly(&self, time: Time) -> String {
        self.format(time, "%Y-%m-%d %H:%M:%S")
    }

    fn format(&self, time: Time, form: &str) -> String {
        self.zone.to_datetime(time.timestamp()).strftime(form).to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moment_is_read_in_every_usual_spelling() {
        let at = |text: &str| Time(text.parse::<jiff::Timestamp>().unwrap().as_millisecond() as u64);
        let calendar = Calendar { now: at("2026-01-05T07:00:00Z"), zone: TimeZone::fixed(jiff::tz::offset(1)) };
        for text in [
            "23:00",
            "23:00:00",
            "11pm",
            "11:00 PM",
            "9h",
            " 9 hours ago",
            "2026-01-04 23:00",
            "2026-01-04T22:00:00.000Z",
        ] {
            assert_eq!(calendar.read_moment(text), Ok(Moment::Time(at("2026-01-04T22:00:00Z"))), "{text}");
        }
        assert_eq!(calendar.read_time("2:30"), Ok(at("2026-01-05T01:30:00Z")));
        assert_eq!(calendar.read_time("2026-01-04"), Ok(at("2026-01-03T23:00:00Z")));
        assert_eq!(calendar.read_moment("120"), Ok(Moment::Event(120)));
        assert!(calendar.read_time("01/04/2026").unwrap_err().contains("2026-01-05"));
    }
}
