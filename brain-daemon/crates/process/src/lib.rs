//! Every agent and check runs under a keeper: a small process that outlives the daemon, enforces
//! the deadline, and leaves the outcome in a folder. The folder is all that a later daemon needs.
//!
//! | `lock` | Files          | Meaning     |
//! |--------|----------------|-------------|
//! | held   | any            | alive       |
//! | free   | `exit.json`    | finished    |
//! | free   | `started` only | lost        |
//! | free   | none           | never began |
//!
//! A process on another machine has a stand-in for a keeper, which fills the same folder. Its end
//! is not the process's, so there a free lock with no `exit.json` calls for another stand-in.
//!
//! These files must stay readable across upgrades.

mod confined;
mod executor;
mod keep;
mod overlay;
mod ports;
mod processes;
mod sandbox;
mod stand_in;

pub use confined::confined;
pub use executor::{Executor, HeldFiles, LocalExecutor, Purpose, Spec};
pub use keep::keep;
pub use overlay::Overlay;
pub use ports::PortRequest;
pub use sandbox::Sandbox;
pub use stand_in::stand_in;

use brain_proto::files::{read_json, write_json};
use brain_proto::paths::{create_private_dir, sandbox_folder};
use brain_proto::{Context, Environment, Result, Seconds, Timestamp};
use brain_sandbox::Confinement;
use brain_sandbox::policy::Policy;
use processes::ProcessId;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::process::{Command, Stdio};

const CHANGED_SETTINGS: &str = "changed-settings.json";

/// The contents of `program.json`. The environment is inherited from the keeper, so that it is never written down.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Program {
    /// `None` in folders written by 0.1.0.
    pub purpose: Option<Purpose>,
    pub argv: Vec<String>,
    pub cwd: PathBuf,
    pub stdin: Option<PathBuf>,
    /// Zero means no limit.
    #[serde(rename = "timeout_seconds")]
    pub timeout: Seconds,
    #[serde(default)]
    pub writable: Vec<PathBuf>,
    #[serde(default)]
    pub readable: Vec<PathBuf>,
    #[serde(default)]
    pub overlays: Vec<Overlay>,
    #[serde(default)]
    pub leaves_services: bool,
    pub confinement: Option<Confinement>,
    pub ports: Option<PortRequest>,
}

impl Program {
    /// The command line and its input.
    fn command(&self) -> io::Result<Command> {
        let (name, arguments) =
            self.argv.split_first().ok_or_else(|| io::Error::other("the command is empty"))?;
        // The child must not inherit the keeper's stdin, which is the lock.
        let stdin =
            self.stdin.as_ref().map_or(Ok(Stdio::null()), |path| File::open(path).map(Stdio::from))?;
        let mut command = Command::new(name);
        command.args(arguments).stdin(stdin);
        Ok(command)
    }

    fn policy(&self) -> Option<&Policy> {
        self.confinement.as_ref()?.policy.as_ref()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum End {
    Exited(i32),
    Signalled(i32),
    TimedOut,
    /// Brain asked for it to end.
    Stopped,
    NotStarted(String),
    /// The keeper itself died, so the outcome is unknown.
    Lost,
}

impl std::fmt::Display for End {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            End::Exited(code) => write!(f, "exited with {code}"),
            End::Signalled(signal) => write!(f, "was killed by signal {signal}"),
            End::TimedOut => f.write_str("timed out"),
            End::Stopped => f.write_str("was stopped"),
            End::NotStarted(why) => write!(f, "could not start: {why}"),
            End::Lost => f.write_str("lost its keeper"),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Exit {
    pub end: End,
    pub seconds: f64,
    pub at: Timestamp,
}

#[derive(Debug, Serialize, Deserialize)]
struct Started {
    keeper: ProcessId,
    child: Option<ProcessId>,
}

/// One process's folder. Use an [`Executor`] to start, stop or wait for the process.
#[derive(Debug, Clone)]
pub struct Keeper {
    pub folder: PathBuf,
}

impl Keeper {
    pub fn at(folder: impl Into<PathBuf>) -> Keeper {
        Keeper { folder: folder.into() }
    }

    pub fn stdout(&self) -> PathBuf {
        self.folder.join("stdout")
    }

    pub fn stderr(&self) -> PathBuf {
        self.folder.join("stderr")
    }

    pub fn is_alive(&self) -> bool {
        File::open(self.folder.join("lock")).is_ok_and(|lock| lock.try_lock_shared().is_err())
    }

    /// Whether its process has been stopped, as by SIGSTOP.
    pub fn is_suspended(&self) -> bool {
        self.read::<Started>("started")
            .and_then(|started| started.child)
            .is_some_and(processes::ProcessId::is_suspended)
    }

    /// Whether a process was ever started in this folder.
    pub fn has_begun(&self) -> bool {
        self.is_alive() || self.folder.join("started").exists()
    }

    /// Whether the process was started in a sandbox.
    pub fn is_sandboxed(&self) -> bool {
        self.program().is_ok_and(|program| program.policy().is_some())
    }

    /// The CLI settings that changed while the process ran, although they should be read-only.
    pub fn changed_settings(&self) -> Vec<PathBuf> {
        self.read(CHANGED_SETTINGS).unwrap_or_default()
    }

    /// Whether the process `pid` may be one of this keeper's. On macOS an orphan loses its link to
    /// the keeper, so there any may be.
    pub fn may_own(&self, pid: u32) -> bool {
        !cfg!(target_os = "linux")
            || self
                .read::<Started>("started")
                .is_some_and(|started| processes::descends_from(pid, started.keeper))
    }

    fn program(&self) -> io::Result<Program> {
        self.read("program.json").ok_or_else(|| io::Error::other("program.json is unreadable"))
    }

    fn remove_sandbox_folder(&self) {
        let _ = brain_support::files::remove(&sandbox_folder(&self.folder));
    }

    /// How the process ended, once it has.
    pub fn exit(&self) -> Option<Exit> {
        self.read("exit.json")
    }

    /// Starts a keeper for a program that is described in full. The daemon uses an [`Executor`] instead.
    pub fn launch(&self, program: &Program, env: &Environment) -> Result<()> {
        create_private_dir(&self.folder)?;
        write_json(&self.folder.join("program.json"), program).context("describe the process")?;
        // Pass the lock as the keeper's stdin, so that it is never released in between.
        let lock = File::create(self.folder.join("lock")).context("create the process lock")?;
        lock.lock().context("take the process lock")?;
        self.spawn("keep", lock, env)
    }

    fn spawn(&self, subcommand: &str, lock: File, env: &Environment) -> Result<()> {
        let mut command = tokio::process::Command::new(own_program()?);
        command.arg(subcommand).arg(&self.folder).env_clear().envs(&env.0).current_dir("/");
        command
            .stdin(lock)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .map(drop)
            .context("start a keeper")
    }

    /// Waits for the end of a process that this daemon or an earlier one launched.
    async fn wait(&self) -> Result<Exit> {
        let (sender, ended) = tokio::sync::oneshot::channel();
        let keeper = self.clone();
        // Not the blocking pool: a wait may last hours, and there may be hundreds.
        let waiter = std::thread::Builder::new().name("keeper-wait".into()).stack_size(256 << 10);
        waiter.spawn(move || sender.send(keeper.wait_blocking())).context("wait for a process")?;
        ended.await.context("wait for a process")
    }

    fn wait_blocking(&self) -> Exit {
        if let Ok(lock) = File::open(self.folder.join("lock")) {
            while lock.lock_shared().is_err_and(|error| error.kind() == io::ErrorKind::Interrupted) {}
        }
        self.exit().unwrap_or_else(|| {
            if let Some(started) = self.read::<Started>("started") {
                processes::end_orphans(started.keeper, started.child, !self.is_sandboxed());
            }
            // The next stand-in needs the socket that is there.
            if !self.is_remote() {
                self.remove_sandbox_folder();
            }
            Exit { end: End::Lost, seconds: 0.0, at: Timestamp::now() }
        })
    }

    /// Asks the keeper to end its process tree. A keeper that is still starting sees the `stop` file,
    /// and a stand-in always goes by that.
    fn stop(&self) {
        let _ = File::create(self.folder.join("stop"));
        if let Some(started) = self.read::<Started>("started")
            && self.is_alive()
            && !self.is_remote()
        {
            processes::ask_keeper_to_stop(started.keeper);
        }
    }

    pub fn was_asked_to_stop(&self) -> bool {
        self.folder.join("stop").exists()
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        read_json(&self.folder.join(name)).ok()
    }
}

/// The path of `brained`. After an upgrade it is the new version, not the running one.
pub fn own_program() -> Result<PathBuf> {
    brain_proto::launch::sibling("brained")
}
