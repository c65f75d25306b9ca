"""Judge what a study is missing, and commit each batch as it arrives."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from assay.data.snapshot import Snapshot
from assay.data.store.calls import add_call, largest_overrun, refusals
from assay.data.store.labels import (
    add_outcomes,
    current_sources,
    find_source,
    label_at,
    label_rows,
    labels_from,
    settings_of,
    use_source,
)
from assay.judges.cascade import chat_judge_of
from assay.judges.jobs.examples import load_examples
from assay.judges.jobs.loop import judge_texts
from assay.judges.lists import Texts
from assay.judges.protocol import Batch, Judge, Outcomes
from assay.progress import log
from assay.records import Failure, ItemId, JudgeVersion
from assay.rubrics import Rubric
from assay.text.redaction import redacted_settings
from assay.wording import nonzero_counts, some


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
        return f"{self.rubric}: {self.judged:,} judged{nonzero_counts(rest)}"


class Ledger:
    """What one version of a judge has labelled under a rubric, and what it has yet to."""

    def __init__(self, snapshot: Snapshot, rubric: Rubric, source: JudgeVersion) -> None:
        self._snapshot, self._rubric, self.version = snapshot, rubric, source
        self.source_id = find_source(snapshot.db, source)
        self._sources = [] if self.source_id is None else [self.source_id]
        items = snapshot.items(rubric)
        waiting: dict[Any, str] = {key: items.digests[key] for key in items.judgeable()}
        for topic, run, part, passage, digest, *_ in label_rows(snapshot.db, self._sources):
            held = waiting.get(ids := (topic, run, part, passage))
            if held == digest or held == rubric.padded(digest):
                del waiting[ids]
        self._waiting: dict[str, list[ItemId]] = {}
        for key, digest in waiting.items():
            self._waiting.setdefault(digest, []).append(key)
        rows = label_rows(snapshot.db, self._sources) if waiting else ()
        earlier = ((rubric.padded(digest), row) for *_, digest, row, _, _ in rows)
        self._earlier: dict[str, int] = {digest: row for digest, row in earlier if digest in self._waiting}
        self.texts: Texts = {
            d: items[keys[0]].fields for d, keys in self._waiting.items() if d not in self._earlier
        }
        self._first_failure: Failure | None = None
        self._judged = self._failed = 0

    def pending(self, only: Collection[str] | None) -> Texts:
        return {digest: fields for digest, fields in self.texts.items() if only is None or digest in only}

    def stored(self, only: Collection[str] | None) -> Outcomes:
        """The labels that it gave before this job, for these digests or for all items."""
        digests = self._snapshot.items(self._rubric).judgeable_digests() if only is None else set(only)
        if not (digests := digests - self.texts.keys()):
            return {}
        labels = {
            self._rubric.padded(old.digest): old.label
            for old in labels_from(self._snapshot.db, self._sources)
        }
        return {digest: labels[digest] for digest in digests}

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
            source = use_source(self._snapshot.db, self.version)
            call = add_call(self._snapshot.db, source, batch.call) if batch.call else None
            add_outcomes(self._snapshot.db, source, rows, call=call)
        failures = [outcome for *_, outcome in rows if isinstance(outcome, Failure)]
        self._first_failure = self._first_failure or next(iter(failures), None)
        self._failed += len(failures)
        self._judged += sum(digest in self.texts for _, digest, _ in rows) - len(failures)

    def warn_of_failures(self) -> None:
        if self._first_failure:
            log.warning(f"{self._rubric.name}: the first failure was this. {self._first_failure.message}")

    def finish(self) -> Tally:
        """Label the items whose text was judged before, and count."""
        self.save(
            Batch({digest: label_at(self._snapshot.db, row).label for digest, row in self._earlier.items()})
        )
        items = self._snapshot.items(self._rubric)
        if items:  # even with nothing to judge, this version becomes the newest
            use_source(self._snapshot.db, self.version)
        kept = len(items) - self._judged - self._failed - len(items.no_text) - self.items_with(self._waiting)
        return Tally(self._rubric.name, self._judged, kept, self._failed, len(items.no_text))


def version_of(judge: Judge, rubric: Rubric) -> JudgeVersion:
    return JudgeVersion(judge.name, rubric.name, True, redacted_settings(judge.settings(rubric)))


def ledger_of(snapshot: Snapshot, rubric: Rubric, judge: Judge) -> Ledger:
    """A chat judge gets its examples, and does without what its server has refused before."""
    if chat := chat_judge_of(judge):
        load_examples(snapshot, rubric, chat)
        chat.client.do_without(refusals(snapshot.db, chat.client.identity))
    ledger = Ledger(snapshot, rubric, version_of(judge, rubric))
    if chat and ledger.source_id:  # so that all of a version's labels are alike
        chat.client.do_without(settings_of(snapshot.db, ledger.source_id).get("refused", ()))
        chat.client.spending.expect_overrun(largest_overrun(snapshot.db, ledger.source_id))
    return ledger


def _warn_if_changed(snapshot: Snapshot, version: JudgeVersion) -> None:
    for earlier in current_sources(snapshot.db, version.rubric).values():
        if earlier.name == version.name:
            was, now = earlier.settings.get("uses", {}), version.settings.get("uses", {})
            names = some(name for name in now if name not in was or was[name] != now[name])
            where = f" (in {names})" if names else ""
            log.warning(
                f"{version.rubric}: {version.name} has changed{where} since it last judged, so it starts afresh."
            )


def judge_study(
    snapshot: Snapshot, rubric: Rubric, judge: Judge, only: Collection[str] | None = None
) -> Tally:
    """Judge the items that lack a label; or of those, `only` the ones with these digests."""
    ledger = ledger_of(snapshot, rubric, judge)
    wanted = ledger.pending(only)
    if ledger.texts and ledger.source_id is None:
        _warn_if_changed(snapshot, ledger.version)

    def ask(stage: Judge, only: Collection[str] | None) -> Iterator[Outcomes]:
        of_stage = ledger if stage is judge else ledger_of(snapshot, rubric, stage)
        yield of_stage.stored(only)
        for batch in judge_texts(stage, rubric, of_stage.pending(only)):
            of_stage.save(batch)
            yield batch.outcomes

    for outcomes in judge.route(rubric, wanted, ask) if wanted else ():
        ledger.save(Batch(outcomes))  # it passes over what it has saved already
    ledger.warn_of_failures()
    return ledger.finish()
