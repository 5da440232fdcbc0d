//! Loads and saves runs.

use super::state::{Goal, Run};
use crate::agents;
use crate::coordination::departure;
use crate::handler::{Caller, Kind};
use crate::store::{Json, Tx, View};
use brain_proto::Room;
use brain_proto::RunId;
use brain_proto::ops::AgentStatus;
use brain_proto::ops::RunStatus;
use brain_proto::tools::Toolset;
use brain_proto::{Error, Result, Timestamp, text};
use brain_runners::{Runner, Usage};
use rusqlite::Row;
use serde_json::json;

/// The topic that is notified when a run is saved. Progress notes do not notify it.
pub fn topic(id: &RunId) -> String {
    format!("run-saved:{id}")
}

/// The topic that is notified when a run is saved that has ended or has not started.
pub const AT_REST: &str = "run-at-rest";

pub fn save(tx: &mut Tx, run: &Run) -> Result<()> {
    tx.execute(
        "INSERT INTO runs (id, room, lineage, tournament, created_at, status, ended_at, state)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
         ON CONFLICT DO UPDATE SET status = ?6, ended_at = ?7, state = ?8",
        (
            &run.id,
            &run.room,
            &run.root_run_id,
            &run.tournament,
            run.started_at,
            run.status(),
            run.ended_at,
            Json(run),
        ),
    )?;
    let stored_gates: u32 = tx.value("SELECT count(*) FROM run_gates WHERE run = ?", [&run.id])?.unwrap_or(0);
    for (number, gate) in (0u32..).zip(&run.gates).skip(stored_gates as usize) {
        tx.execute(
            "INSERT INTO run_gates (run, number, report) VALUES (?, ?, ?)",
            (&run.id, number, Json(gate)),
        )?;
    }
    if run.has_ended() {
        tx.execute("DELETE FROM run_progress WHERE run = ?", [&run.id])?;
    }
    save_spend(tx, &run.id, run.spent())?;
    tx.wake(topic(&run.id));
    if run.has_ended() || run.is_unstarted() {
        tx.wake(AT_REST.to_owned());
    }
    tx.emit(&run.room, "run.changed", json!({ "id": run.id, "status": run.status() }))
}

/// The latest report of one running attempt.
pub struct ProgressRow {
    pub member: u32,
    pub attempt: u32,
    pub note: Option<String>,
    pub usage: Usage,
}

/// Stores progress without touching the run's own row. `spent` is the run's new total.
pub fn save_progress(tx: &mut Tx, id: &RunId, room: &Room, rows: &[ProgressRow], spent: Usage) -> Result<()> {
    for row in rows {
        let (tokens, cost_usd, unpriced_tokens) = usage_columns(row.usage);
        tx.execute(
            "REPLACE INTO run_progress (run, member, attempt, note, tokens, cost_usd, unpriced_tokens)
            VALUES (?, ?, ?, ?, ?, ?, ?)",
            (id, row.member, row.attempt, &row.note, tokens, cost_usd, unpriced_tokens),
        )?;
    }
    save_spend(tx, id, spent)?;
    tx.emit(room, "run.changed", json!({ "id": id, "status": RunStatus::Running }))
}

fn save_spend(tx: &mut Tx, id: &RunId, spent: Usage) -> Result<()> {
    let (tokens, cost_usd, unpriced_tokens) = usage_columns(spent);
    let sql = "REPLACE INTO run_spend (run, tokens, cost_usd, unpriced_tokens) VALUES (?, ?, ?, ?)";
    tx.execute(sql, (id, tokens, cost_usd, unpriced_tokens)).map(drop)
}

fn usage_columns(usage: Usage) -> (Option<i64>, Option<f64>, i64) {
    (usage.tokens.map(|tokens| tokens as i64), usage.cost_usd, usage.unpriced_tokens as i64)
}

/// Reads the columns `tokens`, `cost_usd` and `unpriced_tokens`.
fn read_usage(row: &Row) -> rusqlite::Result<Usage> {
    let count = |column: &str| row.get(column).map(|tokens: Option<i64>| tokens.map(|tokens| tokens as u64));
    let unpriced_tokens = count("unpriced_tokens")?.unwrap_or(0);
    Ok(Usage { tokens: count("tokens")?, cost_usd: row.get("cost_usd")?, unpriced_tokens })
}

/// Inserts the agents from index `first` on into the `agents` table, so that peers can message them
/// before they start.
pub fn enrol(tx: &mut Tx, run: &Run, first: usize) -> Result<()> {
    for member in run.members.iter().skip(first) {
        if agents::presence(tx, &member.id)?.is_some() {
            continue;
        }
        let agent = Caller {
            id: member.id.clone(),
            name: member.name.clone(),
            room: run.room.clone(),
            run: run.id.clone(),
            scope: run.scope().to_owned(),
            kind: Kind::Spawned,
            toolset: toolset(run, &member.runner, member.read_only),
            cwd: run.origin.folder.clone(),
            session: None,
        };
        agents::insert(tx, &agent, None)?;
        let status = if member.is_resting() { AgentStatus::Done } else { AgentStatus::Queued };
        departure::mark_gone(tx, &member.id, Some(status))?;
    }
    Ok(())
}

/// Makes the `agents` table match a run whose plan has changed before its agents started.
pub fn enrol_again(tx: &mut Tx, run: &Run) -> Result<()> {
    let ids = Json(run.members.iter().map(|member| &member.id).collect::<Vec<_>>());
    let sql = "DELETE FROM agents WHERE run = ? AND run <> '' AND id NOT IN (SELECT value FROM json_each(?))";
    tx.execute(sql, (&run.id, ids))?;
    enrol(tx, run, 0)
}

/// Takes a run that has ended off the user's list, without changing how it ended.
pub fn set_aside(tx: &mut Tx, id: &RunId) -> Result<()> {
    let mut run = load(tx, id)?;
    if run.stopped_for_person && run.status() == RunStatus::Paused {
        run.replace_hint("It has been followed up. `brainctl todo` lists what waits for you now.".into());
    }
    if run.has_ended() { save(tx, &Run { is_set_aside: true, ..run }) } else { Ok(()) }
}

/// The full toolset can start programs, so only an agent that already has a shell gets it. Tournament
/// entries get no tools that show their rivals.
pub fn toolset(run: &Run, runner: &Runner, read_only: bool) -> Toolset {
    let has_shell = run.settings.yolo || matches!(runner, Runner::Command(_));
    match run.tournament {
        Some(_) => Toolset::Entrant,
        None if has_shell && !read_only => Toolset::Full,
        None => Toolset::Worker,
    }
}

pub fn load(view: &View, id: &RunId) -> Result<Run> {
    let found = view.value::<Json<Run>>("SELECT state FROM runs WHERE id = ?", [id])?;
    let Json(mut run) = found.ok_or_else(|| unknown(id))?;
    let gates = view.column("SELECT report FROM run_gates WHERE run = ? ORDER BY number", [id])?;
    run.gates = gates.into_iter().map(|Json(gate)| gate).collect();
    load_progress(view, &mut run)?;
    Ok(run)
}

/// Stands for a run whose state cannot be loaded. Nothing shows that it landed, so it counts as failed.
pub fn unreadable(view: &View, id: &RunId) -> Run {
    let task = "Its record is damaged; `brainctl show` says how".into();
    let mut run = Run { id: id.clone(), task, ended_at: Some(view.now), ..Run::default() };
    run.end(RunStatus::Failed, None);
    run
}

fn load_progress(view: &View, run: &mut Run) -> Result<()> {
    let sql =
        "SELECT member, attempt, note, tokens, cost_usd, unpriced_tokens FROM run_progress WHERE run = ?";
    let read = |row: &Row| {
        Ok(ProgressRow {
            member: row.get(0)?,
            attempt: row.get(1)?,
            note: row.get(2)?,
            usage: read_usage(row)?,
        })
    };
    for row in view.all(sql, [&run.id], read)? {
        // The row of a finished attempt is stale: its usage is already in the agent's total.
        if let Some(member) = run.members.get_mut(row.member as usize)
            && member.is_running()
            && member.attempts.len() == row.attempt as usize
        {
            member.progress = row.note;
            member.usage_current = row.usage;
        }
    }
    Ok(())
}

/// The newest runs outside tournaments, without their gate reports.
pub fn list(view: &View, room: Option<&Room>, limit: u32) -> Result<Vec<Run>> {
    let sql = "SELECT state FROM runs WHERE (?1 IS NULL OR room = ?1) AND tournament IS NULL ORDER BY created_at DESC LIMIT ?2";
    // One damaged row must not hide the others; `show` says what is wrong with it.
    let rows = view.all(sql, (room, limit), |row| Ok(row.get(0).ok().map(|Json(run)| run)))?;
    let mut runs: Vec<Run> = rows.into_iter().flatten().collect();
    runs.iter_mut().try_for_each(|run| load_progress(view, run))?;
    Ok(runs)
}

/// The runs of all rooms that may wait for a person, without their gate reports.
pub fn not_settled(view: &View) -> Result<Vec<Run>> {
    let sql = "SELECT state FROM runs WHERE tournament IS NULL AND json_valid(state) AND CASE status
                 WHEN 'cancelled' THEN false
                 WHEN 'passed' THEN state ->> '$.ending.trouble' IS NOT NULL
                 WHEN 'failed' THEN json_array_length(state, '$.questions') > 0
                 ELSE true END";
    let rows = view.all(sql, [], |row| Ok(row.get::<_, Json<Run>>(0).ok()))?;
    Ok(rows.into_iter().flatten().map(|Json(run)| run).filter(|run| !run.is_set_aside).collect())
}

/// Ends a live run whose state cannot be loaded.
pub fn end_unreadable(tx: &mut Tx, id: &RunId) -> Result<()> {
    tx.execute("UPDATE runs SET status = ?, ended_at = ? WHERE id = ?", (RunStatus::Failed, tx.now, id))?;
    tx.wake(topic(id));
    tx.wake(AT_REST.to_owned());
    departure::retire_run(tx, id)
}

/// Finds a run by its id, a unique part of its id, its branch, or `last`.
pub fn find(view: &View, room: &Room, given: &str) -> Result<Run> {
    let given = given.trim();
    let given = match given.strip_prefix("brain/").or(given.strip_prefix("brain-")) {
        Some(branch) => branch.split('.').next().unwrap_or(branch),
        None => given,
    };
    let ids: Vec<RunId> = match given {
        _ if means_last(given) => view.column(
            "SELECT id FROM runs WHERE room = ? AND tournament IS NULL ORDER BY created_at DESC LIMIT 1",
            [room],
        )?,
        "" => Vec::new(),
        _ if view.value::<bool>("SELECT 1 FROM runs WHERE id = ?", [given])?.is_some() => {
            vec![given.into()]
        }
        _ => view.column(
            "SELECT id FROM runs WHERE room = ? AND instr(id, ?) ORDER BY created_at DESC LIMIT 6",
            (room, given),
        )?,
    };
    match &ids[..] {
        [id] => load(view, id),
        [] if means_last(given) => {
            Err(Error::not_found("this project has no runs yet")
                .hint("Start one: brainctl run \"what to do\"."))
        }
        [] => Err(unknown(given)),
        _ => Err(Error::invalid(format!("several runs match `{given}`"))
            .hint(format!("Use one of: {}.", text::list(&ids, 5)))),
    }
}

/// Like [`find`], but `last` skips finished dry runs unless there is no other run.
pub fn find_work(view: &View, room: &Room, given: &str) -> Result<Run> {
    let found = find(view, room, given)?;
    if !means_last(given) || found.goal != Goal::Plan {
        return Ok(found);
    }
    let sql = "SELECT id FROM runs WHERE room = ? AND tournament IS NULL
               AND (status <> ? OR iif(json_valid(state), state ->> '$.goal', NULL) IS NOT 'plan')
               ORDER BY created_at DESC LIMIT 1";
    view.value(sql, (room, RunStatus::Passed))?.map_or(Ok(found), |id| load(view, &id))
}

fn means_last(given: &str) -> bool {
    matches!(given.trim(), "last" | "latest")
}

fn unknown(given: &str) -> Error {
    Error::not_found(format!("there is no run `{}`", text::clip(given, 80)))
        .hint("`brainctl runs` lists them.")
}

pub fn has_ended(view: &View, id: &RunId) -> Result<bool> {
    view.value("SELECT ended_at IS NOT NULL FROM runs WHERE id = ?", [id])?.ok_or_else(|| unknown(id))
}

/// In SQL, that a row of `runs` has started and not ended. A task that waits in the queue has not started.
pub const IS_LIVE: &str =
    "(ended_at IS NULL AND iif(json_valid(state), state ->> '$.stage', NULL) IS NOT 'queued')";

pub fn live(view: &View) -> Result<Vec<RunId>> {
    view.column(&format!("SELECT id FROM runs WHERE {IS_LIVE}"), [])
}

/// How many of a room's queued tasks are in progress, or wait for no other task.
pub fn count_landing_soon(view: &View, room: &Room) -> Result<usize> {
    let sql = "SELECT count(*) FROM runs WHERE room = ? AND ended_at IS NULL AND json_valid(state)
               AND state ->> '$.queued' IS NOT NULL
               AND (state ->> '$.stage' <> 'queued' OR json_array_length(state, '$.queued.after') = 0)";
    Ok(view.value::<u32>(sql, [room])?.unwrap_or(0) as usize)
}

pub fn live_in_tournament(view: &View, tournament: &str) -> Result<Vec<RunId>> {
    view.column("SELECT id FROM runs WHERE ended_at IS NULL AND tournament = ?", [tournament])
}

/// A run and all its follow-ups, oldest first, without any whose row is damaged.
pub fn with_root(view: &View, root_run_id: &RunId) -> Result<Vec<Run>> {
    let sql = "SELECT state FROM runs WHERE lineage = ? ORDER BY created_at";
    let rows = view.all(sql, [root_run_id], |row| Ok(row.get::<_, Json<Run>>(0).ok()))?;
    rows.into_iter().flatten().map(|Json(run)| load(view, &run.id)).collect()
}

/// The first runs of the chains of follow-ups in which some run ended before `cutoff`, in order of id.
pub fn roots_ended_before(view: &View, cutoff: Timestamp) -> Result<Vec<RunId>> {
    view.column("SELECT DISTINCT lineage FROM runs WHERE ended_at < ? ORDER BY lineage", [cutoff])
}

/// The ids of a run and its follow-ups, the oldest first.
pub fn ids_with_root(view: &View, root: &RunId) -> Result<Vec<RunId>> {
    view.column("SELECT id FROM runs WHERE lineage = ? ORDER BY created_at", [root])
}

/// Another live run that uses the same worktrees.
pub fn live_relative(view: &View, run: &Run) -> Result<Option<RunId>> {
    view.value(
        "SELECT id FROM runs WHERE ended_at IS NULL AND lineage = ? AND id <> ?",
        (&run.root_run_id, &run.id),
    )
}

pub fn refuse_live_relative(view: &View, run: &Run) -> Result<()> {
    let Some(other) = live_relative(view, run)? else { return Ok(()) };
    Err(Error::conflict(format!("run {other} is using the same agents"))
        .hint("Wait for it to end, or cancel it."))
}

/// The total spend of all other runs that were live at any time after `since`.
pub fn spent_by_others(view: &View, except: &RunId, since: Timestamp) -> Result<Usage> {
    let sql =
        "SELECT sum(tokens) AS tokens, sum(cost_usd) AS cost_usd, sum(unpriced_tokens) AS unpriced_tokens
        FROM runs JOIN run_spend ON run = id
               WHERE id <> ? AND (ended_at IS NULL OR ended_at > ?)";
    Ok(view.one(sql, (except, since), read_usage)?.unwrap_or_default())
}

pub fn spent_by_tournament(view: &View, tournament: &str) -> Result<Usage> {
    let sql =
        "SELECT sum(tokens) AS tokens, sum(cost_usd) AS cost_usd, sum(unpriced_tokens) AS unpriced_tokens
        FROM runs JOIN run_spend ON run = id
               WHERE tournament = ?";
    Ok(view.one(sql, [tournament], read_usage)?.unwrap_or_default())
}

pub fn count_by_status(view: &View) -> Result<Vec<(String, i64)>> {
    view.all("SELECT status, count(*) FROM runs GROUP BY status", [], |row| row.try_into())
}
