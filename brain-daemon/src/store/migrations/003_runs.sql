CREATE TABLE runs (
    id         TEXT PRIMARY KEY,
    room       TEXT NOT NULL,
    status     TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    -- The whole run as JSON. It never holds an environment.
    state      TEXT NOT NULL
) STRICT;
CREATE INDEX runs_by_room ON runs (room, created_at);
CREATE INDEX runs_by_status ON runs (status);

CREATE TABLE tournaments (
    id         TEXT PRIMARY KEY,
    room       TEXT NOT NULL,
    status     TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    state      TEXT NOT NULL
) STRICT;
CREATE INDEX tournaments_by_room ON tournaments (room, created_at);
