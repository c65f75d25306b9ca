"""What every judge is, and how a job runs one."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

from assay.errors import AssayError
from assay.judges.fingerprint import own_changes_ignored, settings_of_code
from assay.judges.lists import Texts, lists
from assay.judges.return_values import failure_from, label_from
from assay.models.workers import mapped
from assay.records import Call, Failure, Fields, Label
from assay.rubrics import Rubric

Outcomes = Mapping[str, Label | Failure]  # by digest

Ask = Callable[["Judge", Collection[str] | None], Iterator[Outcomes]]
"""How a job gets a judge's labels for some digests, or for all of its items. It asks only for those that it lacks."""


class Batch(NamedTuple):
    outcomes: Outcomes  # none where the items will be asked about again
    call: Call | None = None


class Judge(Protocol):
    """What gives labels. The local, chat and cascade judges are of this kind, and so is a plain function.

    Subclass it to judge several items at once, or to keep a model loaded. Only `judge` must be written.

    Attributes:
        name: Its labels are stored under this. By default it is the name of the class.
        is_general: Whether it goes by the rubric that it is given, so that `evaluate` may give it all of them.

    Example:
        >>> class Brevity(assay.Judge):
        ...     def judge(self, rubric, items):
        ...         return [len(item["answer"].split()) < 8 for item in items]
        >>> print(*study.judge(assay.Rubric.yes_no("Is it brief?", name="brief", better="higher"), Brevity()))
        brief: 12 judged
    """

    is_general: bool = False

    @property
    def name(self) -> str:
        return type(self).__name__

    def judge(self, rubric: Rubric, items: Sequence[Fields]) -> Sequence[object]:
        """A label for each item, in order, in any form that a function may return; or a `Failure`.

        If it raises, each item is tried alone, and those that still raise are failures. `AssayError` stops the job.
        """
        raise AssayError(f"{self.name} has no method `judge(self, rubric, items)`. Write one.")

    def settings(self, rubric: Rubric) -> dict[str, Any]:
        """All that its labels depend on, as JSON data. When this changes, everything is judged again.

        By default it is a hash of the judge's code and attributes. It should load no model and call no server.
        Raise `AssayError` for a rubric that the judge cannot apply.
        """
        return settings_of_code(self) | {"task": rubric.task, "labels": repr(rubric.labels)}

    def batch_size(self, rubric: Rubric) -> int:
        """The most items that `judge` is given at once. Each batch is stored as it ends."""
        return 32

    # The rest is for judges that run a job in their own way.

    def judge_for(self, rubric: Rubric) -> "Judge":
        """Who applies the rubric in an evaluation by this judge."""
        return self

    def check_criterion(self, rubric: Rubric, criterion: str) -> None:
        """Raises AssayError if it could not apply the rubric by this criterion."""
        return

    def varying_field(self, rubric: Rubric) -> str:
        """Return the field in which items may differ and still share a call. Such items are batched together."""
        return rubric.varies or ""

    def route(self, rubric: Rubric, wanted: Collection[str], ask: Ask) -> Iterator[Outcomes]:
        """An outcome for each wanted digest. A judge that is made of others asks those."""
        return ask(self, wanted)

    def batches(self, rubric: Rubric, texts: Texts) -> Iterator[Batch]:
        """Each batch as it ends, here or on Ray. Every text gets exactly one outcome."""
        size = self.batch_size(rubric)
        digests = [
            digest for listed in lists(rubric, texts, size, self.varying_field(rubric)) for digest in listed
        ]
        parts = ({d: texts[d] for d in digests[at : at + size]} for at in range(0, len(digests), size))
        with own_changes_ignored(self) as modules:
            for _, outcomes in mapped(partial(_judged, self, rubric), parts, carried=modules):
                yield Batch(outcomes)


def _judged(judge: Judge, rubric: Rubric, texts: Texts) -> Outcomes:
    try:
        returned = list(judge.judge(rubric, list(texts.values())))
        if len(returned) != len(texts):  # nobody can tell which label is whose
            raise ValueError(f"it gave {len(returned)} labels for {len(texts)} items")
    except AssayError:
        raise
    except Exception as error:
        if len(texts) == 1:
            return dict.fromkeys(texts, failure_from(error))
        return {digest: _judged(judge, rubric, {digest: fields})[digest] for digest, fields in texts.items()}
    return {digest: label_from(rubric, given) for digest, given in zip(texts, returned, strict=True)}
