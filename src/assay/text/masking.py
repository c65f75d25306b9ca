"""Finds people's names, handles and email addresses by their form, and masks them wherever else they occur."""

import re
from collections.abc import Collection, Iterable, Iterator

from assay.text.responses import user_names
from assay.text.terms import ANAPHORS, STOP_WORDS

MASK = "[name]"

_CODE = re.compile(r"(`+).+?\1", re.DOTALL)
_EMPHASIS = re.compile(r"\*+|(?<!\w)_+|_+(?!\w)|^(?:[>+-] ?)+|\\(?=_)", re.MULTILINE)
_LETTER = r"[^\W_\u3040-\u9fff\uac00-\ud7af]"  # excludes scripts that put no spaces between words
_WORD = re.compile(rf"{_LETTER}+")
_HANDLE = re.compile(r"(?<![\w.@])@[^\W\d][\w.-]*\w")
_EMAIL = re.compile(rf"(?:{_LETTER}|[._%+-]){{1,64}}@(?:(?:{_LETTER}|-)+\.)+[A-Za-z]{{2,}}")
_NAME_BEFORE_EMAIL = re.compile(
    rf"((?:(?![a-z]){_LETTER}[\w'’-]+ ){{1,2}}(?![a-z]){_LETTER}[\w'’-]+)\"? <[^<>\s]+@[^<>\s]+>"
)
_TRUNCATED_WORD = re.compile(r"(?<![\w.@+-])[\w.@+-]{2,80}(?=…)")
_REPEATED_MASK = re.compile(rf"{re.escape(MASK)}(?: {re.escape(MASK)})+")
_NOT_NAMES = {*STOP_WORDS, *ANAPHORS, "user", "assistant", "then"}


class Names:
    """Collects the names that some texts reveal, as in `@name`, `Posted by Name` or a speaker's turns."""

    def __init__(self, texts: Iterable[str], but: Collection[str] = ()) -> None:
        """Collect the names in `texts`, except the words in `but`, which are never masked."""
        names, self._handles_in_code = set[str](), set[str]()  # in code, `@property` is not a person
        for text in texts:
            self._handles_in_code.update(*(_HANDLE.findall(code[0]) for code in _CODE.finditer(text)))
            prose = _CODE.sub(lambda code: _HANDLE.sub("", code[0]), text)
            names.update(user_names(prose), user_names(_EMPHASIS.sub("", prose)), _emails(text))
            names.update(_NAME_BEFORE_EMAIL.findall(text) if "@" in text else ())
        self._by_first_word: dict[str, set[str]] = {}
        for spelling in {spelling for name in names for spelling in _spellings(name)}.difference(but):
            if word := _WORD.search(spelling.lower()):
                self._by_first_word.setdefault(word[0], set()).add(spelling)

    def masked(self, text: str) -> str:
        """Return the text with these names masked, along with any other handle or email address."""
        for email in sorted(_emails(text), key=len, reverse=True):
            text = text.replace(email, MASK)
        if "…" in text:
            text = _TRUNCATED_WORD.sub(lambda word: MASK if self._starts_a_name(word[0]) else word[0], text)
        first_words = self._by_first_word.keys() & _WORD.findall(text.lower())
        names = [name for word in first_words for name in self._by_first_word[word]]
        for name in sorted(names, key=len, reverse=True):
            # A single word, such as Mark, is a name only if it has its capital.
            pattern = f"{name}|{name.upper()}" if name.isalpha() else f"(?i:{re.escape(name)})"
            text = re.sub(rf"(?<!{_LETTER})@?(?:{pattern})(?!{_LETTER})", MASK, text)
        text = _HANDLE.sub(lambda handle: handle[0] if handle[0] in self._handles_in_code else MASK, text)
        return _REPEATED_MASK.sub(MASK, text)

    def _starts_a_name(self, fragment: str) -> bool:
        names = (name for names in self._by_first_word.values() for name in names)
        return "@" in fragment or any(name.startswith(fragment) for name in names)


def masked(text: str) -> str:
    """Return the text with the names that it reveals masked."""
    return Names([text]).masked(text)


def _emails(text: str) -> list[str]:
    return [email.lstrip("_") for email in _EMAIL.findall(text)] if "@" in text else []


def _spellings(name: str) -> Iterator[str]:
    """Yield a name, and each part or variant of it that would identify the person."""
    name = name.rstrip(".")
    if account := re.match(r"(?:@\[?|/?u/)([\w.-]+)|([^@]+)@", name):
        yield name
        user = account[1] or account[2]
        if len(user) > 3 and not (user.isalpha() and user[1:].islower()):  # `home` and `info` are words
            yield user
    else:
        parts = name.split()
        yield from (part for part in (name, *parts) if part.lower() not in _NOT_NAMES)
        if len(parts) > 1:  # as it is written in a URL or a file name
            yield from (separator.join(parts) for separator in ("", "-", "_", "."))
