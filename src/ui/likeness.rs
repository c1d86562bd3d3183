//! Telling like tasks by their names.

/// A name without the number that sets it apart: `align_30` and `align_ID0000031` are both `align`.
pub fn stem(name: &str) -> &str {
    let is_separator = |letter: char| " _-.#:/".contains(letter);
    let unnumbered = name.trim_end_matches(|letter: char| letter.is_ascii_digit() || is_separator(letter));
    let stem = unnumbered.strip_suffix("ID").filter(|rest| rest.ends_with(is_separator)).unwrap_or(unnumbered);
    stem.trim_end_matches(is_separator)
}

pub const UNNAMED: &str = "tasks";

/// What stands for several like tasks, of which this is the name of one.
pub fn label(name: &str) -> &str {
    Some(stem(name)).filter(|stem| stem.len() > 1).unwrap_or(UNNAMED)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_number_at_the_end_is_dropped() {
        let names = ["GATK4_APPLYBQSR_24", "mProject_ID0000001", "Shard 3", "s01", "GRID", "界-2", "12"];
        assert_eq!(names.map(stem), ["GATK4_APPLYBQSR", "mProject", "Shard", "s", "GRID", "界", ""]);
    }
}
