"""A study from each released format opens, whole. Never make these files again: add one for each new format."""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from assay import AssayError, Study
from tests.studies import rows, value, write

# The demo, with a sample, an edited nugget list and a waiting question. Its "stand-in" copied the model's labels.
EXPECTED = {
    "V_strict": 0.59,
    "SupportP": 0.982,
    "Fluency": 5,
    "Rating": 1654.279,
    "Disputed": 0.018,
    "nDCG@10": 0.852,
}


def of_format(number):
    packed = Path(__file__).parents[1] / f"old_studies/format-{number}.db.gz"
    Path("old.db").write_bytes(gzip.decompress(packed.read_bytes()))
    return Study("old.db")


def test_format_1_opens_whole():
    study = of_format(1)
    status = study.status()
    assert (status.counts["topic"], status.counts["answer"], status.counts["nugget"]) == (8, 31, 127)
    assert all(own.labelled == own.items > 0 for own in status.coverage if own.by == "local")
    board = study.score()
    assert {name: board.score("thorough", name).value for name in EXPECTED} == pytest.approx(
        EXPECTED, abs=1e-3
    )
    corrected = study.score("V_strict", corrected=True).score("thorough", "V_strict")
    # The same ten labels count. 0.1.0 made 0.635 of them, with guesses that had learned less.
    assert (round(corrected.value, 3), corrected.judged) == (0.618, 10)
    with closing(study.desk()) as desk:
        assert [(queue["done"], queue["total"]) for queue in desk.queues()] == [(40, 40)]
        assert [version["origin"] for version in desk.nuggets("jaguar")["history"]] == ["edited", "draft"]
    assert "possibly stale" in study.report().read_text()


def test_a_run_of_format_1_can_be_renamed_removed_and_brought_back():
    study = of_format(1)

    def scores(run):
        boards = study.score(["Rating", "SupportP", "Disputed"]), study.score("V_strict", corrected=True)
        return [round(board.score(run, name).value, 6) for board in boards for name in board.measures]

    before = scores("thorough")
    study.rename("thorough", "best")
    assert scores("best") == before
    study.remove("best", "jaguar")
    assert (study.status().counts["answer"], study.report().exists()) == (21, True)
    study.undo()
    study.undo()
    assert scores("thorough") == before
    with pytest.raises(AssayError, match="nothing to undo"):
        study.undo()


def test_peoples_labels_still_count_after_todays_judge_has_run(caplog):
    study = of_format(1)

    def by_people():
        return study.export("nuggets"), study.score("A", by="people", per_topic=True).scores

    before = by_people()
    study.evaluate("local:fast")
    assert by_people() == before
    assert "`extend=True` adds to them" in caplog.text
    assert len(study.nuggetize().drafted) == 7


def test_format_2_opens_whole():
    """Two answers in Markdown, one with a citation that points nowhere. The stand-in's labels are a model's."""
    study = of_format(2)
    assert all(own.labelled == own.items == 4 for own in study.status().coverage if own.rubric == "support")
    for by in ("people", "local"):
        assert value(study, "tidy", "SupportR", by=by) == pytest.approx(1 / 3)
        assert value(study, "loose", "SupportP", by=by) == 0.5
    answers = []
    study.judge("fluency", lambda item: answers.append(item["answer"]) or 5)
    assert "Tickets cost:\n\n- 6 euros for an adult\n- 1 euro for a dog" in answers
    assert "remove run gone" in study.undo()
    [turn] = rows(study.export("table", runs="gone"))
    assert (len(turn["history"]), turn["latency_s"], turn["kind"]) == (2, 0.8, "fares")


def test_format_2_keeps_earlier_answers_notes_and_decisions():
    with closing(of_format(2).desk()) as desk:
        assert [(queue["labelled"], queue["skipped"]) for queue in desk.queues()] == [(3, 0), (1, 1)]
        assert [(note["note"], note["answer"]) for note in desk.notes()] == [("Cut short?", "skipped")]
        assert desk.questions()["decisions"][0]["reason"] == "Too easy"
        desk.undo("stand-in", 2)
        assert desk.undo("stand-in", 2)["items"][0]["response"]["label"] == 4


def test_answers_and_notes_given_in_the_app_of_format_1_carry_on():
    study = of_format(1)
    with closing(sqlite3.connect(study.path)) as db, db:
        db.execute("DROP TRIGGER labels_never_change")
        db.execute("UPDATE labels SET reason = 'Unsure' WHERE id = (SELECT max(label) FROM responses)")
        db.execute("CREATE TRIGGER labels_never_change BEFORE UPDATE ON labels BEGIN SELECT 1; END")
    with closing(study.desk()) as desk:
        [note] = desk.notes()
        screen = desk.undo(note["by"], note["queue"])
        assert [item["note"] for item in screen["items"] if item["task"] == screen["at"]] == ["Unsure"]
        assert screen["progress"]["done"] == 39


def correct(study, runs):
    board = study.score("Correct")
    scores = (board.score(run, "Correct") for run in runs)
    return board.sources["grade"], [(round(s.value, 2), s.judged, s.total) for s in scores]


# "small" has rows for two topics of four, "failing" has an error on one, and "track" is a submission with one answer.
BY_RUN = {"small": (1, 2, 2), "failing": (0.33, 3, 4), "track": (0.25, 1, 1)}


def test_format_2_tells_tables_from_submissions_and_keeps_its_judge():
    """A lenient judge has labelled as much as its first, and `assay answer` failed on one topic."""
    study = of_format("2-tables")
    study.judge("grade", lambda item: 1)
    assert correct(study, BY_RUN) == ("strict", list(BY_RUN.values()))
    assert correct(study, ["crashing"])[1] == [(1, 3, 4)]
    study.undo()
    assert "crashing" not in study.score().runs


def test_format_1_still_scores_0_for_a_topic_that_a_submission_lacks():
    assert 0 in [s.value for s in of_format(1).score("V", per_topic=True).scores if not s.total]


def test_format_3_opens_whole():
    """It is like the last, but `eval` chose "strict" between two jobs of another judge."""
    study = of_format(3)
    assert correct(study, BY_RUN) == ("strict", list(BY_RUN.values()))
    assert value(study, "small", "Grade", "t0", by="stand-in") == 4
    [cited] = rows(study.export("table", runs="cited"))
    assert cited["answer"].endswith("Sources:\n[1] https://example.org/a")
    write("topics.jsonl", study.export("topics"))
    study.export("grades", "topics.jsonl")
    assert rows(Path("topics.jsonl").read_text())[0]["grade"] == 5


def test_a_project_of_format_3_keeps_its_versions_release_looks_and_held_out_questions():
    study = of_format("3-project")
    gate = study.gate()
    assert (gate.run, gate.baseline, gate.release, gate.verdict) == ("bot-3", "bot-2", "bot-1", "worse")
    trend = study.trend(["Correct", "Checks"])
    assert [(change.measure, change.began) for change in trend.changes] == [
        ("Correct", "bot-3"),
        ("Checks", "bot-3"),
    ]
    assert (trend.rows()[0]["time"][:10], trend.rows()[0]["details"]) == (
        "2027-01-04",
        {"prompt_version": "p0"},
    )
    assert "1 earlier look" in study.compare().summary
    assert len(study.diff().changes) == 6
