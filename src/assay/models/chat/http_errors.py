"""Classify a chat server's errors. Servers agree on few codes, so an error's text is searched too."""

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

_NO_QUOTA = (
    r"insufficient_quota|credit.balance|(spend|usage)_limit_exceeded|billing_hard_limit|key limit exceeded"
)
_BAD_KEY = r"valid.api.key|api.key.(is.)?(not.valid|invalid)|incorrect.api.key"
_NO_MODEL = (
    r"model_not_found|deploymentnotfound|(unknown|invalid|not a valid) model|model.{0,80}not (found|exist)"
)
_WRONG_ROUTE = (
    r"only supported in v1/responses|supported on this route|not support the \S*/(completions|responses)"
)
_FILTERED = (
    r"content.filter|content.policy|content management policy|requires moderation|was flagged|guardrail"
    r"|request blocked|prohibited.content|usage (guidelines|polic)|safety.check"
)
# The first row whose statuses or pattern match an error gives its cause.
_CAUSES = (
    ("too long", (413,), "request too large"),  # also with a 429, if it exceeds a whole minute's allowance
    ("throttled", (402, 429), "rate.?limit|throttl|too many requests"),
    (
        "too long",
        (),
        "context.(length|size|window)|prompt is too long|too many (input )?tokens|input token count",
    ),
    ("truncated", (), "output limit was reached|max_tokens_exceeded|max completion tokens reached"),
    ("filtered", (), _FILTERED),
    ("busy", (503, 529), None),
    ("transport", (408, 409, *range(500, 600)), None),  # the model may have worked, so this may be billed
)
_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


class ServerError(NamedTuple):
    status: int
    message: str
    text: str  # the error's type, code and message, in lower case
    parameter: str | None
    wait: float | None  # seconds that the server asked us to wait
    is_from_provider: bool  # a router passed it on, and so has accepted the API key

    @classmethod
    def parse(cls, status: int, body: Any, headers: Mapping[str, str]) -> "ServerError | None":
        """Return the error in a response, if any. A router such as OpenRouter also sends errors with a 200."""
        error = _error_in(body)
        if 200 <= status < 300:
            if error is None:
                return None
            code = str(error.get("code"))
            status = int(code) if re.fullmatch(r"[45]\d\d", code) else 502
        errors = [error or _as_object(body)]
        metadata = _as_object(errors[0].get("metadata"))
        if raw := metadata.get("raw"):
            with suppress(TypeError, ValueError, RecursionError):
                raw = json.loads(raw)
            errors.append(_error_in(raw) or _as_object(raw))
        messages = filter(None, (str(each.get("message") or each.get("detail") or "") for each in errors))
        message = " ".join(redacted(well_formed(": ".join(messages) or "no reason given")).split())
        codes = [each.get(name) for each in (*errors, metadata) for name in ("type", "code", "error_type")]
        if "flagged_input" in metadata:
            codes.append("content_filter")
        text = " ".join([*map(str, filter(None, codes)), message[:400]]).lower()
        parameter = errors[-1]["param"] if isinstance(errors[-1].get("param"), str) else None
        wait = retry_after(headers, message)
        return cls(status, message[:300].rstrip("."), text, parameter, wait, len(errors) > 1)

    def mentions(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.text))

    @property
    def is_out_of_quota(self) -> bool:
        return (self.status == 402 and self.wait is None) or self.mentions(_NO_QUOTA)

    @property
    def is_wrong_key(self) -> bool:
        return self.status == 401 or (self.status in (400, 403) and self.mentions(_BAD_KEY))

    @property
    def is_unknown_model(self) -> bool:
        return self.status < 429 and self.mentions(_NO_MODEL)

    @property
    def is_wrong_address(self) -> bool:
        return self.status in (404, 405) or self.status < 400 or self.mentions(_WRONG_ROUTE)

    @property
    def cause(self) -> str:
        for cause, statuses, pattern in () if self.is_wrong_address else _CAUSES:
            if self.status in statuses or (pattern and self.mentions(pattern)):
                return cause
        return "rejected"

    @property
    def failure(self) -> Failure:
        return Failure(self.cause, f"The server answered {self.status}: {self.message}.")


def retry_after(headers: Mapping[str, str], message: str = "") -> float | None:
    """Return the seconds that a server asks us to wait. Gemini sends no header, but says "retry in 38.8s"."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(KeyError, ValueError):
            seconds = float(headers[name]) * unit
            if math.isfinite(seconds):
                return max(seconds, 0.0)
    with suppress(KeyError, ValueError):
        date = parsedate_to_datetime(headers["retry-after"])
        return max((date.replace(tzinfo=date.tzinfo or UTC) - datetime.now(UTC)).total_seconds(), 0.0)
    duration = r"(\d+(?:\.\d+)?) ?(ms|h|m|s)"
    if asked := re.search(rf"(?:retry|try again) (?:in|after) (?:{duration})+", message.lower()):
        return sum(float(amount) * _SECONDS_IN[unit] for amount, unit in re.findall(duration, asked[0]))
    return None


def _error_in(body: Any) -> dict[str, Any] | None:
    fields = _as_object(body)
    error = fields.get("error") or _as_object(fields.get("choices")).get("error")
    return _as_object(error) if error else None


def _as_object(value: Any) -> dict[str, Any]:
    value = value[0] if isinstance(value, list) and value else value  # Gemini wraps its errors in a list
    return value if isinstance(value, dict) else {"message": value}
