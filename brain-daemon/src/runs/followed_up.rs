//! Finds whether a run's work has landed as part of a follow-up.

use super::state::Run;
use super::{reviewed, store};
use crate::app::App;
use brain_git::Git;
use brain_proto::{Result, RunId};

/// The follow-up, direct or not, that put all of this run's work where the run itself would land it.
pub async fn landed_with(app: &App, git: &Git, run: &Run) -> Result<Option<RunId>> {
    if !run.is_set_aside || run.landing.is_some() {
        return Ok(None);
    }
    let (work, root) = (reviewed::work_of(git, run).await?, run.root_run_id.clone());
    let mut carriers: Vec<RunId> = Vec::new();
    for later in app.store.read(move |view| store::with_root(view, &root)).await? {
        let Some((parent, carried)) = later.continues.as_ref().zip(later.carried.as_ref()) else { continue };
        if (*parent == run.id && carried.commit == work) || carriers.contains(parent) {
            let is_same_place =
                later.pull_request.is_none() && later.target().origin.branch == run.target().origin.branch;
            if later.has_landed_whole() && is_same_place {
                return Ok(Some(later.id));
            }
            carriers.push(later.id);
        }
    }
    Ok(None)
}
