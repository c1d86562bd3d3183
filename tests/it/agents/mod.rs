//! Agent programs: the roster, and the real programs against a scripted model.

/// Makes a test of each function for each program: `module: Program [its own];`, then `_ [those for all];`.
macro_rules! tests {
    ($($module:ident: $program:ident [$($test:ident),* $(,)?];)+ _ $all:tt;) => {
        $(tests!(@module $module $program [$($test),*] $all);)+
    };
    (@module $module:ident $program:ident [$($own:ident),*] [$($shared:ident),* $(,)?]) => {
        mod $module {
            $(tests!(@test $program $own);)*
            $(tests!(@test $program $shared);)*
        }
    };
    (@test $program:ident $test:ident) => {
        #[test]
        #[ignore = "needs the pinned agent programs"]
        fn $test() {
            super::$test(&super::Bench::new(super::Program::$program));
        }
    };
}

mod bench;
mod day;
mod ends;
mod guards;
mod live;
mod model;
mod programs;
mod pulls;
mod roster;
mod wires;

/// Tests that start real servers or agent programs must not be able to reach anything else.
pub fn assert_loopback_only() {
    let table = std::fs::read_to_string("/proc/net/dev").unwrap();
    let interfaces: Vec<&str> = table.lines().filter_map(|line| Some(line.split_once(':')?.0.trim())).collect();
    assert_eq!(interfaces, ["lo"], "refusing to run with a network: use .ci/offline");
}
