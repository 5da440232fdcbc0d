//! Recalls memories before a turn and captures the turn afterwards, for CLIs that use Claude Code's
//! hook format.

use super::transcript::{MAX_TEXT_BYTES, Transcript};
use crate::context::Context;
use crate::render;
use brain_proto::client::{Client, Endpoint, Identity};
use brain_proto::ops::{Capture, MemoryContext, MemoryConversation, Turn};
use brain_proto::text::{clip, strip_control};
use brain_proto::{Context as _, Error, Result, env, lenient_json};
use serde::Deserialize;
use serde_json::json;
use std::fs::File;
use std::io::{BufReader, Seek, SeekFrom};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(5);
/// How much of a transcript's end is read for the last turn's edits.
const TAIL_BYTES: u64 = 4 << 20;

#[derive(Deserialize)]
struct Event {
    hook_event_name: String,
    session_id: String,
    cwd: Option<String>,
    /// Set within a subagent.
    agent_id: Option<String>,
    transcript_path: Option<PathBuf>,
    /// Why a session starts.
    source: Option<String>,
    prompt: Option<String>,
    last_assistant_message: Option<String>,
}

/// Always succeeds: exit 2 would block the user's prompt.
pub async fn run(context: &Context) -> ExitCode {
    let answered = tokio::time::timeout(TIMEOUT, answer(context)).await;
    if let Err(error) =
        answered.unwrap_or_else(|_| Err(Error::unavailable("the daemon did not answer in time")))
    {
        render::note(&strip_control(&format!("Brain's memory: {error}")));
    }
    ExitCode::SUCCESS
}

async fn answer(context: &Context) -> Result<()> {
    let event: Event = lenient_json::read(std::io::stdin().lock()).context("read the hook's event")?;
    // A run recalls and records memories for its own agents. Subagents' turns are not captured.
    if env::var("BRAIN_RUN").is_some() || event.agent_id.is_some() {
        return Ok(());
    }
    let is_compaction = event.hook_event_name == "SessionStart" && event.source.as_deref() == Some("compact");
    if event.prompt.is_none() && event.last_assistant_message.is_none() && !is_compaction {
        return Ok(());
    }
    let (client, rules) = find_conversation(context, &event, is_compaction).await?;
    // A turn goes on after a compaction with no new prompt, which would bring the rules back.
    add_context(&event, &rules);
    let client = client.as_ref().unwrap_or(&context.client);
    let capture = async |role: &str, text: &str, edits: Turn| {
        let turn = Turn { role: role.into(), content: clip(text, MAX_TEXT_BYTES), ..edits };
        client
            .call(&Capture { session_id: event.session_id.clone(), messages: vec![turn], request_id: None })
            .await
            .map(drop)
    };
    match (event.hook_event_name.as_str(), &event.prompt, &event.last_assistant_message) {
        ("UserPromptSubmit", Some(prompt), _) => {
            let (query, session_id) = (clip(prompt, MAX_TEXT_BYTES), Some(event.session_id.clone()));
            let briefing =
                client.call(&MemoryContext { query, session_id, ..MemoryContext::default() }).await;
            add_context(&event, briefing.as_ref().map_or("", |briefing| &briefing.text));
            capture("user", prompt, Turn::default()).await.and(briefing.map(drop))
        }
        // The reply is worth storing even if the transcript cannot be read.
        ("Stop", _, Some(reply)) => capture("assistant", reply, last_edits(&event).unwrap_or_default()).await,
        _ => Ok(()),
    }
}

fn add_context(event: &Event, text: &str) {
    if !text.is_empty() {
        let output = json!({ "hookEventName": event.hook_event_name, "additionalContext": text });
        render::out(&json!({ "hookSpecificOutput": output }).to_string());
    }
}

/// A client for the project that the conversation began in, wherever it has moved since, or `None` if
/// the command's own client already names the room. After a compaction, also the rules that were lost.
async fn find_conversation(
    context: &Context,
    event: &Event,
    compacted: bool,
) -> Result<(Option<Client>, String)> {
    let files = if compacted { last_edits(event).and_then(|turn| turn.files) } else { None };
    let request =
        MemoryConversation { session_id: event.session_id.clone(), compacted: Some(compacted), files };
    if !context.client.is_local() {
        return context.client.call(&request).await.map(|found| (None, found.rules));
    }
    let own = Identity::from_env();
    let cwd = event.cwd.clone().or(own.cwd);
    let client = |room: Option<String>| {
        Client::new(
            Endpoint::Local(context.paths.clone()),
            &Identity { room, cwd: cwd.clone(), ..Identity::default() },
        )
    };
    let found = client(own.room.clone().or_else(|| env::var("CLAUDE_PROJECT_DIR"))).call(&request).await?;
    Ok((Some(client(own.room.or(Some(found.room)))), found.rules))
}

/// What the latest turn edited.
fn last_edits(event: &Event) -> Option<Turn> {
    let path = event.transcript_path.as_ref().filter(|path| path.is_file())?;
    let mut file = File::open(path).ok()?;
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(TAIL_BYTES))).ok()?;
    let mut transcript = Transcript::new(BufReader::new(file));
    transcript.cwd = event.cwd.clone();
    let last = std::iter::from_fn(|| transcript.next_turn().ok().flatten()).last()?;
    Some(Turn { files: last.files, identifiers: last.identifiers, ..Turn::default() })
}
