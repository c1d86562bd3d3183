//! `replay`: a fixture on a virtual clock.

use super::args::Json;
use super::output;
use crate::base::error::{Error, Result};
use crate::replay::{Replay, Size};
use std::path::Path;

pub fn run(fixture: &Path, size: Option<Size>, svg: Option<&Path>, json: Json) -> Result<()> {
    let replay = Replay::run(fixture, size).map_err(|failure| failure.into_error())?;
    if let Some(path) = svg {
        std::fs::write(path, replay.svg())
            .map_err(|error| Error::bad_input(format!("cannot write {}: {error}", path.display())))?;
    }
    if json.json {
        output::json(&replay.tasks())
    } else {
        output::write(&replay.screen())
    }
    Ok(())
}
