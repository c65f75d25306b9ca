"""Reading a server's reply. Nothing is repaired or guessed: what is in doubt is a failure."""

import json
import re
from typing import Any, NamedTuple

from assay.models.chat.cut_prompts import cut_prompt
from assay.models.chat.messages import ChatRequest
from assay.records import Failure, well_formed
from assay.text.responses import without_thinking

_NORMAL_ENDS = {"stop", "end_turn", "eos", "eos_token", "stop_sequence", ""}  # some servers give none
_ENDS_AT_THE_LIMIT = {"length", "max_tokens"}
_FILTERED = re.compile(r"content.filter|safety|recitation|prohibited|blocklist|spii|guardrail")
_BROKEN_OFF = re.compile(r"error|abort|cancel|fail")
_LANDMARK = re.compile(r"\{|</?(?:think|thinking|thought|reasoning)>", re.IGNORECASE)
_FENCE = re.compile(r"```(?:json)?", re.IGNORECASE)


class CacheUse(NamedTuple):
    """The prompt tokens that a server read from its cache, and those that it wrote to it."""

    cached_tokens: int
    cache_write_tokens: int


def token_counts(body: Any, request: ChatRequest) -> tuple[int | None, int | None]:
    """Of the prompt, and of the reply with its thinking, which Gemini and xAI leave out of `completion_tokens`."""
    usage = _field(body, "usage")
    prompt, reply, total = (_count(usage, f"{kind}_tokens") for kind in ("prompt", "completion", "total"))
    through_cache = sum(cache_use(body))
    prompt += through_cache if through_cache > prompt else 0  # a server may count those apart
    thinking = _reported_thinking(usage)
    reply += thinking if thinking > reply else 0
    return prompt or None, max(reply, total - (prompt or request.likely_tokens)) or None


def cache_use(body: Any) -> CacheUse:
    """Read OpenAI's fields, or else those that gateways pass on from Anthropic."""
    usage = _field(body, "usage")
    details = _field(usage, "prompt_tokens_details")
    return CacheUse(
        _count(details, "cached_tokens") or _count(usage, "cache_read_input_tokens"),
        _count(details, "cache_write_tokens") or _count(usage, "cache_creation_input_tokens"),
    )


def hidden_thinking(body: Any, request: ChatRequest) -> int:
    """Return the reply tokens that the server reports as thinking, or reports only in its total."""
    usage, (_, spent) = _field(body, "usage"), token_counts(body, request)
    return _reported_thinking(usage) or max((spent or 0) - _count(usage, "completion_tokens"), 0)


def _reported_thinking(usage: Any) -> int:
    return _count(_field(usage, "completion_tokens_details"), "reasoning_tokens")


def _count(usage: Any, name: str) -> int:
    count = _field(usage, name)
    return count if type(count) is int and 0 < count < 2**31 else 0


def _field(fields: Any, name: str) -> Any:
    return fields.get(name) if isinstance(fields, dict) else None


def content_of(body: Any, request: ChatRequest) -> str | Failure:
    """The visible text of a completion that is known to have ended well. The model's reasoning is never read."""
    try:
        choice = body["choices"][0]
        message, end = choice.get("message") or {}, str(choice.get("finish_reason") or "").lower()
        content, refusal = message.get("content"), message.get("refusal")
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part.get("type") == "text")
    except (TypeError, LookupError, AttributeError):
        return Failure("transport", "The server's reply was no chat completion.")
    if cut := cut_prompt(request, token_counts(body, request)[0]):
        return cut
    # OpenRouter translates the provider's reason, and keeps the original here.
    native_end = str(choice.get("native_finish_reason")).lower()
    if _FILTERED.search(f"{end} {native_end}"):
        return Failure("filtered", "The server's content filter stopped the reply.")
    if _BROKEN_OFF.search(native_end):
        end = native_end
    # A refusal and an empty answer are a system's own doing, but a limit spent on thinking is not.
    if request.may_be_cut and isinstance(text := refusal or content, str):
        if end in _ENDS_AT_THE_LIMIT and _had_its_room(text, message, body, request):
            return text
        if end in _NORMAL_ENDS:
            is_still_thinking = text.strip() and not without_thinking(text).strip() and "</" not in text
            if is_still_thinking or not (end or text.strip()):
                return Failure("aborted", "The reply broke off before its answer began.")
            return text
    if refusal or end == "refusal":
        return Failure("refused", well_formed(f"The model refused: {refusal or content!s:.200}"))
    if end in _ENDS_AT_THE_LIMIT:
        return Failure("truncated", "The reply reached its limit of tokens before it ended.")
    if end not in _NORMAL_ENDS:
        return Failure("aborted", well_formed(f"The reply ended abnormally ({end:.40})."))
    return (
        content if isinstance(content, str) and content.strip() else Failure("empty", "The reply was empty.")
    )


def _had_its_room(text: str, message: dict[str, Any], body: Any, request: ChatRequest) -> bool:
    """Whether an answer that reached the limit is as long as answers may be. Thinking shares that limit."""
    answer, (_, spent) = without_thinking(text), token_counts(body, request)
    hidden = hidden_thinking(body, request)
    shows_thinking = answer != text or message.get("reasoning_content") or message.get("reasoning")
    if not (answer.strip() and (hidden or shows_thinking)):
        return bool(answer.strip())
    tokens = (spent or 0) - hidden if hidden and answer == text else len(answer) / 4
    return tokens >= 0.9 * request.reply_tokens


def json_in(content: str) -> dict[str, Any]:
    """The one JSON object that opens or closes a reply, after any thinking. Raises ValueError otherwise.

    An object in the midst of prose may be a quotation of the judged text, so it is not taken for a verdict.
    """
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)
    found: list[tuple[dict[str, Any], int, int]] = []
    start = end = 0
    is_thinking = is_broken = False
    while mark := _LANDMARK.search(content, end):
        end = mark.end()
        if mark[0] == "{":
            try:
                value, end = decoder.raw_decode(content, mark.start())
                found.append((value, mark.start(), end))
            except (ValueError, RecursionError):
                is_broken |= bool(re.match(r"""\s*["']""", content[end : end + 80]))
        elif mark[0].startswith("</"):
            found, start, is_thinking, is_broken = [], end, False, False
        else:
            is_thinking = True
    if is_thinking:
        raise ValueError("its thinking never ends")
    if is_broken or not found:
        raise ValueError("its JSON is broken" if is_broken else "it holds no JSON object")
    if any(value != found[0][0] for value, _, _ in found):
        raise ValueError("it holds several JSON objects that differ")
    before, after = (_FENCE.sub("", text) for text in (content[start : found[0][1]], content[found[-1][2] :]))
    if before.strip() and after.strip(" \n\r\t.") and not _is_fenced(content, *found[0][1:]):
        raise ValueError("its JSON stands amid other text")
    return found[0][0]


def unreadable(error: ValueError) -> Failure:
    """For a reply that `json_in`, or the check on what it gave, has refused."""
    return Failure("unreadable", f"The reply could not be used: {error}.")


def _is_fenced(content: str, start: int, end: int) -> bool:
    return content[:start].rstrip().lower().endswith(("```", "```json")) and content[
        end:
    ].lstrip().startswith("```")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(value := dict(pairs)) < len(pairs):
        raise ValueError("a name is repeated")
    return value
