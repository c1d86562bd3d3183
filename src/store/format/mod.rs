//! The stored forms of a board. They are apart from the working types, so that changing one of those fails to
//! compile here instead of changing what is written. A format that only adds to the one before shares its types.

pub mod convert;
pub mod v1;
pub mod v2;

/// The format that this version writes.
pub const CURRENT: u64 = 3;

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::Value;
    use std::collections::BTreeSet;
    use strum::VariantNames;

    /// Such as `task.done`, for each event of the kept board.
    fn kinds_on(board: &str) -> BTreeSet<String> {
        let path = format!("{}/tests/boards/{board}/board/journal.jsonl", env!("CARGO_MANIFEST_DIR"));
        let tag =
            |value: &Value| value.as_str().or_else(|| Some(value.as_object()?.keys().next()?)).unwrap_or("").to_owned();
        let mut kinds = BTreeSet::new();
        for line in std::fs::read_to_string(path).unwrap().lines().skip(1) {
            let commit: Value = serde_json::from_str(line).unwrap();
            for event in commit["records"].as_array().unwrap().iter().map(|record| &record["event"]) {
                let subject = tag(event);
                kinds.insert(format!("{subject}.{}", tag(&event[&subject][1])));
            }
        }
        kinds
    }

    #[test]
    fn a_kept_board_of_each_format_holds_every_kind_of_event() {
        let added_in_3 = v2::TaskEvent::VARIANTS.iter().position(|kind| *kind == "dropped").unwrap();
        let of_missions_in_2 = v2::MissionEvent::VARIANTS.split(|kind| *kind == "spending_queried").next().unwrap();
        let mut of_missions_in_1 = of_missions_in_2.to_vec();
        of_missions_in_1.retain(|kind| !["imported", "amended", "pause_explained"].contains(kind));
        let boards: [_; CURRENT as usize] = [
            ("format-1-every-event", v1::TaskEvent::VARIANTS, &of_missions_in_1[..]),
            ("format-2-every-event", &v2::TaskEvent::VARIANTS[..added_in_3], of_missions_in_2),
            ("format-3-every-event", v2::TaskEvent::VARIANTS, v2::MissionEvent::VARIANTS),
        ];
        for (board, of_tasks, of_missions) in boards {
            let every_kind: BTreeSet<String> = (of_tasks.iter().map(|kind| format!("task.{kind}")))
                .chain(of_missions.iter().map(|kind| format!("mission.{kind}")))
                .chain(["cooldown.".to_owned()])
                .collect();
            let missing = &every_kind - &kinds_on(board);
            assert!(missing.is_empty(), "{board} lacks {missing:?}: extend tests/boards/make.sh, and run it");
        }
    }
}
