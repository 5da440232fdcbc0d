//! `logs` and `diff`.

use super::state::Run;
use super::{find, find_work, keeper_of, live_context, own_changes, reviewed, unsaved_work};
use crate::app::App;
use crate::handler::{Caller, Task};
use brain_proto::ops::{AgentLog, DiffRun, Logs, RunDiff, RunLogs};
use brain_proto::{Error, Result, text};
use brain_support::{blocking, files};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

const MAX_LOG_BYTES: u64 = 256 << 10;
const MAX_REPLY_BYTES: usize = 8 << 20;

/// How far each output file has been read.
type Cursor = BTreeMap<String, u64>;

impl Task for RunLogs {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<Logs> {
        let run = find(app, &caller.room, &self.run).await?;
        let only = self
            .agent
            .as_ref()
            .map(|name| run.member_named(name))
            .transpose()?
            .map(|index| run.members[index].id.clone());
        let (app, cursor) = (
            app.clone(),
            serde_json::from_str(self.cursor.as_deref().unwrap_or_default()).unwrap_or_default(),
        );
        blocking(move || read_logs(&app, &run, only.as_deref(), self.raw, cursor)).await
    }
}

fn read_logs(app: &App, run: &Run, only: Option<&str>, raw: bool, mut cursor: Cursor) -> Result<Logs> {
    let (mut logs, mut room_left) = (Vec::new(), MAX_REPLY_BYTES);
    for member in run.members.iter().filter(|member| only.is_none_or(|id| id == member.id)) {
        for (start, attempt) in (1..).zip(&member.attempts) {
            if room_left == 0 {
                break;
            }
            let (keeper, is_new) = (
                keeper_of(app, run, member, start),
                !cursor.contains_key(&format!("{}/{start}/out", member.key)),
            );
            let is_complete = attempt.ended_at.is_some() || run.has_ended();
            let mut read = |stream: &str, file: &Path| {
                new_lines(
                    file,
                    cursor.entry(format!("{}/{start}/{stream}", member.key)).or_default(),
                    is_complete,
                )
            };
            let (stdout, stderr) = (read("out", &keeper.stdout()), read("err", &keeper.stderr()));
            let readable = |line: &str| {
                if raw { Some(line.to_owned()) } else { brain_runners::readable_line(&member.runner, line) }
            };
            let text: String =
                stdout.lines().filter_map(readable).map(|line| line + "\n").chain([stderr]).collect();
            room_left = room_left.saturating_sub(text.len());
            if is_new || !text.is_empty() {
                logs.push(AgentLog {
                    agent: member.name.clone(),
                    start,
                    reason: attempt.reason,
                    text,
                    folder: keeper.folder,
                });
            }
        }
    }
    Ok(Logs { logs, cursor: serde_json::to_string(&cursor)?, ended: run.has_ended() && room_left > 0 })
}

/// Returns the complete lines after `offset`, and advances `offset` past them.
fn new_lines(file: &Path, offset: &mut u64, is_complete: bool) -> String {
    let Ok((bytes, end)) = files::read_from(file, *offset, MAX_LOG_BYTES) else { return String::new() };
    let skipped = end - bytes.len() as u64 - (*offset).min(end - bytes.len() as u64);
    let whole = if is_complete {
        bytes.len()
    } else {
        bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1)
    };
    *offset = end - (bytes.len() - whole) as u64;
    let notice = if skipped > 0 {
        format!("[{skipped} earlier bytes are in {}]\n", file.display())
    } else {
        String::new()
    };
    notice + &String::from_utf8_lossy(&bytes[..whole])
}

impl Task for DiffRun {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<RunDiff> {
        let mut run = find_work(app, &caller.room, &self.run).await?;
        let context = live_context(app, &run).await?;
        if run.has_unsaved_work {
            // If saving still fails, show the work that was saved earlier.
            run = unsaved_work::lock_and_save(app, &run.id, &context.env).await.unwrap_or(run);
        }
        let git = &context.git;
        let diff = match &self.agent {
            None if self.auto_merged => crate::merging::patches(&context, &run.auto_merged).await?,
            Some(_) if self.auto_merged => {
                return Err(Error::invalid("a settled conflict belongs to no one agent")
                    .hint("Give --auto-merged or an agent, not both."));
            }
            None => git.patch(&run.start, &reviewed::work_of(git, &run).await?, 3, &[]).await?,
            Some(name) => {
                let (from, to) = own_changes::of(git, &run, &run.members[run.member_named(name)?]).await?;
                git.patch(&from, &to, 3, &[]).await?
            }
        };
        Ok(RunDiff { truncated: diff.len() > MAX_REPLY_BYTES, diff: text::clip(&diff, MAX_REPLY_BYTES) })
    }
}
