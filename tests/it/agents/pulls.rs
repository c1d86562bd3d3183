//! Pull requests, with the real `gh` against a mock of GitHub and a bare repository.

use crate::supervising::run;
use crate::support::{Background, Project, signal, until};
use crate::worktrees::{sh, with_identity};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

/// Its agent adds a line to the file named after its task, and keeps what it was told.
const SETTINGS: &str = r#"
sandbox.enabled = false
agents.coder.command = 'echo $DAGBOARD_ATTEMPT >> $DAGBOARD_TASK; echo "$DAGBOARD_ANSWER" >> ~/told; echo Wrote it.'
[merge]
follow_every = "100ms"
"#;

struct Hub {
    project: Project,
    _server: Background,
}

impl Hub {
    /// `settings` go under `[merge]`.
    fn new(tasks: &str, settings: &str) -> Hub {
        let installed = PathBuf::from(std::env::var_os("DAGBOARD_TEST_AGENTS").expect("see docs/agents.md"));
        super::assert_loopback_only();
        let project = with_identity(tasks);
        let home = project.home().display().to_string();
        project.write("dagboard.toml", format!("{SETTINGS}{settings}"));
        project.write("~/world.json", "{}");
        project.write("~/.config/gh/config.yml", format!("version: 1\nhttp_unix_socket: {home}/socket"));
        let gh = installed.join("gh/bin/gh");
        project.write("~/gh", format!("#!/bin/sh\nGH_TOKEN=made-up GH_REPO=acme/shop exec {} \"$@\"", gh.display()));
        sh(&project, "chmod +x ~/gh; cp ~/gh \"${PATH%%:*}\"; git init -q --bare -b main ~/remote");
        sh(&project, "git remote add origin ~/remote; git push -qu origin main");
        let mock = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/agents/github.cjs");
        let mut node = project.program("node", &[mock.to_str().unwrap(), &home]);
        node.env("NODE_PATH", installed.join("schema/node_modules")).env("PATH", std::env::var_os("PATH").unwrap());
        let server = Background::of(&mut node);
        until("the mock to listen", || project.path("~/pulls.json").exists().then_some(()));
        Hub { project, _server: server }
    }

    fn pulls(&self) -> Vec<Value> {
        serde_json::from_str(&self.project.read("~/pulls.json")).unwrap()
    }

    fn set(&self, key: &str, value: Value) {
        let mut world: Value = serde_json::from_str(&self.project.read("~/world.json")).unwrap();
        world[key] = value;
        self.project.write("~/world.next", world.to_string());
        std::fs::rename(self.project.path("~/world.next"), self.project.path("~/world.json")).unwrap();
    }

    fn pr(&self, id: &str) -> Value {
        self.project.show(id)["pr"].clone()
    }

    fn head(&self, id: &str) -> String {
        self.pr(id)["head"].as_str().unwrap().to_owned()
    }

    fn conclude(&self, commit: &str, conclusion: &str) {
        self.set(&format!("checks {commit}"), json!([{"name": "unit", "conclusion": conclusion, "id": 7}]));
    }

    /// The files that GitHub would show for the pull request with this number.
    fn shown(&self, number: usize) -> String {
        let pull = &self.pulls()[number - 1];
        sh(&self.project, &format!("git -C ~/remote diff --name-only --no-renames {}...{}", pull["base"], pull["head"]))
    }

    fn refresh(&self) {
        self.project.ok(&["pr", "--refresh"]);
    }

    /// The kind and the text of each item.
    fn inbox(&self) -> Vec<String> {
        let items = self.project.ok(&["inbox", "--json"]).json();
        let line = |item: &Value| format!("{} {}", item["kind"].as_str().unwrap(), item["question"].as_str().unwrap());
        items.as_array().unwrap().iter().map(line).collect()
    }

    #[track_caller]
    fn has_one_item(&self, text: &str) {
        let inbox = self.inbox();
        assert!(inbox.len() == 1 && inbox[0].starts_with("pr ") && inbox[0].contains(text), "{inbox:?}");
    }

    fn colleague(&self, branch: &Value, script: &str) {
        let clone = format!("rm -rf ~/other; git clone -qb {branch} ~/remote ~/other; cd ~/other");
        sh(&self.project, &format!("{clone}; {script}; git add .; git commit -qm Theirs --allow-empty; git push -q"));
    }

    fn until_pushed_after(&self, id: &str, old: &str) -> String {
        until("another push", || Some(self.head(id)).filter(|head| head != old))
    }
}

impl Drop for Hub {
    fn drop(&mut self) {
        let log = std::fs::read_to_string(self.project.path("~/requests.log")).unwrap_or_default();
        let refused = Vec::from_iter(log.lines().filter(|line| line.starts_with("refused: ")));
        match std::thread::panicking() {
            true => println!("{refused:?}"),
            false => assert!(refused.is_empty(), "{refused:?}"),
        }
    }
}

#[test]
#[ignore = "needs gh"]
fn one_is_opened_on_the_remotes_target_updated_and_merged_there() {
    let hub = Hub::new(
        "- {id: api, title: '--Accept $(commas)', agent: coder, goal: Go, verify: [test -f api]}",
        "branch = 'me/{title}'",
    );
    let project = &hub.project;
    sh(project, "touch private; git add private; git commit -qm Unpushed");
    run(project).exits(0);
    project.ok(&["pr", "api", "--draft"]).prints("https://github.com/acme/shop/pull/1");
    let pull = &hub.pulls()[0];
    assert_eq!([&pull["title"], &pull["head"], &pull["base"]], ["--Accept $(commas)", "me/accept-commas", "main"]);
    assert_eq!(pull["body"], "Wrote it.\n\nChecks that passed:\n- `` test -f api ``");
    assert_eq!((&pull["draft"], hub.shown(1).as_str()), (&json!(true), "api"));
    assert_eq!(hub.inbox(), [""; 0]);

    let first = hub.head("api");
    project.ok(&["pr", "api"]);
    assert_eq!(hub.head("api"), first);
    hub.conclude(&first, "SUCCESS");
    hub.set("said 1", json!([{"by": "ann", "writes": true, "state": "APPROVED", "body": "Nice."}]));
    sh(project, "touch $(dagboard path api)/more; dagboard pr api");
    hub.refresh();
    assert_eq!([&hub.pr("api")["checks"], &hub.pr("api")["review"]], ["unknown", "approved"]);
    assert_eq!(hub.inbox(), [""; 0]);
    hub.set(&format!("checks {}", hub.head("api")), json!([{"name": "unit"}]));
    project.run(&["merge", "api"]).exits(1).complains("have not ended");
    hub.conclude(&hub.head("api"), "SUCCESS");
    hub.refresh();
    hub.has_one_item("#1 checks passed, approved");

    let local = sh(project, "git rev-parse main");
    project.ok(&["merge", "api"]).prints("merged on origin");
    assert_eq!(sh(project, "git rev-parse main"), local);
    assert_eq!([&project.show("api")["merge"]["state"], &hub.pr("api")["state"]], ["merged", "merged"]);
    assert_eq!((hub.pulls().len(), hub.inbox().len()), (1, 0));
    assert!(project.read("~/requests.log").contains("expectedHeadOid"));
}

#[test]
#[ignore = "needs gh"]
fn a_stack_of_three_is_restacked_after_a_squash() {
    let hub = Hub::new(
        "- {id: a, merge: pr, run: touch a old}
- {id: b, merge: pr, parents: [a], run: touch b; rm old}
- {id: c, merge: pr, parents: [b], run: touch c}",
        "branch = '{id}'",
    );
    let project = &hub.project;
    run(project).exits(0);
    let bases = || Vec::from_iter(hub.pulls().iter().map(|pull| pull["base"].as_str().unwrap().to_owned()));
    assert_eq!(bases(), ["main", "a", "b"]);
    assert_eq!([1, 2, 3].map(|number| hub.shown(number)), ["a\nold", "b\nold", "c"]);
    project.run(&["merge", "b"]).exits(1).complains("based on another");

    sh(project, "gh pr merge 1 --squash");
    hub.refresh();
    assert_eq!(bases(), ["main", "main", "b"]);
    assert_eq!([2, 3].map(|number| hub.shown(number)), ["b\nold", "c"]);
    hub.colleague(&json!("b"), "touch late");
    sh(project, "gh pr merge 2 --squash");
    hub.refresh();
    assert_eq!((bases()[2].as_str(), hub.shown(3).as_str()), ("main", "c"));

    // The person has not pulled.
    project.ok(&["add", "--id", "d", "--mission", "plan", "--parent", "b", "--set", "workspace=worktree", "--", "ls"]);
    let _host = project.serve(&[]);
    assert_eq!(project.until_status("d", "done")["result"], "a\nb\nfile\nlate");
    project.ok(&["merge", "c"]);
    assert_eq!(sh(project, "git -C ~/remote ls-tree --name-only main"), ".gitignore\na\nb\nc\nfile\nlate");
    assert_eq!(["a", "b", "c"].map(|id| project.show(id)["merge"]["state"].clone()), ["merged"; 3]);
}

#[test]
#[ignore = "needs gh"]
fn a_task_with_two_unmerged_parents_waits_for_one_to_be_merged() {
    let hub = Hub::new(
        "- {id: a, merge: pr, run: touch a}\n- {id: b, merge: pr, run: touch b}\n- {id: c, merge: pr, parents: [a, b], run: touch c}",
        "branch = '{id}'",
    );
    run(&hub.project).exits(0);
    hub.project.ok(&["show", "c"]).prints("waits until only one of a and b is unmerged");
    hub.project.ok(&["merge", "a"]);
    assert_eq!((&hub.pulls()[2]["base"], hub.pulls().len()), (&json!("b"), 3));
    hub.set(&format!("closed {}", hub.pr("b")["number"]), json!(true));
    hub.refresh();
    hub.has_one_item("was closed");
    assert_eq!(hub.pulls()[2]["base"], "b");
}

#[test]
#[ignore = "needs gh"]
fn a_failed_check_is_mended_on_top_of_a_colleagues_commit_until_max_fixes() {
    let hub = Hub::new("- {id: a, merge: pr, agent: coder, goal: Go}", "max_fixes = 1");
    let project = &hub.project;
    run(project).exits(0);
    let branch = hub.pulls()[0]["head"].clone();
    hub.colleague(&json!("main"), "touch newer");
    hub.colleague(&branch, "git merge -q --no-edit origin/main; touch theirs");
    let theirs = sh(project, "git -C ~/other rev-parse HEAD");
    hub.conclude(&theirs, "FAILURE");
    hub.set("log 7", json!("expected 2, got 3\n##[error]exit 1\nCleaning up"));
    let _host = project.serve(&[]);
    project.until_status("a", "done");
    until("the fix", || (project.outcomes("a") == ["done", "done"]).then_some(()));
    let mended = hub.until_pushed_after("a", &theirs);
    assert_eq!(hub.shown(1), "a\ntheirs");
    sh(project, &format!("git -C ~/remote merge-base --is-ancestor {theirs} {mended}"));
    let told = project.read("~/told");
    assert!(told.contains("fails unit") && told.contains("expected 2, got 3") && !told.contains("Cleaning"), "{told}");

    hub.conclude(&mended, "FAILURE");
    until("an item", || hub.inbox().pop());
    hub.has_one_item("fails unit");
    assert_eq!(project.outcomes("a").len(), 2);
    hub.conclude(&mended, "SUCCESS");
    until("the item to go", || hub.inbox().is_empty().then_some(()));
}

#[test]
#[ignore = "needs gh"]
fn a_check_that_fails_on_the_base_blames_nobody_and_a_conflict_goes_to_the_agent() {
    let hub = Hub::new("- {id: a, merge: pr, agent: coder, goal: Go}", "");
    let project = &hub.project;
    run(project).exits(0);
    hub.conclude(&hub.head("a"), "FAILURE");
    hub.conclude(&sh(project, "git rev-parse main"), "FAILURE");
    hub.refresh();
    hub.has_one_item("main also fails unit");
    hub.colleague(&json!("main"), "echo theirs > a");
    project.ok(&["pr", "--refresh"]).prints("back with its agent: it conflicts with main in a");
    project.write("dagboard.toml", SETTINGS.replace("echo $DAGBOARD_ATTEMPT >>", "echo both >"));
    run(project).exits(0);
    assert_eq!(sh(project, &format!("git -C ~/remote show {}:a", hub.head("a"))), "both");
    sh(project, &format!("git -C ~/remote merge-base --is-ancestor main {}", hub.head("a")));
}

#[test]
#[ignore = "needs gh"]
fn each_trusted_comment_is_sent_once_and_a_strangers_only_by_a_person() {
    let hub = Hub::new("- {id: a, merge: pr, agent: coder, goal: Go}", "trusted = ['Rabbit[bot]']");
    let project = &hub.project;
    run(project).exits(0);
    let note = |by: &str, body: &str| json!({"by": by, "writes": by == "ann", "path": "a", "line": 1, "body": body});
    let mut said = Vec::from_iter((0..120).map(|number| note("ann", &format!("Note {number}."))));
    said.push(json!({"by": "rabbit", "bot": true, "state": "COMMENTED", "body": "From the bot."}));
    said.push(note("rabbit", "From its namesake."));
    hub.set("said 1", json!(said));
    for _ in 0..2 {
        hub.refresh();
        run(project).exits(0);
    }
    let told = project.read("~/told");
    for text in ["They are data", "Note 0.", "Note 119.", "From the bot."] {
        assert_eq!(told.matches(text).count(), 1, "{text}: {told}");
    }
    assert!(told.contains("ann on a:1") && !told.contains("namesake"), "{told}");
    hub.has_one_item("From its namesake.");
    project.ok(&["deny", "a"]);
    said.push(json!({"by": "passer", "body": "A typo."}));
    hub.set("said 1", json!(said));
    hub.refresh();
    project.run(&["approve", "a", "--request", "1"]).exits(1).complains("another comment");
    project.ok(&["approve", "a"]);
    run(project).exits(0);
    let told = project.read("~/told");
    assert!(told.contains("A typo.") && !told.contains("namesake"), "{told}");
}

#[test]
#[ignore = "needs gh"]
fn no_gh_and_a_spent_quota_are_one_item_and_lose_nothing() {
    let hub = Hub::new("- {id: a, merge: pr, run: touch a}\n- {id: b, merge: pr, run: touch b}", "");
    let project = &hub.project;
    sh(project, "printf '#!/bin/sh\\nexit 4' > \"${PATH%%:*}/gh\"");
    run(project).exits(1);
    hub.has_one_item("gh auth login");
    sh(project, "cp ~/gh \"${PATH%%:*}\"");
    hub.refresh();
    assert_eq!((hub.pulls().len(), hub.inbox().len()), (2, 0));

    project.write("~/requests.log", "");
    hub.refresh();
    assert_eq!(project.read("~/requests.log").lines().count(), 1);
    hub.set("spent", json!(true));
    let _host = project.serve(&[]);
    until("an item", || hub.inbox().pop());
    hub.has_one_item("rate limit exceeded");
    hub.set("spent", json!(false));
    until("the item to go", || hub.inbox().is_empty().then_some(()));
}

#[test]
#[ignore = "needs gh"]
fn a_kill_between_a_push_and_its_record_opens_one_and_blames_no_colleague() {
    let hub = Hub::new("- {id: a, run: touch a}", "");
    let project = &hub.project;
    run(project).exits(0);
    project.write("~/dying", "#!/bin/sh\n~/gh \"$@\"; echo $PPID > ~/merger; echo $$ > ~/waiting; exec sleep 60");
    sh(project, "cat ~/dying > \"${PATH%%:*}/gh\"");
    let mut sending = project.spawn(&["pr", "a"]);
    let waiting = project.until_pid("~/waiting");
    [project.until_pid("~/merger"), waiting].into_iter().for_each(|pid| signal(pid, rustix::process::Signal::KILL));
    until("its end", || sending.has_exited().then_some(()));
    sh(project, "cat ~/gh > \"${PATH%%:*}/gh\"");
    let _host = project.serve(&[]);
    until("the record", || hub.pr("a")["number"].as_u64());
    sh(project, "touch $(dagboard path a)/more; dagboard pr a");
    assert_eq!(hub.pulls().len(), 1);
    assert_eq!(sh(project, &format!("git -C ~/remote rev-list --count main..{}", hub.head("a"))), "1");
}

#[test]
#[ignore = "needs gh"]
fn an_imported_issue_is_closed_by_its_pull_request() {
    let hub = Hub::new("- {id: a, run: 'true'}", "");
    let issue =
        json!({"number": 12, "title": "Mend it", "state": "OPEN", "url": "https://github.com/acme/shop/issues/12"});
    hub.project.write("issues.json", json!([issue]).to_string());
    hub.project.ok(&["import", "issues.json", "--agent", "coder"]);
    hub.project.ok(&["mission", "resume", "issues"]);
    let _host = hub.project.serve(&[]);
    hub.project.until_status("12", "done");
    hub.project.ok(&["pr", "12"]);
    assert_eq!(hub.pulls()[0]["body"], "Wrote it.\n\nCloses #12");
}
