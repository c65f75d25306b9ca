"""Fit the numbers by which the drafter finds a question's answer, and tells a broad question from a narrow one.

python -m fit.fit_drafter
"""

import json
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

from assay.judges.local import breadth, finding
from assay.steps.nuggets.facts import Fact, facts_in
from assay.text.english import WHY_QUESTION
from fit.sets import GOLD, is_held_out, rows_of

EXAMPLES = Path(__file__).with_name("drafting_examples.toml")
WITHHELD = 0.6  # how much a question counts whose answer was taken out
PUBLIC_QUESTIONS = 100  # of each breadth
STATEMENT = ("reranker", "behind", "span", "settles", "cosine", "code_lacking")
ANSWERABLE = (
    "reranker",
    "best_span",
    "span",
    "settles",
    "cosine",
    "least_matched",
    "decides",
    "asks_why",
    "code_lacking",
)
IF_BROAD = ("breadth", "broad_reranker", "broad_cosine", "broad_span")


class Example(NamedTuple):
    document: int
    question: str
    passages: list[str]
    holds: str | None = None  # what a vital nugget must; empty for a broad question, None with no answer
    right: str = ""
    wrong: str = ""


def examples(path: Path = EXAMPLES) -> list[Example]:
    """Every other question has two more documents beside its own, as a retriever would bring."""
    documents, found = tomllib.loads(path.read_text("utf-8"))["documents"], []
    for number, document in enumerate(documents):
        texts = [documents[(number + step) % len(documents)]["text"] for step in range(3)]
        entries = [*document["asked"], *([question] for question in document["unanswerable"])]
        entries += ([question, ""] for question in document["broad"])
        for at, (question, *rest) in enumerate(entries):
            found.append(Example(number, question, texts if at % 2 else texts[:1], *rest))
    return found


class Examined(NamedTuple):
    example: Example
    facts: list[Fact]
    candidates: list[finding.Candidate]
    is_withheld: bool = False  # the facts that answer were taken out, which leaves their nearest neighbours

    @property
    def is_answerable(self) -> bool:
        return self.example.holds is not None and not self.is_withheld

    def holds(self, candidate: finding.Candidate) -> bool:
        return self.example.holds.lower() in self.facts[candidate.position].text.lower()


def examine(example: Example) -> Iterator[Examined]:
    def candidates(facts: list[Fact]) -> list[finding.Candidate]:
        return finding.examine(example.question, [f.in_context for f in facts], [f.before for f in facts])[0]

    facts = [fact for passage in example.passages for fact in facts_in(passage, example.question)]
    yield Examined(example, facts, candidates(facts))
    if example.holds:
        rest = [
            fact for fact in facts if example.holds.lower() not in (fact.in_context + fact.before).lower()
        ]
        yield from [Examined(example, rest, candidates(rest), is_withheld=True)] if rest else []


def regression(signals: list[dict], labels: list[bool], names: tuple[str, ...], counts=None) -> dict:
    table = np.array([[row[name] for name in names] for row in signals])
    mean, spread = table.mean(0), table.std(0) + 1e-9
    model = LogisticRegression(C=0.5).fit((table - mean) / spread, labels, counts)
    weights = model.coef_[0] / spread
    return {
        "bias": [0, round(float(model.intercept_[0] - weights @ mean), 4)],
        "weights": {name: [0, round(float(weight), 4)] for name, weight in zip(names, weights, strict=True)},
    }


def fit(examined: list[Examined]) -> dict:
    signals, labels = [], []
    for one in (one for one in examined if one.example.holds and not one.is_withheld):
        # A figure such as "2" may stand in other statements too.
        sought = max(filter(one.holds, one.candidates), key=lambda c: c.signals["reranker"], default=None)
        signals += [candidate.signals for candidate in one.candidates]
        labels += [candidate is sought for candidate in one.candidates]
    numbers = {"statement": regression(signals, labels, STATEMENT)}
    best = [ranked(numbers, one.candidates).signals for one in examined]
    # The answerable ones count for more in step, so that the odds stay where they were.
    counts = [WITHHELD if one.is_withheld else 1 + WITHHELD * one.is_answerable for one in examined]
    answerable = regression(best, [one.is_answerable for one in examined], ANSWERABLE + IF_BROAD, counts)
    return numbers | {"answerable": answerable}


def chance(numbers: dict, signals: dict) -> float:
    return float(finding.Regression(**numbers).chances(signals)[1])


def ranked(numbers: dict, candidates: list[finding.Candidate]) -> finding.Finding:
    return finding.Finding(sorted(candidates, key=lambda c: -chance(numbers["statement"], c.signals)), {})


class Fitted(NamedTuple):
    numbers: str  # as JSON
    figures: dict[str, str]


def fit_finding() -> Fitted:
    examined = [one for example in examples() for one in examine(example)]
    chances, labels, held = [], [], []
    for document in sorted({one.example.document for one in examined}):
        numbers = fit([one for one in examined if one.example.document != document])
        for one in (one for one in examined if one.example.document == document and not one.is_withheld):
            found = ranked(numbers, one.candidates)
            chances.append(chance(numbers["answerable"], found.signals))
            labels.append(one.is_answerable)
            held += [one.holds(found.candidates[0])] if one.example.holds else []
    is_right, labels = (np.array(chances) >= 0.5) == labels, np.array(labels)
    figures = {
        "The best fact holds the answer to a narrow question": f"{sum(held)} of {len(held)}",
        "Answerable questions": f"{is_right[labels].sum()} of {labels.sum()}",
        "Unanswerable questions": f"{is_right[~labels].sum()} of {(~labels).sum()}",
        "One told from the other, as AUC": f"{roc_auc_score(labels, chances):.2f}",
    }
    return Fitted(json.dumps(fit(examined), indent=1), figures)


def fit_breadth() -> Fitted:
    """Natural Questions has short keys, so its questions are narrow. TREC RAG's were chosen for being broad."""
    written = tomllib.loads(Path(__file__).with_name("question_breadth.toml").read_text("utf-8"))
    kinds = {name: questions.strip().split("\n") for name, questions in written.items()}
    kinds["narrow"] += [
        e.question for e in examples() if e.holds and e.right.count(",") + e.right.count(" and ") < 2
    ]
    kinds["broad"] += [e.question for e in examples() if e.holds == "" and not WHY_QUESTION.match(e.question)]
    own = len(kinds["narrow"]) + len(kinds["broad"])
    labelled = [(question, name == "broad") for name, questions in kinds.items() for question in questions]
    benchmark = (GOLD.parent / "trec-rag-2024/topics.tsv").read_text(
        "utf-8"
    )  # the drafter is measured on these
    unseen = []
    for name, is_broad in (("grade/nq301", False), ("preference/crowdrag-25", True)):
        topics = {
            row["question"]: row["topic"] for row in rows_of(GOLD, name) if row["question"] not in benchmark
        }
        labelled += [(q, is_broad) for q in topics if not is_held_out(topics[q])][:PUBLIC_QUESTIONS]
        unseen += [(q, is_broad) for q in topics if is_held_out(topics[q])]
    vectors, labels = (
        np.array([breadth.vector_of(q) for q, _ in labelled]),
        np.array([b for _, b in labelled]),
    )
    model = LogisticRegression(C=5, class_weight="balanced", max_iter=1000)
    is_right = cross_val_predict(model, vectors, labels, cv=10) == labels
    model.fit(vectors, labels)
    public = model.score([breadth.vector_of(q) for q, _ in unseen], [is_broad for _, is_broad in unseen])
    figures = {
        "Broad or narrow, cross-validated": f"{is_right[:own].mean():.0%} of {own}",
        "Broad or narrow, on unseen public questions": f"{public:.0%} of {len(unseen)}",
    }
    numbers = [round(float(number), 3) for number in (*model.coef_[0], *model.intercept_)]
    return Fitted(json.dumps(numbers, separators=",:"), figures)


if __name__ == "__main__":
    for module, fit_numbers in ((breadth, fit_breadth), (finding, fit_finding)):
        fitted = fit_numbers()
        Path(module.__file__).with_suffix(".json").write_text(fitted.numbers + "\n")
        print(json.dumps(fitted.figures, indent=1))
