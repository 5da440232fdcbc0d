//! A run's report in words.

use super::{generic, person, style, table};
use brain_proto::Timestamp;
use brain_proto::ops::{
    AgentOutcome, AgentReport, CheckOutcome, Collected, GateReport, MemberStatus, Pipeline, PullRequestState,
    RunReport, RunStatus, RunSummary,
};
use brain_proto::text::{count, headline, list, strip_control};
use serde_json::Value;

const MAX_ERRORS_SHOWN: usize = 8;

pub fn reply(operation: &str, reply: &Value) -> Option<String> {
    match operation {
        "runs" => serde_json::from_value(reply.clone()).ok().map(runs),
        "gc" => serde_json::from_value(reply.clone()).ok().map(collected),
        "diff" => Some(generic::cell(&reply["diff"])),
        "gate" | "auto_gate" => Some(generic::cell(&reply["summary"])),
        "wake" | "swarm" | "respawn" | "workflow_run" => Some(generic::cell(&reply["message"])),
        _ => None,
    }
}

fn runs(runs: Vec<RunSummary>) -> String {
    let row = |run: &RunSummary| {
        let landed = if run.status == RunStatus::Failed { "landed in part" } else { "landed" };
        let result = [
            (run.needs_person, "needs you"),
            (run.verified, "verified"),
            (run.landed, landed),
            (run.pushed, "pull request"),
            (run.dry_run, "dry run"),
        ]
        .into_iter()
        .filter(|(holds, _)| *holds)
        .map(|(_, word)| word);
        let age = format!("{} ago", duration(Timestamp::now().seconds_since(run.started_at)));
        vec![
            run.id.clone(),
            if run.queued { "queued".into() } else { run.status.to_string() },
            list(result, 3),
            run.agents.to_string(),
            spend(None, run.cost_usd),
            age,
            run.task.clone(),
        ]
    };
    if runs.is_empty() {
        return "No runs in this project yet. Start one with: brainctl run \"what to do\"".into();
    }
    let header = ["run", "status", "result", "agents", "cost", "started", "task"];
    let mut lines = vec![table::table(&header, &runs.iter().map(row).collect::<Vec<_>>())];
    let needs = runs.iter().filter(|run| run.needs_person).map(|run| {
        let reason =
            run.reason.clone().unwrap_or_else(|| list(run.waiting_for.iter().map(person::waiting), 3));
        format!("{} {}", style::warning(&format!("{} needs you:", run.id)), sentence(&reason))
    });
    // An old run's message is in `show`.
    let recent = runs
        .iter()
        .enumerate()
        .filter(|(at, run)| *at == 0 || run.needs_person || run.status == RunStatus::Running);
    let messages = recent.filter_map(|(_, run)| {
        let message = run.message.as_ref()?;
        Some(format!("{}/{} writes to you: {}", run.id, message.agent, headline(&message.text, 200)))
    });
    let below: Vec<String> = needs.chain(messages).collect();
    if !below.is_empty() {
        lines.push(format!("\n{}\n`brainctl show RUN` says more, and what to do.", below.join("\n")));
    }
    lines.join("\n")
}

fn sentence(text: &str) -> String {
    let text = strip_control(text);
    if text.ends_with(['.', '?', '!', '…']) { text } else { text + "." }
}

/// Its status, or what it says of its work if that is not `done`.
pub fn status(agent: &AgentReport) -> &'static str {
    match (agent.status, agent.outcome) {
        (MemberStatus::Done, Some(outcome)) => outcome.as_str(),
        (status, _) => status.as_str(),
    }
}

fn collected(collected: Collected) -> String {
    let verb = if collected.dry_run { "Would remove" } else { "Removed" };
    let removed = collected.removed.iter().map(|path| format!("{verb} {}\n", path.display()));
    let refs = collected
        .removed_refs
        .iter()
        .chain(&collected.removed_from_cluster)
        .map(|name| format!("{verb} {name}\n"));
    let kept = collected.kept.iter().map(|why| format!("{} {why}\n", style::bad("Kept:")));
    let text: String = removed.chain(refs).chain(kept).collect();
    if text.is_empty() { "Nothing to free.".into() } else { text }
}

/// What `--detach` prints: no agent has done anything yet.
pub fn detached(report: &RunReport) -> String {
    notes(report).chain([verdict(report)]).collect::<Vec<_>>().join("\n")
}

/// With the notes that are not among the `known` ones.
pub fn undone(report: &RunReport, known: &[String]) -> String {
    let new = report.notes.iter().zip(notes(report)).filter(|(note, _)| !known.contains(note));
    new.map(|(_, line)| line).chain([format!("Run {} was undone.", report.id)]).collect::<Vec<_>>().join("\n")
}

fn notes(report: &RunReport) -> impl Iterator<Item = String> {
    report.notes.iter().map(|note| format!("{} {}", style::warning("note:"), strip_control(note)))
}

/// The closing summary. Only its verdict says how the run went; the rest is evidence.
pub fn summary(report: &RunReport) -> String {
    describe(report, false)
}

/// The same with nothing shortened, and with the answered questions and the earlier reviews.
pub fn whole_summary(report: &RunReport) -> String {
    describe(report, true)
}

fn describe(report: &RunReport, is_whole: bool) -> String {
    if let Some(plan) = &report.plan
        && report.has_ended()
    {
        let ending = "This was a dry run: nothing was changed. --save FILE keeps the plan as a pipeline.";
        return format!("{}\n{ending}", self::plan(plan, report));
    }
    if let Some(plan) = report.proposed_plan.as_ref().filter(|_| report.status == RunStatus::Paused) {
        let hint = strip_control(report.hint.as_deref().unwrap_or_default());
        return format!("{}\n{}\n{hint}", self::plan(plan, report), verdict(report));
    }
    let row = |agent: &AgentReport| {
        let (starts, time) = (agent.starts.to_string(), duration(worked_seconds(agent)));
        vec![
            agent.name.clone(),
            status(agent).to_owned(),
            starts,
            time,
            spend(agent.tokens, agent.cost_usd),
            list(&agent.files, 4),
        ]
    };
    let rows: Vec<_> = report.all_agents().map(row).collect();
    let mut lines = Vec::new();
    if !rows.is_empty() {
        lines.push(table::table(&["agent", "status", "attempts", "time", "spend", "files"], &rows) + "\n");
    }
    lines.extend(person::sections(report, is_whole));
    if let Some(last) = report.gates.last().filter(|last| !last.passed && !report.landed) {
        lines.push(with_errors(if last.conflict { "Conflicts left" } else { "Errors left" }, last));
        let failed = last.checks.iter().filter(|check| is_whole && check.outcome != CheckOutcome::Clean);
        lines.extend(failed.filter_map(|check| {
            let (name, log) = (headline(&check.name, 60), check.log.as_ref()?.display());
            Some(style::faint(&strip_control(&format!("  The whole log of {name} is {log}"))))
        }));
    }
    if !report.auto_merged.is_empty() {
        let (files, id) = (strip_control(&list(&report.auto_merged, 8)), &report.id);
        lines.push(format!(
            "Conflicts settled without an agent: {files}. See `brainctl diff {id} --auto-merged`."
        ));
    }
    lines.extend(notes(report));
    lines.extend(super::test_evidence::lines(&report.test_evidence));
    let memories =
        format!("{} {}", report.memories, if report.memories == 1 { "memory" } else { "memories" });
    let spend = Some(spend(report.tokens, report.cost_usd))
        .filter(|spend| !spend.is_empty())
        .unwrap_or_else(|| "tokens and cost not reported".into());
    let time = duration(report.ended_at.unwrap_or_else(Timestamp::now).seconds_since(report.started_at));
    let conflicts = report.gates.iter().filter(|gate| gate.conflict).count();
    let mut figures =
        vec![count(report.files.len(), "file"), count(report.gates.len() - conflicts, "gate round")];
    figures.extend((conflicts > 0).then(|| count(conflicts, "conflict")));
    figures.extend([count(report.contracts, "contract"), memories, spend, time]);
    lines.push(style::faint(&figures.join(", ")));
    if let Some(changed) = report.changed_checks.as_ref().filter(|_| !report.landed) {
        lines.push(format!("With the original checks: {}", strip_control(&changed.failure)));
        lines.push(strip_control(changed.diff.trim_end()));
    }
    lines.push(verdict(report));
    lines.extend(report.hint.as_deref().map(strip_control));
    lines.extend(person::commands(report));
    if let Some(pull) = &report.pull_request {
        let (id, is_left) = (&report.id, pull.state == PullRequestState::Open && !pull.followed);
        lines.extend((!pull.rounds.is_empty()).then(|| format!("Its rounds: {}.", list(&pull.rounds, 20))));
        lines.extend(
            is_left.then(|| format!("Brain does not follow it now. `brainctl resume {id}` goes on.")),
        );
    }
    if report.pull_request.is_some() && report.reason.is_none() {
        let needs = report.waiting_for.iter().filter(|item| item.agent.is_none());
        lines.extend(needs.map(|item| {
            format!(
                "{} {}\n  {}",
                style::warning("Needs you:"),
                sentence(&item.text),
                strip_control(&item.command)
            )
        }));
    }
    lines.join("\n")
}

fn verdict(report: &RunReport) -> String {
    let (id, reason) = (&report.id, report.reason.as_deref().map(strip_control));
    let landed = match (&report.commit, report.landed) {
        _ if let Some(pull) = &report.pull_request => {
            let kind = if pull.draft && pull.state == PullRequestState::Open {
                "draft"
            } else {
                pull.state.as_str()
            };
            format!("in the {kind} pull request {}", strip_control(&pull.url))
        }
        (Some(commit), _) => format!("landed as {}", &commit[..commit.len().min(10)]),
        (None, true) => "landed as uncommitted changes".into(),
        (None, false) => format!("not landed; it is on {}", report.branch),
    };
    let checked = if report.verified { "verified" } else { "not verified" };
    let has_errors = report.changed_checks.is_some() || report.gates.last().is_some_and(|last| !last.passed);
    let reason = reason.map(|reason| reason.trim_end_matches('.').to_owned());
    match (report.status, reason) {
        _ if let Some(at) = report.resumes_at => {
            let paused = report.agents.iter().filter(|agent| agent.status == MemberStatus::Paused);
            let why = paused
                .filter_map(|agent| Some(format!(" {} {}", agent.name, agent.progress.as_ref()?)))
                .next();
            let wait = duration(at.remaining().as_secs_f64());
            format!(
                "Run {id} is paused, and goes on by itself in {wait}.{}",
                strip_control(&why.unwrap_or_default())
            )
        }
        _ if report.queued && !report.needs_person => {
            format!("Run {id} is queued. `brainctl queue list` says what it waits for.")
        }
        (RunStatus::Cancelled, Some(reason)) if report.all_agents().next().is_none() => {
            format!("{} Run {id}: {reason}.", style::warning("Cancelled."))
        }
        _ if !report.has_ended() => {
            let waiting = report.agents.iter().find_map(|agent| {
                let why = agent.progress.as_ref()?.strip_prefix(brain_proto::ops::WAITING_FOR_POD)?;
                Some(format!("{} waits for its pod: {}\n", agent.name, sentence(why)))
            });
            format!(
                "{}Run {id} is {}. Follow it with: brainctl attach {id}",
                waiting.unwrap_or_default(),
                report.status
            )
        }
        (RunStatus::Passed, None) => format!("{} Run {id}: {checked}, {landed}.", style::good("Passed.")),
        (RunStatus::Passed, Some(reason)) => {
            // "Passed" would contradict the errors above it.
            let title = if has_errors { "Not landed." } else { "Passed, but not landed." };
            format!("{} Run {id}: {reason}.", style::warning(title))
        }
        (RunStatus::Paused, reason) => {
            format!("{} Run {id}: {}", style::warning("Paused."), sentence(&reason.unwrap_or_default()))
        }
        (RunStatus::Cancelled, _) => {
            format!("{} Run {id}: its work is on {}.", style::warning("Cancelled."), report.branch)
        }
        (_, None) => format!(
            "{} Run {id}: the part that passes is {checked}, {landed}.",
            style::warning("Failed in part.")
        ),
        (_, Some(reason)) => format!("{} Run {id}: {reason}.", style::bad("Failed.")),
    }
}

pub fn plan(plan: &Pipeline, report: &RunReport) -> String {
    let mut lines = Vec::new();
    for phase in &plan.phases {
        let order = if phase.parallel == Some(false) { ", one after another" } else { "" };
        lines.push(style::strong(&strip_control(&format!(
            "Phase {}{order}",
            phase.name.as_deref().unwrap_or_default()
        ))));
        for agent in &phase.agents {
            let task = agent
                .task
                .as_ref()
                .or(plan.task.as_ref())
                .map(|task| headline(task, 300))
                .unwrap_or_default();
            lines.push(strip_control(&format!("  {}: {task}", agent.name)));
            let details = [("files", &agent.files), ("after", &agent.depends_on)]
                .into_iter()
                .filter(|(_, items)| !items.is_empty());
            lines.extend(details.map(|(label, items)| {
                style::faint(&strip_control(&format!("    {label}: {}", list(items, 12))))
            }));
            let criterion = |text: &String| {
                style::faint(&strip_control(&format!("    done when: {}", headline(text, 300))))
            };
            lines.extend(agent.acceptance.iter().map(criterion));
        }
    }
    lines.extend(notes(report));
    lines.join("\n")
}

/// A round of the gate, or a conflict, as it happens.
pub fn gate(number: usize, gate: &GateReport) -> String {
    let title = match (gate.conflict, gate.passed) {
        (true, _) => style::warning("Merge conflict"),
        (false, true) => style::good(&format!("Gate {number} passed")),
        (false, false) => style::bad(&format!("Gate {number} failed")),
    };
    with_errors(&title, gate)
}

fn with_errors(title: &str, gate: &GateReport) -> String {
    let check = |check: &brain_proto::ops::CheckReport| match check.outcome {
        CheckOutcome::Clean | CheckOutcome::Failed => headline(&check.name, 60),
        other => format!("{} ({})", headline(&check.name, 60), other.as_str().replace('_', " ")),
    };
    let shown = gate.checks.iter().filter(|check| gate.passed || check.outcome != CheckOutcome::Clean);
    let checks = strip_control(&list(shown.map(check), 6));
    let mut lines = vec![format!("{title}{}{checks}", if checks.is_empty() { "" } else { ": " })];
    for error in gate.errors.iter().take(MAX_ERRORS_SHOWN) {
        let message = error
            .message
            .trim()
            .lines()
            .take(if error.file.is_some() { 1 } else { 4 })
            .map(|line| headline(line, 200))
            .collect::<Vec<_>>();
        lines.push(strip_control(&format!(
            "  {}: {}",
            headline(&error.place(), 120),
            message.join("\n    ")
        )));
        lines.extend((!error.agents.is_empty()).then(|| {
            style::faint(&strip_control(&format!("    -> {}: {}", list(&error.agents, 5), error.why)))
        }));
    }
    lines.extend(
        (gate.error_count > MAX_ERRORS_SHOWN)
            .then(|| format!("  and {} more", gate.error_count - MAX_ERRORS_SHOWN)),
    );
    lines.join("\n")
}

pub fn mark(agent: &AgentReport) -> String {
    match agent.status {
        MemberStatus::Done if agent.outcome > Some(AgentOutcome::Done) => style::warning("!"),
        MemberStatus::Done => style::good("✓"),
        MemberStatus::Failed => style::bad("✗"),
        MemberStatus::Working => style::strong("●"),
        MemberStatus::Paused => style::warning("‖"),
        _ => style::faint("○"),
    }
}

pub fn worked_seconds(agent: &AgentReport) -> f64 {
    let is_working = agent.status == MemberStatus::Working;
    let ends = agent.attempts.iter().filter_map(|attempt| {
        Some((attempt.ended_at.or(is_working.then(Timestamp::now))?, attempt.started_at))
    });
    ends.map(|(end, start)| end.seconds_since(start)).sum()
}

pub fn duration(seconds: f64) -> String {
    match seconds.max(0.0) as u64 {
        0..10 => format!("{:.1}s", seconds.abs()),
        whole @ 10..60 => format!("{whole}s"),
        whole @ 60..3600 => format!("{}m{:02}s", whole / 60, whole % 60),
        whole @ 3600..86_400 => format!("{}h{:02}m", whole / 3600, whole % 3600 / 60),
        whole => format!("{}d", whole / 86_400),
    }
}

/// Empty where nothing is known.
pub fn spend(tokens: Option<u64>, cost_usd: Option<f64>) -> String {
    let tokens = tokens.map(|tokens| {
        if tokens < 10_000 { format!("{tokens} tokens") } else { format!("{}k tokens", tokens / 1000) }
    });
    let cost = cost_usd
        .map(|cost| if cost > 0.0 && cost < 0.01 { format!("${cost:.4}") } else { format!("${cost:.2}") });
    list(tokens.into_iter().chain(cost), 2)
}
