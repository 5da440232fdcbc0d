//! Opens and closes the loopback listener. Its port and token are saved in one owner-only file and
//! nowhere else, so that an open dashboard keeps working after a restart.

use crate::app::App;
use crate::handler::{Caller, Task};
use brain_proto::files::{read_json, write_json};
use brain_proto::ops::{DONE, Done, Listen, Listening, Unlisten};
use brain_proto::{Context, Error, Result};
use brain_support::{config, files};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::io;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;
use tokio::net::TcpListener;
use tokio::sync::{Mutex, watch};

/// How long open streams get to carry the news that the listener closes.
const FAREWELL: std::time::Duration = std::time::Duration::from_millis(250);

/// `[listener]` in `config.toml`.
#[derive(Default, Deserialize, JsonSchema)]
struct ListenerSettings {
    /// Open the listener on this port whenever the daemon starts; 0 lets the system choose.
    port: Option<u16>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Access {
    pub port: u16,
    pub token: String,
}

pub struct Open {
    pub socket: TcpListener,
    pub access: Access,
}

#[derive(Default)]
pub struct Listener {
    current: watch::Sender<Option<Arc<Open>>>,
    changing: Mutex<()>,
    pub last_shell: std::sync::Mutex<Shell>,
}

/// Where `brainctl ui` was run.
#[derive(Clone, Default)]
pub struct Shell {
    pub project: Option<String>,
    pub key_names: Vec<String>,
}

/// Subscribes to the current listener, which is `None` while it is closed.
pub fn follow(app: &App) -> watch::Receiver<Option<Arc<Open>>> {
    app.listener.current.subscribe()
}

/// Opens the listener if the previous daemon had it open or `config.toml` asks for it. A failure does
/// not stop the daemon; `brainctl ui` reports the cause.
pub async fn restore(app: &App) {
    let is_wanted = saved(app).is_some() || configured_port(app).is_ok_and(|port| port.is_some());
    if is_wanted && let Err(error) = open(app, None).await {
        tracing::warn!("{error}");
    }
}

/// Opens the listener, on `port` if one is given. Does nothing if it is already open there.
pub async fn open(app: &App, port: Option<u16>) -> Result<Access> {
    let listener = &app.listener;
    let _guard = listener.changing.lock().await;
    let port = port.filter(|port| *port != 0);
    let current = listener.current.borrow().as_ref().map(|open| open.access.clone());
    if let Some(access) = current.filter(|access| port.is_none_or(|port| port == access.port)) {
        return Ok(access);
    }
    let last = saved(app);
    let socket = match port.or(configured_port(app)?).filter(|port| *port != 0) {
        Some(port) => bind(port).await.map_err(|error| {
            // An open dashboard may have sent the token to whatever now holds the port, so discard it.
            if last.as_ref().is_some_and(|last| last.port == port) {
                let _ = files::remove(&file(app));
            }
            Error::conflict(format!("cannot listen on port {port}: {error}"))
                .hint("Choose another with `brainctl ui --port N`, or under [listener] in config.toml.")
        })?,
        None => match bind(last.as_ref().map_or(0, |last| last.port)).await {
            Ok(socket) => socket,
            Err(_) => bind(0).await.context("listen on the loopback address")?,
        },
    };
    let port = socket.local_addr().context("get the listener's port")?.port();
    // For the same reason, a new port gets a new token.
    let access = last.filter(|last| last.port == port).unwrap_or_else(|| Access { port, token: new_token() });
    write_json(&file(app), &access).context("save the listener's token")?;
    listener.current.send_replace(Some(Arc::new(Open { socket, access: access.clone() })));
    tracing::info!("listening at 127.0.0.1:{port}");
    Ok(access)
}

async fn bind(port: u16) -> io::Result<TcpListener> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await
}

fn configured_port(app: &App) -> Result<Option<u16>> {
    Ok(config::section::<ListenerSettings>(&app.paths, "listener")?.port)
}

pub fn new_token() -> String {
    format!("{}{}", uuid::Uuid::new_v4().simple(), uuid::Uuid::new_v4().simple())
}

fn file(app: &App) -> PathBuf {
    app.paths.state.join("listener.json")
}

fn saved(app: &App) -> Option<Access> {
    let access: Access = read_json(&file(app)).ok()?;
    (!access.token.is_empty()).then_some(access)
}

impl Task for Listen {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<Listening> {
        let Access { port, token } = open(app, self.port).await?;
        let shell = Shell { project: Some(caller.room.to_string()), key_names: self.key_names };
        *brain_support::lock(&app.listener.last_shell) = shell;
        Ok(Listening { url: format!("http://127.0.0.1:{port}/?token={token}"), port, token })
    }
}

impl Task for Unlisten {
    async fn run(self, app: &Arc<App>, _: Caller) -> Result<Done> {
        let listener = &app.listener;
        let _guard = listener.changing.lock().await;
        // Closing cuts every stream, and an open dashboard could not tell that from a stopped daemon.
        if listener.current.borrow().is_some()
            && app.store.write(|tx| tx.emit("", "listener.closed", serde_json::json!({}))).await.is_ok()
        {
            tokio::time::sleep(FAREWELL).await;
        }
        listener.current.send_replace(None);
        files::remove(&file(app))?;
        Ok(DONE)
    }
}
