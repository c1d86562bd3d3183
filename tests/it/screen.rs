//! The screen in a real pty. What it draws is tested by the fixtures; this is about its edges.

use crate::support::{Project, Screen, is_alive, sample, signal, until};
use rustix::process::Signal;

const SMALL: (u16, u16) = (80, 24);
const LARGE: (u16, u16) = (140, 40);
const SLEEPER: &str = "tasks:
  - {id: long, run: 'echo $$ > pid; until [ -e go ]; do sleep 0.05; done'}
  - {id: next, run: touch finished, parents: [long]}";

#[test]
fn in_the_demo_a_person_answers_in_two_lines_and_cancels_a_task() {
    let project = Project::new();
    let mut screen = Screen::open(&project, &["demo"], LARGE, &[]);
    screen.until_shows("1 needs you");
    let scratch = project.root.parent().unwrap();
    let is_demo = |path: &std::path::PathBuf| path.join("plan.yaml").exists();
    let folder = std::fs::read_dir(scratch).unwrap().map(|entry| entry.unwrap().path()).find(is_demo).unwrap();

    screen.press("!u");
    screen.until_shows("Answer to notes");
    screen.press("It is fast.\nIt is 小さい.\r");
    let notes = || std::fs::read_to_string(folder.join("NOTES.md")).ok();
    until("the next attempt has used the answer", || notes().filter(|notes| notes == "It is fast.\nIt is 小さい.\n"));

    let soak: i32 =
        until("the soak test runs", || std::fs::read_to_string(folder.join("soak.pid")).ok()?.trim().parse().ok());
    let children = || std::fs::read_to_string(format!("/proc/{soak}/task/{soak}/children")).ok();
    let is_sleep = |pid: &i32| std::fs::read_to_string(format!("/proc/{pid}/comm")).is_ok_and(|name| name == "sleep\n");
    let sleep = until("it sleeps", || children()?.trim().parse().ok().filter(is_sleep));
    screen.press("/soak\rc");
    screen.until_shows("Cancel this task and end its processes?");
    screen.press("y");
    screen.until_shows("⊘ Soak test");
    assert!(!is_alive(soak) && !is_alive(sleep));

    screen.press("/\x15\r");
    screen.until_shows("DONE 7");
    screen.press("q");
    assert_eq!(screen.exit_code(), 0);
    assert!(!folder.exists());
    assert!(screen.raw().contains("\x1b]0;(1) dagboard: 1 needs you\x07"), "the title says what needs a person");
    assert!(screen.raw().matches('\x07').count() > screen.raw().matches("\x1b]").count(), "the bell rings");
}

#[test]
fn quitting_into_the_background_finishes_the_work_and_so_does_a_hang_up() {
    for hangs_up in [false, true] {
        let project = Project::with_plan(SLEEPER);
        let mut screen = Screen::open(&project, &["run", "plan.yaml"], SMALL, &[]);
        let worker = project.until_pid("pid");
        screen.until_shows("RUNNING 1");
        if hangs_up {
            signal(screen.pid(), Signal::HUP);
        } else {
            screen.press("q");
            screen.until_shows("go on in the background");
            screen.press("b");
        }
        assert_eq!(screen.exit_code(), 0);
        assert!(is_alive(worker));
        let back = Screen::open(&project, &[], LARGE, &[]);
        back.until_shows("attached");
        drop(back);
        project.write("go", "");
        project.until_status("next", "done");
        assert_eq!(project.outcomes("long"), ["done"]);
    }
}

#[test]
fn quitting_can_stop_the_work_and_coming_back_takes_it_up() {
    let project = Project::with_plan(SLEEPER);
    let mut screen = Screen::open(&project, &["run", "plan.yaml"], SMALL, &[]);
    let worker = project.until_pid("pid");
    screen.until_shows("RUNNING 1");
    screen.press("qs");
    assert_eq!(screen.exit_code(), 0);
    assert!(!is_alive(worker));
    assert_eq!(project.outcomes("long"), ["interrupted"]);
    project.write("go", "");
    Screen::open(&project, &[], SMALL, &[]).until_shows("DONE 2");
}

#[test]
fn an_attached_screen_takes_over_from_a_dead_host_but_not_from_a_stopped_one() {
    let project = Project::with_plan(SLEEPER);
    let host = project.serve(&[]);
    project.ok(&["submit", "plan.yaml"]);
    let mut screen = Screen::open(&project, &[], LARGE, &[]);
    screen.until_shows("attached");
    drop(host);
    until("the screen hosts", || {
        project.ok(&["doctor"]).stdout.contains(&format!("process {}", screen.pid())).then_some(())
    });
    project.ok(&["stop"]);
    screen.until_shows("Stopped: nothing starts until you press S");
    project.write("go", "");
    screen.until_shows("DONE 1");
    assert_eq!(project.show("next")["status"], "ready");
    screen.press("S");
    screen.until_shows("DONE 2");
}

#[test]
fn an_empty_folder_gets_a_board_only_with_its_first_task() {
    let project = Project::new();
    let mut screen = Screen::open(&project, &[], SMALL, &[]);
    screen.until_shows("The board is empty");
    screen.press("n");
    screen.until_shows("New task");
    assert!(!project.path(".dagboard").exists());
    screen.press("echo made it\r");
    screen.until_shows("DONE 1");
    assert_eq!(project.list()[0]["result"], "made it");
}

#[test]
fn a_draft_survives_an_editor_a_paste_and_a_kill() {
    let project = Project::with_plan("tasks: [{id: tone, ask: Which tone?}]");
    project.write("editor", "#!/bin/sh\nread -r more\nprintf '%s, %s\\n' \"$(cat \"$1\")\" \"$more\" > \"$1\"");
    let mut screen = Screen::open(&project, &["run", "plan.yaml"], SMALL, &[("EDITOR", "./editor")]);
    screen.until_shows("1 needs you");
    screen.press("!uwarm\x0f");
    until("the editor has the terminal", || (!screen.text().contains("BLOCKED")).then_some(()));
    screen.press("edited\r");
    screen.until_shows("warm, edited");
    screen.press("\x1b[200~\rq and\x07 c\x1b[201~");
    screen.until_shows("q and c");
    drop(screen);
    let mut screen = Screen::open(&project, &[], SMALL, &[]);
    screen.until_shows("1 needs you");
    screen.press("5!u\r");
    assert_eq!(project.until_status("tone", "done")["result"], "warm, edited\nq and c");
}

#[test]
fn a_log_is_followed_searched_and_copied_and_cannot_drive_the_terminal() {
    let script = r"seq 1 300000; printf '\033]0;owned\007\033[32mgreen\033[0m\n'; until [ -e go ]; do sleep 0.05; done; echo late";
    let project = Project::new();
    project.write("noisy.sh", script);
    project.write("plan.yaml", "tasks: [{id: noisy, run: sh noisy.sh}]");
    let mut screen = Screen::open(&project, &["run", "plan.yaml"], SMALL, &[]);
    screen.until_shows("RUNNING 1");
    screen.press("y\r\t");
    screen.until_shows("green");
    project.write("go", "");
    screen.until_shows("late");
    screen.press("/123456\r");
    screen.until_shows("123457");
    screen.resize((40, 30));
    screen.until_shows("123475");
    assert!(!screen.raw().contains("owned"));
    assert!(screen.raw().contains("\x1b]52;c;cGxhbi9ub2lzeQ=="), "plan/noisy is copied");
}

#[test]
fn colours_and_characters_follow_the_terminal() {
    let project = Project::with_plan("tasks: [{id: tone, ask: Which?}, {id: after, run: 'true', parents: [tone]}]");
    project.ok(&["submit", "plan.yaml"]);
    let drawn = |variables: &[(&str, &str)]| {
        let mut screen = Screen::open(&project, &[], SMALL, variables);
        screen.until_shows("? tone");
        ["2", "3", "4", "5", "?"].into_iter().for_each(|key| screen.press_for_frame(key));
        screen.raw()
    };
    assert!(drawn(&[("COLORTERM", "truecolor")]).contains("38;2;"));
    assert!(!drawn(&[]).contains("38;2;"));
    assert!(!drawn(&[("NO_COLOR", "1")]).contains("38;"));
    let sixteen = drawn(&[("TERM", "xterm")]);
    assert!(!sixteen.contains("38;") && !sixteen.contains("48;") && sixteen.contains("\x1b[33"));
    assert!(drawn(&[("LANG", "C")]).is_ascii());
}

#[test]
fn a_bad_theme_or_key_is_shown_with_its_line_and_a_partial_theme_works() {
    let project = Project::new();
    project.write("dagboard.toml", "theme = \"mine.toml\"\n[keys]\ncancle = \"x\"\nhelp = \"f1\"");
    project.write("mine.toml", "base = \"gruvbox\"\naccent = \"#12345\"");
    let screen = Screen::open(&project, &[], LARGE, &[]);
    for text in ["dagboard.toml:3", "did you mean `cancel`?", "mine.toml:2", "is not a colour"] {
        screen.until_shows(text);
    }
    project.write("mine.toml", "base = \"gruvbox\"\naccent = \"#123456\"");
    let mut screen = Screen::open(&project, &[], LARGE, &[("COLORTERM", "truecolor")]);
    screen.until_shows("any key");
    screen.press(" ");
    screen.until_shows("F1 help");
    assert!(screen.raw().contains("38;2;18;52;86") && screen.raw().contains("48;2;40;40;40"));
}

#[test]
#[ignore = "needs the sample data"]
fn sample_workflow_runs_to_its_end_on_the_screen() {
    let plan = sample("workflows/rnaseq.json");
    let project = Project::new();
    let mut screen = Screen::open(&project, &["run", plan.to_str().unwrap(), "-j", "32"], LARGE, &[]);
    screen.until_shows("RUNNING");
    screen.press("2llljzz4z1");
    screen.until_shows("DONE 197");
    screen.press("q");
    assert_eq!(screen.exit_code(), 0);
}

#[test]
#[ignore = "needs the sample data"]
fn sample_backlogs_open_on_the_board_and_in_the_graph() {
    for (file, done) in [("boards/beads-cass.jsonl", "DONE 93"), ("boards/taskmaster-testcraft.json", "DONE 91")] {
        let backlog = sample(file);
        let project = Project::new();
        project.ok(&["import", backlog.to_str().unwrap()]);
        let mut screen = Screen::open(&project, &[], LARGE, &[]);
        screen.until_shows(done);
        screen.press("2l");
        screen.until_shows("├─");
        screen.press("z");
        screen.until_shows("►");
    }
}
