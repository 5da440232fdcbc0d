//! Records the end of a run, with its metrics, messages and summary, in one transaction.

use super::state::{AgentState, Goal, Run, RunAgent, budget};
use super::{store, summary_note};
use crate::app::App;
use crate::coordination::{departure, messages, metrics, plans};
use crate::store::{Tx, until_stored};
use crate::workspace::environment;
use brain_proto::ops::{MetricOutcome, MetricRecord, RunStatus, TaskStatus};
use brain_proto::{Result, text};
use brain_support::blocking;

/// Deletes the run's saved environment and then stores the run as ended.
pub async fn store(app: &App, run: Run) -> Run {
    let run = until_stored(|| {
        let (mut ended, folder) = (run.clone(), app.paths.run(&run.id));
        async move {
            blocking(move || environment::forget(&folder)).await?;
            app.store.write(move |tx| record(tx, &mut ended).map(|()| ended)).await
        }
    })
    .await;
    let error = run.ending.as_ref().and_then(|ending| ending.error.as_ref());
    let reason = error.map(|error| text::headline(&error.message, 200));
    tracing::info!(stage = %run.shown_stage(), status = %run.status(), reason, "stage changed");
    run
}

fn record(tx: &mut Tx, run: &mut Run) -> Result<()> {
    run.ended_at = Some(tx.now);
    departure::retire_run(tx, &run.id)?;
    for index in 0..run.members.len() {
        for message in messages::bounce_unread(tx, &run.members[index].id)? {
            let (to, content) = (&run.members[index].name, text::headline(&message.content, 120));
            run.note(format!("A message from {} to {to} was not delivered: {content}", message.from_name));
        }
    }
    budget::note_unreported(run);
    if matches!(run.status(), RunStatus::Passed | RunStatus::Failed)
        && matches!(run.goal, Goal::Land | Goal::Keep)
    {
        record_metrics(tx, run)?;
    }
    if !run.is_unstarted() {
        summary_note::record(tx, run)?;
    }
    if let Some(starter) = &run.started_by {
        messages::notify(tx, starter, &completion_message(run))?;
    }
    if let Some(plan_id) = &run.plan_id {
        update_plan_tasks(tx, run, plan_id)?;
    }
    store::save(tx, run)
}

fn completion_message(run: &Run) -> String {
    let error =
        run.ending.as_ref().and_then(|ending| ending.error.as_ref()).map(|error| format!(": {error}"));
    let landed = if run.landing.is_some() {
        format!(" and landed {}.", text::count(run.files.len(), "file"))
    } else {
        error.unwrap_or_default()
    };
    let answers: String = run
        .members
        .iter()
        .take(10)
        .filter(|member| !member.is_reviewer && !member.answer.trim().is_empty())
        .map(|member| format!("\n{} said: {}", member.name, member.answer.trim()))
        .collect();
    format!("Run {} has ended as {}{landed}{answers}", run.id, run.status())
}

/// Sets the status of the stored plan's tasks, which are named `phase:agent`, from the gate's result.
fn update_plan_tasks(tx: &mut Tx, run: &Run, plan_id: &str) -> Result<()> {
    for member in run.members.iter().filter(|member| !member.attempts.is_empty()) {
        let is_done = member.accepted && (!member.is_unfinished() || run.landing.is_some());
        let status = if is_done { TaskStatus::Done } else { TaskStatus::Failed };
        let name = format!("{}:{}", run.phases[member.phase].0, member.name);
        if let Some(task) =
            tx.value::<String>("SELECT id FROM plan_tasks WHERE plan_id = ? AND name = ?", (plan_id, name))?
        {
            plans::set_status(tx, &task, status, Some((&member.id, &member.name)))?;
        }
    }
    Ok(())
}

/// Records each agent once, when its outcome is first known.
fn record_metrics(tx: &mut Tx, run: &mut Run) -> Result<()> {
    for index in 0..run.members.len() {
        if let Some(metric) = metric(run, &run.members[index]) {
            metrics::record(tx, &run.room, metric)?;
            run.members[index].measured = true;
        }
    }
    Ok(())
}

fn metric(run: &Run, member: &RunAgent) -> Option<MetricRecord> {
    let errors =
        run.gates.iter().flat_map(|gate| &gate.errors).filter(|error| error.agents.contains(&member.name));
    let (contracts, others): (Vec<_>, Vec<_>) = errors.partition(|error| error.check == "contracts");
    let is_blamed_last = run
        .gates
        .last()
        .is_some_and(|gate| gate.errors.iter().any(|error| error.agents.contains(&member.name)));
    let outcome = match member.state {
        _ if member.measured || member.read_only || member.attempts.is_empty() => return None,
        AgentState::Done if member.is_unfinished() => MetricOutcome::Partial,
        AgentState::Done if member.accepted => MetricOutcome::Success,
        AgentState::Done if !is_blamed_last && !member.files.is_empty() => MetricOutcome::Partial,
        AgentState::Done | AgentState::Failed(_) => MetricOutcome::Failed,
        _ => return None,
    };
    let seconds = member
        .attempts
        .iter()
        .filter_map(|attempt| Some(attempt.ended_at?.seconds_since(attempt.started_at)));
    Some(MetricRecord {
        agent_name: member.name.clone(),
        outcome,
        agent_id: Some(member.id.to_string()),
        model: member.model.clone(),
        task_description: Some(text::headline(&member.task, 200)),
        duration_seconds: Some(seconds.sum::<f64>().max(0.0)),
        gate_passes: Some(run.gates.iter().filter(|gate| !gate.conflict).count() as u32),
        tsc_errors: Some(others.len() as u32),
        contract_mismatches: Some(contracts.len() as u32),
        files_changed: Some(member.files.len() as u32),
        tokens: member.usage_finished.tokens,
        cost_usd: member.usage_finished.cost_usd,
    })
}
