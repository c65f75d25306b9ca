"""Call a user's web service as a system under test, with one POST of JSON for each question."""

import json
import os
import time
from contextlib import suppress
from email.message import Message
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from assay.data.formats.messages import message_rows
from assay.errors import AssayError, Stopped
from assay.models.chat.dispatcher import MAX_THROTTLED_IN_A_ROW, MAX_WAIT_SECONDS, throttled_pause
from assay.models.chat.http_errors import retry_after
from assay.models.network import Endpoint, HttpResponse, checked_header, decoded, split_url
from assay.records import Failure, digest_of
from assay.steps.answer.protocol import AnswerTask, System, SystemOutput
from assay.text.redaction import redacted_settings, remember_sent

TOKEN_VARIABLE = "ASSAY_SYSTEM_TOKEN"  # holds a bearer token, if the system wants one
ATTEMPTS_WHEN_BUSY = 3
MAX_REPLY_BYTES = 20_000_000
_BUSY_STATUSES = (502, 503, 504)


class HttpSystem(System):
    device = "cpu"

    def __init__(self, url: str, timeout: float) -> None:
        parts = split_url(url, "http://localhost:9000/answer", TOKEN_VARIABLE)
        remember_sent(parse_qsl(parts.query))
        self._url, self._timeout = url, timeout
        self._shown_url = redacted_settings(parts._replace(query="").geturl())  # a query may hold a key
        self._query_digest = parts.query and digest_of(redacted_settings(f"?{parts.query}"))
        self.name = urlsplit(self._shown_url).path.rstrip("/").rpartition("/")[2] or str(parts.hostname)

    def settings(self) -> dict[str, Any]:
        return {"system": self._shown_url} | ({"query": self._query_digest} if self._query_digest else {})

    @cached_property
    def _endpoint(self) -> Endpoint:
        headers = {"connection": "close"}  # an idle connection would block a service that has one thread
        if token := os.environ.get(TOKEN_VARIABLE, "").strip():
            headers["authorization"] = f"Bearer {checked_header(token, TOKEN_VARIABLE)}"
        return Endpoint(self._shown_url, headers, self._timeout)

    def prepare(self) -> None:
        self._endpoint.client.cookies.clear()  # so that no question continues the session of another

    def answer(self, task: AnswerTask) -> SystemOutput:
        body: dict[str, Any] = {
            "id": task.topic,
            "question": task.question,
            "prompt": task.prompt_with_history,
            "history": message_rows(task.history),
            "max_tokens": task.max_tokens,
        }
        if task.passages is not None:
            body["passages"] = [{"id": passage.id, "text": passage.text} for passage in task.passages]
        for attempt in range(ATTEMPTS_WHEN_BUSY):
            time.sleep(attempt)
            response = self._post_within_rate_limit(json.dumps(body).encode())
            if isinstance(response, Failure) or response.status not in _BUSY_STATUSES:
                break
        return response if isinstance(response, Failure) else self._read(response)

    def _post_within_rate_limit(self, content: bytes) -> HttpResponse | Failure:
        for in_a_row in range(1, MAX_THROTTLED_IN_A_ROW + 1):
            response = self._endpoint.post(self._url, content, MAX_REPLY_BYTES)
            if isinstance(response, Failure) or response.status != 429:
                return response
            pause = throttled_pause(in_a_row, retry_after(response.headers))
            if in_a_row == MAX_THROTTLED_IN_A_ROW or pause > MAX_WAIT_SECONDS:
                break
            time.sleep(pause)
        raise Stopped(f"Stopped, as {self._shown_url} keeps answering 429 (rate limit). Run again later.")

    def _read(self, response: HttpResponse) -> SystemOutput:
        status = response.status
        if 300 <= status < 400 or status in (401, 403, 404, 405, 407):
            raise AssayError(f"{self._shown_url} answered {status}. Check the address, and {TOKEN_VARIABLE}.")
        if status >= 400:
            return Failure("busy" if status in _BUSY_STATUSES else "error", f"The system answered {status}.")
        media = Message()
        media["content-type"] = response.headers.get("content-type", "text/plain")
        remedy = "Have the service send UTF-8, or name its charset in Content-Type."
        text = decoded(response.content, media.get_content_charset("UTF-8").upper(), remedy)
        if isinstance(text, Failure) or media.get_content_type() == "text/plain":
            return text
        with suppress(ValueError, RecursionError):
            reply = json.loads(text)
            if isinstance(reply, str | dict):
                return reply
        return Failure("unreadable", "The reply was neither plain text nor a JSON object.")
