"""The question that each row of a table asks, and the conversation that led to it."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from assay.data.formats.messages import MESSAGE_BREAK, messages_in, read_messages, reply_in
from assay.data.formats.row import Row
from assay.data.formats.steps import steps_in
from assay.data.formats.tables.columns import Columns
from assay.data.formats.topic_index import TopicIndex
from assay.progress import log
from assay.records import History, Message
from assay.wording import some

MAX_HISTORY_MESSAGES = 100  # messages, where it is put together from rows: each turn holds a copy

_NUMBER = re.compile(r"(?![\d.]+[eE][-+]\d+$)(?:.*?\D)??(\d{1,9})(?:[.,]0+)?")  # such as 3, 3.0 or turn_3


class Turn(NamedTuple):
    question: str
    history: History = ()
    reply: str | None = None  # where a list of messages ends with one
    conversation: str = ""
    number: str = ""
    messages: list[Any] | None = None  # all of them, where they end with the reply and are objects

    @property
    def id(self) -> str:
        return f"{self.conversation}-{self.number}" if self.number else ""


def read_turns(
    columns: Columns, runs: Sequence[str], replies: Sequence[str], topics: TopicIndex
) -> list[Turn]:
    """`replies` are what each row adds to the history of its conversation's later turns."""
    _settle_columns(columns, runs)
    turns = [_turn(columns, row) for row in columns.rows]
    if "conversation" not in columns.chosen:
        return turns
    has_histories = columns.chosen.keys() & {"history", "messages"} or any(turn.history for turn in turns)
    if "turn" not in columns.chosen and not has_histories:
        log.warning(
            f"{columns.file}: a conversation's turns are taken in the order of their rows. "
            "If that is wrong, give --column turn=NAME."
        )
    conversations: dict[tuple[str, str], list[int]] = {}
    for at, (run, row) in enumerate(zip(runs, columns.rows, strict=True)):
        if row.text(["conversation"]).strip():
            conversations.setdefault((run, row.id(["conversation"])), []).append(at)
    headless: list[str] = []
    for (run, conversation), places in conversations.items():
        ordered, so_far = _in_order(columns, places), list[Message]()
        if (first := int(ordered[0][0])) and "turn" in columns.chosen and not has_histories:
            so_far += topics.said_until(run, f"{conversation}-{first - 1}")  # from an earlier file
            if first > 1 and not so_far and f"{conversation}-{first}" not in topics.topics:
                headless.append(conversation)
        for number, at in ordered:
            history = turns[at].history if has_histories else tuple(so_far[-MAX_HISTORY_MESSAGES:])
            turns[at] = turns[at]._replace(history=history, conversation=conversation, number=number)
            said = Message("user", turns[at].question), Message("assistant", turns[at].reply or replies[at])
            so_far += [message for message in said if message.content]
    if headless:
        log.warning(
            f"{columns.file}: the first turns of {some(headless)} are missing, so their histories are too."
        )
    return turns


def _settle_columns(columns: Columns, runs: Sequence[str]) -> None:
    """By what they hold, which their names do not always tell."""
    rows, chosen = columns.rows, columns.chosen

    def move(old: str, new: str) -> None:
        chosen[new] = chosen.pop(old)
        for row in rows:
            row.values[new] = row.values.pop(old, None)

    def holds_messages(meaning: str) -> bool:
        return any(messages_in(row.values.get(meaning)) for row in rows)

    if "conversation" in chosen and holds_messages("conversation"):
        move("conversation", "messages")
    if "messages" in chosen and "messages" not in columns.named and not holds_messages("messages"):
        columns.give_up("messages")
    if "turn" in chosen and "conversation" not in chosen:
        ids = {(run, row.text(["id"])) for run, row in zip(runs, rows, strict=True)}
        if "id" in chosen and len(ids) < len(rows):
            move("id", "conversation")
            return
        if not chosen.keys() & {"history", "messages"}:
            log.warning(
                f"{columns.file}: `{columns.name_of('turn')}` numbers turns, but of which conversations is not "
                "known, so each stands alone. Give --column conversation=NAME."
            )
        columns.give_up("turn")


def _turn(columns: Columns, row: Row) -> Turn:
    def messages(meaning: str) -> History:
        is_there = meaning in columns.chosen
        return read_messages(row, columns.name_of(meaning), row.find([meaning])[1]) if is_there else ()

    if listed := reply_in(row.values.get("question")) or messages_in(row.values.get("question")):
        row.values["question"] = listed
    given = listed or messages_in(row.values.get("messages"))
    if given and "steps" not in columns.chosen:
        row.values["steps"] = steps_in(given) or ([] if "answer" not in columns.chosen else None)
    said = messages("question" if listed else "messages")
    question, history = "" if listed else row.text(["question"]).strip(), messages("history")
    asked, answer = Message("user", question), Message("assistant", str(row.values.get("answer")).strip())
    for ending in ((asked,), (asked, answer)):  # a memory that was saved during the call, or after it
        if not said and history[-len(ending) :] == ending:
            return Turn(question, history[: -len(ending)])
    last = max((at for at, message in enumerate(said) if message.role == "user"), default=None)
    if last is None or question not in ("", said[last].content):
        return Turn(question, history or said)
    reply = MESSAGE_BREAK.join(message.content for message in said[last + 1 :]) or None
    return Turn(
        said[last].content, history or said[:last], reply, messages=reply_in(given) if reply else None
    )


def _in_order(columns: Columns, places: list[int]) -> list[tuple[str, int]]:
    """Each row's place, after its turn's number."""
    if "turn" not in columns.chosen:
        return [(str(number), at) for number, at in enumerate(places, 1)]
    numbered: dict[int, int] = {}
    for at in places:
        row = columns.rows[at]
        if not (found := _NUMBER.fullmatch(row.text(["turn"]).strip()[-60:])):
            raise row.error(
                f"`{columns.name_of('turn')}` is {row.text(['turn'])!r:.40}. Write the turn's number."
            )
        if (first := numbered.setdefault(int(found[1]), at)) != at:
            raise row.error(
                f"turn {found[1]} of this conversation was already given at {columns.rows[first].place}. "
                "Give each question and its answer one row; or, for several runs, --column system=NAME."
            )
    return [(str(number), numbered[number]) for number in sorted(numbered)]
