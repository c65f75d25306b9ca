"""Telling from a server's count of tokens that it cut a long prompt short, which Ollama does without an error."""

import re

from assay.models.chat.messages import ChatRequest
from assay.records import Failure

SHORTEST_CUT = 1000  # tokens; no context is so small as to cut a shorter prompt

# Two estimates, as the tokenizer is unknown: what a thrifty one makes of a text, and what a wasteful one does.
_UNSPACED, _LETTER, _MARK = r"[\u3040-\u9fff\uac00-\ud7af]", r"[^\s!-@\[-`{-~]", r"[!-/:-@\[-`{-~]"
_FEW = re.compile(rf"{_UNSPACED}{{1,2}}|{_LETTER}{{1,8}}|[0-9]{{1,3}}|{_MARK}{{1,3}}|\n+")
_MANY = re.compile(rf"[A-Za-z]{{1,4}}|{_UNSPACED}|{_LETTER}{{1,2}}|\S|\n+")
_RUN = re.compile(r"(\D)\1{3,}")  # a rule of dashes, say, is only a token or two

PADDING = "\n\nThat is the end of the text."
"""Added to a prompt that was perhaps cut. It changes the server's count only if the server reads all of the prompt."""

_REMEDY = "Give it a longer context (for Ollama, OLLAMA_CONTEXT_LENGTH)."


def cut_prompt(request: ChatRequest, tokens_read: int | None) -> Failure | None:
    """Ollama keeps half of its context, so it reads under half of a prompt that does not fit."""
    text = request.text
    if not tokens_read or len(text) <= SHORTEST_CUT:
        return None
    text = _RUN.sub(r"\1", text)
    few = len(_FEW.findall(text))
    if few > SHORTEST_CUT and tokens_read < 0.6 * few:
        return Failure(
            "too long",
            f"The server read {tokens_read:,} tokens of a prompt of about {few:,}, so it cut the prompt short. "
            + _REMEDY,
        )
    if _is_left_by_a_cut(tokens_read) and tokens_read < 0.6 * len(_MANY.findall(text)):
        return Failure(
            "too long" if request.data.endswith(PADDING) else "perhaps cut",
            f"The server read {tokens_read:,} tokens of a longer prompt, so it seems to have cut the prompt short. "
            + _REMEDY,
        )
    return None


def _is_left_by_a_cut(tokens: int) -> bool:
    """Contexts have round sizes, and a cut keeps a few opening tokens besides: 2,050 of 4,096."""
    return tokens >= SHORTEST_CUT and (tokens % 512 < 4 or tokens % 500 < 4)
