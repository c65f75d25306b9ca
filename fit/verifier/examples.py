"""The verifier's training examples, from people's labels and from the model-written cases."""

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
from fit.written import FAULTY, Claim, draw

HARMLESS = (FULL, NO_CLAIM, DECLINES)
CLAIMS_AT_ONCE = 12
# The most examples of each set in one pass over the data. The written cases are all used, and drawn anew each time.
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
    claims: list[Claim]
    is_one_answer: bool = False  # its claims then read each other. Otherwise each is a group of its own
    assessor: str = ""  # where one person labelled all of a topic, whose leniency is then allowed for


class Data:
    """`public` is the folder of public data, which holds gold/, written/ and infotabs.jsonl.gz."""

    def __init__(self, public: Path) -> None:
        written = [
            OURS / "training/on-invented-documents.jsonl.gz",
            public / "written/on-public-documents.jsonl.gz",
        ]
        self.cases = [case for path in written for case in read_rows(path)]
        self.sets = {name: list(_of_people(public, name)) for name in PER_PASS}

    def one_pass(self, random: Random) -> list[Example]:
        examples = [
            example for case in self.cases for example in of_case(case, random.choice(self.cases), random)
        ]
        for name, some in self.sets.items():
            examples += random.sample(some, min(len(some), PER_PASS[name]))
        return examples


def of_case(case: dict, other: dict, random: Random) -> Iterator[Example]:
    """Draw each of a case's answers with no fault, one or several. `other` lends a passage that is beside the point."""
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
        if drawn.key.verdicts:
            yield Example(about, [drawn.key._replace(text=reference_claim(drawn.key.text))])
    if not case["key"] or random.random() < 0.4:
        yield _search(case, passages)


def _with_swap(line: dict, passages: list[str], random: Random) -> dict:
    """Give half of the lines one more choice: a figure or a name in code, against another from the passages."""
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
    """A fact's source is taken to be the statement with most of its words, so these labels are rough."""
    statements = [f"{fact.alone}." for passage in passages for fact in facts_in(passage)]
    verdicts = dict.fromkeys(statements, ABSENT)
    for fact in sorted(case["facts"], key=lambda fact: fact["in_key"]) if statements else ():
        source = max(statements, key=lambda statement: term_recall(fact["text"], [statement]))
        verdicts[source] = FULL if fact["in_key"] else PARTIAL
    claims = [Claim(statement, (verdict,)) for statement, verdict in verdicts.items()]
    return Example(search_request(case["question"], []), claims, is_one_answer=True)


def _of_people(public: Path, name: str) -> Iterator[Example]:
    if name == "infotabs":
        for row in read_rows(public / "infotabs.jsonl.gz"):
            claims = [Claim(claim["text"], tuple(claim["verdicts"])) for claim in row["claims"]]
            yield Example(ClaimRequest((row["text"],), ()), claims)
        return
    rubric, rows = name.partition("/")[0], rows_of(public / "gold", name)
    if rubric == "hallucination":
        yield from map(_with_spans, rows)
        return
    has_partial = any(row.get("gold") in (1, 4) for row in rows)
    by_text: dict[tuple[ClaimRequest, str], list[Claim]] = defaultdict(list)
    for row in rows:
        if rubric == "support":
            about, text = passage_request([row["passage"]], []), row["sentence"]
        else:
            # A right answer need match only one of its keys, and nobody says which. The closest is taken.
            key = max(row.get("references", [""]), key=lambda key: term_recall(key, [row["answer"]]))
            about, text = (
                answer_request(row["question"], row["answer"], ""),
                row.get("nugget") or reference_claim(key),
            )
        by_text[about, row["topic"] if "trec" in name else ""].append(
            Claim(text, _verdicts(row, rubric, has_partial))
        )
    for (about, assessor), claims in by_text.items():
        for start in range(0, len(claims), CLAIMS_AT_ONCE):
            yield Example(
                about, claims[start : start + CLAIMS_AT_ONCE], assessor=assessor and f"{name} {assessor}"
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
    for start, end, *_ in segments(row["answer"]):
        wrong = tuple(
            (max(a, start) - start, min(b, end) - start) for a, b in row["spans"] if a < end and b > start
        )
        claims.append(Claim(row["answer"][start:end], FAULTY if wrong else HARMLESS, wrong))
    return Example(passage_request(row["passages"], [], row["question"]), claims, is_one_answer=True)
