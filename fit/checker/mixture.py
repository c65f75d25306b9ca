"""All the examples, by their source. Each source is kept in the cache folder once it is made."""

import pickle
from collections.abc import Callable, Iterable
from pathlib import Path
from random import Random

from assay.judges.local.checking import grading_pair
from assay.progress import log
from fit.checker import labelled
from fit.checker.examples import NO, YES, Example, from_cases
from fit.checker.generated import conclusions, edits, lists, records, remarks, sums
from fit.sets import training_rows

GENERATED = "generated/"
GENERATED_WORDS = 50  # of a premise


def mixture(gold: Path, folder: Path) -> dict[str, list[Example]]:
    sources: dict[str, list[Example]] = {}

    def add(name: str, make: Callable[[Random], Iterable[Example]]) -> None:
        path = folder / f"{name.replace('/', '-')}.pickle"
        if not path.exists():
            log.info("Making the examples of %s.", name)
            path.write_bytes(pickle.dumps(list(make(Random(name)))))
        sources[name] = pickle.loads(path.read_bytes())

    def add_set(name: str, make: Callable[[list[dict]], Iterable[Example]], most: int = 10_000) -> None:
        rows = training_rows(gold, name)
        add(name, lambda chance: make(chance.sample(rows, min(most, len(rows)))))

    add_set("assignment/trec-rag-2024", labelled.assignments)
    add_set("assignment/realsumm-all", labelled.assignments, 7000)
    for name in ("trec-rag-2024", "factcheck", "expertqa"):
        add_set(f"support/{name}", labelled.supports)
    for name in ("qa", "summary", "data2txt"):
        add_set(f"hallucination/ragtruth-{name}", lambda rows: labelled.hallucinations(rows, Random(0)))
    for name in ("evouna-nq", "evouna-tq"):
        add_set(
            f"grade/{name}", lambda rows: labelled.grades([*filter(labelled.is_explained_by_key, rows)]), 5000
        )
    for name in ("nq301", "beetle"):
        add_set(f"grade/{name}", labelled.grades)

    supported = [
        example.texts
        for name, examples in sources.items()
        for example in examples
        if name.startswith(("assignment", "support")) and example.labels == YES
    ]
    supported = list(
        {claim: (premise, claim) for premise, claim in supported if 0 < len(claim.split()) < 30}.values()
    )
    quiz_rows = training_rows(gold, "grade/evouna-nq") + training_rows(gold, "grade/evouna-tq")
    generators = _generators(supported, quiz_rows) | _generators_of_wording(supported)
    for name, make in generators.items():
        add(GENERATED + name, make)
    return sources


def _generators(
    supported: list[tuple[str, str]], quiz_rows: list[dict]
) -> dict[str, Callable[[Random], Iterable[Example]]]:
    claims = [claim for _, claim in supported]
    names = sorted({row["references"][0] for row in quiz_rows})
    questions = sorted({row["question"].capitalize().rstrip("?") + "?" for row in quiz_rows})
    return {
        "records": lambda chance: from_cases([*records.cases(chance, 12_000)], GENERATED_WORDS),
        "sums": lambda chance: from_cases([*sums.cases(chance, 2000)], GENERATED_WORDS),
        # The premises of these have been chosen already, and a narrower choice might lose what bears them out.
        "edits": lambda chance: from_cases([*edits.cases(chance, supported, 5000)], 1000),
        "statements": lambda chance: from_cases([*edits.written_cases(chance)], GENERATED_WORDS),
        "quizzes": lambda chance: _graded(
            *conclusions.questions(chance, conclusions.quizzes_from(quiz_rows, chance), 3200),
            *conclusions.questions(chance, conclusions.written_quizzes(), 1600),
            *conclusions.polar_questions(chance, 900),
            *records.questions(chance, 1400),
            *sums.questions(chance, 1000),
        ),
        "remarks": lambda chance: remarks.examples(chance, claims, names, questions, 7000),
    }


def _generators_of_wording(
    supported: list[tuple[str, str]],
) -> dict[str, Callable[[Random], Iterable[Example]]]:
    claims = [claim for _, claim in supported]
    subjects = sorted({claim.split()[-1].strip(".") for claim in claims})
    return {
        "lists": lambda chance: from_cases(
            [*lists.cases(chance, 700), *sums.two_scales(chance, 300)], GENERATED_WORDS
        ),
        "nouns": lambda chance: from_cases([*lists.other_nouns(chance, claims, 2400)], GENERATED_WORDS),
        "explanations": lambda chance: [
            *_graded(*lists.explanations(chance, claims, 900)),
            *lists.parts(chance, 500),
        ],
        "terse": lambda chance: remarks.terse(chance, subjects, 3000),
    }


def _graded(*questions: conclusions.Graded) -> Iterable[Example]:
    for question, key, answer, is_right in questions:
        yield Example("check", grading_pair(question, key, answer), YES if is_right else NO)
