"""Labelled rows with their features. What the models compute is kept in the cache folder, as it takes minutes."""

import pickle
import random
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from assay.judges.local.features import Features, Method
from assay.models.local.delta import version_of
from assay.models.local.hub import CHECKER
from assay.models.source import source_digest
from assay.progress import progress
from assay.records import digest_of
from assay.rubrics import Rubric
from assay.settings import cache_folder
from assay.text.sentences import split_sentences
from fit.damage import DAMAGE
from fit.sets import rows_of, training_rows, unseen_rows
from fit.structured import STRUCTURED

CRITERIA = {"coverage": "coverage_broad", "depth": "coverage_deep", "relevance": "correctness_topical"}
BY_WORDING_TOO = ("assignment", "support")  # their cheap signals are fitted apart, on all topics
WRITTEN, GENERATED = "model-written", "generated"
NOT_READ = (
    "realsumm-all",
    "memerag-de",
    "memerag-es",
    "memerag-fr",
)  # one repeats realsumm; the rest are not English


class Row(NamedTuple):
    set: str
    id: str
    topic: str
    gold: tuple[int, ...]  # the positions that the label may have: several, where people said only "wrong"
    features: Features | None  # None for an empty answer or sentence, which no judge sees
    closer: Features | None  # with what the checker reads
    run: str = ""  # where the item counts toward one's score
    is_seen: bool = False  # by the checker in its training. It is too sure of those, so it does not read them

    @property
    def key(self) -> tuple[str, str]:
        return self.set, self.id


def load(gold: Path, rubric: Rubric, method: Method) -> list[Row]:
    if rubric.name == "fluency":
        return _rows(rubric, method, {"damaged copies": _damaged(gold)})
    names = sorted(path.name.removesuffix(".jsonl.gz") for path in (gold / rubric.name).glob("*.jsonl.gz"))
    if not names:
        raise SystemExit(f"{gold / rubric.name} holds no SET.jsonl.gz. Give the folder of labelled sets.")
    sets = {name: _items(gold, rubric, method, name) for name in names if name not in NOT_READ}
    if rubric.name in STRUCTURED:
        sets[GENERATED] = STRUCTURED[rubric.name](random.Random("calibration"))
    if rubric.name == "grade":
        sets[WRITTEN] = written_grades()
    if rubric.name == "preference":
        for name, items in list(sets.items()):
            sets.update(_by_criterion(name, items))
    return _rows(rubric, method, sets)


def _items(gold: Path, rubric: Rubric, method: Method, name: str) -> list[dict]:
    path = f"{rubric.name}/{name}"
    if CHECKER not in method.models:
        return rows_of(gold, path)
    seen = training_rows(gold, path) if rubric.name in BY_WORDING_TOO else []
    return unseen_rows(gold, path) + [item | {"is_seen": True} for item in seen]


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
                    positions_of(rubric, item),
                    *((None, None) if rubric.is_empty(item) else next(features)),
                    item.get("run", "") if item.get("vital", True) else "",
                    item.get("is_seen", False),
                )
            )
    return rows


def positions_of(rubric: Rubric, item: dict) -> tuple[int, ...]:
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
    answers = {
        (row["topic"], row["question"], row["answer"]) for row in rows_of(gold, "assignment/trec-rag-2024")
    }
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


def written_grades() -> list[dict]:
    topics = tomllib.loads(Path(__file__).with_name("grade_examples.toml").read_text("utf-8"))["topic"]
    return [
        {"id": f"{number}: {answer}", "topic": f"written-{number}", "gold": grade, "answer": answer}
        | {"question": topic["question"], "references": [topic["key"]], "domain": topic.get("domain", "")}
        for number, topic in enumerate(topics)
        for grade in range(1, 6)
        for answer in topic.get(str(grade), ())
    ]


def _features(rubric: Rubric, method: Method, items: list[dict]) -> list[tuple[Features, Features | None]]:
    """Every unseen item is read closely, since which of them pass the gate depends on the fit."""
    basis = [source_digest(f"assay.judges.local.rubrics.{rubric.name}"), *map(version_of, method.models)]
    path = cache_folder() / "fit" / f"{digest_of([basis, method.models, items])}-{rubric.name}.pickle"
    if not path.exists():
        both = []
        with progress(rubric.name, len(items)) as advance:
            for start in range(0, len(items), method.batch_size):
                features = method.examine(batch := items[start : start + method.batch_size])
                both += zip(features, _closely(batch, features, method.look_closer), strict=True)
                advance(len(batch))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(both))
    return pickle.loads(path.read_bytes())


def _closely(
    items: list[dict], features: list[Features], look_closer: Callable | None
) -> list[Features | None]:
    unread = [
        at for at, item in enumerate(items) if features[at].has_more_to_read and not item.get("is_seen")
    ]
    closer = (
        dict(zip(unread, look_closer([features[at] for at in unread]), strict=True)) if look_closer else {}
    )
    return [closer.get(at) for at in range(len(items))]
