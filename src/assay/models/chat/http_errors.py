"""What an HTTP error from a chat server means."""

import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

from assay.records import Failure

_NO_QUOTA = re.compile(r"insufficient_quota|credit.balance|(spend|usage)_limit_exceeded|billing_hard_limit")
_BAD_KEY = re.compile(r"invalid.api.key|api.key.(is.)?(not.valid|invalid)|incorrect.api.key|valid.api.key")
_NO_MODEL = re.compile(
    r"model_not_found|deploymentnotfound|(unknown|invalid) model|model.{0,80}(not found|not exist)"
)
_TOO_LONG = re.compile(
    r"context.(length|size|window)|prompt is too long|too many (input )?tokens|request too large|input token count"
)
_FILTERED = re.compile(r"content.filter|content.policy|content management policy")


class Refusal(NamedTuple):
    status: int
    message: str
    words: str  # the type, code and message in lower case, to be searched
    parameter: str | None

    @classmethod
    def of(cls, status: int, body: Any) -> "Refusal":
        body = body[0] if isinstance(body, list) and body else body  # Gemini wraps its errors in a list
        error = (body.get("error") or body) if isinstance(body, dict) else body
        fields = error if isinstance(error, dict) else {"message": error}
        message = " ".join(str(fields.get("message") or fields.get("detail") or "no reason given").split())[
            :300
        ]
        parameter = fields.get("param")
        words = f"{fields.get('type')} {fields.get('code')} {message}".lower()
        return cls(status, message.rstrip("."), words, parameter if isinstance(parameter, str) else None)

    @property
    def is_out_of_quota(self) -> bool:
        return self.status == 402 or bool(_NO_QUOTA.search(self.words))

    @property
    def is_wrong_key(self) -> bool:
        return self.status == 401 or (self.status in (400, 403) and bool(_BAD_KEY.search(self.words)))

    @property
    def is_unknown_model(self) -> bool:
        return self.status < 429 and bool(_NO_MODEL.search(self.words))

    @property
    def failure(self) -> Failure:
        """For an error that need not stop the job."""
        cause = "rejected"
        if self.status == 413 or _TOO_LONG.search(self.words):
            cause = "too long"
        elif _FILTERED.search(self.words):
            cause = "filtered"
        elif self.status in (429, 503, 529):
            cause = "busy"
        elif self.status in (408, 409) or self.status >= 500:
            cause = "transport"
        return Failure(cause, f"The server answered {self.status}: {self.message}.")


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
