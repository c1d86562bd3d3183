//! Putting a worker's requests to the board, with that worker's rights and no others.

use crate::base::paths::BoardPaths;
use crate::client::Client;
use crate::engine::command::AttemptName;
use crate::keeper::relay::Answerer;
use crate::protocol::host::{Request, Response};
use std::sync::Arc;

pub fn answerer(paths: &BoardPaths, name: AttemptName) -> Answerer {
    let paths = paths.clone();
    Arc::new(move |request| {
        // With no host this process stands in for one, and a keeper would take any git for a process of its task.
        let request = if matches!(request, Request::State) { Request::Recorded } else { request };
        request.sent_by(&name).and_then(|it| Client::for_person(&paths).request(it)).unwrap_or_else(Response::Failed)
    })
}
