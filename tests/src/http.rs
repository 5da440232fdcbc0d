//! Plain HTTP over the socket, sharing no code with the product's own client.

use serde_json::Value;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;

pub struct Connection(BufReader<UnixStream>);

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub body: String,
}

impl Reply {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }
}

impl Connection {
    pub fn open(socket: &Path) -> io::Result<Connection> {
        let stream = UnixStream::connect(socket)?;
        stream.set_read_timeout(Some(crate::PATIENCE))?;
        Ok(Connection(BufReader::new(stream)))
    }

    /// Sends a request such as `GET /v1/health`. Each of `headers` ends in `\r\n`.
    pub fn send(&mut self, request: &str, headers: &str, body: &str) -> io::Result<()> {
        let text = format!(
            "{request} HTTP/1.1\r\nhost: brain\r\n{headers}content-length: {}\r\n\r\n{body}",
            body.len()
        );
        self.0.get_mut().write_all(text.as_bytes())
    }

    pub fn request(&mut self, request: &str, headers: &str, body: &str) -> io::Result<Reply> {
        self.send(request, headers, body)?;
        let status = self.line()?.split(' ').nth(1).and_then(|code| code.parse().ok()).unwrap_or(0);
        let mut length = 0;
        while let Some((name, value)) = self.line()?.split_once(": ") {
            if name == "content-length" {
                length = value.parse().unwrap_or(0);
            }
        }
        let mut body = vec![0; length];
        self.0.read_exact(&mut body)?;
        Ok(Reply { status, body: String::from_utf8_lossy(&body).into_owned() })
    }

    /// Calls an operation. An empty `agent` is the user.
    pub fn call(&mut self, room: &str, agent: &str, operation: &str, arguments: &Value) -> io::Result<Reply> {
        let query = serde_urlencoded::to_string([("room", room), ("agent", agent)]).unwrap();
        self.request(&format!("POST /v1/{operation}?{query}"), "", &arguments.to_string())
    }

    /// The reply of a call that must succeed.
    #[track_caller]
    pub fn expect(&mut self, room: &str, agent: &str, operation: &str, arguments: &Value) -> Value {
        let reply = self.call(room, agent, operation, arguments).unwrap();
        assert_eq!(reply.status, 200, "{operation}: {}", reply.body);
        reply.json()
    }

    /// The next server-sent event's data.
    pub fn event(&mut self) -> io::Result<Value> {
        loop {
            if let Some(data) = self.line()?.strip_prefix("data: ") {
                return Ok(serde_json::from_str(data)?);
            }
        }
    }

    pub fn line(&mut self) -> io::Result<String> {
        let mut line = String::new();
        match self.0.read_line(&mut line)? {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            _ => Ok(line.trim_end().to_owned()),
        }
    }
}
