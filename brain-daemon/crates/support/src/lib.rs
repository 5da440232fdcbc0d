//! Small helpers that the daemon's crates share.

pub mod config;
pub mod extract_json;
pub mod files;
pub mod glob;
mod keyed_lock;
mod path_lock;
pub mod redact;
pub mod secrets;
pub mod trash;
pub mod tree_path;

pub use keyed_lock::KeyedLock;
pub use path_lock::lock_path;
#[doc(hidden)]
pub use regex::Regex;

use std::any::Any;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex and ignores poisoning. Use it only for data that stays valid if a holder panics.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs file or CPU work off the threads that serve requests.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> brain_proto::Result<T> + Send + 'static,
) -> brain_proto::Result<T> {
    // The closure is boxed so that tokio's task code is compiled once, not once per caller.
    let erased: Box<dyn FnOnce() -> Box<dyn Any + Send> + Send> = Box::new(|| Box::new(work()));
    let outcome =
        brain_proto::Context::context(tokio::task::spawn_blocking(erased).await, "finish the work")?;
    *outcome.downcast().expect("the closure returns this type")
}

/// Awaits `work`, and turns a panic in it into an error that names `what` crashed.
pub async fn catch_panic<T>(
    what: impl std::fmt::Display,
    work: impl Future<Output = brain_proto::Result<T>>,
) -> brain_proto::Result<T> {
    let outcome = futures_util::FutureExt::catch_unwind(std::panic::AssertUnwindSafe(work)).await;
    outcome.unwrap_or_else(|_| {
        Err(brain_proto::Error::internal(format!("{what} crashed")).hint("See `brainctl daemon logs`."))
    })
}

#[cfg(test)]
#[tokio::test]
async fn a_panic_becomes_an_error() {
    let outcome = catch_panic::<()>("the test", async { panic!("on purpose") }).await;
    assert_eq!(outcome.unwrap_err().message, "the test crashed");
}

/// A regular expression that is compiled once.
#[macro_export]
macro_rules! pattern {
    ($text:expr) => {{
        static PATTERN: std::sync::LazyLock<$crate::Regex> =
            std::sync::LazyLock::new(|| $crate::Regex::new($text).expect("a valid pattern"));
        &*PATTERN
    }};
}
