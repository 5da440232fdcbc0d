//! The interface through which Brain starts every agent, check and user command.

use crate::ports::PortRequest;
use crate::{Exit, Keeper, Overlay, Program, Sandbox};
use brain_proto::{Environment, Error, Result, Seconds};
use brain_sandbox::policy::Rule;
use brain_support::blocking;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

/// Why a process is started. An executor can choose where and how confined it runs by this.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Agent,
    Check,
    /// The project's `setup` command.
    Setup,
    /// A dependency install that Brain detected.
    Install,
    /// A tournament's `--eval` command.
    Evaluator,
    /// The user's `notify` command.
    Notify,
}

/// What to run, and what it needs access to.
#[derive(Clone)]
pub struct Spec {
    pub purpose: Purpose,
    pub argv: Vec<String>,
    pub cwd: PathBuf,
    /// Holds keys, so an executor must never write it down.
    pub env: Environment,
    pub stdin: Option<PathBuf>,
    pub timeout: Option<Duration>,
    /// The paths that it may write, beginning with the checkout that it works in.
    pub writable: Vec<PathBuf>,
    /// Paths of Brain's or the project's that it must be able to read, besides the writable ones.
    pub readable: Vec<PathBuf>,
    /// Folders of its checkout that are complete only with another folder under them.
    pub overlays: Vec<Overlay>,
    /// Whether what it starts in the background lives on after it succeeds.
    pub leaves_services: bool,
    /// Where an agent's CLI keeps its state.
    pub state: Vec<Rule>,
    /// Whether it is sandboxed even in a run that does not sandbox everything.
    pub sandboxed: bool,
}

impl Spec {
    /// A shell command that may write only in `cwd`.
    pub fn shell(
        purpose: Purpose,
        command: &str,
        cwd: &Path,
        env: Environment,
        timeout: Option<Duration>,
    ) -> Spec {
        Spec {
            purpose,
            argv: vec!["/bin/sh".into(), "-c".into(), command.into()],
            cwd: cwd.to_owned(),
            env,
            stdin: None,
            timeout,
            writable: vec![cwd.to_owned()],
            readable: Vec::new(),
            overlays: Vec::new(),
            leaves_services: false,
            state: Vec::new(),
            sandboxed: false,
        }
    }
}

/// Runs processes that outlive the daemon. A process is identified by its [`Keeper`] folder, which
/// receives its output, so a restarted daemon can adopt it from the folder alone.
pub trait Executor: Send + Sync {
    /// Starts a process. Each folder is used for one process only.
    fn start<'a>(&'a self, process: &'a Keeper, spec: &'a Spec) -> BoxFuture<'a, Result<()>>;

    /// Whether this daemon or an earlier one has started it. It may have ended since.
    fn has_started(&self, process: &Keeper) -> bool;

    fn wait<'a>(&'a self, process: &'a Keeper) -> BoxFuture<'a, Result<Exit>>;

    /// Asks the process and its descendants to end, without waiting for them.
    fn stop(&self, process: &Keeper);

    /// Call it before changing files of a running process. Here they are the process's own, and `None`
    /// says so. An executor that gives the process a copy keeps the two alike until the hold is dropped.
    fn hold_files<'a>(&'a self, _process: &'a Keeper) -> BoxFuture<'a, Result<Option<Box<dyn HeldFiles>>>> {
        Box::pin(async { Ok(None) })
    }
}

pub trait HeldFiles: Send {
    /// Gives the process these paths as they are now. Fails if it has changed one of them meanwhile.
    fn send(&mut self, paths: Vec<PathBuf>) -> BoxFuture<'_, Result<()>>;
}

impl dyn Executor {
    /// Starts the process, or adopts it if it has been started, and waits for it to end.
    pub async fn run(&self, process: &Keeper, spec: &Spec) -> Result<Exit> {
        if !self.has_started(process) {
            self.start(process, spec).await?;
        }
        self.wait(process).await
    }
}

/// Runs each process on this machine under a keeper. The default one can only stop and wait.
#[derive(Clone, Default)]
pub struct LocalExecutor {
    sandbox: Option<Arc<Sandbox>>,
}

impl LocalExecutor {
    pub fn new(sandbox: Sandbox) -> LocalExecutor {
        LocalExecutor { sandbox: Some(Arc::new(sandbox)) }
    }
}

/// What the keeper is to run, and the environment to run it in.
fn describe(sandbox: &Sandbox, process: &Keeper, spec: Spec) -> Result<(Program, Environment)> {
    let mut env = spec.env.clone();
    let confinement = sandbox.confine(process, &spec, &mut env)?;
    let records = sandbox.brain.home.join("ports");
    let program = Program {
        purpose: Some(spec.purpose),
        argv: spec.argv,
        cwd: spec.cwd,
        stdin: spec.stdin,
        timeout: Seconds(spec.timeout.unwrap_or_default()),
        ports: spec.writable.first().map(|owner| PortRequest { records, owner: owner.clone() }),
        writable: spec.writable,
        readable: spec.readable,
        overlays: spec.overlays,
        leaves_services: spec.leaves_services,
        confinement,
    };
    Ok((program, env))
}

impl Executor for LocalExecutor {
    fn start<'a>(&'a self, process: &'a Keeper, spec: &'a Spec) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let sandbox =
                self.sandbox.clone().ok_or_else(|| Error::internal("this executor starts nothing"))?;
            let (keeper, spec) = (process.clone(), spec.clone());
            let (program, env) = blocking(move || describe(&sandbox, &keeper, spec)).await?;
            // A pod that failed to start may have left it, and a stop would then send this keeper no signal.
            brain_support::files::remove(&process.remote_folder())?;
            process.launch(&program, &env)
        })
    }

    fn has_started(&self, process: &Keeper) -> bool {
        process.has_begun()
    }

    fn wait<'a>(&'a self, process: &'a Keeper) -> BoxFuture<'a, Result<Exit>> {
        Box::pin(process.wait())
    }

    fn stop(&self, process: &Keeper) {
        process.stop();
    }
}
