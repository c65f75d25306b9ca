"""Splits plain text into sentences. People's labels are tied to these sentences, so a change here outdates them."""

import re
from collections.abc import Iterator

import sentencex

from assay.records import well_formed

# sentencex reads a line break as a space, which is right for wrapped prose but not for lists and headings.
_NEW_BLOCK = re.compile(r"\n(?=[ \t]*(?:[-*•+]|\d{1,3}[.)]|#{1,6})[ \t])|(?<=:)[ \t]*\n")
_HEADING = re.compile(r"\s*#{1,6}[ \t][^\n]*\n")
# sentencex ends a sentence at these abbreviations. The first never end one, and the second not before certain words.
_ABBREVIATION = re.compile(
    r"\b(?:Dr|Mr|Mrs|Ms|Prof|[Aa]pprox|cf|e\.g|i\.e|viz|vs"
    r"|(?i:am|im|vom|zum|zur|de[mnrs]|das|ab|bis|seit) \d{1,3}|bzw|ggf|inkl|zzgl|gem|Nr|Sra|Mme|p\. ?e[jx])\.$"
)
_ABBREVIATION_AND_NEXT_WORD = re.compile(
    r"(?:\S*[^\w\s])?(?i:art|ca|ch|eqs?|est|figs?|nos?|pp?|refs?|sec|vols?)\. \d"
    r"|\d{1,3}\. (?:oder|und|bis|bzw|Jahrhunderts?|Januar|Februar|März|Mai|Ju[nl]i|Oktober|Dezember|Quartal|Klasse)\b"
    r"|\S*(?:Mio|Mrd|Tsd)\. (?:[€$£]|Euro|Dollar|Franken|EUR|USD|CHF)"
)
# sentencex misses the end of a sentence in "100 km/h. It", where it takes the unit for an initial.
_AFTER_UNIT = re.compile(r"(?<=[a-z]/[a-z]\.)\s+(?=[A-Z])")


def split_sentences(text: str) -> list[str]:
    """Return the text's sentences. Only white space is left between them."""
    return [text[start:end] for start, end in sentence_spans(text)]


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Return the start and end offsets of each sentence."""
    spans: list[tuple[int, int]] = []
    text, end = well_formed(text), 0
    for block in _blocks(text):
        previous = ""
        pieces = (piece for part in sentencex.segment("en", block) for piece in _AFTER_UNIT.split(part))
        for piece in filter(None, map(str.strip, pieces)):
            start = text.index(piece, end)
            end = start + len(piece)
            spans.append((spans.pop()[0] if previous and _is_false_end(previous, piece) else start, end))
            previous = piece
    return spans


def _blocks(text: str) -> Iterator[str]:
    for block in _NEW_BLOCK.split(text):
        heading = _HEADING.match(block)
        yield from filter(None, (heading[0], block[heading.end() :]) if heading else (block,))


def _is_false_end(before: str, after: str) -> bool:
    tail = before[-12:]
    with_next_word = f"{tail.split()[-1]} {after}"
    is_abbreviated = _ABBREVIATION.search(tail) or _ABBREVIATION_AND_NEXT_WORD.match(with_next_word)
    return bool(is_abbreviated or re.fullmatch(r"\d{1,3}\.", before))  # the number of a list item
