"""Hiding the names in an invented conversation, which may be real people's."""

import re

from assay.text.responses import user_names

_CODE = re.compile(r"(`+).+?\1", re.DOTALL)
_EMPHASIS = re.compile(r"\*+|(?<!\w)_+|_+(?!\w)|^(?:[>+-] ?)+", re.MULTILINE)
_HANDLE_IN_CODE = re.compile(r"@[\w.-]+")


def masked(text: str, within: str | None = None) -> str:
    """`within` is the whole answer, of which the text may be a part."""
    # In code, `@property` is nobody.
    whole = _CODE.sub(lambda code: _HANDLE_IN_CODE.sub("", code[0]), text if within is None else within)
    for name in sorted(user_names(whole) | user_names(_EMPHASIS.sub("", whole)), key=len, reverse=True):
        text = re.sub(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", "[name]", text)
    return text
