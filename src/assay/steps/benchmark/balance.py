"""How a benchmark's questions spread over each facet, against the shares that its author wants."""

import math
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from assay.data.parts import NO_VALUE, facets_of, with_uniform_facets
from assay.records import Targets, Topic, normalized_facet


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


def balance(topics: Collection[Topic], targets: Targets, *, every_facet: bool = False) -> list[Share]:
    """A facet with many values and no target, such as a note, is left out unless `every_facet` is set."""
    topics, shares = with_uniform_facets(topics), []
    spelled = {normalized_facet(name): name for topic in topics for name in topic.facets}
    aims = {spelled.get(normalized_facet(name), name): aim for name, aim in targets.shares.items()}
    for facet in dict.fromkeys([*(spelled.values() if every_facet else facets_of(topics)), *aims]):
        aim = aims.get(facet, {})
        known = {normalized_facet(value): value for value in aim}
        given = (topic.facets.get(facet, NO_VALUE) for topic in topics)
        counts = Counter(known.setdefault(normalized_facet(value), value) for value in given)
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
    """Return how many more questions each value needs. They fill the benchmark to `size` exactly, unless it has
    to grow further until its most plentiful value is down to its share, to the nearest question.
    """
    wanted = {value: share for value, share in aim.items() if share}
    held, missing = sum(counts[value] for value in wanted), size - counts.total()
    total = max([held, *(math.floor((counts[value] - 0.5) / share) + 1 for value, share in wanted.items())])
    least = {value: max(math.ceil(total * share - 0.5) - counts[value], 0) for value, share in aim.items()}
    if not aim or sum(least.values()) >= missing:
        return least
    gaps = {value: max((held + missing) * share - counts[value], 0) for value, share in aim.items()}
    return _apportioned(missing, gaps)


def _apportioned(total: int, weights: dict[str, float]) -> dict[str, int]:
    """Split `total` into whole numbers in proportion to the weights, by the largest remainder method."""
    whole = sum(weights.values())
    quotas = {value: total * weight / whole for value, weight in weights.items()}
    left = total - sum(map(math.floor, quotas.values()))
    rounded_up = sorted(quotas, key=lambda value: -(quotas[value] % 1))[:left]
    return {value: math.floor(quota) + (value in rounded_up) for value, quota in quotas.items()}
