//! Queued runs that are ready to land wait in a line. Whichever gets the lead lands the others with its
//! own work, and tells each what came of it.

use super::result::Findings;
use super::single::{Change, MAX_TRIES};
use crate::runs::state::{Landing, LandingTarget};
use brain_git::TreeId;
use brain_support::{KeyedLock, lock};
use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::sync::watch;

const MAX_FAILURES_KEPT: usize = 1000;

#[derive(Default)]
pub struct Lines {
    tickets: watch::Sender<Vec<Arc<Ticket>>>,
    pub(super) lead: KeyedLock<String>,
    /// How long each line's last gate took.
    gate_times: Mutex<HashMap<String, Duration>>,
    /// The latest trees that failed in a batch, each with its line.
    failures: Mutex<VecDeque<(String, TreeId)>>,
}

pub(super) struct Ticket {
    /// The same for runs that land on one branch and are held to the same checks.
    pub line: String,
    pub position: i64,
    pub target: LandingTarget,
    pub change: Change,
    pub files: Vec<String>,
    /// Whether it has passed a gate of its own.
    pub is_gated: bool,
    state: watch::Sender<State>,
    tries: AtomicU32,
}

#[derive(Clone, Default)]
enum State {
    #[default]
    Waiting,
    Withdrawn,
    /// The branch may be moving, so it is too late to withdraw.
    Landing,
    Decided(Decision),
}

#[derive(Clone)]
pub(super) enum Decision {
    Landed(Landing, Box<Findings>),
    /// It must be gated or landed by itself.
    Alone,
    /// The same, and the work before it passed while it failed.
    Culprit,
}

/// Holds a ticket in its line until it is dropped.
pub(super) struct Place<'a> {
    lines: &'a Lines,
    pub ticket: Arc<Ticket>,
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.ticket.withdraw();
        self.lines.tickets.send_modify(|tickets| tickets.retain(|other| !Arc::ptr_eq(other, &self.ticket)));
    }
}

impl Lines {
    pub(super) fn join(&self, ticket: Ticket) -> Place<'_> {
        let ticket = Arc::new(ticket);
        self.tickets.send_modify(|tickets| tickets.push(ticket.clone()));
        Place { lines: self, ticket }
    }

    /// In the queue's order.
    pub(super) fn waiting(&self, line: &str) -> Vec<Arc<Ticket>> {
        let mut waiting = self.tickets.borrow().clone();
        waiting.retain(|ticket| ticket.line == line && ticket.is_waiting());
        waiting.sort_by_key(|ticket| ticket.position);
        waiting
    }

    /// Waits until `count` runs are ready, in any lines of this ticket's checkout.
    pub(super) async fn wait_for(&self, ticket: &Ticket, count: usize) {
        let is_ready = |other: &&Arc<Ticket>| {
            other.target.origin.folder == ticket.target.origin.folder && other.is_waiting()
        };
        let _ = self
            .tickets
            .subscribe()
            .wait_for(|tickets| tickets.iter().filter(is_ready).count() >= count)
            .await;
    }

    pub(super) fn record_failure(&self, line: &str, tree: &TreeId) {
        let mut failures = lock(&self.failures);
        failures.push_front((line.to_owned(), tree.clone()));
        failures.truncate(MAX_FAILURES_KEPT);
    }

    /// A batch does not try a failed check again, so a later pass is what shows that it is flaky.
    pub(super) fn note_if_flaky(&self, line: &str, passed: &TreeId, found: &mut Findings) {
        if lock(&self.failures).iter().any(|(other, tree)| other == line && tree == passed) {
            found.verified = Some(false);
            found.notes.push("A check is flaky: it failed and then passed on the same tree, so the result is not verified.".into());
        }
    }

    pub(super) fn gate_time(&self, line: &str) -> Duration {
        lock(&self.gate_times).get(line).copied().unwrap_or_default()
    }

    pub(super) fn record_gate_time(&self, line: &str, time: Duration) {
        lock(&self.gate_times).insert(line.to_owned(), time);
    }
}

impl Ticket {
    pub fn new(
        line: String,
        position: i64,
        target: LandingTarget,
        change: Change,
        files: Vec<String>,
        is_gated: bool,
    ) -> Ticket {
        Ticket {
            line,
            position,
            target,
            change,
            files,
            is_gated,
            state: Default::default(),
            tries: AtomicU32::new(1),
        }
    }

    pub fn is_waiting(&self) -> bool {
        matches!(*self.state.borrow(), State::Waiting)
    }

    /// Whether it was still waiting, and so has changed.
    fn leave_waiting(&self, next: State) -> bool {
        self.state.send_if_modified(|state| {
            let is_waiting = matches!(state, State::Waiting);
            if is_waiting {
                *state = next;
            }
            is_waiting
        })
    }

    /// Counts a gate that was wasted because the branch moved meanwhile.
    pub fn may_try_again(&self) -> bool {
        self.tries.fetch_add(1, Ordering::Relaxed) < MAX_TRIES
    }

    pub fn withdraw(&self) -> bool {
        self.leave_waiting(State::Withdrawn)
    }

    /// Keeps all of them from withdrawing, unless one already has.
    pub fn commit_to(tickets: &[&Ticket]) -> bool {
        let taken: Vec<_> = tickets.iter().filter(|ticket| ticket.leave_waiting(State::Landing)).collect();
        let has_all = taken.len() == tickets.len();
        if !has_all {
            taken.iter().for_each(|ticket| drop(ticket.state.send_replace(State::Waiting)));
        }
        has_all
    }

    /// The first decision stands.
    pub fn decide(&self, decision: Decision) {
        self.state.send_modify(|state| {
            if matches!(state, State::Waiting | State::Landing) {
                *state = State::Decided(decision);
            }
        });
    }

    pub async fn decision(&self) -> Decision {
        match self.state.subscribe().wait_for(|state| matches!(state, State::Decided(_))).await.as_deref() {
            Ok(State::Decided(decision)) => decision.clone(),
            _ => Decision::Alone,
        }
    }
}
