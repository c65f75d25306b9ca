"""What a user holds a run to, checked before anything is scored."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from assay.data.snapshot import Snapshot
from assay.errors import AssayError
from assay.scoring.measures import deciding_measures, find_measure
from assay.wording import some

Limits = float | Mapping[str, float] | None
"""One number, or a number for each of some measures."""

Topics = str | Sequence[str] | Mapping[str, float | None]
"""Topics by id or question; each perhaps with the score that it must reach."""


class GateRules(NamedTuple):
    run: str
    baseline: str | None
    measures: list[str]  # those that the baseline and the topics that must pass are checked on
    max_drops: dict[str, float]  # by measure
    floors: dict[str, float]
    must_pass: list[tuple[str, float | None]]  # a topic, and the score to reach; None for the best there is
    allow_missing_text: bool
    default_measure: str | None  # the measure that assay chose, where the user named none
    beside: list[str]  # the others that it chose, on which the run must not fall from the baseline either

    @property
    def all_measures(self) -> list[str]:
        return list(dict.fromkeys([*self.measures, *self.beside, *self.max_drops, *self.floors]))


def gate_rules(
    snapshot: Snapshot,
    run: str,
    measures: Sequence[str],
    *,
    baseline: str | None,
    max_drop: Limits,
    floor: Limits,
    must_pass: Topics,
    by: str | None,
    allow_missing_text: bool,
) -> GateRules:
    if baseline is None and max_drop is not None:
        raise AssayError("--max-drop is a fall from another run. Name that one with --baseline.")
    if baseline is None and floor in (None, {}) and not must_pass:
        raise AssayError(
            "A gate needs something to hold the run to. Give --baseline, --floor or --must-pass."
        )
    names = list(dict.fromkeys(find_measure(name, snapshot).name for name in measures))
    default_measure, beside = None, []
    if not names and (baseline or must_pass or not isinstance(floor, Mapping)):
        first, *others = (measure.name for measure in deciding_measures(snapshot, by))
        names, beside = [first], others if baseline else []
        default_measure = None if snapshot.headline else names[0]
    if len(names) > 1 and not isinstance(floor, Mapping | None):
        raise AssayError(f"A floor is for one measure. Say which, as in --floor {names[0]}={floor:g}.")
    max_drops, floors = _by_measure(snapshot, max_drop, names), _by_measure(snapshot, floor, names)
    if min(max_drops.values(), default=0) < 0:
        raise AssayError("--max-drop is the size of a fall. Give 0 or more, such as 0.05.")
    return GateRules(
        run,
        baseline,
        names,
        max_drops,
        floors,
        _topics(snapshot, must_pass),
        allow_missing_text,
        default_measure,
        beside,
    )


def _by_measure(snapshot: Snapshot, limits: Limits, names: list[str]) -> dict[str, float]:
    if limits is None:
        return {}
    given = limits if isinstance(limits, Mapping) else dict.fromkeys(names, limits)
    return {find_measure(name, snapshot).name: _finite(name, limit) for name, limit in given.items()}


def _topics(snapshot: Snapshot, given: Topics) -> list[tuple[str, float | None]]:
    if not isinstance(given, Mapping):
        given = dict.fromkeys([given] if isinstance(given, str) else given)
    if not given:
        return []
    named, needed = snapshot.topics_named, []
    for name, score in given.items():
        topics = named(name)
        if not topics and score is None and (topics := named(name.rpartition("=")[0].strip())):
            try:
                score = float(name.rpartition("=")[2])
            except ValueError:
                raise AssayError(f"--must-pass {name!r}: what follows = is no number. Write one.") from None
        if not topics:
            raise AssayError(
                f"--must-pass: the study has no topic {name!r}. "
                f"Give its question, or its id: {some(snapshot.topic_ids, 3)}. {snapshot.selection}".rstrip()
            )
        needed += [(topic, None if score is None else _finite(name, score)) for topic in topics]
    return list(dict.fromkeys(needed))


def _finite(name: str, limit: float) -> float:
    if not math.isfinite(limit):
        raise AssayError(f"The limit for {name} is {limit}. Give a number, such as 0.5.")
    return limit
