//! Gates the queued runs that are ready together, and lands them in one move of the branch. The branch
//! moves only to a tree that a gate has passed. Whatever is out of the ordinary, a run settles alone.

use super::intent;
use super::line::{Decision, Ticket};
use super::result::Findings;
use super::single::{Change, lock_checkout, reinstall_note};
use crate::gate::{CheckRunner, GateResult, Rechecks, Rules};
use crate::merging::{self, Sides};
use crate::runs::effects::destination::Destination;
use crate::runs::state::queued::Queued;
use crate::runs::state::{Landing, LandingTarget, Run, RunSettings};
use crate::runs::{store, target};
use crate::workspace::{RunContext, cancelled_error};
use brain_git::{CommitId, TreeId, interruptible};
use brain_proto::ops::{GateError, GateReport};
use brain_proto::{Result, Timestamp, text};
use serde_json::json;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A batch waits for more tasks for as long as its last gate took, within these bounds.
const SHORTEST_WAIT: Duration = Duration::from_secs(2);
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const MAX_BATCH: usize = 64;

pub async fn join(context: &RunContext, run: &Run, queued: &Queued, change: &Change) -> Result<Decision> {
    let (lines, target) = (&context.app.landing_lines, run.target());
    let ticket = Ticket::new(
        line_of(&target),
        queued.position,
        target,
        change.clone(),
        run.files.clone(),
        !run.awaits_shared_gate(),
    );
    let place = lines.join(ticket);
    let (ticket, mut is_too_late) = (&place.ticket, false);
    loop {
        let _lead = tokio::select! {
            biased;
            decision = ticket.decision() => return Ok(decision),
            () = context.cancelled(), if !is_too_late => {
                if ticket.withdraw() {
                    return Err(cancelled_error());
                }
                is_too_late = true;
                continue;
            }
            lead = lines.lead.lock(ticket.line.clone()) => lead,
        };
        // The last leader has decided on it just now, or has crashed while landing it.
        if !ticket.is_waiting() {
            ticket.decide(Decision::Alone);
        } else if let Err(error) = lead(context, run, queued, ticket).await {
            tracing::info!("it cannot lead a batch: {error}");
            ticket.decide(Decision::Alone);
        }
    }
}

pub fn line_of(target: &LandingTarget) -> String {
    let RunSettings {
        gate,
        tests,
        lint,
        install,
        detect,
        editable,
        caches,
        setup,
        teardown,
        check_timeout,
        check_network,
        sandbox,
        sandboxes_checks,
        writable,
        readable,
        on,
        kubernetes,
        ..
    } = &target.settings;
    let place = json!([target.origin.folder.to_string_lossy(), target.origin.branch, target.copied_paths]);
    let checks = json!([
        target.checks,
        gate,
        tests,
        lint,
        install,
        detect,
        editable,
        caches,
        setup,
        teardown,
        check_timeout
    ]);
    let confinement = json!([check_network, sandbox, sandboxes_checks, writable, readable, on, kubernetes]);
    text::fingerprint(json!([place, checks, confinement]).to_string())
}

async fn lead(context: &RunContext, run: &Run, queued: &Queued, own: &Ticket) -> Result<()> {
    let (lines, room) = (&context.app.landing_lines, run.room.clone());
    let possible = context.app.store.read(move |view| store::count_landing_soon(view, &room)).await?;
    let patience = lines.gate_time(&own.line).clamp(SHORTEST_WAIT, LONGEST_WAIT);
    let gathered = tokio::time::timeout(patience, lines.wait_for(own, possible.min(queued.places)));
    context.unless_cancelled(gathered).await?.ok();

    let _turn = lock_checkout(context, &intent::reference(&own.target)).await?;
    let _gate = merging::lock_gate(context).await;
    let mut tickets = lines.waiting(&own.line);
    tickets.truncate(MAX_BATCH);
    if let [only] = &tickets[..]
        && only.is_gated
    {
        only.decide(Decision::Alone);
        return Ok(());
    }
    let tip = destination(context, own).await?.tip(context).await?;
    let mut runner = target::check_runner(context, &own.target).await?.with_own_results("batch");
    runner.rechecks = Rechecks::None;
    let mut batch = Batch { context, own, tip, runner, set_apart: Vec::new() };
    let passing = interruptible(batch.search(tickets)).await?;
    let is_current = match passing {
        Some(passing) => batch.land(passing).await?,
        None => true,
    };
    // Only now, so that they go on from what has landed.
    if is_current {
        batch.set_apart.into_iter().for_each(|(ticket, decision)| ticket.decide(decision));
    }
    Ok(())
}

async fn destination(context: &RunContext, ticket: &Ticket) -> Result<Destination> {
    Destination::find(context, ticket.target.origin.branch.as_deref(), true, true).await
}

struct Batch<'a> {
    context: &'a RunContext,
    own: &'a Ticket,
    tip: CommitId,
    runner: CheckRunner<'a>,
    set_apart: Vec<(Arc<Ticket>, Decision)>,
}

/// Each run, with the tree of the tip and all the work up to its own.
type Chain = Vec<(Arc<Ticket>, TreeId)>;

struct Passing {
    chain: Chain,
    gate: GateResult,
    report: GateReport,
}

impl Batch<'_> {
    /// The runs that can land now. Those after a culprit stay in the line for the next batch.
    async fn search(&mut self, tickets: Vec<Arc<Ticket>>) -> Result<Option<Passing>> {
        let chain = self.chain(tickets).await?;
        if chain.is_empty() {
            return Ok(None);
        }
        let began = Instant::now();
        let tried = self.try_chain(&chain).await?;
        self.context.app.landing_lines.record_gate_time(&self.own.line, began.elapsed());
        let errors = match tried {
            Ok(passing) => return Ok(Some(passing)),
            Err(errors) => errors,
        };
        let tickets = chain.iter().map(|(ticket, _)| ticket.clone());
        let (named, others): (Vec<_>, Vec<_>) = tickets.partition(|ticket| names_any(&errors, &ticket.files));
        if !named.is_empty() && !others.is_empty() {
            let without = self.chain(others).await?;
            if !without.is_empty()
                && let Ok(passing) = self.try_chain(&without).await?
            {
                let decision = if named.len() == 1 { Decision::Culprit } else { Decision::Alone };
                self.set_apart.extend(named.into_iter().map(|ticket| (ticket, decision.clone())));
                return Ok(Some(passing));
            }
        }
        let (mut passing, mut good, mut bad) = (None, 0, chain.len());
        while bad - good > 1 {
            let middle = good.midpoint(bad);
            match self.try_chain(&chain[..middle]).await? {
                Ok(part) => (passing, good) = (Some(part), middle),
                Err(_) => bad = middle,
            }
        }
        self.set_apart.push((chain[good].0.clone(), Decision::Culprit));
        Ok(passing)
    }

    /// Sets apart the runs that need more than git's merge, or that would change nothing.
    async fn chain(&mut self, tickets: Vec<Arc<Ticket>>) -> Result<Chain> {
        let (git, mut chain) = (&self.context.git, Chain::new());
        let mut tree = git.tree_of(&self.tip).await?;
        for ticket in tickets {
            let sides =
                Sides::of_change(git, &tree, &ticket.target.origin.base, &ticket.change.commit).await?;
            let draft = target::merger(self.context, &ticket.target, Rules::default()).draft(sides).await?;
            if draft.is_clean() && draft.tree != tree {
                tree = draft.tree;
                chain.push((ticket, tree.clone()));
            } else {
                self.set_apart.push((ticket, Decision::Alone));
            }
        }
        Ok(chain)
    }

    async fn try_chain(
        &mut self,
        chain: &[(Arc<Ticket>, TreeId)],
    ) -> Result<Result<Passing, Vec<GateError>>> {
        let (started_at, Some((_, tree))) = (Timestamp::now(), chain.last()) else {
            return Ok(Err(Vec::new()));
        };
        // A task that changes a check has passed a gate of its own, under its own text alone.
        let tasks: Vec<&str> = chain.iter().map(|(ticket, _)| ticket.change.task.as_str()).collect();
        let rules =
            Rules { base: Some(self.tip.clone()), ..target::rules(&self.own.target, &tasks.join("\n")) };
        let commit = self.context.git.commit(tree, &[&self.tip], "Agents", "Queued tasks together").await?;
        let gate = self.runner.evaluate(&commit, &rules).await?;
        if let Some(error) = gate.fatal {
            return Err(error);
        }
        if !gate.passed() {
            self.context.app.landing_lines.record_failure(&self.own.line, tree);
        }
        if !gate.passed() || gate.weakening.changed_checks.is_some() {
            return Ok(Err(gate.errors()));
        }
        Ok(Ok(Passing { chain: chain.to_vec(), report: gate.report(&commit, Vec::new(), started_at), gate }))
    }

    /// Returns false, having changed nothing, if the branch has moved or a run has withdrawn.
    async fn land(&self, Passing { chain, gate, report }: Passing) -> Result<bool> {
        let (context, destination) = (self.context, destination(self.context, self.own).await?);
        let tickets: Vec<&Ticket> = chain.iter().map(|(ticket, _)| &**ticket).collect();
        if destination.tip(context).await? != self.tip {
            // A branch that moves during every gate must not keep the checks running for ever.
            tickets
                .iter()
                .filter(|ticket| !ticket.may_try_again())
                .for_each(|ticket| ticket.decide(Decision::Alone));
            return Ok(false);
        }
        if !Ticket::commit_to(&tickets) {
            return Ok(false);
        }
        let mut found =
            Findings { verified: Some(gate.verified()), notes: gate.notes, ..Findings::default() };
        found.gates.extend(Some(report).filter(|report| !report.checks.is_empty()));
        if let Some((_, tree)) = chain.last() {
            context.app.landing_lines.note_if_flaky(&self.own.line, tree, &mut found);
        }
        if found.gates.is_empty() {
            found.notes.push(crate::runs::effects::integrate::nothing_checked(&self.own.target.settings));
        } else if chain.len() > 1 {
            found
                .notes
                .push(format!("It was gated together with {}.", text::count(chain.len() - 1, "other task")));
        }
        match self.move_branch(&destination, &chain, found).await {
            Ok(landed) => {
                for (ticket, (landing, mut found)) in tickets.iter().zip(landed) {
                    found.notes.extend(destination.note(context, "It landed"));
                    found.notes.extend(reinstall_note(context, &landing).await);
                    ticket.decide(Decision::Landed(landing, Box::new(found)));
                }
            }
            // An edit of the user's may be in the way of just one of them.
            Err(error) => {
                tracing::info!("the batch cannot land: {error}");
                tickets.iter().for_each(|ticket| ticket.decide(Decision::Alone));
            }
        }
        Ok(true)
    }

    async fn move_branch(
        &self,
        destination: &Destination,
        chain: &Chain,
        found: Findings,
    ) -> Result<Vec<(Landing, Findings)>> {
        let (context, mut landed, mut before) = (self.context, Vec::new(), self.tip.clone());
        for (ticket, tree) in chain {
            let (after, note) =
                ticket.change.commits.write(&context.git, destination, &ticket.target, &before, tree).await?;
            let (landing, mut found) =
                (Landing { before, after: after.clone(), committed: true }, found.clone());
            found.notes.extend(note);
            intent::write(context, &ticket.target, &landing, &found).await?;
            landed.push((landing, found));
            before = after;
        }
        let ids = text::list(chain.iter().map(|(ticket, _)| &ticket.target.id), 8);
        destination.advance(context, &self.tip, &before, format!("land {ids}")).await?;
        Ok(landed)
    }
}

/// Whether an error is in one of `files`, or its text has the path of one.
fn names_any(errors: &[GateError], files: &[String]) -> bool {
    let is_separator = |c: char| c.is_whitespace() || ":;,()[]'\"`".contains(c);
    let mut words = errors
        .iter()
        .flat_map(|error| error.file.as_deref().into_iter().chain(error.message.split(is_separator)));
    words.any(|word| {
        files.iter().any(|file| {
            word.strip_suffix(file.as_str()).is_some_and(|folder| folder.is_empty() || folder.ends_with('/'))
        })
    })
}

#[test]
fn a_file_is_named_by_its_whole_path() {
    let errors = [GateError { message: "./src/a.py:3: bad data".into(), ..GateError::default() }];
    assert_eq!(
        ["src/a.py", "c/a.py", "a", "src/b.py"].map(|file| names_any(&errors, &[file.into()])),
        [true, false, false, false]
    );
}
