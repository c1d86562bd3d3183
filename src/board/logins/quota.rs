//! How much of a subscription's windows is used, as far as the programs have said.

use crate::base::units::{Millis, Time};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

/// How long a figure is believed whose window names no end.
const UNDATED: Millis = Millis::secs(3600);
/// After so long with no change, the pace before says nothing of the pace after.
const PAUSE: Millis = Millis::secs(3600);
/// Reset times move a little from one report to the next.
const DRIFT: Millis = Millis::secs(300);
/// Whole percents over a shorter time give no pace.
const SHORTEST_STRETCH: Millis = Millis::secs(120);

/// From 0 to 100.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Percent(pub u32);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Quota {
    /// By name, such as `five_hour`.
    pub windows: BTreeMap<String, Window>,
    /// Work goes on past a window that is used up, and is paid for.
    pub is_on_overage: bool,
    pub at: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Window {
    pub latest: Option<Reading>,
    pub resets: Option<Time>,
    /// Where the present stretch of work began.
    pub first: Option<Reading>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub used: Percent,
    pub at: Time,
}

impl Percent {
    pub const ALL: Percent = Percent(100);

    /// Rounded down, so that only a window that is used up reads 100.
    pub fn of(number: f64) -> Percent {
        Percent((number + 1e-9).clamp(0.0, 100.0) as u32)
    }

    pub fn rest(self) -> Percent {
        Percent(Percent::ALL.0.saturating_sub(self.0))
    }
}

impl Display for Percent {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", self.0)
    }
}

impl FromStr for Percent {
    type Err = String;

    fn from_str(text: &str) -> Result<Percent, String> {
        let number = text.trim().strip_suffix('%').and_then(|number| number.trim().parse().ok());
        number
            .map(Percent)
            .filter(|percent| *percent < Percent::ALL)
            .ok_or_else(|| format!("`{text}` is not a share of a window: write whole percents below 100, like \"20%\""))
    }
}

impl Window {
    pub fn new(used: Option<Percent>, resets: Option<Time>, at: Time) -> Window {
        let reading = used.map(|used| Reading { used, at });
        Window { latest: reading, resets, first: reading }
    }

    pub fn used(&self) -> Option<Percent> {
        self.latest.map(|reading| reading.used)
    }

    /// When its figure stops being true.
    pub fn end(&self) -> Time {
        self.resets.or(self.latest.map(|reading| reading.at + UNDATED)).unwrap_or_default()
    }

    /// When it will be used up at the pace of the present stretch, if that is before it resets.
    pub fn runs_out(&self, now: Time) -> Option<Time> {
        let (first, latest) = self.first.zip(self.latest)?;
        let stretch = Some(latest.at.since(first.at)).filter(|stretch| *stretch >= SHORTEST_STRETCH)?;
        let per_percent = stretch.0.checked_div(latest.used.0.saturating_sub(first.used.0).into())?;
        let due = latest.at + Millis(per_percent.saturating_mul(latest.used.rest().0.into()));
        (latest.used < Percent::ALL && now < due && due < self.end()).then_some(due)
    }

    fn followed_by(self, news: Window, now: Time) -> Window {
        let moved = self.resets.zip(news.resets).map_or(Millis::ZERO, |(old, new)| old.since(new).max(new.since(old)));
        if self.end() <= now || moved > DRIFT && news.latest.is_none() {
            return news;
        }
        let resets = if moved > DRIFT { news.resets } else { self.resets.or(news.resets) };
        match (self.latest, news.latest) {
            (Some(old), Some(new)) if new.used > old.used && new.at.since(old.at) < PAUSE => {
                Window { latest: Some(new), resets, first: self.first }
            }
            (Some(old), Some(new)) if new.used == old.used => Window { resets, ..self },
            (_, Some(_)) => Window { resets, ..news },
            // The program has let a request through, so the window is no longer used up.
            (Some(old), None) if old.used == Percent::ALL => news,
            (_, None) => Window { resets, ..self },
        }
    }
}

impl Quota {
    /// What `news` leaves out stays as it was.
    pub fn followed_by(&self, news: &Quota) -> Quota {
        let mut windows: BTreeMap<_, _> = self.current(news.at).map(|(name, window)| (name.clone(), *window)).collect();
        for (name, &window) in &news.windows {
            let known = windows.get(name).map(|known| known.followed_by(window, news.at));
            windows.insert(name.clone(), known.unwrap_or(window));
        }
        Quota { windows, ..*news }
    }

    pub fn says_the_same_as(&self, other: &Quota) -> bool {
        (&self.windows, self.is_on_overage) == (&other.windows, other.is_on_overage)
    }

    /// The windows that have not reset since.
    pub fn current(&self, now: Time) -> impl Iterator<Item = (&String, &Window)> {
        self.windows.iter().filter(move |(_, window)| window.end() > now)
    }

    /// When the last of the windows resets that have less than `least` left.
    pub fn short_until(&self, least: Percent, now: Time) -> Option<Time> {
        let short = self.current(now).filter(|(_, window)| window.used().is_some_and(|used| used.rest() < least));
        short.map(|(_, window)| window.end()).max()
    }

    pub fn used_up_until(&self, now: Time) -> Option<Time> {
        self.short_until(Percent(1), now)
    }

    pub fn is_paying(&self, now: Time) -> bool {
        self.is_on_overage && self.used_up_until(now).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn minute(number: u64) -> Time {
        Time(number * 60_000)
    }

    fn report(at: u64, used: Option<u32>, resets: u64) -> Quota {
        let window = Window::new(used.map(Percent), Some(minute(resets)), minute(at));
        Quota { windows: [("five_hour".to_owned(), window)].into(), is_on_overage: false, at: minute(at) }
    }

    fn used(quota: &Quota) -> Option<u32> {
        quota.windows["five_hour"].used().map(|percent| percent.0)
    }

    #[test]
    fn a_report_with_no_figure_keeps_the_last_until_the_window_resets() {
        let known = report(0, Some(85), 300);
        assert_eq!(used(&known.followed_by(&report(10, None, 301))), Some(85));
        assert_eq!(used(&known.followed_by(&report(310, None, 600))), None);
        assert_eq!(used(&report(0, Some(100), 300).followed_by(&report(10, None, 300))), None);
    }

    #[test]
    fn a_reserve_is_short_only_below_its_mark_and_until_the_reset() {
        assert_eq!(report(0, Some(80), 300).short_until(Percent(20), minute(1)), None);
        assert_eq!(report(0, Some(81), 300).short_until(Percent(20), minute(1)), Some(minute(300)));
        assert_eq!(report(0, Some(81), 300).short_until(Percent(20), minute(300)), None);
    }

    #[test]
    fn a_window_runs_out_at_the_pace_of_the_present_stretch() {
        let quota = report(0, Some(5), 900).followed_by(&report(200, Some(40), 900));
        assert_eq!(quota.windows["five_hour"].runs_out(minute(200)), None, "the pause says nothing of the pace");
        let quota = quota.followed_by(&report(230, Some(70), 900));
        assert_eq!(quota.windows["five_hour"].runs_out(minute(230)), Some(minute(260)));
    }
}
