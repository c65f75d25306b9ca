"""All the examples, by their source. Each source is kept in the cache folder once it is made."""

import pickle
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from random import Random

from assay.judges.local.checking import grading_pair
from assay.judges.local.evidence import Room
from assay.progress import log
from fit.checker import labelled
from fit.checker.examples import NO, YES, Case, Example, from_cases
from fit.checker.generated import conclusions, crossings, edits, frames, lists, records, remarks, sums
from fit.sets import training_rows

GENERATED = "generated/"
SHORT, WHOLE = Room(50), Room(1000)
MOSTLY_COPIED = 0.8  # the share of a claim's terms that its evidence holds

_NOUN = re.compile(r"\b(?:the|an?|of|their) ([a-z]{4,})(?= (?:of|in|for|is|are|was|that)\b|[.,])")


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
            f"grade/{name}", lambda rows: labelled.grades([*filter(labelled.is_explained_by_key, rows)]), 4000
        )
    for name in ("nq301", "beetle"):
        add_set(f"grade/{name}", labelled.grades)

    for name, make in _generators(_supported(sources), gold).items():
        add(GENERATED + name, make)
    return sources


def thinned(sources: dict[str, list[Example]], share: float, spare_people: bool) -> dict[str, list[Example]]:
    """A share of each source. With `spare_people`, people's examples all stay, and so do those of the kinds."""

    def kept(name: str, examples: list[Example]) -> list[Example]:
        is_spared = spare_people and (not name.startswith(GENERATED) or examples[0].head == "kind")
        return examples if is_spared else Random(name).sample(examples, round(share * len(examples)))

    return {name: kept(name, examples) for name, examples in sources.items()}


def _supported(sources: dict[str, list[Example]]) -> list[tuple[str, str]]:
    """Premises and short claims. An answer with no fault may also hold courtesies, which share few of their words."""
    pairs = {
        example.texts[1]: example.texts
        for name, examples in sources.items()
        for example in examples
        if example.labels == YES and example.signals and 0 < len(example.texts[1].split()) < 30
        if not name.startswith("hallucination") or example.signals[0] >= MOSTLY_COPIED
    }
    return list(pairs.values())


def _generators(
    supported: list[tuple[str, str]], gold: Path
) -> dict[str, Callable[[Random], Iterable[Example]]]:
    quiz_rows = training_rows(gold, "grade/evouna-nq") + training_rows(gold, "grade/evouna-tq")
    quizzes = conclusions.quizzes_from(quiz_rows, Random(0))
    names = sorted({row["references"][0] for row in quiz_rows})
    questions = sorted({row["question"].capitalize().rstrip("?") + "?" for row in quiz_rows})
    claims = [claim for _, claim in supported]
    short = [claim for claim in claims if len(claim.split()) <= 12]
    last_words = sorted({claim.split()[-1].strip(".") for claim in claims})
    things = [f"{article}{subject}" for subject in remarks.subjects_in(claims) for article in ("", "the ")]
    nouns = sorted({found[1] for claim in claims for found in _NOUN.finditer(claim)})
    return {
        "crossings": lambda chance: from_cases(
            [*crossings.records(chance, nouns, 9000), *crossings.predicates(chance, nouns, short, 2400)],
            WHOLE,
        ),
        "bystanders": lambda chance: _graded(
            *conclusions.with_bystanders(chance, quiz_rows, 1800), *crossings.questions(chance, nouns, 2000)
        ),
        "records": lambda chance: _checked(*records.cases(chance, 7000)),
        "sums": lambda chance: _checked(*sums.cases(chance, 2600), *sums.two_scales(chance, 300)),
        "frames": lambda chance: _checked(*frames.cases(chance, things, short, 7000)),
        "statements": lambda chance: _checked(*edits.written_cases(chance), *lists.cases(chance, 700)),
        "roles": lambda chance: _checked(
            *edits.roles(chance, claims, 1200), *lists.other_nouns(chance, claims, 2400)
        ),
        # The premises of these have been chosen already, and a narrower choice might lose what bears them out.
        "edits": lambda chance: from_cases(
            [*edits.cases(chance, supported, 4000), *edits.omissions(chance, supported, 1300)], WHOLE
        ),
        "quizzes": lambda chance: _graded(
            *conclusions.questions(chance, quizzes, 2400),
            *conclusions.in_other_roles(chance, quizzes, 600),
            *conclusions.questions(chance, conclusions.written_quizzes(), 1400),
            *conclusions.polar_questions(chance, 900),
            *records.questions(chance, 1000),
            *sums.questions(chance, 800),
            *frames.questions(chance, things, 1600),
            *lists.explanations(chance, claims, 900),
        ),
        "parts": lambda chance: [*lists.parts(chance, 500), *frames.parts(chance, things, 200)],
        "remarks": lambda chance: [
            *remarks.examples(chance, claims, names, questions, 7000),
            *remarks.terse(chance, last_words, 2000),
        ],
    }


def _checked(*cases: Case) -> Iterable[Example]:
    return from_cases(cases, SHORT)


def _graded(*questions: conclusions.Graded) -> Iterable[Example]:
    for question, key, answer, is_right in questions:
        yield Example("check", grading_pair(question, key, answer), YES if is_right else NO)
