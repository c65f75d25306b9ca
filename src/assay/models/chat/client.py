"""Send a request to a chat model, and adapt later requests to the server's errors."""

import json
import os
import threading
from collections.abc import Iterable
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl, urlencode

from msgspec.structs import replace

from assay.errors import AssayError
from assay.models.chat.http_errors import ServerError
from assay.models.chat.logprobs import digit_probabilities, without_logprobs
from assay.models.chat.messages import TRANSIENT_CAUSES, ChatReply, ChatRequest
from assay.models.chat.parameters import LOGPROBS, Parameters, limit_in
from assay.models.chat.replies import TokenUsage, content_of, token_usage
from assay.models.chat.responses_api import CHAT_ROUTE, RESPONSES_ROUTE, Body, as_completion, on_route
from assay.models.chat.spending import Spending
from assay.models.network import CONNECT_TIMEOUT, Endpoint, Unreachable, checked_header, decoded, split_url
from assay.progress import log
from assay.records import Call, Failure, well_formed
from assay.settings import Settings
from assay.text import redaction
from assay.wording import argument

OPENAI_URL = "https://api.openai.com/v1"

_HEADER_VARIABLES = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
_REPLACEMENTS = {"max_tokens": "max_completion_tokens", CHAT_ROUTE: RESPONSES_ROUTE}
_INVALID_VALUE = r"invalid.value|supported values are|must be one of"


class ChatClient:
    """A client learns from errors which parameters its server takes, and counts spending. Threads may share it."""

    def __init__(self, model: str, settings: Settings) -> None:
        self.model, self.settings = model, settings
        parts = split_url(settings.base_url or OPENAI_URL, "http://localhost:8080/v1", settings.api_key_env)
        self._url = f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/').removesuffix(f'/{CHAT_ROUTE}')}"
        self._query = dict(parse_qsl(parts.query))  # it may hold an API key, so it is never stored
        self._api_key = os.environ.get(settings.api_key_env, "").strip()
        redaction.remember_key(self._api_key)
        redaction.remember_sent(self._query.items())
        redaction.remember_headers(_extra_headers())
        self._shown_url = redaction.redacted_settings(self._url)
        self.parameters, self.spending = Parameters(model, settings), Spending(settings)
        if self._url.endswith(f"/{RESPONSES_ROUTE}"):
            self.parameters.refused |= {CHAT_ROUTE}
        # Replies depend on this and on the prompt. It goes into fingerprints, and holds no API key.
        self.identity: dict[str, Any] = {
            "server": self._shown_url,
            "model": model,
            "parameters": redaction.redacted_settings(self.parameters.asked),
            "repeat": settings.repeat,
        }
        self._was_reached = self._has_served = self._takes_logprobs = False
        self._lock = threading.Lock()

    def do_without(self, parts: Iterable[str]) -> None:
        """Leave these parameters, or other optional parts, out of all later requests."""
        with self._lock:
            for part in sorted(set(parts) - self.parameters.refused):
                instead = f"with `{_REPLACEMENTS[part]}`" if part in _REPLACEMENTS else "without it"
                log.warning(f"The server does not take `{part}`. Carrying on {instead}.")
                self.parameters.refused |= {part}

    def send(self, request: ChatRequest) -> ChatReply:
        """Send one request. Raise AssayError if none can succeed, as with a wrong key or an unknown model."""
        route, body = self.parameters.route, self.parameters.body(request)
        url = f"{self._url.removesuffix('/responses')}/{route}?{urlencode(self._query)}".removesuffix("?")
        payload = json.dumps(on_route(route, body), ensure_ascii=False, separators=(",", ":"))
        try:
            response = self._endpoint.post(url, well_formed(payload).encode())
        except Unreachable as unreachable:
            if not self._was_reached:
                raise
            return ChatReply(failure=Failure("transport", str(unreachable)))
        if isinstance(response, Failure):
            if response is not CONNECT_TIMEOUT:
                self.spending.add_lost(request, limit_in(body))
            return ChatReply(failure=response)
        self._was_reached = True
        # Invalid bytes are replaced only to read errors and usage. Such a reply fails below.
        content = parse_body(response.content.decode(errors="replace"))
        error = ServerError.parse(response.status, content, response.headers)
        handled = self._handle(error, request, route, body) if error else None
        if handled:
            return handled
        reply = self.read(request, body, content, error)
        call = reply.call and replace(reply.call, seconds=response.seconds)
        text = reply.failure or decoded(response.content, "UTF-8", "Have the server send UTF-8.")
        if isinstance(text, Failure):
            return ChatReply(failure=text, call=call, wait=reply.wait)
        return replace(reply, call=call)

    def read(self, request: ChatRequest, body: Body, response: Any, error: ServerError | None) -> ChatReply:
        """Interpret the response to `body`, and count its tokens, even if it is a failure."""
        response = as_completion(response)
        usage, limit, wait = token_usage(response, request), limit_in(body), error.wait if error else None
        outcome = error.failure if error else content_of(response, request, usage)
        cause = outcome.cause if isinstance(outcome, Failure) else ""
        is_error = error is not None or cause == "transport"
        if isinstance(outcome, Failure):
            if cause == "truncated":
                outcome = self._with_remedy(outcome, limit)
                usage = usage._replace(reply=usage.reply or limit or 0)
            elif is_error and not usage.reply:
                if usage.prompt or cause == "transport":
                    self.spending.add_lost(request, limit)
                return ChatReply(failure=outcome, wait=wait)
            elif cause in TRANSIENT_CAUSES:  # the caller must store the paid call before it retries
                outcome = Failure("aborted", outcome.message)
        stored = without_logprobs(response if is_error else response["choices"][0])
        raw = well_formed(json.dumps(redaction.redacted(stored) if is_error else stored, ensure_ascii=False))
        tokens = usage.prompt or request.likely_tokens, usage.reply or len(raw) // 4
        cost = self.settings.cost(*tokens, usage.cached, usage.cache_written)
        refused = tuple(sorted(self.parameters.refused - body.keys()))
        call = Call(request.digest, _call_record(body, response, usage), raw, *tokens, cost, refused)
        if cause == "aborted" and not usage.reply:
            self.spending.add_lost(request, limit)
        else:
            self.spending.add(call, request, limit, usage.thinking)
        with self._lock:
            self._has_served = True
            self._takes_logprobs |= "logprobs" in body
            if isinstance(outcome, Failure):
                return ChatReply(failure=outcome, call=call, wait=wait)
            # A model that needed a larger token budget once will need it again.
            self.parameters.growth = max(self.parameters.growth, request.growth)
        digits = digit_probabilities(response["choices"][0].get("logprobs"), outcome)
        return ChatReply(outcome, call=call, digits=digits)

    @cached_property
    def _endpoint(self) -> Endpoint:
        variable = self.settings.api_key_env
        if not self._api_key and self._url.startswith(OPENAI_URL):
            raise AssayError(f"Set {variable} to your key, or name another server in {argument('base_url')}.")
        key = checked_header(self._api_key, variable) or "none"
        headers = {"authorization": f"Bearer {key}", "accept": "application/json"}
        for name, value in _extra_headers().items():
            checked_header(name + value, _HEADER_VARIABLES.get(name, "OPENAI_CUSTOM_HEADERS"))
            if name and value:
                headers[name.lower()] = value
        return Endpoint(self._shown_url, headers, self.settings.timeout)

    def _with_remedy(self, truncated: Failure, limit: int | None) -> Failure:
        had = f"The limit was {limit:,} tokens. " if limit else ""
        setting = "the limit in `parameters`" if self.parameters.users_limit else "the setting `reply_tokens`"
        remedy = f"If that recurs, raise {setting}, or have the model reason less."
        return Failure(truncated.cause, f"{truncated.message} {had}{remedy}")

    def _handle(self, error: ServerError, request: ChatRequest, route: str, body: Body) -> ChatReply | None:
        """Adapt to an error, or raise AssayError if all requests would fail. Return None if only this one does."""
        variable = self.settings.api_key_env
        if error.is_wrong_key:  # its message is left out, as it may quote part of the key
            raise AssayError(f"{self._shown_url} refused the key. Put the right one in {variable}.")
        if error.status == 407:
            raise self._fatal(error, "Put the proxy's name and password in HTTP_PROXY, or set NO_PROXY.")
        if error.is_out_of_quota:
            raise self._fatal(error, "The quota is used up: add credit, and run again to carry on.")
        # Some servers refuse log probabilities with a 500.
        is_rejected = error.cause == "rejected" or (error.cause == "transport" and error.mentions("logprobs"))
        now_fits = self.parameters.fit_to_context(error, request)
        if now_fits or (is_rejected and self._adapt(error, route, body)):
            return ChatReply(failure=Failure("adapted", error.failure.message))
        if not is_rejected:
            return None
        # Log probabilities that we added may be the cause, although the error does not name them.
        if "logprobs" in body and LOGPROBS.isdisjoint(self.parameters.asked) and not self._takes_logprobs:
            reply = self.send(replace(request, wants_logprobs=False))
            if reply.call is None:
                return reply
            self.do_without(["logprobs"])
            return replace(reply, call=replace(reply.call, refused=(*reply.call.refused, "logprobs")))
        if error.status == 403 and not (self._has_served or error.is_from_provider):
            raise self._fatal(error, f"Check that the key in {variable} may use this model.")
        return None

    def _adapt(self, error: ServerError, route: str, body: Body) -> bool:
        """Change later requests as a rejection indicates, and return whether anything changed."""
        if part := self.parameters.refused_part(error, body):
            if part in self.settings.parameters and error.mentions(_INVALID_VALUE):
                raise self._fatal(error, f"Correct the parameter `{part}`, or remove it.")
            self.do_without([part])
        if part or self.parameters.lower_ceiling(error, body):
            return True
        if error.is_unknown_model:
            raise self._fatal(error, f"Check the model's name, {self.model!r} (on Azure, the deployment's).")
        if not error.is_wrong_address:
            return False
        if route != CHAT_ROUTE or error.status < 400 or self._has_served:
            remedy = f"Check {argument('base_url')}, which usually ends in /v1, and the model's name."
            raise self._fatal(error, remedy)
        log.warning(error.failure.message)
        self.do_without([CHAT_ROUTE])
        return True

    def _fatal(self, error: ServerError, remedy: str) -> AssayError:
        return AssayError(f"{self._shown_url} answered {error.status}: {error.message}. {remedy}")


def parse_body(text: str) -> Any:
    """Return a response's JSON, or else its text, without any API key that the server echoed."""
    try:
        return redaction.without_seen_keys(json.loads(text))
    except (ValueError, RecursionError):
        return redaction.without_seen_keys(text)


def _extra_headers() -> dict[str, str]:
    """Return the headers that OpenAI's own library takes from the environment."""
    headers = {name: os.environ.get(variable, "").strip() for name, variable in _HEADER_VARIABLES.items()}
    lines = (line.partition(":") for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines())
    return headers | {name.strip(): value.strip() for name, _, value in lines}


def _call_record(body: Body, response: Any, usage: TokenUsage) -> dict[str, Any]:
    """Return the parameters that were sent, the model that answered, and its use of its cache."""
    record = {name: value for name, value in body.items() if name != "messages"}
    if isinstance(record.get("response_format"), dict):
        record["response_format"] = record["response_format"].get("type")
    if isinstance(response, dict) and response.get("model"):
        record["answered_by"] = str(response["model"])[:200]
    cache_use = {"cached_tokens": usage.cached, "cache_write_tokens": usage.cache_written}
    return record | {name: tokens for name, tokens in cache_use.items() if tokens}
