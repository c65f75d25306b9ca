"""The few statements of a text that bear on a claim, written out as a premise for the checker."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from assay.judges.local.embedding import Span, even_pieces, read
from assay.judges.local.lexicons import ENGLISH, Lexicon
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


class Room(NamedTuple):
    """The most words of a premise. The checker's time grows with them."""

    words: int
    spare_words: int | None = None  # a lower limit, for statements that bring little


class Evidence(NamedTuple):
    signals: dict[str, float]  # how much of the claim's wording the text holds
    premise: str
    chosen: list[Piece]  # those that cover it, the closest first

    @property
    def quote(self) -> str:
        return self.chosen[0].quote

    @property
    def closest(self) -> str:
        return self.chosen[0].statement.alone


def evidence_for(
    claims: Sequence[tuple[str, Sequence[str]]], room: Room, lexicon: Lexicon = ENGLISH
) -> list[Evidence]:
    """For each claim and the texts to look in. A premise passes its room only if one statement does."""
    sources = [
        _distinct(piece for text in texts for piece in pieces_of(text)) or (_NOTHING,) for _, texts in claims
    ]
    spans = read(
        [claim for claim, _ in claims]
        + [part for pieces in sources for piece in pieces for part in _parts(piece.statement)],
        lexicon,
    )
    joined = {piece: _joined(piece.statement, spans) for piece in set().union(*sources)}
    found = []
    for (claim, _), pieces in zip(claims, sources, strict=True):
        cover = match(spans[claim], [joined[piece] for piece in pieces], COVERING, lexicon)
        statements = [piece.statement for piece in pieces]
        premise = excerpt(
            statements, [*cover.chosen, *_neighbours(statements, cover.chosen)], cover.further, room
        )
        found.append(Evidence(cover.signals, premise, [pieces[at] for at in cover.chosen]))
    return found


def excerpt(statements: Sequence[Statement], wanted: Sequence[int], spare: Sequence[int], room: Room) -> str:
    """As many of the wanted and then the spare statements as fit, in the text's order. A short text is given whole."""
    if sum(len(statement.text.split()) for statement in statements) <= room.words / 2:
        wanted = [*wanted, *spare, *range(len(statements))]
    kept, prose = set[int](), ""
    for position in dict.fromkeys([*wanted, *spare]):
        longer = as_prose(statements[at] for at in sorted({*kept, position}))
        most = room.words if position in wanted else room.spare_words or room.words
        if not kept or len(longer.split()) <= most:
            kept, prose = {*kept, position}, longer
    return prose


@lru_cache(maxsize=512)
def pieces_of(text: str) -> tuple[Piece, ...]:
    """The distinct statements of a text, the longest cut into even pieces."""
    pieces = []
    for statement in statements_in(text) or read_text(text):
        quote = text[statement.start : statement.end]
        context = tuple(" ".join(name.split()[-MOST_CONTEXT_WORDS:]) for name in statement.context)
        for part in even_pieces(statement.text):
            piece = statement._replace(text=part, context=context[-MOST_CONTEXTS:])
            is_verbatim = part != statement.text and part in quote
            pieces.append(Piece(piece, part if is_verbatim else quote))
    return _distinct(pieces)


def _distinct(pieces: Iterable[Piece]) -> tuple[Piece, ...]:
    first: dict[tuple[str, tuple[str, ...]], Piece] = {}
    for piece in pieces:
        first.setdefault((piece.statement.text, piece.statement.context), piece)
    return tuple(first.values())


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
