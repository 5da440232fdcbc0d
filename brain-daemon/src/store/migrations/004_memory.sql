-- A room's memory.
CREATE TABLE memory_spaces (
    id              INTEGER PRIMARY KEY,
    room            TEXT NOT NULL UNIQUE,
    -- Where its files are, if not in the usual place.
    folder          TEXT,
    last_slot       INTEGER NOT NULL DEFAULT 0,
    memories        INTEGER NOT NULL DEFAULT 0,
    words           INTEGER NOT NULL DEFAULT 0,
    embedding_model TEXT,
    embedded_slot   INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE memories (
    -- The space in the high half, and in the low one a slot that is never used again.
    seq             INTEGER PRIMARY KEY,
    id              TEXT NOT NULL,
    room            TEXT NOT NULL,
    key             TEXT NOT NULL,
    -- Zero for a note.
    session         INTEGER NOT NULL,
    position        INTEGER NOT NULL,
    file            INTEGER NOT NULL,
    category        TEXT NOT NULL,
    role            TEXT NOT NULL,
    created_by      TEXT NOT NULL,
    created_by_name TEXT NOT NULL,
    traits          INTEGER NOT NULL,
    access_count    INTEGER NOT NULL,
    updated_at      INTEGER NOT NULL,
    content         TEXT NOT NULL,
    UNIQUE (room, key, session)
) STRICT;
CREATE INDEX memories_by_age ON memories (room, updated_at);
CREATE INDEX memories_by_author ON memories (created_by);
CREATE INDEX memories_by_file ON memories (file);
-- Holds all that ranking needs of a message's neighbours. It is not partial, since SQLite would then
-- prepare a statement again for each `session` that is bound to it.
CREATE INDEX memories_in_order ON memories (session, position, traits, updated_at, created_by_name);

CREATE TABLE memory_categories (
    room     TEXT NOT NULL,
    category TEXT NOT NULL,
    count    INTEGER NOT NULL,
    PRIMARY KEY (room, category)
) STRICT, WITHOUT ROWID;

CREATE TABLE memory_sessions (
    id        INTEGER PRIMARY KEY,
    room      TEXT NOT NULL,
    name      TEXT NOT NULL,
    -- The last position given out, and the last that the model has read.
    length    INTEGER NOT NULL DEFAULT 0,
    distilled INTEGER NOT NULL DEFAULT 0,
    UNIQUE (room, name)
) STRICT;
CREATE INDEX memory_sessions_to_distil ON memory_sessions (id) WHERE distilled < length;

CREATE TABLE memory_requests (
    session INTEGER NOT NULL,
    request TEXT NOT NULL,
    PRIMARY KEY (session, request)
) STRICT, WITHOUT ROWID;

-- The word index; see domain/memory/index.rs.
CREATE TABLE memory_fresh (seq INTEGER PRIMARY KEY, length INTEGER NOT NULL, terms BLOB NOT NULL) STRICT;
CREATE TABLE memory_terms (
    space INTEGER NOT NULL,
    term  INTEGER NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (space, term)
) STRICT, WITHOUT ROWID;
CREATE TABLE memory_postings (
    space    INTEGER NOT NULL,
    term     INTEGER NOT NULL,
    first    INTEGER NOT NULL,
    postings BLOB NOT NULL,
    PRIMARY KEY (space, term, first)
) STRICT, WITHOUT ROWID;

CREATE TABLE memory_vectors (seq INTEGER PRIMARY KEY, vector BLOB NOT NULL) STRICT;

CREATE TABLE memory_files (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    room     TEXT NOT NULL,
    path     TEXT NOT NULL,
    day      TEXT NOT NULL,
    session  INTEGER NOT NULL,
    -- Whether Brain lays it out. Any other is a person's document.
    own      INTEGER NOT NULL,
    -- What it may still take before another is begun.
    capacity INTEGER NOT NULL,
    revision INTEGER NOT NULL DEFAULT 0,
    written  INTEGER NOT NULL DEFAULT 0,
    -- Its size and time on disk when last seen; null if it has not been there.
    stamp    TEXT,
    UNIQUE (room, path)
) STRICT;
CREATE INDEX memory_files_by_day ON memory_files (room, day, session);
CREATE INDEX memory_files_to_write ON memory_files (id) WHERE written < revision;

-- What each file held when last seen, against which a person's edits are told from Brain's.
CREATE TABLE memory_baselines (file INTEGER PRIMARY KEY, entries TEXT NOT NULL) STRICT;

CREATE TABLE memory_model_calls (day TEXT PRIMARY KEY, calls INTEGER NOT NULL) STRICT;
