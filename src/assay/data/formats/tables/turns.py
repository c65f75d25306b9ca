"""Finds the question that each row of a table asks, and the conversation that led to it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from assay.data.formats.column_names import column_argument
from assay.data.formats.messages import MESSAGE_BREAK, messages_in, read_messages, reply_in
from assay.data.formats.row import Row
from assay.data.formats.steps import steps_in
from assay.data.formats.tables.columns import Columns
from assay.data.formats.topic_index import TopicIndex
from assay.progress import log
from assay.records import History, Message
from assay.wording import some

MAX_HISTORY_MESSAGES = 100  # for a history that is put together from rows, since each turn holds a copy

_TURN_NUMBER = re.compile(r"(?![\d.]+[eE][-+]\d+$)(?:.*?\D)??(\d{1,9})(?:[.,]0+)?")  # 3, 3.0 or turn_3


class Turn(NamedTuple):
    question: str
    history: History = ()
    reply: str | None = None  # if the row's messages end with a reply
    conversation: str = ""
    number: str = ""
    messages: list[Any] | None = None  # all of the row's messages, if they end with a reply and are objects

    @property
    def id(self) -> str:
        return f"{self.conversation}-{self.number}" if self.number else ""


def read_turns(
    columns: Columns, runs: Sequence[str], replies: Sequence[str], topics: TopicIndex
) -> list[Turn]:
    """Return each row's turn. `replies` are what the rows add to the histories of their conversations' later turns."""
    _correct_meanings(columns, runs)
    turns = [_read_turn(columns, row) for row in columns.rows]
    if "conversation" not in columns.chosen:
        return turns
    has_histories = columns.chosen.keys() & {"history", "messages"} or any(turn.history for turn in turns)
    if "turn" not in columns.chosen and not has_histories:
        log.warning(
            f"{columns.file}: a conversation's turns are taken in the order of their rows. "
            f"If that is wrong, give {column_argument('turn')}."
        )
    conversations: dict[tuple[str, str], list[int]] = defaultdict(list)
    for at, (run, row) in enumerate(zip(runs, columns.rows, strict=True)):
        if row.text(["conversation"]).strip():
            conversations[run, row.id(["conversation"])].append(at)
    incomplete: list[str] = []
    for (run, conversation), positions in conversations.items():
        numbered, so_far = _numbered(columns, positions), list[Message]()
        first = numbered[0][0]
        if first and "turn" in columns.chosen and not has_histories:
            so_far += topics.conversation_until(run, f"{conversation}-{first - 1}")  # from an earlier file
            if first > 1 and not so_far and f"{conversation}-{first}" not in topics.topics:
                incomplete.append(conversation)
        for number, at in numbered:
            history = turns[at].history if has_histories else tuple(so_far[-MAX_HISTORY_MESSAGES:])
            turns[at] = turns[at]._replace(history=history, conversation=conversation, number=str(number))
            said = Message("user", turns[at].question), Message("assistant", turns[at].reply or replies[at])
            so_far += [message for message in said if message.content]
    if incomplete:
        log.warning(
            f"{columns.file}: the first turns of {some(incomplete)} are missing, so their histories are too."
        )
    return turns


def _correct_meanings(columns: Columns, runs: Sequence[str]) -> None:
    """Correct the meanings of the columns about conversations by what they hold, which their names may not tell."""
    rows, chosen = columns.rows, columns.chosen

    def holds_messages(meaning: str) -> bool:
        return any(messages_in(row.values.get(meaning)) for row in rows)

    if "conversation" in chosen and holds_messages("conversation"):
        columns.rename("conversation", "messages")
    if "messages" in chosen and "messages" not in columns.named and not holds_messages("messages"):
        columns.release("messages")
    if "turn" not in chosen or "conversation" in chosen:
        return
    ids = {(run, row.text(["id"])) for run, row in zip(runs, rows, strict=True)}
    if "id" in chosen and len(ids) < len(rows):
        columns.rename("id", "conversation")
        return
    if not chosen.keys() & {"history", "messages"}:
        log.warning(
            f"{columns.file}: `{chosen['turn']}` numbers turns, but no column names their conversations, so each "
            f"turn stands alone. Give {column_argument('conversation')}."
        )
    columns.release("turn")


def _read_turn(columns: Columns, row: Row) -> Turn:
    def conversation(meaning: str) -> History:
        return (
            read_messages(row, columns.chosen[meaning], row.value([meaning]))
            if meaning in columns.chosen
            else ()
        )

    # The question's column may hold a whole conversation.
    in_question = reply_in(row.values.get("question")) or messages_in(row.values.get("question"))
    if in_question:
        row.values["question"] = in_question
    raw = in_question or messages_in(row.values.get("messages"))
    if raw and "steps" not in columns.chosen:
        row.values["steps"] = steps_in(raw) or (None if "answer" in columns.chosen else [])
    said, history = conversation("question" if in_question else "messages"), conversation("history")
    question = "" if in_question else row.text(["question"]).strip()
    if history and not said:  # if it was saved during the call or after it, it ends with this very turn
        turn = Message("user", question), Message("assistant", str(row.values.get("answer")).strip())
        repeated = next((length for length in (1, 2) if history[-length:] == turn[:length]), 0)
        return Turn(question, history[: len(history) - repeated])
    last = max((at for at, message in enumerate(said) if message.role == "user"), default=None)
    if last is None or question not in ("", said[last].content):
        return Turn(question, history or said)
    reply = MESSAGE_BREAK.join(message.content for message in said[last + 1 :]) or None
    return Turn(said[last].content, history or said[:last], reply, messages=reply_in(raw) if reply else None)


def _numbered(columns: Columns, positions: list[int]) -> list[tuple[int, int]]:
    """Return the turn's number and the position of each row of one conversation, in the order of the turns."""
    if "turn" not in columns.chosen:
        return list(enumerate(positions, 1))
    numbered: dict[int, int] = {}
    for at in positions:
        row = columns.rows[at]
        found = _TURN_NUMBER.fullmatch(row.text(["turn"]).strip()[-60:])
        if not found:
            raise row.error(f"`{columns.chosen['turn']}` is {row.text(['turn'])!r:.40}. Write a number.")
        first = numbered.setdefault(int(found[1]), at)
        if first != at:
            raise row.error(
                f"turn {found[1]} of this conversation was already given at {columns.rows[first].place}. "
                f"Give each question and its answer one row; or, for several runs, {column_argument('system')}."
            )
    return sorted(numbered.items())
