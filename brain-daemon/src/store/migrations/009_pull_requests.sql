-- `run` is the run that opened it.
CREATE TABLE pull_requests (
    run TEXT PRIMARY KEY,
    room TEXT NOT NULL,
    followed INTEGER NOT NULL,
    state TEXT NOT NULL
) STRICT;
