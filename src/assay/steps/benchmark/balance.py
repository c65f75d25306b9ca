"""How a benchmark's questions spread over each facet, against the shares that its author wants."""

import math
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from assay.data.parts import UNSET, facets_of, folded, spelled_alike
from assay.records import Targets, Topic


class Share(NamedTuple):
    facet: str
    value: str
    questions: int
    share: float
    target: float | None
    needed: int | None  # more questions, for the facet to meet its targets with none removed

    @property
    def group(self) -> tuple[str, str]:
        return self.facet, self.value


def balance(topics: Collection[Topic], targets: Targets) -> list[Share]:
    topics, shares = spelled_alike(topics), []
    spelled = {folded(name): name for name in facets_of(topics)}
    aims = {spelled.get(folded(name), name): aim for name, aim in targets.shares.items()}
    for facet in dict.fromkeys([*spelled.values(), *aims]):
        aim = aims.get(facet, {})
        known = {folded(value): value for value in aim}
        given = (topic.facets.get(facet, UNSET) for topic in topics)
        counts = Counter(known.setdefault(folded(value), value) for value in given)
        needed = _needed(counts, aim, targets.size)
        shares += [
            Share(
                facet,
                v,
                counts[v],
                counts[v] / (len(topics) or 1),
                aim.get(v, 0 if aim else None),
                needed.get(v),
            )
            for v in dict.fromkeys([*aim, *counts])
        ]
    return shares


def _needed(counts: Counter[str], aim: dict[str, float], size: int) -> dict[str, int]:
    """The benchmark has to grow until its most plentiful value is down to its share, to the nearest question."""
    total = max(
        [size, *(math.floor((counts[value] - 0.5) / share) + 1 for value, share in aim.items() if share)]
    )
    total = max(total, sum(counts[value] for value in aim))
    return {value: max(math.ceil(total * share - 0.5) - counts[value], 0) for value, share in aim.items()}
