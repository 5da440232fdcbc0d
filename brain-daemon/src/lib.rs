//! The Brain daemon. Each layer imports only from those after it:
//! `serve`, `api`, `engine`, `domain`, `store`, `host`.

pub mod api;
pub mod domain;
pub mod engine;
pub mod host;
pub mod serve;
pub mod store;

use std::any::Any;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex whose contents stay valid even if a holder panicked.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs file or CPU work off the threads that serve requests.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> brain_proto::Result<T> + Send + 'static,
) -> brain_proto::Result<T> {
    // Erased, so that tokio's task machinery is compiled once and not for each of hundreds of callers.
    let erased: Box<dyn FnOnce() -> Box<dyn Any + Send> + Send> = Box::new(|| Box::new(work()));
    let outcome =
        brain_proto::Context::context(tokio::task::spawn_blocking(erased).await, "finish the work")?;
    *outcome.downcast().expect("the outcome is the work's")
}
