"""The local judge with its real models, on model-written sentences."""

import subprocess
import sys

import msgspec
import numpy as np
import pytest

from assay.errors import AssayError
from assay.judges.local import LocalJudge, calibration, claims, embedding
from assay.judges.local.judge import known_rubrics, method_of, multilingual_method
from assay.models.local import entailment, yes_no
from assay.models.local.delta import version_of
from assay.models.local.hub import CHECKER
from assay.records import Failure
from assay.rubrics import load_rubric
from tests.studies import SMALL_READER, judged

CLAIM = "The Dutch fleet defeated the English navy at Chatham in 1667."
BEFORE, AFTER = "Trade was the cause of the war.", "A treaty was signed at Breda that summer."
TRICKS = {
    "negated": "The Dutch fleet never defeated the English navy at Chatham in 1667.",
    "number": "The Dutch fleet defeated the English navy at Chatham in 1676.",
    "year": "The Dutch fleet defeated the English navy at Chatham in 1670.",
    "swapped": "The English navy defeated the Dutch fleet at Chatham in 1667.",
    "question": "Did the Dutch fleet defeat the English navy at Chatham in 1667?",
    "keywords": "Navy, 1667, Dutch, defeated, Chatham, fleet, English.",
    "shuffled": "Navy the 1667 defeated in Dutch at English fleet the Chatham.",
}

both_judges = pytest.mark.parametrize("name", ["local", "local:fast"])
claim_rubrics = pytest.mark.parametrize("rubric", ["assignment", "support"])


def judge(rubric, *pairs, name="local"):
    """Verdicts on pairs of a claim (or question) and a text."""
    items = [
        dict.fromkeys(("question", "nugget", "sentence", "statement", "first"), claim)
        | dict.fromkeys(("answer", "passage", "other", "second"), text)
        | {"references": [claim], "passages": [claim]}
        for claim, text in pairs
    ]
    fields = load_rubric(rubric).fields
    return LocalJudge(name).judge(
        load_rubric(rubric), [{name: item[name] for name in fields} for item in items]
    )


def amid(sentence):
    return f"{BEFORE} {sentence} {AFTER}"


@both_judges
@claim_rubrics
def test_a_restated_claim_is_found_with_its_sentence(rubric, name):
    restated = "In 1667 the English navy was defeated by the Dutch fleet at Chatham."
    there, missing = judge(rubric, (CLAIM, amid(restated)), (CLAIM, amid("Tulips were dear.")), name=name)
    assert (there.value, there.evidence, missing.value) == (2, restated, 0)
    assert there.probabilities[2] > 0.5 > missing.probabilities[2]


@both_judges
@claim_rubrics
def test_the_right_words_are_not_enough(rubric, name):
    labels = judge(rubric, *((CLAIM, amid(trick)) for trick in TRICKS.values()), name=name)
    assert [name for name, label in zip(TRICKS, labels, strict=True) if label.value == 2] == []


@both_judges
@claim_rubrics
def test_a_swap_is_seen_through_pronouns_and_endings(rubric, name):
    swaps = [
        ("He defeated the Austrian army.", "The Austrian army defeated him."),
        ("They fund the research council.", "The research council funds them."),
        ("The senate accused her.", "She accused the senate."),
        ("The fox chased the dog.", "The dog chases the fox."),
        ("Whales eat small fish.", "Small fish eat whales."),
        ("Stress causes insomnia.", "Insomnia causes stress with time."),
        ("Rome invaded Carthage.", "From Africa, Carthage invaded Rome."),
    ]
    labels = judge(rubric, *swaps, name=name)
    assert [swap for swap, label in zip(swaps, labels, strict=True) if label.value == 2] == []


@claim_rubrics
def test_an_opposite_is_a_contradiction(rubric):
    claim, opposite = (f"The new drug {verb} blood pressure in adults." for verb in ("lowers", "raises"))
    [label] = judge(rubric, (claim, opposite))
    assert label.value < 2
    assert "contradicts" in label.reason


@claim_rubrics
@pytest.mark.parametrize(
    ("claim", "sentence"),
    [
        ("About 58,000 soldiers died in the war.", "In the war, 58,220 soldiers died."),
        ("The tower is 1200 metres tall.", "The tower is 1,200 metres tall, and was built in 1990."),
        ("Exercise improves sleep.", "Exercise not only improves sleep, it lifts the mood."),
        ("Exercise improves sleep.", "Exercise improves sleep, but it does not cure colds."),
        ("Bats are not blind.", "Bats are never blind."),
        ("Rome destroyed Carthage.", "Carthage was destroyed by Rome."),
        ("Smoking causes cancer", "Smoking causes cancer."),
        ("Smoking causes cancer.", "Cancer's main cause is smoking."),
        ("Exercise improves sleep.", "Sleep improves with exercise."),
        ("He defeated the army.", "The army was defeated by him."),
        ("She wrote the first novel.", "The first novel is one that she wrote."),
    ],
)
def test_a_true_paraphrase_gets_full_credit(rubric, claim, sentence):
    assert judge(rubric, (claim, sentence))[0].value == 2


FERRIES = """# Island ferries

| Route | Fare | Crossing | Takes cars |
|---|---|---|---|
| Skarra | £14 | 35 minutes | Yes |
| Little Holm | £9 | 20 minutes | No |
| Torsay | £22 | 70 minutes | Yes |

## Reductions

- Pensioners travel at **half** price.
- Bicycles go free.
"""
CLINIC = '{"clinic": "Elm Row", "doctors": 4, "open": {"weekdays": "8:00-18:00"}, "parking": false}'


@claim_rubrics
@pytest.mark.parametrize(
    ("text", "true", "false"),
    [
        (FERRIES, "The fare to Torsay is £22.", "The fare to Torsay is £14."),
        (FERRIES, "The Skarra ferry takes cars.", "The Little Holm ferry takes cars."),
        (FERRIES, "Pensioners pay half price.", "Children pay half price."),
        (CLINIC, "Elm Row has four doctors.", "Elm Row has eight doctors."),
        (CLINIC, "The clinic has no parking.", "The clinic has parking."),
        ("## Ash\n- Burns when green\n\n## Oak\n- Must dry first", "Ash burns when green.", "Oak burns when green."),
    ],
)  # fmt: skip
def test_a_value_belongs_to_its_row_its_heading_or_its_path(rubric, text, true, false):
    assert [label.value == 2 for label in judge(rubric, (true, text), (false, text))] == [True, False]


def test_a_title_tells_what_a_passage_is_about():
    item = {
        "sentence": "Torsay lighthouse was built in 1854.",
        "passage": "It was built in 1854, of granite.",
    }
    titled = [item | {"title": title} for title in ("Torsay lighthouse", "Skarra town hall")]
    assert [label.value == 2 for label in judged("support", *titled)] == [True, False]


@claim_rubrics
def test_shared_words_alone_never_say_yes(rubric, monkeypatch):
    unconvinced = np.log([0.05, 0.05, 0.85, 0.05])
    monkeypatch.setattr(claims, "check", lambda pairs: np.tile(unconvinced, (len(pairs), 1)))
    assert judge(rubric, (CLAIM, CLAIM))[0].value < 2


def test_a_question_does_not_hide_its_answer():
    [label] = judge(
        "assignment",
        (CLAIM, f"{TRICKS['question']} Yes, the Dutch fleet beat the English navy at Chatham in 1667."),
    )
    assert label.value == 2


def test_relevance():
    question, answer = "why is the sky blue", "The sky is blue because air scatters blue light more than red."
    good, bad = judge("relevance", (question, f"Look up. {answer}"), (question, amid(CLAIM)))
    assert good.value >= 2
    assert (good.evidence, bad.value) == (answer, 0)


@pytest.mark.parametrize(
    ("rubric", "chances", "label"),
    [
        ("relevance", [0.39, 0.36, 0.17, 0.08], 1),
        ("relevance", [0.55, 0.25, 0.12, 0.08], 0),
        ("relevance", [0.1, 0.3, 0.33, 0.27], 3),
        ("assignment", [0.39, 0.36, 0.25], 0),
    ],
)
def test_only_relevance_leans_toward_higher_labels(rubric, chances, label):
    assert calibration.fitted()[rubric]["local"].position(np.array(chances), method_of(rubric)) == label


def test_a_claim_is_found_at_the_end_of_a_long_answer():
    filler = " ".join(f"Ship {number} stayed in port for repairs." for number in range(150))
    assert judge("assignment", (CLAIM, f"{filler} {CLAIM}"))[0].value == 2


@pytest.mark.parametrize("rubric", known_rubrics())
def test_a_verdict_does_not_depend_on_other_items(rubric, monkeypatch):
    pairs = [(CLAIM, amid(CLAIM)), (AFTER, amid(CLAIM)), (CLAIM, "The Dutch fleet won at Chatham.")]
    together = judge(rubric, *pairs)
    monkeypatch.setattr(embedding, "_kept", {})
    assert together == [judge(rubric, pair)[0] for pair in pairs]


@pytest.mark.parametrize("rubric", known_rubrics())
def test_odd_text_gets_a_verdict(rubric):
    odd = [
        "",
        " \n",
        "🙂🙂",
        "x" * 50_000,
        "原子核は陽子と中性子からなる。",
        "the of",
        "[SEP]",
        "a\ud800\0b",
        "9" * 400,
    ]
    pairs = [pair for text in odd for pair in ((CLAIM, text), (text, CLAIM), (text[:200], text[:200]))]
    for (_, text), label in zip(pairs, judge(rubric, *pairs), strict=True):
        if isinstance(label, Failure):
            assert f"cannot judge {rubric} in Japanese" in label.message and not multilingual_method(rubric)
            continue
        assert len(label.probabilities) == len(load_rubric(rubric).labels)
        assert sum(label.probabilities) == pytest.approx(1)
        assert label.evidence in text


def test_settings_follow_the_fitted_numbers(monkeypatch):
    rubric, scales = load_rubric("support"), calibration.fitted()["support"]
    before = LocalJudge().settings(rubric)
    assert before["models"][-1].endswith(version_of(CHECKER))
    monkeypatch.setitem(scales, "local", msgspec.structs.replace(scales["local"], cut=0.99))
    assert LocalJudge().settings(rubric) != before


@pytest.mark.parametrize("rubric", ["relevance", "as_passage"])
def test_the_large_judge_adds_its_reader_on_relevance(rubric, monkeypatch):
    monkeypatch.setattr(yes_no, "READER", SMALL_READER)
    pairs = [("what slows neutrons", text) for text in ("Heavy water slows neutrons.", "Tulips were dear.")]
    (answers, unrelated), (default, _) = judge(rubric, *pairs, name="local:large"), judge(rubric, *pairs)
    assert answers.value > unrelated.value
    assert answers.probabilities != default.probabilities
    assert "flan-t5-large" in LocalJudge("local:large").settings(load_rubric(rubric))["models"][-1]


@pytest.mark.parametrize(
    ("rubric", "values"),
    [("assignment", [2, 0]), ("presence", [2, 0]), ("support", [2, 0]), ("hallucination", [0, 1])],
)
def test_the_large_judge_takes_a_second_opinion_on_claims(rubric, values, monkeypatch):
    monkeypatch.setattr(entailment, "ENTAILMENT", CHECKER._replace(delta=""))  # small, and of the same kind
    text = "Heavy water slows the neutrons."
    items = [
        {
            "question": "Explain how reactors work.",
            "passage": text,
            "passages": [text],
            "nugget": claim,
            "sentence": claim,
        }
        | {"answer": claim if rubric == "hallucination" else text}
        for claim in ("The neutrons are slowed by heavy water.", "Heavy water does not slow the neutrons.")
    ]
    large = LocalJudge("local:large").judge(load_rubric(rubric), items)
    assert [label.value for label in large] == values
    monkeypatch.setattr(entailment, "_log_odds", lambda logits: 0.0)
    assert (
        LocalJudge("local:large").judge(load_rubric(rubric), items)[0].probabilities != large[0].probabilities
    )
    assert "v3-large" in LocalJudge("local:large").settings(load_rubric(rubric))["models"][-1]


def test_settings_load_no_model():
    code = (
        "import sys; from assay.judges.local import LocalJudge; from assay.rubrics import load_rubric\n"
        "assert 'numpy' not in sys.modules\n"
        "LocalJudge().settings(load_rubric('support'))\n"
        "assert 'huggingface_hub' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_another_rubric_is_refused_with_a_remedy():
    with pytest.raises(AssayError, match="openai:MODEL"):
        LocalJudge().settings(msgspec.structs.replace(load_rubric("support"), name="tone"))


def test_a_brief_passage_in_other_words_is_related_and_terse_english_is_english(caplog):
    passages = {
        "Air molecules scatter blue light more than red light. Sunsets look red.": 1,
        "Cars need regular oil changes.": 0,
    }
    items = [{"question": "Why is the sky blue?", "passage": passage} for passage in passages]
    items.append({"question": "What is the capital of France?", "passage": "Paris is the capital of France."})
    labels = LocalJudge().judge(load_rubric("relevance"), items)
    assert [label.value for label in labels] == [*passages.values(), 3]
    assert "English" not in caplog.text
