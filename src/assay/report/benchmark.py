"""These results serve a benchmark's author: the audit of its questions, and the selection of topics."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from textwrap import shorten
from typing import Any

from msgspec.structs import replace

from assay.data.exported_files import write_export
from assay.data.formats.benchmark import benchmark_table
from assay.data.formats.files import PathLike
from assay.data.formats.serializers import json_line
from assay.data.formats.topics_and_passages import topic_row
from assay.data.parts import MAX_FACET_VALUES
from assay.data.snapshot import Snapshot
from assay.data.store.database import Database
from assay.errors import AssayError
from assay.records import Targets, Topic, normalized_facet
from assay.report.results import Result
from assay.report.tables import TextTable
from assay.steps.benchmark.audit import audit
from assay.steps.benchmark.balance import balance
from assay.steps.benchmark.selection import KINDS, Decision
from assay.wording import argument, call, counted, some


class Audit(Result):
    """`balance` has a row for each value of each facet, and `faults` a row for each warning."""

    def __init__(self, snapshot: Snapshot, targets: Targets) -> None:
        topics = list(snapshot.topics.values())
        if not topics:
            raise AssayError(f"There are no questions to audit. Add them with {call('add', topics='FILE')}.")
        answers: dict[str, dict[str, str]] = {}
        for (run, topic), answer in snapshot.answers.items():
            answers.setdefault(topic, {})[run] = answer.text
        self.balance, self.faults = balance(topics, targets), audit(topics, answers)
        self.summary = f"The balance of {counted(len(topics), 'question')}"
        self.notes = notes = list(snapshot.errata_notes)
        if not targets.shares:
            notes.append(f"Give {argument('targets')} to see what is still needed.")
        listed = {normalized_facet(share.facet) for share in self.balance}
        facets = dict.fromkeys(name for topic in topics for name in topic.facets)
        if left_out := some(name for name in facets if normalized_facet(name) not in listed):
            notes.append(f"Not listed, for having over {MAX_FACET_VALUES} values and no target: {left_out}.")

    def rows(self) -> list[dict[str, Any]]:
        warnings = [{"kind": f.kind, "topics": " ".join(f.topics), "detail": f.detail} for f in self.faults]
        return [*({"kind": "balance"} | share._asdict() for share in self.balance), *warnings]

    def tables(self) -> list[TextTable]:
        columns = 6 if any(share.target is not None for share in self.balance) else 4
        header, shares = ["Facet", "Value", "Questions", "Share", "Target", "Needed"][:columns], []
        for one in self.balance:
            target = "" if one.target is None else f"{one.target:.0%}"
            goal = target, f"{one.needed} more" if one.needed else ""
            shares.append([one.facet, one.value, str(one.questions), f"{one.share:.0%}", *goal][:columns])
        warnings = [[", ".join(fault.topics), fault.kind, fault.detail] for fault in self.faults]
        return [
            TextTable(header, shares, self.notes, self.summary),
            TextTable(["Topics", "Warning", "Detail"], warnings, (), counted(len(warnings), "warning")),
        ]


class Selection(Result):
    """`topics` has the chosen topics, and `decisions` says why each topic was chosen or dropped."""

    def __init__(self, decisions: Sequence[Decision], topics: Mapping[str, Topic], study: Path) -> None:
        self.decisions = self._records = decisions
        self._study, chosen = study, [decision for decision in decisions if decision.chosen]
        with_kinds = ((topics[decision.topic], {"kind": decision.kind}) for decision in chosen)
        self.topics = [replace(topic, facets=topic.facets | kind) for topic, kind in with_kinds]
        kinds = Counter(decision.kind for decision in chosen)
        split = ", ".join(f"{kinds[kind]} {kind}" for kind in KINDS)
        self.summary = f"Chose {len(chosen)} of {counted(len(decisions), 'topic')}: {split}."
        self.notes = notes = []
        if count := sum(decision.closed_book is None for decision in decisions):
            remedy = f"Name such a run with {argument('closed_book')}."
            notes.append(f"Not checked for a closed-book answer: {counted(count, 'topic')}. {remedy}")
        if count := sum(decision.one_passage is None for decision in decisions):
            remedy = f"Run {call('evaluate', also='presence')}."
            notes.append(f"Not checked for one passage that covers all: {counted(count, 'topic')}. {remedy}")

    def export(self, path: PathLike, *, overwrite: bool = False) -> Path:
        """Write the chosen topics as CSV, as the track's TSV, or else as JSON Lines.

        A file that was edited since its export is replaced only with `overwrite`.
        """
        match Path(path).suffix.lower():
            case ".csv":
                content = benchmark_table(self.topics)
            case ".tsv":
                content = "".join(f"{t.id}\t{' '.join(t.question.split())}\n" for t in self.topics)
            case _:
                content = "".join(json_line(topic_row(topic)) for topic in self.topics)
        with closing(Database(self._study)) as db:
            return write_export(db, Path(path), content, overwrite=overwrite)

    def tables(self) -> list[TextTable]:
        rows = [
            [d.topic, shorten(d.question, 50, placeholder="…"), "chosen" if d.chosen else "dropped", d.reason]
            for d in sorted(
                self.decisions, key=lambda decision: (not decision.chosen, KINDS.index(decision.kind))
            )
        ]
        return [TextTable(["Topic", "Question", "Decision", "Why"], rows, self.notes, self.summary)]
