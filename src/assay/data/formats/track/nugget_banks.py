"""Reads the nugget banks of AutoJudge and RAGTIME, whose nuggets are claims, or questions with their answers."""

from collections.abc import Iterator

from assay.data.formats.column_names import TOPIC_ID
from assay.data.formats.row import Row
from assay.data.formats.track.trec_rag import IMPORTANCE
from assay.progress import log
from assay.records import Nugget, NuggetList
from assay.wording import counted

BANKS = ("nugget_bank", "claim_bank")
# Each aggregator joins a question's answers with a word. Under SUM, each answer is a nugget of its own.
_JOINERS = {"or": " or ", "default": " or ", "and": " and ", "sum": ""}


def read_bank(row: Row) -> NuggetList:
    has_id = row.has(*TOPIC_ID) or not row.has("metadata")
    topic = (row if has_id else row.as_row("metadata", row.values["metadata"])).id(TOPIC_ID)
    entries = [entry for bank in BANKS for entry in _with_sub_nuggets(row, bank)]
    nuggets = {nugget.text: nugget for entry in entries for nugget in _nuggets(entry)}
    if not nuggets:
        raise row.error(f"topic {topic} has no claim and no question with an answer. Add some, or remove it.")
    if unanswered := sum(not entry.has("claim") and not _objects(entry, "answers") for entry in entries):
        log.warning(f"{row.place}: left out {counted(unanswered, 'question')} with no answer to look for.")
    if any(map(_has_numeric_importance, entries)):  # the format does not say whether high or low matters more
        log.warning(f"{row.place}: an `importance` that is a number counts as vital. Write vital or okay.")
    return NuggetList(topic, tuple(nuggets.values()))


def _objects(row: Row, name: str) -> list[Row]:
    """Return the objects in a list, or the values of a map from texts to objects."""
    value = row.values.get(name)
    entries = value.values() if isinstance(value, dict) else row.list([name])
    return [row.as_row(name, entry) for entry in entries]


def _with_sub_nuggets(row: Row, name: str) -> Iterator[Row]:
    for entry in _objects(row, name):
        yield entry
        yield from _with_sub_nuggets(entry, "sub_nuggets")


def _has_numeric_importance(entry: Row) -> bool:
    return entry.text(["importance"]).strip().isdecimal()


def _nuggets(entry: Row) -> Iterator[Nugget]:
    is_named = entry.text(["importance"]) and not _has_numeric_importance(entry)
    is_vital = entry.choice("importance", IMPORTANCE) if is_named else True
    joiner = entry.choice("aggregator_type", _JOINERS) if entry.text(["aggregator_type"]) else " or "
    if entry.has("claim"):
        yield Nugget(entry.needed_text(["claim"]), is_vital, _sources(entry))
        return
    question, answers = entry.needed_text(["question"]), _objects(entry, "answers")
    for group in [answers] if joiner and answers else [[answer] for answer in answers]:
        text = joiner.join(answer.needed_text(["answer"]) for answer in group)
        yield Nugget(f"{question} {text}", is_vital, _sources(entry, *group))


def _sources(*rows: Row) -> tuple[str, ...]:
    references = (one for row in rows for one in row.list(["references"]))
    objects = (one if isinstance(one, dict) else {"doc_id": one} for one in references)
    return tuple(dict.fromkeys(Row(rows[0].place, one).id(["doc_id"]) for one in objects))
