//! Follows a run to its end, over restarts of the daemon.

use crate::context::Context;
use crate::render::{self, live::Live};
use brain_proto::ops::{CancelRun, RunReport, WaitForRun};
use brain_proto::{Code, Context as _, Result};
use std::time::Duration;
use tokio::signal::unix::{Signal, SignalKind, signal};

const REDRAW_SECONDS: f64 = 0.25;
/// A daemon that is away for this many tries in a row is not coming back by itself.
const MAX_TRIES: u32 = 20;

/// What Ctrl-C does to the run.
pub enum Interrupt {
    Leaves,
    Cancels(Signal),
}

impl Interrupt {
    pub fn cancels() -> Result<Interrupt> {
        signal(SignalKind::interrupt()).map(Interrupt::Cancels).context("watch for Ctrl-C")
    }

    pub async fn pressed(&mut self) {
        match self {
            Interrupt::Cancels(signal) => drop(signal.recv().await),
            Interrupt::Leaves => std::future::pending().await,
        }
    }
}

/// Repeats a call that changes nothing, or the same thing each time, while the daemon is away.
pub async fn persistently<T, F: Future<Output = Result<T>>>(
    mut call: impl FnMut() -> F,
    retries: bool,
) -> Result<T> {
    for _ in 1..if retries { MAX_TRIES } else { 1 } {
        match call().await {
            Err(error) if error.code == Code::Unavailable => {
                tokio::time::sleep(Duration::from_millis(200)).await
            }
            reply => return reply,
        }
    }
    call().await
}

async fn next(context: &Context, id: &str, wait_seconds: Option<f64>) -> Result<RunReport> {
    let request = WaitForRun { run: id.to_owned(), wait_seconds };
    persistently(|| context.client.call(&request), true).await
}

pub async fn quietly(context: &Context, mut report: RunReport) -> Result<RunReport> {
    while !report.has_ended() {
        report = next(context, &report.id, None).await?;
    }
    Ok(report)
}

/// Shows the run on stderr as it goes.
pub async fn live(context: &Context, mut report: RunReport, mut interrupt: Interrupt) -> Result<RunReport> {
    let (mut view, id) = (Live::new(&report), report.id.clone());
    loop {
        view.show(&report);
        if report.has_ended() {
            return Ok(report);
        }
        tokio::select! {
            newer = next(context, &id, Some(REDRAW_SECONDS)) => report = newer?,
            () = interrupt.pressed() => {
                view.say("Cancelling. The work is kept; Ctrl-C again leaves without waiting.");
                let cancel = CancelRun { run: id.clone() };
                tokio::select! {
                    cancelled = persistently(|| context.client.call(&cancel), true) => report = cancelled?,
                    () = interrupt.pressed() => {
                        render::note(&format!("`brainctl wait {id}` reports when it has stopped."));
                        std::process::exit(1);
                    }
                }
            }
        }
    }
}
