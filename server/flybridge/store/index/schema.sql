-- The index: the log's current state, arranged for look-up. Change INDEX_VERSION in database.py with this file.

CREATE TABLE head (board TEXT, number INTEGER, segment INTEGER, offset INTEGER);
CREATE TABLE commits (number INTEGER PRIMARY KEY, segment INTEGER, offset INTEGER);

-- `work` counts the events of work up to this one, so that a total takes no scan.
CREATE TABLE events (
    seq INTEGER PRIMARY KEY, time REAL, type TEXT, actor TEXT, task_id INTEGER, workflow_id INTEGER,
    summary TEXT, data TEXT, number INTEGER, work INTEGER
);
CREATE INDEX events_by_task ON events (task_id) WHERE task_id IS NOT NULL;
CREATE INDEX events_by_workflow ON events (workflow_id) WHERE workflow_id IS NOT NULL;
CREATE INDEX events_by_type ON events (type);
CREATE INDEX events_by_actor ON events (actor);
CREATE INDEX events_by_superseded ON events (json_extract(data, '$.supersedes')) WHERE type = 'decision.logged';
CREATE INDEX events_by_message ON events (json_extract(data, '$.message_id')) WHERE type = 'message.sent';
CREATE INDEX events_of_work ON events (time) WHERE type NOT GLOB 'message.*' AND type NOT GLOB 'agent.*';

-- `chain` is the length of the longest chain of open tasks that starts here. `stamp` is how its file last looked.
-- `watched` marks a piece of work that git may have news of.
CREATE TABLE tasks (
    id INTEGER PRIMARY KEY, removed_in INTEGER, status TEXT, ready INTEGER, open INTEGER, owner TEXT,
    priority INTEGER, workflow_id INTEGER, parent_id INTEGER, interrupted INTEGER, finished_at REAL,
    tokens INTEGER, old_id TEXT, identity TEXT, subject TEXT, observed INTEGER, todo TEXT,
    piece INTEGER, watched INTEGER,
    chain INTEGER DEFAULT 1, stamp TEXT,
    line TEXT, card TEXT, document TEXT
);
CREATE INDEX tasks_by_status ON tasks (status, observed) WHERE removed_in IS NULL;
CREATE INDEX tasks_by_owner ON tasks (owner, status) WHERE removed_in IS NULL AND owner != '';
CREATE INDEX tasks_by_workflow ON tasks (workflow_id) WHERE removed_in IS NULL;
CREATE INDEX tasks_by_parent ON tasks (parent_id, open) WHERE parent_id IS NOT NULL;
CREATE INDEX tasks_by_subject ON tasks (subject) WHERE removed_in IS NULL;
CREATE INDEX tasks_by_finish ON tasks (finished_at) WHERE finished_at IS NOT NULL;
CREATE INDEX tasks_by_old_id ON tasks (old_id) WHERE old_id IS NOT NULL;
CREATE INDEX tasks_by_identity ON tasks (identity) WHERE identity IS NOT NULL;
CREATE INDEX tasks_by_removal ON tasks (removed_in) WHERE removed_in IS NOT NULL;
CREATE INDEX tasks_by_origin ON tasks (observed);
CREATE INDEX tasks_by_todo ON tasks (todo) WHERE todo IS NOT NULL AND removed_in IS NULL;
CREATE INDEX tasks_by_piece ON tasks (piece);
CREATE INDEX pieces_by_owner ON tasks (owner) WHERE piece AND removed_in IS NULL;
CREATE INDEX pieces_watched ON tasks (id) WHERE watched;
CREATE INDEX tasks_ready ON tasks (priority, chain DESC) WHERE ready;
CREATE INDEX tasks_by_chain ON tasks (chain DESC) WHERE open;
CREATE INDEX tasks_interrupted ON tasks (priority) WHERE interrupted;
CREATE INDEX tasks_unmerged ON tasks (id) WHERE open AND status = 'completed';

-- Files that are named like a task's and could not be adopted.
CREATE TABLE strays (id INTEGER PRIMARY KEY, stamp TEXT);

-- `waiter` cannot finish before `needed`: a dependent and its dependency, or a parent and its subtask.
CREATE TABLE waits (needed INTEGER, waiter INTEGER, nested INTEGER, PRIMARY KEY (needed, waiter, nested)) WITHOUT ROWID;
CREATE INDEX waits_by_waiter ON waits (waiter);

-- Workflow -1 stands for the whole board, and 0 for the tasks outside any workflow. Observed tasks add only tokens.
CREATE TABLE tallies (
    workflow_id INTEGER, status TEXT, tasks INTEGER, ready INTEGER, tokens INTEGER, PRIMARY KEY (workflow_id, status)
) WITHOUT ROWID;

-- A task has its own id as rowid; a decision or an issue has one from `rowid_of` in words.py.
CREATE VIRTUAL TABLE words USING fts5 (title, body);
CREATE VIRTUAL TABLE terms USING fts5vocab (words, instance);

CREATE TABLE workflows (id INTEGER PRIMARY KEY, open_for TEXT, document TEXT);
CREATE INDEX workflows_open ON workflows (open_for) WHERE open_for IS NOT NULL;

CREATE TABLE agents (name TEXT PRIMARY KEY, presence TEXT, parent TEXT, document TEXT);
CREATE INDEX agents_by_presence ON agents (presence);
CREATE INDEX agents_by_parent ON agents (parent);
CREATE TABLE agent_names (known_as TEXT, rank INTEGER, name TEXT, PRIMARY KEY (known_as, rank, name)) WITHOUT ROWID;
CREATE INDEX agent_names_by_agent ON agent_names (name);

CREATE TABLE messages (
    id INTEGER PRIMARY KEY, sender TEXT, address TEXT, workflow_id INTEGER, time REAL, reply_to INTEGER, document TEXT
);
CREATE INDEX messages_by_sender ON messages (sender, workflow_id, time);
CREATE INDEX messages_by_address ON messages (address);
CREATE INDEX messages_by_reply ON messages (reply_to) WHERE reply_to IS NOT NULL;
CREATE TABLE receipts (recipient TEXT, message_id INTEGER, state TEXT, PRIMARY KEY (message_id, recipient)) WITHOUT ROWID;
CREATE INDEX receipts_by_state ON receipts (recipient, state, message_id);

CREATE TABLE alerts (id INTEGER PRIMARY KEY, open INTEGER, kind TEXT, about TEXT, document TEXT);
CREATE INDEX alerts_by_thing ON alerts (kind, about);
CREATE INDEX alerts_open ON alerts (id) WHERE open;

CREATE TABLE marks (name TEXT PRIMARY KEY, document TEXT);
CREATE TABLE rules (id INTEGER PRIMARY KEY, removed INTEGER, document TEXT);
