"""Finding people's names, handles and email addresses by their form, and masking them wherever else they stand."""

import re
from collections.abc import Collection, Iterable, Iterator

from assay.text.responses import user_names
from assay.text.terms import ANAPHORS, STOP_WORDS

MASK = "[name]"

_CODE = re.compile(r"(`+).+?\1", re.DOTALL)
_EMPHASIS = re.compile(r"\*+|(?<!\w)_+|_+(?!\w)|^(?:[>+-] ?)+|\\(?=_)", re.MULTILINE)
_LETTER = r"[^\W_\u3040-\u9fff\uac00-\ud7af]"  # not of the scripts that put no spaces between words
_WORD = re.compile(rf"{_LETTER}+")
_HANDLE = re.compile(r"(?<![\w.@])@[^\W\d][\w.-]*\w")
_EMAIL = re.compile(rf"(?:{_LETTER}|[._%+-]){{1,64}}@(?:(?:{_LETTER}|-)+\.)+[A-Za-z]{{2,}}")
_ADDRESSEE = re.compile(
    rf"((?:(?![a-z]){_LETTER}[\w'’-]+ ){{1,2}}(?![a-z]){_LETTER}[\w'’-]+)\"? <[^<>\s]+@[^<>\s]+>"
)
_CUT_SHORT = re.compile(r"(?<![\w.@+-])[\w.@+-]{2,80}(?=…)")
_MASKS = re.compile(rf"{re.escape(MASK)}(?: {re.escape(MASK)})+")
_NO_NAMES = {*STOP_WORDS, *ANAPHORS, "user", "assistant", "then"}


class Names:
    """The names that some texts show to be names, as in `@name`, `Posted by Name` or a speaker's turns."""

    def __init__(self, texts: Iterable[str], but: Collection[str] = ()) -> None:
        """The words in `but` are left as they are."""
        names, in_code = set[str](), set[str]()
        for text in texts:
            in_code.update(handle for code in _CODE.finditer(text) for handle in _HANDLE.findall(code[0]))
            prose = _CODE.sub(lambda code: _HANDLE.sub("", code[0]), text)  # in code, `@property` is nobody
            names.update(user_names(prose), user_names(_EMPHASIS.sub("", prose)), _emails(text))
            names.update(_ADDRESSEE.findall(text) if "@" in text else ())
        self._in_code = in_code
        self._by_first_word: dict[str, set[str]] = {}
        for spelling in {spelling for name in names for spelling in _spellings(name)}.difference(but):
            for word in _WORD.findall(spelling.lower())[:1]:
                self._by_first_word.setdefault(word, set()).add(spelling)

    def masked(self, text: str) -> str:
        """Return the text without these names, and without any other handle or email address."""
        for email in sorted(_emails(text), key=len, reverse=True):
            text = text.replace(email, MASK)
        text = (
            _CUT_SHORT.sub(lambda cut: MASK if self._is_start(cut[0]) else cut[0], text)
            if "…" in text
            else text
        )
        words = self._by_first_word.keys() & _WORD.findall(text.lower())
        for name in sorted(
            (name for word in words for name in self._by_first_word[word]), key=len, reverse=True
        ):
            # A single word, such as Mark, is a name only with its capital.
            written = f"{name}|{name.upper()}" if name.isalpha() else f"(?i:{re.escape(name)})"
            text = re.sub(rf"(?<!{_LETTER})@?(?:{written})(?!{_LETTER})", MASK, text)
        text = _HANDLE.sub(lambda handle: handle[0] if handle[0] in self._in_code else MASK, text)
        return _MASKS.sub(MASK, text)

    def _is_start(self, fragment: str) -> bool:
        """Return whether the end of a shortened quotation is the start of a name."""
        names = (name for names in self._by_first_word.values() for name in names)
        return "@" in fragment or any(name.startswith(fragment) for name in names)


def masked(text: str) -> str:
    """Return the text without the names that it shows to be names."""
    return Names([text]).masked(text)


def _emails(text: str) -> list[str]:
    return [email.lstrip("_") for email in _EMAIL.findall(text)] if "@" in text else []


def _spellings(name: str) -> Iterator[str]:
    """Yield the name, and those parts of it that stand for the person alone."""
    name = name.rstrip(".")
    if account := re.match(r"(?:@\[?|/?u/)([\w.-]+)|([^@]+)@", name):
        yield name
        bare = account[1] or account[2]
        if not (bare.isalpha() and bare[1:].islower()) and len(bare) > 3:  # `home` and `info` are words
            yield bare
    else:
        yield from (part for part in (name, *name.split()) if part.lower() not in _NO_NAMES)
        if len(parts := name.split()) > 1:  # as it stands in an address or a file's name
            yield from (joint.join(parts) for joint in ("", "-", "_", "."))
