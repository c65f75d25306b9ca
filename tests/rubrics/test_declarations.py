"""What a rubric says of itself: its unit, its direction, its measures, and whether it is a default."""

from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from assay import AssayError, Rubric, Study
from assay.data.units import UNITS, unit_of
from assay.rubrics import built_in
from tests.studies import filled, rows, value, write

LEVELS = [{"value": at, "name": name, "definition": name} for at, name in enumerate(("none", "some", "much"))]


def rubric(fields=("answer",), **keys):
    return Rubric("mine", "How much?", list(fields), LEVELS, **keys)


def test_each_built_in_rubric_declares_the_unit_that_its_fields_imply():
    for each in built_in().values():
        assert type(unit_of(replace(each, unit=None))) is UNITS[each.unit]
        assert each.better


def test_built_in_rubrics_keep_their_released_fields_in_order():
    released = {"grade": ("domain", "open"), "preference": ("criterion",)}
    for name, each in built_in().items():
        assert each.optional[: len(released.get(name, ()))] == released.get(name, ())


@pytest.mark.parametrize(
    ("fields", "unit", "items"),
    [
        (["answer"], None, 3),
        (["question", "passages"], "answer", 3),
        (["sentence"], None, 7),
        (["sentence", "passage"], None, 6),
        (["answer"], "sentence", 7),
        (["answer", "nugget"], None, 6),
        (["passage"], None, 4),
        (["passage", "nugget"], None, 6),
        (["first", "second"], None, 2),
        (["sentence", "references"], None, 5),
    ],
)
def test_each_unit_has_its_items(small, fields, unit, items):
    small.add(topics=[{"id": "u", "question": "What do bees make?", "key": "Honey"}])
    [tally] = small.judge(rubric(fields, unit=unit), lambda item: int(list(item) == fields))
    assert (tally.items, tally.failed) == (items, 0)
    if "mine" in small.score().measures:
        assert value(small, "good", "mine") == 1


@pytest.mark.parametrize("corrected", [False, True])
@pytest.mark.parametrize("fields", [["answer"], ["sentence"], ["sentence", "passage"]])
def test_where_lower_is_better_saying_nothing_earns_nothing(fields, corrected):
    def answer(topic, *sentences):
        return {
            "id": topic,
            "question": f"{topic}?",
            "answer": [{"text": s, "citations": ["p"]} for s in sentences],
        }

    study = Study("s.db")
    study.add(
        answers=[answer(topic, "Fool.") for topic in "abc"],
        passages=[{"id": "p", "text": "Text."}],
        run="all",
    )
    study.add(answers=[answer("a", "Fool.", " "), answer("b", "")], run="quiet")
    polite = {"name": "Polite", "credit": [1, 0, 0]}
    study.judge(rubric(fields, better="lower", measures=[{"name": "Rude"}, polite]), lambda item: 2)
    if corrected:
        study.add(labels=filled(study.sample("mine", 9, output="sheet.jsonl").sheet, lambda row: 2))
    assert [value(study, "quiet", name, corrected=corrected) for name in ("Rude", "Polite")] == [2, 0]
    assert not study.gate("quiet", floor=2).passed


def test_where_lower_is_better_citing_nothing_earns_nothing(small):
    small.add(answers=[{"run": "bare", "id": topic, "answer": "So."} for topic in "tu"])
    small.judge(rubric(["sentence", "passage"], better="lower"), lambda item: 2)
    assert (value(small, "bare", "mine"), small.score("mine").runs[-1]) == (None, "bare")


@pytest.mark.parametrize(("better", "settled"), [("higher", 0), ("lower", 2)])
def test_of_two_assessors_the_worse_label_counts(small, better, settled):
    sheet = small.sample(rubric(better=better), 3, output="sheet.jsonl").sheet
    for name, given in (("ann", 0), ("bob", 2)):
        small.add(labels=filled(sheet, lambda row, given=given: given), by=name)
    assert value(small, "good", "mine") == settled


def test_measures_follow_their_credit(small):
    measures = [
        {"name": "Much", "credit": [0, 0, 1]},
        {"name": "Clean", "credit": [1, 0, 0]},
        {"name": "Middling", "credit": [0, 1, 0], "better": "higher"},
    ]
    small.judge(rubric(better="lower", measures=measures), lambda item: 2 * ("Wasps" in item["answer"]))
    assert small.score().measures[0] == "Much"
    assert [value(small, "poor", name, "u") for name in ("Much", "Clean", "Middling")] == [1, 0, 0]
    assert [small.score(name).runs for name in ("Much", "Clean")] == [["good", "poor"]] * 2


@pytest.mark.parametrize(("better", "best"), [("higher", "wordy"), ("lower", "terse")])
def test_a_rubric_of_pairs_can_declare_a_rating(better, best):
    study, answers = Study("s.db"), {"terse": "No.", "plain": "No, never.", "wordy": "No, never at all."}
    study.add(
        answers=[{"run": r, "question": f"{n}?", "answer": a} for r, a in answers.items() for n in range(4)]
    )
    longer = Rubric.yes_no("Is the first longer?", name="longer", better=better, fields=["first", "second"])
    study.judge(
        replace(longer, measures=[{"name": "Longer"}]), lambda item: len(item["first"]) > len(item["second"])
    )
    assert study.score().runs[:2] == [best, "plain"]


def test_eval_applies_a_default_rubric_or_says_why_not(small, judge, caplog):
    small.judge(rubric(["question", "answer"], default=True), lambda item: 1)
    small.evaluate()
    assert {each.by for each in small.status().coverage if each.rubric == "mine"} == {"lambda", "local"}
    assert small.evaluate("local:fast").failed == 0
    assert "mine was not brought up to date" in caplog.text


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"better": "less"}, "`better` is wrong"),
        ({"unit": "word"}, "`unit` is wrong"),
        ({"unit": "passage"}, "no `answer`"),
        ({"fields": ["question"]}, "or a `unit`"),
        ({"optional": ["refrences"]}, "no `refrences`"),
        ({"measures": [{"name": "M", "credit": [0, 1]}]}, "a number for each label"),
        ({"measures": [{"name": "M", "credit": [0, float("nan"), 1]}]}, "a number for each label"),
        ({"measures": [{"name": "M", "credit": [0, 1, 0]}]}, "`better` of its own"),
        ({"measures": [{"name": "correct"}]}, "already a measure"),
        ({"measures": [{"name": "M"}, {"name": "M"}]}, "already a measure"),
        ({"fields": ["passage"], "measures": [{"name": "M"}]}, "cannot have the measure"),
    ],
)
def test_a_faulty_declaration_is_refused_and_not_kept(small, keys, words):
    with pytest.raises(AssayError, match=words):
        small.judge(rubric(**keys), lambda item: 1)
    with pytest.raises(AssayError, match="no rubric named 'mine'"):
        small.judge("mine")


def test_a_question_is_a_rubric_and_keeps_its_direction(assay, small):
    write("mine.py", "def f(item):\n    return 'Wasps' in item['answer']")
    command = "judge", "s.db", "Does it mention wasps?", "--judge=python:mine.py:f"
    assert '"yes" counts as best' in assay(*command).err
    assert small.score().runs == ["poor", "good"]
    assert "0 judged" in assay(*command, "--better=lower").err
    assert "counts as best" not in assay(*command).err
    assert (small.score().runs, small.score().measures[0]) == (["good", "poor"], "does_it_mention_wasps")
    assert "one yes-or-no question" in assay("judge", "s.db", "support", "--better=lower", status=2).err


def test_long_and_foreign_questions_get_names_of_their_own():
    start = "Does the answer, taken as a whole and read with care, "
    questions = [
        f"{start}help?",
        f"{start}harm?",
        "回答は丁寧ですか？",
        "回答は短いですか？",
        "3 words or fewer?",
    ]
    assert len({Rubric.yes_no(question).name for question in questions}) == len(questions)


def test_a_rubric_gains_optional_fields_and_all_that_was_done_still_counts(small):
    asked = []

    def judge(item):
        asked.append(item)
        return 1

    small.add(topics=[{"id": "t", "question": "Why is the sky blue?", "key": "Air"}])
    small.judge(rubric(optional=["domain"]), judge)
    drawn = rows(small.sample("mine", 3, output="sheet.jsonl").sheet.read_text())
    small.add(labels=[row | {"label": 2} for row in drawn[:2]], by="ann")
    before = small.score("mine", corrected=True).scores

    [tally] = small.judge(rubric(optional=["references", "domain"]), judge)
    assert (tally.judged, asked[-1]["references"]) == (1, ["Air"])
    assert small.judge("mine", judge)[0].judged == 0
    assert small.score("mine", corrected=True).scores == before
    assert small.sheet("mine", "rest.jsonl") == 1
    with closing(small.desk()) as desk:
        desk.invite("bob")
        [item] = desk.next("bob", queue := desk.queues()[0]["id"])["items"]
        desk.save("bob", queue, item["task"], 2)
    assert value(small, "good", "mine", by="people") == 2
    assert Path(small.report()).exists()
    for other in (
        rubric(),
        rubric(["answer", "question"]),
        rubric(optional=["references", "domain"], unit="sentence"),
    ):
        with pytest.raises(AssayError, match="under another 'mine'"):
            small.judge(other, judge)


@pytest.mark.parametrize(
    ("better", "words"), [("higher", "is more generous than"), ("lower", "is stricter than")]
)
def test_a_judges_lean_is_worded_by_the_direction(small, better, words):
    def high(item):
        return 2

    def low(item):
        return 0

    small.judge(rubric(better=better), high), small.judge("mine", low)
    assert f"high {words} low" in small.agree("mine").notes[0]


def test_another_question_under_an_old_name_has_its_own_direction_and_a_warning(small, caplog):
    small.judge(
        Rubric.yes_no("Is it rude?", name="tone", better="lower"), lambda item: "Wasps" in item["answer"]
    )
    small.judge(Rubric.yes_no("Is it polite?", name="tone"), lambda item: "Wasps" not in item["answer"])
    assert (small.score("tone").runs, value(small, "good", "tone")) == (["good", "poor"], 1)
    assert "tone asked 'Is it rude?' before" in caplog.text
