"""What the local judge learns about an item, and how it goes about a rubric."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from assay.models.local.hub import Model
from assay.models.local.runtime import Array
from assay.records import Fields, Label


class Features(NamedTuple):
    signals: dict[str, float]  # one that is absent counts as 0
    evidence: str  # verbatim
    pairs: Mapping[str, tuple[str, str]] = {}  # premises and claims for the checker, by name
    veto: str = ""  # why the item cannot be a "yes", whatever the signals say
    reason: str = ""
    ruled: tuple[int, ...] = ()  # the positions of the labels that a rule allows, if one applies
    sure: float = 0  # the chance that the rule is right
    marks: tuple[tuple[str, str], ...] = ()
    parts: Sequence[Any] = ()  # whatever else the method's `look_closer` needs
    is_unsettled: bool = False  # a "yes" would rest on too little, and an expert should look

    @property
    def has_more_to_read(self) -> bool:
        return bool(self.pairs or self.parts)


def as_given(item: Fields, label: Label) -> Label:
    return label


class Method(NamedTuple):
    examine: Callable[[Sequence[Fields]], list[Features]]  # what costs little
    models: tuple[Model, ...]
    yes: int  # the position of the lowest label that counts as "yes"
    batch_size: int
    look_closer: Callable[[Sequence[Features]], list[Features]] | None = None  # adds what a model reads
    gate: float = 0  # below this chance of "yes" by the cheap signals, an item is dismissed unread
    leaning: tuple[float, ...] = ()  # how much each label's chance counts, on its side of the cut
    choose: Callable[[Array], int] | None = None  # a label's position from the chances, in place of the cut
    explain: Callable[[Fields, Label], Label] = as_given
    borrowed: Callable[[], object] | None = None  # gives any further fitted numbers that it goes by
    fitted_as: str = ""  # another rubric, whose numbers it uses
    criterion_of: Callable[[Fields], str] | None = (
        None  # raises AssayError for a criterion that it does not know
    )
