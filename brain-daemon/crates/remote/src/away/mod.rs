//! What runs on the host: `brained supervise`, its first process, and `brained attach`, which joins
//! one stream to it.

mod delivery;
mod environment;
mod session;

use crate::files::changes::{IsLeftover, Watched};
use brain_process::{End, Executor, Exit, Keeper, LocalExecutor};
use brain_proto::Timestamp;
use brain_support::lock;
use session::Session;
use std::io::{self, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::ExitCode;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};
use tokio::signal::unix::{SignalKind, signal};

const SOCKET: &str = "/brain/supervisor.sock";
/// How long a host waits for a process to run, from the last that it heard.
const WAIT_FOR_START: Duration = Duration::from_secs(3600);

struct Supervisor {
    is_leftover: IsLeftover,
    runtime: tokio::runtime::Handle,
    process: OnceLock<Process>,
    /// Locked by the session that is being served, so that a new one waits for the old to give up.
    watched: Mutex<Vec<Watched>>,
    session: Mutex<Option<Arc<Session>>>,
    last_heard: Mutex<Instant>,
}

struct Process {
    keeper: Keeper,
    linger: Duration,
}

impl Process {
    fn exit(&self) -> Option<Exit> {
        let lost = || Exit { end: End::Lost, seconds: 0.0, at: Timestamp::now() };
        (!self.keeper.is_alive()).then(|| self.keeper.exit().unwrap_or_else(lost))
    }

    fn stop(&self) {
        LocalExecutor::default().stop(&self.keeper);
    }
}

pub fn supervise(is_leftover: IsLeftover) -> ExitCode {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    report(runtime.and_then(|runtime| runtime.block_on(serve(is_leftover))))
}

/// Returns only if home never takes the work. Otherwise a session ends the program.
async fn serve(is_leftover: IsLeftover) -> io::Result<()> {
    let mut terminated = signal(SignalKind::terminate())?;
    let supervisor = Arc::new(Supervisor {
        is_leftover,
        runtime: tokio::runtime::Handle::current(),
        process: OnceLock::new(),
        watched: Mutex::default(),
        session: Mutex::default(),
        last_heard: Mutex::new(Instant::now()),
    });
    let (listener, shared) = (UnixListener::bind(SOCKET)?, supervisor.clone());
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let supervisor = shared.clone();
            std::thread::spawn(move || session::serve(&supervisor, stream));
        }
    });
    let mut last_running = Instant::now();
    loop {
        if tokio::time::timeout(Duration::from_secs(5), terminated.recv()).await.is_ok() {
            // The host is being taken away. Home has what is left of the grace period to copy the work.
            supervisor
                .process
                .get()
                .ok_or_else(|| io::Error::other("ended before the process began"))?
                .stop();
        }
        let process = supervisor.process.get();
        if process.is_some_and(|process| process.keeper.is_alive()) {
            last_running = Instant::now();
        }
        let idle = last_running.max(*lock(&supervisor.last_heard)).elapsed();
        if idle > process.map_or(WAIT_FOR_START, |process| process.linger) {
            return Err(io::Error::other(format!("nobody came for the work in {} s", idle.as_secs())));
        }
    }
}

pub fn attach() -> ExitCode {
    report(join_stdio())
}

fn join_stdio() -> io::Result<()> {
    // The supervisor starts when the programs have arrived, which was just now.
    let began = Instant::now();
    let stream = loop {
        match UnixStream::connect(SOCKET) {
            Err(_) if began.elapsed() < Duration::from_secs(15) => {
                std::thread::sleep(Duration::from_millis(10))
            }
            connected => break connected?,
        }
    };
    let inward = stream.try_clone()?;
    std::thread::spawn(move || {
        let _ = pump(io::stdin(), &inward);
        inward.shutdown(std::net::Shutdown::Write)
    });
    pump(&stream, io::stdout())
}

/// Unlike `io::copy`, it leaves nothing in the buffer of stdout.
fn pump(mut from: impl Read, mut to: impl Write) -> io::Result<()> {
    let mut piece = vec![0; 64 << 10];
    while let length @ 1.. = from.read(&mut piece)? {
        to.write_all(&piece[..length])?;
        to.flush()?;
    }
    Ok(())
}

fn report(outcome: io::Result<()>) -> ExitCode {
    outcome.inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
