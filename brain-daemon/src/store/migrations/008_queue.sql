-- The runs that are tasks of their room's queue. Their order and dependencies are in their state.
CREATE TABLE queue_tasks (
    run       TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    room      TEXT NOT NULL,
    -- Where it came from, such as a file's entry or an issue, so that it is not taken twice.
    source    TEXT,
    is_listed INTEGER NOT NULL DEFAULT TRUE
) STRICT;
CREATE INDEX queue_tasks_by_room ON queue_tasks (room, source);

CREATE TABLE queues (
    room       TEXT PRIMARY KEY,
    is_paused  INTEGER NOT NULL,
    resumed_at INTEGER NOT NULL
) STRICT;
