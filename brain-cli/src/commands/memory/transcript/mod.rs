//! Reads a transcript of Claude Code or Codex line by line, into the turns that are worth
//! remembering: what was said, and what was edited. Thinking and tool output are left out.

mod claude;
mod codex;

use brain_proto::ops::Turn;
use brain_proto::text::{clip, fingerprint};
use brain_proto::{Timestamp, lenient_json, room};
use regex::Regex;
use serde_json::Value;
use std::io::{self, BufRead, Read};
use std::path::Path;
use std::sync::LazyLock;

/// Longer text, such as a pasted log, is truncated.
pub const MAX_TEXT_BYTES: usize = 256 << 10;
/// A longer line is skipped. A prompt with pasted images has a few megabytes.
const MAX_LINE_BYTES: u64 = 16 << 20;
const MAX_TOUCHED: usize = 50;

/// What one line says. Most say nothing.
#[derive(Default)]
struct Entry {
    session: Option<String>,
    /// For a line that describes a conversation: the one that it was forked from, or else itself.
    origin: Option<String>,
    cwd: Option<String>,
    /// The whole transcript is of an agent that another agent prompted.
    is_subagent: bool,
    id: Option<String>,
    /// A role and its text.
    said: Option<(&'static str, String)>,
    /// Each edited file, with the code that was written to it.
    edits: Vec<(String, String)>,
}

pub struct Transcript<R> {
    source: R,
    line: Vec<u8>,
    /// The conversation's id and first working folder, once a line has given them.
    pub session: Option<String>,
    pub cwd: Option<String>,
    pub forked_from: Option<String>,
    pub is_subagent: bool,
    pub damaged_lines: usize,
    pub bytes_read: u64,
    /// The latest turn. It is held back because a turn's edits go with its last reply.
    held: Option<Turn>,
    files: Vec<String>,
    identifiers: Vec<String>,
}

impl<R: BufRead> Transcript<R> {
    pub fn new(source: R) -> Transcript<R> {
        Transcript {
            source,
            line: Vec::new(),
            session: None,
            cwd: None,
            forked_from: None,
            is_subagent: false,
            damaged_lines: 0,
            bytes_read: 0,
            held: None,
            files: Vec::new(),
            identifiers: Vec::new(),
        }
    }

    pub fn next_turn(&mut self) -> io::Result<Option<Turn>> {
        while let Some(line) = self.next_line()? {
            // The two formats have no type of line in common.
            let entry = claude::read(&line).or_else(|| codex::read(&line)).unwrap_or_default();
            self.session = self.session.take().or(entry.session);
            // A fork names its parent, or else repeats the parent's own first line.
            let parent = entry.origin.filter(|origin| Some(origin) != self.session.as_ref());
            self.forked_from = self.forked_from.take().or(parent);
            self.cwd = self.cwd.take().or(entry.cwd);
            self.is_subagent |= entry.is_subagent;
            entry.edits.iter().for_each(|(file, code)| self.note_edit(file, code));
            let Some((role, text)) = entry.said.filter(|(_, text)| !text.trim().is_empty()) else { continue };
            let content = clip(&text, MAX_TEXT_BYTES);
            // Codex writes each message twice: for the model, and for its own display.
            if self
                .held
                .as_ref()
                .is_some_and(|held| held.role == role && held.content.trim() == content.trim())
            {
                continue;
            }
            let written = line["timestamp"].as_str().unwrap_or_default();
            let id = entry.id.filter(|id| !id.trim().is_empty() && id.len() <= 200);
            let turn = Turn {
                id: Some(id.unwrap_or_else(|| fingerprint(format!("{written} {role} {content}")))),
                role: role.into(),
                content,
                at: Timestamp::parse(written),
                ..Turn::default()
            };
            let earlier = if role == "user" { self.end_turn() } else { self.held.take() };
            self.held = Some(turn);
            if earlier.is_some() {
                return Ok(earlier);
            }
        }
        Ok(self.end_turn())
    }

    fn end_turn(&mut self) -> Option<Turn> {
        let take = |names: &mut Vec<String>| (!names.is_empty()).then(|| std::mem::take(names));
        let (files, identifiers) = (take(&mut self.files), take(&mut self.identifiers));
        self.held.take().map(|turn| Turn { files, identifiers, ..turn })
    }

    fn next_line(&mut self) -> io::Result<Option<Value>> {
        loop {
            self.line.clear();
            let read = self.source.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut self.line)? as u64;
            self.bytes_read += read;
            match read {
                0 => return Ok(None),
                MAX_LINE_BYTES if !self.line.ends_with(b"\n") => {
                    self.bytes_read += self.source.skip_until(b'\n')? as u64;
                }
                _ if self.line.trim_ascii().is_empty() => continue,
                _ => {
                    if let Ok(line @ Value::Object(_)) = lenient_json::parse(&self.line) {
                        return Ok(Some(line));
                    }
                }
            }
            self.damaged_lines += 1;
        }
    }

    /// Of the code, only the names that it defines or calls are kept, so no value in it is stored.
    fn note_edit(&mut self, file: &str, code: &str) {
        static NAMES: LazyLock<Regex> = LazyLock::new(|| {
            let defined =
                r"\b(?:class|def|enum|fn|func|function|interface|struct|trait) +([A-Za-z_]\w{3,60})";
            let called = r"(?:^|[\s.(!])([A-Za-z]\w{0,30}(?:[a-z][A-Z]|_[a-z])\w{0,30})\(";
            Regex::new(&format!("(?-u){defined}|{called}")).expect("the pattern is valid")
        });
        let add = |names: &mut Vec<String>, name: &str| {
            if names.len() < MAX_TOUCHED && !names.iter().any(|known| known == name) {
                names.push(name.to_owned());
            }
        };
        add(&mut self.files, &in_project(self.cwd.as_deref().unwrap_or_default(), file));
        let names = NAMES.captures_iter(code).filter_map(|found| found.get(1).or(found.get(2)));
        names.for_each(|name| add(&mut self.identifiers, name.as_str()));
    }
}

/// A file's absolute path, and for one in a worktree, its path in the main checkout.
fn in_project(cwd: &str, file: &str) -> String {
    if !Path::new(cwd).is_absolute() {
        return Path::new(file).strip_prefix(cwd).map_or(file.into(), Path::to_string_lossy).into_owned();
    }
    let file = brain_proto::paths::resolve(&Path::new(cwd).join(file));
    let place = room::locate(&file);
    let moved = place.tree.and_then(|tree| Some(place.room.join(file.strip_prefix(tree).ok()?)));
    moved.unwrap_or(file).to_string_lossy().into_owned()
}

fn string(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

/// A message's text, from a string or from its blocks of these types.
fn text_of(content: &Value, types: &[&str]) -> String {
    let blocks = content.as_array().into_iter().flatten();
    let texts = blocks.filter(|block| types.iter().any(|kind| block["type"] == *kind));
    string(content)
        .unwrap_or_else(|| texts.filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n"))
}
