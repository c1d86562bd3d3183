//! How fast the screen answers, through a real pty, and what it costs at rest.

use crate::support::{Project, Screen};
use crate::{board_in_use, layered, percentile, project_with, row, shown, side_by_side, timed};
use std::time::Duration;

const SIZE: (u16, u16) = (120, 36);
const VIEWS: [(&str, &str); 5] = [("1", "board"), ("2", "graph"), ("3", "inbox"), ("4", "timeline"), ("5", "missions")];
const MOVES: [&str; 12] = ["j", "j", "l", "j", "l", "k", "G", "k", "h", "h", "g", "j"];

pub fn open(project: &Project) -> Screen {
    let screen = Screen::open(project, &[], SIZE, &[]);
    screen.until_shows("finished");
    screen
}

fn show_view(screen: &mut Screen, key: &str) {
    screen.press_for_frame(key);
    crate::support::until("the graph is laid out", || (!screen.text().contains("Laying out")).then_some(()));
}

/// The 99th percentile of the time from a key to its frame, on each screen in turn.
fn latencies<const N: usize>(screens: &mut [Screen; N], keys: &[&str]) -> [Duration; N] {
    let mut times = [(); N].map(|()| Vec::new());
    for key in keys.iter().cycle().take(1000) {
        screens
            .iter_mut()
            .zip(&mut times)
            .for_each(|(screen, times)| times.push(timed(|| screen.press_for_frame(key))));
    }
    times.map(|times| percentile(times, 99))
}

pub fn keys() {
    let boards = [board_in_use(10_000), board_in_use(100)];
    let mut screens = [open(&boards[0]), open(&boards[1])];
    for (key, view) in VIEWS {
        screens.iter_mut().for_each(|screen| show_view(screen, key));
        row(&format!("key to frame, p99, {view} at 10,000 tasks"), latencies(&mut screens, &MOVES).into(), "at 100");
    }
    let [screen, _] = screens;
    let mut screen = [screen];
    boards[0].write("dagboard.toml", "jobs = 8");
    (0..8).for_each(|_| drop(boards[0].ok(&["add", "--", "yes"])));
    show_view(&mut screen[0], "1");
    screen[0].until_shows("RUNNING 8");
    println!("| the same on the board, while 8 workers run `yes` | {} | | |", shown(latencies(&mut screen, &MOVES)[0]));
}

pub fn history() {
    let project = board_in_use(30_000);
    let events = project.ok(&["events"]).stdout.lines().count();
    let mut screens = [open(&project)];
    let first = timed(|| {
        screens[0].press("<");
        screens[0].until_shows("THE PAST");
    });
    println!("| the first step into the past, with {events} events | {} | | |", shown(first));
    for (key, view) in &VIEWS[..2] {
        show_view(&mut screens[0], key);
        let [step] = latencies(&mut screens, &["<", "<", "<", ">"]);
        println!("| each later step, p99, on the {view} | {} | | |", shown(step));
    }
}

pub fn review() {
    let in_review = |lines: usize| {
        let write =
            format!("seq {lines} | sed 's/.*/    let row_& = table.get(\"key\", &)?; \\/\\/ a remark/' > code.rs");
        let project = project_with(
            &serde_json::json!({"tasks": [{"id": "a", "run": write, "workspace": "worktree", "review": true}]}),
        );
        let start = format!(
            "{}; git init -q; git add code.rs; git -c user.name=t -c user.email=t@t commit -qm Start",
            write.replace("get", "take")
        );
        crate::support::Ran::of(&mut project.program("sh", &["-ec", &start])).exits(0);
        project.run(&["run", "plan.json", "--headless"]).exits(3);
        project
    };
    let projects = [in_review(10_000), in_review(50)];
    let mut screens = projects.each_ref().map(|project| {
        let mut screen = open(project);
        screen.press("!\r");
        screen.until_shows("let row_1 ");
        screen
    });
    let moves = ["j", "\x04", "\x04", "k", "G", "\x15", "k", "g"];
    row("key to frame, p99, a review of 20,000 lines", latencies(&mut screens, &moves).into(), "at 100");
}

pub fn start() {
    let boards = [(); 2].map(|()| project_with(&layered(1000)));
    for project in &boards {
        project.ok(&["submit", "plan.json"]);
        project.ok(&["mission", "pause", "bench"]);
    }
    // Each submission changes every task's definition, which makes 1,000 events.
    let host = boards[0].serve(&[]);
    for round in 0..500 {
        let mut plan = layered(1000);
        plan["defaults"] = serde_json::json!({"priority": round + 1});
        boards[0].write("plan.json", plan.to_string());
        boards[0].ok(&["submit", "plan.json"]);
    }
    boards[0].ok(&["stop"]);
    drop(host);
    let first_frame = |project| {
        let mut screen = None;
        let time = timed(|| screen = Some(open(project)));
        screen.iter_mut().for_each(|screen| {
            screen.press("q");
            screen.exit_code();
        });
        time
    };
    row(
        "the first frame, with 500,000 events behind 1,000 tasks",
        side_by_side(15, || first_frame(&boards[0]), || first_frame(&boards[1])),
        "with none",
    );
}

pub fn all_projects() {
    let with_boards = |count: usize| {
        let project = project_with(&layered(1000));
        for number in 0..count {
            let root = project.root.with_file_name(format!("board-{number}"));
            std::fs::create_dir(&root).unwrap();
            let plan = project.path("plan.json").display().to_string();
            for verb in [&["submit", &plan][..], &["add", "--ask", "Which way?"]] {
                let args = [&["-C", root.to_str().unwrap()], verb].concat();
                crate::support::Ran::of(&mut project.program("dagboard", &args)).exits(0);
            }
        }
        project
    };
    let [many, one] = [20, 1].map(with_boards);
    for (what, count) in [("with a need on it", [1, 1]), ("with all of their needs", [20, 1])] {
        let until_shown = |project, count: usize| {
            let mut screen = None;
            let time = timed(|| {
                let words = if count == 1 { "Which way?".to_owned() } else { format!("{count} need you") };
                screen.insert(Screen::open(project, &["--all"], SIZE, &[])).until_shows(&words);
            });
            screen.iter_mut().for_each(|screen| {
                screen.press("q");
                screen.exit_code();
            });
            time
        };
        let times = side_by_side(9, || until_shown(&many, count[0]), || until_shown(&one, count[1]));
        row(&format!("`--all` over 20 boards of 1,000 tasks, to the first frame {what}"), times, "for one");
    }
}

pub fn at_rest() {
    const WATCHED: Duration = Duration::from_secs(35);
    // From the plan to the last task in one process, which is the most that it ever holds.
    let project = project_with(&layered(10_000));
    let mut screen = Screen::open(&project, &["run", "plan.json"], SIZE, &[]);
    screen.until_shows("DONE 10000");
    project.ok(&["add", "--ask", "Which way?"]);
    screen.until_shows("1 needs you");
    VIEWS.iter().rev().for_each(|(key, _)| show_view(&mut screen, key));
    let pid = screen.pid();
    let busy = || -> u64 {
        let threads = std::fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
        threads
            .filter_map(|thread| {
                std::fs::read_to_string(thread.path().join("schedstat")).ok()?.split(' ').next()?.parse::<u64>().ok()
            })
            .sum()
    };
    // Past the last checkpoint.
    std::thread::sleep(Duration::from_secs(5));
    let before = busy();
    std::thread::sleep(WATCHED);
    let share = busy().saturating_sub(before) as f64 / WATCHED.as_nanos() as f64;
    println!("| peak memory of host and screen at 10,000 tasks | {:.0} MB | | |", crate::peak_bytes(pid) / 1e6);
    println!("| that board, idle on the screen | {:.3}% of a core | | |", share * 100.0);
}
