//! Logins in words and as JSON: their quota, their outages, and the waits that follow.

use crate::base::moment::Calendar;
use crate::base::text::gist;
use crate::base::units::{Millis, Time};
use crate::board::logins::{Outage, OutageCause, Percent, Quota, Wait};
use crate::board::{Board, TaskIx};
use extend::ext;
use serde::Serialize;

/// The header names a window from here on.
const WORTH_A_GLANCE: Percent = Percent(50);

#[derive(Serialize)]
pub struct QuotaView {
    /// The agents that have the same one share all of this.
    login: String,
    windows: Vec<WindowView>,
    /// Whether extra usage is being paid for.
    overage: bool,
    /// Nothing starts before this.
    waits_until: Option<String>,
    /// What kept its last attempt from working, until another gets through.
    outage: Option<String>,
}

#[derive(Serialize)]
struct WindowView {
    name: String,
    used_percent: Option<u32>,
    resets_at: Option<String>,
}

impl QuotaView {
    /// `None` if nothing is known of the login of `agent`.
    pub fn new(board: &Board, agent: &str, now: Time) -> Option<QuotaView> {
        let login = board.login_of(agent);
        let quota = board.quotas().get(login);
        let windows = quota.into_iter().flat_map(|quota| quota.current(now)).map(|(name, window)| WindowView {
            name: name.clone(),
            used_percent: window.used().map(|used| used.0),
            resets_at: window.resets.map(Time::rfc3339),
        });
        let view = QuotaView {
            login: login.to_owned(),
            windows: windows.collect(),
            overage: quota.is_some_and(|quota| quota.is_paying(now)),
            waits_until: board
                .wait_of(agent, false, now)
                .and_then(Wait::end)
                .filter(|end| *end > now)
                .map(Time::rfc3339),
            outage: board.present_outage(login, now).map(|outage| outage.cause.words()),
        };
        (!view.windows.is_empty() || view.outage.is_some()).then_some(view)
    }
}

/// `5-hour`, `weekly opus`
pub fn window_words(name: &str) -> String {
    name.replace("five_hour", "5-hour").replace("seven_day", "weekly").replace("_minute", "-minute").replace('_', " ")
}

/// Rounded up, so that a wait never reads as over.
pub fn time_to(until: Time, now: Time) -> String {
    Millis::secs(until.since(now).0.div_ceil(1000)).ticking()
}

#[ext(pub, name = OutageWords)]
impl OutageCause {
    fn words(&self) -> String {
        match self {
            OutageCause::Unavailable(words) => words.clone(),
            OutageCause::RateLimit => "it is rate limited".to_owned(),
            OutageCause::UsageLimit => "it is at its usage limit".to_owned(),
            OutageCause::Barred(bar) => bar.to_string(),
        }
    }
}

#[ext(pub, name = QuotaWords)]
impl Quota {
    /// `85% of its 5-hour window (resets 03:00), on paid extra usage`
    fn summary(&self, calendar: &Calendar) -> Option<String> {
        let windows = self.current(calendar.now).filter_map(|(name, window)| {
            let resets = window.resets.map(|time| format!(" (resets {})", calendar.show(time)));
            Some(format!("{} of its {} window{}", window.used()?, window_words(name), resets.unwrap_or_default()))
        });
        let paying = self.is_paying(calendar.now).then(|| "on paid extra usage".to_owned());
        Some(Vec::from_iter(windows.chain(paying)).join(", ")).filter(|words| !words.is_empty())
    }
}

#[ext(pub, name = LoginWords)]
impl Board {
    /// The board ends a usage limit only while it has a host.
    fn present_outage(&self, login: &str, now: Time) -> Option<&Outage> {
        let is_cooling = self.cooldowns().get(login).is_some_and(|delay| !delay.is_over(now));
        self.outages().get(login).filter(|outage| is_cooling || outage.cause != OutageCause::UsageLimit)
    }

    /// Each login of which something is known, with that in a line.
    fn login_lines(&self, calendar: &Calendar) -> Vec<(String, String)> {
        let logins = std::collections::BTreeSet::from_iter(self.outages().keys().chain(self.quotas().keys()));
        let line = |login: &String| {
            let outage = self.present_outage(login, calendar.now).map(|outage| match self.cooldowns().get(login) {
                Some(delay) if outage.cause == OutageCause::UsageLimit => {
                    format!("at its usage limit until {}", calendar.show(delay.until))
                }
                _ => format!(
                    "last turned away {} ({})",
                    calendar.show(outage.last_try),
                    gist(&outage.cause.words(), 120)
                ),
            });
            let quota = self.quotas().get(login).and_then(|quota| quota.summary(calendar));
            let parts = Vec::from_iter(outage.into_iter().chain(quota));
            (!parts.is_empty()).then(|| (login.clone(), parts.join("; ")))
        };
        logins.into_iter().filter_map(line).collect()
    }

    /// A few words for each login that holds up work, costs extra or is running low, each with whether it does the first two.
    fn login_signs(&self, calendar: &Calendar) -> Vec<(String, bool)> {
        let now = calendar.now;
        let cooling = self.cooldowns().iter().filter(|(_, delay)| !delay.is_over(now));
        let of_waits = cooling.map(|(login, delay)| match self.outages().get(login) {
            Some(Outage { cause: OutageCause::Unavailable(_), since, .. }) => {
                format!("{login} down {}", now.since(*since).rough())
            }
            _ => format!("{login} waits to {}", calendar.show(delay.until)),
        });
        let of_quota = |(login, quota): (&String, &Quota)| {
            let fullest = quota.current(now).filter_map(|(_, window)| Some((window.used()?, window.end()))).max()?;
            match fullest {
                _ if quota.is_paying(now) => Some((format!("{login} on extra usage"), true)),
                (used, end) => {
                    (used >= WORTH_A_GLANCE).then(|| (format!("{login} {used} to {}", calendar.show(end)), false))
                }
            }
        };
        let of_quotas = self.quotas().iter().filter(|(login, _)| !self.cooldowns().contains_key(*login));
        of_waits.map(|sign| (sign, true)).chain(of_quotas.filter_map(of_quota)).collect()
    }

    /// Why the ready task `ix` waits for its agent.
    fn wait_words(&self, ix: TaskIx, wait: Wait, now: Time) -> String {
        let agent = self[ix].worker();
        match (wait, self.outage_of(agent).map(|outage| &outage.cause)) {
            (Wait::Cooldown(delay), Some(OutageCause::UsageLimit)) => {
                format!("agent {agent} is rate limited: its usage limit resets in {}", time_to(delay.until, now))
            }
            (Wait::Cooldown(delay), Some(OutageCause::Unavailable(words))) => {
                format!(
                    "agent {agent} gets no answer: retry in {} after: {}",
                    time_to(delay.until, now),
                    gist(words, 160)
                )
            }
            (Wait::Cooldown(delay), _) => {
                format!("agent {agent} is rate limited: retry in {}", time_to(delay.until, now))
            }
            (Wait::Probe(probe), _) => {
                format!("waits while {} tries whether agent {agent} works again", self[probe].id)
            }
            (Wait::Reserve { until }, _) => {
                format!("agent {agent} keeps its reserve: the window resets in {}", time_to(until, now))
            }
            (Wait::Overage { until }, _) => {
                format!("agent {agent} may not use paid extra usage: the window resets in {}", time_to(until, now))
            }
        }
    }

    /// What a person is told of the outage that `ix` is a witness of.
    fn outage_words(&self, ix: TaskIx, now: Time) -> Option<String> {
        let (agent, outage) = self.outage_over(ix)?;
        Some(match &outage.cause {
            OutageCause::Barred(bar) => format!("{bar}\n\nIts tasks go to a fallback. To mend that, {}.", bar.cure()),
            cause => format!(
                "{agent} has had no answer for {}: {}\n\nThe board keeps trying, at no cost in attempts.",
                now.since(outage.since).rough(),
                cause.words()
            ),
        })
    }
}
