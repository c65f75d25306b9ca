"""The part of a response or a key that gives its result: boxed, tagged, or after a label such as `Final answer:`."""

import re

from assay.text.citations import cited_sentences
from assay.text.citations.sources import FILE, Source
from assay.text.parsing import segments

# What benchmarks write for the key of a question that has none.
NO_ANSWER_REFERENCE = re.compile(
    r"\W*(?:unanswerable|n/a|no[ _]answer|cannot ?answer|not (?:answerable|mentioned|stated|specified|provided|covered)"
    r"|not in (?:the )?(?:context|doc(?:ument)?s?|passages?|text))\W*",
    re.IGNORECASE,
)

_MARK = re.compile(
    r"\b(?:answers?|correction)[*_ ]*(?::|\n)|<answer>"
    r"|(?P<in_words>\b(?:the|my) (?:(?:final|correct|right) )?(?:answer|option|choice)s? (?:is|are)\b[*_ ]*:?)"
    r"|^####(?= +[^\n]*\d[^\n]*\s*\Z)|^[^\n]{0,1000}?(?=\$*\\boxed\b)",
    re.IGNORECASE | re.MULTILINE,
)
_AROUND_A_RESULT = re.compile(
    r"\\boxed ?\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}|</answer>|(?<!\d)\*\*|\*\*(?!-?\d)"
)
_EQUALS = re.compile(r"\d[^=\n]{0,20}= ?\D{0,3}?(\d+(?:[.,]\d+)*)")


def final_answer(response: str) -> str:
    """Return all that follows a response's last mark, without the markup; or the response, if it has no mark."""
    start = max((mark.end() for mark in _MARK.finditer(response)), default=0)
    return _AROUND_A_RESULT.sub(lambda found: found[1] or "", response[start:].strip() or response).strip()


def reference_result(key: str) -> str:
    """Return a key without its citation markers, and a key that is a worked solution without its working."""
    if "[" in key or "【" in key:
        sources = [Source(file, (file,)) for file in re.findall(rf"\[({FILE.pattern})\]", key)]
        key = "".join(sentence.gap + sentence.text for sentence in cited_sentences(key, sources)).strip()
    *working, last = [key[part.start : part.end] for part in segments(key)] or [key]
    if any(not mark["in_words"] or (working and mark[0] in last) for mark in _MARK.finditer(key)):
        return final_answer(key)
    results = _EQUALS.findall(key)
    # Without a mark, it is a worked solution if it closes on the result of its last equation.
    return last.rpartition("=")[2].strip() if working and results and results[-1] in last else key
