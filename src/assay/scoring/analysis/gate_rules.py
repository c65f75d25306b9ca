"""A gate's rules are validated here, before anything is scored."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from assay.data.releases import earlier_versions, incomplete_runs, run_named, unchanged_release
from assay.data.snapshot import Snapshot
from assay.errors import AssayError
from assay.scoring.measures import deciding_measures, find_measure
from assay.wording import argument, some

MAX_BASELINE_CANDIDATES = 30  # earlier versions, each of which takes a test

Limits = float | Mapping[str, float] | None
"""A limit is one number, or a number for each of several measures."""

Topics = str | Sequence[str] | Mapping[str, float | None]
"""Topics are given by id or by question, each optionally with the score that it must reach."""


class GateRules(NamedTuple):
    run: str
    baseline: str | None
    release: str | None  # the run is tested against this as against a baseline
    candidates: list[str]  # the versions from which the baseline is still to be chosen, oldest first
    measures: list[str]  # the baseline, the release and the required topics are checked on these
    secondary: list[str]  # further deciding measures, on which the run must not drop either
    default_measure: str | None  # the main measure, if assay chose it and not the user
    max_drops: dict[str, float]  # by measure
    floors: dict[str, float]  # by measure
    must_pass: list[tuple[str, float | None]]  # a topic and the score to reach, or None for the best score
    allow_missing_text: bool

    @property
    def roles(self) -> dict[str, str]:
        """Return the runs to test against, each with its role: "baseline" or "release"."""
        roles = {self.baseline: "baseline"} if self.baseline else {}
        if self.release:
            roles.setdefault(self.release, "release")
        return roles

    @property
    def tested_measures(self) -> list[str]:
        return list(dict.fromkeys([*self.measures, *self.secondary, *self.max_drops]))

    @property
    def all_measures(self) -> list[str]:
        return list(dict.fromkeys([*self.tested_measures, *self.floors]))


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
    """Validate the arguments of `Study.gate`. A `release` of None is the pinned release, and "" is no release."""
    is_newest = run is None
    run, baseline = run_named(snapshot, run), baseline and run_named(snapshot, baseline)
    release = release and run_named(snapshot, release)
    release = unchanged_release(snapshot.whole) if release is None else release
    is_version = is_newest or (run in snapshot.versions and snapshot.versions[run].system)
    candidates = _candidates(snapshot, run, release) if baseline is None and is_version else []
    has_baseline = bool(baseline or release or candidates)
    if not has_baseline and max_drop is not None:
        raise AssayError(f"{argument('max_drop')} needs a run to compare with. Give {argument('baseline')}.")
    if not has_baseline and floor in (None, {}) and not must_pass:
        choices = f"{argument('baseline')}, {argument('floor')} or {argument('must_pass')}"
        raise AssayError(
            f"A gate needs something to check the run against. Give {choices}, or pin a release."
        )
    names = list(dict.fromkeys(find_measure(name, snapshot).name for name in measures))
    default_measure, secondary = None, []
    if not names and (has_baseline or must_pass or not isinstance(floor, Mapping)):
        first, *others = (measure.name for measure in deciding_measures(snapshot, by))
        names, secondary = [first], others if has_baseline else []
        default_measure = None if snapshot.headline else first
    if len(names) > 1 and not isinstance(floor, Mapping | None):
        example = argument("floor", {names[0]: floor})
        raise AssayError(f"A floor is for one measure. Say which, as in {example}.")
    max_drops, floors = _by_measure(snapshot, max_drop, names), _by_measure(snapshot, floor, names)
    if min(max_drops.values(), default=0) < 0:
        raise AssayError(f"{argument('max_drop')} is the size of a drop. Give 0 or more, such as 0.05.")
    runs = run, baseline or None, release if release and release != run else None, candidates
    limits = max_drops, floors, _required_topics(snapshot, must_pass)
    return GateRules(*runs, names, secondary, default_measure, *limits, allow_missing_text)


def _candidates(snapshot: Snapshot, run: str, release: str | None) -> list[str]:
    """Return the latest complete versions before the run, going back no further than the release."""
    versions, incomplete = [*earlier_versions(snapshot, run), run], incomplete_runs(snapshot)
    since = versions[versions.index(release) if release in versions else 0 : -1]
    return [version for version in since if version not in incomplete][-MAX_BASELINE_CANDIDATES:]


def _by_measure(snapshot: Snapshot, limits: Limits, names: list[str]) -> dict[str, float]:
    if limits is None:
        return {}
    given = limits if isinstance(limits, Mapping) else dict.fromkeys(names, limits)
    return {find_measure(name, snapshot).name: _finite(name, limit) for name, limit in given.items()}


def _required_topics(snapshot: Snapshot, given: Topics) -> list[tuple[str, float | None]]:
    if not isinstance(given, Mapping):
        given = dict.fromkeys([given] if isinstance(given, str) else given)
    required, option = [], argument("must_pass")
    for name, score in given.items():
        topics = snapshot.topics_named(name)
        if not topics and score is None:  # the name may be TOPIC=SCORE
            topic, _, number = name.rpartition("=")
            topics = snapshot.topics_named(topic.strip())
            try:
                score = float(number) if topics else None
            except ValueError:
                raise AssayError(f"{option} {name!r}: the score is not a number. Give one.") from None
        if not topics:
            raise AssayError(
                f"{option}: the study has no topic {name!r}. "
                f"Give its question, or its id: {some(snapshot.topic_ids, 3)}. {snapshot.selection}".rstrip()
            )
        required += [(topic, None if score is None else _finite(name, score)) for topic in topics]
    return list(dict.fromkeys(required))


def _finite(name: str, limit: float) -> float:
    if not math.isfinite(limit):
        raise AssayError(f"The limit for {name} is {limit}. Give a number, such as 0.5.")
    return limit
