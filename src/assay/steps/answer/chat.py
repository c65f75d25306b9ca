"""A model behind a chat server, as a system under test."""

from collections.abc import Iterator, Sequence
from typing import Any

from assay.errors import AssayError
from assay.models.chat.client import ChatClient
from assay.models.chat.dispatcher import Dispatcher
from assay.models.chat.messages import ChatRequest
from assay.records import Failure, Usage
from assay.steps.answer.protocol import AnswerTask, Attempt, System


class ChatSystem(System):
    def __init__(self, client: ChatClient) -> None:
        self.client, self.name = client, client.model.rpartition("/")[2]

    def settings(self) -> dict[str, Any]:
        return {"system": f"openai:{self.client.model}"} | self.client.identity

    def attempts(self, tasks: Sequence[AnswerTask]) -> Iterator[Attempt]:
        """Send the tasks concurrently. A task is retried if its reply broke off, or thinking used up its limit."""
        work = (
            (t, ChatRequest("", t.prompt, t.max_tokens, is_answer=True, history=t.history)) for t in tasks
        )
        dispatcher = Dispatcher(self.client, work)
        retried: dict[AnswerTask, Failure] = {}
        try:
            for task, request, reply in dispatcher:
                failure, call = reply.failure, reply.call
                usage = (
                    Usage(call.seconds, call.cost, call.prompt_tokens + call.reply_tokens)
                    if call
                    else Usage()
                )
                retried.pop(task, None)
                if (
                    failure
                    and failure.cause in ("truncated", "aborted")
                    and dispatcher.retry(task, request, failure)
                ):
                    retried[task] = failure
                yield Attempt(
                    task, None if task in retried else failure or reply.content.strip(), usage, call
                )
        except AssayError:  # the job has stopped, as at a cap, so those failures are final
            yield from (Attempt(task, failure, Usage()) for task, failure in retried.items())
            raise
