"""Ask a chat model for JSON objects, and ask again when a reply cannot be used."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar

from assay.models.chat.client import ChatClient
from assay.models.chat.dispatcher import Dispatcher
from assay.models.chat.messages import ChatRequest
from assay.models.chat.replies import json_in, unreadable
from assay.records import Call, Failure

T = TypeVar("T")
R = TypeVar("R")


def parse_reply(content: str | Failure, read: Callable[[dict[str, Any]], R]) -> R | Failure:
    """Pass the JSON object in a reply to `read`, which raises ValueError if it cannot use the object."""
    try:
        return content if isinstance(content, Failure) else read(json_in(content))
    except ValueError as error:
        return unreadable(error)


def ask_for_json(
    client: ChatClient,
    requests: Iterable[tuple[T, ChatRequest]],
    read: Callable[[T, dict[str, Any]], R],
    on_call: Callable[[Call], None] | None = None,
) -> Iterator[tuple[T, R | Failure]]:
    """Yield each request's subject with its parsed reply. `on_call` is told of every call that was paid for."""
    dispatcher = Dispatcher(client, requests)
    for subject, request, reply in dispatcher:
        if reply.call and on_call:
            on_call(reply.call)
        result = parse_reply(reply.failure or reply.content, partial(read, subject))
        if not (isinstance(result, Failure) and dispatcher.retry(subject, request, result)):
            yield subject, result
