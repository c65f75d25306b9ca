"""Import inputs and change a study's lasting settings, as one change that can be undone."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypedDict

from assay.data.formats.benchmark import read_errata, read_targets
from assay.data.formats.files import PathLike, files_in, listed_in
from assay.data.formats.inputs import Kind
from assay.data.formats.readers.data_frames import Input, split_input
from assay.data.formats.tables.cell_values import shared_checks
from assay.data.held_out import checked_hold_out, describe_held_out
from assay.data.imports.pending import ImportOptions
from assay.data.imports.reader import ImportReader
from assay.data.imports.writer import Added, store_import
from assay.data.snapshot import RELEVANCE, Snapshot
from assay.data.store.changes import Operation, recording
from assay.data.store.database import Database
from assay.data.store.tables import set_setting
from assay.errors import AssayError
from assay.progress import log
from assay.records import Topic, well_formed
from assay.scoring.measures import find_measure
from assay.steps.search.corpus import pull
from assay.wording import some


class StudySettings(TypedDict, total=False):
    """`Study.add` also takes these settings. The study keeps each one until it is given again.

    Attributes:
        depth: How many passages from the top of each ranking are pooled for judging.
        domain: The field of all topics, such as `"tax law"`.
        headline: The measure that ranks the runs, and that `compare` and `gate` use; `""` lets assay choose.
        errata: Rows of `id`, `key` and `reason` that correct reference answers. False removes the corrections.
        targets: The mix of questions that `audit` checks: a TOML file, or a dict of shares for each facet.
        unreliable: The ids, sites or URLs of unreliable sources: a list, or a file with one on each line.
        corpus: Shards that stay outside the study, from which pooled passages are copied in. Rows in memory
            cannot stay outside, and are added as passages.
        relevance_scale: 4 to grade passages from 0 to 4, as TREC RAG does since 2025; 3 for 0 to 3.
        hold_out: The questions to keep out of diffs and evidence: a share, `"FACET=VALUE"`, or 0 for none.
        checks: The checks that every answer must pass, such as `{"not_contains": ["As an AI"]}`.
    """

    depth: int | None
    domain: str | None
    headline: str | None
    errata: Input | Literal[False] | None
    targets: PathLike | Mapping[str, Any] | None
    unreliable: PathLike | Iterable[str] | None
    corpus: Input
    relevance_scale: int | None
    hold_out: float | str | None
    checks: Mapping[str, Any] | None


class SettingChanges:
    """Setting changes are the settings that one call gave, checked and in the form in which they are stored."""

    def __init__(self, given: StudySettings, snapshot: Snapshot) -> None:
        if unknown := sorted(given.keys() - StudySettings.__optional_keys__):
            raise TypeError(f"Study.add() got an unexpected keyword argument {unknown[0]!r}")
        self.values: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        if self.values.get("depth", 0) < 0:
            raise AssayError(f"The depth is {given['depth']}. Give 0 or more.")
        if self.values.get("relevance_scale", 3) not in RELEVANCE:
            raise AssayError(f"There is no relevance scale up to {given['relevance_scale']!r}. Give 3 or 4.")
        shards, self.passage_rows = split_input(self.values.pop("corpus", ()), "corpus")
        if files := files_in(shards):
            self.values["corpus"] = [str(file.resolve()) for file in files]
        readers: dict[str, Any] = {
            "headline": lambda name: name and find_measure(name, snapshot).name,
            "targets": lambda targets: targets and read_targets(targets),
            "unreliable": listed_in,
            "hold_out": checked_hold_out,
            "checks": shared_checks,
        }
        for name in filter(readers.get, self.values):
            self.values[name] = readers[name](self.values[name])

    def read_errata(self, topics: set[str]) -> None:
        """Read the errata, which can be checked only once the import's topics are known."""
        if "errata" in self.values:
            errata = self.values["errata"]
            self.values["errata"] = ("", []) if errata is False else read_errata(errata, topics)

    def store(self, db: Database) -> None:
        for name, value in self.values.items():
            set_setting(db, name, value)
        if headline := self.values.get("headline"):
            log.info(f"The headline is now {headline}.")
        if scale := self.values.get("relevance_scale"):
            log.info(f"Qrels and retrieval measures now use the labels of {RELEVANCE[scale]}.")


class Addition:
    """An addition reads and checks inputs and settings when it is made, and changes nothing until it is stored."""

    def __init__(
        self, snapshot: Snapshot, given: Mapping[Kind, Input], options: ImportOptions, settings: StudySettings
    ) -> None:
        self._settings = SettingChanges(settings, snapshot)
        changed = self._settings.values
        inputs = {kind: split_input(value, kind) for kind, value in given.items()}
        inputs["passages"].tables.extend(self._settings.passage_rows)
        # Qrels are read as labels on the new scale.
        snapshot.relevance_scale = changed.get("relevance_scale", snapshot.relevance_scale)
        self._pending = ImportReader(snapshot, options).read(inputs, changed.get("domain"))
        self._settings.read_errata({*snapshot.published, *self._pending.records[Topic]})
        names = [name for paths, tables in inputs.values() for name in (*paths, *(t.name for t in tables))]
        self._subject = well_formed(some(map(str, names or changed)))
        self.can_start_study = bool(names) or any(map(changed.get, ("corpus", "targets", "domain")))

    def store(self, db: Database) -> Added:
        with db.transaction(), recording(db, Operation("add", self._subject)) as operation:
            self._settings.store(db)
            added = store_import(db, self._pending)
            if self._settings.values.get("hold_out"):
                log.info(describe_held_out(Snapshot(db)))
            added["passages"] += pull(Snapshot(db))
            operation.outcome = str(added) if added.has_changes else "Changed settings."
        return added
