"""This module finds the runs that are production logs, and groups their topics. docs/traces.md gives the rules."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from assay.data.clusters import Clusters, clusters_of, logged_conversations
from assay.data.snapshot import Snapshot
from assay.errors import AssayError
from assay.wording import all_of, some


class Log(NamedTuple):
    requests: int  # in the study
    traffic: int  # about how many requests those were sampled from


class Logs(NamedTuple):
    runs: dict[str, Log]
    topics: set[str]  # those that only logs were asked
    clusters: Clusters  # of all the study's topics


def logs_of(snapshot: Snapshot) -> Logs:
    """Return the logs of the whole study, of which `snapshot` may be a part."""
    if Logs not in snapshot.whole.cache:
        snapshot.whole.cache[Logs] = _find_logs(snapshot.whole)
    logs: Logs = snapshot.whole.cache[Logs]
    return logs


def _find_logs(study: Snapshot) -> Logs:
    """Find the logs. Their requests are independent, so equal questions are a cluster only if runs share them."""
    weights, by_question = defaultdict(list), defaultdict(list)
    for answer in study.stored_answers.values():
        if answer.request:
            weights[answer.run].append(1 / answer.request.share)
    if not weights:
        return Logs({}, set(), study.clusters)
    for answer in study.stored_answers.values():
        by_question[study.published[answer.topic].repeats or answer.topic].append(answer)
    only_logged = (group for group in by_question.values() if all(answer.run in weights for answer in group))
    unshared = (group for group in by_question.values() if len({a.topic for a in group}) == len(group))
    own = {answer.topic: answer for group in unshared for answer in group if answer.run in weights}
    topics = {answer.topic for group in only_logged for answer in group} | own.keys()
    shared = clusters_of([topic for topic in study.published.values() if topic.id not in own])
    clusters = Clusters(
        shared.conversations | logged_conversations((study.published[t], a) for t, a in own.items()),
        {topic: first for topic, first in shared.copies.items() if topic not in topics},
    )
    return Logs({run: Log(len(each), round(sum(each))) for run, each in weights.items()}, topics, clusters)


def sample_notes(snapshot: Snapshot) -> list[str]:
    """Say which runs are samples of a log, and of how many requests."""
    sizes = [
        f"{run} is a sample of {log.requests:,} from about {log.traffic:,} requests"
        for run, log in sorted(logs_of(snapshot).runs.items())
        if run in snapshot.answering_runs and log.traffic > log.requests
    ]
    return [f"{some(sizes, 3)}. A sample's intervals are for its whole log."] if sizes else []


def check_paired(snapshot: Snapshot, runs: Sequence[str], remedy: str) -> None:
    """Raise an error if two runs are logs that share no topic, and so cannot be compared topic by topic."""
    one, other = ({topic for name, topic in snapshot.stored_answers if name == run} for run in runs)
    if set(runs) <= logs_of(snapshot).runs.keys() and one.isdisjoint(other):
        raise AssayError(f"{all_of(runs)} are logs of different questions, so no answers pair up. {remedy}")
