//! Stands between stdio and rmcp, and answers the everyday calls itself. rmcp takes longer to pass
//! such a call along than the daemon takes to carry it out. All else goes to rmcp as it came.

use crate::server::{Forwarder, LAST_CALLS};
use crate::stdio;
use brain_proto::tools;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::sync::Arc;
use tokio::io::{AsyncBufReadExt, AsyncWrite, AsyncWriteExt, BufReader, DuplexStream};
use tokio::sync::{Mutex, watch};
use tokio::task::JoinSet;

/// From this year's revision on, requests and results carry more than is known here.
const FIRST_UNKNOWN_PROTOCOL: &str = "2026";

type Output = Arc<Mutex<Box<dyn AsyncWrite + Send + Unpin>>>;

#[derive(Deserialize)]
struct Request<'a> {
    #[serde(borrow)]
    id: &'a RawValue,
    method: &'a str,
    params: Params<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Params<'a> {
    name: Option<&'a str>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
    protocol_version: Option<&'a str>,
}

#[derive(Debug, PartialEq)]
struct Call {
    id: String,
    tool: &'static str,
    arguments: String,
}

impl Request<'_> {
    /// A call that starts no program and does not wait, so that there is nothing to add or to cancel.
    fn everyday_call(&self) -> Option<Call> {
        let tool = tools::find(self.params.name.filter(|_| self.method == "tools/call")?).ok()?;
        let arguments = self.params.arguments.map_or("{}", RawValue::get);
        let is_everyday = tool.traits.worker && !tool.traits.starts_programs;
        (is_everyday && arguments.starts_with('{') && !arguments.contains("wait_seconds")).then(|| Call {
            id: self.id.get().to_owned(),
            tool: tool.name,
            arguments: arguments.to_owned(),
        })
    }
}

/// Returns once stdin has ended and what was asked before that is answered, or once rmcp has ended.
pub async fn relay(forwarder: Arc<Forwarder>, rmcp: DuplexStream, input_closed: watch::Sender<bool>) {
    let output: Output = Arc::new(Mutex::new(stdio::output()));
    let (from_rmcp, mut to_rmcp) = tokio::io::split(rmcp);
    let mut calls = JoinSet::new();
    let requests = async {
        let (mut input, mut line, mut is_known_protocol) =
            (BufReader::new(stdio::input()), Vec::new(), false);
        while input.read_until(b'\n', &mut line).await.is_ok_and(|read| read > 0) {
            let request = serde_json::from_slice::<Request>(&line).ok();
            if let Some(request) = request.as_ref().filter(|request| request.method == "initialize") {
                is_known_protocol =
                    request.params.protocol_version.is_some_and(|date| date < FIRST_UNKNOWN_PROTOCOL);
            }
            match request.filter(|_| is_known_protocol).and_then(|request| request.everyday_call()) {
                Some(call) => drop(calls.spawn(answer(forwarder.clone(), call, output.clone()))),
                None => drop(to_rmcp.write_all(&line).await),
            }
            while calls.try_join_next().is_some() {}
            line.clear();
        }
        input_closed.send_replace(true);
        let _ = to_rmcp.shutdown().await;
        std::future::pending().await
    };
    let replies = async {
        let (mut from_rmcp, mut line) = (BufReader::new(from_rmcp), Vec::new());
        while from_rmcp.read_until(b'\n', &mut line).await.is_ok_and(|read| read > 0) {
            send(&output, &line).await;
            line.clear();
        }
    };
    tokio::select! { biased; () = requests => {}, () = replies => {} }
    let _ = tokio::time::timeout(LAST_CALLS, calls.join_all()).await;
}

async fn answer(forwarder: Arc<Forwarder>, call: Call, output: Output) {
    let reply = forwarder.call(call.tool, call.arguments.into_bytes()).await;
    let (is_error, text) = (reply.is_err(), reply.unwrap_or_else(|error| error.to_json()));
    let mut line =
        format!(r#"{{"jsonrpc":"2.0","id":{},"result":{{"content":[{{"type":"text","text":"#, call.id)
            .into_bytes();
    if text.serialize(&mut serde_json::Serializer::new(&mut line)).is_ok() {
        line.extend(format!("}}],\"isError\":{is_error}}}}}\n").bytes());
        send(&output, &line).await;
    }
}

/// A client that has stopped listening closes stdin too, and that ends the shim.
async fn send(output: &Output, line: &[u8]) {
    let mut output = output.lock().await;
    let _ = output.write_all(line).await;
    let _ = output.flush().await;
}

#[test]
fn only_a_plain_call_of_an_everyday_tool_takes_the_shortcut() {
    let call = |params: &str| {
        let line = format!(r#"{{"jsonrpc":"2.0","id":"a","method":"tools/call","params":{params}}}"#);
        serde_json::from_str::<Request>(&line).ok().and_then(|request| request.everyday_call())
    };
    assert_eq!(
        call(r#"{"name":"brain_status"}"#),
        Some(Call { id: r#""a""#.into(), tool: "status", arguments: "{}".into() })
    );
    for other in [
        r#"{"name":"inbox","arguments":{"wait_seconds":5}}"#,
        r#"{"name":"gate"}"#,
        r#"{"name":"nothing"}"#,
        r#"{"name":"get","arguments":[]}"#,
    ] {
        assert_eq!(call(other), None, "{other}");
    }
}
