//! ReMe's actions, which the loopback listener serves behind a secret path instead of its token.
//! As in ReMe, an action that fails still has status 200.

use super::{failure, json};
use crate::domain::limits;
use crate::domain::memory;
use crate::domain::memory::recall::Ask;
use crate::engine::App;
use crate::engine::memory::{doors, look_up};
use crate::host::memory::{folder, period, reme};
use axum::Router;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::response::Response;
use axum::routing::post;
use brain_proto::client::request_too_large;
use brain_proto::ops::{Capture, Memory};
use brain_proto::{Error, MAX_REQUEST_BYTES, Result, Timestamp, VERSION, loose};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use std::sync::Arc;

/// Below the size at which Hermes swaps recalled text for a file.
const ANSWER_BYTES: usize = 8000;

pub fn routes() -> Router<Arc<App>> {
    Router::new().route("/reme/{secret}/{action}", post(answer))
}

async fn answer(
    State(app): State<Arc<App>>,
    Path((secret, action)): Path<(String, String)>,
    body: Body,
) -> Response {
    let Some(room) = doors::room_behind(&app, &secret) else {
        return failure(
            Error::not_found("no workspace has this address").hint("`brainctl memory serve` prints it."),
        );
    };
    let done = async {
        let body = axum::body::to_bytes(body, MAX_REQUEST_BYTES).await.map_err(|_| request_too_large())?;
        match action.as_str() {
            "health_check" => health_check(&app, room).await,
            "search" => search(&app, room, loose::from_body(&body)?).await,
            "auto_memory" => auto_memory(&app, room, loose::from_body(&body)?).await,
            _ => Err(Error::not_found("Brain serves only health_check, search and auto_memory")),
        }
    };
    let reply = match done.await {
        Ok((answer, metadata)) => json!({ "answer": answer, "success": true, "metadata": metadata }),
        Err(error) => json!({ "answer": error.to_string(), "success": false, "metadata": {} }),
    };
    json(reply.to_string())
}

async fn health_check(app: &App, room: String) -> Result<(String, Value)> {
    app.store.read(move |view| memory::space::Space::find(view, &room)).await?;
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
    let ask =
        Ask::for_briefing(&room, request.query, limits::rows(request.limit, 5) as usize, Some(ANSWER_BYTES));
    let mut found = look_up(app, Ask { within, ..ask }).await?.memories;
    found.retain(|memory| request.min_score.is_none_or(|least| memory.score >= Some(least)));
    let (blocks, results): (Vec<String>, Vec<Value>) = found.iter().map(hit).unzip();
    let counts = json!({ "vector": 0, "keyword": results.len(), "returned": results.len(), "hybrid": false });
    let mut metadata = json!({ "results": results, "counts": counts, "link_expansion": {} });
    if found.is_empty() {
        metadata["empty_result"] = true.into();
    }
    Ok((blocks.join("\n"), metadata))
}

/// Lines are counted within the excerpt.
fn hit(memory: &Memory) -> (String, Value) {
    let (path, score, lines) = (&memory.source, memory.score.unwrap_or(0.0), memory.content.lines().count());
    let said = format!("[{}, {}] {}", period::day_of(memory.updated_at), memory.created_by, memory.content);
    let result = json!({
        "id": memory.id, "text": memory.content, "path": path, "start_line": 1, "end_line": lines,
        "scores": { "score": score, "keyword": score },
        "metadata": { "key": memory.key, "session_id": memory.session_id, "at": memory.updated_at },
    });
    (format!("========== {path}:1-{lines} [score={score:.4}] ==========\n{said}"), result)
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
        .map(reme::turn)
        .collect::<Option<_>>()
        .ok_or_else(|| unreadable("a message"))?;
    messages.iter_mut().for_each(|turn| turn.at = turn.at.or(date));
    let day = period::day_of(messages.last().and_then(|turn| turn.at).unwrap_or_else(Timestamp::now));
    let capture = Capture { session_id: request.session_id, messages, request_id: request.request_id };
    let stored = app.store.write(move |tx| {
        let captured = memory::capture(tx, &room, &capture)?;
        let last =
            captured.keys.last().map(|key| memory::pages::of_message(tx, &room, &capture.session_id, key));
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
