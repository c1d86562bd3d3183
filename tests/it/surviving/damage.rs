//! Damage to the board's files.

use super::setting;
use crate::running::{HELD, events, files_under, planned};
use crate::support::{Project, Ran, signal};
use rustix::process::Signal;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

const JOURNAL: &str = ".dagboard/journal.jsonl";
const HISTORY: &str = ".dagboard/store/history.jsonl";
const SLED: &str = ".dagboard/store/state/db";

type Files = BTreeMap<PathBuf, Vec<u8>>;

/// A closed board with some history, and its tasks.
fn lived_in() -> (Project, Vec<Value>) {
    let project = planned(json!([{"id": "a", "run": "echo one"}, {"id": "q", "ask": "Well?", "parents": ["a"]}]));
    project.run(&["run", "plan.yaml"]).exits(3);
    project.ok(&["add", "--id", "b", "--ask", "And?"]);
    project.ok(&["unblock", "q", "--context", "yes"]);
    let tasks = project.list();
    (project, tasks)
}

fn files(project: &Project) -> Files {
    files_under(&project.path(".dagboard")).into_iter().map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

fn restore(project: &Project, files: &Files) {
    fs::remove_dir_all(project.path(".dagboard")).unwrap();
    files.iter().for_each(|(path, bytes)| project.write(path.to_str().unwrap(), bytes));
}

fn spoil(project: &Project, name: &str, how: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(project.path(name)).unwrap();
    how(&mut bytes);
    project.write(name, bytes);
}

/// Flips a bit in the middle of line `number`, counted from 0.
fn flip_line(bytes: &mut [u8], number: usize) {
    let line = bytes.split_mut(|&byte| byte == b'\n').nth(number).unwrap();
    line[line.len() / 2] ^= 1;
}

fn set_aside(project: &Project) -> usize {
    let names = fs::read_dir(project.path(".dagboard")).unwrap().map(|entry| entry.unwrap().file_name());
    names.filter(|name| name.to_string_lossy().contains("damaged")).count()
}

#[track_caller]
fn opens_whole(project: &Project, tasks: &[Value]) -> Ran {
    let ran = project.ok(&["list", "--json"]);
    assert_eq!(ran.json().as_array().unwrap(), tasks);
    ran
}

#[test]
fn damage_to_either_copy_is_mended_and_told_once() {
    let (project, tasks) = lived_in();
    let (sound, history) = (files(&project), events(&project, &[]));
    let damages: [fn(&mut Vec<u8>); 3] = [
        |bytes| bytes.truncate(bytes.len().min(2000) / 2),
        |bytes| bytes.clear(),
        |bytes| bytes.iter_mut().skip(100).step_by(499).for_each(|byte| *byte ^= 4),
    ];
    for name in [JOURNAL, HISTORY] {
        for damage in damages {
            restore(&project, &sound);
            spoil(&project, name, damage);
            let ran = opens_whole(&project, &tasks).complains("nothing was lost");
            assert_eq!(ran.stderr.lines().count(), 1, "{name}: {ran:?}");
            assert_eq!(opens_whole(&project, &tasks).stderr, "");
            assert_eq!((set_aside(&project), &events(&project, &[])), (1, &history));
        }
    }
    (0..100).for_each(|_| assert_eq!(opens_whole(&project, &tasks).stderr, ""));
    assert_eq!(set_aside(&project), 1);
}

#[test]
fn whatever_is_wrong_with_sled_the_state_is_rebuilt_and_the_journal_can_be_mended() {
    let (project, tasks) = lived_in();
    let sound = files(&project);
    let faults: [&dyn Fn(); 4] = [
        &|| spoil(&project, SLED, Vec::clear),
        &|| spoil(&project, SLED, |bytes| bytes.iter_mut().step_by(99).for_each(|byte| *byte ^= 4)),
        &|| spoil(&project, ".dagboard/store/state/conf", |bytes| bytes.truncate(bytes.len() - 4)),
        &|| project.write(".dagboard/store/state/snap.00000000FFFFFFFF.generating", ""),
    ];
    for fault in faults {
        restore(&project, &sound);
        fault();
        assert_eq!((opens_whole(&project, &tasks).stderr.as_str(), set_aside(&project)), ("", 0));
        restore(&project, &sound);
        fault();
        spoil(&project, JOURNAL, |bytes| flip_line(bytes, 1));
        opens_whole(&project, &tasks).complains("rebuilt from the store");
    }
}

#[test]
fn a_missing_copy_is_rebuilt_from_the_other() {
    let (project, tasks) = lived_in();
    fs::remove_file(project.path(JOURNAL)).unwrap();
    opens_whole(&project, &tasks).complains("rebuilt from the store");
    fs::remove_dir_all(project.path(".dagboard/store")).unwrap();
    opens_whole(&project, &tasks).complains("rebuilt from the journal");
    fs::remove_dir_all(project.path(".dagboard/store")).unwrap();
    fs::remove_file(project.path(JOURNAL)).unwrap();
    project.run(&["list"]).exits(4);
}

#[test]
fn random_damage_to_the_store_never_shows_as_more_than_a_warning() {
    let (project, tasks) = lived_in();
    let sound = files(&project);
    let targets: Vec<_> = files_under(&project.path(".dagboard/store"));
    for seed in 0..setting("DAGBOARD_DAMAGE_ROUNDS", 16) {
        let (mut random, target) = (fastrand::Rng::with_seed(seed as u64), &targets[seed % targets.len()]);
        restore(&project, &sound);
        spoil(&project, target.to_str().unwrap(), |bytes| {
            let used = bytes.iter().rposition(|&byte| byte != 0).unwrap_or(0);
            let at = random.usize(..=used);
            match random.u8(..3) {
                0 => bytes[at] ^= 1 << random.u8(..8),
                1 => bytes[at..].iter_mut().take(64).for_each(|byte| *byte = 0xff),
                _ => bytes.truncate(at),
            }
        });
        // A host that was killed leaves no seal for its last writes.
        if random.bool() {
            fs::remove_file(project.path(".dagboard/seal.json")).unwrap();
        }
        let stderr = opens_whole(&project, &tasks).stderr;
        assert!(stderr.lines().count() <= 1 && !stderr.contains("panicked"), "seed {seed}, {target:?}: {stderr}");
        assert_eq!(opens_whole(&project, &tasks).stderr, "", "seed {seed}, {target:?}");
    }
}

#[test]
fn damage_to_both_copies_is_refused_untouched_until_it_is_salvaged() {
    let (project, tasks) = lived_in();
    spoil(&project, JOURNAL, |bytes| flip_line(bytes, 1));
    spoil(&project, HISTORY, |bytes| flip_line(bytes, 2));
    let before = files(&project);
    for verb in [&["list"][..], &["add", "--", "true"], &["run", "plan.yaml"], &["serve"]] {
        project.run(verb).exits(4).complains("both copies").complains("doctor --salvage");
    }
    assert!(files(&project) == before);
    project.run(&["doctor"]).exits(4);
    project.ok(&["doctor", "--salvage"]);
    assert_eq!(opens_whole(&project, &tasks).stderr, "");
    assert_eq!(set_aside(&project), 2);
}

#[test]
fn salvage_keeps_what_comes_before_a_commit_that_both_copies_lost() {
    let (project, _) = lived_in();
    let last = project.read(JOURNAL).lines().count() - 1;
    [JOURNAL, HISTORY].iter().for_each(|name| spoil(&project, name, |bytes| flip_line(bytes, last)));
    project.run(&["list"]).exits(4);
    project.ok(&["doctor", "--salvage"]).complains("kept");
    assert_eq!(project.show("q")["status"], "blocked");
    project.ok(&["unblock", "q"]);
}

#[test]
fn a_journal_cut_anywhere_in_its_last_commits_opens_to_a_whole_command() {
    let project = Project::new();
    let mut stages = Vec::new();
    for verb in [&["add", "--id", "a", "--ask", "?"][..], &["add", "--id", "b", "--ask", "?"], &["cancel", "a", "b"]] {
        project.ok(verb);
        stages.push((files(&project), project.read(JOURNAL).len(), project.list()));
    }
    let (journal, (earlier, first, _)) = (project.read(JOURNAL), &stages[0]);
    let stride = setting("DAGBOARD_CUT_STRIDE", 101);
    let is_tried = |cut: &usize| cut.is_multiple_of(stride) || stages.iter().any(|(_, end, _)| cut.abs_diff(*end) <= 1);
    for cut in (*first..=journal.len()).filter(is_tried) {
        // As after a power cut: only the journal has any of the later commits.
        restore(&project, earlier);
        project.write(JOURNAL, &journal[..cut]);
        let (_, end, tasks) = stages.iter().rfind(|(_, end, _)| *end <= cut).unwrap();
        opens_whole(&project, tasks);
        assert_eq!(project.read(JOURNAL), journal[..*end], "cut at {cut}");
    }
    println!("the last commits have {} bytes", journal.len() - first);
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let (project, _) = lived_in();
    project.write(JOURNAL, project.read(JOURNAL).replacen("\"version\":3", "\"version\":4", 1));
    let before = files(&project);
    for verb in [&["list"][..], &["add", "--", "true"], &["run", "plan.yaml"], &["serve"], &["stop"], &["gc"]] {
        project.run(verb).exits(4).complains("upgrade dagboard");
    }
    project.run(&["doctor", "--salvage"]).exits(4);
    assert!(files(&project) == before);
}

#[test]
fn a_journal_damaged_under_a_host_is_mended_at_the_next_open() {
    let (project, _) = lived_in();
    let mut host = project.serve(&[]);
    spoil(&project, JOURNAL, |bytes| flip_line(bytes, 1));
    project.ok(&["add", "--id", "later", "--ask", "Still there?"]);
    let tasks = project.list();
    project.ok(&["stop"]);
    host.exit_code();
    let told = opens_whole(&project, &tasks).stderr + &host.output();
    assert_eq!(told.matches("rebuilt from the store").count(), 1, "{told}");
}

#[test]
fn a_host_whose_journal_is_deleted_acknowledges_nothing_until_it_is_mended() {
    let (project, _) = lived_in();
    let host = project.serve(&[]);
    fs::remove_file(project.path(JOURNAL)).unwrap();
    project.run(&["add", "--id", "later", "--ask", "Still there?"]).exits(4).complains("was deleted");
    host.until_prints("rebuilt from the store");
    project.ok(&["add", "--id", "later", "--ask", "Still there?"]);
    assert_eq!(project.list().len(), 4);
}

#[test]
fn a_host_whose_board_was_deleted_leaves_the_next_board_alone() {
    let (project, _) = lived_in();
    let mut forgotten = project.serve(&[]);
    fs::remove_dir_all(project.path(".dagboard")).unwrap();
    project.ok(&["add", "--id", "new", "--ask", "Well?"]);
    let tasks = project.list();
    signal(forgotten.pid(), Signal::TERM);
    forgotten.exit_code();
    assert_eq!(opens_whole(&project, &tasks).stderr, "");
}

#[test]
fn a_run_whose_board_is_deleted_says_so_and_ends() {
    let project = planned(json!([{"id": "a", "run": HELD}]));
    let mut run = project.spawn(&["run", "plan.yaml"]);
    project.until_pid("a.pid");
    run.until_prints("a: started");
    fs::remove_dir_all(project.path(".dagboard")).unwrap();
    assert_eq!(run.exit_code(), 4);
    assert!(run.output().contains("the board was deleted") && !project.path(".dagboard").exists());
}
