"""Extracts the final answer from a response or a reference answer: it is boxed, tagged, or follows `Answer:`."""

import re

from assay.text.citations import cited_sentences
from assay.text.citations.sources import FILE, Source
from assay.text.parsing import segments

# Benchmarks write these as the reference answer of an unanswerable question.
NO_ANSWER_REFERENCE = re.compile(
    r"\W*(?:unanswerable|n/a|no[ _]answer|cannot ?answer|not (?:answerable|mentioned|stated|specified|provided|covered)"
    r"|not in (?:the )?(?:context|doc(?:ument)?s?|passages?|text))\W*",
    re.IGNORECASE,
)

_ANSWER_MARK = re.compile(
    r"\b(?:answers?|correction)[*_ ]*(?::|\n)|<answer>"
    r"|(?P<in_words>\b(?:the|my) (?:(?:final|correct|right) )?(?:answer|option|choice)s? (?:is|are)\b[*_ ]*:?)"
    r"|^####(?= +[^\n]*\d[^\n]*\s*\Z)|^[^\n]{0,1000}?(?=\$*\\boxed\b)",
    re.IGNORECASE | re.MULTILINE,
)
_ANSWER_MARKUP = re.compile(
    r"\\boxed ?\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}|</answer>|(?<!\d)\*\*|\*\*(?!-?\d)"
)
_EQUATION_RESULT = re.compile(r"\d[^=\n]{0,20}= ?\D{0,3}?(\d+(?:[.,]\d+)*)")


def final_answer(response: str) -> str:
    """Return what follows the last mark of a final answer, without markup, or the whole response if it has no mark."""
    start = max((mark.end() for mark in _ANSWER_MARK.finditer(response)), default=0)
    return _ANSWER_MARKUP.sub(lambda match: match[1] or "", response[start:].strip() or response).strip()


def reference_result(reference: str) -> str:
    """Return a reference answer without its citation markers. If it is a worked solution, return only its result."""
    if "[" in reference or "【" in reference:
        sources = [Source(file, (file,)) for file in re.findall(rf"\[({FILE.pattern})\]", reference)]
        reference = "".join(part.gap + part.text for part in cited_sentences(reference, sources)).strip()
    *steps, last = [part.text for part in segments(reference)] or [reference]
    if any(not mark["in_words"] or (steps and mark[0] in last) for mark in _ANSWER_MARK.finditer(reference)):
        return final_answer(reference)
    # A text with no mark is a worked solution if its last sentence has the result of its last equation.
    results = _EQUATION_RESULT.findall(reference)
    return last.rpartition("=")[2].strip() if steps and results and results[-1] in last else reference
