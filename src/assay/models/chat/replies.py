"""Parse a chat server's replies. Nothing is repaired or guessed: a doubtful reply is a failure."""

import json
import re
from typing import Any, NamedTuple

from assay.models.chat.messages import UNSPACED_CHARACTER, ChatRequest
from assay.records import Failure, well_formed
from assay.text.responses import THINKING_TAG, without_thinking

_NORMAL_ENDS = {"stop", "end_turn", "eos", "eos_token", "stop_sequence", ""}  # some servers give no reason
_LENGTH_ENDS = {"length", "max_tokens"}
_FILTERED_END = re.compile(r"content.filter|safety|recitation|prohibited|blocklist|spii|guardrail")
_ABORTED_END = re.compile(r"error|abort|cancel|fail")
_BRACE_OR_THINKING_TAG = re.compile(rf"\{{|</?(?:{THINKING_TAG}|thought)>", re.IGNORECASE)
_CODE_FENCE = re.compile(r"```(?:json)?", re.IGNORECASE)

# Ollama silently cuts a prompt that overflows its context. It keeps half the context, and a few opening tokens.
_CONTEXT_SIZES = [2**n for n in range(11, 19)]  # its defaults are 4k, 32k and 256k
_MIN_CUT_TOKENS = 1000  # no context is small enough to cut a shorter prompt
PADDING = "\n\nThat is the end of the text."
"""This suffix tests whether a prompt was cut: it changes the token count only if the server reads everything."""

# The tokenizer is unknown, so these patterns give a low and a high estimate of a text's tokens.
_LETTER, _MARK = r"[^\s!-@\[-`{-~]", r"[!-/:-@\[-`{-~]"
_LONG_TOKEN = re.compile(rf"{UNSPACED_CHARACTER}{{1,2}}|{_LETTER}{{1,8}}|[0-9]{{1,3}}|{_MARK}{{1,3}}|\n+")
_SHORT_TOKEN = re.compile(rf"[A-Za-z]{{1,4}}|{UNSPACED_CHARACTER}|{_LETTER}{{1,2}}|\S|\n+")


class TokenUsage(NamedTuple):
    """A server reports these token counts for one call. A count that it leaves out is 0."""

    prompt: int
    reply: int  # including thinking
    thinking: int
    cached: int  # prompt tokens read from the server's cache
    cache_written: int


def token_usage(response: Any, request: ChatRequest) -> TokenUsage:
    """Read a response's usage. Gemini and xAI count thinking only in the total, and Anthropic its cache apart."""

    def count(*path: str) -> int:
        value = response
        for name in ("usage", *path):
            value = value.get(name) if isinstance(value, dict) else None
        return value if type(value) is int and 0 < value < 2**31 else 0

    cached = count("prompt_tokens_details", "cached_tokens") or count("cache_read_input_tokens")
    written = count("prompt_tokens_details", "cache_write_tokens") or count("cache_creation_input_tokens")
    prompt, completion = count("prompt_tokens"), count("completion_tokens")
    thinking = count("completion_tokens_details", "reasoning_tokens")
    if cached + written > prompt:
        prompt += cached + written
    reply = completion + thinking if thinking > completion else completion
    reply = max(reply, count("total_tokens") - (prompt or request.likely_tokens))
    return TokenUsage(prompt, reply, thinking or reply - completion, cached, written)


def content_of(response: Any, request: ChatRequest, usage: TokenUsage) -> str | Failure:
    """Return the text of a completion that ended normally, or a failure. Reasoning fields are never read as text."""
    try:
        choice = response["choices"][0]
        message, end = choice.get("message") or {}, str(choice.get("finish_reason") or "").lower()
        content, refusal = message.get("content"), message.get("refusal")
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part.get("type") == "text")
    except (TypeError, LookupError, AttributeError):
        return Failure("transport", "The server's reply was not a chat completion.")
    if failure := cut_prompt(request, usage.prompt):
        return failure
    # OpenRouter translates the provider's finish reason, and keeps the original here.
    native_end = str(choice.get("native_finish_reason")).lower()
    if _FILTERED_END.search(f"{end} {native_end}"):
        return Failure("filtered", "The server's content filter stopped the reply.")
    if _ABORTED_END.search(native_end):
        end = native_end
    # From a system under test, a refusal or an empty text is an answer. A limit used up by thinking is not.
    text = refusal or content
    if request.is_answer and isinstance(text, str):
        if end in _LENGTH_ENDS and _is_full_length(text, message, usage, request.reply_tokens):
            return text
        if end in _NORMAL_ENDS:
            is_still_thinking = text.strip() and not without_thinking(text).strip() and "</" not in text
            if is_still_thinking or not (end or text.strip()):
                return Failure("aborted", "The reply broke off before its answer began.")
            return text
    if refusal or end == "refusal":
        return Failure("refused", well_formed(f"The model refused: {text!s:.200}"))
    if end in _LENGTH_ENDS:
        return Failure("truncated", "The reply reached its limit of tokens before it ended.")
    if end not in _NORMAL_ENDS:
        return Failure("aborted", well_formed(f"The reply ended abnormally ({end:.40})."))
    return text if isinstance(text, str) and text.strip() else Failure("empty", "The reply was empty.")


def _is_full_length(text: str, message: dict[str, Any], usage: TokenUsage, budget: int) -> bool:
    """Return whether an answer that hit the limit got its whole token budget, which thinking may have used up."""
    answer = without_thinking(text)
    shows_thinking = answer != text or message.get("reasoning_content") or message.get("reasoning")
    tokens = usage.reply - usage.thinking if usage.thinking and answer == text else len(answer) / 4
    return bool(answer.strip()) and (not (usage.thinking or shows_thinking) or tokens >= 0.9 * budget)


def cut_prompt(request: ChatRequest, tokens_read: int) -> Failure | None:
    """Return a failure if the server's count of prompt tokens shows that it silently dropped part of the prompt."""
    if not tokens_read or len(request.text) <= _MIN_CUT_TOKENS:
        return None
    text = re.sub(r"(\D)\1{3,}", r"\1", request.text)  # a line of dashes, say, is only a token or two
    message = (
        f"The server read only {tokens_read:,} tokens of a longer prompt, so it cut the prompt short. "
        "Give it a longer context (for Ollama, OLLAMA_CONTEXT_LENGTH)."
    )
    low_estimate = len(_LONG_TOKEN.findall(text))
    if low_estimate > _MIN_CUT_TOKENS and tokens_read < 0.6 * low_estimate:
        return Failure("too long", message)
    is_half_a_context = any(0 <= tokens_read - context // 2 < 4 for context in _CONTEXT_SIZES)
    if is_half_a_context and tokens_read < 0.6 * len(_SHORT_TOKEN.findall(text)):
        return Failure("too long" if request.data.endswith(PADDING) else "perhaps cut", message)
    return None


def json_in(content: str) -> dict[str, Any]:
    """Return the one JSON object that opens or closes a reply, after any thinking. Raise ValueError otherwise.

    An object in the middle of prose may be a quotation of the judged text, so it is not accepted.
    """
    decoder = json.JSONDecoder(object_pairs_hook=_dict_without_duplicates, strict=False)
    found: list[tuple[dict[str, Any], int, int]] = []
    answer_start = position = 0
    is_thinking = is_broken = False
    while match := _BRACE_OR_THINKING_TAG.search(content, position):
        position = match.end()
        if match[0] == "{":
            try:
                value, position = decoder.raw_decode(content, match.start())
                found.append((value, match.start(), position))
            except (ValueError, RecursionError):
                is_broken |= bool(re.match(r"""\s*["']""", content[position : position + 80]))
        elif match[0].startswith("</"):
            found, answer_start, is_thinking, is_broken = [], position, False, False
        else:
            is_thinking = True
    if is_thinking:
        raise ValueError("its thinking never ends")
    if is_broken or not found:
        raise ValueError("its JSON is broken" if is_broken else "it holds no JSON object")
    first, start, end = found[0]
    if any(value != first for value, _, _ in found):
        raise ValueError("it holds several JSON objects that differ")
    before = _CODE_FENCE.sub("", content[answer_start:start]).strip()
    after = _CODE_FENCE.sub("", content[found[-1][2] :]).strip(" \n\r\t.")
    opens_fence = content[:start].rstrip().lower().endswith(("```", "```json"))
    if before and after and not (opens_fence and content[end:].lstrip().startswith("```")):
        raise ValueError("its JSON stands amid other text")
    return first


def unreadable(error: ValueError) -> Failure:
    """Turn an error from `json_in`, or from validating its result, into a failure."""
    return Failure("unreadable", f"The reply could not be used: {error}.")


def _dict_without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):
        raise ValueError("a name is repeated")
    return value
