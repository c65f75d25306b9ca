"""Builds the rows for the nugget drafter's calibrations: which statements an answer needs, and whether it needs any."""

import tomllib
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

from assay.judges.local.calibration import Features
from assay.judges.local.claims import passage_request
from assay.judges.local.overlap import term_recall
from assay.judges.local.profiles import JudgeProfile
from assay.models.local.protocols import FULL, PARTIAL
from assay.steps.nuggets.facts import Fact, facts_in
from assay.steps.nuggets.ranking import statement_features, topic_features
from fit.rows import CASES
from fit.sets import read_rows
from fit.written import draw

CANDIDATES = 3  # for each fact of a reference answer, the verifier reads this many of the closest statements


class DraftingTopic(NamedTuple):
    set: str
    document: str
    question: str
    facts: list[Fact]
    needed: set[Fact]  # empty where there is no answer
    doubtful: set[Fact]
    answers: Sequence[str] = ()


def topics(profile: JudgeProfile) -> Iterator[DraftingTopic]:
    for case in read_rows(CASES / "answers.jsonl"):
        facts = list(dict.fromkeys(fact for passage in case["passages"] for fact in facts_in(passage)))
        needed, doubtful = sources_of(
            [fact["text"] for fact in case["facts"] if fact["in_key"]], facts, profile
        )
        if needed or not case["key"]:
            # One run is right, and the other has an error.
            answers = [draw(case, its, at, Random(0)).answer for at, its in enumerate(case["answers"])]
            document = f"document {case['document']}"
            yield DraftingTopic("written", document, case["question"], facts, needed, doubtful, answers)
    examples = tomllib.loads((CASES / "drafting_examples.toml").read_text("utf-8"))["documents"]
    for number, example in enumerate(examples):
        facts = facts_in(example["text"])
        for question, held, *_ in example["asked"]:
            holding = [fact for fact in facts if held.lower() in fact.alone.lower()]
            if best := max(holding, key=lambda fact: term_recall(question, [fact.in_context]), default=None):
                yield DraftingTopic(
                    "written briefly", f"example {number}", question, facts, {best}, set(holding) - {best}
                )
        for question in example["unanswerable"]:
            yield DraftingTopic("written briefly", f"example {number}", question, facts, set(), set())


def sources_of(claims: list[str], facts: list[Fact], profile: JudgeProfile) -> tuple[set[Fact], set[Fact]]:
    """Ask the verifier which facts state each claim. Return those facts, and others that may state part of a claim."""
    needed, doubtful = set(), set()
    for claim in claims:
        near = sorted(facts, key=lambda fact: -term_recall(claim, [fact.in_context]))[:CANDIDATES]
        verdicts = profile.verifier.verify([passage_request([fact.in_context], [claim]) for fact in near])
        full = {fact: verdict.probabilities[FULL] for fact, [verdict] in zip(near, verdicts, strict=True)}
        needed |= {fact for fact in near if full[fact] >= 0.5} or {near[0]}
        doubtful |= {
            fact
            for fact, [verdict] in zip(near, verdicts, strict=True)
            if verdict.probabilities[PARTIAL] >= 0.5
        }
    return needed, doubtful - needed


def labelled(
    name: str, profile: JudgeProfile, labeller: JudgeProfile
) -> Iterator[tuple[str, str, Features, list[int]]]:
    """Yield the set, the topic, the features and the class of each row."""
    for topic in topics(labeller):
        features = statement_features(profile, topic.question, topic.facts, topic.answers)
        if name == "answerable":
            # A second row has only the closest statement or two, as a passage may be that brief.
            closest = sorted(
                topic.facts,
                key=lambda fact: (fact not in topic.needed, -term_recall(topic.question, [fact.in_context])),
            )
            brief = statement_features(profile, topic.question, closest[: 1 + len(topic.question) % 2])
            for statements in (features, brief):
                combined = topic_features(profile, topic.question, statements)
                yield topic.set, topic.document, combined, [int(bool(topic.needed))]
        elif topic.needed:
            for fact in features:
                if fact not in topic.doubtful:
                    yield topic.set, topic.document, features[fact], [int(fact in topic.needed)]
