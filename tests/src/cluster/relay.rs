//! Carries TCP connections between this machine's loopback and the cluster's network.

use nix::sched::{CloneFlags, setns};
use std::fs::File;
use std::io;
use std::net::{SocketAddr, SocketAddrV4};
use std::sync::{Arc, Mutex};
use tokio::net::{TcpSocket, TcpStream};
use tokio::runtime::{Builder, Runtime};

const BUFFER_BYTES: usize = 64 * 1024;

#[derive(Clone)]
pub enum Network {
    Machine,
    /// An open network namespace.
    Private(Arc<File>),
}

impl Network {
    /// Runs `work` in this network. The sockets and processes that it makes stay there.
    pub fn enter<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        let Network::Private(namespace) = self else { return work() };
        std::thread::scope(|threads| {
            let inside = threads.spawn(|| {
                setns(namespace, CloneFlags::CLONE_NEWNET).expect("enter the cluster's network");
                work()
            });
            inside.join().unwrap()
        })
    }
}

#[derive(Clone)]
pub struct Endpoint {
    pub network: Network,
    pub address: SocketAddrV4,
}

impl Endpoint {
    fn bind(&self, address: SocketAddr) -> TcpSocket {
        let socket = self.network.enter(TcpSocket::new_v4).unwrap();
        socket.set_reuseaddr(true).unwrap();
        socket.bind(address).unwrap();
        socket
    }
}

pub struct Relay {
    from: Endpoint,
    to: Endpoint,
    /// It never listens. It keeps the port while the relay is closed.
    reservation: TcpSocket,
    /// Owns the listener and every connection.
    serving: Mutex<Option<Runtime>>,
}

impl Relay {
    pub fn start(from: Endpoint, to: Endpoint) -> Relay {
        let relay =
            Relay { reservation: from.bind(from.address.into()), from, to, serving: Mutex::default() };
        relay.open();
        relay
    }

    pub fn address(&self) -> SocketAddr {
        self.reservation.local_addr().unwrap()
    }

    pub fn open(&self) {
        self.serving.lock().unwrap().get_or_insert_with(|| {
            let runtime = Builder::new_multi_thread().worker_threads(1).enable_io().build().unwrap();
            let _entered = runtime.enter();
            let listener = self.from.bind(self.address()).listen(1024).unwrap();
            let to = self.to.clone();
            tokio::spawn(async move {
                loop {
                    let (client, _) = listener.accept().await.expect("accept a connection to relay");
                    tokio::spawn(carry(client, to.clone()));
                }
            });
            runtime
        });
    }

    /// Ends the open connections, and refuses new ones.
    pub fn close(&self) {
        self.serving.lock().unwrap().take();
    }
}

async fn carry(mut client: TcpStream, to: Endpoint) -> io::Result<()> {
    let mut server = to.network.enter(TcpSocket::new_v4)?.connect(to.address.into()).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    tokio::io::copy_bidirectional_with_sizes(&mut client, &mut server, BUFFER_BYTES, BUFFER_BYTES).await?;
    Ok(())
}
