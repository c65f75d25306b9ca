"""What an error from a chat server means."""

import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

from assay.records import Failure, well_formed
from assay.text.redaction import redacted

_NO_QUOTA = re.compile(
    r"insufficient_quota|credit.balance|(spend|usage)_limit_exceeded|billing_hard_limit|key limit exceeded"
)
_BAD_KEY = re.compile(r"invalid.api.key|api.key.(is.)?(not.valid|invalid)|incorrect.api.key|valid.api.key")
_NO_MODEL = re.compile(
    r"model_not_found|deploymentnotfound|(unknown|invalid) model|model.{0,80}(not found|not exist)|not a valid model"
)
_WRONG_ROUTE = re.compile(
    r"only supported in v1/responses|supported on this route|does not support the \S*/(completions|responses)\W? api"
)
_THROTTLED = re.compile(r"rate.?limit|throttl|too many requests")
_TOO_LONG = re.compile(
    r"context.(length|size|window)|prompt is too long|too many (input )?tokens|request too large|input token count"
)
_OUT_OF_ROOM = re.compile(r"output limit was reached|max_tokens_exceeded|max completion tokens reached")
_FILTERED = re.compile(
    r"content.filter|content.policy|content management policy|requires moderation|was flagged|guardrail"
    r"|request blocked|prohibited.content|usage (guidelines|polic)|safety.check"
)
_BAD_VALUE = re.compile(r"invalid.value|supported values are|must be one of")
_CONTEXT_AND_PROMPT = re.compile(
    r"context length is (\d+) tokens.{0,80}?(\d+) (?:input tokens|in the messages)"
)
_ASKS_TO_WAIT = re.compile(r"(?:retry|try again) (?:in|after) ((?:\d+(?:\.\d+)? ?(?:ms|h|m|s))+)")
_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


class Refusal(NamedTuple):
    status: int
    message: str
    words: str  # the type, code and message in lower case, to be searched
    parameter: str | None
    wait: float | None  # seconds that the server asked us to wait
    is_passed_on: bool  # by a router, which has therefore taken the key

    @classmethod
    def of(cls, status: int, body: Any, headers: Mapping[str, str]) -> "Refusal | None":
        """None for a reply that holds no error. A router such as OpenRouter also sends errors with a 200."""
        error = _error_in(body)
        if 200 <= status < 300:
            if error is None:
                return None
            code = str(error.get("code"))
            status = int(code) if re.fullmatch(r"[45]\d\d", code) else 502
        error = error or _fields(body)
        about = _fields(error.get("metadata"))
        errors = [error, _providers_error(about["raw"])] if about.get("raw") else [error]
        said = (str(one.get("message") or one.get("detail") or "") for one in errors)
        message = " ".join(redacted(well_formed(": ".join(filter(None, said)) or "no reason given")).split())
        kinds = [one.get(name) for one in (*errors, about) for name in ("type", "code", "error_type")]
        kinds += ["content_filter"] if "flagged_input" in about else []
        words = " ".join([*map(str, filter(None, kinds)), message[:400]]).lower()
        parameter, wait = errors[-1].get("param"), retry_after(headers)
        return cls(
            status,
            message[:300].rstrip("."),
            words,
            parameter if isinstance(parameter, str) else None,
            _wait_in(message.lower()) if wait is None else wait,
            len(errors) > 1,
        )

    @property
    def is_out_of_quota(self) -> bool:
        return (self.status == 402 and self.wait is None) or bool(_NO_QUOTA.search(self.words))

    @property
    def is_wrong_key(self) -> bool:
        return self.status == 401 or (self.status in (400, 403) and bool(_BAD_KEY.search(self.words)))

    @property
    def is_unknown_model(self) -> bool:
        return self.status < 429 and bool(_NO_MODEL.search(self.words))

    @property
    def is_wrong_value(self) -> bool:
        """As against a parameter that the server does not know, or does not let anyone set."""
        return bool(_BAD_VALUE.search(self.words))

    @property
    def room_left(self) -> int | None:
        """For the reply, where the error gives the sizes of the context and of the prompt."""
        sizes = _CONTEXT_AND_PROMPT.search(self.words)
        return int(sizes[1]) - int(sizes[2]) if sizes else None

    @property
    def is_wrong_address(self) -> bool:
        return self.status in (404, 405) or self.status < 400 or bool(_WRONG_ROUTE.search(self.words))

    @property
    def may_follow_work(self) -> bool:
        """Whether the model may have worked first, as when a gateway gives up waiting for it."""
        return self._cause == "transport"

    @property
    def failure(self) -> Failure:
        """For an error that need not stop the job."""
        return Failure(self._cause, f"The server answered {self.status}: {self.message}.")

    @property
    def _cause(self) -> str:
        if self.is_wrong_address:
            return "rejected"
        if self.status == 413 or "request too large" in self.words:  # for a whole minute's allowance, too
            return "too long"
        if self.status in (402, 429) or _THROTTLED.search(self.words):
            return "throttled"
        if _TOO_LONG.search(self.words):
            return "too long"
        if _OUT_OF_ROOM.search(self.words):
            return "truncated"
        if _FILTERED.search(self.words):
            return "filtered"
        if self.status in (503, 529):
            return "busy"
        return "transport" if self.status in (408, 409) or self.status >= 500 else "rejected"


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Seconds to wait, given as milliseconds, as seconds or as a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        try:
            if math.isfinite(seconds := float(headers[name]) * unit):
                return max(seconds, 0.0)
        except (KeyError, ValueError):
            continue
    try:
        moment = parsedate_to_datetime(headers["retry-after"])
    except (KeyError, ValueError):
        return None
    return max((moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds(), 0.0)


def _wait_in(message: str) -> float | None:
    """Gemini sends no header, but says "Please retry in 38.8s"."""
    if not (asked := _ASKS_TO_WAIT.search(message)):
        return None
    parts = re.findall(r"([\d.]+) ?(ms|h|m|s)", asked[1])
    return sum(float(amount) * _SECONDS_IN[unit] for amount, unit in parts)


def _error_in(body: Any) -> dict[str, Any] | None:
    fields = _fields(body)
    error = fields.get("error") or _fields(fields.get("choices")).get("error")
    return _fields(error) if error else None


def _providers_error(raw: Any) -> dict[str, Any]:
    """A router passes it on as text, which may be JSON."""
    with suppress(TypeError, ValueError, RecursionError):
        raw = json.loads(raw)
    return _error_in(raw) or _fields(raw)


def _fields(value: Any) -> dict[str, Any]:
    value = value[0] if isinstance(value, list) and value else value  # Gemini wraps its errors in a list
    return value if isinstance(value, dict) else {"message": value}
