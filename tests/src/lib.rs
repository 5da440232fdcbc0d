//! The harness of the end-to-end tests: real binaries in a scratch world.

#[cfg(target_os = "linux")]
pub mod cluster;
pub mod github;
mod http;
pub mod model;
#[cfg(target_os = "linux")]
pub mod pods;
pub mod process;
mod programs;
pub mod runs;
mod shim;
mod transcript;
mod world;

pub use http::{Connection, Reply};
pub use programs::{program, real_tools, repository};
pub use shim::Shim;
pub use transcript::Transcript;
pub use world::{Output, World};

use std::time::{Duration, Instant};

/// Far longer than anything should take; it only keeps a broken test from hanging.
pub const PATIENCE: Duration = Duration::from_secs(180);

/// Waits until `look` finds something, and returns it.
#[track_caller]
pub fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(began.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

/// Compares a generated file in the repository with `actual`. `BRAIN_BLESS=1` rewrites it instead.
#[track_caller]
pub fn assert_checked_in(path: &str, actual: &str) {
    let file = programs::repository().join(path);
    if std::env::var_os("BRAIN_BLESS").is_some() {
        std::fs::write(&file, actual).unwrap();
    }
    assert!(
        std::fs::read_to_string(&file).is_ok_and(|stored| stored == actual),
        "{path} is out of date; run the tests with BRAIN_BLESS=1"
    );
}

/// The code blocks in one language of a page of the manual.
#[track_caller]
pub fn examples(path: &str, language: &str) -> Vec<String> {
    let page = std::fs::read_to_string(repository().join(path)).unwrap();
    let blocks = regex::Regex::new(&format!("(?s)```{language}\n(.*?)```")).unwrap();
    let found: Vec<String> = blocks.captures_iter(&page).map(|block| block[1].to_owned()).collect();
    assert!(!found.is_empty(), "{path} has no {language} example");
    found
}

/// Raises this process's limit on open files as far as it may.
pub fn allow_many_descriptors() {
    use rustix::process::{Resource, getrlimit, setrlimit};
    let mut limit = getrlimit(Resource::Nofile);
    limit.current = limit.maximum.or(Some(10_240));
    let _ = setrlimit(Resource::Nofile, limit);
}
