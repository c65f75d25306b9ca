"""Which runs are production logs, and what follows from that for their topics. docs/logs.md has the rules."""

from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from assay.data.clusters import Clusters, clusters_of, logged_conversations
from assay.data.snapshot import Snapshot
from assay.errors import AssayError
from assay.records import Answer
from assay.wording import all_of, some


class Log(NamedTuple):
    requests: int  # in the study
    traffic: int  # about how many requests those were drawn from


class Logs(NamedTuple):
    runs: dict[str, Log]
    topics: set[str]  # those that only logs were asked
    clusters: Clusters  # of all the study's topics


_KNOWN: WeakKeyDictionary[Snapshot, Logs] = WeakKeyDictionary()


def logs_of(snapshot: Snapshot) -> Logs:
    """Return the logs of the whole study, of which `snapshot` may be a part."""
    if snapshot.whole not in _KNOWN:
        _KNOWN[snapshot.whole] = _logs_of(snapshot.whole)
    return _KNOWN[snapshot.whole]


def sample_notes(snapshot: Snapshot) -> list[str]:
    """Say which runs are samples of a log, and of how many requests."""
    logs, shown = logs_of(snapshot).runs, snapshot.answering_runs
    sizes = [
        f"{run} is a sample of {log.requests:,} from about {log.traffic:,} requests"
        for run, log in sorted(logs.items())
        if run in shown and log.traffic > log.requests
    ]
    return [f"{some(sizes, 3)}. A sample's intervals are for its whole log."] if sizes else []


def check_paired(snapshot: Snapshot, runs: Sequence[str], remedy: str) -> None:
    """Refuse two logs that share no topic, for a command that goes topic by topic."""
    one, other = ({topic for name, topic in snapshot.stored_answers if name == run} for run in runs)
    if set(runs) <= logs_of(snapshot).runs.keys() and one.isdisjoint(other):
        raise AssayError(f"{all_of(runs)} are logs of different questions, so no answers pair up. {remedy}")


def _logs_of(snapshot: Snapshot) -> Logs:
    """Requests are independent draws from the traffic, so equal questions are a cluster only if runs share them."""
    weights: dict[str, list[float]] = {}
    for answer in snapshot.stored_answers.values():
        if answer.request:
            weights.setdefault(answer.run, []).append(1 / answer.request.share)
    if not weights:
        return Logs({}, set(), snapshot.clusters)
    by_question: dict[str, list[Answer]] = {}
    for answer in snapshot.stored_answers.values():
        by_question.setdefault(snapshot.published[answer.topic].repeats or answer.topic, []).append(answer)
    logged = [answers for answers in by_question.values() if all(one.run in weights for one in answers)]
    topics = {answer.topic for answers in logged for answer in answers}
    unshared = (group for group in by_question.values() if len({one.topic for one in group}) == len(group))
    own = {answer.topic: answer for answers in unshared for answer in answers if answer.run in weights}
    topics |= own.keys()
    shared = clusters_of([topic for topic in snapshot.published.values() if topic.id not in own])
    clusters = Clusters(
        shared.conversations | logged_conversations((snapshot.published[t], a) for t, a in own.items()),
        {topic: first for topic, first in shared.copies.items() if topic not in topics},
    )
    return Logs({run: Log(len(each), round(sum(each))) for run, each in weights.items()}, topics, clusters)
