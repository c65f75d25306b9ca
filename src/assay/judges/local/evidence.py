"""The few statements of a text that bear on a claim, written out as a premise for the checker."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from assay.judges.local.embedding import Span, even_pieces, read
from assay.judges.local.matching import match
from assay.text.english import POINTING_BACK
from assay.text.reading import Statement, as_prose, statements_in
from assay.text.reading import read as read_text
from assay.text.terms import words

MOST_CONTEXTS, MOST_CONTEXT_WORDS = 3, 24
COVERING = 3  # statements, on which the cheap signals are taken


class Piece(NamedTuple):
    statement: Statement
    quote: str  # verbatim


class Evidence(NamedTuple):
    signals: dict[str, float]  # how much of the claim's wording the text holds
    quote: str  # the closest statement, verbatim
    premise: str


def evidence_for(claims: Sequence[tuple[str, Sequence[str]]], most_words: int) -> list[Evidence]:
    """For each claim and the texts to look in. A premise passes `most_words` only if one statement does."""
    sources = [[piece for text in texts for piece in pieces_of(text)] or [_NOTHING] for _, texts in claims]
    spans = read(
        [claim for claim, _ in claims]
        + [part for pieces in sources for piece in pieces for part in _parts(piece.statement)]
    )
    joined = {piece: _joined(piece.statement, spans) for piece in set().union(*sources)}
    found = []
    for (claim, _), pieces in zip(claims, sources, strict=True):
        cover = match(spans[claim], [joined[piece] for piece in pieces], COVERING)
        statements = [piece.statement for piece in pieces]
        wanted = [*cover.chosen, *_neighbours(statements, cover.chosen), *cover.further]
        found.append(
            Evidence(cover.signals, pieces[cover.chosen[0]].quote, excerpt(statements, wanted, most_words))
        )
    return found


def excerpt(statements: Sequence[Statement], wanted: Sequence[int], most_words: int) -> str:
    """As many of the wanted statements as fit, in the text's order. A short text is given whole."""
    if sum(len(statement.text.split()) for statement in statements) <= most_words / 2:
        wanted = [*wanted, *range(len(statements))]
    kept, prose = set[int](), ""
    for position in dict.fromkeys(wanted):
        longer = as_prose(statements[at] for at in sorted({*kept, position}))
        if not kept or len(longer.split()) <= most_words:
            kept, prose = {*kept, position}, longer
    return prose


@lru_cache(maxsize=512)
def pieces_of(text: str) -> tuple[Piece, ...]:
    """The distinct statements of a text, the longest cut into even pieces."""
    pieces: dict[tuple[str, tuple[str, ...]], Piece] = {}
    for statement in statements_in(text) or read_text(text):
        quote = text[statement.start : statement.end]
        context = tuple(" ".join(name.split()[-MOST_CONTEXT_WORDS:]) for name in statement.context)
        for part in even_pieces(statement.text):
            piece = statement._replace(text=part, context=context[-MOST_CONTEXTS:])
            is_verbatim = part != statement.text and part in quote
            pieces.setdefault((part, piece.context), Piece(piece, part if is_verbatim else quote))
    return tuple(pieces.values())


_NOTHING = Piece(Statement(0, 0, ""), "")


def _parts(statement: Statement) -> tuple[str, ...]:
    """A context is encoded by itself, and so only once for all the statements under it."""
    return statement.text, *statement.context


def _joined(statement: Statement, spans: dict[str, Span]) -> Span:
    own, *contexts = parts = [spans[part] for part in _parts(statement)]
    if not contexts:
        return own
    return own._replace(
        terms=tuple(term for part in parts for term in part.terms),
        ids=np.concatenate([part.ids for part in parts]),
        tokens=np.concatenate([part.tokens for part in parts]),
    )


def _neighbours(statements: Sequence[Statement], chosen: Sequence[int]) -> Iterator[int]:
    """The answer to a question, and what a pronoun stands for."""
    for at in chosen:
        if statements[at].text.endswith("?") and at + 1 < len(statements):
            yield at + 1
        if at and POINTING_BACK.intersection(words(statements[at].text)[:1]):
            yield at - 1
