"""Conversations as chat libraries keep them. System prompts and tool calls are the system's own, and are left out."""

import re
from collections.abc import Iterator
from itertools import cycle
from typing import Any, Literal

from assay.data.formats.printed import is_broken_list, value_in
from assay.data.formats.row import ANSWER, QUESTION, Row, unwrapped
from assay.records import History, Message

Role = Literal["user", "assistant"]

MESSAGE_BREAK = "\n\n\n"  # between the messages of one reply

_TURNS: tuple[Role, Role] = ("user", "assistant")
_USER, _ASSISTANT = (
    ("user", "human", "customer"),
    ("assistant", "ai", "bot", "chatbot", "gpt", "model", "agent"),
)
_ROLES: dict[str, Role | None] = {
    **dict.fromkeys(_USER, "user"),
    **dict.fromkeys(_ASSISTANT, "assistant"),
    **dict.fromkeys(("system", "developer", "tool", "function"), None),
}
_ROLE, _CONTENT = (
    ("role", "from", "speaker", "sender", "type"),
    ("content", "text", "value", "message", "parts", "refusal"),
)
_SPEAKER = re.compile(rf"^[ \t]*({'|'.join(_ROLES)}):", re.IGNORECASE | re.MULTILINE)


def messages_in(value: Any) -> list[Any] | None:
    """The entries, if this is a list of messages that each say who spoke."""
    listed = value_in(value) if isinstance(value, str) else value
    if isinstance(listed, list) and listed and all(_speaker(entry) in _ROLES for entry in listed):
        return listed
    return None


def read_messages(row: Row, name: str, value: Any) -> History:
    """From messages, from pairs of question and reply, from texts by turns, or from lines such as `User: Hello`."""
    if isinstance(value, str):
        if is_broken_list(value):
            raise row.error(
                f"`{name}` starts as a list, but cannot be read as one. Export it again, in full."
            )
        listed = value_in(value)
        value = listed if listed is not None else _in_lines(value)
    entries = [] if value is None else value if isinstance(value, list) else [value]
    said = (found for entry, role in zip(entries, cycle(_TURNS)) for found in _said(row, name, entry, role))
    texts = ((role, _text(row, name, content)) for role, content in said if role)
    return tuple(Message(role, text) for role, text in texts if text)


def _in_lines(text: str) -> list[Any]:
    text = "" if text.strip() == "nan" else text
    labels = _speakers_in(text)
    ends = [*(label.start() for label in labels), len(text)]
    lines = [
        {"role": label[1], "content": text[label.end() : end]}
        for label, end in zip(labels, ends[1:], strict=True)
    ]
    return [text[: ends[0]], *lines] if text[: ends[0]].strip() else lines


def _speakers_in(text: str) -> list[re.Match[str]]:
    """Return the labels that open a message. In the closing reply, `Model: T-4` or `System: Linux` opens none."""
    labels = list(_SPEAKER.finditer(text))
    names = [label[1].lower() for label in labels]
    asked = max((at for at, name in enumerate(names) if name in _USER), default=len(names))
    first = next((at for at in range(asked, len(names)) if names[at] in _ASSISTANT), None)
    if first is None:
        return labels
    last = max(at for at, name in enumerate(names) if name == names[first])
    return labels[:first] + [
        labels[at] for at in range(first, last + 1) if names[at] in (names[first], "tool", "function")
    ]


def _said(row: Row, name: str, entry: Any, by_turns: Role) -> Iterator[tuple[Role | None, Any]]:
    if isinstance(entry, str):
        speaker = _SPEAKER.match(entry)
        yield (_ROLES[speaker[1].lower()], entry[speaker.end() :]) if speaker else (by_turns, entry)
    elif (role := _speaker(entry)) in _ROLES:
        yield (
            _ROLES[role],
            entry[1] if isinstance(entry, list) else Row(row.place, unwrapped(entry)).find(_CONTENT)[1],
        )
    elif isinstance(entry, list) and len(entry) == 2:
        yield from zip(_TURNS, entry, strict=True)
    elif isinstance(entry, dict) and (pair := Row(row.place, entry)).has(*QUESTION, *_USER):
        yield "user", pair.find((*QUESTION, *_USER))[1]
        yield "assistant", pair.find((*ANSWER, *_ASSISTANT))[1]
    else:
        raise row.error(
            f'`{name}` holds {entry!r:.50}, which is no message. Write each as {{"role": "user", "content": TEXT}}; '
            "or, if this is no conversation, give --column history= to leave it out."
        )


def _speaker(entry: Any) -> str:
    if isinstance(entry, list):
        return str(entry[0]).lower() if len(entry) == 2 else ""
    if not isinstance(entry := unwrapped(entry), dict):
        return ""
    return str(next(filter(None, map(entry.get, _ROLE)), "")).lower().removesuffix("message")


def _text(row: Row, name: str, content: Any) -> str:
    """Of content in parts, only the text."""
    parts = content if isinstance(content, list) else [content]
    texts = (
        row.as_text(name, part.get("text", part.get("refusal")) if isinstance(part, dict) else part)
        for part in parts
    )
    return "\n".join(filter(None, texts)).strip()


def message_rows(history: History) -> list[dict[str, str]]:
    return [{"role": message.role, "content": message.content} for message in history]
