-- Records hold more than format 1's readers could score rightly. A sentence's has the line breaks before it, how it
-- reads in its context, whether it is a heading, and citations that point nowhere. A topic's has its history, and may
-- say that it cannot be answered. An answer's has its latency and cost. A nugget list may come from a key,
-- and its nuggets may have sub-narratives. Weighted rubrics are kept among the nugget lists.

-- What can be taken back: an import, a removal, a new name, or a run that assay made.
CREATE TABLE changes (
    id INTEGER PRIMARY KEY,
    token TEXT NOT NULL UNIQUE,
    record TEXT NOT NULL,
    is_undone INTEGER NOT NULL DEFAULT 0,
    turn INTEGER NOT NULL,  -- the highest was made, undone or redone last
    created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);

-- Each row that a change touched, as it was before; or, once the change is undone, as it was after.
CREATE TABLE changed_rows (
    change INTEGER NOT NULL REFERENCES changes,
    shelf TEXT NOT NULL,
    ids TEXT NOT NULL,
    record TEXT,  -- null where there was no row
    position INTEGER,
    PRIMARY KEY (change, shelf, ids)
) WITHOUT ROWID;

-- A list whose import was taken back. As with such labels, it stays on record.
CREATE TABLE withdrawn_lists (
    topic TEXT NOT NULL,
    version INTEGER NOT NULL,
    PRIMARY KEY (topic, version)
);

-- Labels and draws follow their run to its new name. Nothing else of them can change.
DROP TRIGGER labels_never_change;
CREATE TRIGGER labels_never_change BEFORE UPDATE OF
    id, source, topic, passage, digest, label, probabilities, evidence, reason, review, marks, post_edited, is_ruling,
    seconds, call, created
ON labels BEGIN SELECT raise(ABORT, 'labels are append-only'); END;
DROP TRIGGER frames_never_change;
CREATE TRIGGER frames_never_change BEFORE UPDATE OF queue, topic, passage, digest, chance, probabilities ON frames
BEGIN SELECT raise(ABORT, 'a draw is frozen'); END;

-- Pairs outlast their topic, as labels do, so that both count again if it is brought back.
ALTER TABLE pairs RENAME TO old_pairs;
CREATE TABLE pairs (
    topic TEXT NOT NULL,
    first TEXT NOT NULL,
    second TEXT NOT NULL,
    PRIMARY KEY (topic, first, second)
);
INSERT INTO pairs SELECT * FROM old_pairs ORDER BY rowid;
DROP TABLE old_pairs;

ALTER TABLE suspects RENAME TO old_suspects;
CREATE TABLE suspects (
    topic TEXT NOT NULL,
    part TEXT NOT NULL,
    claims TEXT NOT NULL,
    PRIMARY KEY (topic, part)
);
INSERT INTO suspects SELECT * FROM old_suspects ORDER BY rowid;
DROP TABLE old_suspects;

-- A task knows how many people have labelled its text, in any queue or on a sheet. That is counted again
-- whenever the study is no longer as `counted_at` describes it.
ALTER TABLE queues ADD COLUMN counted_at TEXT;
ALTER TABLE tasks ADD COLUMN labels INTEGER;  -- null while the study lacks its text
ALTER TABLE tasks ADD COLUMN labeller TEXT NOT NULL DEFAULT '';  -- one of those people
ALTER TABLE tasks ADD COLUMN copies INTEGER NOT NULL DEFAULT 1;  -- how many people it is for
ALTER TABLE batches DROP COLUMN finished;
CREATE INDEX tasks_by_item ON tasks (topic, run, part, passage);
CREATE INDEX open_tasks ON tasks (queue, position) WHERE labels < copies;

-- How many of a queue's tasks are in each state, so that its progress takes no pass over them.
CREATE TABLE tallies (
    queue INTEGER NOT NULL REFERENCES queues,
    copies INTEGER NOT NULL,
    labels INTEGER NOT NULL,
    labeller TEXT NOT NULL,
    tasks INTEGER NOT NULL,
    PRIMARY KEY (queue, copies, labels, labeller)
) WITHOUT ROWID;
CREATE TRIGGER tasks_are_tallied AFTER UPDATE OF labels, labeller, copies ON tasks BEGIN
    UPDATE tallies SET tasks = tasks - 1
    WHERE (queue, copies, labels, labeller) = (old.queue, old.copies, old.labels, old.labeller);
    INSERT INTO tallies SELECT new.queue, new.copies, new.labels, new.labeller, 1 WHERE new.labels NOT NULL
    ON CONFLICT DO UPDATE SET tasks = tasks + 1;
END;

-- Every answer to a task is kept, so that undoing one brings back the one before.
ALTER TABLE responses RENAME TO old_responses;
CREATE TABLE responses (
    id INTEGER PRIMARY KEY,
    task TEXT NOT NULL REFERENCES tasks,
    queue INTEGER NOT NULL REFERENCES queues,
    assessor TEXT NOT NULL REFERENCES assessors,
    label INTEGER REFERENCES labels,  -- null for a skip
    seconds REAL NOT NULL,
    state TEXT NOT NULL DEFAULT 'stands' CHECK (state IN ('stands', 'replaced', 'undone'))
);
INSERT INTO responses SELECT *, 'stands' FROM old_responses;
DROP TABLE old_responses;
CREATE INDEX responses_by_task ON responses (task, assessor);
CREATE INDEX responses_by_queue ON responses (queue, assessor, state, seconds);
CREATE INDEX skips ON responses (queue) WHERE label IS NULL AND state = 'stands';

-- A note belongs to the task, and so outlasts a skip or an undo.
CREATE TABLE notes (
    task TEXT NOT NULL REFERENCES tasks,
    assessor TEXT NOT NULL REFERENCES assessors,
    text TEXT NOT NULL,
    PRIMARY KEY (task, assessor)
);
INSERT INTO notes SELECT task, assessor, reason FROM responses JOIN labels ON labels.id = responses.label
WHERE reason != '' ORDER BY responses.id;
