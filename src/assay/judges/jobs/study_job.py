"""Judge a study's unlabelled items, and commit each batch as it arrives."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from assay.data.snapshot import Snapshot
from assay.data.store import calls, labels
from assay.judges.cascade import chat_judge_of
from assay.judges.fingerprint import changed_names
from assay.judges.jobs.examples import load_examples
from assay.judges.jobs.loop import judge_texts
from assay.judges.protocol import Batch, Judge, Outcomes, Texts
from assay.progress import log
from assay.records import Failure, ItemId, JudgeVersion
from assay.rubrics import Rubric
from assay.text.redaction import redacted_settings
from assay.wording import nonzero_counts


class Tally(NamedTuple):
    """A tally counts what one job did with a rubric's items."""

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
        return f"{self.rubric}: {self.judged:,} judged{nonzero_counts(rest)}"


class Ledger:
    """A ledger tracks which of a rubric's items one version of a judge has yet to label, and saves its labels."""

    def __init__(self, snapshot: Snapshot, rubric: Rubric, source: JudgeVersion) -> None:
        self._db, self._items = snapshot.db, snapshot.items(rubric)
        self._rubric, self.version = rubric, source
        self.source_id = labels.find_source(snapshot.db, source)
        self._sources = [] if self.source_id is None else [self.source_id]
        waiting: dict[Any, str] = {key: self._items.digests[key] for key in self._items.judgeable()}
        for topic, run, part, passage, digest, *_ in labels.label_rows(snapshot.db, self._sources):
            ids = topic, run, part, passage
            if waiting.get(ids) == digest or waiting.get(ids) == rubric.padded(digest):
                del waiting[ids]
        self._waiting: dict[str, list[ItemId]] = {}  # the unlabelled items, by digest
        for key, digest in waiting.items():
            self._waiting.setdefault(digest, []).append(key)
        # An unlabelled item needs no call if another item with the same text has a label.
        rows = labels.label_rows(snapshot.db, self._sources) if waiting else ()
        earlier = ((rubric.padded(digest), row) for *_, digest, row, _, _ in rows)
        self._earlier: dict[str, int] = {digest: row for digest, row in earlier if digest in self._waiting}
        new = (digest for digest in self._waiting if digest not in self._earlier)
        self.texts: Texts = {digest: self._items[self._waiting[digest][0]].fields for digest in new}
        self._first_failure: Failure | None = None
        self._judged = self._failed = 0

    def pending(self, only: Collection[str] | None) -> Texts:
        return {digest: fields for digest, fields in self.texts.items() if only is None or digest in only}

    def stored(self, only: Collection[str] | None) -> Outcomes:
        """Return the labels from earlier jobs for these digests, or for all items if `only` is None."""
        digests = (self._items.judgeable_digests() if only is None else set(only)) - self.texts.keys()
        stored = labels.labels_from(self._db, self._sources) if digests else ()
        by_digest = {self._rubric.padded(each.digest): each.label for each in stored}
        return {digest: by_digest[digest] for digest in digests}

    def items_with(self, digests: Collection[str]) -> int:
        return sum(len(self._waiting.get(digest, ())) for digest in digests)

    def save(self, batch: Batch) -> None:
        """Give each outcome to all the waiting items that have its text."""
        outcomes = batch.outcomes.items()
        rows = [(key, d, outcome) for d, outcome in outcomes for key in self._waiting.pop(d, ())]
        if not (rows or batch.call):
            return
        with self._db.transaction():
            source = labels.use_source(self._db, self.version)
            call = calls.add_call(self._db, source, batch.call) if batch.call else None
            labels.add_outcomes(self._db, source, rows, call=call)
        failures = [outcome for *_, outcome in rows if isinstance(outcome, Failure)]
        self._first_failure = self._first_failure or next(iter(failures), None)
        self._failed += len(failures)
        self._judged += sum(digest in self.texts for _, digest, _ in rows) - len(failures)

    def warn_of_failures(self) -> None:
        if self._first_failure:
            log.warning(f"{self._rubric.name}: some items failed. The first: {self._first_failure.message}")

    def finish(self) -> Tally:
        """Copy labels to the items whose text was judged before, and return the job's tally."""
        items = self._items
        self.save(Batch({d: labels.label_at(self._db, row).label for d, row in self._earlier.items()}))
        if items:  # even with nothing to judge, this version becomes the newest
            labels.use_source(self._db, self.version)
        kept = len(items) - self._judged - self._failed - len(items.no_text) - self.items_with(self._waiting)
        return Tally(self._rubric.name, self._judged, kept, self._failed, len(items.no_text))


def version_of(judge: Judge, rubric: Rubric) -> JudgeVersion:
    return JudgeVersion(judge.name, rubric.name, True, redacted_settings(judge.settings(rubric)))


def ledger_of(snapshot: Snapshot, rubric: Rubric, judge: Judge) -> Ledger:
    """Open a judge's ledger. A chat judge first gets its examples, and drops what its server has refused before."""
    if chat := chat_judge_of(judge):
        load_examples(snapshot, rubric, chat)
        chat.client.do_without(calls.refusals(snapshot.db, chat.client.identity))
    ledger = Ledger(snapshot, rubric, version_of(judge, rubric))
    if chat and ledger.source_id:  # so that all of a version's labels are alike
        chat.client.do_without(labels.settings_of(snapshot.db, ledger.source_id).get("refused", ()))
        chat.client.spending.expect_overrun(calls.largest_overrun(snapshot.db, ledger.source_id))
    return ledger


def judge_study(
    snapshot: Snapshot, rubric: Rubric, judge: Judge, only: Collection[str] | None = None
) -> Tally:
    """Judge the items that lack a label. `only` limits the job to the items with those digests."""
    ledger = ledger_of(snapshot, rubric, judge)
    wanted = ledger.pending(only)
    if ledger.texts and ledger.source_id is None:
        for earlier in labels.current_sources(snapshot.db, rubric.name).values():
            if earlier.name == judge.name:
                where = changed_names(earlier.settings, ledger.version.settings)
                log.warning(f"{rubric.name}: {judge.name} has changed{where}, so it judges everything again.")

    def ask(stage: Judge, only: Collection[str] | None) -> Iterator[Outcomes]:
        stage_ledger = ledger if stage is judge else ledger_of(snapshot, rubric, stage)
        yield stage_ledger.stored(only)
        for batch in judge_texts(stage, rubric, stage_ledger.pending(only)):
            stage_ledger.save(batch)
            yield batch.outcomes

    for outcomes in judge.route(rubric, wanted, ask) if wanted else ():
        ledger.save(Batch(outcomes))  # it skips what it has saved already
    ledger.warn_of_failures()
    return ledger.finish()
