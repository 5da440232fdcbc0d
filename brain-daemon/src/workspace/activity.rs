//! What Brain is running just now, over all runs, so that a check can tell whether it had the machine's
//! ports and services to itself, and can ask to.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{Mutex, OwnedMutexGuard, watch};
use tokio::time::{Instant, timeout, timeout_at};

/// How long a new process waits for a check that runs alone. That check may be waiting for it.
const LONGEST_HOLD: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Agent,
    /// A check, an install, a set-up, a teardown or an evaluator.
    Command,
}

/// What else ran at some time during a process.
#[derive(Clone, Copy, Default)]
pub struct Company {
    pub agents: bool,
    pub commands: bool,
}

struct Process {
    kind: Kind,
    company: Company,
    /// When a check first waited for it to end.
    awaited_since: Option<Instant>,
}

#[derive(Default)]
struct State {
    processes: BTreeMap<u64, Process>,
    next_id: u64,
    is_reserved: bool,
}

impl State {
    fn has(&self, kind: Kind) -> bool {
        self.processes.values().any(|process| process.kind == kind)
    }

    fn add(&mut self, kind: Kind) -> u64 {
        let company = Company { agents: self.has(Kind::Agent), commands: self.has(Kind::Command) };
        for other in self.processes.values_mut() {
            other.company.agents |= kind == Kind::Agent;
            other.company.commands |= kind == Kind::Command;
        }
        self.next_id += 1;
        self.processes.insert(self.next_id, Process { kind, company, awaited_since: None });
        self.next_id
    }
}

#[derive(Clone, Default)]
pub struct Activity {
    state: watch::Sender<State>,
    /// Held by the one check that is running alone, or is next to.
    turn: Arc<Mutex<()>>,
}

/// Counts as a running process until it is dropped.
pub struct Running {
    state: watch::Sender<State>,
    id: u64,
}

/// Holds new processes back until it is dropped.
pub struct Reservation {
    state: watch::Sender<State>,
    _turn: OwnedMutexGuard<()>,
}

impl Activity {
    /// For a process that is running already, or must not wait.
    pub fn enter(&self, kind: Kind) -> Running {
        let mut id = 0;
        self.state.send_modify(|state| id = state.add(kind));
        Running { state: self.state.clone(), id }
    }

    /// Waits while a check is running alone.
    pub async fn enter_in_turn(&self, kind: Kind) -> Running {
        let (mut changes, deadline) = (self.state.subscribe(), Instant::now() + LONGEST_HOLD);
        loop {
            let mut id = None;
            self.state.send_if_modified(|state| {
                if !state.is_reserved || Instant::now() >= deadline {
                    id = Some(state.add(kind));
                }
                id.is_some()
            });
            if let Some(id) = id {
                return Running { state: self.state.clone(), id };
            }
            let _ = timeout_at(deadline, changes.changed()).await;
        }
    }

    /// Returns whether all agents have ended. Nothing is held back meanwhile, since an agent may need a
    /// check in order to end. `patience` counts from the first wait for each, so a long one delays once.
    pub async fn wait_for_agents(&self, patience: Duration) -> bool {
        let mut since = Instant::now();
        self.state.send_modify(|state| {
            for agent in state.processes.values_mut().filter(|process| process.kind == Kind::Agent) {
                since = since.min(*agent.awaited_since.get_or_insert_with(Instant::now));
            }
        });
        timeout_at(since + patience, self.wait_for_none(Kind::Agent)).await.is_ok()
    }

    /// Holds new processes back, and waits for the running commands to end. `None` if they do not.
    pub async fn reserve(&self, patience: Duration) -> Option<Reservation> {
        let turn = timeout(LONGEST_HOLD, self.turn.clone().lock_owned()).await.ok()?;
        self.state.send_modify(|state| state.is_reserved = true);
        let reservation = Reservation { state: self.state.clone(), _turn: turn };
        timeout(patience, self.wait_for_none(Kind::Command)).await.ok().map(|()| reservation)
    }

    async fn wait_for_none(&self, kind: Kind) {
        let _ = self.state.subscribe().wait_for(|state| !state.has(kind)).await;
    }
}

impl Running {
    pub fn company(&self) -> Company {
        self.state.borrow().processes.get(&self.id).map(|process| process.company).unwrap_or_default()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.state.send_modify(|state| _ = state.processes.remove(&self.id));
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.state.send_modify(|state| state.is_reserved = false);
    }
}

#[cfg(test)]
#[tokio::test]
async fn a_reservation_waits_for_commands_and_holds_new_ones_back() {
    use futures_util::FutureExt;
    let activity = Activity::default();
    let first = activity.enter(Kind::Command);
    assert!(!first.company().commands);
    drop(activity.enter(Kind::Agent));
    assert!(first.company().agents && !first.company().commands);
    assert!(activity.wait_for_agents(Duration::ZERO).await);

    assert!(activity.reserve(Duration::ZERO).await.is_none());
    assert!(activity.enter_in_turn(Kind::Agent).now_or_never().is_some());
    drop(first);
    let reservation = activity.reserve(Duration::ZERO).await.unwrap();
    let mut held = Box::pin(activity.enter_in_turn(Kind::Command));
    assert!(held.as_mut().now_or_never().is_none());
    drop(reservation);
    held.await;
}
