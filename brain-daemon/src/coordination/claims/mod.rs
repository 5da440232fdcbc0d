//! Claims on files and other resources.
//!
//! Two claims conflict if they have different holders, the same room and scope, and some file
//! matches both. Candidates are found through an index on each claim's stem: its leading path
//! components without wildcards.

mod resource;
#[cfg(test)]
mod tests;

pub use brain_support::glob::stem;
pub use resource::{Checkout, tidy};

use super::messages;
use crate::handler::limits::{self, check_count, check_label, given};
use crate::handler::{Blocked, Caller, Kind, Read, Wait, WaitAttempt, Write};
use crate::store::{Cost, Tx, View};
use brain_proto::ops::{Claim, Claimed, Claims, HeldClaim, Release, Released};
use brain_proto::{Error, Result, Timestamp};
use brain_support::glob::{Pattern, has_wildcard};
use rusqlite::Row;
use serde_json::json;

/// The default TTL for a caller whose exit Brain cannot detect, such as a plain HTTP client.
const DEFAULT_TTL_SECONDS: f64 = 600.0;
const MAX_TTL_SECONDS: f64 = 10.0 * 365.0 * 86_400.0;
const MAX_RESOURCES: usize = 1000;
/// Limited because comparing two globs takes time proportional to the product of their lengths.
const MAX_GLOB_BYTES: usize = 512;
const SELECT: &str =
    "SELECT resource, owner_id, owner_name, room, nullif(scope, ''), expires_at, claimed_at FROM claims";
/// Selects the claims that are still held. Its first parameter is the current time.
const HELD: &str = "released_at IS NULL AND (expires_at IS NULL OR expires_at > ?1)";

/// A claim that is or was held.
#[derive(Debug, Clone)]
pub struct Held {
    pub agent_id: String,
    pub agent_name: String,
    pub resource: String,
    /// Released or expired.
    pub released: bool,
}

/// Whether a claim or file scope includes `path`, which is relative to the project's root.
pub fn covers(resource: &str, path: &str) -> bool {
    Pattern::new(&tidy(resource)).matches(&tidy(path))
}

/// Whether two file scopes share a file. This does not read the disk, so a name without a dot is
/// tried both as a file and as a folder.
pub fn overlap(a: &str, b: &str) -> bool {
    let spellings = |scope: &str| {
        // As in `covers`, a leading slash anchors a scope at the project's root.
        let scope = tidy(&format!("./{}", scope.trim()));
        let name = scope.rsplit('/').next().unwrap_or_default();
        let folder =
            (!name.is_empty() && !name.contains('.') && !has_wildcard(name)).then(|| format!("{scope}/"));
        folder.into_iter().chain([scope]).collect::<Vec<_>>()
    };
    let (a, b) = (spellings(a), spellings(b));
    a.iter().any(|a| b.iter().any(|b| Pattern::new(a).overlaps(&Pattern::new(b))))
}

/// Every claim that was held at some time since `since`, newest first.
pub fn ever_held(view: &View, room: &str, scope: &str, since: Timestamp) -> Result<Vec<Held>> {
    let sql = format!(
        "SELECT owner_id, owner_name, resource, NOT ({HELD}) FROM claims WHERE room = ?2 AND scope = ?3
         AND coalesce(released_at, ?4) >= ?4 AND coalesce(expires_at, ?4) >= ?4 ORDER BY claimed_at DESC, 4"
    );
    view.all(&sql, (view.now, room, scope, since), record!(Held { agent_id, agent_name, resource, released }))
}

pub(super) fn held_by(view: &View, agent_id: &str, limit: u32) -> Result<Vec<String>> {
    let sql = format!("SELECT resource FROM claims WHERE {HELD} AND owner_id = ?2 LIMIT ?3");
    view.column(&sql, (view.now, agent_id, limit))
}

/// Releases all of an agent's claims, and returns their resources.
pub fn release_all(tx: &mut Tx, agent_id: &str) -> Result<Vec<String>> {
    let held = tx.all(&format!("{SELECT} WHERE {HELD} AND owner_id = ?2"), (tx.now, agent_id), claim)?;
    end(tx, &held)?;
    Ok(held.into_iter().map(|claim| claim.resource).collect())
}

/// The topic notified when a claim in the room is released or its TTL changes.
pub(super) fn topic(room: &str) -> String {
    format!("claims:{room}")
}

fn claim(row: &Row) -> rusqlite::Result<HeldClaim> {
    record!(HeldClaim { resource, owner_id, owner_name, room, run, expires_at, claimed_at })(row)
}

fn end(tx: &mut Tx, claims: &[HeldClaim]) -> Result<()> {
    for held in claims {
        tx.execute(
            "UPDATE claims SET released_at = ? WHERE room = ? AND scope = ? AND resource = ? AND owner_id = ?",
            (tx.now, &held.room, held.run.as_deref().unwrap_or_default(), &held.resource, &held.owner_id),
        )?;
    }
    let Some(first) = claims.first() else { return Ok(()) };
    tx.wake(topic(&first.room));
    let data = json!({ "resource": first.resource, "count": claims.len(), "owner": first.owner_name, "run": first.run });
    tx.emit(&first.room, "claim.released", data)
}

/// The resources that a request names, normalised and without duplicates.
fn named(caller: &Caller, one: &Option<String>, several: &[String]) -> Result<Vec<String>> {
    check_count("resources", several.len(), MAX_RESOURCES)?;
    let checkout = Checkout::of(caller);
    let mut resources = Vec::new();
    for resource in given(one).into_iter().chain(several.iter().map(String::as_str)) {
        check_label("resource", resource)?;
        let resource = checkout.normalise(resource);
        if has_wildcard(&resource) {
            Error::check_size("resource", &resource, MAX_GLOB_BYTES)?;
        }
        if !resources.contains(&resource) {
            resources.push(resource);
        }
    }
    if resources.is_empty() {
        return Err(Error::invalid("`resource` is missing").hint(
            "Give `resource`: a file, a folder, a glob or a name. For several give `resources`: [string].",
        ));
    }
    Ok(resources)
}

/// Someone else's claim that overlaps `resource`.
fn find_conflict(view: &View, caller: &Caller, resource: &str) -> Result<Option<HeldClaim>> {
    let stem = stem(resource);
    // `0` is the character after `/`, so this range covers every stem that starts with ours.
    let past = stem.strip_suffix('/').map_or(char::MAX.to_string(), |folder| format!("{folder}0"));
    let above = [0].into_iter().chain(stem.match_indices('/').map(|(slash, _)| slash + 1));
    let above = above.map(|end| &stem[..end]).filter(|ancestor| *ancestor != stem);
    let sql = format!(
        "{SELECT} INDEXED BY claims_by_stem
         WHERE {HELD} AND room = ?2 AND scope = ?3 AND stem BETWEEN ?4 AND ?5 AND owner_id <> ?6"
    );
    let mut statement = view.connection.prepare_cached(&sql)?;
    let mut wanted = None;
    for (from, to) in above.map(|ancestor| (ancestor, ancestor)).chain([(stem.as_str(), past.as_str())]) {
        for held in
            statement.query_map((view.now, &caller.room, &caller.scope, from, to, &caller.id), claim)?
        {
            let held = held?;
            if wanted.get_or_insert_with(|| Pattern::new(resource)).overlaps(&Pattern::new(&held.resource)) {
                return Ok(Some(held));
            }
        }
    }
    Ok(None)
}

fn expiry(view: &View, caller: &Caller, ttl: Option<f64>) -> Result<Option<Timestamp>> {
    let seconds = match ttl {
        Some(ttl) if ttl < 0.0 => {
            return Err(Error::invalid("`ttl` is negative").hint("Give seconds, or leave it out."));
        }
        Some(ttl) if ttl > 0.0 => Some(ttl.min(MAX_TTL_SECONDS)),
        _ => {
            let sql = "SELECT NOT gone AND kind <> 'person' AND (kind = 'spawned' OR pid IS NOT NULL) FROM agents WHERE id = ?";
            (view.value(sql, [&caller.id])? != Some(true)).then_some(DEFAULT_TTL_SECONDS)
        }
    };
    Ok(seconds.map(|seconds| view.now.plus_seconds(seconds)))
}

impl Wait for Claim {
    const COST: Cost = Cost::Brief;

    fn wait_seconds(&self) -> Option<f64> {
        self.wait_seconds
    }

    fn attempt(&self, tx: &mut Tx, caller: &Caller) -> Result<WaitAttempt<Claimed>> {
        let resources = named(caller, &self.resource, &self.resources)?;
        let expires_at = expiry(tx, caller, self.ttl)?;
        for resource in &resources {
            if let Some(held) = find_conflict(tx, caller, resource)? {
                let reply = Claimed {
                    resource: resource.clone(),
                    owner: Some(held.owner_name),
                    held: Some(held.resource),
                    expires_at: held.expires_at,
                    ..Claimed::default()
                };
                let blocked = Some(Blocked { topic: topic(&caller.room), until: held.expires_at });
                return Ok(WaitAttempt { reply, blocked });
            }
        }
        for resource in &resources {
            tx.execute(
                "INSERT INTO claims (room, scope, resource, owner_id, owner_name, stem, claimed_at, expires_at)
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO UPDATE
                 SET owner_name = ?5, claimed_at = ?7, expires_at = ?8, released_at = NULL",
                (&caller.room, &caller.scope, resource, &caller.id, &caller.name, stem(resource), tx.now, expires_at),
            )?;
        }
        if self.ttl.is_some() {
            tx.wake(topic(&caller.room));
        }
        let resource = resources[0].clone();
        let data = json!({ "resource": resource, "count": resources.len(), "owner": caller.name, "run": caller.run });
        tx.emit(&caller.room, "claim.granted", data)?;
        let resources = if resources.len() > 1 { resources } else { Vec::new() };
        Ok(WaitAttempt::done(Claimed {
            claimed: true,
            resource,
            resources,
            expires_at,
            ..Claimed::default()
        }))
    }
}

/// The held claims on exactly `resource`, in one scope or in all. A trailing slash is ignored,
/// since the folder may have been created or removed after it was claimed.
fn held_exactly(view: &View, room: &str, scope: Option<&str>, resource: &str) -> Result<Vec<HeldClaim>> {
    let in_scope = if scope.is_some() { "scope = ?3" } else { "?3 IS NULL" };
    let sql = format!(
        "{SELECT} INDEXED BY claims_by_stem
         WHERE {HELD} AND room = ?2 AND {in_scope} AND stem = ?4 AND rtrim(resource, '/') = rtrim(?5, '/')"
    );
    view.all(&sql, (view.now, room, scope, stem(resource), resource), claim)
}

impl Write for Release {
    const COST: Cost = Cost::Brief;

    fn run(self, tx: &mut Tx, caller: &Caller) -> Result<Released> {
        if self.force && caller.kind != Kind::Person {
            return Err(Error::forbidden("only the user may force a release")
                .hint("Ask the holder by `dm`, or claim with `wait_seconds`."));
        }
        if self.all && given(&self.resource).is_none() && self.resources.is_empty() {
            let resources = release_all(tx, &caller.id)?;
            return Ok(Released { released: !resources.is_empty(), resource: None, resources, owner: None });
        }
        let asked = named(caller, &self.resource, &self.resources)?;
        let scope = if self.force { given(&self.run) } else { Some(caller.scope.as_str()) };
        let mut ending = Vec::new();
        let mut owner = None;
        for resource in &asked {
            for held in held_exactly(tx, &caller.room, scope, resource)? {
                if held.owner_id != caller.id {
                    owner = Some(held.owner_name.clone());
                    if !self.force {
                        continue;
                    }
                    let text = format!("The user released your claim on {}.", held.resource);
                    messages::notify(tx, &held.owner_id, &text)?;
                }
                ending.push(held);
            }
        }
        end(tx, &ending)?;
        let released = !ending.is_empty();
        let resources =
            if asked.len() > 1 { ending.into_iter().map(|held| held.resource).collect() } else { Vec::new() };
        Ok(Released { released, resource: asked.into_iter().next(), resources, owner })
    }
}

impl Read for Claims {
    fn run(self, view: &View, caller: &Caller) -> Result<Vec<HeldClaim>> {
        let now = view.now;
        let rows = limits::rows(self.limit, 1000);
        let sql = |condition| {
            format!(
                "{SELECT} INDEXED BY claims_by_stem WHERE {HELD} AND {condition} ORDER BY scope, stem LIMIT ?2"
            )
        };
        if caller.kind == Kind::Spawned {
            return view.all(
                &sql("room = ?3 AND scope = ?4"),
                (now, rows, &caller.room, &caller.scope),
                claim,
            );
        }
        let mut held = view.all(&sql("room = ?3"), (now, rows, &caller.room), claim)?;
        if !self.current_room {
            held.extend(view.all(
                &sql("room <> ?3"),
                (now, rows - held.len() as u32, &caller.room),
                claim,
            )?);
        }
        Ok(held)
    }
}
