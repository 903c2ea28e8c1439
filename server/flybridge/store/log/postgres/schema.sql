-- A board's row is its lock. `segment` and `start` are where its next line goes, in every mirror alike.
CREATE TABLE IF NOT EXISTS flybridge_boards (
    name text PRIMARY KEY,
    id text NOT NULL,
    format integer NOT NULL,
    segment integer NOT NULL DEFAULT 1,
    start bigint NOT NULL DEFAULT 0,
    patch_version bigint NOT NULL DEFAULT 0,
    moved_to text NOT NULL DEFAULT ''
);

CREATE TABLE IF NOT EXISTS flybridge_lines (
    board text REFERENCES flybridge_boards ON DELETE CASCADE,
    segment integer,
    start bigint,
    line bytea NOT NULL,
    PRIMARY KEY (board, segment, start)
);

-- A task's saved patch or, while `running`, the last diff that its machine published.
CREATE TABLE IF NOT EXISTS flybridge_patches (
    board text REFERENCES flybridge_boards ON DELETE CASCADE,
    task_id bigint,
    running boolean,
    version bigint NOT NULL,
    content bytea NOT NULL,
    PRIMARY KEY (board, task_id, running),
    UNIQUE (board, version)
);
