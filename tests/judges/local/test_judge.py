"""The local judge with its real models, on model-written sentences."""

import subprocess
import sys

import msgspec
import pytest

from assay.errors import AssayError
from assay.judges.local import LocalJudge
from assay.judges.local.judge import local_rubrics, method_of
from assay.judges.local.rubrics.relevance import CLASS_WEIGHTS
from assay.models.local.verifier import verifier_of
from assay.records import Failure
from assay.rubrics import load_rubric
from tests.studies import judged

CLAIM = "The Dutch fleet defeated the English navy at Chatham in 1667."
BEFORE, AFTER = "Trade was the cause of the war.", "A treaty was signed at Breda that summer."

both_judges = pytest.mark.parametrize("name", ["local", "local:fast"])
claim_rubrics = pytest.mark.parametrize("rubric", ["assignment", "support"])


def judge(rubric, *pairs, name="local"):
    """Verdicts on pairs of a claim (or question) and a text."""
    items = [
        dict.fromkeys(("nugget", "sentence", "statement", "first"), claim)
        | {"question": "What happened in the war?" if rubric == "assignment" else claim}
        | dict.fromkeys(("answer", "passage", "text", "other", "second"), text)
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


@claim_rubrics
def test_the_reason_names_the_wrong_words(rubric):
    [label] = judge(rubric, (CLAIM.replace("Chatham", "Dover"), amid(CLAIM)))
    assert label.value < 2 and 'Not matched in it: "Dover".' in label.reason


def test_a_title_tells_what_a_passage_is_about():
    item = {
        "sentence": "Torsay lighthouse was built in 1854.",
        "passage": "It was built in 1854, of granite.",
    }
    titled = [item | {"title": title} for title in ("Torsay lighthouse", "Skarra town hall")]
    assert [label.value == 2 for label in judged("support", *titled)] == [True, False]


def test_relevance():
    question, answer = "why is the sky blue", "The sky is blue because air scatters blue light more than red."
    good, bad = judge("relevance", (question, f"Look up. {answer}"), (question, amid(CLAIM)))
    assert good.value >= 2
    assert (good.evidence, bad.value) == (answer, 0)


@pytest.mark.parametrize(
    ("probabilities", "label"),
    [([0.39, 0.36, 0.17, 0.08], 1), ([0.55, 0.25, 0.12, 0.08], 0), ([0.1, 0.3, 0.33, 0.27], 3)],
)
def test_relevance_leans_toward_higher_labels(probabilities, label):
    assert LocalJudge().profile.calibration("relevance").choose(probabilities, CLASS_WEIGHTS) == label


def test_a_claim_is_found_at_the_end_of_a_long_answer():
    filler = " ".join(f"Ship {number} stayed in port for repairs." for number in range(150))
    assert judge("assignment", (CLAIM, f"{filler} {CLAIM}"))[0].value == 2


@pytest.mark.parametrize("rubric", local_rubrics())
def test_a_verdict_does_not_depend_on_other_items(rubric):
    pairs = [(CLAIM, amid(CLAIM)), (AFTER, amid(CLAIM)), (CLAIM, "The Dutch fleet won at Chatham.")]
    together = judge(rubric, *pairs, name="local:fast")
    verifier_of.cache_clear()
    assert together == [judge(rubric, pair, name="local:fast")[0] for pair in pairs]


@pytest.mark.parametrize("rubric", local_rubrics())
def test_odd_text_gets_a_verdict(rubric):
    odd = [
        "",
        " \n",
        "🙂🙂",
        "x" * 5000,
        "原子核は陽子と中性子からなる。",
        "the of",
        "[SEP]",
        "a\ud800\0b",
        "9" * 400,
    ]
    pairs = [pair for text in odd for pair in ((CLAIM, text), (text, CLAIM), (text[:200], text[:200]))]
    for (_, text), label in zip(pairs, judge(rubric, *pairs, name="local:fast"), strict=True):
        if isinstance(label, Failure):
            assert (
                f"cannot judge {rubric} in Japanese" in label.message
                and not method_of(rubric).is_multilingual
            )
            continue
        assert len(label.probabilities) == len(load_rubric(rubric).labels)
        assert sum(label.probabilities) == pytest.approx(1)
        assert label.evidence in text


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
    assert [min(label.value, 1) for label in labels[:2]] == [*passages.values()] and labels[2].value >= 2
    assert "English" not in caplog.text
