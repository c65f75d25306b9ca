"""Reads conversations and replies in the forms that chat libraries use. System prompts and thinking are left out."""

import re
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any, Literal

from assay.data.formats.column_names import ANSWER, QUESTION, column_argument
from assay.data.formats.nested import as_list, decoded, first_of, is_broken_list, unwrapped, value_at
from assay.data.formats.row import Row
from assay.records import History, Message

Role = Literal["user", "assistant"]

MESSAGE_BREAK = "\n\n\n"  # between the messages of one reply

_ALTERNATING: tuple[Role, Role] = ("user", "assistant")
_USER = ("user", "human", "customer")
_ASSISTANT = ("assistant", "ai", "bot", "chatbot", "gpt", "model", "agent")
_ROLES: dict[str, Role | None] = {
    **dict.fromkeys(_USER, "user"),
    **dict.fromkeys(_ASSISTANT, "assistant"),
    **dict.fromkeys(("system", "developer", "tool", "function"), None),
}
_ROLE_FIELDS = ("role", "from", "speaker", "sender", "type")
_CONTENT_FIELDS = ("content", "text", "value", "message", "parts", "refusal")
_ROLE_PREFIX = re.compile(rf"^[ \t]*({'|'.join(_ROLES)}):", re.IGNORECASE | re.MULTILINE)
_ROLELESS_ITEM = re.compile(r"reasoning|mcp_\w+|\w+_call(?:_output)?")  # in OpenAI's Responses API
_BLOCK_TYPE = re.compile(r"(?:output_)?text|(?:redacted_)?thinking|reasoning|\w*tool_(?:use|result|call)")
_CALL_PARTS = ("tool_calls", "tool_call", "tool_use", "function_call", "functionCall", "toolUse")
_REPLY_PATHS = ("choices.0.message", "candidates.0.content", "messages", "output", "message")


def messages_in(value: Any) -> list[Any] | None:
    """Return a value as a list of messages, or None unless it is a list whose entries each have a role."""
    listed = decoded(value)
    have_roles = isinstance(listed, list) and all(role_of(entry) in _ROLES for entry in listed)
    return listed if have_roles and listed else None


def reply_in(value: Any) -> list[Any] | None:
    """Return the messages of a model's reply, which may be messages, content blocks or a whole response; or None."""
    value = decoded(value)
    if isinstance(value, dict):
        if role_of(value) in _ASSISTANT and unwrapped(value).keys() & {"content", "parts"}:
            return [value]
        inside = (value_at(value, path) for path in _REPLY_PATHS if "answer" not in value)
        replies = (reply_in(inner) for inner in inside if isinstance(inner, list | dict))
        return next(filter(None, replies), None)
    if not isinstance(value, list) or not value or not all(isinstance(entry, dict) for entry in value):
        return None
    are_blocks = all(_BLOCK_TYPE.fullmatch(str(block.get("type"))) for block in value)
    return [{"role": "assistant", "content": value}] if are_blocks else messages_in(value)


def reply_text(value: Any) -> str | None:
    """Return the answer in a model's reply, or None if the value is not a reply."""
    messages = reply_in(value)
    return None if messages is None else remarks_and_answer(messages)[1]


def remarks_and_answer(messages: list[Any]) -> tuple[str, str]:
    """Return what the assistant said up to its last tool call, and the answer that followed.

    Only messages after the user's last question count. If nothing follows the last call, all of them are the answer.
    """
    texts, remarks = list[str](), 0
    for message in messages:
        if is_question(message):
            texts, remarks = [], 0
        elif role_of(message) in _ASSISTANT:
            texts += filter(None, [text_of(content_of(message))])
        if _has_part(message, _CALL_PARTS):
            remarks = len(texts)
    remarks = remarks if remarks < len(texts) else 0
    return MESSAGE_BREAK.join(texts[:remarks]), MESSAGE_BREAK.join(texts[remarks:])


def is_question(message: Any) -> bool:
    """Return whether the user wrote a message. Some APIs also give the user's role to tools' results."""
    is_users = role_of(message) in _USER and not _has_part(message, ("tool_result", "functionResponse"))
    return is_users and bool(text_of(content_of(message)))


def _has_part(message: Any, kinds: Sequence[str]) -> bool:
    content = content_of(message)
    parts = (unwrapped(message), *(content if isinstance(content, list) else ()))
    return any(p.get("type") == kind or p.get(kind) for p in parts if isinstance(p, dict) for kind in kinds)


def read_messages(row: Row, name: str, value: Any) -> History:
    """Read a conversation from messages, pairs of question and reply, alternating texts, or lines like `User: Hi`."""
    if isinstance(value, str):
        if is_broken_list(value):
            raise row.error(f"`{name}` starts as a list, but cannot be read as one. Export it again in full.")
        value = decoded(value)
        value = _transcript_messages(value) if isinstance(value, str) else value
    history = []
    for entry, default_role in zip(as_list(value), cycle(_ALTERNATING)):
        for role, content in _entry_messages(row, name, entry, default_role):
            if role and (text := text_of(content)):
                history.append(Message(role, row.as_text(name, text)))
    return tuple(history)


def _transcript_messages(text: str) -> list[Any]:
    text = "" if text.strip() == "nan" else text
    prefixes = _role_prefixes(text)
    ends = [*(prefix.start() for prefix in prefixes), len(text)]
    spans = zip(prefixes, ends[1:], strict=True)
    messages = [{"role": prefix[1], "content": text[prefix.end() : end]} for prefix, end in spans]
    return [text[: ends[0]], *messages] if text[: ends[0]].strip() else messages


def _role_prefixes(text: str) -> list[re.Match[str]]:
    """Find the prefixes that start messages. In the last reply, a line like `Model: T-4` is part of the text."""
    prefixes = list(_ROLE_PREFIX.finditer(text))
    roles = [prefix[1].lower() for prefix in prefixes]
    question = max((at for at, role in enumerate(roles) if role in _USER), default=len(roles))
    first = next((at for at in range(question, len(roles)) if roles[at] in _ASSISTANT), None)
    if first is None:
        return prefixes
    last = max(at for at, role in enumerate(roles) if role == roles[first])
    in_reply = (roles[first], "tool", "function")
    return prefixes[:first] + [prefixes[at] for at in range(first, last + 1) if roles[at] in in_reply]


def _entry_messages(row: Row, name: str, entry: Any, default_role: Role) -> Iterator[tuple[Role | None, Any]]:
    role = role_of(entry)
    if isinstance(entry, str):
        prefix = _ROLE_PREFIX.match(entry)
        yield (_ROLES[prefix[1].lower()], entry[prefix.end() :]) if prefix else (default_role, entry)
    elif role in _ROLES:
        yield None if role in _USER and not is_question(entry) else _ROLES[role], content_of(entry)
    elif isinstance(entry, list) and len(entry) == 2:
        yield from zip(_ALTERNATING, entry, strict=True)
    else:
        pair = Row(row.place, entry if isinstance(entry, dict) else {})
        if not pair.has(*QUESTION, *_USER):
            raise row.error(
                f'`{name}` holds {entry!r:.50}, which is not a message. Write each as {{"role": "user", "content": '
                f"TEXT}}; or, if this is not a conversation, give {column_argument('history', '')} to leave it out."
            )
        yield "user", pair.value((*QUESTION, *_USER))
        yield "assistant", pair.value((*ANSWER, *_ASSISTANT))


def role_of(message: Any) -> str:
    """Return a message's role in lower case, as its library names it; or an empty string if it has no role."""
    message = unwrapped(message)
    if not isinstance(message, dict):
        return str(message[0]).lower() if isinstance(message, list) and len(message) == 2 else ""
    role = str(next(filter(None, map(message.get, _ROLE_FIELDS)), "")).lower()
    role = role.removesuffix("chunk").removesuffix("message")
    return "system" if _ROLELESS_ITEM.fullmatch(role) else role


def content_of(message: Any) -> Any:
    if isinstance(message, list):
        return message[1]
    fields = {name.lower(): value for name, value in unwrapped(message).items()}
    return first_of(fields, _CONTENT_FIELDS, empty=(None, ""))


def text_of(content: Any) -> str:
    """Return the text of a message's content. If the content has parts, only its text parts count."""
    if isinstance(content, list):
        parts = [part for part in content if isinstance(part, dict)]
        if any(part.get("citations") for part in parts):  # one text, which the API has split at each citation
            return "".join(part.get("text") or "" for part in parts).strip()
        return "\n".join(filter(None, map(text_of, content)))
    if not isinstance(content, dict):
        return "" if content is None else str(content).strip()
    kind = str(content.get("type"))
    if content.get("thought") or re.search("think|reason", kind):
        return ""
    return text_of(content.get("text") or content.get("content" if kind == "text" else "refusal"))


def message_rows(history: History) -> list[dict[str, str]]:
    return [{"role": message.role, "content": message.content} for message in history]
