//! The queue: tasks that are handed over at any time, and start as places become free.

use super::StartRun;
use crate::word_enum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[macro_export]
macro_rules! queue_table {
    ($then:ident) => {
        $then! {
            task "queue_add" QueueAdd => QueueAdded [person, own_command, starts_programs];
            task "queue_list" QueueList => QueueReport [person, own_command, read_only];
            task "queue_wait" QueueWait => QueueReport [person, own_command, read_only];
            task "queue_pause" QueuePause => QueueReport [person, own_command];
            task "queue_resume" QueueResume => QueueReport [person, own_command];
            task "queue_remove" QueueRemove => QueueReport [person, own_command, destructive];
            task "queue_release" QueueRelease => QueueReport [person, own_command];
            task "queue_first" QueueFirst => QueueReport [person, own_command];
            task "queue_move" QueueMove => QueueReport [person, own_command];
        }
    };
}

/// Add a task, or a file of tasks. Each is a run of its own.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct QueueAdd {
    /// Start only once this task or run has landed. Can be repeated.
    #[arg(long, value_name = "ID")]
    pub after: Vec<String>,
    /// A Markdown checklist or a YAML list of tasks; `-` reads one from stdin.
    #[arg(long, value_name = "FILE", conflicts_with = "task")]
    pub file: Option<PathBuf>,
    /// The file's contents, where the daemon cannot read it.
    #[arg(skip)]
    pub file_text: Option<String>,
    /// An issue of the project's forge, for which a pull request is opened. Can be repeated.
    #[arg(long, value_name = "N", conflicts_with_all = ["task", "file"])]
    pub issue: Vec<u64>,
    /// The same for each open issue to which someone with write access gave this label.
    #[arg(long, value_name = "NAME", conflicts_with_all = ["task", "file"])]
    pub label: Option<String>,
    /// Start only while fewer tasks than this are in progress [default: the daemon's max_parallel, else 4].
    #[arg(long, value_name = "N")]
    pub max_in_progress: Option<usize>,
    #[command(flatten)]
    #[serde(flatten)]
    pub request: StartRun,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct QueueAdded {
    /// The run of the first task that was added.
    pub id: Option<String>,
    pub tasks: Vec<AddedTask>,
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct AddedTask {
    pub id: String,
    pub task: String,
    /// False if it had been queued before, as `id`.
    pub is_new: bool,
}

/// Show each task's state, cost and what it waits for.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct QueueList {}

/// Wait until nothing more can happen without a person, and report what came of the tasks.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct QueueWait {
    /// Return after this long, at most 25 s, even if the queue has not `settled`.
    #[arg(skip)]
    pub wait_seconds: Option<f64>,
}

/// Start no more tasks. Those in progress go on, and land.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct QueuePause {}

/// Start tasks again, with brain.toml as it is now.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct QueueResume {}

/// Take a task off the queue. One in progress is cancelled, and its work is kept.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct QueueRemove {
    /// The task's id.
    #[arg(required_unless_present = "unstarted")]
    pub id: Option<String>,
    /// Remove every task that has not started.
    #[arg(long)]
    pub unstarted: bool,
}

/// Let a held task start without the tasks that hold it up.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct QueueRelease {
    /// The task's id.
    pub id: String,
}

/// Move a waiting task to the front, with those that it comes after.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct QueueFirst {
    /// The task's id.
    pub id: String,
}

/// Move a waiting task before another, or to the end. It must stay after those that it depends on.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct QueueMove {
    /// The task's id.
    pub id: String,
    /// The waiting task to put it before [default: none, so it goes last].
    #[arg(long, value_name = "ID")]
    pub before: Option<String>,
}

word_enum! {
    QueuedTaskState {
        Waiting = "waiting",
        /// It comes after a task that cannot land without a person.
        Held = "held",
        Working = "working",
        Landing = "landing",
        Landed = "landed",
        /// It passed, and was to stay on its branch or has been undone.
        Kept = "kept",
        /// Its pull request is open. Once that is merged, it has landed.
        PullRequest = "pull_request",
        NeedsPerson = "needs_person",
        Failed = "failed",
        Cancelled = "cancelled",
    }
}

impl QueuedTaskState {
    /// Whether all that was asked of the task has happened.
    pub fn is_done(self) -> bool {
        matches!(self, QueuedTaskState::Landed | QueuedTaskState::Kept | QueuedTaskState::PullRequest)
    }

    pub fn has_failed(self) -> bool {
        matches!(self, QueuedTaskState::Failed | QueuedTaskState::Cancelled)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct QueueReport {
    /// In order.
    pub tasks: Vec<QueuedTask>,
    pub paused: bool,
    /// Why no task starts now.
    pub stopped_by: Option<String>,
    /// Nothing more can happen without a person.
    pub settled: bool,
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}

impl QueueReport {
    pub fn exit_code(&self) -> u8 {
        match &self.tasks {
            tasks if tasks.iter().all(|task| task.state.is_done()) => 0,
            tasks if tasks.iter().any(|task| task.state.has_failed()) => 1,
            _ => 3,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct QueuedTask {
    /// Its run.
    pub id: String,
    pub task: String,
    pub state: QueuedTaskState,
    pub after: Vec<String>,
    /// What it waits for, or why it failed.
    pub waits_for: Option<String>,
    /// What a person can run to take it further.
    pub command: Option<String>,
    pub verified: bool,
    /// The last commit that it landed as.
    pub commit: Option<String>,
    pub pull_request: Option<super::PullRequestReport>,
    /// With its follow-ups.
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}
