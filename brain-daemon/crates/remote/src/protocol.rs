//! The stream between a stand-in and a supervisor.
//!
//! A frame is two big-endian `u32` lengths, a message in JSON, and raw bytes. Home asks one thing at a
//! time, and the host answers. Output, tool calls and signs of life may come at any moment in between.

use crate::plan::Place;
use brain_process::{Exit, Program};
use brain_proto::{Environment, Error, Seconds};
use brain_support::lock;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// Raise it with any change to a message, apart from `Attach` and `Attached`, which must never change.
pub const VERSION: u32 = 1;
pub const CHUNK_BYTES: usize = 256 << 10;
const MAX_MESSAGE_BYTES: usize = 8 << 20;
/// How often the host shows that the stream works.
pub const ALIVE_EVERY: Duration = Duration::from_secs(2);

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    // From home.
    /// With the keeper's folder, and the bytes of stdout and of stderr that home has.
    Attach {
        version: u32,
        keeper: PathBuf,
        output: [u64; 2],
    },
    /// Some of the files that the host must have. `Offered` ends the list.
    Offer(Vec<Offer>),
    /// The host first tries to take the files from these repositories. It answers with `Lacks`.
    Offered {
        repositories: Vec<PathBuf>,
    },
    /// Ends a series of `Entry` and `Data`. With `if_unchanged`, the process's own changes are not overwritten.
    Apply {
        if_unchanged: bool,
    },
    Start(Box<Start>),
    /// Asks for what has changed. `has_previous` says that the copy before this one has been applied.
    Copy {
        has_previous: bool,
    },
    Stop,
    /// Home has everything, so the host may end.
    Release,

    // From the host.
    Attached {
        version: u32,
        has_begun: bool,
    },
    /// Positions in the offer.
    Lacks(Vec<usize>),
    Done,
    Failed(Error),
    /// Ends a series of `Entry` and `Data`. It names what was too large to send.
    Copied {
        left_out: Vec<String>,
    },
    /// The next bytes of stdout (0) or stderr (1).
    Output(usize),
    /// All output has been sent.
    Ended(Exit),
    Alive,

    // From either.
    Entry(Entry),
    /// The next bytes of the latest entry.
    Data,
    /// Bytes of one connection to Brain's tools. The host opens a connection by using a new number.
    Tool(u64),
    ToolClosed(u64),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Start {
    pub program: Program,
    pub env: Environment,
    pub places: Vec<Place>,
    pub repositories: Vec<PathBuf>,
    pub state: Vec<PathBuf>,
    pub has_tools: bool,
    pub linger: Seconds,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    pub path: Name,
    pub kind: Kind,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Folder,
    /// Its data continues the first `from` bytes that the receiver has. `modified` is since 1970.
    File {
        mode: u32,
        modified: Duration,
        from: u64,
    },
    Link(Name),
    Removed,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Offer {
    pub entry: Entry,
    /// A file's SHA-256, in hex.
    pub digest: String,
    pub may_cache: bool,
}

/// A path, which need not be UTF-8.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Name {
    Text(String),
    Bytes(Vec<u8>),
}

impl Name {
    pub fn of(path: &Path) -> Name {
        path.to_str()
            .map_or_else(|| Name::Bytes(path.as_os_str().as_bytes().to_vec()), |text| Name::Text(text.into()))
    }

    pub fn to_path(&self) -> PathBuf {
        match self {
            Name::Text(text) => text.into(),
            Name::Bytes(bytes) => OsString::from_vec(bytes.clone()).into(),
        }
    }
}

pub type Frame = (Message, Vec<u8>);

/// A frame that is too large or is no message gives [`io::ErrorKind::InvalidData`].
pub fn read(stream: &mut impl Read) -> io::Result<Frame> {
    let mut length = |max: usize| {
        let mut bytes = [0; 4];
        stream.read_exact(&mut bytes)?;
        let length = u32::from_be_bytes(bytes) as usize;
        if length > max {
            return Err(io::Error::new(io::ErrorKind::InvalidData, format!("a frame of {length} bytes")));
        }
        Ok(vec![0; length])
    };
    let (mut message, mut data) = (length(MAX_MESSAGE_BYTES)?, length(CHUNK_BYTES)?);
    stream.read_exact(&mut message)?;
    stream.read_exact(&mut data)?;
    let message = serde_json::from_slice(&message)
        .map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))?;
    Ok((message, data))
}

/// Writes whole frames, from any thread.
#[derive(Clone)]
pub struct Sender(Arc<Mutex<Box<dyn Write + Send>>>);

impl Sender {
    pub fn new(stream: impl Write + Send + 'static) -> Sender {
        Sender(Arc::new(Mutex::new(Box::new(stream))))
    }

    pub fn send(&self, message: &Message) -> io::Result<()> {
        self.send_with(message, &[])
    }

    pub fn send_with(&self, message: &Message, data: &[u8]) -> io::Result<()> {
        let message = serde_json::to_vec(message)?;
        let lengths = [message.len(), data.len()].map(|length| (length as u32).to_be_bytes());
        lock(&self.0).write_all(&[&lengths[0], &lengths[1], &message[..], data].concat())
    }

    /// Sends all that `source` has, each piece with `message`. Returns how much that was.
    pub fn send_all(&self, message: &Message, source: &mut impl Read) -> io::Result<u64> {
        let (mut piece, mut total) = (Vec::new(), 0);
        loop {
            piece.clear();
            if source.take(CHUNK_BYTES as u64).read_to_end(&mut piece)? == 0 {
                return Ok(total);
            }
            self.send_with(message, &piece)?;
            total += piece.len() as u64;
        }
    }

    /// Forwards what arrives on a connection to Brain's tools until it closes. `before` runs before each piece.
    pub fn relay(&self, id: u64, mut connection: impl Read, before: impl Fn()) {
        let mut piece = [0; 16 << 10];
        while let Ok(length @ 1..) = connection.read(&mut piece) {
            before();
            if self.send_with(&Message::Tool(id), &piece[..length]).is_err() {
                return;
            }
        }
        let _ = self.send(&Message::ToolClosed(id));
    }
}

#[test]
fn a_frame_that_is_too_large_or_no_message_is_refused_before_it_is_stored() {
    let frame = |message: &[u8], data: u32| {
        [&(message.len() as u32).to_be_bytes()[..], &data.to_be_bytes(), message, b"ab"].concat()
    };
    assert!(matches!(read(&mut &frame(br#""data""#, 2)[..]), Ok((Message::Data, data)) if data == b"ab"));
    for bad in [frame(br#""data""#, u32::MAX), frame(b"{", 0), b"Welcome to the cluster\n".to_vec()] {
        assert_eq!(read(&mut &bad[..]).unwrap_err().kind(), io::ErrorKind::InvalidData);
    }
    assert_eq!(read(&mut &frame(br#""data""#, 3)[..]).unwrap_err().kind(), io::ErrorKind::UnexpectedEof);
}
