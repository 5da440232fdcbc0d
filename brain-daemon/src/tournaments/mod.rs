//! Tournaments. Each attempt, and each question to the judge, is an ordinary run, with a keeper, crash
//! recovery and the gate. One `driver` per busy tournament does the rest, a stage at a time.

mod board;
mod create;
pub(crate) mod driver;
mod entries;
pub mod evaluator;
mod judge;
mod merge;
mod notify;
pub mod report;
mod requests;
pub mod state;
mod status;
pub mod store;
mod templates;
mod transitions;

use crate::app::App;
use crate::handler::Caller;
use crate::store::Tx;
use brain_proto::{Result, text};
use state::Tournament;

/// The id of the tournament that a caller means by `given`.
pub async fn find(app: &App, caller: &Caller, given: Option<String>) -> Result<String> {
    let room = caller.room.clone();
    app.store.read(move |view| store::find(view, &room, &given)).await
}

pub async fn load(app: &App, id: &str) -> Result<Tournament> {
    let id = id.to_owned();
    app.store.read(move |view| store::load(view, &id)).await
}

/// Loads, changes and saves a tournament in one transaction, so that concurrent requests are not
/// overwritten.
async fn update(
    app: &App,
    id: &str,
    change: impl FnOnce(&mut Tournament, &mut Tx) -> Result<()> + Send + 'static,
) -> Result<Tournament> {
    let id = id.to_owned();
    let updated = app.store.write(move |tx| {
        let mut tournament = store::load(tx, &id)?;
        let stage_before = tournament.stage;
        change(&mut tournament, tx)?;
        store::save(tx, &tournament).map(|()| (tournament, stage_before))
    });
    let (tournament, stage_before) = updated.await?;
    if tournament.stage != stage_before {
        let reason = tournament.error.as_ref().map(|error| text::headline(&error.message, 200));
        driver::span(&tournament.id)
            .in_scope(|| tracing::info!(stage = %tournament.stage, reason, "stage changed"));
    }
    Ok(tournament)
}
