//! Random workers against a random person, on real git. The oracle keeps its own account of the files that main
//! must hold. It goes by what the workers write in a log and by what the person does, and asks the board nothing.

use super::{for_each_seed, merge_state, sh, with_identity};
use crate::supervising::run;
use crate::support::{Project, until};
use fastrand::Rng;
use std::collections::{BTreeMap, BTreeSet};

const TASKS: usize = 4;
const STEPS: usize = 16;
const RECIPES: usize = 6;

/// Every file that it writes has a name of its own. Everybody edits `file`, so that there are conflicts.
const WORKER: &str = r#"
mend() { ! grep -qs '^<<<<<<<' file || echo "mended by $DAGBOARD_TASK $DAGBOARD_ATTEMPT" > file; }
write() { name=$DAGBOARD_TASK-$DAGBOARD_ATTEMPT-$1; echo $name > $name; echo "$DAGBOARD_TASK $ANSWER wrote $name" >> ~/log; }
commit() { git add -A; git commit -q --allow-empty -m "Commit of $DAGBOARD_TASK" "$@"; }
mend
[ -n "$ANSWER" ] || exit 0
is_fresh=$(grep -q "^$DAGBOARD_TASK $ANSWER " ~/log || echo yes)
echo "$DAGBOARD_TASK $ANSWER began -" >> ~/log
. ~/recipe-$DAGBOARD_TASK-$((DAGBOARD_ATTEMPT % 6))
echo "$DAGBOARD_TASK $ANSWER finished -" >> ~/log"#;

fn recipe(random: &mut Rng) -> String {
    let mut lines =
        Vec::from_iter((random.u8(..6) == 0).then(|| r#"[ -z "$is_fresh" ] || git reset -q --hard main"#.to_owned()));
    for step in 0..random.usize(1..6) {
        lines.push(match random.u8(..13) {
            0 | 1 => "commit".to_owned(),
            2 => "commit --amend".to_owned(),
            3 => "commit; git merge -q --no-edit main || { mend; commit; }".to_owned(),
            4 => "commit; git rebase -q main || git rebase --abort".to_owned(),
            5 => format!("git switch -q -c worker/$DAGBOARD_TASK-$DAGBOARD_ATTEMPT-{step}"),
            6 => "git switch -q --detach".to_owned(),
            7 => "echo $DAGBOARD_TASK $DAGBOARD_ATTEMPT > file; touch ~/contested".to_owned(),
            _ => format!("write {step}"),
        });
    }
    lines.extend((random.u8(..5) == 0).then(|| "[ ! -e ~/may-fail ] || exit 1".to_owned()));
    lines.join("\n")
}

type Files = BTreeSet<String>;

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    #[default]
    Waiting,
    Failed,
    Done,
    Resolved,
}

#[derive(Default)]
struct Task {
    parents: Vec<usize>,
    stage: Stage,
    /// The answer that its work rests on.
    answer: String,
    files: Files,
    by_hand: Files,
    is_edited_since_failure: bool,
}

/// Main at one commit.
#[derive(Clone, Default)]
struct Main {
    commit: String,
    files: Files,
    /// The tasks' files that have been merged, whether or not the person has deleted them since.
    delivered: Files,
}

struct World {
    project: Project,
    random: Rng,
    tasks: Vec<Task>,
    /// Where a reset can go back to, and last where main is.
    history: Vec<Main>,
    /// Every file that main has rightly held.
    ever: Files,
    log_lines: usize,
    counter: usize,
}

impl World {
    fn new(seed: u64) -> World {
        let mut random = Rng::with_seed(seed);
        let mut task =
            |at: usize| Task { parents: (0..at).filter(|_| random.u8(..3) == 0).collect(), ..Task::default() };
        let tasks: Vec<Task> = (0..TASKS).map(&mut task).collect();
        let line = |(at, task): (usize, &Task)| {
            let parents: Vec<String> = task.parents.iter().map(|parent| format!("t{parent}")).collect();
            let fields = "agent: dev, max_attempts: 1, env: {ANSWER: '{{q.result}}'}";
            format!("- {{id: t{at}, goal: Task {at}, parents: [{}], {fields}}}\n", parents.join(", "))
        };
        let project = with_identity(&format!(
            "- {{id: q, ask: Which?}}\n{}",
            String::from_iter(tasks.iter().enumerate().map(line))
        ));
        project.write("~/worker", WORKER);
        for (task, attempt) in (0..TASKS).flat_map(|task| (0..RECIPES).map(move |attempt| (task, attempt))) {
            project.write(&format!("~/recipe-t{task}-{attempt}"), recipe(&mut random));
        }
        let settings = "reconciler = 'dev'\nagents.dev.command = 'sh -e ~/worker'\nmerge.verify = ['git rev-parse HEAD >> ~/passed']";
        project.write("dagboard.toml", settings);
        sh(
            &project,
            "touch ~/log ~/passed; git tag start; dagboard submit plan.yaml; dagboard unblock q --context first",
        );
        let files = Files::from([".gitignore", "file"].map(str::to_owned));
        let main = Main { commit: sh(&project, "git rev-parse main"), files: files.clone(), delivered: Files::new() };
        World { project, random, tasks, history: vec![main], ever: files, log_lines: 0, counter: 0 }
    }

    fn sh(&self, script: &str) -> String {
        println!("$ {script}");
        sh(&self.project, script)
    }

    fn main(&self) -> &Main {
        self.history.last().unwrap()
    }

    fn fresh_name(&mut self, stem: &str) -> String {
        self.counter += 1;
        format!("{stem}-{}", self.counter)
    }

    /// Main has moved, and is as `change` makes it.
    fn expect(&mut self, change: impl FnOnce(&mut Main)) {
        let mut main = Main { commit: sh(&self.project, "git rev-parse main"), ..self.main().clone() };
        change(&mut main);
        self.ever.extend(main.files.iter().cloned());
        self.history.push(main);
    }

    fn check_main(&self) {
        let listed = |script| Files::from_iter(sh(&self.project, script).lines().map(str::to_owned));
        assert_eq!(listed("git ls-tree -r --name-only main"), self.main().files);
        assert_eq!(sh(&self.project, "git rev-parse main; git status --porcelain -uno"), self.main().commit);
        let in_history = listed("git log --format= --name-only main | sed /^$/d");
        assert_eq!(&in_history - &self.ever, Files::new(), "main's history has files that it never held");
        assert_eq!(
            sh(&self.project, "git log --author=dagboard --oneline main; git grep -l '^<<<<<<<' main || true"),
            ""
        );
    }

    fn pick(&mut self, stages: &[Stage]) -> Option<usize> {
        let fitting: Vec<usize> = (0..TASKS).filter(|&task| stages.contains(&self.tasks[task].stage)).collect();
        self.random.choice(fitting)
    }

    fn lineage(&self, task: usize) -> BTreeSet<usize> {
        self.tasks[task].parents.iter().flat_map(|&parent| self.lineage(parent)).chain([task]).collect()
    }

    /// Runs all that can run, perhaps with a host killed on the way.
    fn work(&mut self, may_fail: bool) {
        self.sh(if may_fail { "touch ~/may-fail" } else { "rm -f ~/may-fail" });
        if self.random.u8(..4) == 0 {
            let journal = || self.project.read(".dagboard/journal.jsonl").len();
            let before = journal();
            let mut host = self.project.spawn(&["run", "plan.yaml", "--headless"]);
            until("the host has begun", || (journal() > before || host.has_exited()).then_some(()));
        }
        println!("{}", run(&self.project).stdout);
        let log = self.project.read("~/log");
        for line in log.lines().skip(self.log_lines) {
            let [id, answer, deed, file] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
            let task = &mut self.tasks[id[1..].parse::<usize>().unwrap()];
            if task.answer != answer {
                *task = Task { parents: task.parents.clone(), answer: answer.to_owned(), ..Task::default() };
            }
            task.stage = if deed == "finished" { Stage::Done } else { Stage::Failed };
            task.is_edited_since_failure = false;
            task.files.extend((deed == "wrote").then(|| file.to_owned()));
        }
        self.log_lines = log.lines().count();
    }

    fn merge(&mut self) {
        let Some(task) = self.pick(&[Stage::Done, Stage::Resolved]) else { return };
        let id = format!("t{task}");
        let args = ["merge", &id, if self.random.bool() { "--squash" } else { "--no-squash" }];
        if self.random.u8(..4) == 0 {
            let passed = self.project.read("~/passed");
            let mut killed = self.project.spawn(&args);
            until("it has been checked", || {
                (self.project.read("~/passed") != passed || killed.has_exited()).then_some(())
            });
            drop(killed);
            // The git that moves the branch is left to finish.
            until("git has ended", || (!self.project.path(".git/index.lock").exists()).then_some(()));
        }
        let merged = self.project.run(&args);
        println!("$ {args:?}: {merged:?}");
        if merged.code != 0 {
            assert!(
                self.project.path("~/contested").exists() && merged.stderr.contains("conflicts with main in file"),
                "{merged:?}"
            );
            self.check_main();
            if self.random.u8(..4) == 0 || self.project.run(&["merge", &id, "--fix"]).code != 0 {
                return;
            }
            self.work(false);
        }
        let done = self.lineage(task).into_iter().filter(|&other| self.tasks[other].stage != Stage::Failed);
        let brought: Files = done.flat_map(|other| &self.tasks[other].files | &self.tasks[other].by_hand).collect();
        let before = self.main().commit.clone();
        self.expect(|main| {
            main.files.extend(&brought - &main.delivered);
            main.delivered.extend(brought);
        });
        let now = &self.main().commit;
        assert!(
            *now == before || self.project.read("~/passed").contains(now),
            "main moved to a commit that never passed"
        );
    }

    fn edit_by_hand(&mut self) {
        let Some(task) = self.pick(&[Stage::Done, Stage::Failed, Stage::Resolved]) else { return };
        let name = self.fresh_name("by-hand");
        let commit = if self.random.bool() { "git add -A; git commit -qm Hand" } else { "" };
        self.sh(&format!("cd $(dagboard path t{task}); echo {name} > {name}; {commit}"));
        self.tasks[task].by_hand.insert(name);
        self.tasks[task].is_edited_since_failure = true;
    }

    fn settle_a_failure(&mut self) {
        let Some(at) = self.pick(&[Stage::Failed]) else { return };
        if self.random.bool() {
            self.sh(&format!("dagboard retry t{at}"));
        } else {
            self.sh(&format!("dagboard resolve t{at} --result done"));
            let task = &mut self.tasks[at];
            task.stage = Stage::Resolved;
            if !task.is_edited_since_failure {
                (task.files, task.by_hand) = Default::default();
            }
        }
        self.work(true);
    }

    fn redo(&mut self) {
        let answer = self.fresh_name("answer");
        let is_merged = |task: &Task| task.stage == Stage::Done && task.files.is_subset(&self.main().delivered);
        let may_stay = |task: &Task| task.stage == Stage::Resolved || is_merged(task);
        let due: Vec<usize> =
            (0..TASKS).filter(|&at| self.tasks[at].stage != Stage::Waiting && !may_stay(&self.tasks[at])).collect();
        let said = self.sh(&format!("git switch -q --detach; dagboard redo q --context {answer}; git switch -q main"));
        println!("{said}");
        for &at in &due {
            self.tasks[at] = Task { parents: self.tasks[at].parents.clone(), ..Task::default() };
        }
        self.work(false);
        assert!(due.iter().all(|&at| self.tasks[at].answer == answer), "a redo left out unmerged work");
    }

    fn use_git(&mut self) {
        let name = self.fresh_name("mine");
        let add = format!("echo {name} > {name}; git add {name}");
        let deletable =
            self.random.choice(self.main().files.iter().filter(|file| file.contains('-')).cloned().collect::<Vec<_>>());
        match (self.random.u8(..8), deletable) {
            (0, _) if self.history.len() > 1 => {
                self.history.pop();
                self.sh(&format!("git reset -q --hard {}", self.main().commit));
            }
            // This takes the file of the person's last commit out of it again.
            (1, _) if let Some(last) = self.sh("git log -1 --format=%s").strip_prefix("Add ") => {
                self.sh(&format!("git rm -q {last}; {add}; git commit -q --amend -m 'Add {name}'"));
                self.expect(|main| {
                    main.files = &(&main.files | &Files::from([name])) - &Files::from([last.to_owned()])
                });
            }
            (1, _) if self.history.len() > 1 => {
                self.sh(&format!("{add}; git commit -q --amend --no-edit"));
                self.expect(|main| _ = main.files.insert(name));
            }
            (2, _) => {
                let under = format!(
                    "git switch -q --detach start; {add}; git commit -qm Upstream; git tag -f next > /dev/null"
                );
                let rebase = "git rebase -q -X theirs --onto next start main; git tag -f start next > /dev/null";
                if self.sh("git rev-list --merges start..main").is_empty() {
                    self.sh(&format!("{under}; {rebase}"));
                    self.expect(|main| _ = main.files.insert(name));
                    self.history.drain(..self.history.len() - 1);
                }
            }
            (3, Some(file)) => {
                self.sh(&format!("git rm -q {file}; git commit -qm Remove"));
                self.expect(|main| _ = main.files.remove(&file));
            }
            (4, _) => {
                self.sh(&format!("echo {name} > file; git commit -qam Contest; touch ~/contested"));
                self.expect(|_| ());
            }
            (5, _) => {
                let branch = "$(git branch --list 'dagboard/*' --format='%(refname:short)' | tail -n 1)";
                self.sh(&format!("git switch -q -c try-{name} {branch}; {add}; git commit -qm Try; dagboard status; git switch -q main"));
            }
            _ => {
                self.sh(&format!("{add}; git commit -qm 'Add {name}'"));
                self.expect(|main| _ = main.files.insert(name));
            }
        }
    }

    fn step(&mut self) {
        match self.random.u8(..16) {
            0..4 => self.merge(),
            4..9 => self.use_git(),
            9 | 10 => self.edit_by_hand(),
            11 | 12 => self.settle_a_failure(),
            13 => self.redo(),
            14 => drop(self.sh(if self.counter.is_multiple_of(2) { "dagboard gc" } else { "dagboard gc --branches" })),
            _ => {
                let task = self.random.usize(..TASKS);
                // One that a redo left alone would keep its work under the new answer, which these notes cannot tell from a drop.
                if self.project.show("q")["result"] == *self.tasks[task].answer {
                    println!("{:?}", self.project.run(&["retry", &format!("t{task}"), "--context", "More"]));
                }
                self.work(false);
            }
        }
        self.check_main();
    }

    /// `merged` is true of main, and all that a worker or the person wrote can still be had.
    fn check_the_end(&self) {
        let states: BTreeMap<usize, String> =
            (0..TASKS).map(|task| (task, merge_state(&self.project, &format!("t{task}")))).collect();
        for (task, _) in states.iter().filter(|(_, state)| *state == "merged") {
            assert!(
                self.tasks[*task].files.is_subset(&self.main().delivered),
                "t{task} is merged, and main lacks its work"
            );
        }
        let kept = self.sh(
            "git log --all -m --format= --name-only | sort -u; find $XDG_STATE_HOME -name 'by-hand-*' -printf '%f\\n' || true",
        );
        let log = self.project.read("~/log");
        let written = log.lines().filter_map(|line| line.split_once(" wrote ")).map(|(_, file)| file);
        for file in written.chain(self.tasks.iter().flat_map(|task| &task.by_hand).map(String::as_str)) {
            assert!(kept.lines().any(|line| line == file), "{file} was deleted, and not saved");
        }
    }
}

#[test]
fn main_holds_just_what_was_merged_whatever_the_workers_and_the_person_do() {
    for_each_seed(|seed| {
        let mut world = World::new(seed);
        world.use_git();
        world.work(true);
        (0..STEPS).for_each(|_| world.step());
        world.check_the_end();
    });
}
