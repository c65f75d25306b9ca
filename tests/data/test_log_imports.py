"""Adding production logs: repeats, samples, and which topics a log shares."""

import pytest

from assay import AssayError, Study
from tests.studies import rows


def requests(count, day="mon", questions=5):
    return [
        {
            "question": f"What is fare {n % questions}?",
            "answer": f"It is {n} on {day}.",
            "contexts": [{"id": 1, "text": f"{day} {n}"}],
        }
        for n in range(count)
    ]


def table(run=None, path="s.db"):
    return [row for row in rows(Study(path).export("table")) if run in (None, row["run_id"])]


def topics(run):
    return {row["topic_id"] for row in table(run)}


def test_each_request_keeps_its_own_answer_and_contexts_and_is_added_once():
    study = Study("s.db")
    study.add(answers=requests(12))
    assert [(row["answer"], row["contexts"][0]["text"]) for row in table()] == [
        (f"It is {n} on mon.", f"mon {n}") for n in range(12)
    ]
    assert not study.add(answers=requests(12)[::-1]).total()
    assert study.add(answers=requests(14))["answers"] == 2
    study.undo()
    assert len(table()) == 12


def test_a_sample_is_seeded_holds_a_smaller_one_and_keeps_conversations_whole():
    log = [row | {"conversation_id": n // 2, "turn": n % 2 + 1} for n, row in enumerate(requests(200))]
    for size in (20, 0.25):
        Study(f"{size}.db").add(answers=log, sample=size)
    small, large = (
        {int(row["answer"].split()[2]) for row in table(path=f"{size}.db")} for size in (20, 0.25)
    )
    assert (len(small), len(large), small < large, {n ^ 1 for n in large} == large) == (20, 50, True, True)
    assert 70 < sum(large) / len(large) < 130


def test_parts_of_one_run_must_be_drawn_alike():
    (study := Study("s.db")).add(answers=requests(100), sample=10)
    with pytest.raises(AssayError, match=r"weighted wrongly. Give `sample=0\.1"):
        study.add(answers=requests(20, "tue"), sample=10)
    assert study.add(answers=requests(20, "tue"), sample=0.1)["answers"] == 2
    study.add(answers=requests(20, "tue"), sample=10, replace=True)
    assert (len(table()), study.status().counts["topic"]) == (10, 10)


def test_two_periods_share_no_topic_but_a_replay_shares_all():
    study = Study("s.db")
    study.add(answers=requests(20), run="mon")
    study.add(answers=requests(20, "tue", questions=10), run="tue")
    study.add(answers=requests(20, "new"), run="replay")
    assert (topics("mon") & topics("tue"), topics("replay")) == (set(), topics("mon"))


def test_a_log_of_a_test_set_takes_its_topics_and_repeats_take_their_keys():
    study = Study("s.db")
    study.add(topics=[{"id": f"t{n}", "question": f"What is fare {n}?", "key": n + 1} for n in range(5)])
    study.add(answers=requests(7))
    assert [(row["topic_id"], *row["ground_truths"]) for row in table()][4:] == [
        ("t4", "5"),
        ("t0~2", "1"),
        ("t1~2", "2"),
    ]
    study.add(answers=requests(6, "tue"), replace=True)
    assert topics("system") == {"t0", "t1", "t2", "t3", "t4", "t0~2"}


def test_a_row_that_is_only_copied_is_still_refused():
    with pytest.raises(AssayError, match="already given"):
        Study("s.db").add(answers=[{"question": "Why?", "answer": "So."}] * 2)


@pytest.mark.parametrize("sample", [0, -1, 2.5, float("nan")])
def test_a_sample_is_a_count_or_a_share(sample):
    with pytest.raises(AssayError, match="number of requests"):
        Study("s.db").add(answers=requests(3), sample=sample)


def test_questions_whose_short_ids_collide_stay_apart(monkeypatch):
    monkeypatch.setattr(
        "assay.data.formats.topic_index.identity", lambda topic: f"00000000{ord(topic.question[0]):08x}"
    )
    Study("s.db").add(answers=[{"question": question, "answer": "So."} for question in ("Why?", "How?")])
    assert len(topics("system")) == 2


def test_too_many_runs_or_columns_are_refused():
    with pytest.raises(AssayError, match="limit is 2,000"):
        Study("s.db").add(answers=[{"system": n, "question": "Why?", "answer": "So."} for n in range(2001)])
    with pytest.raises(AssayError, match="over 10,000 columns"):
        Study("s.db").add(answers=[{"question": "Why?", "answer": "So."} | dict.fromkeys(range(10_000), 1)])


def test_a_later_part_of_a_log_replaces_no_request():
    (study := Study("s.db")).add(answers=requests(6))
    study.add(answers=requests(1, "tue"))
    assert len(table()) == 7


@pytest.mark.parametrize("ending", ["csv", "jsonl"])
def test_an_exported_log_is_still_that_log(ending):
    study, again = Study("s.db"), Study("again.db")
    study.add(answers=requests(200), run="mon", sample=20)
    study.add(answers=requests(200, "tue", questions=9), run="tue", sample=20)
    study.export("table", path := f"all.{ending}")
    again.add(answers=path)
    assert not study.add(answers=path).total()
    assert again.export("table") == study.export("table")
    assert str(again.score("Length")) == str(study.score("Length"))
