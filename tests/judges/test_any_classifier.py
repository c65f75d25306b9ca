"""`--judge hf:MODEL`, with a real model."""

import json
import shutil
from pathlib import Path

import pytest

from assay import AssayError, label
from assay.models.local.hub import CHECKER, RERANKER, VECTORS
from assay.models.pretrained import Pretrained
from tests.studies import small_study

pytest.importorskip("transformers")

JUDGE = f"hf:{CHECKER.name}"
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
        Pretrained(CHECKER.name).load(kind).save_pretrained("model")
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
    with pytest.raises(AssayError, match="no classifier"):
        study.judge("support", f"hf:{VECTORS.name}")
