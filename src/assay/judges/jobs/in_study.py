"""Judge what a study is missing, and commit each batch as it arrives."""

from collections.abc import Collection
from typing import NamedTuple

from assay.data.snapshot import Snapshot
from assay.data.store.calls import add_call
from assay.data.store.labels import add_outcomes, find_source, label_at, label_rows, labels_from, use_source
from assay.judges import AnyJudge
from assay.judges.cascade import Cascade
from assay.judges.jobs.loop import Batch, Texts, judge_texts
from assay.records import Failure, ItemId, JudgeVersion, Label
from assay.rubrics import Rubric
from assay.wording import those_with_any


class Tally(NamedTuple):
    """What one job did with a rubric's items."""

    rubric: str
    judged: int
    kept: int  # needed no call: labelled before, the same in text as one that was, or empty
    failed: int
    no_text: int

    @property
    def items(self) -> int:
        return self.judged + self.kept + self.failed + self.no_text

    def __str__(self) -> str:
        rest = {"already labelled": self.kept, "failed": self.failed, "with no text to judge": self.no_text}
        return f"{self.rubric}: {self.judged:,} judged{those_with_any(rest)}"


class Ledger:
    """What one version of a judge has labelled under a rubric, and what it has yet to."""

    def __init__(self, snapshot: Snapshot, rubric: Rubric, source: JudgeVersion) -> None:
        self._snapshot, self._rubric, self._source = snapshot, rubric, source
        self.source_id = find_source(snapshot.db, source)
        self._sources = [] if self.source_id is None else [self.source_id]
        items = snapshot.items(rubric)
        waiting = {key: items.digests[key] for key in items.judgeable()}
        for row in label_rows(snapshot.db, self._sources):
            if waiting.get(row[:4]) == row[4]:
                del waiting[row[:4]]
        self._waiting: dict[str, list[ItemId]] = {}
        for key, digest in waiting.items():
            self._waiting.setdefault(digest, []).append(key)
        rows = label_rows(snapshot.db, self._sources) if waiting else ()
        self._earlier: dict[str, int] = {row[4]: row[5] for row in rows if row[4] in self._waiting}
        self.texts: Texts = {
            d: items[keys[0]].fields for d, keys in self._waiting.items() if d not in self._earlier
        }
        self._failures: dict[str, Label | Failure] = {}
        self._judged = self._failed = 0

    def outcomes(self) -> dict[str, Label | Failure]:
        """By digest, all of its labels, and what failed in this job."""
        source = find_source(self._snapshot.db, self._source)
        stored = labels_from(self._snapshot.db, [] if source is None else [source])
        return self._failures | {label.digest: label.label for label in stored}

    def items_with(self, digests: Collection[str]) -> int:
        return sum(len(self._waiting.get(digest, ())) for digest in digests)

    def save(self, batch: Batch) -> None:
        """Give each outcome to all the waiting items that have its text."""
        rows = [
            (key, d, outcome) for d, outcome in batch.outcomes.items() for key in self._waiting.pop(d, ())
        ]
        if not (rows or batch.call):
            return
        with self._snapshot.db.transaction():
            source = use_source(self._snapshot.db, self._source)
            call = add_call(self._snapshot.db, source, batch.call) if batch.call else None
            add_outcomes(self._snapshot.db, source, rows, call=call)
        self._failures |= {
            d: outcome for d, outcome in batch.outcomes.items() if isinstance(outcome, Failure)
        }
        failed = sum(isinstance(outcome, Failure) for *_, outcome in rows)
        self._failed += failed
        self._judged += sum(digest in self.texts for _, digest, _ in rows) - failed

    def finish(self) -> Tally:
        """Label the items whose text was judged before, and count."""
        self.save(
            Batch({digest: label_at(self._snapshot.db, row).label for digest, row in self._earlier.items()})
        )
        items = self._snapshot.items(self._rubric)
        if items:  # even with nothing to judge, this version becomes the newest
            use_source(self._snapshot.db, self._source)
        kept = len(items) - self._judged - self._failed - len(items.no_text) - self.items_with(self._waiting)
        return Tally(self._rubric.name, self._judged, kept, self._failed, len(items.no_text))


def ledger_of(snapshot: Snapshot, rubric: Rubric, judge: AnyJudge) -> Ledger:
    return Ledger(snapshot, rubric, JudgeVersion(judge.name, rubric.name, True, judge.settings(rubric)))


def judge_study(snapshot: Snapshot, rubric: Rubric, judge: AnyJudge) -> Tally:
    return _run(snapshot, rubric, judge).finish()


def _run(snapshot: Snapshot, rubric: Rubric, judge: AnyJudge, only: Collection[str] | None = None) -> Ledger:
    ledger = ledger_of(snapshot, rubric, judge)
    texts = {digest: fields for digest, fields in ledger.texts.items() if only is None or digest in only}
    if not isinstance(judge, Cascade):
        for batch in judge_texts(judge, rubric, texts):
            ledger.save(batch)
    elif texts:
        # Each stage keeps its labels under its own name too, so a larger share pays only for what it adds.
        local = _run(snapshot, rubric, judge.local).outcomes()
        unsure = judge.unsure(
            rubric, {digest: local[digest] for digest in snapshot.items(rubric).judgeable_digests()}
        )
        chat = _run(snapshot, rubric, judge.chat, unsure & texts.keys()).outcomes()
        ledger.save(Batch({digest: (chat if digest in unsure else local)[digest] for digest in texts}))
    return ledger
