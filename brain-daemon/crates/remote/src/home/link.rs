//! One run of the command that reaches a host. A network that fails seldom says so, and the command
//! is therefore killed when the host has been silent for too long.

use crate::protocol::{self, Frame, Message, Sender};
use brain_support::lock;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

const LONGEST_SILENCE: Duration = Duration::from_secs(20);
const MAX_LINE_BYTES: u64 = 2000;
/// Frames that have arrived and wait to be handled. Beyond these, the host waits.
const QUEUED_FRAMES: usize = 16;

pub struct Link {
    child: Arc<Mutex<Child>>,
    last_sign: Arc<Mutex<Instant>>,
    /// Until frames begin.
    pipes: Option<(ChildStdin, BufReader<ChildStdout>)>,
    complaint: Receiver<String>,
    /// Whether all that home asked for was answered, at some time.
    pub has_worked: bool,
}

impl Link {
    pub fn open(mut command: Command) -> io::Result<Link> {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take().map(BufReader::new));
        let (stderr, (said, complaint)) = (child.stderr.take(), mpsc::channel());
        std::thread::spawn(move || {
            let (mut stderr, mut start) = (stderr?, Vec::new());
            let _ = (&mut stderr).take(MAX_LINE_BYTES).read_to_end(&mut start);
            let _ = said.send(String::from_utf8_lossy(&start).into_owned());
            io::copy(&mut stderr, &mut io::sink()).ok()
        });
        let (child, last_sign) = (Arc::new(Mutex::new(child)), Arc::new(Mutex::new(Instant::now())));
        let (watched, sign) = (Arc::downgrade(&child), last_sign.clone());
        std::thread::spawn(move || {
            while let Some(child) = watched.upgrade() {
                if lock(&sign).elapsed() > LONGEST_SILENCE {
                    let _ = lock(&child).kill();
                }
                drop(child);
                std::thread::sleep(Duration::from_secs(1));
            }
        });
        Ok(Link { child, last_sign, pipes, complaint, has_worked: false })
    }

    fn pipes(&mut self) -> io::Result<&mut (ChildStdin, BufReader<ChildStdout>)> {
        *lock(&self.last_sign) = Instant::now();
        self.pipes.as_mut().ok_or_else(ended)
    }

    pub fn read_line(&mut self) -> io::Result<String> {
        let mut line = Vec::new();
        match (&mut self.pipes()?.1).take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? {
            0 => Err(ended()),
            _ => Ok(String::from_utf8_lossy(&line).trim_end().to_owned()),
        }
    }

    /// Ends the exchange of lines.
    pub fn frames(&mut self) -> io::Result<(Sender, Receiver<io::Result<Frame>>)> {
        let (stdin, mut stdout) = self.pipes.take().ok_or_else(ended)?;
        let ((arrived, frames), last_sign) = (mpsc::sync_channel(QUEUED_FRAMES), self.last_sign.clone());
        std::thread::spawn(move || {
            loop {
                let frame = protocol::read(&mut stdout).map_err(|error| {
                    if error.kind() == io::ErrorKind::UnexpectedEof { ended() } else { error }
                });
                *lock(&last_sign) = Instant::now();
                // These must not fill the queue while home is busy with a large file.
                if matches!(frame, Ok((Message::Alive, _))) {
                    continue;
                }
                let is_last = frame.is_err();
                if arrived.send(frame).is_err() || is_last {
                    return;
                }
            }
        });
        Ok((Sender::new(stdin), frames))
    }

    /// Returns `has_worked`, and what the command printed on stderr.
    pub fn close(self) -> (bool, String) {
        // A command that is failing by itself has yet to say why.
        let said = self.complaint.recv_timeout(Duration::from_millis(500));
        (self.has_worked, said.unwrap_or_default())
    }
}

/// Before frames begin the host says nothing while it receives, so each piece that goes out is a sign of life.
impl Write for Link {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pipes()?.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        let mut child = lock(&self.child);
        let _ = child.kill().and_then(|()| child.wait());
    }
}

pub fn ended() -> io::Error {
    io::Error::new(io::ErrorKind::UnexpectedEof, "the stream ended or fell silent")
}
