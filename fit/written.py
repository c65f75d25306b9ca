"""Draws answers with known labels from the model-written cases. data/training/FORMAT.md describes the cases."""

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from assay.models.local.protocols import ABSENT, CONTRADICTED, DECLINES, FULL, NO_CLAIM, PARTIAL

FAULTY, MISSTATED = (PARTIAL, ABSENT, CONTRADICTED), (PARTIAL, CONTRADICTED)
VERDICTS_BY_KIND = {
    "supported": (FULL,),
    "unsupported": FAULTY,
    "no claim": (NO_CLAIM,),
    "declines": (DECLINES,),
}


class LabelledClaim(NamedTuple):
    text: str
    verdicts: tuple[int, ...]  # any of these is right; empty if the truth is unknown
    wrong: tuple[tuple[int, int], ...] | None = None  # the spans that are wrong, where those are known


class DrawnAnswer(NamedTuple):
    lines: list[LabelledClaim]  # to check against the passages
    facts: list[LabelledClaim]  # to check against the answer
    reference: LabelledClaim  # the reference answer, also to check against the answer

    @property
    def answer(self) -> str:
        return "\n".join(line.text for line in self.lines)

    @property
    def is_faithful(self) -> bool:
        return not any(PARTIAL in line.verdicts for line in self.lines)


def choices_in(line: dict) -> list[dict]:
    return [part for part in line["parts"] if isinstance(part, dict)]


def draw(case: dict, lines: list[dict], faults: int, random: Random) -> DrawnAnswer:
    """Write out an answer, taking the wrong alternative of one choice in each of up to `faults` lines."""
    with_choices = [at for at, line in enumerate(lines) if choices_in(line)]
    wrong = {
        at: random.choice(choices_in(lines[at]))
        for at in random.sample(with_choices, min(faults, len(with_choices)))
    }
    # An invented addition leaves its line's facts intact.
    broken = {at for at, choice in wrong.items() if choice["right"].strip()}
    facts = [
        LabelledClaim(fact["text"], _fact_verdicts(n, lines, broken, wrong))
        for n, fact in enumerate(case["facts"])
    ]
    needed = [claim.verdicts for claim, fact in zip(facts, case["facts"], strict=True) if fact["in_key"]]
    reference = LabelledClaim(case["key"], _reference_verdicts(needed))
    return DrawnAnswer(
        [_written_line(line, wrong.get(at)) for at, line in enumerate(lines)], facts, reference
    )


def right_and_wrong(case: dict, random: Random) -> Iterator[DrawnAnswer]:
    """Draw each answer of a case as it stands, and again with one small error."""
    for lines in case["answers"]:
        yield draw(case, lines, 0, random)
        if any(map(choices_in, lines)):
            yield draw(case, lines, 1, random)


def _written_line(line: dict, wrong: dict | None) -> LabelledClaim:
    text, spans = "", ()
    for part in line["parts"]:
        if part is wrong:
            spans = ((len(text), len(text) + len(part["wrong"])),)
        text += part if isinstance(part, str) else part["wrong" if part is wrong else "right"]
    if wrong:
        return LabelledClaim(text, MISSTATED if wrong["right"].strip() else FAULTY, spans)
    return LabelledClaim(text, VERDICTS_BY_KIND[line["kind"]], None if line["kind"] == "unsupported" else ())


def _fact_verdicts(fact: int, lines: list[dict], broken: set[int], wrong: dict[int, dict]) -> tuple[int, ...]:
    """Return a fact's possible verdicts. A fault misstates its line's first fact; its effect on others is unknown."""
    intact = [line for at, line in enumerate(lines) if at not in broken]
    is_stated = any(fact in line["states"] for line in intact)
    touching = [at for at in broken if fact in lines[at]["states"] + lines[at]["partly"]]
    if touching:
        is_plain = all(lines[at]["states"][:1] == [fact] and "is_swap" not in wrong[at] for at in touching)
        return MISSTATED if is_plain and not is_stated else ()
    if is_stated:
        return () if any(not lines[at]["states"] for at in broken) else (FULL,)
    return (PARTIAL,) if any(fact in line["partly"] for line in intact) else FAULTY


def _reference_verdicts(needed: list[tuple[int, ...]]) -> tuple[int, ...]:
    if MISSTATED in needed:
        return MISSTATED
    if not needed or () in needed:
        return ()
    return (FULL,) if set(needed) == {(FULL,)} else (PARTIAL,) if (FULL,) in needed else FAULTY
