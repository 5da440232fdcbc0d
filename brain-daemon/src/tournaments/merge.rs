//! Ends a tournament: lands the chosen entry and tags the others.

use super::state::Tournament;
use super::update;
use crate::runs::effects::landing::{self, Change, Commits};
use crate::workspace::RunContext;
use brain_git::{CommitId, Git};
use brain_proto::{Error, Result, text};
use std::collections::BTreeMap;

/// Runs even after a cancellation, since only the landing can tell whether the previous daemon already
/// merged.
pub async fn merge(context: &RunContext, tournament: &Tournament) -> Result<()> {
    let chosen = tournament.chosen.and_then(|chosen| Some((chosen, tournament.candidate(chosen)?)));
    let (chosen, (work, commit)) = chosen.ok_or_else(|| Error::internal("no entry was chosen"))?;
    let change = Change {
        commit: commit.clone(),
        commits: Commits::merge_of(commit, message(tournament, chosen)),
        must_gate: false,
        has_passed_hooks: false,
        task: tournament.task.clone(),
        checks_accepted: false,
        follows_branch: false,
        reviewed: tournament.reviewed.clone(),
    };
    let landed = landing::land(context, &tournament.target, &change).await;
    let verified = landed.found.verified.unwrap_or(work.verified);
    let recorded = update(&context.app, &tournament.id, move |tournament, _| {
        landed.found.notes.iter().chain(&landed.settled_note()).for_each(|note| tournament.note(note));
        tournament.record_landing(landed.outcome, verified);
        Ok(())
    });
    recorded.await.map(drop)
}

fn message(tournament: &Tournament, chosen: usize) -> String {
    let (attempt, task) = (&tournament.attempts[chosen], text::clip(tournament.task.trim(), 4000));
    let (name, subject) = (attempt.name(), text::headline(&task, 72));
    let entry = tournament.deciding_round().ranking.iter().find(|entry| entry.agent == name);
    let metric = tournament.evaluator.as_ref().map(|evaluator| format!("{} is ", evaluator.metric));
    let result = entry.map(|entry| match (entry.value, metric) {
        (Some(value), Some(metric)) => {
            format!("{metric}{}: {}", brain_proto::ops::figure(value, tournament.unit()), entry.reason)
        }
        _ => entry.reason.clone(),
    });
    let body = if subject == task { String::new() } else { format!("{task}\n\n") };
    format!(
        "{subject}\n\n{body}Merges {}: {}\n\nBrain-Tournament: {}\nBrain-Agents: {name}",
        tournament.branch_of(attempt),
        result.unwrap_or_default(),
        tournament.id
    )
}

/// Tags the last attempt of each agent that was not merged.
pub async fn close(context: &RunContext, tournament: &Tournament) -> Result<()> {
    let merged = match tournament.chosen {
        Some(chosen) if tournament.is_merged() => Some(tournament.attempts[chosen].agent),
        _ => None,
    };
    let losers = tournament.attempts.iter().filter(|attempt| Some(attempt.agent) != merged);
    let tags: BTreeMap<String, &CommitId> = losers
        .filter_map(|attempt| {
            Some((
                format!("refs/tags/{}", tournament.tag_of(attempt)),
                attempt.work.as_ref()?.commit.as_ref()?,
            ))
        })
        .collect();
    let mut tagged = Ok(());
    for (tag, commit) in &tags {
        tagged = tagged.and(create_tag(&context.git, tag, commit).await);
    }
    let closed = update(&context.app, &tournament.id, |tournament, tx| {
        if let Err(error) = tagged {
            tournament.note(format!("The entries were not tagged, but their branches remain: {error}"));
        }
        tournament.record_closing(tx)
    });
    closed.await.map(drop)
}

/// Fails rather than move a tag that someone else made.
async fn create_tag(git: &Git, tag: &str, commit: &CommitId) -> Result<()> {
    if git.resolve(tag).await?.as_ref() == Some(commit) {
        return Ok(());
    }
    git.move_ref(tag, None, commit, "archive an entry").await
}
