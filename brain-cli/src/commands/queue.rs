//! `brainctl queue`.

use super::follow::with_retries;
use super::runs::for_daemon;
use crate::context::Context;
use crate::render::{self, queue};
use brain_proto::ops::{
    QueueAdd, QueueFirst, QueueList, QueueMove, QueuePause, QueueRelease, QueueRemove, QueueResume, QueueWait,
};
use brain_proto::{Context as _, Error, Result, document};
use std::collections::HashMap;
use std::io::Read;
use std::path::Path;
use std::process::ExitCode;

/// How often `wait` looks for news that no task's end announces, such as a start.
const PROGRESS_SECONDS: f64 = 2.0;
const MAX_STDIN_BYTES: u64 = 8 << 20;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add a task, or a file of tasks. Each is a run of its own, and takes the flags of `run`.
    Add(Box<QueueAdd>),
    List(QueueList),
    #[command(after_help = "Exit: 0 if all landed; else 1 if any failed; else 3.")]
    Wait(QueueWait),
    Pause(QueuePause),
    Resume(QueueResume),
    Remove(QueueRemove),
    First(QueueFirst),
    Release(QueueRelease),
    Move(QueueMove),
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let client = &context.client;
        let printed = match self {
            Command::Add(request) => {
                context.print(&client.call(&with_files(context, *request)?).await?, queue::added)
            }
            Command::Wait(_) => return wait(context).await,
            Command::List(request) => context.print(&client.call(&request).await?, queue::list),
            Command::Pause(request) => context.print(&client.call(&request).await?, queue::list),
            Command::Resume(request) => context.print(&client.call(&request).await?, queue::list),
            Command::Remove(request) => context.print(&client.call(&request).await?, queue::list),
            Command::Release(request) => context.print(&client.call(&request).await?, queue::list),
            Command::Move(request) => context.print(&client.call(&request).await?, queue::list),
            Command::First(request) => context.print(&client.call(&request).await?, queue::list),
        };
        printed.map(|()| ExitCode::SUCCESS)
    }
}

/// The daemon can read neither this process's pipes nor, if it is remote, its files.
fn with_files(context: &Context, mut add: QueueAdd) -> Result<QueueAdd> {
    let is_list = |name: &&str| {
        [".md", ".yaml", ".yml"].iter().any(|ending| name.ends_with(ending)) && Path::new(name).is_file()
    };
    if let Some(name) = add.request.task.as_deref().filter(is_list) {
        return Err(Error::invalid(format!("{name} is a file, and not a task"))
            .hint("Put --file before it, or say what to do with it."));
    }
    add.request = for_daemon(context, add.request)?;
    add.file_text = add.file.as_deref().map(read).transpose()?;
    Ok(add)
}

fn read(path: &Path) -> Result<String> {
    if path != Path::new("-") {
        return document::read_named(path, "--file");
    }
    let mut bytes = Vec::new();
    std::io::stdin().take(MAX_STDIN_BYTES + 1).read_to_end(&mut bytes).context("read stdin")?;
    if bytes.len() as u64 > MAX_STDIN_BYTES {
        return Err(Error::invalid(format!("stdin has more than {} MiB", MAX_STDIN_BYTES >> 20))
            .hint("Split the list."));
    }
    document::decode(&bytes)
}

async fn wait(context: &Context) -> Result<ExitCode> {
    let (mut request, mut shown) = (QueueWait { wait_seconds: Some(0.0) }, HashMap::new());
    loop {
        let report = with_retries(|| context.client.call(&request)).await?;
        if report.settled {
            return context.print(&report, queue::digest).map(|()| ExitCode::from(report.exit_code()));
        }
        for task in &report.tasks {
            if shown.insert(task.id.clone(), task.state).is_some_and(|before| before != task.state) {
                render::note(&queue::progress(task));
            }
        }
        if request.wait_seconds.replace(PROGRESS_SECONDS) == Some(0.0) {
            render::note(&queue::totals(&report));
        }
    }
}
