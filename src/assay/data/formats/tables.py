"""Tables with a row for each question, or for each question and system."""

import re
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from assay.data.formats.answers import Known, read_answer
from assay.data.formats.columns import OF_ANSWERS, OF_TOPICS, Columns
from assay.data.formats.printed import is_broken_list, value_in
from assay.data.formats.row import ANSWER, CONTEXTS, KEY, RUN, Row, column_name
from assay.data.formats.topic_index import ROW_ID, Asked
from assay.data.formats.topics_and_passages import read_answerable, read_keys
from assay.data.formats.turns import Turn, read_turns
from assay.data.formats.usage import read_usage
from assay.data.formats.workbooks import SHEET
from assay.errors import Place
from assay.progress import log
from assay.records import Answer, Implied, Passage, Ranking, Topic
from assay.text.cited import uncited_sentences
from assay.wording import counted, some

_IN_ONE_CELL = re.compile(r"(?:Question|Q):\s*(.+?)\s+(?:Answer|A):(.*)", re.DOTALL)
_NUMBERED_CONTEXT = re.compile(r"(?:context|passage)_?(\d{1,4})")
_OF_A_TOPIC = ("domain", "origin", "drafted_from")
# What tools record of a row, and of how it went. To slice by it would be to slice by the result.
_OUTCOME = re.compile(
    r"(?:.*_)?(?:success|passed|correct|error|status|score|grade|label|rating|exact_match|hash|order|run_id|id)"
    r"|(?:feedback|scores?|outputs?|usage)_.*|unnamed_0|index|name|filtered_resps|"
    + "|".join((*ANSWER, *CONTEXTS, *KEY, *RUN))
)


def read_topics(rows: Sequence[Row], known: Known, named: Mapping[str, str]) -> Iterator[tuple[Place, Topic]]:
    """Columns that mean nothing else are facets."""
    if rows[0].has("draft") and rows[0].has("decision"):
        raise rows[0].error(
            "this is a sheet of drafted questions. Give it to `assay questions STUDY --review`."
        )
    columns = Columns(rows, OF_TOPICS, named)
    keys = _keys(columns)
    turns = read_turns(columns, [""] * len(rows), ["".join(own[:1]) for own in keys], known.topics)
    _require_questions(columns, turns)
    no_facets = {
        *_OF_A_TOPIC,
        *ANSWER,
        *CONTEXTS,
        *OF_TOPICS["ground_truth"],
        *OF_TOPICS["id"],
        *OF_TOPICS["question"],
    }
    for written, row, turn, own, others in zip(rows, columns.rows, turns, keys, columns.others, strict=True):
        question, own = turn.question, own or tuple(filter(None, [turn.reply]))
        if not own and (both := _IN_ONE_CELL.fullmatch(question)):
            question, own = both[1], tuple(filter(None, [both[2].strip()]))
        topic = Topic(
            "",
            question,
            own,
            {
                _facet_name(path): text
                for path, text in others.items()
                if column_name(path) not in no_facets - {"topic"}
            },
            written.text(["domain"]).strip(),
            written.text(["origin"]).strip(),
            read_answerable(row),
            tuple(written.as_id("drafted_from", name) for name in written.list(["drafted_from"])),
            turn.history,
            turn.conversation,
        )
        yield (
            row.place,
            replace(topic, id=row.id(["id"]) if row.has("id") else turn.id or known.topics.id_of(topic)),
        )
    if columns.named or any("." in paths[0] for paths in columns.chosen.values()):
        log.info(f"{columns.file}: {', '.join(columns.taken())}.")


def read_answers(
    rows: Sequence[Row], run: str, known: Known, named: Mapping[str, str]
) -> Iterator[tuple[Place, Topic | Implied | Passage | Ranking | Answer]]:
    """`run` is for rows that name none."""
    columns = Columns(rows, OF_ANSWERS, named)
    _mend_cells(columns, rows)
    runs, keys, usage = _runs(columns, run), _keys(columns), read_usage(columns)
    turns = read_turns(columns, runs, [_plain_answer(columns, row) for row in columns.rows], known.topics)
    if "answer" not in columns.chosen and not any(turn.reply for turn in turns):
        columns.require("answer")
    if "id" not in columns.chosen:
        _require_questions(columns, turns)
    ids = _topic_ids(columns, known, runs, turns, keys)
    facets = _facets(columns, known, ids)
    _tell(columns, facets, ids)
    _tell_of_silence(columns, turns)
    for row, run, turn, id, own, used, others in zip(
        columns.rows, runs, turns, ids, keys, usage, columns.others, strict=True
    ):
        held = known.topics.topics.get(id)
        if question := turn.question or (held and held.question):
            about = {_facet_name(path): others[path] for path in facets if path in others}
            topic = Topic(id, question, own, about, answerable=read_answerable(row), from_answers=True)
            yield row.place, replace(topic, history=turn.history, conversation=turn.conversation)
        body = {name: row.values[name] for name in ("answer", "contexts", "references") if name in row.values}
        body = body if "answer" in columns.chosen else body | {"answer": turn.reply}
        *brought, answer = read_answer(Row(row.place, body | {"id": id}), run, known)
        yield from ((row.place, record) for record in brought)
        assert isinstance(answer, Answer)
        topic = known.topics.topics.get(id, Topic(id, ""))
        has_own = turn.history != topic.history and len(turn.history) >= len(topic.user_turns) - 1
        kept = {path: text for path, text in others.items() if path not in facets}
        yield row.place, replace(answer, history=turn.history if has_own else (), usage=used, columns=kept)


def _require_questions(columns: Columns, turns: Sequence[Turn]) -> None:
    if "messages" not in columns.chosen:
        columns.require("question")
    for row, turn in zip(columns.rows, turns, strict=True):
        if not turn.question:
            name = columns.name_of("question" if "question" in columns.chosen else "messages")
            raise row.error(f"`{name}` is empty, or asks nothing. Fill it in, or remove the row.")


def _keys(columns: Columns) -> list[tuple[str, ...]]:
    if "ground_truth" not in columns.chosen:
        return [()] * len(columns.rows)
    name = column_name(written := columns.name_of("ground_truth"))
    cells = [row.find(["ground_truth"])[1] for row in columns.rows]
    lists = [value_in(cell) if isinstance(cell, str) and not name.endswith("s") else None for cell in cells]
    are_lists = [isinstance(listed, list) and all(isinstance(key, str) for key in listed) for listed in lists]
    # A data frame saves alternatives so. But where only some keys are lists, a list is what was asked for.
    if any(are_lists) and all(
        is_list or cell is None for is_list, cell in zip(are_lists, cells, strict=True)
    ):
        cells = lists
        log.warning(
            f"{columns.file}: each `{written}` is a list, so any one of its entries is taken to be right. "
            "If the whole list is the answer, put its text in a list of its own."
        )
    elif any(are_lists):
        log.warning(
            f"{columns.rows[are_lists.index(True)].place}: this list is taken for one key. "
            "If any of its entries is right, name the column `ground_truths`."
        )
    return [
        read_keys(Row(row.place, {name: cell}), (name,))
        for row, cell in zip(columns.rows, cells, strict=True)
    ]


def _plain_answer(columns: Columns, row: Row) -> str:
    """Needed only as part of a later turn's history."""
    text = row.values.get("answer")
    is_needed = columns.chosen.keys() & {"conversation", "turn"} and isinstance(text, str | int | float)
    return Answer("", "", tuple(uncited_sentences(row.text(["answer"])))).text if is_needed else ""


def _mend_cells(columns: Columns, written: Sequence[Row]) -> None:
    """Undo what saving as CSV does to empty cells and to lists, and gather `context 1`, `context 2` and so on."""
    has_bars = "contexts" in columns.chosen and written[0].has("actual_output")  # as DeepEval joins contexts
    numbered = {
        int(found[1]): path
        for path in columns.paths
        if (found := _NUMBERED_CONTEXT.fullmatch(column_name(path)))
    }
    doubts: dict[str, list[Row]] = {}
    for row, others in zip(columns.rows, columns.others, strict=True):
        if numbered and not row.find(["contexts"])[1]:
            row.values["contexts"] = [others.pop(numbered[number], "") for number in sorted(numbered)]
        if nans := [name for name in ("answer", "ground_truth", "contexts") if row.values.get(name) == "nan"]:
            is_empty = "contexts" in nans or "nan" in others.values()
            row.values |= dict.fromkeys(nans, "") if is_empty else {}
            fate = (
                "is taken for an empty cell"
                if is_empty
                else "stays as text. If it means nothing, empty the cell"
            )
            doubts.setdefault(f"`nan` {fate}", []).append(row)
        if not isinstance(cell := row.values.get("contexts"), str) or value_in(cell) is not None:
            continue
        if is_broken_list(cell):
            doubts.setdefault(
                "the contexts look like a list that was cut short, and are read as text", []
            ).append(row)
        elif has_bars and re.search(r"\| ?:?-{3}", cell):
            doubts.setdefault(
                "the contexts hold a table, so are not split at `|`. Export as JSON", []
            ).append(row)
        elif has_bars and "|" in cell:
            row.values["contexts"] = [part for part in cell.split("|") if part.strip()]
    for doubt, (first, *more) in doubts.items():
        log.warning(f"{first.place}{f' and {len(more):,} more' if more else ''}: {doubt}.")


def _runs(columns: Columns, run: str) -> list[str]:
    if "system" in columns.chosen:
        return [row.id(["system"]) if row.has("system") else run for row in columns.rows]
    asked = [(row.text(["id"]), str(row.values.get("question"))) for row in columns.rows]
    sheets = [others.get(SHEET, "") for others in columns.others]
    if len(set(zip(sheets, asked, strict=True))) > len(set(asked)):  # the sheets answer the same questions
        log.info(f"{columns.file}: each sheet is a run: {some(dict.fromkeys(sheets))}.")
        return [others.pop(SHEET) for others in columns.others]
    return [run] * len(columns.rows)


def _topic_ids(
    columns: Columns,
    known: Known,
    runs: Sequence[str],
    turns: Sequence[Turn],
    keys: Sequence[tuple[str, ...]],
) -> list[str]:
    """A column that is only called `id` may number the rows, or the requests."""
    own = [
        row.id(["id"]) if row.has("id") else turn.id for row, turn in zip(columns.rows, turns, strict=True)
    ]
    name = columns.name_of("id") if "id" in columns.chosen else ""
    if "id" in columns.named or (name and column_name(name.rpartition(".")[2]) != "id"):
        return own
    rows = [
        Asked(run, id, turn.question, turn.history, key)
        for run, id, turn, key in zip(runs, own, turns, keys, strict=True)
    ]
    ids = known.topics.resolve(rows)
    moved = [at for at, id in enumerate(ids) if own[at] not in ("", id)]
    for at in moved:
        columns.others[at][ROW_ID] = own[at]
    if moved and name:
        log.warning(
            f"{columns.file}: `{name}` differs between rows that ask the same question, so it is taken for a row's own "
            f"id, and {counted(len(moved), 'row')} went by the question. If it names topics, give --column id={name}."
        )
    return ids


def _facets(columns: Columns, known: Known, ids: Sequence[str]) -> list[str]:
    """The other columns that say something of the question: those on which all its rows, and the study, agree."""
    facets = []
    for path in dict.fromkeys(path for others in columns.others for path in others):
        given = [(id, others[path]) for id, others in zip(ids, columns.others, strict=True) if path in others]
        values = {(id, text.casefold()) for id, text in given}
        held = [
            (known.topics.topics[id].facets.get(_facet_name(path)), text)
            for id, text in values
            if id in known.topics.topics
        ]
        agreed = [old.casefold() == text for old, text in held if old]
        topics, kinds = ({pair[side] for pair in values} for side in (0, 1))
        is_each_rows_own = len(kinds) == len(given) > 5 and not agreed
        is_measured = any(re.fullmatch(r"-?\d*[.,]\d+(?:e-\d+)?", text) for text in kinds)
        if (
            _OUTCOME.fullmatch(column_name(_facet_name(path)))
            or is_measured
            or is_each_rows_own
            or 2 * sum(agreed) < len(agreed)
        ):
            continue
        if len(values) == len(topics):
            facets.append(path)
        elif len(values) - len(topics) <= len(topics) / 5:
            firsts = dict(reversed(given))
            topic = next(id for id, text in given if text.casefold() != firsts[id].casefold())
            log.warning(
                f"{columns.file}: `{path}` is no facet, as rows of topic {topic} differ in it. Make them agree."
            )
    return facets


def _facet_name(path: str) -> str:
    return re.sub(
        r"^(?:metadata|additional_?metadata|facets|inputs|vars|doc)\.", "", path, flags=re.IGNORECASE
    )


def _tell_of_silence(columns: Columns, turns: Sequence[Turn]) -> None:
    """Where an answer is missing for a reason that the user may not want scored."""
    if "answer" in columns.chosen:
        errors = (others.get("error", others.get("Error")) for others in columns.others)
        rows = [
            row
            for row, error in zip(columns.rows, errors, strict=True)
            if error and not row.find(["answer"])[1]
        ]
        cause = "an `error` and no answer"
    else:
        rows = [row for row, turn in zip(columns.rows, turns, strict=True) if turn.reply is None]
        cause = "messages that end with the user's, which is the question and has no answer"
    if rows:
        log.warning(
            f"{rows[0].place}: {counted(len(rows), 'row')} with {cause}. Each scores 0, unless you mend it."
        )


def _tell(columns: Columns, facets: Sequence[str], ids: Sequence[str]) -> None:
    """Contexts or keys under a name of their own would otherwise go unnoticed."""
    kept = [
        path
        for path in dict.fromkeys(p for others in columns.others for p in others)
        if path not in (*facets, ROW_ID)
    ]
    unread = [path for path in columns.unread if path not in kept]
    parts = [
        f"{', '.join(columns.taken())}." if columns.taken() else "",
        f"Facets: {some(map(_facet_name, facets), 10)}." if facets else "",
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
