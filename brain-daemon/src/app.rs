//! What every handler and background job shares.

use crate::config::daemon::DaemonSettings;
use crate::config::last_good::LastGood;
use crate::store::Store;
use crate::workspace::activity::Activity;
use crate::workspace::limiter::Limiter;
use crate::{agents, api, coordination, forge, gate_requests, memory, runs, tournaments};
use brain_proto::RunId;
use brain_proto::paths::Paths;
use brain_proto::{Environment, MAX_WAIT_SECONDS, Result, Timestamp};
use brain_support::KeyedLock;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::watch;
use tokio::time::Instant;

pub struct App {
    pub paths: Paths,
    pub store: Store,
    pub started_at: Timestamp,
    stopping: watch::Sender<bool>,

    // Each subject's in-memory state.
    pub(crate) listener: api::listener::Listener,
    pub(crate) agent_sockets: agents::sockets::AgentSockets,
    pub(crate) calls: api::metrics::Calls,
    pub(crate) memory_budget: api::memory_budget::MemoryBudget,
    pub(crate) leases: coordination::leases::Leases,
    pub(crate) activity: Activity,
    /// Limits how many checks run at once, over all runs.
    pub(crate) check_limit: Limiter,
    pub(crate) pending_gates: gate_requests::tools::PendingGates,
    pub(crate) gate_queues: gate_requests::queue::Queues,
    /// Limits how many agents run at once, over all runs.
    pub(crate) agent_limit: Limiter,
    /// Held while a landing or an undo changes a user's checkout.
    pub(crate) checkout_locks: KeyedLock<PathBuf>,
    /// Held while a room's scheduler starts tasks, and while its unstarted tasks are removed.
    pub(crate) queue_locks: KeyedLock<brain_proto::Room>,
    pub(crate) conflict_turns: runs::effects::landing::ConflictTurns,
    pub(crate) landing_lines: runs::effects::landing::Lines,
    pub(crate) run_drivers: runs::driver::Drivers,
    pub(crate) budget_checks: runs::spending::BudgetChecks,
    /// Set when a run could not delete its Jobs, to the environment in which kubectl last worked for it.
    pub(crate) left_in_cluster: watch::Sender<Option<Environment>>,
    /// Held while an ended run is reopened, undone or collected. Keyed by root run id.
    pub(crate) run_locks: KeyedLock<RunId>,
    pub(crate) daemon_settings: LastGood,
    pub(crate) forges: forge::sessions::Forges,
    pub(crate) tournament_drivers: tournaments::driver::Drivers,
    /// Held while any tournament's evaluator runs, since two at once would slow each other.
    pub(crate) evaluation_lock: tokio::sync::Mutex<()>,
    pub(crate) memory_problems: Arc<memory::problems::Problems>,
    pub(crate) memory_uses: memory::recall::Uses,
    pub(crate) memory_lines: Arc<memory::staleness::LineCache>,
    pub(crate) reme_token_lock: memory::reme::tokens::TokenLock,
    pub(crate) memory_file_lock: memory::files::sync::FileLock,
    pub(crate) memory_watch: Arc<memory::files::watch::Watch>,
    pub(crate) embeddings: memory::models::embed::EmbedderCache,
    pub(crate) memory_nudges: memory::models::queue::Nudges,
}

impl App {
    pub fn new(paths: Paths, store: Store) -> Arc<App> {
        Arc::new(App {
            paths,
            store,
            started_at: Timestamp::now(),
            stopping: watch::Sender::new(false),
            listener: Default::default(),
            agent_sockets: Default::default(),
            calls: Default::default(),
            memory_budget: Default::default(),
            leases: Default::default(),
            activity: Default::default(),
            check_limit: Default::default(),
            pending_gates: Default::default(),
            gate_queues: Default::default(),
            agent_limit: Default::default(),
            checkout_locks: Default::default(),
            queue_locks: Default::default(),
            budget_checks: Default::default(),
            left_in_cluster: Default::default(),
            conflict_turns: Default::default(),
            landing_lines: Default::default(),
            run_drivers: Default::default(),
            run_locks: Default::default(),
            daemon_settings: Default::default(),
            forges: Default::default(),
            tournament_drivers: Default::default(),
            evaluation_lock: Default::default(),
            memory_problems: Default::default(),
            memory_uses: Default::default(),
            memory_lines: Default::default(),
            reme_token_lock: Default::default(),
            memory_file_lock: Default::default(),
            memory_watch: Default::default(),
            embeddings: Default::default(),
            memory_nudges: Default::default(),
        })
    }

    /// The `[daemon]` settings in force now.
    pub async fn settings(&self) -> DaemonSettings {
        self.daemon_settings.load(&self.paths).await.settings
    }

    /// Fails if `config.toml` has a mistake, so that no new work starts under outdated settings.
    pub async fn check_settings(&self) -> Result<()> {
        self.daemon_settings.load(&self.paths).await.error.map_or(Ok(()), Err)
    }

    pub fn stop(&self) {
        self.stopping.send_replace(true);
    }

    pub fn is_stopping(&self) -> bool {
        *self.stopping.borrow()
    }

    pub async fn stopped(&self) {
        let _ = self.stopping.subscribe().wait_for(|stopping| *stopping).await;
    }

    /// Calls `look` now and whenever `topic` is notified, until it returns `Break` or `seconds` have
    /// passed (capped at the longest that a call may block). Returns its last value.
    pub async fn wait_for<T, F>(&self, topic: &str, seconds: f64, mut look: impl FnMut() -> F) -> Result<T>
    where
        F: Future<Output = Result<ControlFlow<T, T>>>,
    {
        let deadline =
            Instant::now() + Duration::try_from_secs_f64(seconds.min(MAX_WAIT_SECONDS)).unwrap_or_default();
        let mut changes = self.store.subscribe(topic);
        loop {
            let seen = match look().await? {
                ControlFlow::Continue(seen) if Instant::now() < deadline => seen,
                ControlFlow::Continue(seen) | ControlFlow::Break(seen) => return Ok(seen),
            };
            tokio::select! {
                () = changes.changed() => {}
                () = tokio::time::sleep_until(deadline) => {}
                () = self.stopped() => return Ok(seen),
            }
        }
    }
}
