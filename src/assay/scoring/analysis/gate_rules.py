"""What a user holds a run to, checked before anything is scored."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from assay.data.releases import earlier_versions, incomplete_runs, run_named, unchanged_release
from assay.data.snapshot import Snapshot
from assay.errors import AssayError
from assay.scoring.measures import deciding_measures, find_measure
from assay.wording import some

MOST_EARLIER = 30  # versions among which a baseline is chosen, as each takes a test

Limits = float | Mapping[str, float] | None
"""One number, or a number for each of some measures."""

Topics = str | Sequence[str] | Mapping[str, float | None]
"""Topics by id or question; each perhaps with the score that it must reach."""


class GateRules(NamedTuple):
    run: str
    baseline: str | None
    release: str | None  # it is held to this as to a baseline
    earlier: list[str]  # the versions among which the baseline is yet to be chosen, oldest first
    measures: list[str]  # those that the baseline, the release and the topics that must pass are checked on
    max_drops: dict[str, float]  # by measure
    floors: dict[str, float]
    must_pass: list[tuple[str, float | None]]  # a topic, and the score to reach; None for the best there is
    allow_missing_text: bool
    default_measure: str | None  # the measure that assay chose, where the user named none
    beside: list[str]  # the others that it chose, on which the run must not fall from the baseline either

    @property
    def references(self) -> dict[str, str]:
        """The runs that it must not fall from, each with the name of its role."""
        references = {self.baseline: "baseline"} if self.baseline else {}
        if self.release:
            references.setdefault(self.release, "release")
        return references

    @property
    def all_measures(self) -> list[str]:
        return list(dict.fromkeys([*self.measures, *self.beside, *self.max_drops, *self.floors]))


def gate_rules(
    snapshot: Snapshot,
    run: str | None,
    measures: Sequence[str],
    *,
    baseline: str | None,
    release: str | None,
    max_drop: Limits,
    floor: Limits,
    must_pass: Topics,
    by: str | None,
    allow_missing_text: bool,
) -> GateRules:
    """Check the rules. With no `release` that is the study's pinned one, and with an empty name there is none."""
    is_newest = run is None
    run, baseline = run_named(snapshot, run), baseline and run_named(snapshot, baseline)
    release = (
        unchanged_release(snapshot.whole) if release is None else release and run_named(snapshot, release)
    )
    is_version = is_newest or bool(run in snapshot.versions and snapshot.versions[run].system)
    earlier = _earlier(snapshot, run, release) if baseline is None and is_version else []
    has_reference = bool(baseline or release or earlier)
    if not has_reference and max_drop is not None:
        raise AssayError("--max-drop is a fall from another run. Name that one with --baseline.")
    if not has_reference and floor in (None, {}) and not must_pass:
        raise AssayError(
            "A gate needs something to hold the run to. Give --baseline, --floor or --must-pass, or pin a release."
        )
    names = list(dict.fromkeys(find_measure(name, snapshot).name for name in measures))
    default_measure, beside = None, []
    if not names and (has_reference or must_pass or not isinstance(floor, Mapping)):
        first, *others = (measure.name for measure in deciding_measures(snapshot, by))
        names, beside = [first], others if has_reference else []
        default_measure = None if snapshot.headline else names[0]
    if len(names) > 1 and not isinstance(floor, Mapping | None):
        raise AssayError(f"A floor is for one measure. Say which, as in --floor {names[0]}={floor:g}.")
    max_drops, floors = _by_measure(snapshot, max_drop, names), _by_measure(snapshot, floor, names)
    if min(max_drops.values(), default=0) < 0:
        raise AssayError("--max-drop is the size of a fall. Give 0 or more, such as 0.05.")
    return GateRules(
        run,
        baseline or None,
        release if release and release != run else None,
        earlier,
        names,
        max_drops,
        floors,
        _topics(snapshot, must_pass),
        allow_missing_text,
        default_measure,
        beside,
    )


def _earlier(snapshot: Snapshot, run: str, release: str | None) -> list[str]:
    """Return the run's latest complete versions, from the release on."""
    versions, incomplete = [*earlier_versions(snapshot, run), run], incomplete_runs(snapshot)
    since = versions[versions.index(release) if release in versions else 0 : -1]
    return [version for version in since if version not in incomplete][-MOST_EARLIER:]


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
