import random
from contextlib import closing
from pathlib import Path

import pytest

from assay import AssayError, Study
from tests.studies import filled, rows, told_study, value, write


@pytest.fixture
def graded(told):
    """The model gives the first digit, and people the second. It flatters `b`."""
    return told_study(
        "grade",
        a=[f"{'55' if at % 4 else '33'} {at}" for at in range(60)],
        b=[f"{'55' if at % 3 == 0 else '53'} {at}{'?' * (at < 6)}" for at in range(60)],
    )


def by_people(row):
    return int(row["answer"][1])


@pytest.mark.parametrize("drawn", [False, True])
def test_with_no_labels_by_people_nothing_is_corrected(graded, drawn):
    if drawn:
        graded.sample("grade", 10)
    plain, corrected = (
        graded.score(["Correct", "Grade"], corrected=c, per_topic=True) for c in (False, True)
    )
    assert [s.value for s in corrected.scores] == pytest.approx([s.value for s in plain.scores])
    assert "not yet corrected" in repr(corrected)
    assert graded.medals(corrected=True).rows() == graded.medals().rows()
    assert not graded.gate("b", baseline="a", corrected=True).passed


def test_a_run_that_no_sample_reached_keeps_the_models_score(graded):
    graded.sample("grade", 30, output="sheet.jsonl")
    graded.add(labels=filled("sheet.jsonl", by_people), by="ann")
    told_study("grade", later=[f"{'55' if at % 2 else '33'} later" for at in range(60)])
    assert value(graded, "later", "Correct", corrected=True) == value(graded, "later", "Correct") == 0.5


def test_single_topics_stay_on_the_scale_and_medals_follow_the_corrected_score(graded, assay):
    graded.sample("grade", 50, output="sheet.jsonl")
    graded.add(labels=filled("sheet.jsonl", by_people), by="ann")
    board = graded.score("Correct", corrected=True, per_topic=True)
    assert {score.value for score in board.scores if score.topic_id != "all"} == {0, 1}
    assert [standing.run for standing in graded.medals().standings] == ["b", "a"]
    assert "Not used: 50 grade labels by people" in repr(graded.medals())
    a, b = rows(assay("medals", "s.db", "--corrected", "--format", "jsonl").out)
    assert (a["run_id"], b["grade_5"]) == ("a", pytest.approx(60 * board.score("b", "Correct").value))
    assert (a["grade_5"], b["grade_5"], b["grade_3"]) == pytest.approx((45, 20, 40), abs=8)
    assert sum(b[f"grade_{grade}"] for grade in range(1, 6)) == pytest.approx(60)
    assert "estimates of what people would give" in graded.report(corrected=True).read_text()


@pytest.mark.parametrize("seed", range(4))
def test_a_corrected_difference_is_that_of_the_scores_and_the_plan_follows(graded, seed):
    graded.sample("grade", 6, seed=seed, output="sheet.jsonl")
    graded.add(labels=filled("sheet.jsonl", lambda row: 1), by="ann")
    (pair,), (first, second) = (
        graded.compare(corrected=True).pairs,
        graded.score("Correct", corrected=True).scores,
    )
    assert abs(pair.difference) == pytest.approx(first.value - second.value)
    assert "as corrected" in repr(graded.plan(pair=("a", "b")))
    assert (
        graded.compare().separated,
        graded.plan(pair=("a", "b"), corrected=False).needs[0].more_topics,
    ) == (1, 0)


def test_a_facets_corrected_counts_hold_what_people_gave(graded):
    topics = [
        {"id": f"t{at}", "question": f"Question {at}?", "answer": "The key", "Part": at // 3}
        for at in range(60)
    ]
    graded.add(topics=write("topics.jsonl", topics))
    graded.sample("grade", 40, output="sheet.jsonl")
    graded.add(labels=filled("sheet.jsonl", by_people), by="ann")
    estimated, given = (
        {
            standing[:3]: standing.counts
            for standing in graded.medals("Part", **choice).standings
            if standing.facet
        }
        for choice in ({"corrected": True}, {"by": "ann"})
    )
    assert len(estimated) == 40
    for whole in graded.medals(corrected=True).standings:
        parts = [counts for ids, counts in estimated.items() if ids[2] == whole.run]
        assert [sum(column) for column in zip(*parts, strict=True)] == pytest.approx(whole.counts, abs=0.01)
    for ids, counts in estimated.items():
        assert sum(counts) == pytest.approx(3, abs=1e-5)
        assert all(count >= least for count, least in zip(counts, given[ids], strict=True))


def test_medals_need_a_topic_that_still_has_a_key(told, assay):
    told_study("grade", a=[5]).add(topics=write("topics.tsv", "t0\tAnother question?\n"))
    assert "topics with reference answers" in assay("medals", "s.db", status=2).err


def test_marked_grades_go_out_as_a_sheet_and_override_the_models(graded, assay):
    command = "sample", "s.db", "grade", "--marked", "--output", "marked.jsonl"
    assert "6 items" in assay(*command).out
    first = Path("marked.jsonl").read_text()
    assay(*command)
    assert Path("marked.jsonl").read_text() == first and "run" not in rows(first)[0]
    graded.add(labels=filled("marked.jsonl", by_people), by="ann")
    medals = graded.medals(override=True)
    assert medals.standings[0].counts == (56, 0, 4, 0, 0)
    assert ("another standard" in repr(medals), "marked" in " ".join(medals.notes)) == (True, False)
    assert "0 items" in assay(*command).out
    assert "Choose one" in assay("medals", "s.db", "--override", "--corrected", status=2).err


@pytest.fixture
def variants(told):
    """`new` has the answers of `old`, but for a tenth, which the model likes as much and people do not."""
    old = [f"{('55', '53', '33')[at % 3]} {at}" for at in range(300)]
    return told_study(
        "grade", old=old, new=[f"53 new {at}" if at % 30 in (0, 3, 6) else old[at] for at in range(300)]
    )


@pytest.mark.parametrize("earlier", [0, 40])
def test_a_pairs_sample_goes_where_they_differ_and_tells_them_apart(variants, earlier):
    if earlier:
        variants.sample("grade", earlier, output="first.jsonl")
        variants.add(labels=filled("first.jsonl", by_people), by="ann")
    variants.sample("grade", 40, pair=("old", "new"), output="sheet.jsonl")
    assert {int(row["answer"].split()[-1]) % 30 for row in rows(Path("sheet.jsonl").read_text())} == {0, 3, 6}
    variants.add(labels=filled("sheet.jsonl", by_people), by="ann")
    compared = variants.compare("Correct", corrected=True, these_topics=True)
    [pair] = compared.pairs
    assert "Not tested" not in repr(compared)
    assert pair.better == "old" and pair.low <= 0.1 <= pair.high and pair.high - pair.low < 0.06
    old, new = variants.score("Correct", corrected=True, these_topics=True).scores
    assert old.value - new.value == pytest.approx(pair.difference)
    assert old.low <= 1 / 3 <= old.high


def test_the_luck_of_a_draw_does_not_set_a_run_apart_from_its_copy(told):
    said = [f"{('55', '53', '33')[at % 3]} {at}" for at in range(90)]
    study = told_study("grade", a=said, b=said)
    study.sample("grade", 40, output="sheet.jsonl")
    study.add(labels=filled("sheet.jsonl", by_people), by="ann")
    [pair] = study.compare("Correct", corrected=True, these_topics=True).pairs
    assert (pair.difference, pair.better) == (pytest.approx(0), None)
    told_study("grade", later=said)
    assert not study.compare("Correct", corrected=True, these_topics=True).separated
    with pytest.raises(AssayError, match="a and b differ on no grade item"):
        study.sample("grade", 10, pair=("a", "b"))


def test_a_later_round_goes_where_people_have_shown_the_judge_to_be_unreliable(told):
    """On odd topics people toss a coin."""
    chance = random.Random(0)
    study = told_study(
        "grade",
        **{
            run: [f"5{chance.choice('35') if at % 2 else 5} {run} {at}" for at in range(10)]
            for run in map(str, range(60))
        },
    )
    shares = []
    for sheet in ("first.jsonl", "second.jsonl"):
        study.sample("grade", 150, output=sheet)
        study.add(labels=filled(sheet, by_people), by="ann")
        shares.append(sum(int(row["answer"][-1]) % 2 for row in rows(Path(sheet).read_text())) / 150)
    assert shares[0] < 0.6 and shares[1] > 0.62


def test_the_app_draws_each_further_round_when_the_last_is_done(graded):
    queue, seen = graded.sample("grade", 5, rounds=3, runs="b").queue, []
    with closing(graded.desk()) as desk:
        desk.invite("ann")
        while queue:
            screen = desk.next("ann", queue)
            while screen["items"]:
                assert len(desk.queues()) == len(seen) + 1
                screen = desk.save("ann", queue, screen["items"][0]["task"], 5)
            assert desk.next("ann", queue)["next_round"] == screen["next_round"]
            seen, queue = [*seen, queue], screen["next_round"]
        assert [(made["total"], made["focus"]["runs"]) for made in desk.queues()] == [(5, ("b",))] * 3


def test_a_test_set_that_alternates_easy_and_hard_questions_gives_a_sample_of_both(told):
    study = Study("s.db")
    questions = [
        {"id": f"{at:02}", "question": f"Question {at}?", "ground_truth": "Key"} for at in range(100)
    ]
    study.add(answers=[row | {"run": "a", "answer": f"5{'53'[at % 2]}"} for at, row in enumerate(questions)])
    study.judge("grade")
    study.sample("grade", 50, output="sheet.jsonl")
    assert 15 <= sum(by_people(row) == 5 for row in rows(Path("sheet.jsonl").read_text())) <= 35
    study.add(labels=filled("sheet.jsonl", by_people), by="ann")
    score = study.score("Correct", corrected=True, these_topics=True).score("a", "Correct")
    assert score.low <= 0.5 <= score.high


@pytest.mark.parametrize(
    "content", ['{"question": "Mine?"}\n', '{"item": "i1", "label": 5}\n{"item": "i2", "lab']
)
def test_a_sheet_is_not_written_over_another_file_or_a_damaged_sheet(graded, content):
    with pytest.raises(AssayError, match="would be lost"):
        graded.sample("grade", 5, output=write("mine.jsonl", content))
    assert Path("mine.jsonl").read_text() == content
    assert graded.sample("grade", 5).round == 1
