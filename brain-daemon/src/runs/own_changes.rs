//! Separates one agent's changes from the work that it started from.

use super::state::{AgentState, Delta, Run, RunAgent};
use brain_git::{FileChange, Git};
use brain_proto::Result;

/// Two commits or trees that differ by just what this agent did.
pub async fn of(git: &Git, run: &Run, member: &RunAgent) -> Result<(String, String)> {
    let mut steps = steps(member);
    if steps.is_empty() || run.settings.shared {
        return by_files(git, run, member).await;
    }
    // A resolution repeats the agent's earlier changes.
    steps.drain(..steps.iter().rposition(|step| step.resolves).unwrap_or(0));
    let (mut before, mut after) = (steps[0].from.to_string(), steps[0].to.to_string());
    for Delta { from, to, .. } in &steps[1..] {
        let applied = git.apply(&after, from, to).await?;
        if applied.conflicts.is_empty() {
            after = applied.tree.into();
            continue;
        }
        // It edited a peer's lines. Those files are compared with the versions that it found.
        let (own, changes) = (git.changed_paths(&before, &after).await?, git.changes(from, to).await?);
        let found: Vec<FileChange> =
            changes.iter().filter(|change| !own.contains(&change.path)).map(FileChange::reversed).collect();
        before = git.with_changes(&before, &found.iter().collect::<Vec<_>>()).await?.into();
        after = git.with_changes(&after, &changes.iter().collect::<Vec<_>>()).await?.into();
    }
    Ok((before, after))
}

/// Its finished attempts' changes in order, and then those of an attempt that did not finish.
fn steps(member: &RunAgent) -> Vec<Delta> {
    let mut steps: Vec<Delta> = member.passed.iter().chain(&member.deltas).cloned().collect();
    if let AgentState::Queued(assignment, _)
    | AgentState::Running(assignment)
    | AgentState::Paused(assignment, _)
    | AgentState::Failed(assignment) = &member.state
        && assignment.merge.is_none()
        && assignment.from != assignment.at
    {
        let (from, to) = (assignment.from.clone(), assignment.at.clone());
        steps.push(Delta { from, to, changes: Vec::new(), resolves: false, at: Default::default() });
    }
    steps
}

/// A shared run, and one stored by 0.1.0, record only which files each agent changed.
async fn by_files(git: &Git, run: &Run, member: &RunAgent) -> Result<(String, String)> {
    let saved = if run.settings.shared { run.result.as_deref() } else { member.last_saved() };
    let changes = git.changes(&run.start, saved.unwrap_or(&run.head)).await?;
    let own: Vec<&FileChange> = changes.iter().filter(|change| member.files.contains(&change.path)).collect();
    Ok((run.start.to_string(), git.with_changes(&run.start, &own).await?.into()))
}
