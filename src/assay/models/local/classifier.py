"""Models that read two texts together, in windows where those are long."""

from collections.abc import Callable, Sequence

from assay.models.local.hub import Model
from assay.models.local.runtime import Array, Tokens, framed, run, token_ids, windows
from assay.models.local.sessions import session_of

LONGEST = 509  # 512 positions, less the three that frame a pair
CLAIM_WINDOW = 160
OVERLAP = 64


def classify(
    model: Model, pairs: Sequence[tuple[str, str]], claim_first: bool, merit: Callable[[Array], float]
) -> list[Array]:
    """Logits for each pair of a claim (or question) and its evidence, given in the model's order.

    Where a pair is too long, each window of the claim takes the window of evidence with the most `merit`,
    and the claim's weakest window stands for the whole.
    """
    if not pairs:
        return []
    grids, longest = [], LONGEST + 3 - len(framed(model, [], [])[0])
    for pair in pairs:
        claim, evidence = (token_ids(model, text) for text in (pair if claim_first else reversed(pair)))
        parts = [claim] if len(claim) + len(evidence) <= longest else windows(claim, CLAIM_WINDOW)
        grids.append([_framed(model, part, evidence, longest - len(part), claim_first) for part in parts])
    logits = iter(run(session_of(model), [tokens for grid in grids for row in grid for tokens in row]))
    return [
        min((max((next(logits)[0] for _ in row), key=merit) for row in grid), key=merit) for grid in grids
    ]


def _framed(
    model: Model, claim: list[int], evidence: list[int], room: int, claim_first: bool
) -> list[Tokens]:
    """The claim beside each window of the evidence."""
    pieces = [evidence] if len(evidence) <= room else windows(evidence, room, OVERLAP)
    return [framed(model, claim, piece) if claim_first else framed(model, piece, claim) for piece in pieces]
