"""A JSON record as statements: each value with its path. Python's way of printing one is read too."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from assay.records import well_formed
from assay.text.parsing.inline import tidy
from assay.text.parsing.statement import Statement
from assay.text.sentences import split_sentences

LONGEST_NAME = 8  # words

_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|[\[\]{}]|[^\s,:\[\]{}]+""", re.DOTALL)
_CONSTANTS = {"true": "yes", "false": "no", "null": "unknown", "none": "unknown"}
_WORD_BREAK = re.compile(r"_+|(?<=[a-z]{2})(?=[A-Z][a-z]{2})")


class Value(NamedTuple):
    start: int
    end: int
    text: str
    is_string: bool


class Record(NamedTuple):
    entries: list[tuple[str, "Value | Record"]]  # a list's have no keys


def record_statements(text: str) -> list[Statement]:
    """Nothing, unless all of the text is one record, or a list with records in it."""
    if not re.match(r"""\s*\[?\s*\{\s*["']""", text):
        return []
    try:
        _literal(text.strip())
        tokens = _TOKEN.finditer(text)
        record = _parsed(next(tokens), tokens)
        # Python would take a heading below the record for a comment.
        return [] if next(tokens, None) else list(_statements("", record, ()))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError, StopIteration):
        return []


def _literal(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except ValueError:
        with warnings.catch_warnings(action="ignore"):  # of escapes that Python does not know
            return ast.literal_eval(text)


def _parsed(token: re.Match[str], rest: Iterator[re.Match[str]]) -> Value | Record:
    """The standard parser keeps no places, so the tokens of the valid text are walked again."""
    if token[0] not in ("{", "["):
        return _value(token)
    entries = []
    while (entry := next(rest))[0] not in ("}", "]"):
        key = _WORD_BREAK.sub(" ", _value(entry).text).strip() if token[0] == "{" else ""
        entries.append((key, _parsed(next(rest) if token[0] == "{" else entry, rest)))
    return Record(entries)


def _value(token: re.Match[str]) -> Value:
    if token[0][0] in "\"'":
        return Value(*token.span(), tidy(well_formed(_literal(token[0]))), True)
    return Value(*token.span(), _CONSTANTS.get(token[0].lower(), token[0]), False)


def _statements(key: str, node: Value | Record, path: tuple[str, ...]) -> Iterator[Statement]:
    under = (*path, key) if key else path
    if isinstance(node, Value):
        sentences = split_sentences(node.text)
        for sentence in sentences:
            if len(sentences) == 1 and key:
                yield Statement(node.start, node.end, f"{key}: {sentence}", path, "value")
            else:
                yield Statement(node.start, node.end, sentence, under, "value")
        return
    for inner_key, inner in node.entries:
        if isinstance(inner, Record) and not inner_key and len(node.entries) > 1:
            yield from _one_of_several(inner, under)
        else:
            yield from _statements(inner_key, inner, under)


def _one_of_several(record: Record, path: tuple[str, ...]) -> Iterator[Statement]:
    """As a table's row, it is named by its first value; and by its first name too, if that is only a number."""
    short = [
        (key, value)
        for key, value in record.entries
        if key and isinstance(value, Value) and 0 < len(value.text.split()) <= LONGEST_NAME
    ]
    names = [(key, value) for key, value in short if value.is_string and value.text[0].isalpha()]
    naming = list(dict.fromkeys(short[:1] + names[:1]))[: len(record.entries) - 1]
    name = ", ".join(f"{key} {value.text}" for key, value in naming)
    for key, node in record.entries:
        if isinstance(node, Value) and (key, node) in naming:
            yield Statement(node.start, node.end, node.text, path, "heading")
        else:
            yield from _statements(key, node, (*path, name) if name else path)
