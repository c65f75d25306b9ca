-- A run that lacks an answer is no longer taken to have been asked, unless it came in one of the track's formats.
-- The setting `track_runs` names those. Earlier formats did not record it, so it is told from what a table leaves:
-- the setting `began_as_table`, or topics with made-up ids.
INSERT INTO settings SELECT 'track_runs', json_group_array(run) FROM (
    SELECT run FROM answers WHERE run NOT IN (SELECT run FROM systems) GROUP BY run
    HAVING max(json_extract(record, '$.metadata') NOT NULL)
        OR NOT (max(topic GLOB 'q-????????') OR EXISTS (SELECT 1 FROM settings WHERE name = 'began_as_table'))
    ORDER BY run
);

-- A row with an error and no answer is a failed call, and no longer an empty answer.
UPDATE answers SET record = json_set(
    json_remove(record, '$.columns.error', '$.columns.Error'),
    '$.columns."call error"',
    coalesce(json_extract(record, '$.columns.error'), json_extract(record, '$.columns.Error'))
)
WHERE json_array_length(record, '$.sentences') = 0
    AND lower(coalesce(json_extract(record, '$.columns.error'), json_extract(record, '$.columns.Error')))
        NOT IN ('0', '0.0', 'false', 'no', 'none', 'null', 'nan', 'na', 'n/a', 'ok', '-', '<na>', 'no error', 'success', '200');

-- A call on which `assay answer` failed is stored in the same way, as part of the change that last wrote its run.
CREATE TEMP TABLE failed_calls AS SELECT run, topic, message, max(id) FROM failures
WHERE source IN (SELECT id FROM sources WHERE rubric = 'answers')
    AND run IN (SELECT run FROM systems) AND topic IN (SELECT id FROM topics)
    AND (run, topic) NOT IN (SELECT run, topic FROM answers)
GROUP BY run, topic;
INSERT INTO answers SELECT run, topic,
    json_object('run', run, 'topic', topic, 'sentences', json_array(), 'columns', json_object('call error', message))
FROM failed_calls;
INSERT OR IGNORE INTO changed_rows SELECT max(change), 'answers', json_array(run, topic), NULL, NULL
FROM failed_calls JOIN changed_rows ON (shelf, ids) = ('systems', json_array(run))
WHERE change IN (SELECT id FROM changes WHERE NOT is_undone) GROUP BY run, topic;
DROP TABLE failed_calls;

-- The study's own judge for each rubric. Earlier formats did not record which one `eval` used, so it is the model that
-- has labelled the most. On a tie it is the first that labelled, and a cascade comes before its stages.
CREATE TABLE own_judges (
    rubric TEXT PRIMARY KEY,
    name TEXT NOT NULL
);
INSERT INTO own_judges SELECT rubric, name FROM (
    SELECT rubric, name, row_number() OVER (PARTITION BY rubric ORDER BY items DESC, name NOT LIKE '%+openai:%', first) AS place FROM (
        SELECT rubric, name, (
            SELECT min(id) FROM sources WHERE (rubric, name) = (newest.rubric, newest.name)
        ) AS first, (
            SELECT count(*) FROM (SELECT DISTINCT topic, run, part, passage FROM labels WHERE source = newest.id)
        ) AS items
        FROM (SELECT id, rubric, name, max(used) AS used FROM sources WHERE is_model AND used > 0 GROUP BY rubric, name)
            AS newest
    ) WHERE items
) WHERE place = 1;

-- The hashes of each exported file's path and content; and of its content again, if it was edited and then added.
CREATE TABLE exports (
    path TEXT NOT NULL,
    content TEXT NOT NULL,
    is_edited INTEGER NOT NULL,
    PRIMARY KEY (content, path)
) WITHOUT ROWID;

-- When each run was made or added, and from what. Earlier formats did not record that.
CREATE TABLE versions (
    run TEXT PRIMARY KEY,
    record TEXT NOT NULL
);

-- The verdicts that users were shown, for each selection of topics. store/looks.py has the form of a record.
CREATE TABLE looks (
    selection TEXT PRIMARY KEY,
    record BLOB NOT NULL
);

-- The answers to questions that have left a project's files.
CREATE TABLE set_aside (
    question TEXT PRIMARY KEY,
    record TEXT NOT NULL
);
