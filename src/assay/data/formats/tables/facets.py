"""A table's columns that have no meaning of their own: facets, and what is kept with each answer."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain

from assay.data.formats.answers import Lookups
from assay.data.formats.column_names import (
    ANSWER,
    ANSWER_COLUMNS,
    CHECKS,
    COMMIT,
    CONTEXTS,
    REFERENCE,
    RUN,
    TIMESTAMP,
    TOPIC_COLUMNS,
    column_name,
)
from assay.data.formats.tables.columns import HOLDERS, Columns
from assay.data.formats.topic_index import ROW_ID
from assay.progress import log
from assay.wording import counted, some

# What tools record of a row, and of how it went. To slice by it would be to slice by the result.
_OUTCOME = re.compile(
    r"(?:.*_)?(?:success|passed|correct|error|score|rating|exact_match|hash)|(?:feedback|scores?|outputs?|usage)_.*"
    r"|status|grade|label|order|name|id|index|unnamed_0|filtered_resps"
)
_RIVALS = {*ANSWER, *CONTEXTS, *REFERENCE, *RUN}  # that lost to another column
OF_A_TOPIC = ("domain", "origin", "drafted_from")
_NAMES = chain(*TOPIC_COLUMNS.values(), *ANSWER_COLUMNS.values())
_MEANINGFUL = {*_NAMES, *OF_A_TOPIC, "draft", "facets"} - {"topic"}


def facets_in(columns: Columns, known: Lookups, ids: Sequence[str]) -> list[str]:
    """The other columns that say something of the question: those on which all its rows, and the study, agree."""
    facets, in_study = [], known.topics.topics
    for path in _other_paths(columns):
        given = [(id, others[path]) for id, others in zip(ids, columns.others, strict=True) if path in others]
        values = {(id, text.casefold()) for id, text in given}
        held = {id: in_study[id].facets.get(facet_name(path)) for id, _ in values if id in in_study}
        agreed = [old.casefold() == text for id, text in values if (old := held.get(id))]
        topics, kinds = ({pair[side] for pair in values} for side in (0, 1))
        is_each_rows_own = len(kinds) == len(given) > 5 and not agreed
        is_measured = any(re.fullmatch(r"-?\d*[.,]\d+(?:e-\d+)?", text) for text in kinds)
        name, is_shared = column_name(facet_name(path)), len(given) > len(topics)
        is_outcome = (
            path == ROW_ID or name in _RIVALS or (not is_shared and (is_measured or _OUTCOME.fullmatch(name)))
        )
        is_of_run = len(kinds) == 1 and (name in TIMESTAMP or names_a_version(name))
        if is_outcome or is_of_run or is_each_rows_own or 2 * sum(agreed) < len(agreed):
            continue
        if len(values) == len(topics):
            facets.append(path)
        elif len(values) - len(topics) <= len(topics) / 5 and not (is_measured or _OUTCOME.fullmatch(name)):
            firsts = dict(reversed(given))
            topic = next(id for id, text in given if text.casefold() != firsts[id].casefold())
            log.warning(
                f"{columns.file}: `{path}` is no facet, as rows of topic {topic} differ in it. Make them agree."
            )
    return facets


def names_a_version(name: str) -> bool:
    """Return whether a field of this name says which version of a system gave the answer."""
    return column_name(name) in ("model", *COMMIT) or column_name(name).endswith("version")


def _other_paths(columns: Columns) -> list[str]:
    return list(dict.fromkeys(path for others in columns.others for path in others))


def facet_name(path: str) -> str:
    return re.sub(
        r"^(?:metadata|additional_?metadata|facets|inputs|vars|doc)\.", "", path, flags=re.IGNORECASE
    )


def facet_columns(facets: Mapping[str, str]) -> dict[str, str]:
    """Under headings that `facet_name` reads back, and that cannot be taken for another column."""

    def heading(name: str) -> str:
        first_word = column_name(name).partition("_")[0]
        is_free = column_name(name) not in _MEANINGFUL and first_word not in HOLDERS
        return name if is_free and name[:1].isalnum() and "." not in name else f"facets.{name}"

    return {heading(name): value for name, value in facets.items()}


def tell_of_columns(columns: Columns, facets: Sequence[str], ids: Sequence[str]) -> None:
    """Contexts or keys under a name of their own would otherwise go unnoticed."""
    kept = [path for path in _other_paths(columns) if path not in (*facets, ROW_ID)]
    unread = [path for path in columns.unread if path not in kept]
    parts = [
        f"{', '.join(columns.taken())}." if columns.taken() else "",
        f"Facets: {some(map(facet_name, facets), 10)}." if facets else "",
        f"Kept with the answers: {some(kept, 10)}." if kept else "",
        f"Not read: {some(unread, 10)}." if unread else "",
    ]
    texts = [[others[path] for others in columns.others if path in others] for path in (*facets, *kept)]
    has_contexts = any(row.has("contexts", "references") for row in columns.rows)
    may_be_missed = {
        "ground_truth": "ground_truth" not in columns.chosen
        and any(2 * len(set(cells)) > len(set(ids)) for cells in texts),
        "contexts": not has_contexts
        and bool(unread or any(len(cell) > 70 for cells in texts for cell in cells)),
    }
    message = " ".join(filter(None, parts))
    if lacking := [meaning for meaning, is_possible in may_be_missed.items() if is_possible]:
        options = " or ".join(f"--column {meaning}=NAME" for meaning in lacking)
        log.warning(
            f"{columns.file}: {message} If one of these holds the {' or the '.join(lacking)}, give {options}."
        )
    elif message:
        log.info(f"{columns.file}: {message}")


def tell_of_topics(columns: Columns, *, has_references: bool) -> None:
    """Keys or questions under a name of their own would otherwise go unnoticed."""
    if columns.named or any("." in paths[0] for paths in columns.chosen.values()):
        log.info(f"{columns.file}: {', '.join(columns.taken())}.")
    others = [*_other_paths(columns), *columns.unread]
    if others and not has_references and columns.chosen.keys().isdisjoint(("expected_tools", *CHECKS)):
        nested = ". If the lists hold more questions, give --column rows=PATH" if columns.unread else ""
        (log.warning if columns.unread else log.info)(
            f"{columns.file}: {counted(len(columns.rows), 'question')} and no keys were found. If one of "
            f"{some(others, 10)} holds the keys, give --column ground_truth=NAME{nested}."
        )
