"""Reads benchmarks' own files: questions and reference answers line by line, errata, and targets for facets."""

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
from assay.wording import argument, counted

_LINE_FILE = re.compile(r"(.*)(questions|answers|meta)(\.txt|\.csv)", re.IGNORECASE)


def line_files(path: Path) -> list[Path]:
    """Return NAME_questions.txt, NAME_answers.txt and any NAME_meta.csv, if `path` is one file of such a set."""
    named = _LINE_FILE.fullmatch(path.name)
    if not named:
        return []
    beside = {file.name.lower(): file for file in path.parent.iterdir()}
    found = [beside.get(f"{named[1]}{end}".lower()) for end in ("questions.txt", "answers.txt", "meta.csv")]
    is_set = found[0] and found[1] and path in found and not RowFile(found[0]).has_tabs
    return list(filter(None, found)) if is_set else []


def line_rows(questions: Path, answers: Path, meta: Path | None = None) -> Iterator[Row]:
    """Yield a row for each topic, whose fields are on the same line of each file."""
    asked, references = ("".join(lines(path)).rstrip().split("\n") for path in (questions, answers))
    about = (
        [row.written for row in RowFile(meta).rows()] if meta else [{"id": n + 1} for n in range(len(asked))]
    )
    for path, count in ((answers, len(references)), (meta, len(about))):
        if count != len(asked):
            raise AssayError(
                f"{path}: it has {counted(count, 'row')}, but {questions.name} has {len(asked):,}. "
                "Give each question one line in each file."
            )
    for number, (question, reference, row) in enumerate(zip(asked, references, about, strict=True), 1):
        yield Row(Place(str(questions), number), {**row, "question": question, "key": reference})


def benchmark_table(topics: Sequence[Topic]) -> str:
    """Return topics as CSV. If any has several reference answers, that column holds JSON lists."""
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
    """Return a name for the errata, which is shown beside scores, and the corrections themselves."""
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
        references = read_references(row, names)
        if not references:
            raise row.error("`key` has no corrected reference answer. Fill it in, or remove the row.")
        errata[topic] = Erratum(topic, references, row.needed_text(["reason"]))
    if not errata:
        raise AssayError(
            f"There are no corrections in {name}. Give {argument('errata', 'none')} to apply no errata."
        )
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
    """Read a table of weights for each facet, and the optional `size` that the benchmark should reach."""
    facets = dict(written)
    size = facets.pop("size", 0)
    if type(size) is not int or size < 0:
        raise AssayError(f"{where}`size` is {size!r}. Give a number of questions.")
    _check_distinct(facets, f"{where}There is the facet")
    shares = {}
    for name, weights in facets.items():
        amounts = list(weights.values()) if isinstance(weights, dict) else []
        if not all(type(w) in (int, float) and 0 <= w < math.inf for w in amounts) or not any(amounts):
            raise AssayError(f"{where}`{name}` needs a share for each of its values, such as Easy = 30.")
        _check_distinct(weights, f"{where}`{name}` has the value")
        shares[name] = {value: weight / sum(amounts) for value, weight in weights.items()}
    return Targets(shares, size)


def _check_distinct(names: Iterable[str], subject: str) -> None:
    for name, count in Counter(map(str.casefold, names)).items():
        if count > 1:
            raise AssayError(f"{subject} `{name}` twice, in different letter cases. Keep one.")
