"""A pending import holds the records that have been read but not yet stored."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from assay.data.snapshot import IMPORTED, PEOPLE
from assay.data.store.spool import Spool
from assay.data.store.tables import TEXT_TABLES
from assay.errors import AssayError, Place, check_run_name
from assay.records import Answer, Cell, JudgeVersion, Ranking
from assay.wording import argument


class ImportOptions(NamedTuple):
    """Import options say how to read the inputs. They are the arguments of `Study.add` with the same names."""

    by: str | None
    model: bool
    post_edited: bool
    run: str | None
    columns: Mapping[str, str]
    sample: float | None
    replace: bool | Literal["topics"]

    @property
    def replace_runs(self) -> bool:
        return bool(self.replace) and self.replace != "topics"

    def check(self) -> None:
        if self.model and (self.post_edited or self.by in (None, PEOPLE)):
            raise AssayError(
                f"{argument('model')} needs the model's name in {argument('by')}, "
                f"and cannot be combined with {argument('post_edited')}."
            )
        if self.run is not None:
            check_run_name(self.run)

    def source(self, rubric: str) -> JudgeVersion:
        """Return the person or model to whom the imported labels and nugget lists are credited."""
        return JudgeVersion(self.by or PEOPLE, rubric, self.model, IMPORTED if self.model else {})


class PendingImport:
    def __init__(self, options: ImportOptions) -> None:
        self.options = options
        # These three are keyed by the type of record, and then by the record's ids.
        self.records: dict[type, dict[Any, Any]] = defaultdict(dict)
        self.places: dict[type, dict[Any, Place]] = defaultdict(dict)  # where each record was first read
        self.implied: dict[type, dict[str, Any]] = defaultdict(dict)  # the records that files only quote
        self.spool = Spool()  # for the records from traces, which may not fit in memory
        self.files: list[Path] = []
        self.track_runs: set[str] = set()  # the runs whose answers came in a TREC format
        self.filled_queues: set[int] = set()  # the queues whose sheets were read
        self.log_runs: set[str] = set()  # the runs that were read from production logs
        self.all_log_runs: set[str] = set()  # the same, with those from earlier imports

    def cells(self, kind: type[Answer | Ranking]) -> set[Cell]:
        """Return the run and topic of each answer or ranking, including those in the spool."""
        return {*self.records[kind], *TEXT_TABLES[kind].all_ids(self.spool.db)}

    def runs(self) -> set[str]:
        return {run for run, _ in self.cells(Answer) | self.cells(Ranking)}
