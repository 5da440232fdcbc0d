//! Follows a run until it ends, even across restarts of the daemon.

use super::answer::{Prompt, Typed};
use crate::context::Context;
use crate::render::{self, live::Live};
use backon::{ConstantBuilder, Retryable};
use brain_proto::ops::{CancelRun, RunReport, WaitForRun};
use brain_proto::{Code, Context as _, Result};
use std::time::Duration;
use tokio::signal::unix::{Signal, SignalKind, signal};

const REDRAW_SECONDS: f64 = 0.25;
/// A daemon that stays unavailable for this long is not just restarting.
const RETRIES: ConstantBuilder =
    ConstantBuilder::new().with_delay(Duration::from_millis(200)).with_max_times(19);

/// What Ctrl-C does to the run.
pub enum Interrupt {
    Leaves,
    Cancels {
        signal: Signal,
        /// It was pressed before there was a run to cancel.
        is_pending: bool,
    },
}

impl Interrupt {
    pub fn cancels() -> Result<Interrupt> {
        let signal = signal(SignalKind::interrupt()).context("watch for Ctrl-C")?;
        Ok(Interrupt::Cancels { signal, is_pending: false })
    }

    /// Waits for the request that starts a run, which may itself be waiting for a cluster.
    pub async fn while_starting<T>(&mut self, request: impl Future<Output = T>) -> T {
        let mut request = std::pin::pin!(request);
        let Interrupt::Cancels { signal, is_pending } = self else { return request.await };
        loop {
            tokio::select! {
                biased;
                reply = &mut request => return reply,
                _ = signal.recv() => {}
            }
            if std::mem::replace(is_pending, true) {
                render::note(
                    "It may still start. `brainctl runs` would list it, and `brainctl cancel` stop it.",
                );
                std::process::exit(1);
            }
            render::note(
                "The run is still starting, and is cancelled once it has. Press Ctrl-C again to exit without waiting.",
            );
        }
    }

    pub async fn pressed(&mut self) {
        match self {
            Interrupt::Cancels { is_pending, .. } if *is_pending => *is_pending = false,
            Interrupt::Cancels { signal, .. } => drop(signal.recv().await),
            Interrupt::Leaves => std::future::pending().await,
        }
    }
}

/// Retries a call while the daemon is unavailable. The call must be idempotent.
pub async fn with_retries<T, F: Future<Output = Result<T>>>(call: impl FnMut() -> F) -> Result<T> {
    call.retry(RETRIES).when(|error| error.code == Code::Unavailable).await
}

async fn next(context: &Context, id: &str, wait_seconds: Option<f64>) -> Result<RunReport> {
    let request = WaitForRun { run: id.to_owned(), wait_seconds };
    with_retries(|| context.client.call(&request)).await
}

pub async fn quietly(context: &Context, mut report: RunReport) -> Result<RunReport> {
    while !report.has_ended() {
        report = next(context, &report.id, None).await?;
    }
    Ok(report)
}

/// Shows the run's progress on stderr until it ends.
pub async fn live(context: &Context, report: RunReport, interrupt: Interrupt) -> Result<RunReport> {
    live_since(context, None, report, interrupt).await
}

/// The same, leaving out what an `earlier` report of the run held.
pub async fn live_since(
    context: &Context,
    earlier: Option<RunReport>,
    mut report: RunReport,
    mut interrupt: Interrupt,
) -> Result<RunReport> {
    let (mut view, id) = (Live::new(&report, earlier.as_ref()), report.id.clone());
    let mut prompt = Prompt::default();
    loop {
        let is_typing = match prompt.poll(context, &report, &mut view).await {
            Typed::NotYet => true,
            Typed::NotAsking => false,
            Typed::Done => {
                report = next(context, &id, Some(0.0)).await?;
                continue;
            }
        };
        // Drawing would erase what is being typed.
        if !is_typing {
            view.show(&report);
            if report.has_ended() {
                return Ok(report);
            }
        }
        let has_ended = report.has_ended();
        let newer = async {
            if has_ended {
                tokio::time::sleep(Duration::from_secs_f64(REDRAW_SECONDS)).await;
            }
            next(context, &id, Some(REDRAW_SECONDS)).await
        };
        tokio::select! {
            newer = newer => report = newer?,
            () = interrupt.pressed() => {
                if has_ended {
                    // It has paused for its question, and can wait.
                    view.say("");
                    return Ok(report);
                }
                view.say("Cancelling. The work is kept; press Ctrl-C again to exit without waiting.");
                let cancel = CancelRun { run: id.clone() };
                tokio::select! {
                    cancelled = with_retries(|| context.client.call(&cancel)) => report = cancelled?,
                    () = interrupt.pressed() => {
                        render::note(&format!("`brainctl wait {id}` reports when it has stopped."));
                        std::process::exit(1);
                    }
                }
            }
        }
    }
}
