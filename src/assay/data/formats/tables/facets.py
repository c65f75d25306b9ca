"""Decides which of a table's remaining columns are facets of the topics, and which are kept with the answers."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain

from assay.data.formats import column_names as names
from assay.data.formats.column_names import column_argument, column_name
from assay.data.formats.tables.columns import CONTAINERS, Columns
from assay.data.formats.topic_index import ROW_ID
from assay.progress import log
from assay.records import Topic
from assay.wording import counted, some

TOPIC_FIELDS = ("domain", "origin", "drafted_from")

# Tools record these about a row and its result. To slice by one of them would be to slice by the outcome.
_OUTCOME = re.compile(
    r"(?:.*_)?(?:success|passed|correct|error|score|rating|exact_match|hash)|(?:feedback|scores?|outputs?|usage)_.*"
    r"|status|grade|label|order|name|id|index|unnamed_0|filtered_resps"
)
_DECIMAL = re.compile(r"-?\d*[.,]\d+(?:e-\d+)?")
_FACET_PREFIX = re.compile(r"^(?:metadata|additional_?metadata|facets|inputs|vars|doc)\.", re.IGNORECASE)
_NEVER_FACETS = {*names.ANSWER, *names.CONTEXTS, *names.REFERENCE, *names.RUN}
_USUAL_NAMES = chain(*names.TOPIC_COLUMNS.values(), *names.ANSWER_COLUMNS.values())
_RESERVED = {*_USUAL_NAMES, *TOPIC_FIELDS, "draft", "facets"} - {"topic"}


def find_facets(columns: Columns, topics: Mapping[str, Topic], ids: Sequence[str]) -> dict[str, str]:
    """Return the facet's name for each other column that describes the question, and tell the user what was found.

    `ids` has each row's topic, and `topics` are those in the study.
    """
    others = {path: cells for path, cells in columns.other_columns().items() if path != ROW_ID}
    facets = {
        path: facet_name(path)
        for path, cells in others.items()
        if _is_facet(columns, path, [(ids[at], text.casefold()) for at, text in cells.items()], topics)
    }
    _report_columns(columns, others, facets, len(set(ids)))
    return facets


def _is_facet(columns: Columns, path: str, cells: list[tuple[str, str]], topics: Mapping[str, Topic]) -> bool:
    """Return whether all rows of each topic agree in a column, and most agree with the study."""
    facet, distinct = facet_name(path), set(cells)
    name, by_topic, values = column_name(facet), dict(reversed(cells)), {text for _, text in distinct}
    stored = ((topics[id].facets.get(facet), text) for id, text in distinct if id in topics)
    agreements = [old.casefold() == text for old, text in stored if old]
    is_unique = len(values) == len(cells) > 5 and not agreements
    describes_run = len(values) == 1 and (name in names.TIMESTAMP or names_a_version(name))
    if name in _NEVER_FACETS or describes_run or is_unique or 2 * sum(agreements) < len(agreements):
        return False
    is_outcome = bool(_OUTCOME.fullmatch(name)) or any(map(_DECIMAL.fullmatch, values))
    conflicts = len(distinct) - len(by_topic)
    if 0 < conflicts <= len(by_topic) / 5 and not is_outcome:
        topic = next(id for id, text in cells if text != by_topic[id])
        log.warning(
            f"{columns.file}: `{path}` is not a facet, as rows of topic {topic} differ in it. Make them agree."
        )
    # What looks like an outcome is a facet only if several runs agree on it.
    return not conflicts and (not is_outcome or len(cells) > len(by_topic))


def _report_columns(
    columns: Columns, others: Mapping[str, dict[int, str]], facets: Mapping[str, str], topic_count: int
) -> None:
    """Say how the columns were read, since contexts or reference answers under an unusual name would be missed."""
    kept, unread = [path for path in others if path not in facets], columns.unread()
    lists = {"Facets": [*facets.values()], "Kept with the answers": kept, "Not read": unread}
    parts = [columns.describe(), *(f"{title}: {some(paths, 10)}" for title, paths in lists.items() if paths)]
    message = " ".join(f"{part}." for part in parts if part)
    texts = [set(cells.values()) for cells in others.values()]
    missing = {}
    if "ground_truth" not in columns.chosen and any(2 * len(cells) > topic_count for cells in texts):
        missing["reference answers"] = column_argument("ground_truth")
    has_contexts = any(row.has("contexts", "references") for row in columns.rows)
    if not has_contexts and (unread or any(len(text) > 70 for text in chain(*texts))):
        missing["contexts"] = column_argument("contexts")
    if missing:
        log.warning(
            f"{columns.file}: {message} If one of these holds the {' or the '.join(missing)}, "
            f"give {' or '.join(missing.values())}."
        )
    elif message:
        log.info(f"{columns.file}: {message}")


def report_topic_columns(columns: Columns, *, has_references: bool) -> None:
    """Say how a table of topics was read, since reference answers under an unusual name would be missed."""
    if columns.named or any("." in path for path in columns.chosen.values()):
        log.info(f"{columns.file}: {columns.describe()}.")
    if has_references or columns.chosen.keys() & {"expected_tools", *names.CHECKS}:
        return
    unread = columns.unread()
    if others := [*columns.other_columns(), *unread]:
        nested = f" If the lists hold questions, give {column_argument('rows', 'PATH')}." if unread else ""
        (log.warning if unread else log.info)(
            f"{columns.file}: {counted(len(columns.rows), 'question')} and no reference answers were found. If one "
            f"of {some(others, 10)} holds them, give {column_argument('ground_truth')}.{nested}"
        )


def names_a_version(name: str) -> bool:
    """Return whether a field of this name says which version of a system gave the answer."""
    return column_name(name) in ("model", *names.COMMIT) or column_name(name).endswith("version")


def facet_name(path: str) -> str:
    return _FACET_PREFIX.sub("", path)


def facet_columns(facets: Mapping[str, str]) -> dict[str, str]:
    """Return facets under headings that `facet_name` reads back, and that cannot be mistaken for other columns."""

    def heading(name: str) -> str:
        is_reserved = column_name(name) in _RESERVED or column_name(name).partition("_")[0] in CONTAINERS
        return f"facets.{name}" if is_reserved or "." in name or not name[:1].isalnum() else name

    return {heading(name): value for name, value in facets.items()}
