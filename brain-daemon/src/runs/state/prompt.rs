//! The prompts for a run's agents. An agent's own task is given as it was written. Any other text
//! from an agent, a user or a tool is quoted, and whatever is cut short says where the rest is.

mod answers;
mod conflict;
mod follow_up;
mod hunks;
mod landing;
pub mod markdown;
mod planner;
mod repair;
mod review;
mod task;

pub use answers::{TRY_AGAIN, exchange};
pub use conflict::{Conflict, RESTORE_COMMAND, Resolution, conflict};
pub use follow_up::follow_up;
pub use hunks::Diff;
pub use landing::hook_failed;
pub use planner::{planner, replan};
pub use repair::{FailedChecks, repair};
pub use review::{findings, review};

use super::{Assignment, Run, RunAgent};
use brain_proto::ops::Reason;
use brain_proto::text::list;
use markdown::{bullets, lines, paragraphs, quote, quote_under, section};

/// Room for a whole summary, and for a task as long as planners write them.
const MAX_PURPOSE_BYTES: usize = 3000;

/// The parts of a prompt that come from git, the database and memory.
#[derive(Debug, Default)]
pub struct Background {
    /// The last checkpoint and ledger of the agent that this attempt replaces.
    pub handover: Option<String>,
    /// Files that its earlier attempts changed.
    pub work_so_far: Vec<String>,
    /// Files that its last attempt put a secret into.
    pub withheld: Vec<String>,
    pub memories: Option<String>,
    pub rules: Option<String>,
    /// The subjects of the project's latest commits.
    pub log: String,
    /// The commands that it may run; `None` if it may run any.
    pub allowed: Option<Vec<String>>,
}

pub fn for_attempt(run: &Run, index: usize, assignment: &Assignment, background: &Background) -> String {
    let member = &run.members[index];
    let mut parts = match (knows_its_task(member, assignment), member.read_only) {
        (true, _) if assignment.text.is_empty() && assignment.answers.is_empty() => {
            vec!["You were interrupted. Continue your task.".into()]
        }
        // A follow-up is a new task, and its checks and permissions may be new too.
        (true, _) if member.earlier.is_some() && assignment.reason == Reason::Task => {
            vec![section("Your new task", &member.task), task::checks_and_commands(run, member, background)]
        }
        (true, _) => Vec::new(),
        (false, true) => vec![member.task.clone()],
        (false, false) => vec![task::brief(run, index, background), progress(assignment.reason).into()],
    };
    parts.insert(parts.len().min(1), background.rules.clone().unwrap_or_default());
    if !knows_its_task(member, assignment) {
        parts.push(task::earlier_tasks(run));
    }
    if was_moved(member, assignment) {
        parts.push("## You were moved\nThe machine that you worked on was lost. Your last steps may be missing from your folder, or from this conversation. Look at your folder, and continue from there.".into());
    } else if assignment.reason == Reason::Recover {
        parts.push("## You are taking over\nAnother conversation worked on this before you. Review what it left in your folder, keep what is sound, and continue from there.".into());
    }
    if !background.work_so_far.is_empty() {
        parts.push(format!(
            "Files changed so far: {}. `git diff {}` shows those changes.",
            list(&background.work_so_far, 50),
            hunks::short(&assignment.from)
        ));
    }
    if !background.withheld.is_empty() {
        parts.push(format!(
            "Your changes to {} were not saved, because they contained a secret from an untracked file such as `.env`. Make them again without the secret's value.",
            list(&background.withheld, 20)
        ));
    }
    parts.extend(
        background.handover.as_deref().map(|notes| format!("The notes that it left:\n{}", quote(notes))),
    );
    if assignment.reason != Reason::Task {
        parts.push(landing::moved_branch(run));
    }
    parts.push(assignment.text.clone());
    let is_resumed = knows_its_task(member, assignment);
    parts.push(answers::answers(run, index, is_resumed.then_some(&assignment.answers)));
    if let Some(outcome) =
        member.task_outcome.filter(|_| member.is_unfinished() && assignment.reason == Reason::Message)
    {
        parts.push(format!("Your outcome is about your whole task, and was `{outcome}`. Keep it, unless you now finish that task."));
    }
    if !member.read_only {
        parts.push(quote_under(
            "The project's latest commit messages, for their style:",
            &background.log,
            1500,
        ));
        parts.push(if is_resumed { answers::CLOSING.into() } else { answers::how_to_finish(run, index) });
    }
    paragraphs(parts) + "\n"
}

/// A resumed conversation already contains the task, unless the model never answered: a CLI may drop a
/// prompt whose first call failed.
pub fn knows_its_task(member: &RunAgent, assignment: &Assignment) -> bool {
    let was_answered = !member.runner.is_supported() || member.conversation_spent.tokens > Some(0);
    member.conversation.is_some()
        && !assignment.is_restored
        && (was_answered || assignment.reason != Reason::Task || member.earlier.is_some())
}

/// Whether it goes on in the conversation that it had in a lost pod.
pub fn was_moved(member: &RunAgent, assignment: &Assignment) -> bool {
    assignment.is_restored && member.conversation.is_some()
}

/// Keeps an agent that has no conversation to resume from doing its whole task again.
fn progress(reason: Reason) -> &'static str {
    match reason {
        Reason::Task | Reason::Recover => "",
        Reason::Repair | Reason::Conflict | Reason::Message => {
            "---\nYou have already worked on this task, and that work is in your folder. This is what to do now:"
        }
    }
}

/// What a peer's change is for, for an agent that must not undo it.
fn purpose(peer: &RunAgent) -> String {
    let earlier = peer.earlier.as_ref().filter(|earlier| earlier.task != peer.task);
    lines([
        quote_under("Its task in an earlier run:", earlier.map_or("", |it| &it.task), MAX_PURPOSE_BYTES),
        quote_under("Its task:", &peer.task, MAX_PURPOSE_BYTES),
        quote_under("Its acceptance criteria:", &bullets(&peer.acceptance), MAX_PURPOSE_BYTES),
        quote_under("Its summary:", &peer.answer, MAX_PURPOSE_BYTES),
    ])
}

pub fn messages<'a>(unread: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let introduction = "## Messages for you\nThese were still unread when you finished. Act on any that need it; do not reply just to acknowledge. `user` is the person that you work for, and any other sender is an agent.";
    let quoted = unread.into_iter().map(|(from, content)| format!("From `{from}`:\n{}", quote(content)));
    paragraphs([introduction.to_owned()].into_iter().chain(quoted))
}
