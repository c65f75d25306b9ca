"""Run a model behind a chat server as a system under test."""

from collections.abc import Iterator, Sequence
from typing import Any

from assay.errors import AssayError
from assay.models.chat.client import ChatClient
from assay.models.chat.dispatcher import Dispatcher
from assay.models.chat.messages import ChatRequest
from assay.records import Failure, Usage
from assay.steps.answer.protocol import AnswerTask, Attempt, System

_RETRIED_CAUSES = ("truncated", "aborted")  # thinking used up the limit, or the reply broke off


class ChatSystem(System):
    def __init__(self, client: ChatClient) -> None:
        self.client, self.name = client, client.model.rpartition("/")[2]

    def settings(self) -> dict[str, Any]:
        return {"system": f"openai:{self.client.model}"} | self.client.identity

    def attempts(self, tasks: Sequence[AnswerTask]) -> Iterator[Attempt]:
        requests = (ChatRequest("", t.prompt, t.max_tokens, is_answer=True, history=t.history) for t in tasks)
        dispatcher = Dispatcher(self.client, zip(tasks, requests, strict=True))
        retried: dict[AnswerTask, Failure] = {}
        try:
            for task, request, reply in dispatcher:
                failure, call, usage = reply.failure, reply.call, Usage()
                if call:
                    usage = Usage(call.seconds, call.cost, call.prompt_tokens + call.reply_tokens)
                if failure and failure.cause in _RETRIED_CAUSES and dispatcher.retry(task, request, failure):
                    retried[task] = failure
                    yield Attempt(task, None, usage, call)
                else:
                    retried.pop(task, None)
                    yield Attempt(task, failure or reply.content.strip(), usage, call)
        except AssayError:  # the job has stopped, as at a cap, so those failures are final
            yield from (Attempt(task, failure, Usage()) for task, failure in retried.items())
            raise
