"""One request to one model on one server."""

import json
import threading
import time
from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from assay.errors import AssayError
from assay.models.chat.connection import Connection, NoResponse, parsed
from assay.models.chat.http_errors import Refusal
from assay.models.chat.logprobs import digit_probabilities, without_logprobs
from assay.models.chat.messages import WORTH_RESENDING, ChatReply, ChatRequest
from assay.models.chat.parameters import (
    CHAT_ROUTE,
    LIMIT_PARAMETERS,
    RESPONSES_ROUTE,
    Parameters,
    limit_in,
    on_route,
)
from assay.models.chat.replies import cache_use, content_of, hidden_thinking, token_counts
from assay.models.chat.responses_api import as_completion
from assay.models.chat.spending import Spending
from assay.progress import log
from assay.records import Call, Failure, well_formed
from assay.settings import Settings
from assay.text.redaction import redacted, redacted_settings

_INSTEAD = {LIMIT_PARAMETERS[0]: LIMIT_PARAMETERS[1], CHAT_ROUTE: RESPONSES_ROUTE}


class ChatClient:
    """Threads may share it. It learns from errors which parameters the server takes, and counts what is spent."""

    def __init__(self, model: str, settings: Settings) -> None:
        self.model, self.settings = model, settings
        self.connection = Connection(settings)
        self.parameters = Parameters(model, settings)
        if self.connection.url.endswith(f"/{RESPONSES_ROUTE}"):
            self.parameters.refused |= {CHAT_ROUTE}
        self.spending = Spending(settings)
        self._asked = redacted_settings(self.parameters.asked)
        self._has_served = self._takes_logprobs = False
        self._lock = threading.Lock()

    @property
    def identity(self) -> dict[str, Any]:
        """What its replies depend on, besides the prompt. It holds no key."""
        return {
            "server": self.connection.url,
            "model": self.model,
            "parameters": self._asked,
            "repeat": self.settings.repeat,
        }

    def do_without(self, parts: Iterable[str]) -> None:
        with self._lock:
            for part in sorted(set(parts) - self.parameters.refused):
                instead = f"with `{_INSTEAD[part]}`" if part in _INSTEAD else "without it"
                log.warning(f"The server does not take `{part}`. Carrying on {instead}.")
                self.parameters.refused |= {part}

    def send(self, request: ChatRequest) -> ChatReply:
        """Raises AssayError where no request can succeed: a wrong key, an unknown model, an empty quota."""
        self.connection.open()  # which is no part of a reply's latency
        route, body, start = self.parameters.route, self.parameters.body(request), time.perf_counter()
        response = self.connection.post(route, on_route(route, body))
        if isinstance(response, NoResponse):
            if response.was_sent:
                self._count_as_lost(request, body)
            return ChatReply(failure=response.failure)
        seconds, content = time.perf_counter() - start, parsed(response.text)
        refusal = Refusal.of(response.status_code, content, response.headers)
        if refusal:
            self._check_for_a_stop(refusal)
            is_rejected = refusal.failure.cause == "rejected" or (
                refusal.may_follow_work and "logprobs" in refusal.words  # some refuse them with a 500
            )
            if self.parameters.fit_to_context(refusal, request) or (
                is_rejected and self._adapts_to(refusal, route, body)
            ):
                return ChatReply(failure=Failure("adapted", refusal.failure.message))
            if is_rejected and self._may_refuse_logprobs(body):
                return self._send_without_logprobs(request)
            has_key_worked = self._has_served or refusal.is_passed_on  # and then the fault is the item's
            if is_rejected and refusal.status == 403 and not has_key_worked:
                variable = self.settings.api_key_env
                raise self._stop(refusal, f"Check that the key in {variable} may use this model.")
        reply = self.read(request, body, content, refusal, seconds)
        return reply if reply.failure else _checked_for_bad_bytes(reply, response.content)

    def read(
        self,
        request: ChatRequest,
        body: dict[str, Any],
        response: Any,
        refusal: Refusal | None,
        seconds: float | None = None,
    ) -> ChatReply:
        """What the server's response to `body` comes to. One that it worked on is counted, even if it failed."""
        response = as_completion(response)
        outcome = refusal.failure if refusal else content_of(response, request)
        prompt_tokens, reply_tokens = token_counts(response, request)
        wait = refusal.wait if refusal else None
        is_error = bool(refusal) or (isinstance(outcome, Failure) and outcome.cause == "transport")
        if isinstance(outcome, Failure):
            if outcome.cause == "truncated":
                outcome, reply_tokens = self._with_remedy(outcome, body), reply_tokens or limit_in(body)
            elif is_error and not reply_tokens:
                if prompt_tokens or not refusal or refusal.may_follow_work:
                    self._count_as_lost(request, body)
                return ChatReply(failure=outcome, wait=wait)
            elif outcome.cause in WORTH_RESENDING:  # but only once the call that was paid for is stored
                outcome = Failure("aborted", outcome.message)
        kept = redacted(without_logprobs(response)) if is_error else without_logprobs(response["choices"][0])
        raw = well_formed(json.dumps(kept, ensure_ascii=False))
        tokens = prompt_tokens or request.likely_tokens, reply_tokens or len(raw) // 4
        sent, cost = _on_record(body, response), self.settings.cost(*tokens, *cache_use(response))
        is_broken_off = isinstance(outcome, Failure) and outcome.cause == "aborted"
        refused = tuple(sorted(self.parameters.refused - body.keys()))
        call = Call(request.digest, sent, raw, *tokens, cost, refused, seconds)
        with self._lock:
            self._has_served = True
            self._takes_logprobs |= "logprobs" in body
            if is_broken_off and not reply_tokens:
                self.spending.add_lost(request, limit_in(body))
            else:
                self.spending.add(call, request, limit_in(body), hidden_thinking(response, request))
            if isinstance(outcome, Failure):
                return ChatReply(failure=outcome, call=call, wait=wait)
            # A model that needed more room once will need it again.
            self.parameters.growth = max(self.parameters.growth, request.growth)
        digits = digit_probabilities(response["choices"][0].get("logprobs"), outcome)
        return ChatReply(outcome, call=call, digits=digits)

    def _count_as_lost(self, request: ChatRequest, body: dict[str, Any]) -> None:
        with self._lock:
            self.spending.add_lost(request, limit_in(body))

    def _with_remedy(self, truncated: Failure, body: dict[str, Any]) -> Failure:
        limit = limit_in(body)
        had = f"It had room for {limit:,} tokens. " if limit else ""
        setting = (
            "the limit in `parameters`"
            if limit_in(self.parameters.asked)
            else "`reply_tokens` (--reply-tokens)"
        )
        remedy = f"If that recurs, raise {setting}, or have the model reason less."
        return Failure(truncated.cause, f"{truncated.message} {had}{remedy}")

    def _check_for_a_stop(self, refusal: Refusal) -> None:
        url, variable = self.connection.url, self.settings.api_key_env
        if refusal.is_wrong_key:  # its message may quote part of the key
            raise AssayError(f"{url} refused the key. Put the right one in {variable}.")
        if refusal.status == 407:
            raise self._stop(refusal, "Put the proxy's name and password in HTTP_PROXY, or set NO_PROXY.")
        if refusal.is_out_of_quota:
            raise self._stop(
                refusal, "The quota is used up: add credit, and run the same command to carry on."
            )

    def _adapts_to(self, refusal: Refusal, route: str, body: dict[str, Any]) -> bool:
        """Whether the rejection tells us how to change the request. Raises if no other request would fare better."""
        if part := self.parameters.refused_part(refusal, body):
            if part in self.settings.parameters and refusal.is_wrong_value:
                raise self._stop(refusal, f"Correct the parameter `{part}`, or remove it.")
            self.do_without([part])
        if part or self.parameters.lower_ceiling(refusal, body):
            return True
        if refusal.is_unknown_model:
            raise self._stop(
                refusal, f"Check the model's name, {self.model!r}; on Azure it is the deployment's."
            )
        if (
            refusal.is_wrong_address
            and route == CHAT_ROUTE
            and refusal.status >= 400
            and not self._has_served
        ):
            log.warning(refusal.failure.message)
            self.do_without([CHAT_ROUTE])
            return True
        if refusal.is_wrong_address:
            raise self._stop(refusal, "Check --base-url, which usually ends in /v1, and the model's name.")
        return False

    def _may_refuse_logprobs(self, body: dict[str, Any]) -> bool:
        """Return whether the body asks for log probabilities on our account, and the server has yet to take that."""
        is_ours = not {"logprobs", "top_logprobs"} & self.parameters.asked.keys()
        return "logprobs" in body and is_ours and not self._takes_logprobs

    def _send_without_logprobs(self, request: ChatRequest) -> ChatReply:
        """Find out whether log probabilities were the cause of a rejection that names none."""
        reply = self.send(replace(request, wants_logprobs=False))
        if reply.call is None:
            return reply
        self.do_without(["logprobs"])
        return replace(reply, call=replace(reply.call, refused=(*reply.call.refused, "logprobs")))

    def _stop(self, refusal: Refusal, remedy: str) -> AssayError:
        return AssayError(f"{self.connection.url} answered {refusal.status}: {refusal.message}. {remedy}")


def _checked_for_bad_bytes(reply: ChatReply, content: bytes) -> ChatReply:
    try:
        content.decode()
    except UnicodeDecodeError as error:
        message = f"The reply is not UTF-8 text, at byte {error.start + 1:,}. Have the server send UTF-8."
        return ChatReply(failure=Failure("unreadable", message), call=reply.call)
    return reply


def _on_record(body: dict[str, Any], response: Any) -> dict[str, Any]:
    """Return the parameters that were sent, the model that answered, and its use of its cache."""
    sent = {name: value for name, value in body.items() if name != "messages"}
    if isinstance(form := sent.get("response_format"), dict):
        sent["response_format"] = form.get("type")
    if isinstance(response, dict) and response.get("model"):
        sent["answered_by"] = str(response["model"])[:200]
    return sent | {name: tokens for name, tokens in cache_use(response)._asdict().items() if tokens}
