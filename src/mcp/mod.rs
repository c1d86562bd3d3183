//! The board's tools over MCP, on standard input and output.

mod calls;
mod framing;
mod tools;

use crate::base::error::{Error, Result};
use crate::base::paths::BoardPaths;
use crate::base::text;
use crate::client::Client;
use crate::protocol::job::TOOLS_LISTED;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;
use std::sync::{Arc, OnceLock};
use tools::Authority;

const INSTRUCTIONS: &str = "dagboard runs a graph of tasks that a person supervises. These tools act on that board.";

pub fn serve(paths: BoardPaths) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::storage)?;
    let served = runtime.block_on(async {
        let (stream, output) = framing::stdio();
        let served = match (Server { paths, authority: Arc::default() }).serve(stream).await {
            Ok(session) => session.waiting().await.map(drop).map_err(Error::refused),
            Err(rmcp::service::ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(Error::bad_input(error).hint("this command is for an MCP client to start")),
        };
        let _ = output.await;
        served
    });
    runtime.shutdown_background();
    served
}

struct Server {
    paths: BoardPaths,
    /// Asking takes a view of all that the attempt has spawned, so it is done once. The board checks each command itself.
    authority: Arc<OnceLock<Authority>>,
}

impl Server {
    /// Each call has a connection of its own, so that a long wait holds up no other call.
    async fn with_client<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Client, &BoardPaths) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let paths = self.paths.clone();
        tokio::task::spawn_blocking(move || work(&mut Client::new(&paths), &paths)).await.map_err(Error::storage)?
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("dagboard", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let authority = self.with_client(|client, _| Authority::of(client)).await;
        let authority = authority.map_err(|error| ErrorData::invalid_request(error.sentence(), None))?;
        if let Some(sign) = std::env::var_os(TOOLS_LISTED) {
            let _ = std::fs::File::create_new(sign);
        }
        Ok(ListToolsResult::with_all_items(authority.tools().map(|tool| tool.describe(authority)).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let name = request.name.into_owned();
        if !tools::names().any(|known| known == name) {
            let guess = text::nearest(&name, tools::names())
                .map(|near| format!("; did you mean `{near}`?"))
                .unwrap_or_default();
            return Err(ErrorData::invalid_params(format!("there is no tool `{name}`{guess}"), None));
        }
        let arguments = request.arguments.unwrap_or_default();
        let known = self.authority.clone();
        let call = move |client: &mut Client, paths: &BoardPaths| {
            let authority = known.get().copied().map_or_else(|| Authority::of(client), Ok)?;
            calls::call(client, paths, *known.get_or_init(|| authority), &name, arguments)
        };
        // A refusal is a result, not a protocol error, so that the model reads it and can correct its call.
        Ok(match self.with_client(call).await {
            Ok(Value::String(words)) => CallToolResult::success(vec![ContentBlock::text(words)]),
            Ok(value) => CallToolResult::success(vec![ContentBlock::text(value.to_string())]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(error.sentence())]),
        }
        .into())
    }
}
