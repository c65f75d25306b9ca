"""How well the local drafter tells what can be answered, and whether its nuggets hold the answer.

python -m bench.drafter [SHARED]
"""

import argparse
import gzip
import json
import tempfile
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import assay
from assay.records import NO_ANSWER, Passage
from assay.steps.nuggets.extractive import draft

PASSAGES = 4  # for a turn, at least


def retrieved(turns, folder):
    """The best BM25 hits among all turns' passages, for each turn's last two user messages."""
    texts = list(dict.fromkeys(text for turn in turns for text in turn["contexts"]))
    queries = [
        " ".join([m["content"] for m in turn["messages"] if m["role"] == "user"][-2:]) for turn in turns
    ]
    study = assay.Study(folder / "turns.db")
    study.add(
        topics=[{"id": at, "question": query} for at, query in enumerate(queries)],
        passages=[{"id": at, "text": text} for at, text in enumerate(texts)],
    )
    study.search("bm25", top=2 * PASSAGES)
    hits = [[] for _ in turns]
    for topic, _, passage, *_ in map(str.split, study.export("rankings").splitlines()):
        hits[int(topic)].append(texts[int(passage)])
    return hits


def conversations(path, folder):
    """The unanswerable turns come with no passages, which would give them away, so all are filled up alike."""
    turns = [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]
    chances, labels, holds = [], [], []
    for turn, hits in zip(turns, retrieved(turns, folder), strict=True):
        if turn["answerability"] not in ("answerable", "unanswerable"):
            continue
        texts = list(dict.fromkeys([*turn["contexts"], *hits]))[: max(PASSAGES, len(turn["contexts"]))]
        question = turn["messages"][-1]["content"]
        passages = [(Passage(str(at), text), 2) for at, text in enumerate(sorted(texts))]
        history = [f"{message['role'].title()}: {message['content']}" for message in turn["messages"][:-1]]
        nuggets, chance = draft(question, passages, history=history)
        chances.append(chance)
        labels.append(turn["answerability"] == "answerable")
        if labels[-1]:
            vital = [nugget.text for nugget in nuggets if nugget.vital and nugget.text != NO_ANSWER]
            rows = [{"question": question, "answer": turn["answer"], "nugget": text} for text in vital]
            holds.append(bool(rows) and any(row["label"] == 2 for row in assay.label("assignment", rows)))
    chances, labels, holds = np.array(chances), np.array(labels), np.array(holds)
    is_drafted = chances[labels] >= 0.5
    print(
        f"MTRAG-UN, {labels.sum()} answerable turns and {(~labels).sum()} unanswerable: "
        f"AUC {roc_auc_score(labels, chances):.3f}. Called unanswerable: {1 - is_drafted.mean():.0%} of the one, "
        f"{(chances[~labels] < 0.5).mean():.0%} of the other. The reference holds a vital nugget in "
        f"{holds.mean():.0%} of answerable turns, and in {holds[is_drafted].mean():.0%} of those with a list."
    )
    known = [turn for turn in turns if turn["answerability"] in ("answerable", "unanswerable")]
    rows = [{"question": turn["messages"][-1]["content"], "answer": turn["answer"]} for turn in known]
    declines = np.array([row["label"] for row in assay.label("declining", rows)])
    print(
        f"References that are judged to decline: {declines[~labels].sum()} of {(~labels).sum()} unanswerable, "
        f"{declines[labels].sum()} of {labels.sum()} answerable."
    )


def company(path, folder):
    rows = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    pasted = [
        row | {"system": "paste", "answer": "\n\n".join(row["contexts"])} for row in rows[: len(rows) // 2]
    ]
    study = assay.Study(folder / "company.db")
    study.add(answers=rows + pasted)
    study.evaluate()
    print(study.score(["NuggetF", "V_strict", "Hallucination"]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", nargs="?", type=Path, default="../shared")
    shared = parser.parse_args().shared
    with tempfile.TemporaryDirectory() as scratch:
        company(shared / "cases/company/answers-no-keys.jsonl", Path(scratch))
        conversations(shared / "data/conversations/mtrag-un.jsonl.gz", Path(scratch))
