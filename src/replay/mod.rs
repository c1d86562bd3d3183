use crate::board::*;
pub type Size = u32;
pub struct Replay;
pub struct Failure;
impl Failure {
    pub(crate) fn into_error(self) -> crate::error::Error {
        crate::error::Error::refused("not built yet")
    }
}
impl Replay {
    pub fn run(_: &std::path::Path, _: Option<Size>) -> Result<Replay, Failure> {
        Err(Failure)
    }
    pub fn svg(&self) -> String {
        String::new()
    }
    pub fn screen(&self) -> String {
        String::new()
    }
    pub fn tasks(&self) -> u32 {
        0
    }
}
pub(crate) fn record(_: &Board, _: MissionIx, _: &[event::Record]) -> u32 {
    0
}
