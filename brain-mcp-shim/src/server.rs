//! `tools/list` from the operation table, `tools/call` to the daemon.

use crate::lease::Lease;
use brain_proto::client::{Client, Endpoint, Identity};
use brain_proto::paths::Paths;
use brain_proto::tools::{self, Toolset};
use brain_proto::{Error, Result};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::watch;

/// How long calls may still take once stdin has closed: enough for piped requests to be answered,
/// not for a long wait to keep the process alive.
pub const LAST_CALLS: Duration = Duration::from_secs(2);

/// Makes calls to the daemon as this shim's agent.
pub struct Forwarder {
    client: Client,
    lease: Lease,
}

impl Forwarder {
    pub fn from_env() -> Result<Forwarder> {
        let mut identity = Identity::from_env();
        identity.session.get_or_insert_with(|| uuid::Uuid::new_v4().to_string());
        identity.shim = Some(std::process::id());
        Ok(Forwarder {
            client: Client::new(Endpoint::Local(Paths::from_env(None)?), &identity),
            lease: Lease::default(),
        })
    }

    pub async fn call(&self, operation: &str, arguments: Vec<u8>) -> Result<String> {
        self.lease.ensure(&self.client).await?;
        Ok(String::from_utf8_lossy(&self.client.call_raw(operation, arguments).await?).into_owned())
    }
}

pub struct Server {
    pub forwarder: Arc<Forwarder>,
    pub toolset: Toolset,
    pub input_closed: watch::Receiver<bool>,
}

impl Server {
    async fn forward(&self, request: CallToolRequestParams) -> Result<String> {
        let spec = tools::find(&request.name)?;
        let body = self.forwarder.client.body_for(spec, request.arguments.unwrap_or_default())?;
        self.forwarder.call(spec.name, body).await
    }

    async fn client_left(&self) {
        let _ = self.input_closed.clone().wait_for(|closed| *closed).await;
        tokio::time::sleep(LAST_CALLS).await;
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("brain", brain_proto::VERSION))
            .with_instructions(self.toolset.instructions())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = serde_json::from_value(self.toolset.definitions().into());
        tools
            .map(ListToolsResult::with_all_items)
            .map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        // Dropping an abandoned wait keeps it from taking messages that nobody would see.
        let reply = tokio::select! {
            biased;
            reply = self.forward(request) => reply,
            () = context.ct.cancelled() => Err(Error::unavailable("the call was cancelled")),
            () = self.client_left() => Err(Error::unavailable("the client closed the connection")),
        };
        Ok(match reply {
            Ok(json) => CallToolResult::success(vec![ContentBlock::text(json)]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(error.to_json())]),
        }
        .into())
    }
}
