"""A chat model beside people's labels, through batch files.

python -m bench.chat_judge write FOLDER    writes FOLDER/RUBRIC.requests.jsonl, which hold no labels
python -m bench.chat_judge read FOLDER     reads FOLDER/RUBRIC.results.jsonl, and prints the agreement
"""

import argparse
import json
import logging
from contextlib import closing
from pathlib import Path

from sklearn.metrics import cohen_kappa_score

from assay import Study
from assay.data.snapshot import Snapshot
from assay.data.store.database import Database
from fit.sets import sample
from fit.unseen import FIRST_POSITIVE, people

ITEMS, JUDGE = 150, "openai:frontier"
SETS = {
    "assignment": "trec-rag-2024",
    "support": "trec-rag-2024",
    "hallucination": "ragtruth-qa",
    "relevance": "trec-dl-21-22",
    "grade": "financebench",
}


def items_of(rubric):
    """Each item is a topic of its own, named by its position."""
    return sample(people(f"{rubric}/{SETS[rubric]}"), ITEMS)


def inputs_of(rubric, topic, item):
    """Return the rows that give a study this one item."""
    asked = {"id": topic, "question": item.get("question") or f"Question {topic}"}
    if rubric in ("relevance", "support"):
        inputs = {"topics": asked, "passages": {"id": topic, "text": item["passage"]}}
        if rubric == "relevance":
            return inputs | {"rankings": {"topic_id": topic, "passage_id": topic, "rank": 1}}
        sentences = [{"text": item["sentence"], "citations": [0]}]
        return inputs | {
            "answers": {"run_id": "run", "topic_id": topic, "references": [topic], "answer": sentences}
        }
    given = {
        "answer": item["answer"],
        "contexts": item.get("passages"),
        "ground_truth": item.get("references"),
    }
    inputs = {"answers": asked | given}
    if rubric == "assignment":
        inputs["nuggets"] = {"topic_id": topic, "nugget": item["nugget"], "importance": "vital"}
    return inputs


def write(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for rubric in SETS:
        every = [inputs_of(rubric, str(at), item) for at, item in enumerate(items_of(rubric))]
        study = Study(folder / f"{rubric}.db")
        study.add(**{kind: [inputs[kind] for inputs in every] for kind in every[0]})
        print(study.write_batch(rubric, folder / f"{rubric}.requests.jsonl", JUDGE))


def read(folder):
    for rubric, name in SETS.items():
        study, items = Study(folder / f"{rubric}.db"), items_of(rubric)
        study.read_batch(folder / f"{rubric}.results.jsonl")
        with closing(Database(study.path)) as db:
            snapshot = Snapshot(db)
            labels = {
                key.topic: label for key, label in snapshot.label_set(snapshot.rubric(rubric)).values.items()
            }
        truth = [item["is_positive"] for item in items]
        # An item with no label counts as wrong.
        said = [
            labels[str(at)] >= FIRST_POSITIVE[rubric] if str(at) in labels else not is_positive
            for at, is_positive in enumerate(truth)
        ]
        figures = {
            "set": f"{rubric}/{name}",
            "labelled": len(labels),
            "kappa2": cohen_kappa_score(truth, said),
        }
        print(json.dumps(figures))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("step", choices=["write", "read"])
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    logging.getLogger("assay").setLevel(logging.ERROR)
    {"write": write, "read": read}[options.step](options.folder)
