//! Relays an agent's calls of Brain's tools to the one socket that the daemon keeps for that agent.
//! The host names no address, so it can reach nothing else.

use crate::protocol::{Message, Sender};
use brain_process::Keeper;
use brain_proto::paths::{SANDBOX_SOCKET, sandbox_folder};
use std::collections::HashMap;
use std::io::Write;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

const MAX_CONNECTIONS: usize = 64;
const WRITE_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Tools {
    socket: PathBuf,
    sender: Sender,
    /// `None` for one that has failed, and that the host has yet to close.
    connections: HashMap<u64, Option<UnixStream>>,
}

impl Tools {
    pub fn new(keeper: &Keeper, sender: Sender) -> Tools {
        let socket = sandbox_folder(&keeper.folder).join(SANDBOX_SOCKET);
        Tools { socket, sender, connections: HashMap::new() }
    }

    pub fn forward(&mut self, id: u64, data: &[u8]) {
        if !self.connections.contains_key(&id) && self.connections.len() < MAX_CONNECTIONS {
            self.connections.insert(id, self.connect(id).ok());
        }
        let connection = self.connections.get_mut(&id).and_then(Option::as_mut);
        if connection.is_none_or(|connection| connection.write_all(data).is_err()) {
            let _ = self.sender.send(&Message::ToolClosed(id));
        }
    }

    fn connect(&self, id: u64) -> std::io::Result<UnixStream> {
        let connection = UnixStream::connect(&self.socket)?;
        connection.set_write_timeout(Some(WRITE_TIMEOUT))?;
        let (replies, sender) = (connection.try_clone()?, self.sender.clone());
        std::thread::spawn(move || sender.relay(id, replies, || ()));
        Ok(connection)
    }

    pub fn close(&mut self, id: u64) {
        let _ = self.connections.remove(&id).flatten().map(|connection| connection.shutdown(Shutdown::Both));
    }
}

impl Drop for Tools {
    fn drop(&mut self) {
        self.connections.keys().copied().collect::<Vec<_>>().into_iter().for_each(|id| self.close(id));
    }
}
