//! How the daemon changes the files of an agent that is at work on a host. It connects to the stand-in,
//! which brings the files at home up to date and then leaves them alone. The daemon changes them, and
//! names the paths for the stand-in to send. Each message is a line of JSON.

use brain_process::{HeldFiles, Keeper};
use brain_proto::paths::{create_sandbox_folder, sandbox_folder};
use brain_proto::{Context, Error, Result};
use futures_util::future::BoxFuture;
use serde::Serialize;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt};

const SOCKET: &str = "stand-in.sock";
const PATIENCE: Duration = Duration::from_secs(15);

pub struct Listener(Option<UnixListener>);

impl Listener {
    /// Without a socket the agent works all the same, and `sync` says that it cannot reach it.
    pub fn open(keeper: &Keeper, is_wanted: bool) -> Listener {
        let listen = || {
            let path = create_sandbox_folder(&keeper.folder).ok()?.join(SOCKET);
            let _ = std::fs::remove_file(&path);
            UnixListener::bind(path).ok().filter(|listener| listener.set_nonblocking(true).is_ok())
        };
        Listener(is_wanted.then(listen).flatten())
    }

    pub fn waiting(&self) -> Option<Request> {
        let (stream, _) = self.0.as_ref()?.accept().ok()?;
        stream.set_nonblocking(false).and_then(|()| stream.set_read_timeout(Some(PATIENCE))).ok()?;
        Some(Request(BufReader::new(stream)))
    }
}

pub struct Request(BufReader<UnixStream>);

impl Request {
    pub fn answer(&mut self, outcome: &Result<()>) {
        let _ = line_of(outcome).and_then(|line| self.0.get_mut().write_all(&line));
    }

    /// `None` once the daemon has let go.
    pub fn paths(&mut self) -> Option<Vec<PathBuf>> {
        let mut line = String::new();
        self.0.read_line(&mut line).ok()?;
        serde_json::from_str(&line).ok()
    }
}

fn line_of(value: &impl Serialize) -> io::Result<Vec<u8>> {
    Ok([serde_json::to_vec(value)?, b"\n".into()].concat())
}

struct Held(tokio::io::BufReader<tokio::net::UnixStream>);

/// The daemon's side.
pub async fn hold_files(keeper: &Keeper) -> Result<Box<dyn HeldFiles>> {
    let connected = tokio::net::UnixStream::connect(sandbox_folder(&keeper.folder).join(SOCKET)).await;
    let mut held = Held(tokio::io::BufReader::new(connected.map_err(|_| out_of_reach())?));
    held.answer().await?;
    Ok(Box::new(held))
}

impl Held {
    async fn answer(&mut self) -> Result<()> {
        let mut line = String::new();
        let _ = tokio::time::timeout(PATIENCE, self.0.read_line(&mut line)).await;
        serde_json::from_str::<Result<()>>(&line).map_err(|_| out_of_reach())?
    }
}

impl HeldFiles for Held {
    fn send(&mut self, paths: Vec<PathBuf>) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let line = line_of(&paths).context("name the changed files")?;
            self.0.write_all(&line).await.map_err(|_| out_of_reach())?;
            self.answer().await
        })
    }
}

fn out_of_reach() -> Error {
    Error::unavailable("the agent's pod cannot be reached just now").hint("Try again.")
}
