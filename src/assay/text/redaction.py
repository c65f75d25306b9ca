"""Keeps API keys, tokens and passwords out of everything that is stored or printed. All are called keys here.

A key is recognised by its name, such as `--api-key` or `HF_TOKEN`, or by its vendor's prefix. Once it has been seen in
the environment or in some settings, it is also recognised wherever it is echoed.

Settings and error messages are redacted in both ways. Answers and reasons lose only the keys that have been seen,
since an answer about passwords is ordinary text.
"""

import json
import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any, Literal, TypeVar, cast
from urllib.parse import quote

T = TypeVar("T")

REDACTED = "[key]"
MIN_ECHO_CHARS = 6  # a shorter key is not searched for, as it would match ordinary text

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
# These settings hold the user's own text, which must stay as it is.
_TEXT_SETTINGS = ("prompt", "prompts", "examples", "uses")

_PLACEHOLDER = re.compile(
    r"(?i:|x+|-+|\*+|none|null|empty|dummy|test|true|false|ollama|anything|placeholder|password|n/a"
    r"|(?:sk-)?not?[-_ ](?:key[-_ ])?(?:needed|required|used)"  # what a server that needs no key is given
    r"|and|as|for|if|in|is|must|not|option|or|required|to|was|with)"  # what follows a flag in a sentence
    r"|\$\{?[A-Z_]+\}?|<.*>|\[key\]"
)
_ORDINARY_WORD = re.compile(r"[A-Z]?[a-z_]{0,19}|[A-Z_]{0,19}|[a-z]+(?:_[a-z]+)+|[\d.]{0,15}")
_ORDINARY_PHRASE = re.compile(r"[A-Z]?[a-z_-]{0,15}|[A-Z_-]{0,15}|[\d./:-]{0,15}|.*\s.*", re.DOTALL)
_RANDOM = re.compile(r"(?=.*[a-zA-Z])(?=.*\d)[\w+/=.-]{16,}")
_SCHEME = r"(?i:bearer|basic|token) +"
_VENDOR_KEY = re.compile(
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
_UNNAMED_KEY = re.compile(
    r"""(?:[Bb]earer +|key provided: |[?&]code=|://(?=[^\s/:@]+@))(?P<value>[\w.~+/=%-]*[\w=])"""
)
_ASSIGNMENT = re.compile(rf"(?P<name>[\w.-]+)(?:=(?=[^\s&]+$)|: *)(?:{_SCHEME})?(?P<value>.+)", re.DOTALL)
_MATCHES_NOTHING = re.compile(r"\A(?!)")

_seen_keys: set[str] = set()
_seen_values: set[str] = set()  # the values of headers and query parameters, any of which could be a key


def redacted(message: T) -> T:
    """Return an error message, or its JSON data, without keys. Call this before the message is shortened."""
    named: set[str] = set()
    _redact(message, named)  # a key that has its name in one place may lack it in another
    _, known = _known_keys()
    return cast(T, _redact(message, set(), _any_of(known | named)))


def redacted_settings(settings: T) -> T:
    """Return a judge's or a system's settings without keys, and remember those keys.

    Settings that differ only in their keys become equal, so a new key does not make a new judge or system.
    """
    _redact(settings, _seen_keys)
    distinctive, _ = _known_keys()
    return cast(T, _redact(settings, set(), distinctive))


def without_seen_keys(content: T) -> T:
    """Return an answer, a reason or other content without the keys that have been seen."""
    return cast(T, map_strings(key_remover(), content))


def key_remover() -> Callable[[str], str]:
    """Return a function that does `without_seen_keys` for one string, and is quick to call many times."""
    distinctive, _ = _known_keys()
    return partial(distinctive.sub, REDACTED)


def remember_key(key: str) -> None:
    """Redact this key from now on, wherever it is echoed."""
    _seen_keys.add(_without_scheme(key.strip()))


def remember_sent(pairs: Iterable[tuple[str, str]]) -> None:
    """Remember a request's headers or query parameters. Any could be a key, so error messages lose them all."""
    for name, written in pairs:
        value = _without_scheme(written.strip())
        _seen_values.add(value)
        if _is_key(name, value) or re.search(r"(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{16}", value):
            _seen_keys.add(value)


def remember_headers(headers: Mapping[str, str]) -> None:
    """Remember the headers that a user adds to each request. A value that looks random is a key, whatever its name."""
    remember_sent(headers.items())
    _seen_keys.update(value.strip() for value in headers.values() if _RANDOM.fullmatch(value.strip()))


def is_credential(name: str, value: str) -> bool:
    """Return whether a user's variable or column holds a key. The name `key` is not enough: it may be an answer key."""
    bare = _without_scheme(value)
    if _certainty(name) == "certain" and _looks_like_a_key(bare):
        return True
    return bool((_certainty(name) and _RANDOM.fullmatch(bare)) or _VENDOR_KEY.fullmatch(value))


def redacted_cell(column: str, text: str) -> str:
    """Return a table cell without keys. An ordinary word stays, whatever its column is called."""
    if is_credential(column, text):
        return REDACTED
    for start, end in reversed(_key_spans(text)):
        if _looks_like_a_key(text[start:end]):
            text = text[:start] + REDACTED + text[end:]
    return text


def redacted_record(data: Any, name: str = "") -> Any:
    """Return a tool's arguments or its result without keys. An ordinary value such as `{"token": "ETH"}` stays."""
    match data:
        case dict():
            return {field: redacted_record(value, str(field)) for field, value in data.items()}
        case list():
            return [redacted_record(entry, name) for entry in data]
        case str() if _certainty(name) == "certain" and name.lower() != "token":
            return REDACTED
    return redacted_cell(name, data) if isinstance(data, str) else data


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


def _redact(data: Any, found: set[str], known: re.Pattern[str] = _MATCHES_NOTHING, name: str = "") -> Any:
    """Redact the `known` keys from JSON data, and any key that a name or prefix reveals, which is added to `found`."""
    match data:
        case dict():
            return {
                field: value
                if field in _TEXT_SETTINGS
                else _redact(value, found, known, _nested(name, field))
                for field, value in data.items()
            }
        case list() | tuple():
            entries = [_redact(entry, found, known, name) for entry in data]
            return entries if isinstance(data, list) else tuple(entries)
        case str() | int() if _is_key(name, _without_scheme(str(data))):
            found.add(_without_scheme(str(data)))
            return REDACTED
        case str() if name == "system" and data.startswith("command:"):
            arguments = _redact_arguments(shlex.split(data.removeprefix("command:")), found, known)
            return f"command:{shlex.join(arguments)}"
        case str():
            return _redact_text(data, found, known)
    return data


def _nested(outer: str, field: object) -> str:
    """Return the name by which to assess a nested field. Any field inside `auth`, for example, is likely a key."""
    return "key" if _certainty(outer) and not _certainty(str(field)) else str(field)


def _redact_arguments(arguments: Sequence[str], found: set[str], known: re.Pattern[str]) -> Iterator[str]:
    """Redact a command's arguments. They are already split, so a key among them may contain any character."""
    for before, argument in pairwise(["", *arguments]):
        assignment = _ASSIGNMENT.fullmatch(argument)
        if re.fullmatch(r"-[\w.-]+", before) and not argument.startswith("--") and _is_key(before, argument):
            found.add(argument)
            yield REDACTED
        elif assignment and _is_key(assignment["name"], assignment["value"]):
            found.add(assignment["value"])
            yield argument[: assignment.start("value")] + REDACTED
        else:
            flag = "-u " if before in ("-u", "--user") else ""  # as in curl's `-u NAME:PASSWORD`
            yield _redact_text(flag + argument, found, known).removeprefix(flag)


def _redact_text(text: str, found: set[str], known: re.Pattern[str]) -> str:
    text, kept, done = known.sub(REDACTED, text), [], 0
    for start, end in _key_spans(text):
        if start >= done:
            found.add(text[start:end])
            kept += [text[done:start], REDACTED]
        done = max(done, end)
    return "".join([*kept, text[done:]])


@lru_cache(maxsize=4096)  # the same settings are redacted many times
def _key_spans(text: str) -> list[tuple[int, int]]:
    """Return, in order, the spans of the keys that the text reveals by a name or a prefix."""
    spans = [match.span() for match in _VENDOR_KEY.finditer(text)]
    spans += [key.span("value") for key in _UNNAMED_KEY.finditer(text) if _looks_like_a_key(key["value"])]
    spans += [match.span(str(match.lastgroup)) for match in _PASSWORD.finditer(text)]
    done = 0
    for match in _NAME.finditer(text):
        name, is_assigned = match["name"], match["sign"] or match["name"].startswith("-")
        value = _VALUE.match(text, match.end()) if is_assigned and _certainty(name) else None
        if value and match.start() >= done:
            group = "quoted" if value["quote"] else "bare"
            may_be_prose = match["sign"] == ":" and group == "bare"  # as in "password: field required"
            if _is_key("key" if may_be_prose else name, value[group]) and not value[group].startswith("--"):
                spans.append(value.span(group))
                done = value.end()
    return sorted(span for span in spans if not _PLACEHOLDER.fullmatch(text[slice(*span)]))


@lru_cache(maxsize=4096)
def _certainty(name: str) -> Literal["certain", "likely"] | None:
    """Return how certain it is that a value with this name is a key. If it is only likely, the value decides."""
    words = "_".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)).lower()
    if _ORDINARY_NAME.search(words):
        return None
    return "certain" if _CERTAIN_NAME.search(words) else "likely" if _LIKELY_NAME.search(words) else None


def _is_key(name: str, value: str) -> bool:
    """Return whether a variable, flag, header or parameter with this name and value holds a key."""
    certainty = _certainty(name)
    if not certainty or _PLACEHOLDER.fullmatch(value):
        return False
    return (certainty == "certain" or _looks_like_a_key(value)) and not os.path.isfile(value)  # noqa: PTH113


def _looks_like_a_key(value: str) -> bool:
    return len(value) >= 8 and len(value.split()) == 1 and not _ORDINARY_WORD.fullmatch(value)


def _without_scheme(value: str) -> str:
    return re.sub(rf"^{_SCHEME}", "", value)


def _known_keys() -> tuple[re.Pattern[str], frozenset[str]]:
    """Return a pattern for the seen keys that no ordinary text would contain, and every value that might be a key."""
    return _known_keys_in(tuple(os.environ.items()), frozenset(_seen_keys), frozenset(_seen_values))


@lru_cache(maxsize=1)
def _known_keys_in(
    environment: tuple[tuple[str, str], ...], seen_keys: frozenset[str], seen_values: frozenset[str]
) -> tuple[re.Pattern[str], frozenset[str]]:
    keys, headers = set(seen_keys), set[str]()
    for name, value in environment:
        for line in value.splitlines():  # a variable may hold several headers
            _redact(line.strip(), keys, name=name)
            if name.endswith("_HEADERS"):
                headers.add(line.partition(":")[2].strip())
    distinctive = frozenset(key for key in keys if len(key) >= 8 and not _ORDINARY_PHRASE.fullmatch(key))
    return _any_of(distinctive), seen_values | keys | headers


@lru_cache(maxsize=8)
def _any_of(keys: frozenset[str]) -> re.Pattern[str]:
    """Return a pattern for these keys, also as a URL or JSON escapes them. A short key must be a whole word."""
    spellings = {
        spelling
        for key in keys
        if len(key) >= MIN_ECHO_CHARS and not _PLACEHOLDER.fullmatch(key)
        for spelling in (key, quote(key, safe="", errors="replace"), json.dumps(key)[1:-1])
    }
    patterns = (
        re.escape(spelling) if len(spelling) >= 12 else rf"(?<![^\W_]){re.escape(spelling)}(?![^\W_])"
        for spelling in sorted(spellings, key=len, reverse=True)
    )
    return re.compile("|".join(patterns)) if spellings else _MATCHES_NOTHING
