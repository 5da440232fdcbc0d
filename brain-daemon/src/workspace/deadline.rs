//! A time by which every process of one piece of work must have ended. It is kept with the task, so it
//! also holds for the installs and set-up commands that the work needs on its way.

use brain_process::End;
use brain_proto::{Error, Result};
use std::time::{Duration, Instant};

/// Makes sure that the deadline has passed when a process is stopped for it.
const MARGIN: Duration = Duration::from_millis(100);

tokio::task_local! {
    static DEADLINE: Option<Instant>;
}

/// Runs `work`, in which [`RunContext::run`](super::RunContext::run) fails once `deadline` has passed.
pub async fn within<T>(deadline: Option<Instant>, work: impl Future<Output = T>) -> T {
    DEADLINE.scope(deadline, work).await
}

fn time_left() -> Result<Option<Duration>> {
    let deadline = DEADLINE.try_get().ok().flatten();
    match deadline.map(|deadline| deadline.saturating_duration_since(Instant::now())) {
        Some(Duration::ZERO) => Err(Error::conflict("the time for trials ran out")),
        left => Ok(left),
    }
}

/// The time limit of a process that is about to start.
pub(super) fn shorten(timeout: Option<Duration>) -> Result<Option<Duration>> {
    Ok(timeout.into_iter().chain(time_left()?.map(|left| left + MARGIN)).min())
}

/// Keeps a process that the deadline stopped from being remembered as one that failed.
pub(super) fn refuse_cut_short(end: &End) -> Result<()> {
    if *end == End::TimedOut { time_left().map(drop) } else { Ok(()) }
}
