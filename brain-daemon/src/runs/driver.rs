//! The driver is the only owner of a live run's state. It commits each step before it performs the
//! step's intents, and every effect is safe to repeat, so a restarted daemon can simply continue.
//! It never blocks: file and git work happens in the effects or on the blocking pool.

use super::effects::{finish, integrate, landing, planner, review, trials, work};
use super::progress::ProgressLog;
use super::spending::{BudgetAnswer, is_daemon_budget_spent, step_within_budget};
use super::state::attempt::{self, AttemptResult};
use super::state::integration::{self, IntegrationResult};
use super::state::settings_edits::FileValues;
use super::state::step::{self, Intent};
use super::state::{self, AgentState, Run, budget};
use super::{adopt, early_warning, keeper_of, mail, notify, shared_edits, store, user_settings};
use crate::app::App;
use crate::coordination::departure;
use crate::store::{Subscription, until_stored};
use crate::workspace::{RunContext, environment};
use brain_git::interruptible;
use brain_proto::ops::{AgentStatus, Budget, ReviewReport, RunStatus, Stage};
use brain_proto::{Error, Result, RunId, Timestamp};
use brain_runners::Progress;
use brain_support::{blocking, catch_panic, lock};
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;
use tokio::sync::{mpsc, oneshot};
use tracing::{Instrument, Span};

/// Timers stop while the machine sleeps, so a long wait checks the clock at least this often.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);
/// Prevents a busy loop while an agent that is due waits for a free slot.
const SHORTEST_SLEEP: Duration = Duration::from_millis(50);

type Change = Box<dyn FnOnce(&mut Run) -> Result<()> + Send>;
type Sender = mpsc::UnboundedSender<Message>;

enum Message {
    /// With a reply channel if the agent is waiting to make another model call.
    Progress(usize, Progress, Option<BudgetAnswer>),
    /// `brain.toml` in a shared folder, as an attempt left it.
    SettingsFile(Option<FileValues>),
    Done(Intent, Box<IntentResult>),
    Edit(Change, Option<Box<RunContext>>, oneshot::Sender<Result<()>>),
}

enum IntentResult {
    Attempted(usize, AttemptResult),
    /// Brain could not start the attempt, or could not save its work.
    AttemptFailed {
        index: usize,
        has_started: bool,
        error: Error,
    },
    Planned(Box<planner::Plan>),
    Integrated(IntegrationResult),
    Reviewed(ReviewReport, Vec<usize>),
    Salvaged(trials::Salvage),
    Landed(landing::Landed),
    Failed(Error),
}

#[derive(Default)]
pub struct Drivers {
    senders: Mutex<HashMap<RunId, Sender>>,
    /// What `cancel` reaches. A run still uses git while it finishes, and during `undo`.
    contexts: Mutex<Vec<(RunId, Weak<RunContext>)>>,
}

impl Drivers {
    /// Adds a note to a live run, unless it has one with this `opening`.
    pub fn note_once(&self, id: &RunId, opening: &'static str, rest: String) {
        let add = move |run: &mut Run| {
            if !run.notes.iter().any(|note| note.starts_with(opening)) {
                run.note(format!("{opening}{rest}"));
            }
            Ok(())
        };
        if let Some(driver) = lock(&self.senders).get(id) {
            let _ = driver.send(Message::Edit(Box::new(add), None, oneshot::channel().0));
        }
    }
}

/// Lets [`cancel_git`] reach `context` for as long as that is in use.
pub fn make_cancellable(id: &RunId, context: RunContext) -> Arc<RunContext> {
    let context = Arc::new(context);
    let mut contexts = lock(&context.app.run_drivers.contexts);
    contexts.retain(|(_, known)| known.strong_count() > 0);
    contexts.push((id.clone(), Arc::downgrade(&context)));
    drop(contexts);
    context
}

/// Ends the run's git commands, except those that are saving work and making progress.
pub fn cancel_git(app: &App, id: &RunId) {
    let contexts = lock(&app.run_drivers.contexts);
    let own = contexts.iter().filter(|(run, _)| run == id).filter_map(|(_, context)| context.upgrade());
    for context in own {
        // `sync` and `undo` may be running checks.
        context.cancel();
        context.git.cancel();
    }
}

/// Changes a live run, and returns once the change is stored. A `change` that fails is undone.
pub async fn edit(
    app: &App,
    id: &RunId,
    change: impl FnOnce(&mut Run) -> Result<()> + Send + 'static,
) -> Result<()> {
    edit_with_context(app, id, None, change).await
}

/// Like [`edit`]. If the change succeeds, work that starts from then on uses `context`.
pub async fn edit_with_context(
    app: &App,
    id: &RunId,
    context: Option<RunContext>,
    change: impl FnOnce(&mut Run) -> Result<()> + Send + 'static,
) -> Result<()> {
    let ended = || Error::conflict(format!("run {id} has ended")).hint(format!("See `brainctl show {id}`."));
    let (reply, stored) = oneshot::channel();
    let driver = lock(&app.run_drivers.senders).get(id).cloned().ok_or_else(ended)?;
    driver.send(Message::Edit(Box::new(change), context.map(Box::new), reply)).map_err(|_| ended())?;
    stored.await.map_err(|_| ended())?
}

/// A run outlives the request that started it, so its span has no parent.
pub fn span(id: &RunId) -> Span {
    tracing::info_span!(parent: None, "run", %id)
}

/// `event` says in the log why the run is live.
pub fn spawn(context: RunContext, run: Run, event: &str) {
    let (sender, inbox) = mpsc::unbounded_channel();
    lock(&context.app.run_drivers.senders).insert(run.id.clone(), sender.clone());
    let span = span(&run.id);
    span.in_scope(|| tracing::info!(room = %run.room, "{event}"));
    let driver = Driver {
        new_messages: context.app.store.subscribe(&format!("run:{}", run.id)),
        context: make_cancellable(&run.id, context),
        old_contexts: Vec::new(),
        enrolled: run.members.len(),
        run,
        sender,
        inbox,
        in_flight: HashSet::new(),
        progress: ProgressLog::default(),
        logged_stage: None,
        was_paused: false,
        notified: HashSet::new(),
        exited: Vec::new(),
        replies: Vec::new(),
        budget_answers: Vec::new(),
    };
    tokio::spawn(drive_or_pause(driver).instrument(span));
}

/// A run whose driver panics must not stay "running", where it can be neither cancelled nor resumed.
async fn drive_or_pause(driver: Driver) {
    let (context, id) = (driver.context.clone(), driver.run.id.clone());
    let driven = catch_panic("its driver", async {
        driver.drive().await;
        Ok(())
    });
    if let Err(error) = driven.await {
        context.cancel();
        adopt::give_up(context.app.clone(), id, error).await;
    }
}

struct Driver {
    context: Arc<RunContext>,
    /// Contexts that `resume` replaced, which work in flight may still use.
    old_contexts: Vec<Arc<RunContext>>,
    run: Run,
    sender: Sender,
    inbox: mpsc::UnboundedReceiver<Message>,
    new_messages: Subscription,
    in_flight: HashSet<Intent>,
    progress: ProgressLog,
    logged_stage: Option<Stage>,
    was_paused: bool,
    /// The names of the questions and messages that have been passed to `notify`.
    notified: HashSet<String>,
    /// How many of the run's agents have a row in the `agents` table.
    enrolled: usize,
    /// Agents whose process has ended since the last commit.
    exited: Vec<usize>,
    /// Callers of `edit` that wait for the next commit.
    replies: Vec<oneshot::Sender<Result<()>>>,
    /// Agents that wait to hear whether a budget is spent.
    budget_answers: Vec<BudgetAnswer>,
}

impl Driver {
    async fn drive(mut self) {
        let watcher = early_warning::watch(&self.context, &self.run)
            .or_else(|| shared_edits::watch(&self.context, &self.run));
        loop {
            let intents = self.commit_step().await;
            if let Some(ending) = &self.run.ending {
                self.old_contexts.iter().chain([&self.context]).for_each(|context| context.cancel());
                if ending.status == RunStatus::Cancelled {
                    cancel_git(&self.context.app, &self.run.id);
                }
            }
            if intents == [Intent::Finish] && self.in_flight.is_empty() {
                break;
            }
            let run = Arc::new(self.run.clone());
            for intent in intents {
                if intent != Intent::Finish && self.in_flight.insert(intent) {
                    self.start(intent, run.clone());
                }
            }
            self.wait_for_change().await;
        }
        lock(&self.context.app.run_drivers.senders).remove(&self.run.id);
        drop(self.inbox);
        drop(watcher);
        finish::finish(&self.context, self.run).await;
    }

    /// Nothing is done before it is stored, so on a full disk the run waits here.
    async fn commit_step(&mut self) -> Vec<Intent> {
        let daemon_budget = self.load_daemon_budget().await;
        let (app, current, exited, enrolled) = (&self.context.app, &self.run, &self.exited, self.enrolled);
        let (run, intents) = until_stored(|| {
            let (mut run, exited) = (current.clone(), exited.clone());
            app.store.write(move |tx| {
                store::enrol(tx, &run, enrolled)?;
                for member in exited.iter().map(|index| &run.members[*index]) {
                    departure::mark_gone(tx, &member.id, Some(shown_status(&member.state)))?;
                }
                mail::exchange(tx, &mut run)?;
                let before_step = run.members.len();
                let (run, intents) = step_within_budget(tx, run, daemon_budget)?;
                store::enrol(tx, &run, before_step)?;
                store::save(tx, &run).map(|()| (run, intents))
            })
        })
        .await;
        self.enrolled = run.members.len();
        self.progress.spent = run.spent();
        self.run = run;
        self.exited.clear();
        self.replies.drain(..).for_each(|reply| drop(reply.send(Ok(()))));
        self.announce();
        intents
    }

    /// Also notes in the run if `config.toml` has a mistake.
    async fn load_daemon_budget(&mut self) -> Option<Budget> {
        let app = &self.context.app;
        let loaded = app.daemon_settings.load(&app.paths).await;
        if let Some(warning) = loaded.warning() {
            self.run.note(warning);
        }
        loaded.settings.budget()
    }

    /// Logs a new stage, and runs the `notify` command if an agent has turned to the user or the run has
    /// just paused. An outage pauses it again after each try, which is no news.
    fn announce(&mut self) {
        let news: Vec<_> =
            notify::news(&self.run).filter(|news| self.notified.insert(news.name.clone())).collect();
        if !news.is_empty() {
            let (context, run) = (self.context.clone(), self.run.clone());
            tokio::spawn(async move { notify::of_news(&context, run, news).await }.in_current_span());
        }
        let stage = self.run.shown_stage();
        if self.logged_stage.replace(stage) != Some(stage) {
            tracing::info!(%stage, "stage changed");
        }
        let is_paused = self.run.status() == RunStatus::Paused;
        if is_paused && !self.was_paused {
            let (context, run) = (self.context.clone(), self.run.clone());
            tokio::spawn(async move { notify::of_run(&context, run).await }.in_current_span());
        }
        let is_retrying = self.run.members.iter().any(|member| member.is_busy() && member.limit_pauses > 0);
        self.was_paused = is_paused || (self.was_paused && is_retrying);
    }

    fn start(&self, intent: Intent, run: Arc<Run>) {
        let (context, sender) = (self.context.clone(), self.sender.clone());
        let span = match intent {
            Intent::Work(index) => {
                let member = &run.members[index];
                tracing::info_span!("attempt", agent = %member.key, number = member.attempts.len())
            }
            _ => Span::current(),
        };
        let task = async move {
            let performed =
                catch_panic("Brain's work on the run", perform(intent, &context, &run, &sender)).await;
            if matches!(intent, Intent::Work(_)) && run.settings.shared {
                let _ = sender.send(Message::SettingsFile(user_settings::in_shared_folder(&run).await));
            }
            let result = match (performed, intent) {
                (Ok(result), _) => result,
                (Err(error), Intent::Work(index)) => {
                    let member = &run.members[index];
                    let keeper = keeper_of(&context.app, &run, member, member.attempts.len());
                    let has_started = blocking(move || Ok(context.executor.has_started(&keeper))).await;
                    IntentResult::AttemptFailed { index, has_started: has_started.unwrap_or(true), error }
                }
                (Err(error), _) => IntentResult::Failed(error),
            };
            let _ = sender.send(Message::Done(intent, Box::new(result)));
        };
        tokio::spawn(task.instrument(span));
    }

    /// Handles messages until one of them, or the clock, calls for another step.
    async fn wait_for_change(&mut self) {
        let wakeup = match self.run.ending {
            None => step::next_wakeup(&self.run, Timestamp::now().plus_seconds(-1.0)),
            Some(_) => None,
        };
        let delay = wakeup.map(|wakeup| wakeup.remaining().clamp(SHORTEST_SLEEP, LONGEST_SLEEP));
        let timer = tokio::time::sleep(delay.unwrap_or_default());
        tokio::pin!(timer);
        loop {
            let needs_step = tokio::select! {
                Some(message) = self.inbox.recv() => self.handle_all(message).await,
                () = &mut timer, if delay.is_some() => true,
                () = self.new_messages.changed() => self.has_unread_messages().await,
            };
            if needs_step {
                return;
            }
        }
    }

    /// Handles `first` and every message queued behind it. Returns whether the run needs another step.
    async fn handle_all(&mut self, first: Message) -> bool {
        let spent_before = self.progress.spent;
        let mut needs_step = self.handle(first).await;
        while let Ok(message) = self.inbox.try_recv() {
            needs_step |= self.handle(message).await;
        }
        self.save_progress().await;
        let spent = self.progress.spent;
        let is_over =
            (spent != spent_before || !self.budget_answers.is_empty()) && self.is_over_budget().await;
        for answer in self.budget_answers.drain(..) {
            let _ = answer.send(is_over);
        }
        // The step tells the user that the budget now counts tokens.
        let is_first_unpriced = spent_before.unpriced_tokens == 0
            && spent.unpriced_tokens > 0
            && self.run.settings.budget.or(self.load_daemon_budget().await).is_some();
        needs_step || is_over || is_first_unpriced
    }

    async fn handle(&mut self, message: Message) -> bool {
        match message {
            Message::Progress(index, progress, answer) => {
                self.budget_answers.extend(answer);
                self.progress.record(&mut self.run, index, progress);
                return false;
            }
            Message::SettingsFile(file) => {
                self.run.record_agents_settings(file, Timestamp::now());
                return false;
            }
            Message::Edit(change, context, reply) => {
                let mut changed = self.run.clone();
                if let Err(error) = change(&mut changed) {
                    let _ = reply.send(Err(error));
                    return false;
                }
                self.run = changed;
                self.replies.push(reply);
                if let Some(context) = context {
                    self.replace_context(*context).await;
                }
            }
            Message::Done(intent, result) => {
                self.in_flight.remove(&intent);
                if let Intent::Work(index) = intent {
                    self.exited.push(index);
                }
                record(&mut self.run, *result);
            }
        }
        true
    }

    /// A failure is only logged: progress can always be read again from the agents' output.
    async fn save_progress(&mut self) {
        let rows = std::mem::take(&mut self.progress.unsaved);
        if rows.is_empty() {
            return;
        }
        let (id, room, spent) = (self.run.id.clone(), self.run.room.clone(), self.progress.spent);
        let saved =
            self.context.app.store.write(move |tx| store::save_progress(tx, &id, &room, &rows, spent));
        if let Err(error) = saved.await {
            tracing::warn!("cannot store progress: {error}");
        }
    }

    async fn is_over_budget(&mut self) -> bool {
        let spent = self.progress.spent;
        if self.run.settings.budget.is_some_and(|budget| budget::is_spent(budget, spent)) {
            return true;
        }
        let Some(budget) = self.load_daemon_budget().await else { return false };
        let id = self.run.id.clone();
        let is_spent =
            self.context.app.store.read(move |view| is_daemon_budget_spent(view, budget, &id, spent));
        is_spent.await.unwrap_or(true)
    }

    async fn replace_context(&mut self, context: RunContext) {
        let (folder, env) = (context.folder.clone(), context.client_env.clone());
        if let Err(error) = blocking(move || environment::keep(&folder, &env)).await {
            tracing::warn!("{error}");
        }
        let context = make_cancellable(&self.run.id, context);
        self.old_contexts.push(std::mem::replace(&mut self.context, context));
    }

    async fn has_unread_messages(&self) -> bool {
        let watched = mail::Watched::of(&self.run);
        self.context.app.store.read(move |view| watched.has_news(view)).await.unwrap_or(false)
    }
}

async fn perform(intent: Intent, context: &RunContext, run: &Run, sender: &Sender) -> Result<IntentResult> {
    Ok(match intent {
        Intent::Work(index) => {
            let report = |progress, answer| drop(sender.send(Message::Progress(index, progress, answer)));
            let result = work::work(context, run, index, report).await?;
            tracing::info!("the agent {}", result.end);
            IntentResult::Attempted(index, result)
        }
        Intent::AdoptPlan => {
            IntentResult::Planned(Box::new(interruptible(planner::read(context, run)).await?))
        }
        Intent::Integrate => {
            IntentResult::Integrated(interruptible(integrate::integrate(context, run)).await?)
        }
        Intent::ReadReview => {
            let (report, authors) = interruptible(review::read(context, run)).await?;
            IntentResult::Reviewed(report, authors)
        }
        Intent::Salvage => IntentResult::Salvaged(interruptible(trials::salvage(context, run)).await?),
        Intent::Land => IntentResult::Landed(match &run.pull_request {
            Some(target) => super::pull_request::publish::publish(context, run, target).await,
            None => landing::land_run(context, run).await,
        }),
        Intent::Finish => return Err(Error::internal("only the driver can finish a run")),
    })
}

fn record(run: &mut Run, result: IntentResult) {
    match result {
        IntentResult::Attempted(index, result) => attempt::record(run, index, result, Timestamp::now()),
        IntentResult::AttemptFailed { index, has_started, error } => {
            let what = if has_started { "worked, but saving its work failed" } else { "could not start" };
            let why = format!("{what}: {}", error.message);
            let message = format!("{} {why}", run.members[index].name);
            attempt::abandon(run, index, has_started, why);
            // A reviewer that fails approves nothing, which the next step finds.
            if !run.members[index].is_reviewer {
                run.end_resumable(RunStatus::Failed, Error { message, ..error });
            }
        }
        IntentResult::Planned(plan) => plan.record(run),
        IntentResult::Integrated(result) => integration::record(run, result),
        IntentResult::Reviewed(report, authors) => state::review::record(run, report, authors),
        IntentResult::Salvaged(salvage) => salvage.record(run),
        IntentResult::Landed(landed) => landed.record(run),
        IntentResult::Failed(error) => run.end_resumable(RunStatus::Failed, error),
    }
}

fn shown_status(state: &AgentState) -> AgentStatus {
    match state {
        AgentState::Done | AgentState::Held(_) => AgentStatus::Done,
        AgentState::Failed(_) => AgentStatus::Failed,
        _ => AgentStatus::Queued,
    }
}
