"""A user's own system behind an address: one POST of JSON for each question."""

import json
import os
import time
from http.client import HTTPException, InvalidURL
from itertools import count
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import parse_qsl, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from assay.data.formats.messages import message_rows
from assay.errors import AssayError, Stopped
from assay.models.chat.dispatcher import LONGEST_WAIT, MOST_THROTTLED_IN_A_ROW, throttled_pause
from assay.models.chat.http_errors import retry_after
from assay.models.network import describe_connection_error
from assay.records import Failure, digest_of
from assay.steps.answer.protocol import AnswerTask, System, decoded
from assay.text.redaction import redacted_settings, remember_sent

TOKEN = "ASSAY_SYSTEM_TOKEN"  # the variable that holds a bearer token, if the system wants one
ATTEMPTS, LARGEST_REPLY = 3, 20_000_000


class _NoRedirects(HTTPRedirectHandler):
    """One would take the question, and the token, to a server that the user did not name."""

    def redirect_request(self, *arguments: Any) -> None:
        return None


class _Throttled(Exception):
    def __init__(self, wait: float | None) -> None:
        self.wait = wait


class Http(System):
    device = "cpu"

    def __init__(self, url: str, timeout: float) -> None:
        try:
            parts = urlsplit(url)
            is_plain = bool(parts.hostname) and parts.port != 0 and "@" not in parts.netloc
        except ValueError:
            is_plain = False
        if not is_plain:
            raise AssayError(
                f"Write the system's address like http://localhost:9000/answer, and any token in {TOKEN}."
            )
        self._url, self._timeout = url, timeout
        remember_sent(parse_qsl(parts.query))
        self._shown = redacted_settings(parts._replace(query="").geturl())  # any of a query may be a key
        self._query = parts.query and digest_of(redacted_settings(f"?{parts.query}"))
        self.name = urlsplit(self._shown).path.rstrip("/").rpartition("/")[2] or str(parts.hostname)

    def settings(self) -> dict[str, Any]:
        return {"system": self._shown} | ({"query": self._query} if self._query else {})

    def answer(self, task: AnswerTask) -> str | dict[str, Any] | Failure:
        asked: dict[str, Any] = {
            "id": task.topic,
            "question": task.question,
            "prompt": task.prompt_with_history,
            "history": message_rows(task.history),
            "max_tokens": task.most_tokens,
        }
        asked |= (
            {}
            if task.passages is None
            else {"passages": [{"id": p.id, "text": p.text} for p in task.passages]}
        )
        headers = {"Content-Type": "application/json"}
        if token := os.environ.get(TOKEN, "").strip():
            if not (token.isascii() and token.isprintable()):
                raise AssayError(f"{TOKEN} holds characters that no token has. Copy it again.")
            headers["Authorization"] = f"Bearer {token}"
        for attempt in range(ATTEMPTS):
            time.sleep(attempt)
            outcome = self._post_within_rate_limit(Request(self._url, json.dumps(asked).encode(), headers))
            if not (isinstance(outcome, Failure) and outcome.cause == "busy"):
                break
        return outcome

    def _post_within_rate_limit(self, request: Request) -> str | dict[str, Any] | Failure:
        for in_a_row in count(1):
            try:
                return self._post(request)
            except _Throttled as throttled:
                pause = throttled_pause(in_a_row, throttled.wait)
            if in_a_row == MOST_THROTTLED_IN_A_ROW or pause > LONGEST_WAIT:
                break
            time.sleep(pause)
        raise Stopped(
            f"Stopped, as {self._shown} keeps answering 429. Run again when its rate limit has lifted."
        )

    def _post(self, request: Request) -> str | dict[str, Any] | Failure:
        try:
            with build_opener(_NoRedirects).open(request, timeout=self._timeout) as response:
                body, headers = response.read(LARGEST_REPLY), response.headers
                if len(body) == LARGEST_REPLY:
                    return Failure("too long", f"The reply is over {LARGEST_REPLY:,} bytes long.")
                response.read()  # this raises if the body broke off short of its stated length
        except HTTPError as error:
            error.close()
            if error.code < 400 or error.code in (401, 403, 404, 405, 407):
                raise AssayError(
                    f"{self._shown} answered {error.code}. Check the address, and {TOKEN}."
                ) from None
            if error.code == 429:
                raise _Throttled(
                    retry_after({name.lower(): v for name, v in error.headers.items()})
                ) from None
            return Failure(
                "busy" if error.code in (502, 503, 504) else "error",
                f"The system answered {error.code}.",
            )
        except (OSError, HTTPException, ValueError, OverflowError) as error:
            reason = error.reason if isinstance(error, URLError) else error
            is_unsent = isinstance(error, URLError | InvalidURL | ValueError | OverflowError)
            if is_unsent and not isinstance(reason, TimeoutError):
                raise AssayError(
                    f"Cannot reach {self._shown}: {describe_connection_error(reason)} Start it, or fix the address."
                ) from None
            return Failure("transport", f"The connection failed: {error}.")
        charset = headers.get_content_charset("UTF-8").upper()
        text = decoded(body, charset, "Have the service send UTF-8, or name its charset in Content-Type.")
        if isinstance(text, Failure) or headers.get_content_type() == "text/plain":
            return text
        try:
            reply = json.loads(text)
        except (ValueError, RecursionError):
            reply = None
        return (
            reply
            if isinstance(reply, str | dict)
            else Failure("unreadable", "The reply was neither plain text nor a JSON object.")
        )
