"""Files that only benchmarks have: questions and keys line by line, errata, and targets for the facets."""

import math
import re
import tomllib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from assay.data.formats.column_names import TOPIC_COLUMNS, TOPIC_ID
from assay.data.formats.files import PathLike, lines, open_binary
from assay.data.formats.messages import message_rows
from assay.data.formats.published import errata_file
from assay.data.formats.readers import RowFile
from assay.data.formats.readers.data_frames import Input, split_input
from assay.data.formats.row import Row
from assay.data.formats.serializers import csv_of
from assay.data.formats.tables.facets import facet_columns
from assay.data.formats.topics_and_passages import expectation_columns, read_references
from assay.errors import AssayError, Place
from assay.records import Erratum, Targets, Topic
from assay.wording import counted

_ONE_OF_A_SET = re.compile(r"(.*)(questions|answers|meta)(\.txt|\.csv)", re.IGNORECASE)


def line_files(path: Path) -> list[Path]:
    """NAME_questions.txt, NAME_answers.txt and perhaps NAME_meta.csv, if `path` is one of such a set."""
    if not (named := _ONE_OF_A_SET.fullmatch(path.name)):
        return []
    beside = {file.name.lower(): file for file in path.parent.iterdir()}
    found = [beside.get(f"{named[1]}{end}".lower()) for end in ("questions.txt", "answers.txt", "meta.csv")]
    is_set = found[0] and found[1] and path in found and not RowFile(found[0]).has_tabs
    return list(filter(None, found)) if is_set else []


def line_rows(questions: Path, answers: Path, meta: Path | None = None) -> Iterator[Row]:
    """Line N of each file is topic N."""
    asked, keys = ("".join(lines(path)).rstrip().split("\n") for path in (questions, answers))
    about = (
        [row.written for row in RowFile(meta).rows()]
        if meta
        else [{"id": n} for n in range(1, len(asked) + 1)]
    )
    for path, count in ((answers, len(keys)), (meta, len(about))):
        if count != len(asked):
            raise AssayError(
                f"{path}: it has {counted(count, 'row')}, but {questions.name} has {len(asked):,}. "
                "Give each question one line in each file."
            )
    for number, (question, key, row) in enumerate(zip(asked, keys, about, strict=True), 1):
        yield Row(Place(str(questions), number), {**row, "question": question, "key": key})


def benchmark_table(topics: Sequence[Topic]) -> str:
    """As CSV. Where any question has several keys, each cell of keys is a JSON list."""
    has_lists = any(len(topic.references) > 1 for topic in topics)
    rows = [
        {"id": t.id, "question": t.question}
        | ({"references": t.references} if has_lists else {"key": "".join(t.references)})
        | facet_columns(t.facets)
        | {"domain": t.domain, "origin": t.origin, "history": message_rows(t.history)}
        | {"conversation_id": t.conversation, **expectation_columns(t), "drafted_from": t.sources}
        | {"answerable": {None: "", True: "yes", False: "no"}[t.answerable]}
        for t in topics
    ]
    return csv_of([{name: value for name, value in row.items() if value} for row in rows])


def read_errata(given: Input, topics: Collection[str]) -> tuple[str, list[Erratum]]:
    """The name that scores will give them by, and the corrections."""
    paths, tables = split_input(given, "errata")
    files = [errata_file(path) for path in paths]
    name = ", ".join(file.name for file in files) or "the rows given"
    errata: dict[str, Erratum] = {}
    for row in chain(*(RowFile(file).rows() for file in files), *(table.rows() for table in tables)):
        topic, names = row.id(TOPIC_ID), ("corrected_key", "correction", *TOPIC_COLUMNS["ground_truth"])
        if topic not in topics:
            raise row.error(f"this corrects topic {topic}, which the study does not have. Fix the id.")
        if topic in errata:
            raise row.error(f"topic {topic} is corrected twice. Remove one.")
        if not (keys := read_references(row, names)):
            raise row.error("there is no corrected `key`. Fill it in, or remove the row.")
        errata[topic] = Erratum(topic, keys, row.needed_text(["reason"]))
    if not errata:
        raise AssayError(f"There are no corrections in {name}. Give --errata none to use the published keys.")
    return name, list(errata.values())


def read_targets(path: PathLike | Mapping[str, Any]) -> Targets:
    if isinstance(path, Mapping):
        return checked_targets(path, "targets: ")
    try:
        with open_binary(Path(path)) as file:
            written = tomllib.loads(file.read().decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        place = Place(str(path), error.object.count(b"\n", 0, error.start) + 1)
        raise place.error("this line is not UTF-8, which TOML must be. Save the file as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise AssayError(f"{path}: {error}. docs/benchmarks.md shows the form.") from error
    return checked_targets(written, f"{path}: ")


def checked_targets(written: Mapping[str, Any], where: str = "") -> Targets:
    """A table of weights for each facet, and perhaps the `size` that the benchmark should reach."""
    facets = {name: weights for name, weights in written.items() if name != "size"}
    if type(size := written.get("size", 0)) is not int or size < 0:
        raise AssayError(f"{where}`size` is {size!r}. Give a number of questions.")
    for name, weights in facets.items():
        amounts = list(weights.values()) if isinstance(weights, dict) else []
        if not all(type(w) in (int, float) and 0 <= w < math.inf for w in amounts) or not any(amounts):
            raise AssayError(f"{where}`{name}` needs a share for each of its values, such as Easy = 30.")
        _check_distinct(weights, f"{where}`{name}` has the value")
    _check_distinct(facets, f"{where}There is the facet")
    shares = {
        name: {value: w / sum(weights.values()) for value, w in weights.items()}
        for name, weights in facets.items()
    }
    return Targets(shares, size)


def _check_distinct(names: Iterable[str], subject: str) -> None:
    counts = Counter(name.casefold() for name in names)
    if twice := next((name for name, count in counts.items() if count > 1), None):
        raise AssayError(f"{subject} `{twice}` twice, in different letter cases. Keep one.")
