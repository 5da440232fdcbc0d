CREATE TABLE runs (
    id         TEXT PRIMARY KEY,
    room       TEXT NOT NULL,
    lineage    TEXT NOT NULL,
    tournament TEXT,
    created_at INTEGER NOT NULL,
    status     TEXT NOT NULL,
    ended_at   INTEGER,
    tokens     INTEGER,
    cost_usd   REAL,
    -- The whole run as JSON, of which the other columns are copies. It never holds an environment.
    state      TEXT NOT NULL
) STRICT;
CREATE INDEX runs_by_room ON runs (room, created_at);
CREATE INDEX runs_by_end ON runs (ended_at);

