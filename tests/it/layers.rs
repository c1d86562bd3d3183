//! The import rules: imports point toward `board`, and the pure modules touch nothing outside.

use std::path::{Path, PathBuf};

/// A module may import only those before it.
const LAYERS: [&[&str]; 8] = [
    &["error", "wire", "panic", "schema"],
    &["board"],
    &["engine", "sys", "document"],
    &["plan"],
    &["settings"],
    &["place"],
    &["store"],
    &["host", "worker"],
];
const IMPURE: [&str; 13] = [
    "tokio",
    "sled",
    "ratatui",
    "crossterm",
    "rustix",
    "std::fs",
    "std::io",
    "std::env",
    "std::process",
    "std::thread",
    "SystemTime",
    "Instant::",
    "::now()",
];

fn sources(path: &Path) -> Vec<(PathBuf, String)> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => {
            std::fs::read_to_string(path.with_extension("rs")).map(|text| (path.to_owned(), text)).into_iter().collect()
        }
    }
}

/// The module's files, without their comments and tests.
fn module(name: &str) -> Vec<(PathBuf, String)> {
    let files = sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(name));
    assert!(!files.is_empty(), "there is no module {name}");
    let is_test = |path: &Path| {
        path.components().any(|part| ["simulator", "properties"].contains(&part.as_os_str().to_str().unwrap()))
    };
    let code = |text: &str| {
        text.split("#[cfg(test)]\nmod tests")
            .next()
            .unwrap()
            .lines()
            .filter(|line| !line.trim().starts_with("//"))
            .collect()
    };
    files.into_iter().filter(|(path, _)| !is_test(path)).map(|(path, text)| (path, code(&text))).collect()
}

#[test]
fn the_board_and_the_engine_use_no_runtime_store_screen_clock_or_file() {
    for (path, code) in [module("board"), module("engine")].concat() {
        for word in IMPURE.iter().chain(&["HashMap", "HashSet", "new_v4", "crate::sys"]) {
            assert!(!code.contains(word), "{} uses {word}", path.display());
        }
    }
}

#[test]
fn imports_point_toward_the_board() {
    for (at, layer) in LAYERS.iter().enumerate().skip(1) {
        let later: Vec<&str> = LAYERS[at + 1..].concat().into_iter().chain(["ui", "replay", "mcp", "cli"]).collect();
        for (path, code) in layer.iter().flat_map(|name| module(name)) {
            for name in &later {
                assert!(!code.contains(&format!("crate::{name}::")), "{} imports {name}", path.display());
            }
        }
    }
}
