//! The conversation, appended to a file one message at a time so that it can be resumed after a crash.
//!
//! Claude's thinking is valid only after exactly the system prompt, tools and messages that it was
//! produced after. So edits are saved too, and whatever changes that prefix drops the thinking after it.

use brain_llm::Message;
use brain_proto::{Context, Environment, Result, text};
use brain_support::secrets::Secrets;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

pub struct Transcript {
    messages: Vec<Message>,
    /// The system prompt and the tools.
    preamble: String,
    file: File,
    secrets: Secrets,
}

/// One line of the file.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    /// Replaces all the messages before it.
    Edited(Vec<Message>),
    /// Of everything up to the latest turn, as it was sent.
    Fingerprint(String),
    #[serde(untagged)]
    Message(Message),
}

impl Transcript {
    pub fn open(path: &Path, env: &Environment, preamble: String) -> Result<Transcript> {
        let doing = || format!("open {}", path.display());
        let mut file = Transcript::open_file(path).context(doing())?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).context(doing())?;
        // An attempt that was killed may have left half a line.
        let whole = bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        file.set_len(whole as u64).context(doing())?;
        let mut transcript = Transcript { messages: Vec::new(), preamble, file, secrets: Secrets::of(env) };
        let mut sent = None;
        for line in
            bytes[..whole].split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok())
        {
            match line {
                Line::Edited(messages) => transcript.messages = messages,
                Line::Fingerprint(fingerprint) => sent = Some(fingerprint),
                Line::Message(message) => transcript.messages.push(message),
            }
        }
        // An upgrade or new permissions can change the tools, and the file hides secrets that were sent.
        if sent != Some(transcript.fingerprint()?) {
            transcript.edit(|messages| drop_bound_reasoning(messages))?;
        }
        for id in unanswered_calls(&transcript.messages) {
            let text = "You were interrupted, so this call may or may not have run.".into();
            transcript.push(Message::ToolResult { id, text, failed: true })?;
        }
        Ok(transcript)
    }

    pub fn open_file(path: &Path) -> std::io::Result<File> {
        File::options().read(true).append(true).create(true).mode(0o600).open(path)
    }

    /// What the model is sent. The file also has what edits have removed.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub fn push(&mut self, message: Message) -> Result<()> {
        self.messages.push(message.clone());
        match message {
            Message::Assistant(_) => {
                self.save(&[Line::Message(message), Line::Fingerprint(self.fingerprint()?)])
            }
            _ => self.save(&[Line::Message(message)]),
        }
    }

    /// Returns whether anything changed.
    pub fn edit(&mut self, change: impl FnOnce(&mut Vec<Message>)) -> Result<bool> {
        let mut edited = self.messages.clone();
        change(&mut edited);
        if edited == self.messages {
            return Ok(false);
        }
        let unchanged = edited.iter().zip(&self.messages).take_while(|(new, old)| new == old).count();
        drop_bound_reasoning(&mut edited[unchanged..]);
        self.messages = edited.clone();
        self.save(&[Line::Edited(edited), Line::Fingerprint(self.fingerprint()?)]).map(|()| true)
    }

    fn fingerprint(&self) -> Result<String> {
        let last_turn = self.messages.iter().rposition(|message| matches!(message, Message::Assistant(_)));
        let prefix = &self.messages[..last_turn.map_or(0, |last| last + 1)];
        Ok(text::fingerprint(serde_json::to_vec(&(&self.preamble, prefix))?))
    }

    fn save(&mut self, lines: &[Line]) -> Result<()> {
        let mut text = String::new();
        for line in lines {
            text += &(serde_json::to_string(line)? + "\n");
        }
        self.file.write_all(self.secrets.hide(&text).as_bytes()).context("save the conversation")
    }
}

fn drop_bound_reasoning(messages: &mut [Message]) {
    for message in messages {
        if let Message::Assistant(turn) = message
            && turn.is_bound_to_prefix()
        {
            turn.drop_reasoning();
        }
    }
}

/// The APIs refuse a history in which a call has no result.
fn unanswered_calls(messages: &[Message]) -> Vec<String> {
    let answered =
        messages.iter().rev().take_while(|message| matches!(message, Message::ToolResult { .. })).count();
    match messages.iter().nth_back(answered) {
        Some(Message::Assistant(turn)) => {
            turn.calls.iter().skip(answered).map(|call| call.id.clone()).collect()
        }
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use brain_llm::{AssistantTurn, ToolCall};
    use serde_json::json;

    #[test]
    fn a_conversation_that_was_cut_anywhere_can_be_resumed() {
        let scratch = tempfile::tempdir().unwrap();
        let (path, env) = (scratch.path().join("c.jsonl"), Environment::default());
        let call =
            |id: &str| ToolCall { id: id.into(), name: "search".into(), arguments: Default::default() };
        let mut first = Transcript::open(&path, &env, String::new()).unwrap();
        first
            .push(Message::Assistant(AssistantTurn::new(String::new(), vec![call("a"), call("b")])))
            .unwrap();
        first.push(Message::ToolResult { id: "a".into(), text: "found".into(), failed: false }).unwrap();
        first.file.write_all(b"{\"tool_res").unwrap();

        for _ in 0..2 {
            let messages = Transcript::open(&path, &env, String::new()).unwrap().messages;
            assert!(
                matches!(&messages[..], [_, _, Message::ToolResult { id, failed: true, .. }] if id == "b")
            );
        }
    }

    /// Whether each turn still has its thinking.
    fn thinking(transcript: &Transcript) -> Vec<bool> {
        let turns = transcript.messages.iter().filter_map(|message| match message {
            Message::Assistant(turn) => Some(turn.is_bound_to_prefix()),
            _ => None,
        });
        turns.collect()
    }

    #[test]
    fn thinking_is_kept_for_exactly_as_long_as_what_came_before_it() {
        let (scratch, mut env) = (tempfile::tempdir().unwrap(), Environment::default());
        env.set("API_KEY", "sk-0123456789");
        let open =
            |tools: &str| Transcript::open(&scratch.path().join("c.jsonl"), &env, tools.into()).unwrap();
        let exchange = |transcript: &mut Transcript, said: &str| {
            let original = json!({ "api": "messages", "model": "m", "items": [{ "type": "thinking", "signature": "s" }] });
            let turn = serde_json::from_value(json!({ "text": "Hi", "original": original })).unwrap();
            transcript.push(Message::User(said.into())).unwrap();
            transcript.push(Message::Assistant(turn)).unwrap();
        };
        let mut first = open("old tools");
        exchange(&mut first, "one");
        exchange(&mut first, "two");
        assert!(first.edit(|messages| messages[2] = Message::User("2".into())).unwrap());
        exchange(&mut first, "three");
        assert_eq!(thinking(&first), [true, false, true]);
        assert_eq!(open("old tools").messages, first.messages);

        let mut upgraded = open("new tools");
        exchange(&mut upgraded, "four");
        assert_eq!(thinking(&open("new tools")), [false, false, false, true]);
        exchange(&mut upgraded, "The key is sk-0123456789");
        assert_eq!(thinking(&open("new tools")), [false; 5]);
    }
}
