CREATE TABLE memories (
    seq             INTEGER PRIMARY KEY,
    id              TEXT NOT NULL,
    room            TEXT NOT NULL,
    key             TEXT NOT NULL,
    category        TEXT NOT NULL,
    created_by      TEXT NOT NULL,
    created_by_name TEXT NOT NULL,
    access_count    INTEGER NOT NULL DEFAULT 0,
    updated_at      INTEGER NOT NULL,
    content         TEXT NOT NULL,
    UNIQUE (room, key)
) STRICT;
CREATE INDEX memories_by_age ON memories (room, updated_at);
CREATE INDEX memories_by_category ON memories (room, category);
CREATE INDEX memories_by_author ON memories (created_by);

-- The words of each memory, under its `seq`.
CREATE VIRTUAL TABLE memory_words USING fts5 (
    key, content, content = '', contentless_delete = 1, tokenize = 'porter unicode61 remove_diacritics 2'
);
