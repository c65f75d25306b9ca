"""`--judge hf:MODEL`, with a real model."""

import json
import shutil
from pathlib import Path

import pytest

from assay import AssayError, label
from assay.models.local.hub import EMBEDDER, RERANKER
from assay.models.local.transformers_classifier import Classifier
from assay.models.pretrained import Pretrained
from tests.studies import SMALL_CLASSIFIER, small_study

pytest.importorskip("transformers")

JUDGE = f"hf:{SMALL_CLASSIFIER.name}"
TEXT = "The bridge opened in 1932. It carries eight lanes of traffic."
FILLER = "The committee met on day {} and adjourned without a vote. "


def labels(rubric, items, judge=JUDGE):
    return [row["label"] for row in label(rubric, items, judge)]


def test_claims_are_checked_to_the_end_of_a_long_text():
    claims = [
        "The bridge opened in 1932.",
        "The bridge opened in 1932, and it was painted green.",
        "The bridge was never opened.",
    ]
    assert labels("support", [{"sentence": claim, "passage": TEXT} for claim in claims]) == [2, 1, 0]
    long = "".join(map(FILLER.format, range(45))) + "The bridge opened."
    assert labels("support", [{"sentence": "The bridge is open.", "passage": long}]) == [2]
    items = [
        {"question": "When did the bridge open?", "nugget": claims[0], "answer": a}
        for a in (TEXT, "It is red.")
    ]
    assert labels("assignment", items) == [2, 0]


def test_a_hallucination_is_marked_and_a_refusal_is_none():
    answers = [
        "Sure! The bridge opened in 1932.",
        "The bridge opened in 1932. It was designed by a poet.",
        "I don't know.",
    ]
    found = label(
        "hallucination", [{"question": "When?", "answer": a, "passages": [TEXT]} for a in answers], JUDGE
    )
    assert [row["label"] for row in found] == [0, 1, 0]
    assert found[1]["marks"] == [["unsupported", "It was designed by a poet."]]


def test_what_does_not_fit_is_a_failure_and_never_cut():
    [row] = label("support", [{"sentence": "橋は開通した" * 400, "passage": TEXT}], JUDGE)
    assert row["label"] is None and "do not fit" in row["error"]


def test_a_folders_labels_are_never_guessed():
    for kind in ("AutoTokenizer", "AutoModelForSequenceClassification"):
        Pretrained(SMALL_CLASSIFIER.name).load(kind).save_pretrained("model")
    config = json.loads(Path("model/config.json").read_text())
    names = {"id2label": {"0": "LABEL_0", "1": "LABEL_1"}, "label2id": {"LABEL_0": 0, "LABEL_1": 1}}
    Path("model/config.json").write_text(json.dumps(config | names))
    items = [{"sentence": "The bridge opened in 1932.", "passage": TEXT}]
    with pytest.raises(AssayError, match="Which of the labels"):
        labels("support", items, "hf:model")
    assert labels("support", items, "hf:model#LABEL_0") == [2]
    for wrong in ("hf:model#1", f"hf:{RERANKER.name}#0"):
        with pytest.raises(AssayError, match="does not tell plainly true claims from false"):
            labels("support", items, wrong)
    with pytest.raises(AssayError, match="no folder"):
        labels("support", items, "hf:./nowhere")
    shutil.rmtree("model")  # 300 MB


def test_eval_leaves_the_other_rubrics_to_the_local_judge():
    study = small_study()
    evaluation = study.evaluate(JUDGE)
    assert evaluation.failed == 0 and evaluation.leaderboard.runs[0] == "good"
    by = {row["rubric"]: row["by"] for row in study.status().rows()}
    assert (by["support"], by["assignment"], by["relevance"]) == (JUDGE, JUDGE, "local")
    with pytest.raises(AssayError, match="checks claims"):
        study.judge("relevance", JUDGE)
    with pytest.raises(AssayError, match="not a classifier"):
        study.judge("support", f"hf:{EMBEDDER.name}")


def test_a_template_makes_one_text_of_the_two():
    judge = JUDGE + r"#entailment#{text}\n{claim}"
    classifier = Classifier(judge.removeprefix("hf:"))
    assert classifier._fill_template("It has {claim}.", "So {text}.") == "It has {claim}.\nSo {text}."
    assert classifier.id != Classifier(SMALL_CLASSIFIER.name).id
    items = [{"sentence": f"The bridge opened in {year}.", "passage": TEXT} for year in (1932, 1987)]
    (true, false), (as_a_pair, _) = label("support", items, judge), label("support", items, JUDGE)
    assert false["probabilities"][2] < true["probabilities"][2] != as_a_pair["probabilities"][2]
    with pytest.raises(AssayError, match="needs both"):
        label("support", items, JUDGE + "##{text}")


def test_factcg_gets_the_input_that_it_was_trained_on():
    classifier = Classifier("yaxili96/FactCG-DeBERTa-v3-Large")
    assert (
        classifier._fill_template("A.", "B.").startswith("A.\n\nChoose your answer")
        and classifier._label == "1"
    )
