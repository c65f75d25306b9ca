"""Count a benchmark's questions by facet, and compare the shares with those that its author wants."""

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
    needed: int | None  # how many more questions would meet the facet's targets, with none removed

    @property
    def group(self) -> tuple[str, str]:
        return self.facet, self.value


def balance(topics: Collection[Topic], targets: Targets, *, every_facet: bool = False) -> list[Share]:
    """Return a row for each value of each facet. Only `every_facet` includes facets with many values and no target."""
    topics, shares = with_uniform_facets(topics), []
    spellings = {normalized_facet(name): name for topic in topics for name in topic.facets}
    by_facet = {spellings.get(normalized_facet(name), name): aim for name, aim in targets.shares.items()}
    for facet in dict.fromkeys([*(spellings.values() if every_facet else facets_of(topics)), *by_facet]):
        wanted = by_facet.get(facet, {})
        known = {normalized_facet(value): value for value in wanted}
        given = (topic.facets.get(facet, NO_VALUE) for topic in topics)
        counts = Counter(known.setdefault(normalized_facet(value), value) for value in given)
        needed = _needed(counts, wanted, targets.size) if wanted else {}
        for value in dict.fromkeys([*wanted, *counts]):
            share, target = counts[value] / (len(topics) or 1), wanted.get(value, 0) if wanted else None
            shares.append(Share(facet, value, counts[value], share, target, needed.get(value)))
    return shares


def _needed(counts: Counter[str], targets: dict[str, float], size: int) -> dict[str, int]:
    """Return how many more questions each value needs to fill the benchmark to `size`.

    The benchmark grows past `size` if it must, until its most common value is down to its target share.
    """
    wanted = {value: share for value, share in targets.items() if share}
    present, missing = sum(counts[value] for value in wanted), size - counts.total()
    total = max([present, *(math.floor((counts[v] - 0.5) / share) + 1 for v, share in wanted.items())])
    least = {v: max(math.ceil(total * share - 0.5) - counts[v], 0) for v, share in targets.items()}
    if sum(least.values()) >= missing:
        return least
    # The missing questions are shared out by the largest remainder method.
    gaps = {value: max((present + missing) * share - counts[value], 0) for value, share in targets.items()}
    quotas = {value: missing * gap / sum(gaps.values()) for value, gap in gaps.items()}
    left = missing - sum(map(math.floor, quotas.values()))
    rounded_up = sorted(quotas, key=lambda value: -(quotas[value] % 1))[:left]
    return {value: math.floor(quota) + (value in rounded_up) for value, quota in quotas.items()}
