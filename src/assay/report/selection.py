"""Which topics were chosen, and why."""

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
from assay.data.store.database import Database
from assay.records import Topic
from assay.report.results import Result
from assay.report.tables import TextTable
from assay.steps.benchmark.selection import KINDS, Decision
from assay.wording import counted


class Selection(Result):
    def __init__(self, decisions: Sequence[Decision], topics: Mapping[str, Topic], study: Path) -> None:
        self.decisions, self._study = decisions, study
        self.topics = [
            replace(topics[d.topic], facets=topics[d.topic].facets | {"kind": d.kind})
            for d in decisions
            if d.chosen
        ]
        checks = (
            ("closed_book", "a closed-book answer", "Name such a run with --closed-book."),
            ("one_passage", "one passage that covers all", "Run `assay eval STUDY --also presence`."),
        )
        self.notes = [
            f"Not checked for {what}: {counted(count, 'topic')}. {remedy}"
            for name, what, remedy in checks
            if (count := sum(getattr(decision, name) is None for decision in decisions))
        ]

    def export(self, path: PathLike, *, overwrite: bool = False) -> Path:
        """Write the chosen topics as CSV, as the track's TSV, or else as JSON Lines.

        A file that was edited since its export is replaced only with `overwrite`.
        """
        forms = {
            ".csv": [benchmark_table(self.topics)],
            ".tsv": [f"{topic.id}\t{' '.join(topic.question.split())}\n" for topic in self.topics],
        }
        lines = forms.get(Path(path).suffix.lower(), [json_line(topic_row(topic)) for topic in self.topics])
        with closing(Database(self._study)) as db:
            return write_export(db, Path(path), "".join(lines), overwrite=overwrite)

    def rows(self) -> list[dict[str, Any]]:
        return [decision._asdict() for decision in self.decisions]

    def tables(self) -> list[TextTable]:
        kinds = Counter(decision.kind for decision in self.decisions if decision.chosen)
        split = ", ".join(f"{kinds[kind]} {kind}" for kind in KINDS)
        title = f"Chose {kinds.total()} of {counted(len(self.decisions), 'topic')}: {split}."
        ordered = sorted(
            self.decisions, key=lambda decision: (not decision.chosen, KINDS.index(decision.kind))
        )
        rows = [
            [d.topic, shorten(d.question, 50, placeholder="…"), "chosen" if d.chosen else "dropped", d.reason]
            for d in ordered
        ]
        return [TextTable(["Topic", "Question", "Decision", "Why"], rows, self.notes, title)]
