//! Instants, durations, counts and dollars, as people write and read them.

use serde::{Deserialize, Serialize};
use std::fmt::{self, Display};
use std::ops::{Add, AddAssign};
use std::str::FromStr;
use std::time::Duration;

/// Milliseconds since the Unix epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Time(pub u64);

impl Time {
    /// Zero if the clock went backward.
    pub fn since(self, earlier: Time) -> Millis {
        Millis(self.0.saturating_sub(earlier.0))
    }

    pub fn timestamp(self) -> jiff::Timestamp {
        let millis = i64::try_from(self.0).unwrap_or(i64::MAX);
        jiff::Timestamp::from_millisecond(millis).unwrap_or(jiff::Timestamp::MAX)
    }

    pub fn rfc3339(self) -> String {
        format!("{:.3}", self.timestamp())
    }
}

impl Add<Millis> for Time {
    type Output = Time;
    fn add(self, span: Millis) -> Time {
        Time(self.0.saturating_add(span.0))
    }
}

/// How far the clock has jumped, in milliseconds: forward if it is positive. A machine's sleep is such a jump.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skew(pub i64);

impl Skew {
    pub fn size(self) -> Millis {
        Millis(self.0.unsigned_abs())
    }

    /// Anything less may be no more than the drift between two clocks.
    pub fn is_jump(self) -> bool {
        self.size() >= Millis::secs(1)
    }

    pub fn beyond(self, known: Skew) -> Skew {
        Skew(self.0.saturating_sub(known.0))
    }
}

impl AddAssign for Skew {
    fn add_assign(&mut self, other: Skew) {
        self.0 = self.0.saturating_add(other.0);
    }
}

impl Add<Skew> for Time {
    type Output = Time;
    fn add(self, jump: Skew) -> Time {
        Time(self.0.saturating_add_signed(jump.0))
    }
}

/// A duration in milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Millis(pub u64);

const TIME_UNITS: [(&[&str], u64); 5] = [
    (&["d", "day", "days"], 86_400_000),
    (&["h", "hr", "hrs", "hour", "hours"], 3_600_000),
    (&["m", "min", "mins", "minute", "minutes"], 60_000),
    (&["s", "sec", "secs", "second", "seconds"], 1000),
    (&["ms", "msec", "millis", "millisecond", "milliseconds"], 1),
];

impl Millis {
    pub const ZERO: Millis = Millis(0);
    /// Longer than anything waits, and short enough to add to any clock.
    const LONGEST: Millis = Millis(36_500 * 86_400_000);

    pub const fn secs(seconds: u64) -> Millis {
        Millis(seconds * 1000)
    }

    pub fn duration(self) -> Duration {
        Duration::from_millis(self.min(Self::LONGEST).0)
    }

    pub fn as_secs_f64(self) -> f64 {
        self.0 as f64 / 1000.0
    }

    /// The two largest units, for a glance: `4.2s`, `3m05s`, `2h10m`.
    pub fn rough(self) -> String {
        match self.0 / 1000 {
            0 => format!("{}ms", self.0),
            1..10 if self.0 % 1000 >= 100 => format!("{}.{}s", self.0 / 1000, self.0 % 1000 / 100),
            _ => self.ticking(),
        }
    }

    /// Like [`Span::rough`] in whole seconds, for a clock that is still running.
    pub fn ticking(self) -> String {
        match self.0 / 1000 {
            s @ ..60 => format!("{s}s"),
            s @ ..3600 => format!("{}m{:02}s", s / 60, s % 60),
            s @ ..86_400 => format!("{}h{:02}m", s / 3600, s % 3600 / 60),
            s => format!("{}d{:02}h", s / 86_400, s % 86_400 / 3600),
        }
    }
}

impl Add for Millis {
    type Output = Millis;
    fn add(self, other: Millis) -> Millis {
        Millis(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Millis {
    fn add_assign(&mut self, other: Millis) {
        *self = *self + other;
    }
}

/// Exact, and parses back to the same span.
impl Display for Millis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == 0 {
            return f.write_str("0s");
        }
        let mut rest = self.0;
        for (names, size) in TIME_UNITS {
            if rest >= size {
                write!(f, "{}{}", rest / size, names[0])?;
                rest %= size;
            }
        }
        Ok(())
    }
}

impl FromStr for Millis {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.trim().to_lowercase();
        let millis = decimal(&lower).map(|seconds| seconds * 1000.0).or_else(|| sum_of_units(&lower));
        match millis {
            Some(millis) if millis <= Self::LONGEST.0 as f64 => Ok(Millis(millis.round() as u64)),
            Some(_) => Err(format!("`{text}` is over the limit of 100 years")),
            None => Err(format!("`{text}` is not a duration: write it like 500ms, 30s or 1h30m")),
        }
    }
}

fn sum_of_units(mut rest: &str) -> Option<f64> {
    let mut total = None;
    while !rest.is_empty() {
        let (number, tail) = rest.split_at(rest.find(char::is_alphabetic)?);
        let (unit, tail) = tail.split_at(tail.find(|c: char| !c.is_alphabetic()).unwrap_or(tail.len()));
        let (_, size) = TIME_UNITS.iter().find(|(names, _)| names.contains(&unit))?;
        total = Some(total.unwrap_or(0.0) + decimal(number.trim())? * *size as f64);
        rest = tail.trim_start_matches([' ', ',']);
    }
    total
}

/// A non-negative number. A separator counts only between groups of three digits, so that
/// `1,5` is refused instead of being read as fifteen.
fn decimal(text: &str) -> Option<f64> {
    let text = text.strip_prefix('+').unwrap_or(text);
    let (whole, fraction) = text.split_at(text.find(['.', 'e']).unwrap_or(text.len()));
    let groups: Vec<&str> = whole.split([',', '_', ' ', '\'', '\u{a0}', '\u{202f}']).collect();
    let grouped = groups.len() == 1
        || (1..=3).contains(&groups[0].len())
            && !groups[0].starts_with('0')
            && groups[1..].iter().all(|g| g.len() == 3);
    let digits = groups.concat();
    if !grouped || !digits.bytes().all(|b| b.is_ascii_digit()) {
        return None;
    }
    (digits + fraction).parse().ok().filter(|n: &f64| n.is_finite())
}

/// Reads `2000`, `2,000`, `500k` or `1.5M`.
pub fn parse_count(text: &str) -> Result<u64, String> {
    let lower = text.trim().to_lowercase();
    let (number, scale) = [('k', 1e3), ('m', 1e6), ('b', 1e9)]
        .into_iter()
        .find_map(|(suffix, scale)| Some((lower.strip_suffix(suffix)?.trim_end(), scale)))
        .unwrap_or((&lower, 1.0));
    if scale == 1.0 && number.split_once('.').is_some_and(|(_, fraction)| fraction.len() == 3) {
        return Err(format!("`{text}` could be a fraction or thousands: write it without the dot"));
    }
    decimal(number)
        .map(|n| n * scale)
        .filter(|n| (n - n.round()).abs() < 1e-6 && *n < 9e15)
        .map(|n| n.round() as u64)
        .ok_or_else(|| format!("`{text}` is not a count: write a whole number like 2000, 500k or 1.5M"))
}

/// `950`, `12.3k`, `1.5M`.
pub fn short_count(count: u64) -> String {
    let (scaled, suffix) = match count {
        ..10_000 => return count.to_string(),
        10_000..999_950 => (count as f64 / 1e3, "k"),
        _ => (count as f64 / 1e6, "M"),
    };
    format!("{}{suffix}", format!("{scaled:.1}").trim_end_matches(".0"))
}

/// Millionths of a US dollar, so that sums are exact.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cost(pub u64);

impl Cost {
    pub fn from_dollars(dollars: f64) -> Cost {
        Cost((dollars * 1e6).round() as u64)
    }

    pub fn dollars(self) -> f64 {
        self.0 as f64 / 1e6
    }
}

/// Rounded for reading; `{:#}` is exact.
impl Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if f.alternate() {
            return write!(f, "{}", self.dollars());
        }
        let digits = if (1..10_000).contains(&self.0) { 4 } else { 2 };
        write!(f, "${:.digits$}", self.dollars())
    }
}

impl FromStr for Cost {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.to_lowercase().replace("usd", "");
        decimal(lower.trim().trim_matches('$').trim())
            .map(Cost::from_dollars)
            .ok_or_else(|| format!("`{text}` is not a cost: write US dollars like 5 or 0.25"))
    }
}

/// A wait that also ends if the clock is set back past its start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delay {
    pub from: Time,
    pub until: Time,
}

impl Delay {
    pub fn is_over(self, now: Time) -> bool {
        now >= self.until || now < self.from
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_in_the_usual_spellings() {
        for (text, millis) in [
            ("90", 90_000),
            ("90 s", 90_000),
            ("5 Min", 300_000),
            ("1h30m", 5_400_000),
            ("1.5h", 5_400_000),
            ("0.25", 250),
        ] {
            assert_eq!(text.parse(), Ok(Millis(millis)), "{text}");
        }
        for text in ["", "-1", "soon", "1h30", "1,5s", "5 months", "1e400", "nan", "inf"] {
            assert!(text.parse::<Millis>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_printed_duration_parses_back() {
        for millis in [0, 1, 999, 61_001, 86_400_000, 90_061_001] {
            assert_eq!(Millis(millis).to_string().parse(), Ok(Millis(millis)));
        }
    }

    #[test]
    fn counts_refuse_what_is_ambiguous() {
        for (text, count) in [("2,000", 2000), ("500k", 500_000), ("1.5M", 1_500_000), ("3.0", 3), ("1e3", 1000)] {
            assert_eq!(parse_count(text), Ok(count), "{text}");
        }
        for text in ["1,5", "2.000", "2.5", "-3", "k"] {
            assert!(parse_count(text).is_err(), "{text}");
        }
    }
}
