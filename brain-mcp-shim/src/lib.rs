//! The stdio MCP server. It forwards each tool call to the daemon and keeps nothing itself.

mod lease;
mod server;
mod shortcut;
mod stdio;

use brain_proto::tools::Toolset;
use brain_proto::{Context, Result};
use rmcp::ServiceExt;
use std::process::ExitCode;
use std::sync::Arc;
use tokio::sync::watch;

const USAGE: &str = "brain-mcp-shim: Brain's MCP server, spoken over stdin and stdout.

Register it with an agent CLI, for instance by `brainctl setup claude`. It takes no arguments.

  BRAIN_ROOM            the project (default: the one around the working folder)
  BRAIN_SESSION_NAME    the agent's name
  BRAIN_TOOLS=worker    list only what a working agent needs
  BRAIN_HOME            where the daemon keeps its state";

pub fn main() -> ExitCode {
    match std::env::args().nth(1).as_deref() {
        Some("--help" | "-h") => println!("{USAGE}"),
        Some("--version" | "-V") => println!("brain-mcp-shim {}", brain_proto::VERSION),
        _ => {
            if let Err(error) = serve() {
                eprintln!("brain-mcp-shim: {error}");
                return ExitCode::FAILURE;
            }
        }
    }
    ExitCode::SUCCESS
}

fn serve() -> Result<()> {
    // One thread: handing a message between threads would cost more than handling it.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().context("start")?;
    let served = runtime.block_on(async {
        let forwarder = Arc::new(server::Forwarder::from_env()?);
        let ((closing, input_closed), (near, far)) = (watch::channel(false), tokio::io::duplex(64 << 10));
        let server =
            server::Server { forwarder: forwarder.clone(), toolset: Toolset::from_env(), input_closed };
        tokio::spawn(async move {
            // A client that leaves before its handshake is done has simply left.
            if let Ok(service) = server.serve(far).await {
                let _ = service.waiting().await;
            }
        });
        // A task, since waking the future that is blocked on costs the runtime a system call.
        tokio::spawn(shortcut::relay(forwarder, near, closing)).await.context("serve MCP")
    });
    runtime.shutdown_background();
    served
}
