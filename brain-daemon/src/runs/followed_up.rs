//! Finds whether a run's work has landed as part of a follow-up.

use super::state::Run;
use super::store;
use crate::app::App;
use brain_proto::{Result, RunId};

/// The follow-up, direct or not, that took this run's work with it when it landed.
pub async fn landed_with(app: &App, run: &Run) -> Result<Option<RunId>> {
    if !run.is_set_aside || run.landing.is_some() {
        return Ok(None);
    }
    let root = run.root_run_id.clone();
    let mut carriers = vec![run.id.clone()];
    for later in app.store.read(move |view| store::with_root(view, &root)).await? {
        if later.carries_earlier_work() && later.continues.as_ref().is_some_and(|id| carriers.contains(id)) {
            if later.has_landed_whole() {
                return Ok(Some(later.id));
            }
            carriers.push(later.id);
        }
    }
    Ok(None)
}
