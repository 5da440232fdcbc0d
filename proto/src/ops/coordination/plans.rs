//! Plans: tasks with dependencies.

use crate::word_enum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

word_enum! {
    TaskStatus {
        Pending = "pending", Ready = "ready", Running = "running", Done = "done", Failed = "failed", Skipped = "skipped",
    }
}

/// Make a plan of tasks. depends_on holds task names.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Plan {
    pub tasks: Vec<NewTask>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct NewTask {
    pub name: String,
    pub description: String,
    #[serde(default)]
    pub depends_on: Vec<String>,
    pub agent_name: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Planned {
    pub plan_id: String,
    pub total_tasks: usize,
    pub ready_now: Vec<ReadyTask>,
    pub tasks: Vec<PlanTask>,
    pub message: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ReadyTask {
    pub id: String,
    pub name: String,
    pub description: String,
    pub agent_name: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PlanTask {
    pub id: String,
    pub name: String,
    pub status: TaskStatus,
    pub agent_name: Option<String>,
    pub result: Option<String>,
    /// Task ids.
    pub depends_on: Vec<String>,
    /// Only with `whole`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

/// List ready tasks; take reserves one for you.
///
/// `take` prefers a task assigned to the caller, and skips tasks assigned to others. With
/// `wait_seconds` (at most 25), the call waits for a task to become ready.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PlanNext {
    pub plan_id: String,
    #[serde(default, alias = "claim")]
    pub take: bool,
    pub wait_seconds: Option<f64>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct NextTasks {
    /// The task that is now the caller's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub taken: Option<ReadyTask>,
    /// Without `take`: the first 200.
    pub ready_tasks: Vec<ReadyTask>,
    pub plan_progress: Progress,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Progress {
    pub total: u32,
    pub done: u32,
    pub running: u32,
    pub ready: u32,
    pub pending: u32,
    pub failed: u32,
    pub skipped: u32,
}

/// Set a task's status; its dependents follow.
///
/// `running` takes the task. It is refused if another agent has the task or its dependencies are not
/// done. `ready` and `pending` give the task up.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PlanUpdate {
    pub task_id: String,
    pub status: TaskStatus,
    pub result: Option<String>,
    /// Whose task it is, if not the caller's.
    pub agent_id: Option<String>,
    pub agent_name: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct TaskUpdated {
    pub ok: bool,
    pub task_id: String,
    pub status: TaskStatus,
    pub result: Option<String>,
}

/// Show a plan, or list the plans.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PlanStatus {
    pub plan_id: Option<String>,
    /// Shorten nothing, and include each task's description.
    #[serde(default)]
    #[schemars(extend("x-unlisted" = true))]
    pub whole: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum PlanReport {
    One {
        plan_id: String,
        #[serde(flatten)]
        progress: Progress,
        tasks: Vec<PlanTask>,
    },
    All {
        plans: Vec<PlanSummary>,
    },
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PlanSummary {
    pub plan_id: String,
    pub task_count: u32,
    pub done: u32,
    pub failed: u32,
}
