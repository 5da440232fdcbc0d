CREATE TABLE agents (
    id         TEXT PRIMARY KEY,
    room       TEXT NOT NULL,
    -- The run that started it; empty for an outside agent.
    run        TEXT NOT NULL DEFAULT '',
    -- Whose claims and contracts it shares: its run if that has worktrees, else empty for the room.
    scope      TEXT NOT NULL DEFAULT '',
    name       TEXT NOT NULL,
    kind       TEXT NOT NULL,
    toolset    TEXT NOT NULL DEFAULT 'full',
    status     TEXT NOT NULL DEFAULT 'idle',
    progress   TEXT,
    -- Its newest shim, while it has one.
    pid        INTEGER,
    cwd        TEXT,
    gone       INTEGER NOT NULL DEFAULT 0,
    -- Its run has ended, so nothing will start it again.
    retired    INTEGER NOT NULL DEFAULT 0,
    -- The agent whose checkpoints and ledger it carries on.
    predecessor TEXT,
    -- Calls to `control`, which saves a checkpoint every so many.
    control_calls INTEGER NOT NULL DEFAULT 0,
    created_at INTEGER NOT NULL,
    last_seen  INTEGER NOT NULL,
    -- An agent whose end Brain would notice is present until then; any other for five minutes,
    -- rounded up to ten seconds so that `head_counts` has few rows.
    present_until INTEGER GENERATED ALWAYS AS (CASE
        WHEN gone OR retired OR kind = 'person' THEN 0
        WHEN kind = 'spawned' OR pid IS NOT NULL THEN 9223372036854775807
        ELSE (last_seen / 10000 + 31) * 10000 END) STORED,
    UNIQUE (room, name, run)
) STRICT, WITHOUT ROWID;
CREATE INDEX agents_present ON agents (present_until, room);
CREATE INDEX agents_by_name ON agents (name, present_until);
CREATE INDEX agents_by_run ON agents (run) WHERE run <> '';

-- How many agents share each `present_until`, so that counting those present does not visit each.
CREATE TABLE head_counts (
    present_until INTEGER NOT NULL,
    room          TEXT NOT NULL,
    agents        INTEGER NOT NULL,
    PRIMARY KEY (present_until, room)
) STRICT, WITHOUT ROWID;
CREATE TRIGGER agent_added AFTER INSERT ON agents BEGIN
    INSERT INTO head_counts VALUES (new.present_until, new.room, 1) ON CONFLICT DO UPDATE SET agents = agents + 1;
END;
CREATE TRIGGER agent_moved AFTER UPDATE ON agents WHEN new.present_until <> old.present_until BEGIN
    INSERT INTO head_counts VALUES (new.present_until, new.room, 1) ON CONFLICT DO UPDATE SET agents = agents + 1;
    UPDATE head_counts SET agents = agents - 1 WHERE present_until = old.present_until AND room = old.room;
END;
CREATE TRIGGER agent_removed AFTER DELETE ON agents BEGIN
    UPDATE head_counts SET agents = agents - 1 WHERE present_until = old.present_until AND room = old.room;
END;
CREATE TRIGGER head_count_emptied AFTER UPDATE ON head_counts WHEN new.agents = 0 BEGIN
    DELETE FROM head_counts WHERE present_until = new.present_until AND room = new.room;
END;

-- One row for each shim that speaks for an agent. An outside agent is gone when its last one ends.
CREATE TABLE sessions (
    token    TEXT PRIMARY KEY,
    agent_id TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE
) STRICT, WITHOUT ROWID;
CREATE INDEX sessions_by_agent ON sessions (agent_id);

-- Ids are cursors that agents keep, so none is used twice, even after `clear`.
CREATE TABLE messages (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    room        TEXT NOT NULL,
    channel     TEXT NOT NULL,
    sender_id   TEXT NOT NULL,
    sender_name TEXT NOT NULL,
    reply_to    INTEGER,
    created_at  INTEGER NOT NULL,
    content     TEXT NOT NULL
) STRICT;
CREATE INDEX messages_by_channel ON messages (room, channel);
CREATE INDEX messages_by_parent ON messages (reply_to) WHERE reply_to IS NOT NULL;

CREATE TABLE direct_messages (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    -- The recipient's.
    room       TEXT NOT NULL,
    from_id    TEXT NOT NULL,
    from_name  TEXT NOT NULL,
    to_id      TEXT NOT NULL,
    to_name    TEXT NOT NULL,
    state      TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    content    TEXT NOT NULL
) STRICT;
CREATE INDEX direct_messages_by_room ON direct_messages (room);
CREATE INDEX direct_messages_by_sender ON direct_messages (from_id);
CREATE INDEX direct_messages_by_recipient ON direct_messages (to_id);
CREATE INDEX direct_messages_unread ON direct_messages (to_id) WHERE state = 'unread';

-- A released claim stays for a while, because it still says who worked on a file.
CREATE TABLE claims (
    room        TEXT NOT NULL,
    scope       TEXT NOT NULL,
    resource    TEXT NOT NULL,
    owner_id    TEXT NOT NULL,
    owner_name  TEXT NOT NULL,
    -- The leading parts that hold no wildcard, each ending in a slash. Two claims can overlap only
    -- if one's stem starts with the other's.
    stem        TEXT NOT NULL,
    claimed_at  INTEGER NOT NULL,
    expires_at  INTEGER,
    released_at INTEGER,
    PRIMARY KEY (room, scope, resource, owner_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX claims_by_stem ON claims (room, scope, stem) WHERE released_at IS NULL;
CREATE INDEX claims_by_owner ON claims (owner_id) WHERE released_at IS NULL;

-- `scope` is a room unless the caller named another.
CREATE TABLE state (
    scope           TEXT NOT NULL,
    key             TEXT NOT NULL,
    updated_by      TEXT NOT NULL,
    updated_by_name TEXT NOT NULL,
    updated_at      INTEGER NOT NULL,
    value           TEXT NOT NULL,
    PRIMARY KEY (scope, key)
) STRICT;

CREATE TABLE barrier_members (
    scope      TEXT NOT NULL,
    key        TEXT NOT NULL,
    agent_id   TEXT NOT NULL,
    arrived_at INTEGER NOT NULL,
    PRIMARY KEY (scope, key, agent_id)
) STRICT, WITHOUT ROWID;

-- A module has one `provides` of a name, but each agent has its own `expects`.
CREATE TABLE contracts (
    id         INTEGER PRIMARY KEY,
    room       TEXT NOT NULL,
    scope      TEXT NOT NULL,
    module     TEXT NOT NULL,
    name       TEXT NOT NULL,
    kind       TEXT NOT NULL,
    agent_id   TEXT NOT NULL,
    agent_name TEXT NOT NULL,
    updated_at INTEGER NOT NULL,
    signature  TEXT NOT NULL,
    UNIQUE (room, scope, module, name, kind, agent_id)
) STRICT;
CREATE INDEX contracts_by_agent ON contracts (agent_id);

CREATE TABLE plans (
    id         TEXT PRIMARY KEY,
    room       TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX plans_by_room ON plans (room, created_at);

-- Rows are in the order in which the plan gave them.
CREATE TABLE plan_tasks (
    id          TEXT NOT NULL UNIQUE,
    plan_id     TEXT NOT NULL REFERENCES plans (id) ON DELETE CASCADE,
    position    INTEGER NOT NULL,
    name        TEXT NOT NULL,
    status      TEXT NOT NULL,
    -- Whether an agent set the status. If not, it follows from the task's parents.
    reported    INTEGER NOT NULL DEFAULT 0,
    -- Whom the plan meant it for.
    assignee    TEXT,
    agent_id    TEXT,
    agent_name  TEXT,
    description TEXT NOT NULL,
    result      TEXT
) STRICT;
CREATE INDEX plan_tasks_by_status ON plan_tasks (plan_id, status, position);
CREATE INDEX plan_tasks_running ON plan_tasks (agent_id) WHERE status = 'running';

CREATE TABLE plan_edges (
    task_id   TEXT NOT NULL REFERENCES plan_tasks (id) ON DELETE CASCADE,
    parent_id TEXT NOT NULL,
    PRIMARY KEY (task_id, parent_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX plan_edges_by_parent ON plan_edges (parent_id);

CREATE TABLE ledger (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    room       TEXT NOT NULL,
    agent_id   TEXT NOT NULL,
    agent_name TEXT NOT NULL,
    entry_type TEXT NOT NULL,
    file_path  TEXT,
    created_at INTEGER NOT NULL,
    tags       TEXT NOT NULL,
    summary    TEXT NOT NULL,
    detail     TEXT
) STRICT;
CREATE INDEX ledger_by_room ON ledger (room);
CREATE INDEX ledger_by_agent ON ledger (agent_id);
CREATE INDEX ledger_by_type ON ledger (room, entry_type);
CREATE INDEX ledger_by_file ON ledger (room, file_path) WHERE file_path IS NOT NULL;

CREATE TABLE checkpoints (
    seq        INTEGER PRIMARY KEY,
    id         TEXT NOT NULL,
    room       TEXT NOT NULL,
    agent_id   TEXT NOT NULL,
    agent_name TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    state      TEXT NOT NULL
) STRICT;
CREATE INDEX checkpoints_by_agent ON checkpoints (agent_id, created_at);
CREATE INDEX checkpoints_by_room ON checkpoints (room, created_at);

CREATE TABLE metrics (
    id                  INTEGER PRIMARY KEY,
    room                TEXT NOT NULL,
    agent_name          TEXT NOT NULL,
    agent_id            TEXT,
    model               TEXT,
    outcome             TEXT NOT NULL,
    duration_seconds    REAL,
    gate_passes         INTEGER,
    tsc_errors          INTEGER,
    contract_mismatches INTEGER,
    files_changed       INTEGER,
    tokens              INTEGER,
    cost_usd            REAL,
    created_at          INTEGER NOT NULL,
    task_description    TEXT
) STRICT;
CREATE INDEX metrics_by_room ON metrics (room, created_at);
CREATE INDEX metrics_by_agent ON metrics (room, agent_name, created_at);

-- Fingerprints of the rows that imports have seen, so that a repeat brings nothing twice.
-- That of an old session names the agent that it became.
CREATE TABLE imported (fingerprint TEXT PRIMARY KEY, agent_id TEXT) STRICT, WITHOUT ROWID;
