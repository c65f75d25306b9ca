"""Post to chat servers and systems under test, with errors that name the proxy or certificate setting at fault."""

import math
import os
import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import SplitResult, urlsplit

from assay.errors import AssayError
from assay.records import Failure
from assay.text.redaction import redacted
from assay.wording import some

if TYPE_CHECKING:
    import httpx2

CONNECT_TIMEOUT = Failure("timeout", "The server did not accept the connection in time.")

_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")


class Unreachable(AssayError):
    """No connection could be made, so the server never saw the request."""


class HttpResponse(NamedTuple):
    status: int
    headers: Mapping[str, str]
    content: bytes
    seconds: float


class Endpoint:
    """An endpoint takes JSON by POST. Threads may share it, and it opens nothing before the first request."""

    def __init__(self, shown_url: str, headers: Mapping[str, str], timeout: float) -> None:
        self._shown_url, self._timeout = shown_url, timeout
        self._headers = {"content-type": "application/json", "user-agent": "assay", **headers}

    @cached_property
    def client(self) -> "httpx2.Client":
        import httpx2

        try:
            return httpx2.Client(
                headers=self._headers,
                timeout=self._timeout,
                limits=httpx2.Limits(max_connections=None, max_keepalive_connections=100),
                follow_redirects=False,  # a redirect would send the text to a server that the user did not name
            )
        except (OSError, ValueError, httpx2.InvalidURL) as error:
            raise self._unreachable(error) from None

    def post(self, url: str, content: bytes, max_bytes: float = math.inf) -> HttpResponse | Failure:
        """Return the response, or a failure if it timed out or broke off. Raise `Unreachable` if connecting fails."""
        import httpx2
        from socksio import SOCKSError  # httpx2 does not wrap it

        try:
            with self.client.stream("POST", url, content=content) as response:
                body = bytearray()
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > max_bytes:
                        return Failure("too long", f"The reply is over {max_bytes:,} bytes long.")
            seconds = response.elapsed.total_seconds()
            return HttpResponse(response.status_code, response.headers, bytes(body), seconds)
        except httpx2.TimeoutException as error:
            if isinstance(error, httpx2.ConnectTimeout):
                return CONNECT_TIMEOUT
            return Failure("timeout", f"No reply came within {self._timeout:g} seconds.")
        except (httpx2.ConnectError, httpx2.ProxyError, httpx2.InvalidURL, SOCKSError) as error:
            raise self._unreachable(error) from None
        except (UnicodeError, OverflowError) as error:  # from a malformed host or port
            raise self._unreachable(error) from None
        except httpx2.RequestError as error:
            return Failure("transport", f"The connection failed: {describe_connection_error(error)}")

    def _unreachable(self, error: Exception) -> Unreachable:
        cause = describe_connection_error(error)
        return Unreachable(f"Cannot reach {self._shown_url}: {cause} Start the server, or fix its address.")


def split_url(url: str, example: str, key_variable: str) -> SplitResult:
    """Return the parts of a web address, or raise AssayError if it is malformed or holds a password."""
    try:
        parts = urlsplit(url.strip())
        is_valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise AssayError(f"The server's URL is not a web address. Write it like {example}.")
    if "@" in parts.netloc:
        raise AssayError(f"Remove the name and password from the URL, and put the key in {key_variable}.")
    return parts


def checked_header(text: str, variable: str) -> str:
    """Return text from an environment variable, or raise AssayError if it cannot go in an HTTP header."""
    if not (text.isascii() and text.isprintable()):
        raise AssayError(f"{variable} holds characters that an HTTP header cannot have. Copy it again.")
    return text


def decoded(output: bytes, encoding: str, remedy: str) -> str | Failure:
    """Decode the output of a server or a command. Any invalid byte gives a failure, so that it is never scored."""
    try:
        text = output.decode(encoding)
    except UnicodeDecodeError as error:
        fault = f"byte {error.start + 1:,} is 0x{output[error.start]:02X}"
    except LookupError:
        fault = "there is no such encoding"
    else:
        if "\0" not in text:
            return text.removeprefix("\ufeff")
        fault = "it holds zero bytes, as UTF-16 does"
    return Failure("unreadable", f"The output is not {encoding} text: {fault}. {remedy}")


def first_line(error: BaseException) -> str:
    """Return the first line of an exception's message, or its type's name if it has no message."""
    return str(error).strip().partition("\n")[0] or type(error).__name__


def describe_connection_error(error: BaseException) -> str:
    """Explain a connection error in whole sentences, without quoting a proxy's password."""
    cause = first_line(error).rstrip(".")
    proxies = sorted(name for name, value in os.environ.items() if value and name.upper() in _PROXY_VARIABLES)
    if any("@" in os.environ[name] for name in proxies):
        cause = re.sub("'.*'", "'…'", cause)
    sentences = [f"{redacted(cause)}."]
    certificates = os.environ.get("SSL_CERT_FILE")
    if certificates and not Path(certificates).is_file():
        sentences.append(f"SSL_CERT_FILE names {certificates}, which is not a file. Correct it, or unset it.")
    elif re.search("certificate|X509|PEM", cause):
        sentences.append("Check that SSL_CERT_FILE names a PEM file with the server's certificate authority.")
    if proxies:
        sentences.append(f"Check the proxy settings in {some(proxies, 8)}.")
    return " ".join(sentences)
