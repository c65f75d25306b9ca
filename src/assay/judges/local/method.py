"""How the local judge applies one rubric."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from assay.judges.local.profiles import Profile
from assay.records import Fields, Label

Role = Literal["verifier", "embedder", "reranker", "language_model"]


class Method(NamedTuple):
    """Each module in `rubrics` has one, named METHOD."""

    label: Callable[[Profile, Sequence[Fields]], list[Label]]
    version: int  # raise it when a change to the code changes labels, so that studies are judged again
    models: tuple[Role, ...]  # those of the profile that it uses
    calibrations: tuple[str, ...]
    batch_size: int = 32
    varies: str = ""  # items that differ only in this field share a pass of the verifier
    is_multilingual: bool = True
    criterion_of: Callable[[Fields], str] | None = (
        None  # raises AssayError for a criterion that it does not know
    )
