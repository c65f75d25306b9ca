"""Read the probabilities of the digits in a reply from its log probabilities."""

import math
import re
from typing import Any

import msgspec
from msgspec import Struct

_VISIBLE = re.compile("[!-~]")
_DIGIT = re.compile(r'[":]*([0-9])[",}\]]*')  # a token may hold the JSON around its digit
_END_TOKENS = re.compile(r"(<[^<>]*>)*")


class _Token(Struct):
    token: str
    logprob: float | None = None
    bytes: list[int] | None = None
    top_logprobs: "list[_Token] | None" = None

    @property
    def visible(self) -> str:
        """Return the token's printable ASCII characters. Servers spell spaces and partial characters differently."""
        text = "".join(chr(byte) for byte in self.bytes if 0 <= byte < 128) if self.bytes else self.token
        return "".join(_VISIBLE.findall(text))


def digit_probabilities(logprobs: Any, content: str) -> dict[int, dict[int, float]]:
    """Return, by position in `content`, the probabilities of the digits that could have stood there.

    Only a digit that has a token to itself is listed. The tokens may start with thinking that `content` lacks,
    but they must end by spelling it. If they do not, or are missing or malformed, nothing is returned.
    """
    try:
        tokens = msgspec.convert(logprobs["content"], list[_Token])
    except (TypeError, LookupError, UnicodeError, msgspec.ValidationError):
        return {}
    characters = list(_VISIBLE.finditer(content))
    visible = "".join(character[0] for character in characters)
    before, found, after = "".join(token.visible for token in tokens).rpartition(visible or " ")
    if not (found and _END_TOKENS.fullmatch(after)):
        return {}
    token_of_character = [token for token in tokens for _ in token.visible][len(before) :]
    return {
        character.start(): _alternatives(token)
        for character, token in zip(characters, token_of_character, strict=False)
        if character[0].isdigit() and _DIGIT.fullmatch(token.visible)
    }


def _alternatives(token: _Token) -> dict[int, float]:
    """Add up the spellings of each digit, such as those with and without a space."""
    probabilities: dict[int, float] = {}
    for alternative in token.top_logprobs or ():
        match = _DIGIT.fullmatch(alternative.visible)
        if match and alternative.logprob is not None:
            digit = int(match[1])
            probabilities[digit] = probabilities.get(digit, 0) + math.exp(min(alternative.logprob, 1))
    return probabilities


def without_logprobs(value: Any) -> Any:
    """Strip the bulky log probabilities from a response, or from one of its choices."""
    if not isinstance(value, dict):
        return value
    kept = {name: field for name, field in value.items() if name != "logprobs"}
    if isinstance(kept.get("choices"), list):
        kept["choices"] = [without_logprobs(choice) for choice in kept["choices"]]
    return kept
