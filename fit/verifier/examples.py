"""Builds the verifier's training examples from human labels and from the model-written cases."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

from assay.judges.local.claims import answer_request, passage_request, reference_claim, search_request
from assay.judges.local.overlap import term_recall
from assay.models.local.protocols import ABSENT, CONTRADICTED, DECLINES, FULL, NO_CLAIM, PARTIAL, ClaimRequest
from assay.steps.nuggets.facts import facts_in
from assay.text.parsing import segments
from assay.text.perturbations import CODE
from fit.sets import OURS, read_rows, rows_of
from fit.written import FAULTY, LabelledClaim, draw

HARMLESS = (FULL, NO_CLAIM, DECLINES)
CLAIMS_PER_EXAMPLE = 12
# The maximum number of examples from each set per epoch. All the written cases are used, and redrawn each epoch.
PER_PASS = {
    "assignment/trec-rag-2024": 400,
    "assignment/realsumm-all": 350,
    "support/trec-rag-2024": 150,
    "support/factcheck": 700,
    "support/expertqa": 200,
    "hallucination/ragtruth-qa": 250,
    "hallucination/ragtruth-summary": 180,
    "hallucination/ragtruth-data2txt": 180,
    "grade/evouna-nq": 1800,
    "grade/evouna-tq": 500,
    "grade/nq301": 400,
    "grade/beetle": 700,
    "grade/saf": 300,
    "infotabs": 450,
}

_SWAPPABLE = re.compile(rf"(?P<code>{CODE})|(?P<figure>(?<![\w.,-])\d+(?:[.,]\d+)*(?![\w-]|\. ))")


class Example(NamedTuple):
    about: ClaimRequest  # with no claims
    claims: list[LabelledClaim]
    is_one_answer: bool = False  # if so, its claims attend to each other; otherwise each is encoded alone
    assessor: str = ""  # set if one person labelled the whole topic, so that their leniency can be modelled


class Data:
    """Loads the training data. The folder `public` holds gold/, written/ and infotabs.jsonl.gz."""

    def __init__(self, public: Path) -> None:
        written = [
            OURS / "training/on-invented-documents.jsonl.gz",
            public / "written/on-public-documents.jsonl.gz",
        ]
        self.cases = [case for path in written for case in read_rows(path)]
        self.sets = {name: list(_human_examples(public, name)) for name in PER_PASS}

    def one_pass(self, random: Random) -> list[Example]:
        examples = [
            example
            for case in self.cases
            for example in case_examples(case, random.choice(self.cases), random)
        ]
        for name, some in self.sets.items():
            examples += random.sample(some, min(len(some), PER_PASS[name]))
        return examples


def case_examples(case: dict, other: dict, random: Random) -> Iterator[Example]:
    """Draw each of a case's answers with zero or more faults. The `other` case may add an irrelevant passage."""
    passages = case["passages"] + other["passages"][: random.choice([0, 0, 1])]
    random.shuffle(passages)
    for lines in case["answers"]:
        drawn = draw(
            case,
            [_with_swap(line, passages, random) for line in lines],
            random.choice([0, 0, 0, 1, 1, 1, 2, 4]),
            random,
        )
        about = passage_request(passages, [], case["question"])
        # A third keep their tables as Markdown.
        yield Example(
            about if case["id"] % 3 else about._replace(texts=tuple(passages)),
            drawn.lines,
            is_one_answer=True,
        )
        about = answer_request(case["question"], drawn.answer, "")
        if facts := [fact for fact in drawn.facts if fact.verdicts]:
            yield Example(about, facts)
        if drawn.reference.verdicts:
            yield Example(about, [drawn.reference._replace(text=reference_claim(drawn.reference.text))])
    if not case["key"] or random.random() < 0.4:
        yield _search(case, passages)


def _with_swap(line: dict, passages: list[str], random: Random) -> dict:
    """Give half of the lines one more choice, which swaps a number or an identifier for another from the passages."""
    held = {found[0]: found.lastgroup for found in _SWAPPABLE.finditer(" ".join(passages))}
    texts = {at: part for at, part in enumerate(line["parts"]) if isinstance(part, str)}
    places = [
        (at, found) for at, text in texts.items() for found in _SWAPPABLE.finditer(text) if found[0] in held
    ]
    if line["kind"] != "supported" or not places or random.random() < 0.5:
        return line
    at, found = random.choice(places)
    others = [
        other for other, kind in held.items() if kind == found.lastgroup and other not in str(line["parts"])
    ]
    if not others:
        return line
    choice = {"right": found[0], "wrong": random.choice(others), "is_swap": True}
    parts = [texts[at][: found.start()], choice, texts[at][found.end() :]]
    return line | {"parts": [*line["parts"][:at], *parts, *line["parts"][at + 1 :]]}


def _search(case: dict, passages: list[str]) -> Example:
    """Label which statements answer the question. The labels are rough, as they come from word overlap."""
    statements = [f"{fact.alone}." for passage in passages for fact in facts_in(passage)]
    verdicts = dict.fromkeys(statements, ABSENT)
    for fact in sorted(case["facts"], key=lambda fact: fact["in_key"]) if statements else ():
        source = max(statements, key=lambda statement: term_recall(fact["text"], [statement]))
        verdicts[source] = FULL if fact["in_key"] else PARTIAL
    claims = [LabelledClaim(statement, (verdict,)) for statement, verdict in verdicts.items()]
    return Example(search_request(case["question"], []), claims, is_one_answer=True)


def _human_examples(public: Path, name: str) -> Iterator[Example]:
    if name == "infotabs":
        for row in read_rows(public / "infotabs.jsonl.gz"):
            claims = [LabelledClaim(claim["text"], tuple(claim["verdicts"])) for claim in row["claims"]]
            yield Example(ClaimRequest((row["text"],), ()), claims)
        return
    rubric, rows = name.partition("/")[0], rows_of(public / "gold", name)
    if rubric == "hallucination":
        yield from map(_with_spans, rows)
        return
    has_partial = any(row.get("gold") in (1, 4) for row in rows)
    by_text: dict[tuple[ClaimRequest, str], list[LabelledClaim]] = defaultdict(list)
    for row in rows:
        if rubric == "support":
            about, text = passage_request([row["passage"]], []), row["sentence"]
        else:
            # A right answer need match only one reference answer, and the data does not say which. Take the closest.
            closest = max(row.get("references", [""]), key=lambda one: term_recall(one, [row["answer"]]))
            about = answer_request(row["question"], row["answer"], "")
            text = row.get("nugget") or reference_claim(closest)
        by_text[about, row["topic"] if "trec" in name else ""].append(
            LabelledClaim(text, _verdicts(row, rubric, has_partial))
        )
    for (about, assessor), claims in by_text.items():
        for start in range(0, len(claims), CLAIMS_PER_EXAMPLE):
            yield Example(
                about, claims[start : start + CLAIMS_PER_EXAMPLE], assessor=assessor and f"{name} {assessor}"
            )


def _verdicts(row: dict, rubric: str, has_partial: bool) -> tuple[int, ...]:
    if "correct" in row:
        return (FULL,) if row["correct"] else FAULTY
    credit = row["gold"] - 3 if rubric == "grade" else row["gold"]
    if credit > 0:
        return (FULL if credit == 2 else PARTIAL,)
    return (ABSENT, CONTRADICTED) if has_partial and rubric != "grade" else FAULTY


def _with_spans(row: dict) -> Example:
    claims = []
    for start, end, text, _ in segments(row["answer"]):
        wrong = tuple(
            (max(a, start) - start, min(b, end) - start) for a, b in row["spans"] if a < end and b > start
        )
        claims.append(LabelledClaim(text, FAULTY if wrong else HARMLESS, wrong))
    return Example(passage_request(row["passages"], [], row["question"]), claims, is_one_answer=True)
