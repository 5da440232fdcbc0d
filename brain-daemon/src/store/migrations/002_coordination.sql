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
    pid        INTEGER,
    cwd        TEXT,
    gone       INTEGER NOT NULL DEFAULT 0,
    created_at INTEGER NOT NULL,
    last_seen  INTEGER NOT NULL,
    UNIQUE (room, name, run)
) STRICT, WITHOUT ROWID;

-- One row for each shim that speaks for an agent. An outside agent is gone when its last one ends.
CREATE TABLE sessions (
    token    TEXT PRIMARY KEY,
    agent_id TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE
) STRICT, WITHOUT ROWID;
CREATE INDEX sessions_by_agent ON sessions (agent_id);
