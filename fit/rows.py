"""Builds the labelled rows that each calibration is fitted to, grouped by the name of their data set.

A row has its item's fields, a `topic`, and `classes`: the classes that it may have, since annotators often said only
"wrong". Sets whose licence allows only testing are not used here.
"""

import tomllib
from collections.abc import Callable, Iterator
from random import Random

from assay.models.local.protocols import ABSENT, CONTRADICTED, FULL, NO_CLAIM, PARTIAL
from assay.text.sentences import split_sentences
from fit.damage import DAMAGE
from fit.perturbations import PARAPHRASES, TRICKS, perturbed
from fit.sets import GOLD, OURS, read_rows, rows_of, sample
from fit.written import DrawnAnswer, draw, right_and_wrong

Sets = dict[str, list[dict]]

CASES = OURS / "calibration"
CLASS_OF_VERDICT = {FULL: 2, PARTIAL: 1, ABSENT: 0, CONTRADICTED: 0}
CRITERIA = {"coverage": "coverage_broad", "depth": "coverage_deep", "relevance": "correctness_topical"}


def hallucination() -> Sets:
    written = [case | {"classes": [int(not drawn.is_faithful)]} for case, drawn in _written()]
    names = ("ragtruth-qa", "ragtruth-summary", "ragtruth-data2txt")
    return {"written": written} | {
        name: _human_labelled(f"hallucination/{name}", 132, "passages") for name in names
    }


def support() -> Sets:
    written = {
        line.text: _claim(case, line.verdicts, sentence=line.text, passage="\n\n".join(case["passages"]))
        for case, drawn in _written()
        for line in drawn.lines
        if max(line.verdicts) < NO_CLAIM
        and len(line.text.split()) >= 8  # shorter lines depend on their question
    }
    return {
        "written": sample(list(written.values()), 600, "passage"),
        "written changes": _changed("sentence", "passage"),
        "trec-rag-2024": _human_labelled("support/trec-rag-2024", 700, "passage"),
        "factcheck": _human_labelled("support/factcheck", 350),
    }


def assignment() -> Sets:
    written = [
        _claim(case, fact.verdicts, nugget=fact.text)
        for case, drawn in _written()
        for fact in drawn.facts
        if fact.verdicts
    ]
    summaries = _human_labelled("assignment/realsumm", 800, "answer")
    return {
        "written": sample(written, 700, "answer"),
        "written changes": _changed("nugget", "answer"),
        "trec-rag-2024": _human_labelled("assignment/trec-rag-2024", 1500, "answer"),
        "realsumm": [row | {"classes": [2] if row["gold"] else [0, 1]} for row in summaries],
    }


def grade() -> Sets:
    written = [
        _claim(case, drawn.reference.verdicts, references=[case["key"]])
        for case, drawn in _written()
        if drawn.reference.verdicts
    ]
    return {"written": written} | {
        name: [row | {"classes": sorted({max(grade - 3, 0) for grade in _grades(row)})} for row in rows]
        for name, rows in _graded().items()
    }


def closeness() -> Sets:
    """Use only the model-written answers, since no other set separates grades 1, 2 and 3 as the rubric does."""
    sets = _graded()
    wrong = {
        name: [row for row in sets[name] if row["gold"] <= 3] for name in ("written scale", "written values")
    }
    wrong["written values"] = sample(wrong["written values"], 40)
    return {name: [row | {"classes": [row["gold"] - 1]} for row in rows] for name, rows in wrong.items()}


def declining() -> Sets:
    """Use both answers and reference answers. A partial refusal is left out, unless its question is unanswerable."""
    answers, references = [], {}
    for case in read_rows(CASES / "answers.jsonl"):
        row = case | {"topic": f"document {case['document']}"}
        references |= {case["key"]: row | {"answer": case["key"], "classes": [0]}} if case["key"] else {}
        for lines in case["answers"]:
            kinds, drawn = {line["kind"] for line in lines}, draw(case, lines, 0, Random(0))
            if "declines" in kinds and "unsupported" not in kinds and not case["key"]:
                answers.append(row | {"answer": drawn.answer, "classes": [1]})
            elif "declines" not in kinds and (drawn.reference.verdicts == (FULL,) or not case["key"]):
                answers.append(row | {"answer": drawn.answer, "classes": [0]})
    return {
        "written": _labelled("declining"),
        "written answers": answers,
        "written keys": list(references.values()),
    }


def conflict() -> Sets:
    return {"written": _labelled("conflict")}


def relevance() -> Sets:
    passages, random, written = _toml("relevance_examples")["passage"], Random(0), []
    for number, passage in enumerate(passages):
        unrelated = random.sample([q for other in passages if other != passage for q in other["answered"]], 4)
        for label, questions in ((3, passage["answered"]), (1, passage["related"]), (0, unrelated)):
            row = {"topic": f"passage {number}", "passage": passage["text"], "classes": [label]}
            written += [row | {"question": question} for question in questions]
    cases, brief = [case for case in read_rows(CASES / "answers.jsonl") if case["key"]], []
    for case in cases:  # people's sets have no passages of one sentence
        row = {"topic": f"document {case['document']}", "question": case["question"]}
        answering = [3] if sum(fact["in_key"] for fact in case["facts"]) == 1 else [2, 3]
        for fact in (case["facts"][0], case["facts"][-1]):
            brief.append(row | {"passage": fact["text"], "classes": answering if fact["in_key"] else [1]})
        other = random.choice([other for other in cases if other["document"] != case["document"]])
        brief.append(row | {"passage": other["facts"][0]["text"], "classes": [0]})
    people = {name: _human_labelled(f"relevance/{name}") for name in ("trec-dl-21-22", "trec-rag-2024")}
    return {"written in other languages": written, "written briefly": brief} | people


def preference() -> Sets:
    """Include each pair in both orders, which keeps the fit free of position bias."""
    rows = _human_labelled("preference/crowdrag-25")
    sets = {"crowdrag-25": rows} | {
        f"crowdrag-25, {ours}": [
            row | {"criterion": ours, "classes": [row["gold_by_criterion"][theirs]]} for row in rows
        ]
        for ours, theirs in CRITERIA.items()
    }
    return {
        name: rows
        + [
            row | {"first": row["second"], "second": row["first"], "classes": [2 - row["classes"][0]]}
            for row in rows
        ]
        for name, rows in sets.items()
    }


def fluency() -> Sets:
    """Use the opening sentences of some TREC RAG answers, and damaged copies of them."""
    answers = {
        (row["topic"], row["question"], row["answer"]) for row in rows_of(GOLD, "assignment/trec-rag-2024")
    }
    whole = sorted(
        answer for answer in answers if len(split_sentences(answer[2])) >= 4 and answer[2].endswith(".")
    )
    random, rows = Random(0), []
    for number, (topic, question, text) in enumerate(random.sample(whole, 66)):
        sentences = split_sentences(text)[: (10, 7, 2)[number % 3]]
        copies = {5: " ".join(sentences)}
        copies |= {
            label: damage(copies[5], random)
            for label, damage in DAMAGE.items()
            if label < 4 or len(sentences) > 2
        }
        rows += [
            {"topic": topic, "question": question, "answer": copy, "classes": [label - 1]}
            for label, copy in copies.items()
        ]
    return {"damaged copies": rows}


ROWS: dict[str, Callable[[], Sets]] = {
    rows.__name__: rows
    for rows in (
        hallucination,
        support,
        assignment,
        grade,
        closeness,
        declining,
        conflict,
        relevance,
        preference,
        fluency,
    )
}


def _written() -> Iterator[tuple[dict, DrawnAnswer]]:
    for case in read_rows(CASES / "answers.jsonl"):
        for drawn in right_and_wrong(case, Random(case["id"])):
            yield case | {"topic": f"document {case['document']}", "answer": drawn.answer}, drawn


def _changed(claim_field: str, text_field: str) -> list[dict]:
    """Pair facts with changed copies of themselves. Human-labelled sets have few wrong texts with the right words."""
    cases = {
        fact["text"].strip(" ."): case
        for case in read_rows(CASES / "answers.jsonl")
        for fact in case["facts"]
    }
    random = Random(0)
    return [
        {"topic": f"document {cases[claim]['document']}", "question": cases[claim]["question"]}
        | {claim_field: claim, text_field: text, "classes": [2] if change in PARAPHRASES else [0, 1]}
        for change in (*PARAPHRASES, *TRICKS)
        for claim, text in perturbed(change, list(cases), 25, random)
    ]


def _claim(case: dict, verdicts: tuple[int, ...], **fields: object) -> dict:
    return case | fields | {"classes": sorted({CLASS_OF_VERDICT[verdict] for verdict in verdicts})}


def _human_labelled(name: str, count: int = 10_000, *together: str) -> list[dict]:
    rows = [
        row for row in rows_of(GOLD, name) if row.get("answer", row.get("sentence", "no such field")).strip()
    ]
    return [row | {"classes": [row.get("gold")]} for row in sample(rows, count, *together)]


def _graded() -> Sets:
    values = [
        {
            "topic": f"value {number}",
            "question": case["question"],
            "references": [case["key"]],
            "kind": case["kind"],
        }
        | {"answer": answer["answer"], "gold": answer["grade"]}
        for number, case in enumerate(read_rows(CASES / "grade.jsonl"))
        for answer in case["answers"]
    ]
    scale = [
        {"topic": f"scale {number}", "question": topic["question"], "references": [topic["key"]]}
        | {"domain": topic.get("domain", ""), "answer": answer, "gold": grade}
        for number, topic in enumerate(_toml("grade_examples")["topic"])
        for grade in range(1, 6)
        for answer in topic.get(str(grade), ())
    ]
    counts = {"evouna-nq": 350, "evouna-tq": 150, "nq301": 300, "beetle": 350, "saf": 150}
    people = {name: _human_labelled(f"grade/{name}", count) for name, count in counts.items()}
    return {"written values": values, "written scale": scale} | people


def _grades(row: dict) -> list[int]:
    return [row["gold"]] if "gold" in row else [5] if row["correct"] else [3, 4]


def _labelled(name: str) -> list[dict]:
    rows = read_rows(CASES / f"{name}.jsonl")
    return [row | {"topic": row["question"], "classes": [row["label"]]} for row in rows]


def _toml(name: str) -> dict:
    return tomllib.loads((CASES / f"{name}.toml").read_text("utf-8"))
