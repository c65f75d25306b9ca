"""Whether the words beside a citation only name a document. If they may say more, they are left to the judges."""

import re

LONGEST_PHRASE = 45  # characters, where neither capitals nor a year show that it is a title

_AUTHORS = re.compile(r"\bet al\b|^[A-Z][\w-]+, [A-Z]\.")
_PUBLICATION = re.compile(r"\(\d{4}[a-z]?\)|, \d{4}\b|\bpp?\. ?\d|\b(?:Accessed|Retrieved)\b")
_STATEMENT = re.compile(
    r"\b(?i:is|are|was|were|be|has|have|had|do|does|did|can|cannot|could|must|will|would|should|not|never|only|except"
    r"|unless|if|but|you)\b|\b(?:may|no)\b|n['’]t\b|[$€£] ?\d|\d ?%|(?<![\w.-])\d[\d.,]{0,2} [a-z]"
)
_SMALL_WORDS = {"a", "an", "and", "at", "by", "for", "from", "in", "of", "on", "or", "the", "to", "with"}


def is_title(words: str) -> bool:
    """Return whether they have the form of a reference: authors, or a year, or a capital for each word."""
    if _AUTHORS.search(words):
        return True
    main = [word for word in re.findall(r"[^\W\d_][\w'’]*", words) if word not in _SMALL_WORDS]
    has_capitals = len(main) > 1 and all(word[0].isupper() for word in main)
    return (has_capitals or bool(_PUBLICATION.search(words))) and not _STATEMENT.search(words)


def is_phrase(words: str) -> bool:
    """Return whether they are a title, or else too few and too bare to state anything."""
    is_closed = words.endswith((".", "!", "。", "！"))
    is_statement = is_closed or (_STATEMENT.search(words) and not words.endswith("?"))
    return is_title(words) or (len(words) <= LONGEST_PHRASE and not is_statement)
