//! Opens the database. A file that is not Brain's, or is from a newer Brain, is refused and left
//! untouched. An older database is backed up and then migrated.

use brain_proto::{Context, Error, Result};
use rusqlite::{Connection, OpenFlags};
use rusqlite_migration::{M, Migrations};
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

/// SQLite's `application_id`, which is at byte 68 of the file.
const APPLICATION_ID: [u8; 4] = *b"Brn1";

/// Once released, a migration never changes; new ones go at the end.
const MIGRATIONS: &[M] = &[
    M::up(include_str!("migrations/001_events.sql")),
    M::up(include_str!("migrations/002_coordination.sql")),
    M::up(include_str!("migrations/003_runs.sql")),
    M::up(include_str!("migrations/004_memory.sql")),
    M::up(include_str!("migrations/005_hub.sql")),
    M::up(include_str!("migrations/006_run_state.sql")),
    M::up(include_str!("migrations/007_memory_for_code.sql")),
    M::up(include_str!("migrations/008_queue.sql")),
    M::up(include_str!("migrations/009_pull_requests.sql")),
];

/// Reads the file's first bytes rather than opening it with SQLite, which would leave files beside it.
pub fn refuse_foreign(path: &Path) -> Result<()> {
    let head = |path: &Path| {
        let mut bytes = Vec::new();
        File::open(path)?.take(256 << 10).read_to_end(&mut bytes).map(|_| bytes)
    };
    let mut bytes = match head(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(()),
        Err(error) => {
            return Err(Error::invalid(format!("cannot read {}: {error}", path.display()))
                .hint("Name a database file."));
        }
        Ok(bytes) if bytes.is_empty() || bytes.get(68..72) == Some(&APPLICATION_ID) => return Ok(()),
        Ok(bytes) => bytes,
    };
    bytes.extend(head(Path::new(&format!("{}-wal", path.display()))).unwrap_or_default());
    Err(
        if bytes.starts_with(b"SQLite format 3")
            && String::from_utf8_lossy(&bytes).contains("direct_messages")
        {
            Error::invalid(format!("{} is a brain-mcp database", path.display())).hint(format!(
                "Unset BRAIN_DB_PATH, or leave out --db-path, and run `brainctl import brain-mcp {}`.",
                path.display()
            ))
        } else {
            Error::invalid(format!("{} is not a Brain database, or is damaged", path.display()))
            .hint("It was left untouched. Name another file, put a backup in its place, or move it away to start afresh.")
        },
    )
}

pub fn for_writing(path: &Path) -> Result<Connection> {
    let version = if path.exists() { stored_version(path)? } else { 0 };
    if version > MIGRATIONS.len() {
        let message = format!(
            "{} has schema {version}, from a newer Brain; this one knows {}",
            path.display(),
            MIGRATIONS.len()
        );
        return Err(Error::invalid(message).hint("It was left untouched. Upgrade Brain to open it."));
    }
    if path.is_absolute() {
        // SQLite gives the log files the same permissions.
        File::options()
            .create(true)
            .append(true)
            .mode(0o600)
            .open(path)
            .context(format_args!("open {}", path.display()))?;
    }
    let mut connection = Connection::open(path)?;
    prepare(&connection)?;
    if version == 0 {
        // Set this before enabling WAL, so that it is in the main file from the first write.
        connection.pragma_update(None, "application_id", i32::from_be_bytes(APPLICATION_ID))?;
        connection.execute_batch("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")?;
    } else if version < MIGRATIONS.len() {
        copy(&connection, &path.with_added_extension(format!("schema-{version}.backup")))?;
    }
    connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")?;
    // A checkpoint makes one write wait for the disk. With a 16 MB log, that is fewer than one
    // write in a thousand.
    connection.execute_batch("PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 20000000")?;
    Migrations::from_slice(MIGRATIONS).to_latest(&mut connection).context("migrate the database")?;
    // Overwrite deleted data, so that forgotten memories do not remain in free pages.
    connection.execute_batch("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")?;
    Ok(connection)
}

pub fn for_checkpoints(path: &Path) -> Result<Connection> {
    let connection = Connection::open(path)?;
    connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA checkpoint_fullfsync = ON")?;
    Ok(connection)
}

/// Writes a consistent copy of the database to `target`.
pub fn copy(connection: &Connection, target: &Path) -> Result<()> {
    Ok(connection.backup("main", target, None::<fn(rusqlite::backup::Progress)>)?)
}

pub fn prepare_reader(connection: &mut Connection) -> rusqlite::Result<()> {
    prepare(connection)?;
    connection.execute_batch("PRAGMA query_only = ON")
}

/// Truncates the write-ahead log. It gives up quickly if a long read blocks it, because writes are
/// held up in the meantime.
pub fn empty_log(connection: &Connection) -> Result<()> {
    connection.busy_timeout(Duration::from_millis(250))?;
    // The busy timeout does not apply while another checkpoint is running, so retry here.
    let began = std::time::Instant::now();
    let emptied = loop {
        match connection.query_one("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0)) {
            Ok(true) if began.elapsed() < Duration::from_millis(250) => {
                std::thread::sleep(Duration::from_millis(5))
            }
            outcome => break outcome.map(drop),
        }
    };
    Ok(prepare(connection).and(emptied)?)
}

fn prepare(connection: &Connection) -> rusqlite::Result<()> {
    connection.set_prepared_statement_cache_capacity(256);
    // Otherwise SQLite replans a statement whenever a bound value, such as a LIMIT, changes.
    connection.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    connection.busy_timeout(Duration::from_secs(10))?;
    connection.execute_batch("PRAGMA temp_store = MEMORY")
}

/// Reads the schema version read-only, so that a database from a newer Brain is not modified.
fn stored_version(path: &Path) -> Result<usize> {
    // A journal means that creating the file was interrupted, and only a writer can roll that back.
    if Path::new(&format!("{}-journal", path.display())).exists() {
        return Ok(0);
    }
    let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    Ok(connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_older_database_is_backed_up_and_then_migrated() {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join("brain.db");
        let mut old = Connection::open(&path).unwrap();
        Migrations::from_slice(&MIGRATIONS[..1]).to_latest(&mut old).unwrap();
        old.execute("INSERT INTO events (at, room, kind, data) VALUES (1, 'r', 'kept', '{}')", []).unwrap();
        drop(old);

        let migrated = for_writing(&path).unwrap();
        assert_eq!(
            migrated.query_row("SELECT kind FROM events", [], |row| row.get::<_, String>(0)).unwrap(),
            "kept"
        );
        assert_eq!(stored_version(&path).unwrap(), MIGRATIONS.len());
        assert_eq!(stored_version(&scratch.path().join("brain.db.schema-1.backup")).unwrap(), 1);
    }

    #[test]
    fn a_released_runs_flags_become_its_stage_and_its_gates_rows() {
        let mut connection = Connection::open_in_memory().unwrap();
        Migrations::from_slice(&MIGRATIONS[..5]).to_latest(&mut connection).unwrap();
        let states = [
            r#"{"salvaging": false, "salvaged": false, "batch": null, "gates": []}"#,
            r#"{"salvaging": false, "batch": {"at_gate": true}, "gates": [{"passed": false}]}"#,
            r#"{"salvaging": true, "batch": {"at_gate": false}}"#,
            r#"{"salvaged": true}"#,
            "{damaged",
        ];
        for (id, state) in (0..).zip(states) {
            let sql = "INSERT INTO runs (id, room, lineage, created_at, status, state) VALUES (?, '', '', 0, '', ?)";
            connection.execute(sql, (id, state)).unwrap();
        }
        Migrations::from_slice(MIGRATIONS).to_latest(&mut connection).unwrap();
        let text = |sql| connection.query_row(sql, [], |row| row.get::<_, String>(0)).unwrap();
        assert_eq!(
            text("SELECT group_concat(state ->> '$.stage' ORDER BY id) FROM runs WHERE json_valid(state)"),
            "working,gating,salvaging,salvaged"
        );
        assert_eq!(text("SELECT run || report FROM run_gates"), r#"1{"passed":false}"#);
    }

    #[test]
    fn a_newer_database_is_refused_untouched() {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join("brain.db");
        for_writing(&path).unwrap().pragma_update(None, "user_version", 999).unwrap();
        let before = std::fs::read(&path).unwrap();
        assert!(for_writing(&path).unwrap_err().message.contains("newer Brain"));
        assert_eq!(std::fs::read(&path).unwrap(), before);
    }
}
