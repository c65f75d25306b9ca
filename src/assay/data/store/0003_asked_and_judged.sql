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
        NOT IN ('0', '0.0', 'false', 'no', 'none', 'null', 'nan', 'na', 'n/a', 'ok', '-');

-- The study's own judge for each rubric. Earlier formats went by the model that had labelled the most, and by the
-- newest on a tie, so that one stays.
CREATE TABLE own_judges (
    rubric TEXT PRIMARY KEY,
    name TEXT NOT NULL
);
INSERT INTO own_judges SELECT rubric, name FROM (
    SELECT rubric, name, row_number() OVER (PARTITION BY rubric ORDER BY items DESC, used DESC) AS place FROM (
        SELECT rubric, name, used, (
            SELECT count(*) FROM (SELECT DISTINCT topic, run, part, passage FROM labels WHERE source = newest.id)
        ) AS items
        FROM (SELECT id, rubric, name, max(used) AS used FROM sources WHERE is_model AND used > 0 GROUP BY rubric, name)
            AS newest
    ) WHERE items
) WHERE place = 1;

-- The content of each file that was exported, or added after an export, by its hash. Only such a file is overwritten.
CREATE TABLE exports (
    name TEXT NOT NULL,
    digest TEXT NOT NULL,
    PRIMARY KEY (digest, name)
) WITHOUT ROWID;
