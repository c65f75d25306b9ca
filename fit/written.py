"""Answers drawn from the model-written cases, with what is true of each. data/training/FORMAT.md has their form."""

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from assay.models.local.protocols import ABSENT, CONTRADICTED, DECLINES, FULL, NO_CLAIM, PARTIAL

FAULTY, MISSTATED = (PARTIAL, ABSENT, CONTRADICTED), (PARTIAL, CONTRADICTED)
OF_A_KIND = {"supported": (FULL,), "unsupported": FAULTY, "no claim": (NO_CLAIM,), "declines": (DECLINES,)}


class Claim(NamedTuple):
    text: str
    verdicts: tuple[int, ...]  # any of these is right; none, where nobody knows
    wrong: tuple[tuple[int, int], ...] | None = None  # the spans that are wrong, where those are known


class Drawn(NamedTuple):
    lines: list[Claim]  # about the passages
    facts: list[Claim]  # about the answer
    key: Claim  # about the answer too

    @property
    def answer(self) -> str:
        return "\n".join(line.text for line in self.lines)

    @property
    def is_faithful(self) -> bool:
        return not any(PARTIAL in line.verdicts for line in self.lines)


def choices_in(line: dict) -> list[dict]:
    return [part for part in line["parts"] if isinstance(part, dict)]


def draw(case: dict, lines: list[dict], faults: int, random: Random) -> Drawn:
    """Write an answer out, with the wrong side of one choice in each of up to `faults` lines."""
    able = [at for at, line in enumerate(lines) if choices_in(line)]
    wrong = {at: random.choice(choices_in(lines[at])) for at in random.sample(able, min(faults, len(able)))}
    # An invented addition leaves its line's facts intact.
    broken = {at for at, choice in wrong.items() if choice["right"].strip()}
    facts = [Claim(fact["text"], _of_fact(n, lines, broken, wrong)) for n, fact in enumerate(case["facts"])]
    needed = [claim.verdicts for claim, fact in zip(facts, case["facts"], strict=True) if fact["in_key"]]
    key = Claim(case["key"], _of_key(needed))
    return Drawn([_spelled(line, wrong.get(at)) for at, line in enumerate(lines)], facts, key)


def right_and_wrong(case: dict, random: Random) -> Iterator[Drawn]:
    """Draw each answer of a case as it stands, and again with one small error."""
    for lines in case["answers"]:
        yield draw(case, lines, 0, random)
        if any(map(choices_in, lines)):
            yield draw(case, lines, 1, random)


def _spelled(line: dict, wrong: dict | None) -> Claim:
    text, spans = "", ()
    for part in line["parts"]:
        if part is wrong:
            spans = ((len(text), len(text) + len(part["wrong"])),)
        text += part if isinstance(part, str) else part["wrong" if part is wrong else "right"]
    if wrong:
        return Claim(text, MISSTATED if wrong["right"].strip() else FAULTY, spans)
    return Claim(text, OF_A_KIND[line["kind"]], None if line["kind"] == "unsupported" else ())


def _of_fact(fact: int, lines: list[dict], broken: set[int], wrong: dict[int, dict]) -> tuple[int, ...]:
    """A fault misstates the first fact that its line states. What it does to the others is not known."""
    sound = [line for at, line in enumerate(lines) if at not in broken]
    is_stated = any(fact in line["states"] for line in sound)
    touching = [at for at in broken if fact in lines[at]["states"] + lines[at]["partly"]]
    if touching:
        is_plain = all(lines[at]["states"][:1] == [fact] and "is_swap" not in wrong[at] for at in touching)
        return MISSTATED if is_plain and not is_stated else ()
    if is_stated:
        return () if any(not lines[at]["states"] for at in broken) else (FULL,)
    return (PARTIAL,) if any(fact in line["partly"] for line in sound) else FAULTY


def _of_key(needed: list[tuple[int, ...]]) -> tuple[int, ...]:
    if MISSTATED in needed:
        return MISSTATED
    if not needed or () in needed:
        return ()
    return (FULL,) if set(needed) == {(FULL,)} else (PARTIAL,) if (FULL,) in needed else FAULTY
