"""Build a request's body from our parameters and the user's, less those that were dropped or refused."""

import re

from msgspec.structs import replace

from assay.errors import AssayError
from assay.models.chat.http_errors import ServerError
from assay.models.chat.messages import ChatRequest
from assay.models.chat.responses_api import CHAT_ROUTE, RESPONSES_ROUTE, Body, with_chat_names
from assay.settings import Settings

# `max_tokens` is tried first: a server that lacks it says so, while one that lacks the other name ignores that.
LIMIT_PARAMETERS = ("max_tokens", "max_completion_tokens")
_FEATURES = ("json_schema", "response_format", "system", "logprobs", "store")
OPTIONAL_PARTS = (*LIMIT_PARAMETERS, *_FEATURES, CHAT_ROUTE)
"""assay adds these parts to a request, and can do without each."""

TOP_LOGPROBS = 5  # the most labels of a built-in rubric; they come with every token of the reply
_MIN_CEILING_TOKENS = 256  # a smaller number in an error message is not a model's limit

_ALL_LIMITS = (*LIMIT_PARAMETERS, "max_output_tokens")
LOGPROBS = {"logprobs", "top_logprobs"}  # sent together or not at all
_RESERVED = ("model", "messages", "stream", "n")
# Google warns that from Gemini 3 on, a temperature below the default makes the model loop and reason worse.
_NEEDS_DEFAULT_TEMPERATURE = re.compile(r"gemini(?!\W?[12](?!\d))", re.IGNORECASE)
_NAMES_IN_ERRORS = {
    "response_format": "response_format|json_schema|json_object|structured output|json mode",
    "logprobs": r"\w*logprobs?|log.probabilities",
}
_NO_SYSTEM_ROLE = r"system'?( role| message|\W*$| with)|roles must"
_TOO_HIGH = r"too (large|high)|at most|less than|exceed|valid range|maximum|<="
_CONTEXT_AND_PROMPT_TOKENS = r"context length is (\d+) tokens.{0,80}?(\d+) (?:input tokens|in the messages)"


class Parameters:
    def __init__(self, model: str, settings: Settings) -> None:
        defaults = {} if _NEEDS_DEFAULT_TEMPERATURE.search(model) else {"temperature": 0}
        # A parameter that the user dropped has the value None.
        self.asked = defaults | settings.parameters | dict.fromkeys(settings.drop_parameters)
        self.refused: frozenset[str] = frozenset()  # immutable, because other threads read it
        self.growth = 1  # the largest multiple of `reply_tokens` that a reply has needed
        self._model, self._ceiling = model, settings.reply_tokens
        self._context_left: dict[str, int] = {}  # by request digest, if its prompt nearly fills the context
        for name, value in self.asked.items():
            if name in _RESERVED:
                raise AssayError(f"assay sets the parameter `{name}` itself. Remove it from `parameters`.")
            if name in _ALL_LIMITS and value is not None and (type(value) is not int or value < 1):
                raise AssayError(f"The parameter `{name}` is {value!r}. Give a whole number of 1 or more.")
        self.users_limit = limit_in(self.asked)

    @property
    def route(self) -> str:
        return RESPONSES_ROUTE if CHAT_ROUTE in self.refused else CHAT_ROUTE

    def sized(self, request: ChatRequest) -> ChatRequest:
        """Return the request with the token budget that earlier replies needed, so that a retry grows from it."""
        return request if request.growth >= self.growth else replace(request, growth=self.growth)

    def reply_limit(self, request: ChatRequest) -> int:
        return self.users_limit or min(request.reply_tokens * request.growth, self._ceiling_of(request))

    def limit_sent(self, request: ChatRequest) -> int | None:
        """Return the reply's limit in the request's body, or None if no limit is sent."""
        return limit_in(self.body(request))

    def can_grow(self, request: ChatRequest) -> bool:
        return not self.users_limit and self.reply_limit(request) < self._ceiling_of(request)

    def body(self, request: ChatRequest) -> Body:
        """Return the request as a chat completion's body. `on_route` translates it for the Responses API."""
        omitted = self.refused | {name for name, value in self.asked.items() if value is None}
        turns: list[tuple[str, str]] = [(message.role, message.content) for message in request.history]
        if "system" in omitted or not request.instructions:
            turns = [*turns, ("user", f"{request.instructions}\n\n{request.data}".strip())]
        else:
            turns = [("system", request.instructions), *turns, ("user", request.data)]
        messages = [{"role": role, "content": content} for role, content in turns]
        body = {"model": self._model, "messages": messages, **self.asked}
        if names := [name for name in LIMIT_PARAMETERS if name not in omitted]:
            body[next((name for name in names if name in body), names[0])] = self.reply_limit(request)
        if request.schema and "json_schema" in omitted:
            body.setdefault("response_format", {"type": "json_object"})
        elif request.schema:
            schema = {"name": "reply", "strict": True, "schema": request.schema}
            body.setdefault("response_format", {"type": "json_schema", "json_schema": schema})
        if omitted & LOGPROBS:
            omitted |= LOGPROBS
        elif body.get("logprobs", request.wants_logprobs or "top_logprobs" in body):
            body.setdefault("logprobs", True)
            body.setdefault("top_logprobs", TOP_LOGPROBS)
        if self.route == RESPONSES_ROUTE:
            body.setdefault("store", False)  # otherwise OpenAI keeps the judged text
        return {name: value for name, value in body.items() if name not in omitted}

    def refused_part(self, error: ServerError, body: Body) -> str | None:
        """Return the part of the body that the error names, if the request can do without it."""
        text = f"{error.parameter or ''} {error.text}"
        text = with_chat_names(text) if self.route == RESPONSES_ROUTE else text
        for name in sorted(body, key=lambda name: name != error.parameter):
            pattern = _NAMES_IN_ERRORS.get(name) or re.escape(name)
            if name in _RESERVED or not re.search(rf"\b({pattern})\b", text):
                continue
            if name in LIMIT_PARAMETERS and re.search(_TOO_HIGH, text):  # only its value is refused
                return None
            if name in self.asked:
                return name
            if name == "response_format" and body[name]["type"] == "json_schema":
                return "json_schema"
            return "logprobs" if name in LOGPROBS else name
        has_system_role = body["messages"][0]["role"] == "system" and "system" not in self.asked
        return "system" if has_system_role and re.search(_NO_SYSTEM_ROLE, text) else None

    def lower_ceiling(self, error: ServerError, body: Body) -> bool:
        """Adopt the limit in an error such as "max_tokens is too large: at most 16384". Return whether it had one."""
        sent = limit_in(body)
        if self.users_limit or not (sent and error.mentions(r"max_\w*tokens") and error.mentions(_TOO_HIGH)):
            return False
        numbers = map(int, re.findall(r"\b\d{3,7}\b", re.sub(r"(?<=\d),(?=\d{3})", "", error.message)))
        allowed = [number for number in numbers if _MIN_CEILING_TOKENS <= number < sent]
        if allowed:
            self._ceiling = min(self._ceiling, max(allowed))
        return bool(allowed)

    def fit_to_context(self, error: ServerError, request: ChatRequest) -> bool:
        """Lower this request's limit if only our allowance for reasoning overflows the context. Return True if so."""
        sizes = re.search(_CONTEXT_AND_PROMPT_TOKENS, error.text)
        left = int(sizes[1]) - int(sizes[2]) if sizes else 0
        fits = not self.users_limit and request.reply_tokens <= left < self.reply_limit(request)
        if fits:
            self._context_left[request.digest] = left
        return fits

    def _ceiling_of(self, request: ChatRequest) -> int:
        left = self._context_left and self._context_left.get(request.digest)  # a digest is slow to compute
        return min(self._ceiling, left or self._ceiling)


def limit_in(body: Body) -> int | None:
    """Return the limit on reply tokens that a body states, under any of its names."""
    return next((body[name] for name in _ALL_LIMITS if body.get(name)), None)
