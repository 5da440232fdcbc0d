//! Recall@k through the real API: each conversation is captured into a room of its own, and each
//! question is asked there. The baseline is FTS5's BM25 with Porter stemming.

use crate::figures::{header, row};
use brain_tests::World;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const DEPTHS: [usize; 4] = [1, 3, 5, 10];
/// LoCoMo's questions with no answer.
const ADVERSARIAL: u64 = 5;

#[derive(Deserialize)]
struct Message {
    id: String,
    conversation: String,
    session: Value,
    date: String,
    speaker: String,
    text: String,
}

#[derive(Deserialize)]
struct Question {
    conversation: String,
    question: String,
    #[serde(default)]
    evidence: BTreeSet<String>,
    #[serde(default)]
    evidence_sessions: Vec<Value>,
    #[serde(default)]
    category: Value,
}

impl Question {
    /// The share of its evidence, messages or sessions, among the first of `found`, at each depth.
    fn recall(&self, found: &[&Message]) -> [f64; DEPTHS.len()] {
        DEPTHS.map(|depth| {
            let top = &found[..depth.min(found.len())];
            let messages = self.evidence.iter().filter(|id| top.iter().any(|message| message.id == **id));
            let sessions = self
                .evidence_sessions
                .iter()
                .filter(|name| top.iter().any(|message| message.session == **name));
            (messages.count() + sessions.count()) as f64
                / (self.evidence.len() + self.evidence_sessions.len()) as f64
        })
    }
}

fn lines<T: DeserializeOwned>(file: &Path) -> Vec<T> {
    let text = std::fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    text.lines()
        .filter(|line| !line.trim().is_empty())
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

pub fn measure(folders: &[PathBuf], held_out: &[String]) {
    header(&["Questions", "R@1", "R@3", "R@5", "R@10"]);
    for folder in folders {
        let messages: Vec<Message> = lines(&folder.join("memories.jsonl"));
        let mut questions: Vec<Question> = lines(&folder.join("queries.jsonl"));
        questions.retain(|asked| {
            asked.category != ADVERSARIAL && asked.evidence.len() + asked.evidence_sessions.len() > 0
        });
        let (name, ours) = (folder.file_name().unwrap().to_string_lossy(), by_brain(&messages, &questions));
        let report = |label: &str, found: &[Vec<&Message>], counts: &dyn Fn(&Question) -> bool| {
            let asked = questions.iter().zip(found).filter(|(question, _)| counts(question));
            let recalls: Vec<_> = asked.map(|(question, found)| question.recall(found)).collect();
            let mean =
                |depth: usize| recalls.iter().map(|recall| recall[depth]).sum::<f64>() / recalls.len() as f64;
            row(&format!("{name}, {label} ({})", recalls.len()), (0..DEPTHS.len()).map(mean));
        };
        report("Brain", &ours, &|_| true);
        if questions.iter().any(|question| held_out.contains(&question.conversation)) {
            report("Brain, tuned on", &ours, &|question| !held_out.contains(&question.conversation));
            report("Brain, held out", &ours, &|question| held_out.contains(&question.conversation));
        }
        report("plain BM25", &by_bm25(&messages, &questions), &|_| true);
    }
}

fn by_brain<'a>(messages: &'a [Message], questions: &[Question]) -> Vec<Vec<&'a Message>> {
    let world = World::plain();
    let mut daemon = world.connect();
    for session in messages.chunk_by(|a, b| (&a.conversation, &a.session) == (&b.conversation, &b.session)) {
        let turn = |said: &Message| {
            let role = if said.speaker == "assistant" { "assistant" } else { "user" };
            json!({ "id": said.id, "name": said.speaker, "role": role, "content": said.text, "at": said.date })
        };
        let request = json!({ "session_id": session[0].session.to_string(), "messages": Value::from_iter(session.iter().map(turn)) });
        daemon.expect(&session[0].conversation, "", "capture", &request);
    }
    let ask = |asked: &Question| {
        let reply = daemon.expect(
            &asked.conversation,
            "",
            "recall",
            &json!({ "query": asked.question, "limit": 10 }),
        );
        let said = |hit: &Value| {
            messages
                .iter()
                .find(|said| hit["key"] == said.id && said.conversation == asked.conversation)
                .unwrap()
        };
        reply["memories"].as_array().unwrap().iter().map(said).collect()
    };
    questions.iter().map(ask).collect()
}

fn by_bm25<'a>(messages: &'a [Message], questions: &[Question]) -> Vec<Vec<&'a Message>> {
    let database = rusqlite::Connection::open_in_memory().unwrap();
    let table = |conversation: &str| format!("t{}", brain_proto::text::fingerprint(conversation));
    for (number, said) in (0_i64..).zip(messages) {
        let table = table(&said.conversation);
        database
            .execute(
                &format!("CREATE VIRTUAL TABLE IF NOT EXISTS {table} USING fts5 (text, tokenize = porter)"),
                [],
            )
            .unwrap();
        database
            .execute(&format!("INSERT INTO {table} (rowid, text) VALUES (?, ?)"), (number, &said.text))
            .unwrap();
    }
    let ask = |asked: &Question| {
        let words = asked.question.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let query = words.map(|word| format!("\"{word}\"")).collect::<Vec<_>>().join(" OR ");
        let sql = format!("SELECT rowid FROM {}(?) ORDER BY rank LIMIT 10", table(&asked.conversation));
        let mut statement = database.prepare(&sql).unwrap();
        statement
            .query_map([query], |row| Ok(&messages[row.get::<_, u32>(0)? as usize]))
            .unwrap()
            .flatten()
            .collect()
    };
    questions.iter().map(ask).collect()
}
