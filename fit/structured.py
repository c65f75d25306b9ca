"""Generated items about tables, lists and records. People's labels have none that are short and plainly right or wrong.

Without them, the fit would doubt a single bad claim as much as it rightly does one among the many of a long answer.
"""

from random import Random

from fit.checker.examples import IN_PART, NOT_FULLY, YES
from fit.checker.generated import records
from fit.checker.generated.wording import sentence

COUNT = 320


def _claims(chance: Random) -> list[dict]:
    return [
        {"id": str(number), "topic": f"generated-{number // records.CLAIMS_EACH}", "question": ""}
        | {"claim": case.claim, "text": case.texts[0], "gold": {YES: 2, IN_PART: 1}.get(case.labels, 0)}
        for number, case in enumerate(records.cases(chance, COUNT))
        if case.labels != NOT_FULLY
    ]


def _supports(chance: Random) -> list[dict]:
    return [row | {"sentence": row["claim"], "passage": row["text"]} for row in _claims(chance)]


def _assignments(chance: Random) -> list[dict]:
    return [row | {"nugget": row["claim"], "answer": row["text"]} for row in _claims(chance)]


def _hallucinations(chance: Random) -> list[dict]:
    return [
        row | {"answer": row["claim"], "passages": [row["text"]], "gold": int(row["gold"] < 2)}
        for row in _claims(chance)
    ]


def _grades(chance: Random) -> list[dict]:
    """A key of several claims, and an answer that has all of them, some of them, or those of another record."""
    rows = []
    while len(rows) < COUNT:
        record, grade = records.Record(chance), chance.choice([5, 5, 4, 3])
        facts = record.facts[:5]
        if len(facts) < 3:
            continue
        told = chance.sample(facts, len(facts) if grade != 4 else chance.randint(1, len(facts) - 1))
        if grade == 3:
            told = [fact._replace(value=_another(record, fact)) for fact in told]
        key, answer = (" ".join(sentence(record.said(fact)) for fact in some) for some in (facts, told))
        question = f"What does the page headed {record.fill(record.kind['title'])!r} say?"
        rows.append(
            {"id": str(len(rows)), "topic": f"generated-{len(rows)}", "question": question}
            | {"references": [key], "answer": answer, "gold": grade}
        )
    return rows


def _another(record: records.Record, fact: records.Fact) -> str:
    while (value := record.fill(fact.column.value)) == fact.value:
        pass
    return value


STRUCTURED = {
    "assignment": _assignments,
    "support": _supports,
    "hallucination": _hallucinations,
    "grade": _grades,
}
