//! Drives the real shim over stdio.

use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

pub struct Shim {
    pub process: Child,
    output: BufReader<ChildStdout>,
    last_id: u64,
}

impl Shim {
    /// Starts a stdio MCP server, without a handshake.
    pub fn spawn(mut command: Command) -> Shim {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Shim { output: BufReader::new(process.stdout.take().unwrap()), process, last_id: 0 }
    }

    pub fn initialized(command: Command) -> Shim {
        let mut shim = Shim::spawn(command);
        let client = json!({ "name": "test", "version": "1" });
        shim.request(
            "initialize",
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }),
        );
        shim.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        shim
    }

    pub fn send(&mut self, message: Value) {
        self.process.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    /// The whole JSON-RPC response.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        self.send(json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params }));
        loop {
            let mut line = String::new();
            assert!(self.output.read_line(&mut line).unwrap() > 0, "the server ended during {method}");
            let message: Value = serde_json::from_str(&line).unwrap();
            if message["id"] == self.last_id {
                return message;
            }
        }
    }

    /// The tool's reply, or its error object.
    pub fn try_call(&mut self, tool: &str, arguments: Value) -> Result<Value, Value> {
        let response = self.request("tools/call", json!({ "name": tool, "arguments": arguments }));
        let text = response["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{response}"));
        let reply = serde_json::from_str(text).unwrap_or_else(|_| Value::from(text));
        if response["result"]["isError"] == true { Err(reply["error"].clone()) } else { Ok(reply) }
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.try_call(tool, arguments).unwrap_or_else(|error| panic!("{tool}: {error}"))
    }
}

impl Drop for Shim {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
