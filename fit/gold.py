"""Labelled rows with their features. What the models compute is kept in the cache folder, as it takes minutes."""

import gzip
import json
import pickle
import random
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from assay.judges.local.features import Features, Method
from assay.models.local.classifier import GRAPH_VERSION
from assay.models.local.entailment import entailment
from assay.models.local.hub import ENTAILMENT
from assay.models.source import source_digest
from assay.progress import progress
from assay.records import digest_of
from assay.rubrics import Rubric
from assay.settings import cache_folder
from assay.text.sentences import split_sentences
from fit.damage import DAMAGE

PAIRS_AT_ONCE = 256
CRITERIA = {"coverage": "coverage_broad", "depth": "coverage_deep", "relevance": "correctness_topical"}
WRITTEN = "model-written"


class Row(NamedTuple):
    set: str
    id: str
    topic: str
    gold: tuple[int, ...]  # the positions that the label may have: several, where people said only "wrong"
    features: Features | None  # None for an empty answer or sentence, which no judge sees
    run: str = ""  # where the item counts toward one's score

    @property
    def key(self) -> tuple[str, str]:
        return self.set, self.id


def load(gold: Path, rubric: Rubric, method: Method) -> list[Row]:
    if rubric.name == "fluency":
        return _rows(rubric, method, {"damaged copies": _damaged(gold)})
    paths = sorted((gold / rubric.name).glob("*.jsonl.gz"))
    if not paths:
        raise SystemExit(f"{gold / rubric.name} holds no SET.jsonl.gz. Give the folder of labelled sets.")
    sets = {}
    for path in paths:
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            sets[path.name.removesuffix(".jsonl.gz")] = [json.loads(line) for line in lines]
    if rubric.name == "grade":
        sets[WRITTEN] = _written_grades()
    if rubric.name == "preference":
        for name, items in list(sets.items()):
            sets.update(_by_criterion(name, items))
    return _rows(rubric, method, sets)


def _rows(rubric: Rubric, method: Method, sets: dict[str, list[dict]]) -> list[Row]:
    rows = []
    for name, items in sets.items():
        features = iter(_features(rubric, method, [item for item in items if not rubric.is_empty(item)]))
        for item in items:
            rows.append(
                Row(
                    name,
                    item["id"],
                    item["topic"],
                    _positions(rubric, item),
                    None if rubric.is_empty(item) else next(features),
                    item.get("run", "") if item.get("vital", True) else "",
                )
            )
    return rows


def _positions(rubric: Rubric, item: dict) -> tuple[int, ...]:
    if "gold" in item:
        return (rubric.values.index(item["gold"]),)
    top = len(rubric.values) - 1
    # A system's wrong answer to a quiz question is nearly always of the kind that was asked for.
    return (top,) if item["correct"] else (top - 2, top - 1)


def _by_criterion(name: str, items: list[dict]) -> Iterator[tuple[str, list[dict]]]:
    """The set under each criterion; and all of it in the other order, which keeps the fit free of position bias."""
    sets = {
        f"{name}, {ours}": [
            item | {"criterion": ours, "gold": item["gold_by_criterion"][theirs]} for item in items
        ]
        for ours, theirs in CRITERIA.items()
    }
    yield from sets.items()
    every = [item for rows in (items, *sets.values()) for item in rows]
    swapped = [{"first": item["second"], "second": item["first"], "gold": 2 - item["gold"]} for item in every]
    yield (
        "mirrored",
        [
            item | changes | {"id": str(n)}
            for n, (item, changes) in enumerate(zip(every, swapped, strict=True))
        ],
    )


def _damaged(gold: Path) -> list[dict]:
    """Some of the track's answers, whole and as their first sentences alone, and damaged copies of those."""
    with gzip.open(gold / "assignment/trec-rag-2024.jsonl.gz", "rt", encoding="utf-8") as lines:
        answers = {(row["topic"], row["question"], row["answer"]) for row in map(json.loads, lines)}
    chance, items = random.Random(0), []
    whole = sorted(
        (topic, question, text)
        for topic, question, text in answers
        if len(split_sentences(text)) >= 4 and text.endswith(".")
    )
    for number, (topic, question, text) in enumerate(chance.sample(whole, 66)):
        sentences = split_sentences(text)[: (10, 7, 2)[number % 3]]
        copies = {5: " ".join(sentences)}
        copies |= {
            label: damage(copies[5], chance)
            for label, damage in DAMAGE.items()
            if label < 4 or len(sentences) > 2
        }
        items += [
            {"id": f"{number} {label}", "topic": topic, "question": question, "answer": copy, "gold": label}
            for label, copy in copies.items()
        ]
    return items


def _written_grades() -> list[dict]:
    topics = tomllib.loads(Path(__file__).with_name("grade_examples.toml").read_text("utf-8"))["topic"]
    return [
        {"id": f"{number}: {answer}", "topic": f"written-{number}", "gold": grade, "answer": answer}
        | {"question": topic["question"], "references": [topic["key"]], "domain": topic.get("domain", "")}
        for number, topic in enumerate(topics)
        for grade in range(1, 6)
        for answer in topic.get(str(grade), ())
    ]


def _features(rubric: Rubric, method: Method, items: list[dict]) -> list[Features]:
    path = _cache_file(
        f"{rubric.name}.pickle",
        source_digest(f"assay.judges.local.rubrics.{rubric.name}"),
        method.models,
        items,
    )
    if not path.exists():
        features = []
        with progress(rubric.name, len(items)) as advance:
            for start in range(0, len(items), method.batch_size):
                batch = items[start : start + method.batch_size]
                features += method.examine(batch)
                advance(len(batch))
        path.write_bytes(pickle.dumps(features))
    return pickle.loads(path.read_bytes())


class CachedEntailment:
    def __init__(self) -> None:
        self.path = _cache_file("entailment.pickle", ENTAILMENT)
        self.logits = pickle.loads(self.path.read_bytes()) if self.path.exists() else {}

    def __call__(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        new = [pair for pair in dict.fromkeys(pairs) if pair not in self.logits]
        with progress("entailment", len(new)) as advance:
            for start in range(0, len(new), PAIRS_AT_ONCE):
                batch = new[start : start + PAIRS_AT_ONCE]
                self.logits.update(zip(batch, entailment(batch), strict=True))
                self.path.write_bytes(pickle.dumps(self.logits))
                advance(len(batch))
        return np.array([self.logits[pair] for pair in pairs])


def _cache_file(name: str, *basis: object) -> Path:
    folder = cache_folder() / "fit"
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{digest_of([GRAPH_VERSION, *basis])}-{name}"
