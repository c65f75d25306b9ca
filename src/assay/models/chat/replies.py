"""Reading a server's reply. Nothing is repaired or guessed: what is in doubt is a failure."""

import json
import re
from typing import Any

from assay.models.chat.messages import Request
from assay.records import Failure
from assay.text.responses import without_thinking

_NORMAL_ENDS = {"stop", "end_turn", "eos", "eos_token", "stop_sequence", ""}
_FILTERED = {"content_filter", "safety", "recitation", "prohibited_content", "blocklist", "spii"}
_LANDMARK = re.compile(r"\{|</?(?:think|thinking|thought|reasoning)>", re.IGNORECASE)
_FENCE = re.compile(r"```(?:json)?", re.IGNORECASE)

# Ollama keeps about half of a prompt that is too long. No context is so small as to cut a short one.
CUT_SHARE, SHORTEST_CUT = 0.65, 1000


def token_counts(body: Any) -> tuple[int | None, int | None]:
    usage = body.get("usage") if isinstance(body, dict) else None
    counts = [
        usage.get(name) if isinstance(usage, dict) else None
        for name in ("prompt_tokens", "completion_tokens")
    ]
    prompt, reply = (count if type(count) is int and 0 < count < 2**31 else None for count in counts)
    return prompt, reply


def content_of(body: Any, request: Request) -> str | Failure:
    """The visible text of a completion that ended normally. The model's reasoning is never read."""
    try:
        choice = body["choices"][0]
        message, end = choice.get("message") or {}, str(choice.get("finish_reason") or "").lower()
        content, refusal = message.get("content"), message.get("refusal")
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part.get("type") == "text")
    except (TypeError, LookupError, AttributeError):
        return Failure("transport", "The server's reply was no chat completion.")
    seen, _ = token_counts(body)
    if seen and (sent := request.fewest_tokens) > SHORTEST_CUT and seen < CUT_SHARE * sent:
        return Failure(
            "too long",
            f"The server read {seen:,} tokens of a prompt of at least {sent:,}, so it cut the prompt short. "
            "Give it a longer context (for Ollama, OLLAMA_CONTEXT_LENGTH).",
        )
    # A refusal and an empty answer are a system's own doing, but a limit spent on thinking is not.
    is_answer = request.may_be_cut and end not in _FILTERED and isinstance(text := refusal or content, str)
    if is_answer and (end not in ("length", "max_tokens") or without_thinking(str(text)).strip()):
        return str(text)
    if refusal or end == "refusal":
        return Failure("refused", f"The model refused: {refusal or content!s:.200}")
    if end in _FILTERED:
        return Failure("filtered", "The server's content filter stopped the reply.")
    if end in ("length", "max_tokens"):
        return Failure("truncated", "The reply reached its limit of tokens before it ended.")
    if end not in _NORMAL_ENDS:
        return Failure("unreadable", f"The reply ended abnormally ({end:.40}).")
    return (
        content if isinstance(content, str) and content.strip() else Failure("empty", "The reply was empty.")
    )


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
