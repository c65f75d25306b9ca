"""Cut text into sentences."""

import re
from collections.abc import Iterator

import sentencex

from assay.records import well_formed

# sentencex reads a line break as a space, which is right for wrapped prose but not for lists and headings.
_NEW_BLOCK = re.compile(r"\n(?=[ \t]*(?:[-*•+]|\d{1,3}[.)]|#{1,6})[ \t])|(?<=:)[ \t]*\n")
_HEADING = re.compile(r"\s*#{1,6}[ \t][^\n]*\n")

# Full stops that sentencex takes for ends: some never are, and some are not before certain words.
_LIST_NUMBER = re.compile(r"\d{1,3}\.")
_NEVER_LAST = re.compile(
    r"\b(?:Dr|Mr|Mrs|Ms|Prof|[Aa]pprox|cf|e\.g|i\.e|viz|vs"
    r"|(?i:am|im|vom|zum|zur|de[mnrs]|das|ab|bis|seit) \d{1,3}|bzw|ggf|inkl|zzgl|gem|Nr|Sra|Mme|p\. ?e[jx])\.$"
)
_BY_NEXT_WORD = re.compile(
    r"(?:\S*[^\w\s])?(?i:art|ca|ch|eqs?|est|figs?|nos?|pp?|refs?|sec|vols?)\. \d"
    r"|\d{1,3}\. (?:oder|und|bis|bzw|Jahrhunderts?|Januar|Februar|März|Mai|Ju[nl]i|Oktober|Dezember|Quartal|Klasse)\b"
    r"|\S*(?:Mio|Mrd|Tsd)\. (?:[€$£]|Euro|Dollar|Franken|EUR|USD|CHF)"
)

# And one that it takes for an initial's: "100 km/h. It".
_AFTER_UNIT = re.compile(r"(?<=[a-z]/[a-z]\.)\s+(?=[A-Z])")


def split_sentences(text: str) -> list[str]:
    """The sentences of `text`, stripped. Together they hold all of it but white space."""
    return [text[start:end] for start, end in sentence_spans(text)]


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Where each sentence starts and ends."""
    spans: list[tuple[int, int]] = []
    text, end = well_formed(text), 0
    for block in _blocks(text):
        before = ""
        for piece in filter(None, map(str.strip, _segment(block))):
            start = text.index(piece, end)
            end = start + len(piece)
            spans.append((spans.pop()[0] if _runs_on(before, piece) else start, end))
            before = piece
    return spans


def _blocks(text: str) -> Iterator[str]:
    for block in _NEW_BLOCK.split(text):
        cut = heading.end() if (heading := _HEADING.match(block)) else 0
        yield from filter(None, (block[:cut], block[cut:]))


def _segment(block: str) -> Iterator[str]:
    for piece in sentencex.segment("en", block):
        yield from _AFTER_UNIT.split(piece)


def _runs_on(before: str, after: str) -> bool:
    if not before or _LIST_NUMBER.fullmatch(before):
        return bool(before)
    tail = before[-12:]
    return bool(_NEVER_LAST.search(tail) or _BY_NEXT_WORD.match(f"{tail.split()[-1]} {after}"))
