"""Make a retrieval run by BM25 or by fusing other runs, and optionally rerank it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from assay.data.formats.track.trec import best_first
from assay.data.snapshot import Snapshot
from assay.data.store.changes import Operation, recording
from assay.data.store.tables import PASSAGES, RANKINGS
from assay.data.versions import record_times
from assay.errors import AssayError, check_runs
from assay.models.workers import mapped
from assay.progress import log, progress
from assay.records import Ranking
from assay.steps.search.corpus import pull
from assay.text.follow_ups import as_query, with_last_question
from assay.wording import argument, call, counted, some

FUSION_K = 60  # the usual constant in reciprocal rank fusion

Hits = dict[str, dict[str, float]]  # by topic, then by passage, best first


class Searched(NamedTuple):
    run: str
    topics: int
    passages: int  # copied in from the corpus

    def __str__(self) -> str:
        copied = f", and copied in {counted(self.passages, 'passage')}" if self.passages else ""
        return f"{self.run}: ranked passages for {counted(self.topics, 'topic')}{copied}."


def search(
    snapshot: Snapshot, run: str, *, top: int, rerank: int, fuse: Sequence[str], drop_self: bool, index: Path
) -> Searched:
    if top < 1 or rerank < 0 or len(run.split()) != 1 or not run.isprintable():
        limits = f"1 or more for {argument('top')}, 0 or more for {argument('rerank')}"
        raise AssayError(f"Give {limits}, and one word as the run's name.")
    sought = top + 1 if drop_self else top
    hits = _fused(snapshot, fuse, sought) if fuse else _bm25(snapshot, index, sought)
    self_hits = sum(next(iter(found), None) == topic for topic, found in hits.items())
    if drop_self:
        hits = {t: best_first({p: s for p, s in found.items() if p != t}, top) for t, found in hits.items()}
    elif 2 * self_hits > len(hits):
        log.warning(
            f"For {counted(self_hits, 'topic')}, the first passage has the topic's own id. If the questions are "
            f"themselves in the corpus, as in some of BEIR's sets, give {argument('drop_self', True)}."
        )
    depth = max(snapshot.depth, rerank)
    copied = pull(snapshot, [id for found in hits.values() for id in list(found)[:depth]])
    if rerank:
        hits = _reranked(Snapshot(snapshot.db), hits, rerank)
    if empty := [topic for topic, found in hits.items() if not found]:
        log.warning(f"No passage shares a term with {some(empty)}.")
    rankings = [Ranking(run, t, tuple(found), tuple(found.values())) for t, found in hits.items() if found]
    searched = Searched(run, len(rankings), copied)
    with recording(snapshot.db, Operation("search", run, str(searched))):
        if replaced := sum(old is not None for old, _ in RANKINGS.put(snapshot.db, rankings)):
            log.warning(f"Replaced {counted(replaced, 'ranking')} of {run}.")
        record_times(snapshot.db, [] if run in snapshot.answering_runs else [run])
    return searched


def _bm25(snapshot: Snapshot, folder: Path, top: int) -> Hits:
    from assay.steps.search.index import index_of_passages, index_of_shards

    if not snapshot.topics or not (snapshot.corpus or PASSAGES.count(snapshot.db)):
        raise AssayError(f"A search needs topics, and passages or a corpus. Add them with {call('add')}.")
    if snapshot.corpus:
        index = index_of_shards(folder, snapshot.corpus)
    else:
        index = index_of_passages(folder, PASSAGES.all(snapshot.db))
    hits = {}
    with progress("Searching", len(snapshot.topics)) as advance:
        for topic in snapshot.topics.values():
            hits[topic.id] = index.search(as_query(topic.question, list(map(str, topic.history))), top)
            advance(1)
    return hits


def _fused(snapshot: Snapshot, runs: Sequence[str], top: int) -> Hits:
    """Fuse runs by reciprocal rank: a passage's score is the sum over runs of 1 / (60 + its rank)."""
    check_runs(runs, snapshot.ranking_runs, "rankings")
    sums: dict[str, Counter[str]] = defaultdict(Counter)
    for (run, topic), ranking in snapshot.rankings.items():
        if run in runs:
            sums[topic].update({id: 1 / (FUSION_K + n) for n, id in enumerate(ranking.passages, 1)})
    return {topic: best_first(scores, top) for topic, scores in sums.items()}


def _reranked(snapshot: Snapshot, hits: Hits, depth: int) -> Hits:
    """Rerank each topic's first `depth` passages. The others keep their order, below the reranked ones."""

    def task(topic: str) -> tuple[str, str, dict[str, str]]:
        passages = filter(None, map(snapshot.passage, list(hits[topic])[:depth]))
        question = with_last_question(snapshot.question(topic), list(map(str, snapshot.history(topic))))
        return topic, question, {p.id: f"{p.title} {p.text}".strip() for p in passages}

    reranked, topics = dict(hits), (topic for topic in hits if topic in snapshot.topics)
    with progress("Reranking", len(hits)) as advance:
        for (topic, _, _), scores in mapped(_score, map(task, topics)):
            lowest = min(scores.values(), default=0)
            rest = {name: lowest - rank for rank, name in enumerate(hits[topic], 1) if name not in scores}
            reranked[topic] = best_first(scores) | rest
            advance(1)
    return reranked


def _score(task: tuple[str, str, dict[str, str]]) -> dict[str, float]:
    from assay.models.local.reranker import relevance

    _, question, texts = task
    return dict(zip(texts, relevance([(question, text) for text in texts.values()]).tolist(), strict=True))
