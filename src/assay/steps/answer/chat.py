"""A model behind a chat server, as a system under test."""

from collections.abc import Iterator, Sequence
from typing import Any

from assay.errors import AssayError
from assay.models.chat.client import ChatClient
from assay.models.chat.dispatcher import Dispatcher
from assay.models.chat.messages import ChatRequest
from assay.models.chat.retries import plan_retry
from assay.records import Call, Failure
from assay.steps.answer.protocol import AnswerTask


class ChatSystem:
    def __init__(self, client: ChatClient) -> None:
        self.client, self.name = client, client.model.rpartition("/")[2]

    def settings(self) -> dict[str, Any]:
        return {"system": f"openai:{self.client.model}"} | self.client.identity

    def answer_all(
        self, tasks: Sequence[AnswerTask]
    ) -> Iterator[tuple[AnswerTask, str | Failure | None, Call | None]]:
        """None for a task that will be asked again: its reply was broken off, or spent its limit on thinking."""
        work = (
            (task, ChatRequest("", task.prompt, task.most_tokens, may_be_cut=True, history=task.history))
            for task in tasks
        )
        dispatcher = Dispatcher(self.client, work)
        to_retry: dict[AnswerTask, Failure] = {}
        try:
            for task, request, reply in dispatcher:
                failure = reply.failure
                if (
                    failure
                    and failure.cause in ("truncated", "aborted")
                    and (again := plan_retry(self.client, request, failure, can_split=False))
                ):
                    dispatcher.submit(task, again.applied_to(request))
                    to_retry[task] = failure
                    yield task, None, reply.call
                else:
                    to_retry.pop(task, None)
                    yield task, failure or reply.content.strip(), reply.call
        except AssayError:  # the job has stopped, as at a cap, so those failures stand
            yield from ((task, failure, None) for task, failure in to_retry.items())
            raise
