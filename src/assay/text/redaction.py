"""Keeping API keys, tokens and passwords out of all that is stored or printed.

A key is recognised by the name that it is given, such as `--api-key` or `HF_TOKEN`, or by its vendor's prefix. Once
it has been seen in the environment or in some settings, it is also recognised wherever it is echoed.

Settings and error messages are redacted by both means. Answers and reasons lose only the keys that have been seen,
since an answer about passwords is ordinary text.
"""

import json
import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any, Literal, NamedTuple, TypeVar, cast
from urllib.parse import quote

T = TypeVar("T")

REDACTED = "[key]"

# Names are matched in lower case, with their words joined by underscores.
_CREDENTIAL = (
    r"(?:(?:api|access|secret|private|subscription)_?keys?|(?:api|access|auth|bearer|refresh|session)_?token"
    r"|secrets?|pass(?:word|wd|phrase)|authorization|credentials?|cookie)"
)
_CERTAIN_NAME = re.compile(rf"{_CREDENTIAL}(?:_?\d+)?$|^token$")
_LIKELY_NAME = re.compile(
    rf"{_CREDENTIAL}_|^token_|(?:^|_)(?:key|token|auth|bearer|jwt|sig|signature|pass|pat|pwd?)(?:_?\d+)?$"
)
_ORDINARY_NAME = re.compile(
    r"(?:^|_)(?:answer|cache|column|id|index|input|model|output|partition|primary|public|question|sort|text)_key$"
    r"|(?:^|_)(?:bos|cls|continuation|end|eos|mask|max|next|pad|page|per|sep|start|stop|unk)_token$|^pwd$|^no_"
    r"|_(?:dir|env|file|header|id|length|method|mode|name|path|policy|provider|store|type|url|var)$"
)
_NO_KEY = re.compile(
    r"(?i:|x+|-+|\*+|none|null|empty|dummy|test|true|false|ollama|anything|placeholder|password|n/a"
    r"|(?:sk-)?not?[-_ ](?:key[-_ ])?(?:needed|required|used)"  # what a server that needs no key is given
    r"|and|as|for|if|in|is|must|not|option|or|required|to|was|with)"  # what follows a flag in a sentence
    r"|\$\{?[A-Z_]+\}?|<.*>|\[key\]"
)
_WORDS = re.compile(r"[A-Z]?[a-z_]{0,19}|[A-Z_]{0,19}|[a-z]+(?:_[a-z]+)+|[\d.]{0,15}")
_PHRASE = re.compile(r"[A-Z]?[a-z_-]{0,15}|[A-Z_-]{0,15}|[\d./:-]{0,15}|.*\s.*", re.DOTALL)

_RANDOM = re.compile(r"(?=.*[a-zA-Z])(?=.*\d)[\w+/=.-]{16,}")

_SCHEME = r"(?i:bearer|basic|token) +"
_VENDORS_KEY = re.compile(
    r"(?<![\w-])(?=[\w-]{0,60}[A-Z\d])(?:(?:sk|xox[abp])-[\w-]{16,}|(?:hf|gsk|gh[opsu]|github_pat)_[A-Za-z\d]{16}\w*"
    r"|AIza[\w-]{30,}|AKIA[A-Z\d]{16}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+)"
)
_NAME = re.compile(
    r"""(?<![\w.-])(?P<name>[\w.-]{1,64})(?:\\?["'])?(?:[ \t]*(?P<sign>[:=])[ \t]*|,?[ \t]+)"""
)
_VALUE = re.compile(
    rf"""b?\\?(?P<quote>["'])(?:{_SCHEME})?(?P<quoted>.{{1,4096}}?)\\?(?P=quote)"""
    rf"""|["']?(?:{_SCHEME})?+(?P<bare>[^\s"'&,;\\()\[\]{{}}]*[^\s"'&,;\\()\[\]{{}}.])"""
)
_PASSWORD = re.compile(
    r"""://[^\s/:@]*:(?!\d*/)(?P<in_url>\S+)@|(?<![\w-])(?:-u|--user)[ =]["']?[^\s:]+:(?![\\/])(?P<of_user>[^\s"']+)"""
)
_UNNAMED = re.compile(
    r"""(?:[Bb]earer +|key provided: |[?&]code=|://(?=[^\s/:@]+@))(?P<value>[\w.~+/=%-]*[\w=])"""
)
_ASSIGNMENT = re.compile(rf"(?P<name>[\w.-]+)(?:=(?=[^\s&]+$)|: *)(?:{_SCHEME})?(?P<value>.+)", re.DOTALL)
_NOTHING = re.compile(r"\A(?!)")

# These settings hold no key, and must stay as they are.
_USERS_TEXT = ("prompt", "prompts", "examples", "uses")
_SHORTEST_ECHO = 6  # characters

_seen_keys: set[str] = set()
_seen_values: set[str] = set()


class _Echoes(NamedTuple):
    """The keys that have been seen."""

    in_text: re.Pattern[str]  # it finds those that no ordinary text would hold
    in_messages: frozenset[str]


def redacted(message: T) -> T:
    """Return an error's message, or its JSON data, without keys. Call it before the message is shortened."""
    named: set[str] = set()
    _redacted(message, "", _NOTHING, named)  # a key that has a name in one place may lack it in another
    return cast(T, _redacted(message, "", _any_of(_echoes().in_messages | named), set()))


def redacted_settings(settings: T) -> T:
    """Return a judge's or a system's settings without keys, and remember those keys.

    Settings that differ only in their keys become equal, so a new key makes no new judge or system.
    """
    _redacted(settings, "", _NOTHING, _seen_keys)
    return cast(T, _redacted(settings, "", _echoes().in_text, set()))


def without_seen_keys(content: T) -> T:
    """Return an answer, a reason or other content without the keys that have been seen."""
    return cast(T, map_strings(key_remover(), content))


def key_remover() -> Callable[[str], str]:
    """Return `without_seen_keys` for texts, as a function that is quick to call many times."""
    return partial(_echoes().in_text.sub, REDACTED)


def remember_key(key: str) -> None:
    """Redact this key from now on, wherever it is echoed."""
    _seen_keys.add(_without_scheme(key.strip()))


def remember_sent(named: Iterable[tuple[str, str]]) -> None:
    """Remember a request's headers or query. Any of them could be a key, so messages lose them all."""
    for name, value in named:
        _seen_values.add(value := _without_scheme(value.strip()))
        if _is_key(name, value) or re.search(r"(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{16}", value):
            _seen_keys.add(value)


def remember_headers(headers: Mapping[str, str]) -> None:
    """Remember the headers that a user adds to each request. One that looks random is a key, whatever its name."""
    remember_sent(headers.items())
    _seen_keys.update(value.strip() for value in headers.values() if _RANDOM.fullmatch(value.strip()))


def is_credential(name: str, value: str) -> bool:
    """Return whether a variable in a user's code, or a column, holds a key. There, `key` may well be an answer's."""
    bare = _without_scheme(value)
    if _certainty(name) == "certain" and _looks_like_a_key(bare):
        return True
    return bool((_certainty(name) and _RANDOM.fullmatch(bare)) or _VENDORS_KEY.fullmatch(value))


def redacted_cell(column: str, text: str) -> str:
    """Return a cell of one of a table's other columns without keys. Ordinary words stay, whatever they are called."""
    if is_credential(column, text):
        return REDACTED
    for start, end in reversed(_key_spans(text)):
        if _looks_like_a_key(text[start:end]):
            text = text[:start] + REDACTED + text[end:]
    return text


def redacted_record(data: Any, name: str = "") -> Any:
    """Return a tool's arguments or its result without keys. As in a cell, `{"token": "ETH"}` stays."""
    if isinstance(data, dict):
        return {field: redacted_record(value, str(field)) for field, value in data.items()}
    if isinstance(data, list):
        return [redacted_record(entry, name) for entry in data]
    if not isinstance(data, str):
        return data
    return (
        REDACTED if _certainty(name) == "certain" and name.lower() != "token" else redacted_cell(name, data)
    )


def map_strings(change: Callable[[str], object], data: Any) -> Any:
    """Apply `change` to every string in JSON data, except the names of its fields."""
    match data:
        case str():
            return change(data)
        case dict():
            return {name: map_strings(change, value) for name, value in data.items()}
        case list() | tuple():
            changed = [map_strings(change, value) for value in data]
            return changed if isinstance(data, list) else tuple(changed)
    return data


def _redacted(data: Any, name: str, echoes: re.Pattern[str], found: set[str]) -> Any:
    """`name` is that of the field which holds `data`. The keys are added to `found`."""
    match data:
        case dict():
            return {
                field: value
                if field in _USERS_TEXT
                else _redacted(value, _within(name, str(field)), echoes, found)
                for field, value in data.items()
            }
        case list() | tuple():
            entries = [_redacted(entry, name, echoes, found) for entry in data]
            return entries if isinstance(data, list) else tuple(entries)
        case str() | int() if _is_key(name, key := _without_scheme(str(data))):
            found.add(key)
            return REDACTED
        case str() if name == "system" and data.startswith("command:"):
            arguments = _redacted_arguments(shlex.split(data.removeprefix("command:")), echoes, found)
            return f"command:{shlex.join(arguments)}"
        case str():
            return _redacted_text(data, echoes, found)
    return data


def _without_scheme(value: str) -> str:
    return re.sub(rf"^{_SCHEME}", "", value)


def _within(outer: str, name: str) -> str:
    """Return the name to judge a nested field by. Any field within `auth`, say, is likely to be a key."""
    return "key" if _certainty(outer) and not _certainty(name) else name


def _redacted_arguments(arguments: Sequence[str], echoes: re.Pattern[str], found: set[str]) -> Iterator[str]:
    """A command's arguments are already split, so a key among them may hold any character."""
    for before, argument in pairwise(["", *arguments]):
        assigned = _ASSIGNMENT.fullmatch(argument)
        if re.fullmatch(r"-[\w.-]+", before) and not argument.startswith("--") and _is_key(before, argument):
            found.add(argument)
            yield REDACTED
        elif assigned and _is_key(assigned["name"], assigned["value"]):
            found.add(assigned["value"])
            yield argument[: assigned.start("value")] + REDACTED
        elif before in ("-u", "--user"):
            yield _redacted_text(f"-u {argument}", echoes, found).removeprefix("-u ")
        else:
            yield _redacted_text(argument, echoes, found)


def _redacted_text(text: str, echoes: re.Pattern[str], found: set[str]) -> str:
    text, kept, done = echoes.sub(REDACTED, text), [], 0
    for start, end in _key_spans(text):
        if start >= done:
            found.add(text[start:end])
            kept += [text[done:start], REDACTED]
        done = max(done, end)
    return "".join([*kept, text[done:]])


@lru_cache(maxsize=4096)  # settings are read again and again
def _key_spans(text: str) -> list[tuple[int, int]]:
    """Return, in order, where the text shows by a name or a prefix that it holds a key."""
    spans = [found.span() for found in _VENDORS_KEY.finditer(text)]
    spans += [found.span("value") for found in _UNNAMED.finditer(text) if _looks_like_a_key(found["value"])]
    spans += [found.span(str(found.lastgroup)) for found in _PASSWORD.finditer(text)]
    done = 0
    for named in _NAME.finditer(text):
        is_given = named.start() >= done and (named["sign"] or named["name"].startswith("-"))
        if is_given and _certainty(named["name"]) and (value := _VALUE.match(text, named.end())):
            part = "quoted" if value["quote"] else "bare"
            is_prose = named["sign"] == ":" and part == "bare"  # as in "password: field required"
            if _is_key("key" if is_prose else named["name"], value[part]) and not value[part].startswith(
                "--"
            ):
                spans.append(value.span(part))
                done = value.end()
    return sorted(span for span in spans if not _NO_KEY.fullmatch(text[slice(*span)]))


@lru_cache(maxsize=4096)
def _certainty(name: str) -> Literal["certain", "likely"] | None:
    """Return how sure it is that a value of this name is a key. Where it is only likely, the value decides."""
    words = "_".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)).lower()
    if _ORDINARY_NAME.search(words):
        return None
    return "certain" if _CERTAIN_NAME.search(words) else "likely" if _LIKELY_NAME.search(words) else None


def _is_key(name: str, value: str) -> bool:
    """Return whether a variable, flag, header or parameter of this name holds a key when it has this value."""
    certainty = _certainty(name)
    if not certainty or _NO_KEY.fullmatch(value):
        return False
    return (certainty == "certain" or _looks_like_a_key(value)) and not os.path.isfile(value)  # noqa: PTH113


def _looks_like_a_key(value: str) -> bool:
    return len(value) >= 8 and len(value.split()) == 1 and not _WORDS.fullmatch(value)


def _echoes() -> _Echoes:
    return _echoes_of(tuple(os.environ.items()), frozenset(_seen_keys), frozenset(_seen_values))


@lru_cache(maxsize=1)
def _echoes_of(
    environment: tuple[tuple[str, str], ...], seen: frozenset[str], values: frozenset[str]
) -> _Echoes:
    keys, headers = set(seen), set[str]()
    for name, value in environment:
        for line in value.splitlines():  # a variable may hold several headers
            _redacted(line.strip(), name, _NOTHING, keys)
            if name.endswith("_HEADERS"):
                headers.add(line.partition(":")[2].strip())
    distinctive = (key for key in keys if len(key) >= 8 and not _PHRASE.fullmatch(key))
    return _Echoes(_any_of(frozenset(distinctive)), values | keys | headers)


@lru_cache(maxsize=8)
def _any_of(keys: frozenset[str]) -> re.Pattern[str]:
    """Match each key also as it is written in an address or in JSON. A short one must be a word of its own."""
    spellings = {
        spelling
        for key in keys
        if len(key) >= _SHORTEST_ECHO and not _NO_KEY.fullmatch(key)
        for spelling in (key, quote(key, safe="", errors="replace"), json.dumps(key)[1:-1])
    }
    patterns = (
        re.escape(spelling) if len(spelling) >= 12 else rf"(?<![^\W_]){re.escape(spelling)}(?![^\W_])"
        for spelling in sorted(spellings, key=len, reverse=True)
    )
    return re.compile("|".join(patterns)) if spellings else _NOTHING
