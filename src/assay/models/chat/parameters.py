"""The body of a request: the user's parameters and ours, less those that the user dropped or the server refused."""

import re
from typing import Any

from msgspec.structs import replace

from assay.errors import AssayError
from assay.models.chat.http_errors import Refusal
from assay.models.chat.messages import ChatRequest
from assay.models.chat.responses_api import responses_request, with_chat_names
from assay.settings import Settings

# Servers that do not know the second name ignore it, while the first fails loudly. So the first is tried first.
LIMIT_PARAMETERS = ("max_tokens", "max_completion_tokens")
CHAT_ROUTE, RESPONSES_ROUTE = "chat/completions", "responses"
OPTIONAL_PARTS = (
    *LIMIT_PARAMETERS,
    "json_schema",
    "response_format",
    "system",
    "logprobs",
    "store",
    CHAT_ROUTE,
)
"""What assay adds to a request, and can do without."""

TOP_LOGPROBS = 5  # as many as a built-in rubric has labels; they come with every token of the reply
_LOGPROBS = {"logprobs", "top_logprobs"}  # sent together, or not at all

_ALL_LIMITS = (*LIMIT_PARAMETERS, "max_output_tokens")
# Google warns that from Gemini 3 on, a temperature below the default makes the model loop and reason worse.
_KEEPS_ITS_TEMPERATURE = re.compile(r"gemini(?!\W?[12](?!\d))", re.IGNORECASE)
_FIXED = ("model", "messages", "stream", "n")
_ALSO_CALLED = {
    "response_format": "response_format|json_schema|json_object|structured output|json mode",
    "logprobs": r"\w*logprobs?|log.probabilities",
}
_NO_SYSTEM = re.compile(r"system'?( role| message|\W*$| with)|roles must")
_TOO_HIGH = re.compile(r"too (large|high)|at most|less than|exceed|valid range|maximum|<=")
_LOWEST_CEILING = 256  # a smaller number in an error is something else


class Parameters:
    def __init__(self, model: str, settings: Settings) -> None:
        defaults = {} if _KEEPS_ITS_TEMPERATURE.search(model) else {"temperature": 0}
        self.asked = defaults | settings.parameters | dict.fromkeys(settings.drop_parameters)
        """None for one that the user dropped."""
        self.refused: frozenset[str] = frozenset()  # replaced whole, as other threads read it
        self.growth = 1  # how many times its `reply_tokens` a request has been seen to need
        self._model, self._ceiling = model, settings.reply_tokens
        self._rooms: dict[str, int] = {}  # by request, what its prompt leaves of a context that is too short
        if fixed := next((name for name in self.asked if name in _FIXED), None):
            raise AssayError(f"assay sets the parameter `{fixed}` itself. Remove it from `parameters`.")
        for name in _ALL_LIMITS:
            if (limit := self.asked.get(name)) is not None and (type(limit) is not int or limit < 1):
                raise AssayError(f"The parameter `{name}` is {limit!r}. Give a whole number of 1 or more.")

    @property
    def route(self) -> str:
        return RESPONSES_ROUTE if CHAT_ROUTE in self.refused else CHAT_ROUTE

    def sized(self, request: ChatRequest) -> ChatRequest:
        """With the room that earlier replies have needed. It keeps that, so that a retry knows what was sent."""
        return request if request.growth >= self.growth else replace(request, growth=self.growth)

    def reply_limit(self, request: ChatRequest) -> int:
        return self._users_limit or min(request.reply_tokens * request.growth, self._ceiling_of(request))

    def limit_sent(self, request: ChatRequest) -> int | None:
        """Return the limit on the reply that the request's body states, if the server takes one."""
        return limit_in(self.body(request))

    def can_grow(self, request: ChatRequest) -> bool:
        return not self._users_limit and self.reply_limit(request) < self._ceiling_of(request)

    def body(self, request: ChatRequest) -> dict[str, Any]:
        left_out = self.refused | {name for name, value in self.asked.items() if value is None}
        messages = [
            {"role": "system", "content": request.instructions},
            {"role": "user", "content": request.data},
        ]
        if "system" in left_out or not request.instructions:
            messages = [{"role": "user", "content": f"{request.instructions}\n\n{request.data}".strip()}]
        messages[-1:-1] = [{"role": message.role, "content": message.content} for message in request.history]
        body = {"model": self._model, "messages": messages, **self.asked}
        if names := [name for name in LIMIT_PARAMETERS if name not in left_out]:
            body[next((name for name in names if name in body), names[0])] = self.reply_limit(request)
        if request.schema:
            strict = {
                "type": "json_schema",
                "json_schema": {"name": "reply", "strict": True, "schema": request.schema},
            }
            body.setdefault(
                "response_format", {"type": "json_object"} if "json_schema" in left_out else strict
            )
        if left_out & _LOGPROBS:
            left_out |= _LOGPROBS
        elif body.get("logprobs", request.wants_logprobs or "top_logprobs" in body):
            body.setdefault("logprobs", True)
            body.setdefault("top_logprobs", TOP_LOGPROBS)
        if self.route == RESPONSES_ROUTE:
            body.setdefault("store", False)  # or OpenAI keeps the judged text
        return {name: value for name, value in body.items() if name not in left_out}

    def refused_part(self, refusal: Refusal, body: dict[str, Any]) -> str | None:
        """The part of the body that the error names, if we can do without it."""
        named = f"{refusal.parameter or ''} {refusal.words}"
        named = with_chat_names(named) if self.route == RESPONSES_ROUTE else named
        optional = [name for name in body if name not in _FIXED]
        for name in sorted(optional, key=lambda name: name != refusal.parameter):
            if re.search(rf"\b({_ALSO_CALLED.get(name) or re.escape(name)})\b", named):
                if name in LIMIT_PARAMETERS and _TOO_HIGH.search(
                    named
                ):  # it takes the parameter, but not that much
                    return None
                if name in _LOGPROBS and name not in self.asked:
                    return "logprobs"
                is_our_format = name == "response_format" and name not in self.asked
                return "json_schema" if is_our_format and body[name]["type"] == "json_schema" else name
        has_system = any(message["role"] == "system" for message in body["messages"][:1])
        return "system" if has_system and "system" not in self.asked and _NO_SYSTEM.search(named) else None

    def lower_ceiling(self, refusal: Refusal, body: dict[str, Any]) -> bool:
        """To the limit in an error such as "max_tokens is too large. This model supports at most 16384"."""
        sent = limit_in(body)
        if self._users_limit or not (sent and re.search(r"max_\w*tokens", refusal.words)):
            return False
        numbers = map(int, re.findall(r"\b\d{3,7}\b", re.sub(r"(?<=\d),(?=\d{3})", "", refusal.message)))
        allowed = [number for number in numbers if _LOWEST_CEILING <= number < sent]
        if is_lowered := bool(allowed and _TOO_HIGH.search(refusal.words)):
            self._ceiling = min(self._ceiling, max(allowed))
        return is_lowered

    def fit_to_context(self, refusal: Refusal, request: ChatRequest) -> bool:
        """Where the prompt fits, and only our allowance for reasoning does not."""
        room = refusal.room_left or 0
        if fits := not self._users_limit and request.reply_tokens <= room < self.reply_limit(request):
            self._rooms[request.digest] = room
        return fits

    def _ceiling_of(self, request: ChatRequest) -> int:
        return (
            min(self._ceiling, self._rooms.get(request.digest, self._ceiling))
            if self._rooms
            else self._ceiling
        )

    @property
    def _users_limit(self) -> int | None:
        return limit_in(self.asked)


def on_route(route: str, body: dict[str, Any]) -> dict[str, Any]:
    """Return the body in the form that the route takes."""
    return responses_request(body) if route == RESPONSES_ROUTE else body


def limit_in(body: dict[str, Any]) -> int | None:
    return next((body[name] for name in _ALL_LIMITS if body.get(name)), None)
