"""What the checker is trained on."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from assay.judges.local.checking import checks
from assay.judges.local.evidence import Room
from assay.models.local.checker import ABSENT, CONTRADICTED, FULL, PARTIAL
from assay.progress import progress

# An example's labels are all those that may be right, since people often said only "not this".
YES, IN_PART, OPEN, DENIED = (FULL,), (PARTIAL,), (ABSENT,), (CONTRADICTED,)
NO = (ABSENT, CONTRADICTED)
UNSAID = (PARTIAL, ABSENT)
NOT_FULLY = (PARTIAL, ABSENT, CONTRADICTED)
AT_ONCE = 64


class Example(NamedTuple):
    head: str
    texts: tuple[str, ...]  # a premise and a claim, or one sentence
    labels: tuple[int, ...]
    groups: tuple[str, ...] = ()  # examples that share one were labelled with the same leniency
    signals: tuple[float, ...] = ()  # the cheap ones


class Case(NamedTuple):
    """A claim and whole texts, before its evidence is chosen."""

    claim: str
    texts: tuple[str, ...]
    labels: tuple[int, ...]
    needs: tuple[str, ...] = ()  # a premise that lacks one of these would not bear out the label
    groups: tuple[str, ...] = ()


def from_cases(cases: Sequence[Case], room: Room) -> Iterator[Example]:
    """With the evidence that the judge itself would choose."""
    by_text = sorted(cases, key=lambda case: case.texts)
    with progress("evidence", len(by_text)) as advance:
        for start in range(0, len(by_text), AT_ONCE):
            batch = by_text[start : start + AT_ONCE]
            found = checks([(case.claim, case.texts) for case in batch], room)
            for case, check in zip(batch, found, strict=True):
                if all(need.lower() in check.premise.lower() for need in case.needs):
                    yield Example(
                        "check",
                        (check.premise, check.claim),
                        case.labels,
                        case.groups,
                        tuple(check.signals.values()),
                    )
            advance(len(batch))
