//! Finds Brain's other programs, and starts the daemon when none answers.

use crate::paths::Paths;
use crate::{Code, Context, Environment, Error, Result, env};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};
use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;

/// The daemon's exit code when another one holds the database.
pub const EXIT_ALREADY_RUNNING: u8 = 75;
const START_TIMEOUT: Duration = Duration::from_secs(20);

/// One of Brain's programs: beside this executable, else on PATH.
pub fn sibling(program: &str) -> Result<PathBuf> {
    let beside = std::env::current_exe().ok().map(|own| crate::paths::resolve(&own).with_file_name(program));
    beside
        .filter(|path| env::is_executable(path))
        .or_else(|| Environment::of_this_process().which(program))
        .ok_or_else(|| {
            Error::missing_tool(format!("`{program}` is neither beside this program nor on PATH"))
                .hint("Install brained, brainctl and brain-mcp-shim into the same folder.")
        })
}

/// Starts a detached daemon and connects to it, or to the one that won the race to start.
pub async fn start_and_connect(paths: &Paths) -> Result<UnixStream> {
    let deadline = Instant::now() + START_TIMEOUT;
    loop {
        let refusal = tokio::time::timeout_at(deadline.into(), spawn(paths)).await.unwrap_or(Ok(None))?;
        // The other daemon may be starting, in which case it soon listens, or stopping.
        for _ in 0..40 {
            if let Ok(stream) = UnixStream::connect(&paths.socket).await {
                return Ok(stream);
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        if Instant::now() > deadline {
            let silent = Error::unavailable(format!("no daemon answers at {}", paths.socket.display()));
            return Err(refusal.unwrap_or(silent.hint(format!("See {}.", paths.log().display()))));
        }
    }
}

/// Returns once the new daemon listens, or with its refusal if another holds the database.
async fn spawn(paths: &Paths) -> Result<Option<Error>> {
    let mut command = tokio::process::Command::new(sibling("brained")?);
    for name in env::IDENTITY_VARIABLES {
        command.env_remove(name);
    }
    command.arg("--detached").envs(paths.variables()).current_dir("/");
    let mut daemon = command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .context("start brained")?;
    // A detached daemon lets go of stderr when it is ready, and writes there only why it is not.
    let mut said = String::new();
    if let Some(mut stderr) = daemon.stderr.take() {
        stderr.read_to_string(&mut said).await.context("hear from brained")?;
    }
    if said.is_empty() {
        return Ok(None);
    }
    let error = serde_json::from_str(&said)
        .unwrap_or_else(|_| Error::new(Code::Unavailable, format!("brained did not start: {}", said.trim())));
    match daemon.wait().await.context("wait for brained")?.code() {
        Some(code) if code == i32::from(EXIT_ALREADY_RUNNING) => Ok(Some(error)),
        _ => Err(error),
    }
}
