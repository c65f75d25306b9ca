"""One request to one model on one server."""

import json
import os
import re
import threading
import time
from collections.abc import Iterable
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from assay.errors import AssayError
from assay.models.chat.http_errors import Refusal, retry_after
from assay.models.chat.messages import Reply, Request
from assay.models.chat.replies import content_of, token_counts
from assay.progress import log
from assay.records import Call, Failure, well_formed
from assay.settings import Settings

OPENAI = "https://api.openai.com/v1"
_OURS = ("model", "messages", "response_format", "max_tokens", "max_completion_tokens", "stream", "n")
_ALSO_CALLED = {"response_format": "response_format|json_schema|json_object|structured output|json mode"}


class ChatClient:
    """Threads may share it. It learns from errors which parameters the server takes, and counts what is spent."""

    def __init__(self, model: str, settings: Settings) -> None:
        self.model, self.settings = model, settings
        self.url, self._query = _split_url(settings.base_url or OPENAI)
        if taken := [name for name in settings.parameters if name in _OURS]:
            raise AssayError(f"assay sets the parameter `{taken[0]}` itself. Remove it from `parameters`.")
        self.parameters = {"temperature": 0} | settings.parameters
        self.tokens_spent, self.cost_spent = 0, 0.0
        self.has_answered = False
        self._key = os.environ.get(settings.api_key_env, "").strip()
        self._changes: set[str] = set()  # what the server has refused
        self._growth = 1
        self._lock = threading.Lock()
        self._sdk: Any = None

    @property
    def identity(self) -> dict[str, Any]:
        """What its replies depend on, besides the prompt."""
        return {
            "server": self.url,
            "model": self.model,
            "parameters": self.parameters,
            "repeat": self.settings.repeat,
        }

    def do_without(self, parameters: Iterable[str]) -> None:
        self._changes.update(parameters)

    def reply_limit(self, request: Request) -> int:
        return min(request.reply_tokens * max(request.growth, self._growth), self.settings.reply_tokens)

    def body(self, request: Request) -> dict[str, Any]:
        changes = frozenset(self._changes)
        messages = [
            {"role": "system", "content": request.instructions},
            {"role": "user", "content": request.data},
        ]
        if "system" in changes or not request.instructions:
            messages = [{"role": "user", "content": f"{request.instructions}\n\n{request.data}".strip()}]
        messages[-1:-1] = [{"role": message.role, "content": message.content} for message in request.history]
        body = {"model": self.model, "messages": messages, **self.parameters}
        # Servers that do not know max_completion_tokens ignore it, while max_tokens fails loudly.
        body["max_completion_tokens" if "max_tokens" in changes else "max_tokens"] = self.reply_limit(request)
        if request.schema:
            strict = {
                "type": "json_schema",
                "json_schema": {"name": "reply", "strict": True, "schema": request.schema},
            }
            body["response_format"] = {"type": "json_object"} if "json_schema" in changes else strict
        return {name: value for name, value in body.items() if name not in changes}

    def send(self, request: Request) -> Reply:
        """Raises AssayError where no request can succeed: a wrong key, an unknown model, an empty quota."""
        import httpx2
        import openai

        body = self.body(request)
        try:
            connection, start = self._connection(), time.perf_counter()
            response = connection.post("/chat/completions", body=body, cast_to=httpx2.Response)
        except openai.APIStatusError as error:
            response = error.response
        except openai.APITimeoutError:
            return Reply(
                failure=Failure("timeout", f"No reply came within {self.settings.timeout:g} seconds.")
            )
        except openai.APIConnectionError as error:
            cause = self.without_key(str(error.__cause__ or error))
            if not self.has_answered and isinstance(error.__cause__, httpx2.ConnectError):
                raise AssayError(
                    f"Cannot reach {self.url}: {cause}. Start the server, or fix --base-url."
                ) from None
            return Reply(failure=Failure("transport", f"The connection failed: {cause}."))
        self.has_answered = True
        parsed = self.parsed(response.text)
        if response.is_success and not (isinstance(parsed, dict) and parsed.get("error")):
            return self.read(request, parsed, body, time.perf_counter() - start)
        refusal = Refusal.of(response.status_code if not response.is_success else 502, parsed)
        return Reply(failure=self._failure(refusal, body), wait=retry_after(response.headers))

    def read(
        self, request: Request, completion: Any, body: dict[str, Any], seconds: float | None = None
    ) -> Reply:
        """The reply in a completion, which was made for `body`."""
        content = content_of(completion, request)
        if isinstance(content, Failure) and content.cause == "transport":
            return Reply(failure=content)
        raw = well_formed(json.dumps(completion["choices"][0], ensure_ascii=False))
        prompt_tokens, reply_tokens = token_counts(completion)
        tokens = prompt_tokens or request.likely_tokens, reply_tokens or len(raw) // 4
        sent = {name: value for name, value in body.items() if name != "messages"}
        sent |= {"response_format": sent["response_format"]["type"]} if "response_format" in sent else {}
        sent |= {"answered_by": str(completion.get("model"))[:200]} if completion.get("model") else {}
        refused = tuple(name for name in self.parameters if name in self._changes and name not in body)
        call = Call(request.digest, sent, raw, *tokens, self.settings.cost(*tokens), refused, seconds)
        with self._lock:
            self.tokens_spent += sum(tokens)
            self.cost_spent += call.cost or 0
            if isinstance(content, str):  # a model that needed more room once will need it again
                self._growth = max(self._growth, request.growth)
        return Reply(content, call=call) if isinstance(content, str) else Reply(failure=content, call=call)

    def parsed(self, text: str) -> Any:
        text = self.without_key(text)
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            return text

    def without_key(self, text: str) -> str:
        # A very short key is a placeholder such as "x", and blanking it would wreck the text.
        for secret in (self._key, *(value for name, value in self._query.items() if "key" in name.lower())):
            text = text.replace(secret, "[key]") if len(secret) >= 8 else text
        return text

    def _connection(self) -> Any:
        import openai

        with self._lock:
            if self._sdk is None:
                if not self._key and self.url == OPENAI:
                    raise AssayError(
                        f"Set {self.settings.api_key_env}, or name another server with --base-url."
                    )
                if not (self._key.isascii() and self._key.isprintable()):
                    raise AssayError(
                        f"{self.settings.api_key_env} holds characters that no key has. Copy it again."
                    )
                self._sdk = openai.OpenAI(
                    api_key=self._key or "none",
                    base_url=self.url,
                    default_query=self._query,
                    timeout=self.settings.timeout,
                    max_retries=0,
                    # A redirect would take the judged text to a server that the user did not name.
                    http_client=openai.DefaultHttpxClient(follow_redirects=False),
                )
        return self._sdk

    def _failure(self, refusal: Refusal, body: dict[str, Any]) -> Failure:
        said = f"{self.url} answered {refusal.status}: {refusal.message}."
        if refusal.is_wrong_key:  # its message may quote part of the key
            raise AssayError(f"{self.url} refused the key. Put the right one in {self.settings.api_key_env}.")
        if refusal.is_out_of_quota:
            raise AssayError(
                f"{said} The quota is used up: add credit, and run the same command to carry on."
            )
        failure = refusal.failure
        if failure.cause == "rejected" and (change := _refused_part(refusal, body)):
            with self._lock:
                if change not in self._changes:
                    log.warning(f"The server does not take `{change}`. Carrying on without it.")
                self._changes.add(change)
            return Failure("adapted", failure.message)
        if refusal.is_unknown_model:
            raise AssayError(
                f"{said} Check the model's name, {self.model!r}; on Azure it is the deployment's."
            )
        if refusal.status in (404, 405) or refusal.status < 400:
            raise AssayError(f"{said} Check --base-url, which usually ends in /v1, and the model's name.")
        if refusal.status == 403 and failure.cause == "rejected":
            raise AssayError(f"{said} Check that the key in {self.settings.api_key_env} may use this model.")
        return failure


def _refused_part(refusal: Refusal, body: dict[str, Any]) -> str | None:
    """The part of the request that the error names, if we can do without it."""
    named = f"{refusal.parameter or ''} {refusal.words}"
    optional = [name for name in body if name not in ("model", "messages")]
    for name in sorted(optional, key=lambda name: name != refusal.parameter):
        if re.search(rf"\b({_ALSO_CALLED.get(name) or re.escape(name)})\b", named):
            is_schema = name == "response_format" and body[name]["type"] == "json_schema"
            return "json_schema" if is_schema else name
    has_system = len(body["messages"]) > 1
    return (
        "system"
        if has_system and re.search(r"system'?( role| message|\W*$| with)|roles must", named)
        else None
    )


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
