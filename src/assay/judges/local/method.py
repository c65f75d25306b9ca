"""Describes how the local judge applies a rubric."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

from assay.records import Fields, Label

if TYPE_CHECKING:
    from assay.judges.local.profiles import JudgeProfile

Group = TypeVar("Group")
Result = TypeVar("Result")


class Method(NamedTuple):
    """A method says how the local judge applies one rubric. Each module in `rubrics/` defines one, named METHOD."""

    label: Callable[["JudgeProfile", Sequence[Fields]], list[Label]]
    version: int  # raise it when a change to the code changes labels, so that studies are judged again
    calibrations: tuple[str, ...]  # the tasks in calibrations.json that it uses
    models: tuple[Literal["verifier", "embedder", "reranker", "language_model"], ...] = ("verifier",)
    batch_size: int = 32
    varies: str = ""  # overrides the rubric's: items that differ only in this field share a verifier pass
    is_multilingual: bool = True
    check_criterion: Callable[[str], object] = str  # raises AssayError for a criterion that it cannot apply


def map_by_group(
    function: Callable[[Group, list[Fields]], Iterable[Result]],
    items: Sequence[Fields],
    groups: Sequence[Group],
) -> list[Result]:
    """Call `function` once for each group with that group's items, and return the results in the items' order."""
    members: dict[Group, list[Fields]] = {}
    for item, group in zip(items, groups, strict=True):
        members.setdefault(group, []).append(item)
    results = {group: iter(function(group, members[group])) for group in members}
    return [next(results[group]) for group in groups]
