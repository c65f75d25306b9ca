"""Conversations and replies as chat libraries keep them. Their text leaves out system prompts, thinking and tools."""

import re
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any, Literal

from assay.data.formats.column_names import ANSWER, QUESTION
from assay.data.formats.nested import decoded, is_broken_list, value_at, value_in
from assay.data.formats.row import Row, unwrapped
from assay.records import History, Message

Role = Literal["user", "assistant"]

MESSAGE_BREAK = "\n\n\n"  # between the messages of one reply

_TURNS: tuple[Role, Role] = ("user", "assistant")
_USER = ("user", "human", "customer")
_ASSISTANT = ("assistant", "ai", "bot", "chatbot", "gpt", "model", "agent")
_ROLES: dict[str, Role | None] = {
    **dict.fromkeys(_USER, "user"),
    **dict.fromkeys(_ASSISTANT, "assistant"),
    **dict.fromkeys(("system", "developer", "tool", "function"), None),
}
_ROLE = ("role", "from", "speaker", "sender", "type")
_CONTENT = ("content", "text", "value", "message", "parts", "refusal")
_SPEAKER = re.compile(rf"^[ \t]*({'|'.join(_ROLES)}):", re.IGNORECASE | re.MULTILINE)
_ITEM = re.compile(
    r"reasoning|mcp_\w+|\w+_call(?:_output)?"
)  # in OpenAI's Responses, which gives these no role
_BLOCK = re.compile(r"(?:output_)?text|(?:redacted_)?thinking|reasoning|\w*tool_(?:use|result|call)")
_CALL = ("tool_calls", "tool_call", "tool_use", "function_call", "functionCall", "toolUse")
_ENVELOPES = ("choices.0.message", "candidates.0.content", "messages", "output", "message")


def messages_in(value: Any) -> list[Any] | None:
    """Return the entries, if this is a list of messages that each say who spoke."""
    listed = decoded(value)
    if isinstance(listed, list) and listed and all(speaker(entry) in _ROLES for entry in listed):
        return listed
    return None


def reply_in(value: Any) -> list[Any] | None:
    """Return the messages, if this is a model's reply: a message, several, content blocks, or an API's response."""
    value = decoded(value)
    if isinstance(value, dict):
        is_message = speaker(value) in _ASSISTANT and not unwrapped(value).keys().isdisjoint(
            ("content", "parts")
        )
        inside = (value_at(value, path) for path in _ENVELOPES if "answer" not in value)
        replies = (reply_in(inner) for inner in inside if isinstance(inner, list | dict))
        return [value] if is_message else next(filter(None, replies), None)
    if not isinstance(value, list) or not value or not all(isinstance(entry, dict) for entry in value):
        return None
    are_blocks = all(_BLOCK.fullmatch(str(block.get("type"))) for block in value)
    return [{"role": "assistant", "content": value}] if are_blocks else messages_in(value)


def reply_text(value: Any) -> str | None:
    """Return the answer in a model's reply, or None if this is no reply."""
    return None if (messages := reply_in(value)) is None else remarks_and_answer(messages)[1]


def remarks_and_answer(messages: list[Any]) -> tuple[str, str]:
    """Split what the assistant said since the question at its last call of a tool, unless nothing follows that."""
    texts, remarks = list[str](), 0
    for message in messages:
        if is_question(message):
            texts, remarks = [], 0
        elif speaker(message) in _ASSISTANT:
            texts += filter(None, [text_of(content_of(message))])
        remarks = len(texts) if _has_part(message, _CALL) else remarks
    remarks %= len(texts) or 1
    return MESSAGE_BREAK.join(texts[:remarks]), MESSAGE_BREAK.join(texts[remarks:])


def is_question(message: Any) -> bool:
    """Return whether the user wrote it. Some APIs give tools' results the user's role."""
    is_users = speaker(message) in _USER and not _has_part(message, ("tool_result", "functionResponse"))
    return is_users and bool(text_of(content_of(message)))


def _has_part(message: Any, kinds: Sequence[str]) -> bool:
    content = content_of(message)
    parts = (unwrapped(message), *(content if isinstance(content, list) else ()))
    return any(p.get("type") == kind or p.get(kind) for p in parts if isinstance(p, dict) for kind in kinds)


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
    texts = ((role, row.as_text(name, text_of(content))) for role, content in said if role)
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
        label = _SPEAKER.match(entry)
        yield (_ROLES[label[1].lower()], entry[label.end() :]) if label else (by_turns, entry)
    elif (role := speaker(entry)) in _ROLES:
        yield None if role in _USER and not is_question(entry) else _ROLES[role], content_of(entry)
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


def speaker(entry: Any) -> str:
    if isinstance(entry, list):
        return str(entry[0]).lower() if len(entry) == 2 else ""
    if not isinstance(entry := unwrapped(entry), dict):
        return ""
    role = str(next(filter(None, map(entry.get, _ROLE)), "")).lower().removesuffix("chunk")
    role = role.removesuffix("message")
    return "system" if _ITEM.fullmatch(role) else role


def content_of(message: Any) -> Any:
    if isinstance(message, list):
        return message[1]
    fields = {name.lower(): value for name, value in unwrapped(message).items()}
    return next((fields[name] for name in _CONTENT if fields.get(name) not in (None, "")), None)


def text_of(content: Any) -> str:
    """Return the text of a message's content. Of content in parts, that is the text parts alone."""
    if isinstance(content, list):
        if any(isinstance(part, dict) and part.get("citations") for part in content):  # cut at each citation
            return "".join(part.get("text") or "" for part in content if isinstance(part, dict)).strip()
        return "\n".join(filter(None, map(text_of, content)))
    if not isinstance(content, dict):
        return "" if content is None else str(content).strip()
    if content.get("thought") or re.search("think|reason", kind := str(content.get("type"))):
        return ""
    return text_of(content.get("text") or content.get("content" if kind == "text" else "refusal"))


def message_rows(history: History) -> list[dict[str, str]]:
    return [{"role": message.role, "content": message.content} for message in history]
