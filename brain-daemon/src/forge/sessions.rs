//! The token and the environment with which each pull request is followed. They outlive their run, so
//! they are kept in memory only, and a restart loses them.

use super::{Record, Remote};
use crate::app::App;
use crate::workspace::environment;
use brain_forge::{Address, Forge, Token, token};
use brain_proto::{Environment, Error, Result, RunId};
use brain_support::lock;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Mutex;

#[derive(Clone)]
pub struct Session {
    pub remote: Remote,
    /// For the agents of later rounds.
    pub env: Environment,
}

#[derive(Default)]
pub struct Forges {
    /// One for each API and token, since those share a rate limit.
    clients: Mutex<Vec<Forge>>,
    /// By the run that opened the pull request.
    sessions: Mutex<HashMap<RunId, Session>>,
}

impl Forges {
    pub(super) fn client(&self, address: Address, token: Token) -> Result<Forge> {
        let mut clients = lock(&self.clients);
        let mut own = clients.iter().filter(|client| *client.token() == token);
        if let Some(known) = own.find_map(|client| client.for_repository(&address)) {
            return Ok(known);
        }
        clients.retain(|client| client.is_shared() || !client.paused_for().is_zero());
        let client = Forge::new(address, token)?;
        clients.push(client.clone());
        Ok(client)
    }
}

impl Session {
    /// Fails unless `env` leads to the repository that has the pull request.
    pub async fn open(app: &App, record: &Record, env: Environment) -> Result<Session> {
        let remote = Remote::find(app, &record.checkout, &record.settings, &env).await?;
        record.check_address(&remote.forge.address)?;
        Ok(Session { remote, env })
    }

    fn fingerprint(&self) -> String {
        token::fingerprint(self.remote.forge.token(), &self.env)
    }
}

pub fn keep(app: &App, id: &RunId, session: Session) {
    if let Err(error) = brain_proto::files::write_json(&fingerprint_file(app, id), &session.fingerprint()) {
        tracing::warn!("pull request of run {id}: {error}");
    }
    lock(&app.forges.sessions).insert(id.clone(), session);
}

pub fn forget(app: &App, id: &RunId) {
    lock(&app.forges.sessions).remove(id);
}

/// After a restart the daemon's own environment stands in, but only if it has the same token and the
/// same model keys. Any other token could be meant for another host.
pub async fn find(app: &App, record: &Record) -> Result<Session> {
    if let Some(session) = lock(&app.forges.sessions).get(&record.run) {
        return Ok(session.clone());
    }
    let expected = brain_proto::files::read_json::<String>(&fingerprint_file(app, &record.run)).ok();
    match Session::open(app, record, environment::of_client(None).await).await {
        Ok(session) if Some(session.fingerprint()) == expected => {
            Ok(lock(&app.forges.sessions).entry(record.run.clone()).or_insert(session).clone())
        }
        _ => Err(Error::invalid("the run's environment and token went with the daemon that held them")
            .hint("Supply them again from a shell that has them.")),
    }
}

fn fingerprint_file(app: &App, id: &RunId) -> PathBuf {
    app.paths.run(id).join("environment-fingerprint.json")
}
