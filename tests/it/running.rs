//! Running plans: dispatch, questions, retries and cancelling.

use crate::support::Project;

#[test]
fn the_headless_demo_finishes_by_itself() {
    Project::new().ok(&["demo", "--headless"]).prints("What should the release notes say?").prints("7 done");
}
