"""Parses a JSON record, or Python's repr of one, into statements: one for each value, with its path as context."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from assay.records import well_formed
from assay.text.parsing.inline import normalize_spaces
from assay.text.parsing.statements import Statement
from assay.text.sentences import split_sentences

MAX_NAME_WORDS = 8  # in a value that names its record

_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|[\[\]{}]|[^\s,:\[\]{}]+""", re.DOTALL)
_CONSTANTS = {"true": "yes", "false": "no", "null": "unknown", "none": "unknown"}
_WORD_BREAK = re.compile(r"_+|(?<=[a-z]{2})(?=[A-Z][a-z]{2})")


class _Scalar(NamedTuple):
    start: int
    end: int
    text: str
    is_string: bool


_Members = list[tuple[str, "_Scalar | _Members"]]  # of an object, or of an array, whose keys are all ""


def record_statements(text: str) -> list[Statement]:
    """Return the statements of a text that is wholly one object or an array of objects, and none for other text."""
    if not re.match(r"""\s*\[?\s*\{\s*["']""", text):
        return []
    try:
        _literal(text.strip())
        tokens = _TOKEN.finditer(text)
        record = _node(next(tokens), tokens)
        # Python would take a Markdown heading below the record for a comment.
        return [] if next(tokens, None) else list(_statements("", record, ()))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError, StopIteration):
        return []


def _literal(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except ValueError:
        with warnings.catch_warnings(action="ignore"):  # Python warns of escapes that it does not know
            return ast.literal_eval(text)


def _node(token: re.Match[str], rest: Iterator[re.Match[str]]) -> _Scalar | _Members:
    """Build the tree from the tokens of a valid record, because the standard parsers keep no offsets."""
    if token[0] not in ("{", "["):
        return _scalar(token)
    members: _Members = []
    while (member := next(rest))[0] not in ("}", "]"):
        key = _WORD_BREAK.sub(" ", _scalar(member).text).strip() if token[0] == "{" else ""
        members.append((key, _node(next(rest) if token[0] == "{" else member, rest)))
    return members


def _scalar(token: re.Match[str]) -> _Scalar:
    if token[0][0] in "\"'":
        return _Scalar(*token.span(), normalize_spaces(well_formed(_literal(token[0]))), is_string=True)
    return _Scalar(*token.span(), _CONSTANTS.get(token[0].lower(), token[0]), is_string=False)


def _statements(key: str, node: _Scalar | _Members, path: tuple[str, ...]) -> Iterator[Statement]:
    inner_path = (*path, key) if key else path
    if isinstance(node, _Scalar):
        sentences = split_sentences(node.text)
        if key and len(sentences) == 1:
            sentences, inner_path = [f"{key}: {sentences[0]}"], path
        yield from (Statement(node.start, node.end, sentence, inner_path, "value") for sentence in sentences)
        return
    for inner_key, inner in node:
        if isinstance(inner, list) and not inner_key and len(node) > 1:
            yield from _row_statements(inner, inner_path)
        else:
            yield from _statements(inner_key, inner, inner_path)


def _row_statements(members: _Members, path: tuple[str, ...]) -> Iterator[Statement]:
    """Read one of an array's objects as a table row, named by its first short value and its first short string."""
    scalars = [(key, node) for key, node in members if key and isinstance(node, _Scalar)]
    short = [(key, scalar) for key, scalar in scalars if 0 < len(scalar.text.split()) <= MAX_NAME_WORDS]
    strings = [(key, scalar) for key, scalar in short if scalar.is_string and scalar.text[0].isalpha()]
    naming = list(dict.fromkeys(short[:1] + strings[:1]))[: len(members) - 1]
    name = ", ".join(f"{key} {scalar.text}" for key, scalar in naming)
    for key, node in members:
        if isinstance(node, _Scalar) and (key, node) in naming:
            yield Statement(node.start, node.end, node.text, path, "heading")
        else:
            yield from _statements(key, node, (*path, name) if name else path)
