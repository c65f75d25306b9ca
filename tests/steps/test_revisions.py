"""What an approved revision outdates, and what adding the earlier files again leaves alone."""

from contextlib import closing

import pytest

from assay import AssayError, Study
from assay.data.snapshot import Snapshot
from assay.records import Nugget, Topic
from tests.studies import answer, rows, small_study, write

SPIDER, ANT, IRON = "How many legs has a spider?", "How many legs has an ant?", "What is the symbol of iron?"
TOPICS = f"id,question,key,Level\n1,{SPIDER},8,Easy\n2,{IRON},Fe,Easy\n"
JUDGE = 'def grade(item):\n    return 5 if item["answer"] in item["references"] else 3\n'


def table(run, *, columns=("id", "question", "ground_truth", "contexts"), question=SPIDER, said="8", key="8"):
    answers = [("1", question, key, said), ("2", IRON, "Fe", "Fe")]
    full = [
        {"id": id, "question": asked, "ground_truth": key, "contexts": [f"On {id}."], "answer": text}
        for id, asked, key, text in answers
    ]
    return write(f"{run}.jsonl", [{name: row[name] for name in (*columns, "answer")} for row in full])


def snapshot_of(study, read):
    with study._open() as db:
        return read(Snapshot(db))


def topic(study, id="1"):
    return snapshot_of(study, lambda snapshot: snapshot.published[id])


def answers(study, id="1"):
    held = snapshot_of(study, lambda snapshot: snapshot.answers)
    return {run: given.text for (run, topic), given in held.items() if topic == id}


def nuggets(study, id="1"):
    return [nugget.text for nugget in snapshot_of(study, lambda snapshot: snapshot.nuggets_of(id))]


def shown(study, id="1"):
    with closing(study.desk()) as desk:
        return next(question for question in desk.questions()["questions"] if question["id"] == id)


def propose(study, question, *keys, id="1", facets=None):
    before = shown(study, id)
    wording = Topic(id, question, keys, before["facets"] if facets is None else facets)
    with closing(study.desk()) as desk:
        desk.write_question("ann", wording, before["version"])


def revise(study, *wording, **options):
    propose(study, *wording, **options)
    study.review_questions(approve="all", by="bob")


def take_back(study):
    with closing(study.desk()) as desk:
        desk.take_back_decisions("bob", {"1": shown(study)["version"]})


def save_nuggets(study, *texts):
    with closing(study.desk()) as desk:
        desk.save_nuggets("ann", "1", [Nugget(text, True) for text in texts], desk.nuggets("1")["version"])


@pytest.fixture
def study():
    study = Study("s.db")
    study.add(topics=write("topics.csv", TOPICS), answers=table("old"), domain="science")
    return study


@pytest.mark.parametrize(
    "columns",
    [("id", "question", "ground_truth", "contexts"), ("question", "ground_truth"), ("id", "contexts")],
    ids=["ids and questions", "questions", "ids"],
)
def test_the_same_eval_works_after_a_rewording_and_grades_no_earlier_answer(assay, columns):
    study = Study("s.db")
    study.add(topics=write("topics.csv", TOPICS))
    command = ("eval", "s.db", "--answers", table("old", columns=columns), "--also", "grade")
    command += ("--judge", f"python:{write('judge.py', JUDGE)}:grade")
    assay(*command)
    propose(study, ANT, "6")
    assert "1 answer" in " ".join(shown(study)["to_know"])
    assert "Set aside" in assay("questions", "s.db", "--approve", "1", "--by", "bob").err
    assert "earlier wording" in assay(*command).err
    assert (topic(study).question, topic(study).references, answers(study)) == (ANT, ("6",), {})
    assert snapshot_of(
        study, lambda snapshot: (list(snapshot.topics), ("old", "1") in snapshot.rankings)
    ) == (
        ["1", "2"],
        False,
    )
    assert study.score("Correct").score("old", "Correct").value == 1


def test_an_answer_to_the_new_wording_counts_even_in_the_same_words(study):
    revise(study, "How many legs has an octopus?", "8")
    study.add(answers=table("new", question="How many legs has an octopus?"), run="old")
    assert study.add(answers="old.jsonl").total() == 0
    assert answers(study) == {"old": "8"}


def test_a_new_run_that_was_asked_the_earlier_wording_has_no_answer_to_this_one(study):
    revise(study, ANT, "6")
    study.add(answers=table("asked", said="Eight"))
    study.add(topics="topics.csv", answers=table("by-id", columns=("id",), said="Eight"))
    study.add(answers=table("fresh", columns=("id",), said="6"))
    assert (answers(study), len(answers(study, "2"))) == ({"fresh": "6"}, 4)


def test_a_question_with_no_id_stays_one_topic_through_two_rewordings():
    study = Study("s.db")
    study.add(answers=table("old", columns=("question", "ground_truth")))
    id, _ = ids = snapshot_of(study, lambda snapshot: list(snapshot.topics))
    revise(study, ANT, "6", id=id)
    study.add(answers=table("new", columns=("question",), question=ANT, said="6"))
    revise(study, "How many legs has a crab?", "10", id=id)
    assert study.add(answers=["old.jsonl", "new.jsonl"]).total() == 0
    assert (snapshot_of(study, lambda snapshot: list(snapshot.topics)), answers(study, id)) == (ids, {})


@pytest.mark.parametrize("about", [{"id": "1"}, {"question": SPIDER}], ids=["by id", "by question"])
def test_a_grade_for_the_earlier_answer_does_not_pass_to_the_next(study, about):
    grades = [about | {"run": "old", "grade": 5}]
    study.add(labels=grades, by="cy")
    revise(study, ANT, "6")
    study.add(answers="old.jsonl", labels=grades, by="cy")
    study.add(answers=table("new", question=ANT, said="7", key="6"), run="old")
    assert not snapshot_of(study, lambda snapshot: snapshot.label_set(snapshot.rubric("grade"), "cy").given)


def test_the_tracks_files_can_be_added_again_and_a_missing_answer_to_a_rewording_is_no_zero(judge):
    study = small_study()
    study.add(rankings=write("run.txt", "u Q0 bee 1 2 bm25\nt Q0 sky 1 2 bm25\n"))
    revise(study, "What do wasps make?", "Paper", id="u")
    files = {"topics": "topics.tsv", "answers": "answers.jsonl", "nuggets": "nuggets.jsonl"}
    assert study.add(**files, rankings="run.txt").total() == 0
    assert (answers(study, "u"), nuggets(study, "u")) == ({}, [])
    study.add(answers=[answer("poor", "u", ("Wasps make paper.",))])
    study.judge("fluency")
    scores = study.score("Fluency", per_topic=True)
    assert scores.score("good", "Fluency").value == scores.score("good", "Fluency", "t").value > 1


def test_a_system_is_asked_the_new_wording_alone(study):
    def system(question):
        return question.upper()

    study.answer(system, run="live")
    revise(study, ANT, "6")
    asked = study.answer(system, run="live")
    assert (asked.answered, asked.kept, answers(study)) == (1, 1, {"live": ANT.upper()})


def test_an_answer_that_arrives_after_the_rewording_is_not_kept(study):
    def system(question):
        if question == SPIDER:
            revise(Study("s.db"), ANT, "6")
        return "8"

    study.answer(system, run="live")
    assert (answers(study), answers(study, "2")["live"]) == ({}, "8")


def test_a_ranking_that_was_set_aside_is_no_zero():
    study = Study("s.db")
    ranked = write("run.txt", "1 Q0 a 1 2 bm25\n2 Q0 b 1 2 bm25\n")
    study.add(
        topics=write("topics.csv", TOPICS), rankings=ranked, labels=write("q.txt", "1 0 a 3\n2 0 b 3\n")
    )
    revise(study, ANT, "6")
    assert study.score("RR").score("bm25", "RR").value == 1


@pytest.mark.parametrize("way_back", [take_back, Study.undo])
def test_all_that_a_rewording_set_aside_comes_back(study, way_back):
    save_nuggets(study, "A spider has 8 legs")
    study.judge("grade", lambda item: 5)
    before = [study.export(what) for what in ("topics", "answers", "rankings", "nuggets", "grades")]
    revise(study, ANT, "6")
    assert (answers(study), nuggets(study)) == ({}, [])
    save_nuggets(study, "An ant has 6 legs")
    way_back(study)
    assert [study.export(what) for what in ("topics", "answers", "rankings", "nuggets", "grades")] == before
    assert shown(study)["history"][-1] != "approved by bob"
    study.redo()
    assert (topic(study).question, answers(study), nuggets(study)) == (ANT, {}, ["An ant has 6 legs"])


def test_no_undo_puts_an_answer_under_another_wording(study):
    study.add(answers=table("gone"))
    study.remove("gone")
    revise(study, ANT, "6")
    with pytest.raises(AssayError, match="Undo that first"):
        study.undo(3)
    study.add(answers=table("new", columns=("id",), said="6"))
    with pytest.raises(AssayError, match="Undo that first"):
        take_back(study)
    study.undo()
    take_back(study)
    study.undo()
    assert answers(study) == {"old": "8", "gone": "8"}


def test_a_new_key_sets_the_saved_nuggets_aside_and_keeps_the_answers(study, judge):
    save_nuggets(study, "A spider has 8 legs")
    revise(study, SPIDER, "Eight legs")
    assert (nuggets(study), answers(study)) == ([], {"old": "8"})
    assert "nugget" in " ".join(shown(study)["to_know"])
    study.nuggetize()
    assert nuggets(study) == [f"{SPIDER} Eight legs"]
    take_back(study)
    assert nuggets(study) == ["A spider has 8 legs"]


def test_a_revision_that_asks_the_same_outdates_nothing(study):
    save_nuggets(study, "A spider has 8 legs")
    revise(study, SPIDER.lower(), "8", facets={"Level": "Hard"})
    study.add(topics="topics.csv", answers="old.jsonl")
    assert (answers(study), nuggets(study)) == ({"old": "8"}, ["A spider has 8 legs"])
    assert (topic(study).question, topic(study).facets) == (SPIDER.lower(), {"Level": "Hard"})


@pytest.mark.parametrize("again", [{"topics": "topics.csv"}, {"answers": "old.jsonl"}])
def test_the_original_file_replaces_no_approved_revision(study, again, caplog):
    revise(study, ANT, "6", facets={})
    revise(study, IRON, "Fe, from ferrum", id="2")
    before = study.export("topics")
    assert (study.add(**again).total(), study.export("topics")) == (0, before)
    assert "approved revisions" in caplog.text
    assert {row["domain"] for row in rows(before)} == {"science"}


def test_a_file_that_says_something_new_is_taken_and_the_page_says_so(study):
    revise(study, SPIDER, "Eight")
    study.add(topics=[{"id": "1", "question": SPIDER, "key": "8", "Level": "Hard"}])
    assert (topic(study).references, topic(study).facets) == (("Eight",), {"Level": "Hard"})
    study.add(topics=[{"id": "1", "question": ANT, "key": "6"}])
    assert (topic(study).references, topic(study).domain) == (("6",), "science")
    assert shown(study)["history"][-1] == "changed since, by an import or an undo"


def test_a_revision_that_was_taken_back_holds_nothing_against_a_file(study):
    revise(study, ANT, "6")
    take_back(study)
    study.add(answers=table("new"))
    assert answers(study) == {"old": "8", "new": "8"}
