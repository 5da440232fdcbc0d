//! What the dashboard reads. Nothing here changes a run, a tournament or a checkout.

mod actions;
mod changes;
mod diff;
mod logs;
mod runners;
mod search;
mod spend;

use crate::app::App;
use crate::workspace::environment;
use brain_git::{Git, SourceCheckout};
use brain_proto::{Error, Result};

/// The repository that a run or a tournament began in.
async fn repository(app: &App, id: &str, origin: &SourceCheckout) -> Result<Git> {
    if !origin.folder.is_dir() {
        return Err(Error::not_found(format!("the project {} is gone", origin.folder.display())).hint(
            "Changes are read from its repository. The demo deletes its project unless you pass `--keep`.",
        ));
    }
    origin.git(&environment::of_client(environment::kept(&app.paths.run(id))).await)
}
