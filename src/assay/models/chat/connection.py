"""The HTTP connection to a chat server."""

import json
import os
import threading
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from assay.errors import AssayError
from assay.models.network import describe_connection_error
from assay.records import Failure
from assay.settings import Settings
from assay.text.redaction import (
    redacted_settings,
    remember_headers,
    remember_key,
    remember_sent,
    without_seen_keys,
)

if TYPE_CHECKING:
    import httpx2

OPENAI = "https://api.openai.com/v1"
_HEADERS_FROM = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


class NoResponse(NamedTuple):
    failure: Failure
    was_sent: bool  # so the server may have worked on it


class Connection:
    """Threads may share it. Nothing is opened until the first request."""

    def __init__(self, settings: Settings) -> None:
        self._url, self._query = _split_url(settings.base_url or OPENAI)
        self._settings = settings
        self._key = os.environ.get(settings.api_key_env, "").strip()
        remember_key(self._key)
        remember_sent(self._query.items())
        remember_headers(_further_headers())
        self.url = redacted_settings(self._url)
        """The address as it is stored and shown."""
        self._has_answered = False
        self._lock = threading.Lock()
        self._http: httpx2.Client | None = None

    def open(self) -> "httpx2.Client":
        import httpx2

        with self._lock:
            if self._http is None:
                try:
                    self._http = httpx2.Client(
                        headers=self._headers(),
                        params=self._query,
                        timeout=self._settings.timeout,
                        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=100),
                        follow_redirects=False,  # one would take the judged text to a server that the user did not name
                    )
                except (OSError, ValueError, httpx2.InvalidURL) as error:
                    raise AssayError(
                        f"Cannot connect to {self.url}: {describe_connection_error(error)}"
                    ) from None
        return self._http

    def post(self, route: str, body: dict[str, Any]) -> "httpx2.Response | NoResponse":
        """Raises AssayError if the server has never been reached."""
        import httpx2
        from socksio import SOCKSError  # httpx2 lets it through

        content = json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
        try:
            response = self.open().post(f"{self._url.removesuffix('/responses')}/{route}", content=content)
        except httpx2.TimeoutException as error:
            failure = Failure("timeout", f"No reply came within {self._settings.timeout:g} seconds.")
            return NoResponse(failure, not isinstance(error, httpx2.ConnectTimeout))
        except (httpx2.RequestError, httpx2.InvalidURL, UnicodeError, OverflowError, SOCKSError) as error:
            cause = describe_connection_error(error)
            is_unsent = isinstance(error, httpx2.ConnectError | httpx2.ProxyError)
            is_lost = isinstance(error, httpx2.RequestError) and not is_unsent
            if self._has_answered or is_lost:
                return NoResponse(Failure("transport", f"The connection failed: {cause}"), is_lost)
            raise AssayError(
                f"Cannot reach {self.url}: {cause} Start the server, or fix --base-url."
            ) from None
        self._has_answered = True
        return response

    def _headers(self) -> dict[str, str]:
        variable = self._settings.api_key_env
        if not self._key and self.url.startswith(OPENAI):
            raise AssayError(f"Set {variable}, or name another server with --base-url.")
        if not _fits_a_header(self._key):
            raise AssayError(f"{variable} holds characters that no key has. Copy it again.")
        given = _further_headers()
        if broken := next((name for name in given if not _fits_a_header(name + given[name])), None):
            source = _HEADERS_FROM.get(broken, "OPENAI_CUSTOM_HEADERS")
            raise AssayError(f"{source} holds characters that no header may have. Copy it again.")
        return {
            "authorization": f"Bearer {self._key or 'none'}",
            "content-type": "application/json",
            "accept": "application/json",
            "user-agent": "assay",
        } | {name.lower(): value for name, value in given.items() if name and value}


def parsed(text: str) -> Any:
    """Return a response's JSON, or else its text, without any key that the server echoed."""
    try:
        return without_seen_keys(json.loads(text))
    except (ValueError, RecursionError):
        return without_seen_keys(text)


def _further_headers() -> dict[str, str]:
    """Return the headers that OpenAI's own library takes from the environment."""
    given = {name: os.environ.get(source, "").strip() for name, source in _HEADERS_FROM.items()}
    lines = (line.partition(":") for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines())
    return given | {name.strip(): value.strip() for name, _, value in lines}


def _fits_a_header(text: str) -> bool:
    return text.isascii() and text.isprintable()


def _split_url(url: str) -> tuple[str, dict[str, str]]:
    """The address, which is stored, and its query, which may hold a secret and is not."""
    try:
        parts = urlsplit(url.strip())
        is_valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise AssayError("The base URL is no web address. Write it like http://localhost:8080/v1.")
    if "@" in parts.netloc:
        raise AssayError(
            "The base URL holds a name and password. Remove them, and put the key in OPENAI_API_KEY."
        )
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    return f"{parts.scheme}://{parts.netloc}{path}", dict(parse_qsl(parts.query))
