//! Runs, their gate, and agents that start agents.

mod control;
mod gate;
mod options;
mod pipeline;
mod pull_request;
mod questions;
mod report;
mod review;
mod spawning;
mod test_evidence;

pub use control::*;
pub use gate::*;
pub use options::*;
pub use pipeline::*;
pub use pull_request::*;
pub use questions::*;
pub use report::*;
pub use review::*;
pub use spawning::*;
pub use test_evidence::*;

#[macro_export]
macro_rules! runs_table {
    ($then:ident) => {
        $then! {
            task "gate" Gate => Gated [starts_programs];
            task "auto_gate" AutoGate => Gated [starts_programs];
            task "sync" SyncPeer => PeerSynced [worker];
            task "ask" Ask => Asked [worker];
            task "check_budget" CheckBudget => BudgetChecked [worker, entrant, unlisted, read_only];
            task "wake" Wake => Woken [sandboxed, starts_programs];
            task "swarm" Swarm => Swarmed [sandboxed, starts_programs];
            task "respawn" Respawn => Respawned [starts_programs];
            task "workflow_run" WorkflowRun => WorkflowStarted [starts_programs];

            task "run" StartRun => RunReport [person, own_command, starts_programs];
            read "runs" ListRuns => Vec<RunSummary> [person, read_only];
            read "show" ShowRun => RunReport [sandboxed, unlisted, own_command, read_only];
            task "wait" WaitForRun => RunReport [sandboxed, own_command, read_only];
            task "logs" RunLogs => Logs [person, own_command, read_only];
            task "diff" DiffRun => RunDiff [person, read_only, positional(&["run", "agent"])];
            task "cancel" CancelRun => RunReport [unlisted, own_command, destructive];
            task "resume" ResumeRun => RunReport [person, own_command, starts_programs];
            task "answer" AnswerRun => Answered [person, own_command, starts_programs];
            read "todo" Todo => Vec<TodoItem> [person, read_only];
            task "land" LandRun => RunReport [person, own_command, starts_programs];
            task "undo" UndoRun => RunReport [person, own_command, starts_programs, destructive];
            task "gc" Gc => Collected [person, starts_programs, destructive];
        }
    };
}
