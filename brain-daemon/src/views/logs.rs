//! `check_log` and `conversation`.

use crate::app::App;
use crate::handler::{Caller, Task};
use crate::runs;
use brain_proto::ops::{
    CheckLog, CheckOutcome, CheckReport, ConversationPage, LogEntry, LogEntryKind, LogStream, ReadCheckLog,
    ReadConversation,
};
use brain_proto::{Context, Error, Result};
use brain_support::{blocking, files};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::sync::Arc;

/// A check's log holds at most 8 MiB of each of stdout and stderr, and its errors.
const MAX_CHECK_LOG_BYTES: u64 = 32 << 20;
const PAGE_BYTES: u64 = 1 << 20;
/// A longer line is read in pieces, as plain text.
const MAX_LINE_BYTES: u64 = 8 << 20;

impl Task for ReadCheckLog {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<CheckLog> {
        let run = runs::find(app, &caller.room, &self.run).await?;
        let check = run.gates.get(self.gate as usize).and_then(|gate| gate.checks.get(self.check as usize));
        let original = run.weakening.changed_checks.as_ref().map(|changed| CheckReport {
            name: "the original check".into(),
            outcome: CheckOutcome::Failed,
            seconds: 0.0,
            log: changed.log.clone(),
        });
        let check = if self.original { original } else { check.cloned() }.ok_or_else(|| {
            Error::not_found(format!("run {} has no check {} in gate {}", run.id, self.check, self.gate))
                .hint(format!("`brainctl show {} --json` lists them, counted from 0.", run.id))
        })?;
        blocking(move || {
            let log = check.log.ok_or_else(|| Error::not_found(format!("`{}` has no log", check.name)))?;
            if !log.exists() {
                return Err(Error::not_found(format!("the log of `{}` is no longer kept", check.name))
                    .hint("`brainctl gc` removes the logs of old runs."));
            }
            let text = files::marked_tail(&log, MAX_CHECK_LOG_BYTES);
            let has_passed = matches!(check.outcome, CheckOutcome::Clean | CheckOutcome::NoTests);
            Ok(CheckLog { first_error: if has_passed { None } else { Some(first_error(&text)) }, text })
        })
        .await
    }
}

/// A log has the check's command, the errors that Brain read from it, and then the output. An error in
/// the output comes with the lines around it, so it is preferred.
fn first_error(log: &str) -> usize {
    let output = log.lines().position(|line| line == "--- stdout").map_or(0, |heading| heading + 1);
    let found = log.lines().skip(output).position(brain_checks::looks_like_failure);
    match found {
        Some(index) => output + index + 1,
        None if log.lines().take(output).skip(1).filter(|line| !line.is_empty()).count() > 1 => 3,
        None => log.lines().count(),
    }
}

impl Task for ReadConversation {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<ConversationPage> {
        let run = runs::find(app, &caller.room, &self.run).await?;
        let member = &run.members[run.member_named(&self.agent)?];
        let number = self.attempt as usize;
        let attempt =
            number.checked_sub(1).and_then(|index| member.attempts.get(index)).ok_or_else(|| {
                Error::not_found(format!("{} has no attempt {number}", member.name))
                    .hint(format!("It has had {}, counted from 1.", member.attempts.len()))
            })?;
        let is_complete = attempt.ended_at.is_some() || run.has_ended();
        let (keeper, runner) = (runs::keeper_of(app, &run, member, number), member.runner.clone());
        let stream = self.stream.unwrap_or_default();
        let path = match stream {
            LogStream::Stdout => keeper.stdout(),
            LogStream::Stderr => keeper.stderr(),
            LogStream::Records => brain_runners::records_file(&keeper),
            LogStream::Prompt => keeper.folder.join("prompt.md"),
        };
        let entries = move |line: &str| match stream {
            LogStream::Stdout | LogStream::Records => brain_runners::log_entries(&runner, line),
            LogStream::Stderr | LogStream::Prompt => None,
        };
        blocking(move || match File::open(&path) {
            Ok(file) => read_page(file, &self, is_complete, entries).context("read the log"),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Ok(ConversationPage { removed: is_complete && !keeper.folder.exists(), ..Default::default() })
            }
            Err(error) => Err(error).context("open the log"),
        })
        .await
    }
}

/// `entries` gives `None` for a line of plain text.
fn read_page(
    mut file: impl Read + Seek,
    request: &ReadConversation,
    is_complete: bool,
    entries: impl Fn(&str) -> Option<Vec<LogEntry>>,
) -> io::Result<ConversationPage> {
    let size = file.seek(SeekFrom::End(0))?;
    let until = request.until.unwrap_or(size).min(size);
    let start = match request.from {
        Some(from) => from.min(until),
        None => line_start(&mut file, until.saturating_sub(PAGE_BYTES))?,
    };
    file.seek(SeekFrom::Start(start))?;
    let mut reader = BufReader::new(file.take(until - start));
    let mut page = ConversationPage { start, end: start, ..Default::default() };
    while page.end < until {
        if request.from.is_some() && page.end - start >= PAGE_BYTES {
            page.more = true;
            break;
        }
        let mut bytes = Vec::new();
        let length = reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)? as u64;
        let line = String::from_utf8_lossy(&bytes);
        let is_growing = !is_complete && page.end + length == size && !line.ends_with('\n');
        if is_growing || length == 0 {
            // Half of an event would be noise.
            page.unfinished = if line.starts_with('{') { String::new() } else { line.into() };
            break;
        }
        page.end += length;
        match (entries(&line), page.entries.last_mut()) {
            (Some(entries), _) => page.entries.extend(entries),
            (None, Some(last)) if last.kind == LogEntryKind::Output => last.text.push_str(&line),
            (None, _) => page.entries.push(LogEntry { text: line.into(), ..LogEntry::default() }),
        }
    }
    Ok(page)
}

/// Where the line that holds this byte begins.
fn line_start(file: &mut (impl Read + Seek), byte: u64) -> io::Result<u64> {
    let earliest = byte.saturating_sub(MAX_LINE_BYTES);
    file.seek(SeekFrom::Start(earliest))?;
    let mut before = Vec::new();
    file.take(byte - earliest).read_to_end(&mut before)?;
    Ok(before.iter().rposition(|byte| *byte == b'\n').map_or(earliest, |last| earliest + last as u64 + 1))
}

#[test]
fn pages_in_either_direction_cover_a_log_exactly_once() {
    let log = format!("{}\n", "x".repeat(300_000)).repeat(8) + "half";
    let read = |from, until, is_complete| {
        let request = ReadConversation { from, until, ..Default::default() };
        read_page(io::Cursor::new(&log), &request, is_complete, |_| None).unwrap()
    };
    let last = read(None, None, false);
    let first = read(None, Some(last.start), false);
    assert_eq!(first.start, 0);
    assert!(
        [&first.entries[0].text, &last.entries[0].text, &last.unfinished].map(String::as_str).concat() == log
    );

    let forwards = read(Some(0), None, true);
    assert!(forwards.more && forwards.end == first.end);
    assert_eq!(read(Some(last.end), None, true).entries[0].text, "half");
}

#[test]
fn a_log_opens_at_the_first_failure_in_its_output() {
    assert_eq!(
        first_error("`fail.sh` exited with 1\n\n\n--- stdout\ncase 1 ok\ncase 2 FAILED\ncase 3 ok\n"),
        6
    );
    assert_eq!(first_error("`lint` exited with 1\n\na.py:1: unused\n\n--- stdout\na.py:1: unused\n"), 3);
    assert_eq!(first_error("`make` exited with 1\n\n\n--- stdout\none\ntwo\n"), 6);
}
