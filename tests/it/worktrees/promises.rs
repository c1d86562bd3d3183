//! Every kind of file that a random worker leaves is kept, and a merge overwrites nothing of a random user's.

use super::{for_each_seed, merge_state, sh, with_identity};
use crate::supervising::{has, run};
use crate::support::{Project, USERS_SETTINGS, until};
use fastrand::Rng;
use std::collections::BTreeMap;

const TASKS: usize = 4;
/// Notes each commit that passes. It fails for `odd` and `even` together, and does first what `meanwhile` says.
const CHECK: &str = "if mv ~/meanwhile ~/now 2> /dev/null; then sh ~/now; fi
[ -e odd ] && [ -e even ] && exit 1
git diff --quiet HEAD && git rev-parse HEAD >> ~/passed";
/// Files that both the user and a worker may have: one tracked, one untracked and one ignored.
const CONTESTED: [&str; 3] = ["file", "notes", "key.bin"];

/// One task's script, and the files that it leaves, each with what git should hold for it.
#[derive(Default)]
struct Work {
    script: String,
    files: BTreeMap<String, String>,
    nested: Option<String>,
    in_submodule: Option<String>,
    parent: Option<usize>,
}

impl Work {
    fn random(random: &mut Rng, task: usize, may_use_submodule: bool) -> Work {
        let mut work = Work { parent: (task > 0 && random.bool()).then(|| random.usize(..task)), ..Work::default() };
        for step in 0..random.usize(3..9) {
            let name = format!("t{task}-{step}");
            let mut leave = |path: &str, held: &str, line: String| {
                work.files.insert(path.to_owned(), held.to_owned());
                line
            };
            let line = match random.u8(..14) {
                0 | 1 => format!("git add -A; git commit -q --allow-empty -m {name}"),
                2 => "git add -A; git commit -q --amend --allow-empty --no-edit".to_owned(),
                3 => format!("git switch -q -c worker/{name}"),
                4 => "git switch -q --detach".to_owned(),
                5 => leave(&name, "a\0b", format!(r"printf 'a\0b' > {name}")),
                6 => leave(&name, "../nowhere", format!("ln -s ../nowhere {name}")),
                7 => leave(
                    &format!("{name} é"),
                    &name,
                    format!("printf {name} > old; git add old; git commit -qm Old; git mv old '{name} é'"),
                ),
                8 if work.nested.is_none() => {
                    work.nested = Some(name.clone());
                    let commit = format!("git -C {name} add .; git -C {name} commit -qm Inner");
                    leave(
                        &format!("{name}/inner"),
                        "inner",
                        format!("git init -q {name}; printf inner > {name}/inner; {commit}"),
                    )
                }
                9 if may_use_submodule => {
                    work.in_submodule = Some(name.clone());
                    format!("touch lib/{name}; git -C lib add .; git -C lib commit -qm {name}")
                }
                10 => {
                    let path = CONTESTED[random.usize(..CONTESTED.len())];
                    format!("echo {name} > {path}; git add -f {path}")
                }
                11 => format!("touch {}", if task.is_multiple_of(2) { "even" } else { "odd" }),
                _ => leave(&name, &name, format!("printf {name} > {name}")),
            };
            work.script += &format!("{line}\n");
        }
        work
    }
}

/// The user's branches, index, and every file of their checkout.
fn checkout(project: &Project) -> String {
    let files = "find . -name .git -prune -o -name .dagboard -prune -o -type f -exec cksum {} + | sort";
    sh(project, &format!("git rev-parse main other; git symbolic-ref HEAD; git ls-files --stage; {files}"))
}

/// What the user has that no commit holds.
fn own_files(project: &Project) -> BTreeMap<&'static str, String> {
    let is_own = |path: &&str| {
        project.path(path).exists() && !sh(project, &format!("git status --porcelain --ignored -- {path}")).is_empty()
    };
    CONTESTED.into_iter().filter(is_own).map(|path| (path, project.read(path))).collect()
}

fn act_as_user(project: &Project, random: &mut Rng) {
    let number = random.u32(..);
    match random.u8(..6) {
        0 | 1 => drop(sh(project, &format!("echo {number} > {}", CONTESTED[random.usize(..CONTESTED.len())]))),
        2 => drop(sh(project, &format!("touch u{number}; git add u{number}; git commit -qm User u{number}"))),
        3 => drop(sh(project, "git commit -q --allow-empty -m User file")),
        _ => {}
    }
}

fn set_up(random: &mut Rng) -> (Project, Vec<Work>) {
    let with_submodule = random.usize(..TASKS);
    let works: Vec<Work> = (0..TASKS).map(|task| Work::random(random, task, task == with_submodule)).collect();
    let line = |(task, work): (usize, &Work)| {
        let parent = work.parent.map(|parent| format!("t{parent}")).unwrap_or_default();
        format!(
            "- {{id: t{task}, parents: [{parent}], run: 'mkdir ~/ran-{task} || exit 0; sh -e ~/work-{task}', max_attempts: 1}}\n"
        )
    };
    let project = with_identity(&works.iter().enumerate().map(line).collect::<String>());
    for (task, work) in works.iter().enumerate() {
        project.write(&format!("~/work-{task}"), &work.script);
    }
    project.write("~/check", CHECK);
    project.write("dagboard.toml", "merge.verify = ['sh ~/check']");
    sh(
        &project,
        "git init -q ~/lib; git -C ~/lib commit -q --allow-empty -m Lib; touch ~/passed
git -c protocol.file.allow=always submodule -q add ~/lib lib; git commit -qm User; git branch other; git tag start",
    );
    (project, works)
}

/// Runs the plan to its end, with a host killed on the way, and a person who does what a block asks.
fn do_the_work(project: &Project, works: &[Work], random: &mut Rng) {
    let before = checkout(project);
    let host = project.spawn(&["run", "plan.yaml", "--headless"]);
    let lines = random.usize(2..5);
    until("the host has begun", || {
        (std::fs::read_to_string(project.path(".dagboard/journal.jsonl")).ok()?.lines().count() >= lines).then_some(())
    });
    drop(host);
    while run(project).code != 0 {
        let blocked: Vec<usize> =
            (0..TASKS).filter(|task| project.show(&format!("t{task}"))["status"] == "blocked").collect();
        assert!(!blocked.is_empty(), "{}", project.ok(&["inbox"]).stdout);
        for task in blocked {
            let question = project.show(&format!("t{task}"))["question"].clone();
            let nested = works[task].nested.as_ref().unwrap_or_else(|| panic!("{question}"));
            has(question, nested);
            let mend =
                format!("test -d {nested}/.git; rm -rf {nested}/.git; git rm -q --cached --ignore-unmatch {nested}");
            sh(project, &format!("cd $(dagboard path t{task}); {mend}; dagboard unblock t{task}"));
        }
    }
    assert_eq!(checkout(project), before, "running tasks changed the user's checkout");
}

fn check_holds(project: &Project, commit: &str, works: &[Work], task: usize) {
    for work in std::iter::successors(Some(&works[task]), |work| work.parent.map(|parent| &works[parent])) {
        for (path, held) in &work.files {
            assert_eq!(
                &sh(project, &format!("git cat-file blob '{commit}:{path}'")),
                held,
                "{path} in the work of t{task}"
            );
        }
        if let Some(name) = &work.in_submodule {
            sh(project, &format!("git -C lib cat-file -e $(git rev-parse {commit}:lib):{name}"));
        }
    }
}

fn merge(project: &Project, id: &str, random: &mut Rng) {
    let args = if random.bool() { vec!["merge", id, "--no-squash"] } else { vec!["merge", id] };
    let own = own_files(project);
    if random.u8(..4) == 0 {
        project.write("~/meanwhile", "echo > ~/checking; sleep 60");
        let mut killed = project.spawn(&args);
        until("the merge is being checked, or is over", || {
            (project.path("~/checking").exists() || killed.has_exited()).then_some(())
        });
        drop(killed);
        sh(project, "rm -f ~/checking ~/meanwhile");
    }
    let moves_target = random.u8(..4) == 0;
    if moves_target {
        project.write(USERS_SETTINGS, "sandbox.enabled = false");
        project.write("~/meanwhile", "git -C $DAGBOARD_DIR/.. commit -q --allow-empty --only -m User");
    }
    let before = checkout(project);
    let merged = project.run(&args);
    sh(project, "rm -f ~/meanwhile");
    assert_eq!(merged.code, i32::from(!["merged", "empty"].contains(&&*merge_state(project, id))), "{merged:?}");
    let is_expected =
        ["conflicts with", "fails the check", "is dirty"].iter().any(|cause| merged.stderr.contains(cause));
    assert!(merged.code == 0 || is_expected, "{merged:?}");
    assert!(
        merged.code == 0 || moves_target || checkout(project) == before,
        "a merge that failed changed the checkout"
    );
    for (path, contents) in own {
        assert_eq!(project.read(path), contents, "a merge overwrote the user's {path}");
    }
}

fn try_seed(seed: u64) {
    let random = &mut Rng::with_seed(seed);
    let (project, works) = set_up(random);
    act_as_user(&project, random);
    do_the_work(&project, &works, random);
    let mut order: Vec<usize> = (0..TASKS).collect();
    for &task in &order {
        check_holds(&project, project.show(&format!("t{task}"))["worktree"]["head"].as_str().unwrap(), &works, task);
    }
    random.shuffle(&mut order);
    for task in order {
        let id = format!("t{task}");
        act_as_user(&project, random);
        let touch_up = random.bool().then(|| format!("{id}-by-hand"));
        if let Some(name) = &touch_up {
            sh(&project, &format!("printf hand > $(dagboard path {id})/{name}"));
        }
        merge(&project, &id, random);
        if merge_state(&project, &id) == "merged" {
            check_holds(&project, "main", &works, task);
            assert!(touch_up.is_none_or(|name| project.read(&name) == "hand"));
        }
    }
    let passed = project.read("~/passed");
    for line in sh(&project, "git log --walk-reflogs --format='%H %gs' main").lines() {
        assert!(line.contains(" commit") || passed.contains(&line[..40]), "main moved to {line}, which never passed");
    }
}

#[test]
fn no_work_is_lost_only_merges_touch_the_checkout_and_what_lands_was_checked() {
    for_each_seed(try_seed);
}
