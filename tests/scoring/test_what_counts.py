"""What counts as a topic: one question under many ids, keys on only a few, and a drafter's "no answer"."""

from contextlib import closing

import pytest

from assay import Study
from assay.data.store.database import Database
from assay.data.store.labels import use_source
from assay.data.store.nuggets import RUBRIC, add_version
from assay.records import NO_ANSWER, JudgeVersion, Nugget
from tests.studies import quiz_rows, quiz_study, says_right, value


def test_one_question_under_ten_ids_counts_once(default_case):
    comparison = default_case("dup_ids.csv").compare()
    assert (comparison.winner, comparison.pairs[0].p) == (None, 1)
    assert "The 30 topics ask only 3 distinct questions" in repr(comparison)


def repeated(question, key=lambda at: "key", contexts=lambda at: None):
    table = [
        {"system": run, "topic_id": at, "question": question(at), "answer": text}
        | {"ground_truth": key(at), "contexts": contexts(at)}
        for run, text in (("old", "wrong"), ("new", "right"))
        for at in range(12)
    ]
    study = Study("s.db")
    study.add(answers=table)
    study.judge("fluency", says_right)
    return study


@pytest.mark.parametrize(
    ("choices", "winner"),
    [
        ({"question": lambda at: ["Is it open?", "is it  OPEN", "Is it shut?"][at % 3]}, None),
        (
            {
                "question": lambda at: "Is it open?",
                "key": lambda at: None,
                "contexts": lambda at: [f"Page {at}."],
            },
            None,
        ),
        ({"question": lambda at: "Which of these is true?", "key": lambda at: f"option {at}"}, "new"),
    ],
)
def test_the_same_words_are_one_question_unless_each_has_its_own_key(choices, winner):
    study = repeated(**choices)
    assert study.compare("Fluency").winner == winner
    assert study.gate("new", "Fluency", baseline="old").passed == bool(winner)


def test_copies_of_a_question_weigh_as_one():
    """The new run breaks 12 questions of 20, and fixes one that has 15 ids."""
    answers = {"old": ["right"] * 20 + ["wrong"], "new": ["wrong"] * 12 + ["right"] * 9}
    table = [
        row | {"topic_id": f"{at}-{copy}"}
        for run, texts in answers.items()
        for at, row in enumerate(quiz_rows(run, texts))
        for copy in range(15 if at == 20 else 1)
    ]
    study = quiz_study(table)
    assert value(study, "new", "Correct") == pytest.approx(9 / 21)
    assert study.gate("new", baseline="old").verdict == "worse"
    assert not study.gate("new", floor=0.6).passed
    assert [(standing.run, standing.rank) for standing in study.medals().standings] == [
        ("old", 1),
        ("new", 2),
    ]
    study.judge("preference", lambda item: 1 + ("right" in item["first"]) - ("right" in item["second"]))
    assert study.compare("Rating").winner == "old"


def test_conversations_that_only_open_alike_stay_apart():
    table = [
        {"system": run, "conversation_id": at, "turn": turn, "question": question, "answer": text}
        for run, text in (("old", "wrong"), ("new", "right"))
        for at in range(8)
        for turn, question in enumerate(["Hello?", f"What is number {min(at, 6)}?"], 1)
    ]
    study = Study("s.db")
    study.add(answers=table)
    study.judge("fluency", says_right)
    assert "turns of 7 conversations" in repr(study.compare("Fluency"))


def test_a_gate_does_not_pass_on_the_few_questions_that_have_a_key(default_case, assay):
    study = default_case("few_keys.csv")
    printed = assay("gate", "s.db", "--run", "cand", "--baseline", "main", status=1)
    assert "Correct covers only 8 of the 100 topics that cand answered" in printed.out
    assert "nothing is missing" not in printed.out
    named = study.gate("cand", "Correct", baseline="main")
    assert named.passed and "covers only 8 of the 100" in named.checks[0].detail
    assert "Correct covers only 8 of the 100 topics" in study.report().read_text()


def with_drafts(study, nugget_of):
    with closing(Database(study.path)) as db, db.transaction():
        drafter = use_source(db, JudgeVersion("drafter", RUBRIC, True))
        for at in range(20):
            add_version(db, str(at), [Nugget(nugget_of(at), True)], source=drafter, origin="draft", basis="")
    study.judge("assignment", lambda item: 2 * (item["nugget"] in item["answer"]))
    return study


@pytest.mark.parametrize(("keys", "headline"), [(1, "V_strict"), (10, "V_strict"), (11, "Correct")])
def test_the_headline_goes_by_most_of_the_topics(keys, headline):
    table = [
        row | {"id": at} | ({} if at < keys else {"ground_truth": None})
        for run, text in (("old", "right"), ("new", "wrong"))
        for at, row in enumerate(quiz_rows(run, ["right"] + [text] * 19))
    ]
    study = with_drafts(quiz_study(table), lambda at: "right")
    assert study.score().measures[0] == study.compare().measure == headline
    assert not study.gate("new", baseline="old").passed


@pytest.mark.parametrize("name", ["one_sided.csv", "one_sided_half.csv"])
def test_a_run_earns_nothing_by_retrieving_nothing_and_declining(shared, name):
    study = Study("s.db")
    study.add(answers=shared / "cases/defaults" / name)
    evaluation = study.evaluate()
    assert evaluation.verdict.winner is None
    assert value(study, "rag", "NuggetF") == value(study, "llm", "NuggetF") == 1
    assert "DeclinedRightly" not in evaluation.leaderboard.measures
    assert not study.gate("rag", baseline="llm").passed


def test_only_a_person_can_make_declining_right():
    def table(**marks):
        return [
            {"system": run, "id": at, "question": f"Number {at}?", "answer": text if at >= 12 else "right"}
            | (marks if at >= 12 else {})
            for run, text in (("declines", NO_ANSWER), ("answers", "right"))
            for at in range(20)
        ]

    study = Study("s.db")
    study.add(answers=table())
    with_drafts(study, lambda at: NO_ANSWER if at >= 12 else "right")
    for measure in ("NuggetF", "V_strict", "A"):
        [pair] = study.compare(measure).pairs
        assert (pair.wins, pair.ties, pair.losses) == (0, 12, 0)
    assert "covers only 12 of the 20" in study.gate("answers", baseline="declines").checks[0].detail
    study.add(answers=table(answerable=False))
    assert study.compare().winner == "declines"
