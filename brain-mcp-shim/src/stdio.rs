//! Stdin and stdout as async streams. Tokio's own go through a thread, which doubles the time of a
//! call, so pipes and sockets are polled directly.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileTypeExt;
use std::pin::Pin;
use std::task::{Context, Poll};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::UnixStream;
use tokio::net::unix::pipe;
use tokio::sync::watch;

/// Stdin, and a flag that turns true at its end.
pub fn input() -> (Input, watch::Receiver<bool>) {
    let stdin = io::stdin();
    let stream: Box<dyn AsyncRead + Send + Unpin> = if let Some(socket) = socket(&stdin) {
        Box::new(socket)
    } else if let Some(pipe) = duplicate(&stdin).and_then(|fd| pipe::Receiver::from_owned_fd(fd).ok()) {
        Box::new(pipe)
    } else {
        Box::new(tokio::io::stdin())
    };
    let (closed, watcher) = watch::channel(false);
    (Input { stream, closed }, watcher)
}

pub fn output() -> Box<dyn AsyncWrite + Send + Unpin> {
    let stdout = io::stdout();
    if let Some(socket) = socket(&stdout) {
        Box::new(socket)
    } else if let Some(pipe) = duplicate(&stdout).and_then(|fd| pipe::Sender::from_owned_fd(fd).ok()) {
        Box::new(pipe)
    } else {
        Box::new(tokio::io::stdout())
    }
}

pub struct Input {
    stream: Box<dyn AsyncRead + Send + Unpin>,
    closed: watch::Sender<bool>,
}

impl AsyncRead for Input {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let room = buffer.remaining();
        let polled = Pin::new(&mut self.stream).poll_read(context, buffer);
        if polled.is_ready() && room > 0 && buffer.remaining() == room {
            self.closed.send_replace(true);
        }
        polled
    }
}

fn duplicate(stream: &impl AsFd) -> Option<OwnedFd> {
    stream.as_fd().try_clone_to_owned().ok()
}

/// Node gives its children socket pairs rather than pipes.
fn socket(stream: &impl AsFd) -> Option<UnixStream> {
    let file = std::fs::File::from(duplicate(stream)?);
    if !file.metadata().ok()?.file_type().is_socket() {
        return None;
    }
    let socket = std::os::unix::net::UnixStream::from(OwnedFd::from(file));
    socket.set_nonblocking(true).ok()?;
    UnixStream::from_std(socket).ok()
}
