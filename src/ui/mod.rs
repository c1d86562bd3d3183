use crate::board::*;
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Parting {
    Leave,
    Background,
    StopWork,
}
pub fn run(
    _: &crate::place::Place,
    _: &crate::settings::ScreenSettings,
    _: &crate::host::watch::Watch,
    _: crate::host::protocol::Interest,
    _: Vec<String>,
) -> crate::error::Result<Parting> {
    Ok(Parting::Leave)
}
pub fn check_settings(_: &crate::settings::ScreenSettings) -> Vec<String> {
    vec![]
}
pub fn graph_text(_: &Board, _: &[TaskIx]) -> String {
    String::new()
}
