//! ReMe's HTTP API. The loopback listener serves it behind a secret path instead of the token. As in
//! ReMe, a failed action still has status 200.

use super::listener;
use super::{failure, json};
use crate::app::App;
use crate::handler::limits;
use crate::handler::{Caller, Task};
use crate::memory::briefing;
use crate::memory::files::{folder, pages};
use crate::memory::recall::look_up;
use crate::memory::reme::{messages, tokens};
use crate::memory::rules::Work;
use crate::memory::search::period;
use crate::memory::search::results::RecallRequest;
use crate::memory::workspace;
use axum::Router;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::response::Response;
use axum::routing::post;
use brain_proto::ops::{Capture, Memory};
use brain_proto::ops::{MemoryServe, Served};
use brain_proto::{Error, Result, Timestamp, VERSION, coerce};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use std::sync::Arc;

/// Below the size at which Hermes moves recalled text out of the prompt into a file.
const ANSWER_BYTES: usize = 8000;

impl Task for MemoryServe {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<Served> {
        if self.revoke == Some(true) {
            tokens::revoke(app, &caller.room).await?;
            return Ok(Served { endpoint: None });
        }
        let port = listener::open(app, self.port).await?.port;
        let secret = tokens::grant(app, caller.room.into(), listener::new_token()).await?;
        Ok(Served { endpoint: Some(format!("http://127.0.0.1:{port}/reme/{secret}")) })
    }
}

pub fn routes() -> Router<Arc<App>> {
    Router::new().route("/reme/{secret}/{action}", post(answer))
}

async fn answer(
    State(app): State<Arc<App>>,
    Path((secret, action)): Path<(String, String)>,
    body: Body,
) -> Response {
    let Some(room) = tokens::room_for_token(&app, &secret) else {
        return failure(
            Error::not_found("no workspace has this address").hint("`brainctl memory serve` prints it."),
        );
    };
    let done = async {
        let (body, share) = app.memory_budget.admit(body, 1).await?;
        let app = app.clone();
        let act = async move {
            match action.as_str() {
                "health_check" => health_check(&app, room).await,
                "search" => search(&app, room, coerce::from_body(&body)?).await,
                "auto_memory" => auto_memory(&app, room, coerce::from_body(&body)?).await,
                _ => Err(Error::not_found("Brain serves only health_check, search and auto_memory")),
            }
        };
        share.during(act).await?
    };
    let reply = match done.await {
        Ok((answer, metadata)) => json!({ "answer": answer, "success": true, "metadata": metadata }),
        Err(error) => json!({ "answer": error.to_string(), "success": false, "metadata": {} }),
    };
    json(reply.to_string())
}

async fn health_check(app: &App, room: String) -> Result<(String, Value)> {
    app.store.read(move |view| workspace::Workspace::find(view, &room)).await?;
    Ok(("healthy".into(), json!({ "health": { "version": VERSION, "healthy": true, "components": {} } })))
}

#[derive(Deserialize, JsonSchema)]
struct Search {
    query: String,
    limit: Option<u32>,
    min_score: Option<f32>,
    start_date: Option<Timestamp>,
    end_date: Option<Timestamp>,
}

async fn search(app: &Arc<App>, room: String, request: Search) -> Result<(String, Value)> {
    if request.query.trim().is_empty() {
        return Err(Error::invalid("`query` is empty"));
    }
    let end = request.end_date.map(|day| day.plus_seconds(86_400.0));
    let within = request
        .start_date
        .or(end)
        .map(|_| request.start_date.unwrap_or(Timestamp(i64::MIN))..end.unwrap_or(Timestamp(i64::MAX)));
    let work = Work { text: request.query.clone(), ..Work::default() };
    let (rules, _) = briefing::rules_for(app, &room, work, None).await?;
    let ask = briefing::request(
        &room,
        request.query,
        limits::rows(request.limit, 5) as usize,
        Some(ANSWER_BYTES.saturating_sub(rules.len())),
    );
    let found = briefing::beside_rules(look_up(app, RecallRequest { within, ..ask }).await, &rules)?;
    let mut found = found.map(|recalled| recalled.memories).unwrap_or_default();
    found.retain(|memory| request.min_score.is_none_or(|least| memory.score >= Some(least)));
    let (blocks, results): (Vec<String>, Vec<Value>) = found.iter().map(hit).unzip();
    let counts = json!({ "vector": 0, "keyword": results.len(), "returned": results.len(), "hybrid": false });
    let mut metadata = json!({ "results": results, "counts": counts, "link_expansion": {} });
    if found.is_empty() {
        metadata["empty_result"] = true.into();
    }
    Ok((format!("{rules}\n{}", blocks.join("\n")).trim().to_owned(), metadata))
}

/// One search result, as text and as JSON. Line numbers are relative to the excerpt.
fn hit(memory: &Memory) -> (String, Value) {
    let (path, score, lines) = (&memory.source, memory.score.unwrap_or(0.0), memory.content.lines().count());
    let stale = memory.stale.as_ref().map(|stale| format!("; stale: {stale}")).unwrap_or_default();
    let text =
        format!("[{}, {}{stale}] {}", period::day_of(memory.updated_at), memory.created_by, memory.content);
    let result = json!({
        "id": memory.id, "text": memory.content, "path": path, "start_line": 1, "end_line": lines,
        "scores": { "score": score, "keyword": score },
        "metadata": { "key": memory.key, "session_id": memory.session_id, "at": memory.updated_at },
    });
    (format!("========== {path}:1-{lines} [score={score:.4}] ==========\n{text}"), result)
}

#[derive(Deserialize, JsonSchema)]
struct AutoMemory {
    session_id: String,
    messages: Vec<Value>,
    date: Option<String>,
    request_id: Option<String>,
}

async fn auto_memory(app: &App, room: String, request: AutoMemory) -> Result<(String, Value)> {
    let unreadable = |what: &str| Error::invalid(format!("{what} cannot be read; nothing was stored"));
    let date = limits::given(&request.date)
        .map(|date| Timestamp::parse(date).ok_or_else(|| unreadable("`date`")))
        .transpose()?;
    let mut messages: Vec<_> = request
        .messages
        .iter()
        .map(messages::turn)
        .collect::<Option<_>>()
        .ok_or_else(|| unreadable("a message"))?;
    messages.iter_mut().for_each(|turn| turn.at = turn.at.or(date));
    let day = period::day_of(messages.last().and_then(|turn| turn.at).unwrap_or_else(Timestamp::now));
    let capture = Capture { session_id: request.session_id, messages, request_id: request.request_id };
    let stored = app.store.write(move |tx| {
        let captured = crate::memory::capture(tx, &room, &capture)?;
        let last = captured.keys.last().map(|key| pages::of_message(tx, &room, &capture.session_id, key));
        Ok((captured.stored, last.transpose()?.flatten()))
    });
    let (count, file) = stored.await?;
    let path = file.as_ref().map(|file| &file.path);
    let created = file.as_ref().is_some_and(|file| file.revision == count as i64);
    let metadata = json!({
        "date": day, "path": path, "created": created, "modified": count > 0, "n_messages": count,
        "source_conversation": path.map(|path| format!("[[{path}]]")), "index": folder::index_path(&day), "auto_tag": null,
    });
    Ok((format!("Stored {}.", brain_proto::text::count(count, "message")), metadata))
}
