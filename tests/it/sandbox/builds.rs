//! Ordinary projects build and test in the sandbox, from an empty home folder. Their dependencies lie on disk, so
//! each fills its cache with no network.

use super::running;
use crate::support::{Project, Ran};
use crate::worktrees::sh;

/// With this machine's own toolchains on the path.
#[track_caller]
fn builds(project: &Project, cache: &str) {
    let rustc = Ran::of(std::process::Command::new("rustc").args(["--print", "sysroot"])).exits(0).stdout;
    let mut run = project.command(&["run", "plan.yaml", "--headless"]);
    let ran = Ran::of(run.env("PATH", format!("{}/bin:/usr/bin:/bin:/usr/local/bin", rustc.trim_end())));
    assert_eq!(ran.code, 0, "{}", project.ok(&["logs", "a"]).stdout);
    assert_ne!(sh(project, &format!("find {cache} -type f | head -1")), "");
    sh(project, "chmod -R u+w ~");
}

#[test]
#[ignore = "needs Landlock and cargo"]
fn a_cargo_project() {
    let project = running(
        "cargo new -q $TMPDIR/app --lib --vcs none; mv $TMPDIR/app/* .; echo target >> .gitignore
cargo add -q --git file://$HOME/helper; cargo test -q",
    )
    .unwrap();
    project.write("~/helper/Cargo.toml", "[package]\nname = 'helper'\nversion = '1.0.0'\nedition = '2021'");
    project.write("~/helper/src/lib.rs", "");
    sh(&project, "cd ~/helper; git init -q; git add -A; git commit -qm Start");
    builds(&project, "~/.cargo/git");
}

#[test]
#[ignore = "needs Landlock and npm"]
fn an_npm_project() {
    let project = running(
        r#"echo '{"scripts": {"test": "node -e \"require(`helper`)\""}}' | tr '`' "'" > package.json; echo node_modules >> .gitignore
npm install --offline --no-audit ~/helper.tgz; npm test"#,
    )
    .unwrap();
    project.write("~/package/package.json", r#"{"name": "helper", "version": "1.0.0"}"#);
    project.write("~/package/index.js", "");
    sh(&project, "tar czf ~/helper.tgz -C ~ package");
    builds(&project, "~/.npm/_cacache");
}

#[test]
#[ignore = "needs Landlock and python3-venv"]
fn a_python_project() {
    let project = running(
        "printf '.venv\\n__pycache__\\n' >> .gitignore; python3 -m venv .venv
.venv/bin/pip install -q --no-index --find-links ~/wheels helper; touch $(.venv/bin/pip cache dir)/used
printf 'import helper, multiprocessing, unittest\\nclass T(unittest.TestCase):\\n def test(self): multiprocessing.Lock()' > test_it.py
.venv/bin/python -m unittest",
    )
    .unwrap();
    project.write("~/wheels/helper.py", "");
    project.write("~/wheels/helper-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: helper\nVersion: 1\n");
    project
        .write("~/wheels/helper-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n");
    project.write("~/wheels/helper-1.dist-info/RECORD", "");
    sh(&project, "cd ~/wheels; python3 -m zipfile -c helper-1-py3-none-any.whl helper.py helper-1.dist-info");
    builds(&project, "~/.cache/pip");
}

#[test]
#[ignore = "needs Landlock and go"]
fn a_go_project() {
    let project = running(
        r#"export GOPROXY=file://$HOME/proxy GONOSUMDB=helper.test GOFLAGS=-mod=mod
go mod init app.test; go get helper.test@v1.0.0
printf 'package app\nimport (_ "helper.test"; "testing")\nfunc TestIt(t *testing.T) { t.TempDir() }' > app_test.go; go test"#,
    )
    .unwrap();
    project.write("~/helper.test@v1.0.0/helper.go", "package helper");
    project.write("~/proxy/helper.test/@v/v1.0.0.mod", "module helper.test\n");
    project.write("~/proxy/helper.test/@v/v1.0.0.info", r#"{"Version": "v1.0.0"}"#);
    let pack =
        "import zipfile; zipfile.ZipFile('proxy/helper.test/@v/v1.0.0.zip', 'w').write('helper.test@v1.0.0/helper.go')";
    sh(&project, &format!("cd; python3 -c \"{pack}\""));
    builds(&project, "~/go/pkg/mod");
}
