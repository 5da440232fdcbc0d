//! Builds a tournament's report and summaries.

use super::state::statistics::median;
use super::state::{AttemptRecord, Round, Tournament, Work};
use crate::handler::{Caller, Read, limits};
use crate::runs::{report, store};
use crate::store::Json;
use crate::store::View;
use brain_proto::ops::HubList;
use brain_proto::ops::{
    HubAttempt, HubReport, HubRound, HubStage, HubState, HubSummary, MemberStatus, figure,
};
use brain_proto::{Result, text};

pub fn report(view: &View, tournament: &Tournament) -> Result<HubReport> {
    let Tournament { id, target, evaluator, freeze, error, .. } = tournament;
    let mut notes = notes(tournament);
    let attempts = tournament.attempts.iter().map(|attempt| describe(view, tournament, attempt, &mut notes));
    let attempts = attempts.collect::<Result<Vec<_>>>()?;
    let spent = store::spent_by_tournament(view, id)?;
    let baseline_samples = tournament.rounds[0].baseline();
    let round = |round: &Round| HubRound {
        baseline: median(&round.baseline()),
        baseline_samples: round.baseline(),
        winner: round.winner.map(|winner| tournament.attempts[winner].name()),
        value: round.winner.and_then(|_| round.ranking.first()?.value),
    };
    let mut ranking = tournament.deciding_round().ranking.clone();
    for merged in ranking
        .iter_mut()
        .filter(|entry| tournament.is_merged() && Some(&entry.agent) == winner(tournament).as_ref())
    {
        merged.verified &= tournament.verified;
    }
    let is_frozen = freeze.matcher()?;
    Ok(HubReport {
        id: id.clone(),
        state: state(tournament),
        winner: winner(tournament),
        baseline: median(&baseline_samples),
        ranking,
        stage: tournament.stage,
        busy: tournament.busy,
        task: tournament.task.clone(),
        room: tournament.room.to_string(),
        base_branch: target
            .origin
            .branch
            .as_ref()
            .map(|name| name.trim_start_matches("refs/heads/").to_owned()),
        base: target.origin.base.to_string(),
        eval: evaluator.as_ref().map(|evaluator| evaluator.command.clone()),
        metric: evaluator.as_ref().map(|evaluator| evaluator.metric.clone()),
        direction: evaluator.as_ref().map(|evaluator| evaluator.direction),
        unit: tournament.unit().map(str::to_owned),
        baseline_samples,
        frozen: tournament.frozen_paths(),
        editable: (freeze.measured.iter().filter(|path| !is_frozen(path) && !freeze.editable.contains(path)))
            .chain(&freeze.editable)
            .cloned()
            .collect(),
        attempts,
        rounds: tournament.rounds.iter().map(round).collect(),
        problem: tournament.problem,
        reason: error.as_ref().map(|error| error.message.clone()),
        hint: error.as_ref().and_then(|error| error.hint.clone()).or_else(|| next_step(tournament)),
        notes,
        commit: tournament
            .landing
            .as_ref()
            .filter(|landing| landing.committed)
            .map(|landing| landing.after.to_string()),
        frontier: Vec::new(),
        graph: None,
        tokens: spent.tokens,
        cost_usd: spent.cost_usd,
        created_at: tournament.created_at,
    })
}

pub fn summary(tournament: &Tournament) -> HubSummary {
    HubSummary {
        id: tournament.id.clone(),
        state: state(tournament),
        busy: tournament.busy,
        winner: winner(tournament),
        ranked_first: tournament.deciding_round().winner.map(|winner| tournament.attempts[winner].name()),
        agents: tournament.runners.len(),
        task: text::headline(&tournament.task, 200),
        room: tournament.room.to_string(),
        created_at: tournament.created_at,
    }
}

/// A tournament counts as ended only once its worktrees and saved environment are gone.
fn state(tournament: &Tournament) -> HubState {
    match tournament.stage {
        HubStage::Closed if !tournament.busy && tournament.is_merged() => HubState::Merged,
        HubStage::Closed if !tournament.busy => HubState::Archived,
        _ if tournament.attempts.is_empty() => HubState::Init,
        HubStage::Working => HubState::Running,
        _ => HubState::Evaluating,
    }
}

fn winner(tournament: &Tournament) -> Option<String> {
    if tournament.is_cancelled {
        return None;
    }
    let winner = tournament.chosen.or(tournament.deciding_round().winner);
    winner.map(|winner| tournament.attempts[winner].name())
}

fn next_step(tournament: &Tournament) -> Option<String> {
    let id = &tournament.id;
    match tournament.stage {
        HubStage::Ready => Some(format!("`brainctl hub spawn {id}` starts the agents.")),
        HubStage::Decided => Some(format!(
            "`brainctl hub merge {id}` merges the winner, and --agent picks another. `brainctl hub cancel {id}` archives it all."
        )),
        HubStage::Closing | HubStage::Closed => None,
        _ => Some(format!("`brainctl hub eval {id}` waits for the ranking.")),
    }
}

/// The tournament's notes and those of its attempts. A note shared by all entries appears once, without
/// names.
fn notes(tournament: &Tournament) -> Vec<String> {
    let mut said: Vec<(&String, Vec<String>)> = Vec::new();
    for attempt in &tournament.attempts {
        for note in attempt.work.iter().flat_map(|work| &work.notes) {
            let place = said.iter().position(|(other, _)| *other == note).unwrap_or(said.len());
            said.extend((place == said.len()).then(|| (note, Vec::new())));
            let (names, name) = (&mut said[place].1, attempt.name());
            names.extend((!names.contains(&name)).then_some(name));
        }
    }
    let mut notes = tournament.notes.clone();
    said.retain(|(note, _)| !notes.contains(note));
    notes.extend(said.into_iter().take(200).map(|(note, names)| match &names[..] {
        [name] if note.starts_with(name) => note.clone(),
        [_, _, ..] if names.len() == tournament.runners.len() => note.clone(),
        _ => format!("{}: {note}", text::list(names, 5)),
    }));
    let failure = tournament.round().judge_session.as_ref().and_then(|session| session.failure.as_ref());
    if let Some(why) = failure
        && tournament.round().winner.is_some()
    {
        notes.push(format!("The judge gave no verdict ({why}), so the metric alone decided."));
    }
    if let [_, .., last] = &tournament.rounds[..]
        && last.winner.is_none()
        && let Some(best) = last.ranking.first()
    {
        notes.push(format!(
            "Round {} improved nothing. Its best was {}: {}",
            tournament.rounds.len(),
            best.agent,
            best.reason
        ));
    }
    notes
}

fn describe(
    view: &View,
    tournament: &Tournament,
    attempt: &AttemptRecord,
    notes: &mut Vec<String>,
) -> Result<HubAttempt> {
    let (name, run, runner) =
        (attempt.name(), tournament.run_of(attempt), &tournament.runners[attempt.agent]);
    let (status, progress) = match &attempt.work {
        Some(Work { was_cancelled: true, .. }) => (MemberStatus::Cancelled, None),
        Some(Work { failure: Some(why), .. }) => (MemberStatus::Failed, Some(why.clone())),
        Some(_) => (MemberStatus::Done, None),
        None if attempt.has_begun => {
            let live = report::report(view, &store::load(view, &run)?)?;
            let agent = live.agents.into_iter().next();
            let holdup = agent.as_ref().and_then(|agent| match agent.status {
                MemberStatus::Paused => Some("waits for a rate or usage limit"),
                _ => agent.stale.then_some("has shown no sign of life for over a minute, and may be stuck"),
            });
            notes.extend(holdup.map(|holdup| {
                format!(
                    "{name} {holdup}. `brainctl logs {run}` shows its output; `brainctl hub cancel {} --agent {name}` goes on without it.",
                    tournament.id
                )
            }));
            match agent.filter(|agent| agent.status != MemberStatus::Done) {
                Some(agent) => (agent.status, agent.progress),
                None => (MemberStatus::Working, Some("at the gate".into())),
            }
        }
        None => (MemberStatus::Queued, None),
    };
    let has_branch = attempt.work.as_ref().is_some_and(|work| work.commit.is_some());
    Ok(HubAttempt {
        agent: name,
        attempt: attempt.number,
        round: attempt.round + 1,
        status,
        progress,
        cli: runner.cli.clone(),
        model: runner.model.clone(),
        run: run.into(),
        branch: has_branch.then(|| tournament.branch_of(attempt)),
    })
}

/// The current round's result, as Markdown.
pub fn round_summary(tournament: &Tournament) -> String {
    let (round, shown) = (tournament.round(), |value| figure(value, tournament.unit()));
    let mut text = format!("# Round {}\n\n", tournament.rounds.len());
    text.extend(median(&round.baseline()).map(|value| format!("Baseline: {}\n\n", shown(value))));
    for (place, entry) in round.ranking.iter().enumerate() {
        let value = entry.value.map(|value| format!(", {}", shown(value))).unwrap_or_default();
        let reason = entry.reason.replace('\n', " ");
        text.push_str(&format!("{}. {}: {}{value} ({reason})\n", place + 1, entry.agent, entry.verdict));
    }
    text + &round
        .winner
        .map_or("\nNo winner.".into(), |winner| format!("\nWinner: {}", tournament.attempts[winner].name()))
}

pub fn closing_summary(tournament: &Tournament) -> String {
    let id = &tournament.id;
    let outcome = match (&tournament.error, winner(tournament)) {
        (None, Some(winner)) if tournament.is_merged() => format!("merged {winner}"),
        (None, Some(winner)) => format!("was won by {winner}, and waits for `hub_merge`"),
        (error, _) => {
            format!("merged nothing: {}", error.as_ref().map_or("no winner", |error| &error.message))
        }
    };
    let is_tagged = tournament.stage == HubStage::Closed && !tournament.attempts.is_empty();
    let tags = if is_tagged {
        format!(" The entries that were not merged are tagged hub/archive/{id}/agent-N.")
    } else {
        String::new()
    };
    format!("Tournament {id} {outcome}.{tags}")
}

/// The tournaments that go on only when a person acts, each with what it needs and the command for that.
pub fn waiting_for_person(view: &View) -> Result<Vec<(HubSummary, String, String)>> {
    let sql = "SELECT state FROM tournaments
               WHERE NOT busy AND iif(json_valid(state), state ->> '$.stage', 'closed') <> 'closed'";
    let idle = view.all(sql, [], |row| Ok(row.get::<_, Json<Tournament>>(0).ok()))?;
    let describe = |Json(tournament): Json<Tournament>| {
        let (need, verb) = match tournament.stage {
            HubStage::Ready => ("its agents have not been started", "spawn"),
            HubStage::Decided => ("its entries are ranked, and none has been merged", "merge"),
            _ => ("it stopped before its ranking", "eval"),
        };
        let need = tournament.error.as_ref().map_or(need, |error| &error.message).to_owned();
        (summary(&tournament), need, format!("brainctl hub {verb} {}", tournament.id))
    };
    Ok(idle.into_iter().flatten().map(describe).collect())
}

impl Read for HubList {
    fn run(self, view: &View, caller: &Caller) -> Result<Vec<HubSummary>> {
        let sql = "SELECT state FROM tournaments WHERE ? OR room = ? ORDER BY created_at DESC LIMIT ?";
        view.all(sql, (self.all_rooms, &caller.room, limits::rows(self.limit, 50)), |row| {
            Ok(summary(&row.get::<_, Json<Tournament>>(0)?.0))
        })
    }
}
