CREATE TABLE tournaments (
    id         TEXT PRIMARY KEY,
    room       TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    busy       INTEGER NOT NULL,
    -- The whole tournament as JSON, of which the other columns are copies. It never holds an environment.
    state      TEXT NOT NULL
) STRICT;
CREATE INDEX tournaments_by_room ON tournaments (room, created_at);
CREATE INDEX runs_by_tournament ON runs (tournament) WHERE tournament IS NOT NULL;

CREATE TABLE board_posts (
    id         INTEGER PRIMARY KEY,
    tournament TEXT NOT NULL REFERENCES tournaments,
    channel    TEXT NOT NULL,
    sequence   INTEGER NOT NULL,
    author     TEXT NOT NULL,
    -- The one competitor that may read it.
    audience   TEXT,
    reply_to   INTEGER REFERENCES board_posts,
    created_at INTEGER NOT NULL,
    content    TEXT NOT NULL,
    UNIQUE (tournament, channel, sequence)
) STRICT;
