"""`assay learn`, as its users meet it."""

import json
import random
from pathlib import Path

import pytest

from assay import AssayError, Failure, Rubric, Study, label
from rigs.chat_server import says
from tests.studies import default_judge, filled, rows, value, write

TOPICS = range(30)


def word_judge(item, rubric):
    """It knows the key "car", and misses that an "automobile" is one."""
    if "garbled" in item["answer"]:
        return Failure("unreadable", "The reply was no verdict.")
    return 5 if " car" in item["answer"] else 3


def by_people(answer):
    return 5 if " car" in answer or "automobile" in answer else 3


def answers(run, like=None):
    chance = random.Random(like or run)
    said = (
        f"{chance.choice(['A car', 'An automobile', 'A boat'])}, says {like or run} on {topic}."
        for topic in TOPICS
    )
    return [
        {
            "run": run,
            "id": f"t{at}",
            "question": f"What does witness {at} drive?",
            "answer": text,
            "ground_truth": "A car",
        }
        for at, text in enumerate(said)
    ]


def grades(runs, grade=by_people):
    return [
        {"run": run, "id": row["id"], "grade": grade(row["answer"])} for run in runs for row in answers(run)
    ]


def truth(run):
    return sum(row["grade"] == 5 for row in grades([run])) / len(TOPICS)


@pytest.fixture
def study():
    study = Study("s.db")
    study.add(answers=[row for run in "abcdefghijkl" for row in answers(run)])
    study.judge("grade", word_judge)
    return study


@pytest.fixture
def learned(study):
    study.add(labels=grades("abcdefghij"), by="ann")
    assert study.learn("grade").stored
    return study


def test_it_learns_what_the_judge_misses_and_says_what_that_rests_on(study, assay):
    study.add(labels=grades("abcdefghij"), by="ann")
    [row] = rows(assay("learn", "s.db", "grade", "--format", "jsonl").out)
    assert (row["judge"], row["stored"], row["labels"]) == ("word_judge+learned", True, 300)
    assert row["kappa_before"] < 0.5 and row["kappa_after"] > 0.9
    assert value(study, "k", "Correct", by="word_judge") < truth("k") - 0.2
    assert value(study, "k", "Correct") == pytest.approx(truth("k"), abs=0.07)
    assert "rests on 300 labels by ann, on 10 of 12 runs and 30 of 30 topics" in " ".join(
        assay("score", "s.db").out.split()
    )
    assert "but people gave this label" in study.export("grades")


@pytest.mark.parametrize("seed", range(5))
def test_it_declines_random_labels(study, seed):
    chance, before = random.Random(seed), study.score("Correct").scores
    study.add(labels=grades("abcdef", lambda answer: chance.choice([3, 5])), by="ann")
    assert "no better than chance" in repr(study.learn("grade"))
    assert study.score("Correct").scores == before


def test_it_declines_where_the_judge_is_right_already_or_labels_are_few(study):
    with pytest.raises(AssayError, match="No person has labelled grade"):
        study.learn("grade")
    agreeing = grades("abc", lambda answer: word_judge({"answer": answer}, None))
    study.add(labels=agreeing[:10], by="ann")
    assert "20 labels or more" in repr(study.learn("grade"))
    study.add(labels=agreeing, by="ann")
    assert "no better than before" in repr(study.learn("grade"))
    with pytest.raises(AssayError, match=r"study\.judge\(.fluency.\)"):
        study.learn("fluency")


def test_eval_keeps_it_up_to_date_and_does_nothing_twice(learned):
    learned.add(answers=answers("new"))
    for judge in (word_judge, word_judge):
        board = learned.evaluate(judge).leaderboard
        assert board.sources == {"grade": "word_judge+learned"}
        assert board.score("new", "Correct").value == pytest.approx(truth("new"), abs=0.07)
    with learned._open() as db:
        assert db.value("SELECT count(*) FROM sources WHERE name = 'word_judge+learned'") == 2
        assert db.value("SELECT count(*) FROM labels") == 300 + 390 + 360 + 390


def test_it_stands_ahead_of_its_own_judge_alone(learned):
    learned.add(answers=answers("new"))
    learned.judge("grade", word_judge)
    learned.add(labels=grades("k"), by="ann")
    assert "have changed since" in repr(learned.score("Correct"))
    assert learned.evaluate(lambda item, rubric: 3).leaderboard.sources == {"grade": "lambda"}
    assert "rests on 330 labels" in " ".join(repr(learned.score("Correct", by="word_judge+learned")).split())


def test_it_stops_counting_when_its_labels_are_taken_back(learned, caplog):
    learned.undo()
    assert learned.evaluate(word_judge).leaderboard.sources == {"grade": "word_judge"}
    assert "no longer counts" in caplog.text


def test_a_copy_of_a_labelled_run_gets_the_same_labels(learned):
    learned.add(answers=answers("copy", like="a"))
    learned.judge("grade", word_judge)
    assert learned.diff("a", "copy", "Correct").changes == []


def test_flattering_labels_on_one_run_do_not_lift_it(study):
    study.add(labels=grades("bcdefghij") + grades("a", lambda answer: 5), by="ann")
    assert study.learn("grade").stored
    assert value(study, "a", "Correct") - truth("a") <= value(study, "k", "Correct") - truth("k") + 0.07


def test_a_failure_stays_one(learned):
    learned.add(answers=[answers("new")[0] | {"answer": "A garbled car."}, *answers("new")[1:]])
    board = learned.evaluate(word_judge).leaderboard
    assert board.sources["grade"].endswith("+learned") and board.score("new", "Correct").judged == 29


def test_what_it_learned_from_is_left_out_of_its_agreement(learned):
    learned.add(labels=grades("kl"), by="ann")
    agreement = learned.agree("grade")
    items = {pair.first: pair.items for pair in agreement.pairs if pair.second == "ann"}
    assert items == {"word_judge": 360, "word_judge+learned": 60}
    assert "was shown people's labels: 300 items" in " ".join(agreement.notes)


def test_corrected_scores_do_not_start_from_labels_that_have_seen_the_sample(study):
    study.sample("grade", 240, output="sheet.jsonl")
    study.add(labels=filled("sheet.jsonl", lambda row: by_people(row["answer"])), by="ann")
    before = study.score("Correct", corrected=True, these_topics=True).scores
    assert study.learn("grade").stored
    assert study.score("Correct", corrected=True, these_topics=True).scores == before


def test_the_learned_name_stands_for_its_judge_in_a_study_and_nowhere_else(learned):
    default_judge(word_judge)
    assert learned.judge("grade", "python:tests.studies:JUDGE+learned")[0].rubric == "grade"
    with pytest.raises(AssayError, match="belongs to a study"):
        label("grade", [{"question": "Q?", "references": ["A"], "answer": "A"}], "local+learned")


KIND = [
    "Happy to help!",
    "Thanks for asking.",
    "Good question, and no trouble at all.",
    "Of course, with pleasure.",
]
RUDE = ["Don't be an idiot.", "What a stupid question.", "Stop wasting my time.", "Any fool knows that."]


def toned(run, openings, count):
    return [
        {"run": run, "id": at, "question": f"When does shop {at} open?"}
        | {"answer": f"{openings[at % len(openings)]} Shop {at} opens at {at % 5 + 6}."}
        for at in range(count)
    ]


def test_a_rubric_of_ones_own_is_learned_with_no_judge(assay):
    study = Study("s.db")
    study.add(answers=toned("mixed", KIND + RUDE, 40) + toned("kind", KIND, 40))
    question = ["Is the answer rude?", "--name", "rude", "--better", "lower"]
    study.sample(Rubric.yes_no(question[0], name="rude", better="lower"), 48, output="sheet.jsonl")
    study.add(labels=filled("sheet.jsonl", lambda row: int(row["answer"].startswith(tuple(RUDE)))), by="ann")
    assert "local+learned has learned from 48 labels" in assay("learn", "s.db", *question).out
    assert 0.4 < value(study, "mixed", "rude") <= 0.5 and value(study, "kind", "rude") == 0
    study.add(answers=toned("worse", ["Are you dumb? Stop asking.", "That is an idiotic question."], 40))
    study.add(answers=toned("nicer", ["Glad you asked!", "Thank you, I am pleased to assist."], 40))
    assay("judge", "s.db", "rude")
    assert value(study, "worse", "rude") >= 0.8 and value(study, "nicer", "rude") == 0
    assert value(study, "mixed", "rude", corrected=True) == pytest.approx(0.5, abs=0.1)


def prompts(study, **settings):
    study.write_batch("grade", "requests.jsonl", "openai:m", **settings)
    return [
        json.loads(row["body"]["messages"][1]["content"]) for row in rows(Path("requests.jsonl").read_text())
    ]


def test_a_chat_judge_is_shown_experts_labels_and_notes(study):
    study.sample("grade", 40, output="sheet.jsonl")
    sheet = rows(Path("sheet.jsonl").read_text())
    noted = next(row["item"] for row in sheet if "boat" in row["answer"])
    write(
        "filled.jsonl",
        [r | {"label": by_people(r["answer"]), "note": "Boats float." * (r["item"] == noted)} for r in sheet],
    )
    study.add(labels="filled.jsonl", by="ann")
    examples = prompts(study, examples=4)[0]["labelled by experts"]
    assert [example["label"] for example in examples] == [3, 5, 3, 5]
    assert examples[0]["note"] == "Boats float." and "boat" in examples[0]["item"]["answer"]
    assert all(
        "automobile" in example["item"]["answer"] for example in examples[1::2]
    )  # what a model got wrong
    assert "labelled by experts" not in prompts(study)[0]


def test_examples_stay_as_labels_arrive_and_leave_the_agreement(server):
    server.script = lambda asked: says({"label": 3})
    study = Study("s.db")
    study.add(answers=answers("a") + answers("b"), labels=grades("a"), by="ann")
    assert study.judge("grade", "openai:m", examples=4)[0].judged == 60
    study.add(labels=grades("b"), by="ann")
    assert study.judge("grade", "openai:m", examples=4)[0].judged == 0
    assert [pair.items for pair in study.agree("grade").pairs] == [56]
    study.add(labels=grades("ab", lambda answer: 4), by="ann")
    assert study.judge("grade", "openai:m", examples=4)[0].judged == 60


def test_it_says_how_many_of_its_labels_are_in_dispute(study):
    study.add(labels=grades("abcd"), by="ann")
    study.add(labels=grades("a", lambda answer: 5), by="bob")
    disputed = sum(row["grade"] == 3 for row in grades("a"))
    assert f"({disputed} in dispute" in repr(study.learn("grade"))
    assert any(f"({disputed} in dispute" in note for note in study.score("Correct").notes)
