-- Ids are text and case-sensitive. `record`, `value` and columns named in the plural hold JSON.

CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE topics (
    id TEXT PRIMARY KEY,
    record TEXT NOT NULL
);

CREATE TABLE passages (
    id TEXT PRIMARY KEY,
    record TEXT NOT NULL
);

CREATE TABLE answers (
    run TEXT NOT NULL,
    topic TEXT NOT NULL REFERENCES topics,
    record TEXT NOT NULL,
    PRIMARY KEY (run, topic)
);

-- Rankings, nuggets and labels may name topics and passages whose text the study lacks.
CREATE TABLE rankings (
    run TEXT NOT NULL,
    topic TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (run, topic)
);

-- The systems that `assay answer` has run, and how.
CREATE TABLE systems (
    run TEXT PRIMARY KEY,
    record TEXT NOT NULL
);

-- What a later import took the place of, so that the text behind every old label can still be read.
CREATE TABLE replaced (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    record TEXT NOT NULL,
    created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);

CREATE TABLE nugget_lists (
    topic TEXT NOT NULL,
    version INTEGER NOT NULL,
    origin TEXT NOT NULL,
    basis TEXT NOT NULL,
    nuggets TEXT NOT NULL,
    source INTEGER NOT NULL REFERENCES sources,
    created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    PRIMARY KEY (topic, version)
);

-- A person, or one fingerprint of a model judge. The highest `used` under a name is its newest.
CREATE TABLE sources (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    rubric TEXT NOT NULL,
    is_model INTEGER NOT NULL,
    fingerprint TEXT NOT NULL,
    settings TEXT NOT NULL,
    used INTEGER NOT NULL,
    UNIQUE (name, rubric, fingerprint)
);

-- Users' own rubrics, so that a study is complete without their files.
CREATE TABLE rubrics (
    name TEXT PRIMARY KEY,
    record TEXT NOT NULL
);

CREATE TABLE calls (
    id INTEGER PRIMARY KEY,
    source INTEGER NOT NULL REFERENCES sources,
    request TEXT NOT NULL,
    parameters TEXT NOT NULL,
    reply TEXT NOT NULL,
    prompt_tokens INTEGER NOT NULL,
    reply_tokens INTEGER NOT NULL,
    cost REAL,
    created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);

-- Results of the steps of a job that takes several calls, such as drafting a topic's nuggets.
CREATE TABLE steps (
    key TEXT PRIMARY KEY,
    record TEXT NOT NULL
);

CREATE TABLE batched (
    custom_id TEXT PRIMARY KEY,
    record TEXT NOT NULL
);

CREATE TABLE batch_results (
    custom_id TEXT NOT NULL REFERENCES batched,
    digest TEXT NOT NULL,
    PRIMARY KEY (custom_id, digest)
);

CREATE TABLE labels (
    id INTEGER PRIMARY KEY,
    source INTEGER NOT NULL REFERENCES sources,
    topic TEXT NOT NULL,
    run TEXT NOT NULL,
    part TEXT NOT NULL,
    passage TEXT NOT NULL,
    digest TEXT NOT NULL,
    label INTEGER NOT NULL,
    probabilities TEXT,
    evidence TEXT NOT NULL,
    reason TEXT NOT NULL,
    review INTEGER NOT NULL,
    marks TEXT,
    post_edited INTEGER NOT NULL,
    is_ruling INTEGER NOT NULL,
    seconds REAL,
    call INTEGER REFERENCES calls,
    created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);
CREATE INDEX labels_by_source ON labels (source);
CREATE INDEX rulings ON labels (source) WHERE is_ruling;
CREATE INDEX labels_by_item ON labels (topic, run, part, passage);

CREATE TABLE failures (
    id INTEGER PRIMARY KEY,
    source INTEGER NOT NULL REFERENCES sources,
    topic TEXT NOT NULL,
    run TEXT NOT NULL,
    part TEXT NOT NULL,
    passage TEXT NOT NULL,
    digest TEXT NOT NULL,
    cause TEXT NOT NULL,
    message TEXT NOT NULL,
    call INTEGER REFERENCES calls,
    created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);
CREATE INDEX failures_by_source ON failures (source);

CREATE TRIGGER labels_never_change BEFORE UPDATE ON labels
BEGIN SELECT raise(ABORT, 'labels are append-only'); END;
CREATE TRIGGER labels_never_go BEFORE DELETE ON labels
BEGIN SELECT raise(ABORT, 'labels are append-only'); END;
CREATE TRIGGER nugget_lists_never_change BEFORE UPDATE ON nugget_lists
BEGIN SELECT raise(ABORT, 'nugget lists are append-only'); END;
CREATE TRIGGER nugget_lists_never_go BEFORE DELETE ON nugget_lists
BEGIN SELECT raise(ABORT, 'nugget lists are append-only'); END;

-- A label that its assessor took back. It stays on record, and no longer counts.
CREATE TABLE withdrawals (
    label INTEGER PRIMARY KEY REFERENCES labels,
    created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);

CREATE TABLE queues (
    id INTEGER PRIMARY KEY,
    record TEXT NOT NULL
);

-- An item in a queue. Its id says nothing of its run, and is all that an assessor or a sheet gets.
CREATE TABLE tasks (
    id TEXT PRIMARY KEY,
    queue INTEGER NOT NULL REFERENCES queues,
    position INTEGER NOT NULL,
    batch INTEGER NOT NULL,
    topic TEXT NOT NULL,
    run TEXT NOT NULL,
    part TEXT NOT NULL,
    passage TEXT NOT NULL,
    digest TEXT NOT NULL,
    UNIQUE (queue, position)
);
CREATE INDEX tasks_by_batch ON tasks (queue, batch, position);

-- Every item that a sample could have drawn, as it stood at the draw. Those drawn are the queue's tasks.
CREATE TABLE frames (
    queue INTEGER NOT NULL REFERENCES queues,
    topic TEXT NOT NULL,
    run TEXT NOT NULL,
    part TEXT NOT NULL,
    passage TEXT NOT NULL,
    digest TEXT NOT NULL,
    chance REAL NOT NULL,
    probabilities TEXT NOT NULL
);
CREATE INDEX frames_by_queue ON frames (queue);
CREATE TRIGGER frames_never_change BEFORE UPDATE ON frames
BEGIN SELECT raise(ABORT, 'a draw is frozen'); END;

CREATE TABLE batches (
    queue INTEGER NOT NULL REFERENCES queues,
    batch INTEGER NOT NULL,
    finished INTEGER NOT NULL DEFAULT 0,  -- by how many assessors
    PRIMARY KEY (queue, batch)
) WITHOUT ROWID;

-- Links and cookies are stored as their SHA-256, so a copy of the study opens no door.
CREATE TABLE assessors (
    name TEXT PRIMARY KEY,
    link TEXT UNIQUE,  -- null once revoked
    is_lead INTEGER NOT NULL
);

CREATE TABLE sessions (
    cookie TEXT PRIMARY KEY,
    assessor TEXT NOT NULL REFERENCES assessors,
    expires REAL NOT NULL
);

CREATE TABLE leases (
    queue INTEGER NOT NULL,
    batch INTEGER NOT NULL,
    assessor TEXT NOT NULL REFERENCES assessors,
    expires REAL NOT NULL,
    is_done INTEGER NOT NULL,
    saw_model INTEGER NOT NULL,
    PRIMARY KEY (queue, batch, assessor),
    FOREIGN KEY (queue, batch) REFERENCES batches
);
CREATE INDEX open_leases ON leases (queue, assessor) WHERE NOT is_done;

-- What each assessor's answer to a task is now. The labels themselves are never changed.
CREATE TABLE responses (
    id INTEGER PRIMARY KEY,
    task TEXT NOT NULL REFERENCES tasks,
    queue INTEGER NOT NULL REFERENCES queues,
    assessor TEXT NOT NULL REFERENCES assessors,
    label INTEGER REFERENCES labels,  -- null for a skip
    seconds REAL NOT NULL,
    UNIQUE (task, assessor)
);
CREATE INDEX responses_by_queue ON responses (queue, assessor, seconds);

-- Each step in the life of a question that is being written: a wording, an approval or a rejection.
CREATE TABLE revisions (
    topic TEXT NOT NULL,
    version INTEGER NOT NULL,
    record TEXT NOT NULL,
    created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    PRIMARY KEY (topic, version)
);

-- The runs that are compared on each topic, for preference.
CREATE TABLE pairs (
    topic TEXT NOT NULL REFERENCES topics,
    first TEXT NOT NULL,
    second TEXT NOT NULL,
    PRIMARY KEY (topic, first, second)
);

-- Pairs of statements that are alike enough to be judged for conflict.
CREATE TABLE suspects (
    topic TEXT NOT NULL REFERENCES topics,
    part TEXT NOT NULL,
    claims TEXT NOT NULL,
    PRIMARY KEY (topic, part)
);
