//! Work that a release left unmerged, half mended or queued opens, shows the same diff and merges.
//! `tests/boards/make-worktrees.sh` made the repositories.

use super::{merge_state, sh};
use crate::supervising::run;
use crate::support::Project;

fn kept(format: u32) -> Project {
    let project = Project::new();
    let archive = format!("{}/tests/boards/format-{format}-worktrees.tar.xz", env!("CARGO_MANIFEST_DIR"));
    sh(&project, &format!("tar --no-same-owner -C .. -xf '{archive}'"));
    for entry in std::fs::read_dir(project.path("../diffs")).unwrap().map(Result::unwrap) {
        let id = entry.file_name().into_string().unwrap();
        assert_eq!(project.ok(&["diff", &id]).stdout, std::fs::read_to_string(entry.path()).unwrap(), "{id}");
    }
    assert_eq!([merge_state(&project, "landed"), merge_state(&project, "follows")], ["merged", "unmerged"]);
    project
}

fn merge_the_rest(project: &Project) {
    project.ok(&["approve", "reviewed"]);
    project.ok(&["merge", "reviewed", "--no-squash"]);
    project.ok(&["merge", "right"]);
    project.ok(&["merge", "--mission", "plan"]);
    let contents = sh(project, "cat count child landed side joined own rest queued | xargs");
    assert_eq!(contents, "two child landed followed both both own rest queued");
    assert_eq!(sh(project, "git log --format=%s HEAD | grep -c -x Own"), "1");
    assert_eq!(sh(project, "git log --format=%s | grep 'Work of' | grep -v landed || true"), "");
    assert!(project.list().iter().all(|task| task["merge"]["state"] == "merged"));
    project.ok(&["gc", "--branches"]);
    assert_eq!(sh(project, "git branch"), "* main");
}

#[test]
fn the_work_on_a_board_of_format_1_merges() {
    let project = kept(1);
    merge_the_rest(&project);
    assert_eq!(project.read("version"), "task\n");
}

#[test]
fn the_work_on_a_board_of_format_2_is_mended_and_merges() {
    let project = kept(2);
    assert_eq!([merge_state(&project, "queued"), merge_state(&project, "mended")], ["checking", "conflict"]);
    project.ok(&["unblock", "mended", "--context", "Any"]);
    run(&project).exits(3);
    assert_eq!(sh(&project, "cat version notes queued | xargs"), "mended begun queued");
    merge_the_rest(&project);
}
