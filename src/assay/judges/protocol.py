"""Define the interface of a judge, and the default way to run a judge in batches."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

from assay.errors import AssayError
from assay.judges.fingerprint import own_changes_ignored, settings_of_code
from assay.judges.return_values import failure_from, label_from
from assay.models.workers import Device, is_on_ray, mapped
from assay.records import Call, Failure, Fields, Label
from assay.rubrics import Rubric

Texts = Mapping[str, Fields]  # by digest
Outcomes = Mapping[str, Label | Failure]  # by digest

Ask = Callable[["Judge", Collection[str] | None], Iterator[Outcomes]]
"""A job's callback gives a judge's outcomes for some digests, or for all if None. It reuses stored labels."""


class Batch(NamedTuple):
    outcomes: Outcomes  # empty if the items will be retried
    call: Call | None = None


# The names of this module and class are part of the fingerprints of users' subclasses.
class Judge(Protocol):
    """A judge gives labels to items. The local, chat and cascade judges are examples, and so is a plain function.

    Subclass it to judge several items at once, or to keep a model loaded. Only `judge` must be written.

    Attributes:
        name: The name under which the labels are stored; by default the name of the class.
        is_general: True if the judge follows any rubric that it is given, so that `evaluate` may give it all of them.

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
        """Return a label or a `Failure` for each item, in order. A label may have any form that a function's may.

        After an exception, each item is tried alone, and fails if it raises again. `AssayError` stops the job.
        """
        raise AssayError(f"{self.name} has no method `judge(self, rubric, items)`. Write one.")

    def settings(self, rubric: Rubric) -> dict[str, Any]:
        """Return all that the labels depend on, as JSON data. When this changes, everything is judged again.

        The default is a hash of the judge's code and attributes. This method should load no model and call no server.
        Raise `AssayError` for a rubric that the judge cannot apply.
        """
        return settings_of_code(self) | {"task": rubric.task, "labels": repr(rubric.labels)}

    def batch_size(self, rubric: Rubric) -> int:
        """Return the most items that `judge` is given at once. Each batch is stored as it ends."""
        return 32

    # The rest is for judges that run a job in their own way.

    def judge_for(self, rubric: Rubric) -> "Judge":
        """Return the judge that applies this rubric in an evaluation, which may be another one."""
        return self

    def check_criterion(self, rubric: Rubric, criterion: str) -> None:
        """Raise AssayError if the judge cannot apply the rubric with this criterion."""
        return

    def varying_field(self, rubric: Rubric) -> str:
        """Return the field in which items may differ and still share a call. Such items are batched together."""
        return rubric.varies or ""

    def route(self, rubric: Rubric, wanted: Collection[str], ask: Ask) -> Iterator[Outcomes]:
        """Yield an outcome for each wanted digest. A cascade overrides this to share the items among its stages."""
        return ask(self, wanted)

    def batches(self, rubric: Rubric, texts: Texts) -> Iterator[Batch]:
        """Judge the texts, here or on Ray, and yield each batch as it ends. Every text gets exactly one outcome."""
        size = self.batch_size(rubric)
        digests = [digest for group in grouped(self, rubric, texts) for digest in group]
        parts = ({d: texts[d] for d in digests[at : at + size]} for at in range(0, len(digests), size))
        # A judge whose fingerprint names the CPU must get no GPU on Ray. Any other judge may want one.
        device: Device = "cpu" if is_on_ray() and self.settings(rubric).get("device") == "cpu" else "gpu"
        with own_changes_ignored(self) as modules:
            for _, outcomes in mapped(partial(_judge_batch, self, rubric), parts, device, modules):
                yield Batch(outcomes)


def grouped(judge: Judge, rubric: Rubric, texts: Texts) -> Iterator[list[str]]:
    """Yield the digests of items that differ only in the judge's varying field, at most a batch at a time."""
    size, varying = judge.batch_size(rubric), judge.varying_field(rubric)
    groups: dict[str, list[str]] = {}
    for digest, fields in texts.items():
        groups.setdefault(rubric.digest({**fields, varying: None}), []).append(digest)
    for group in groups.values():
        yield from split_evenly(group, math.ceil(len(group) / size))


def split_evenly(digests: list[str], parts: int) -> list[list[str]]:
    return [digests[len(digests) * n // parts : len(digests) * (n + 1) // parts] for n in range(parts)]


def _judge_batch(judge: Judge, rubric: Rubric, texts: Texts) -> Outcomes:
    try:
        returned = list(judge.judge(rubric, list(texts.values())))
        if len(returned) != len(texts):  # nobody can tell which label is whose
            raise ValueError(f"it gave {len(returned)} labels for {len(texts)} items")
    except AssayError:
        raise
    except Exception as error:
        if len(texts) == 1:
            return dict.fromkeys(texts, failure_from(error))
        return {digest: _judge_batch(judge, rubric, {digest: texts[digest]})[digest] for digest in texts}
    return {digest: label_from(rubric, given) for digest, given in zip(texts, returned, strict=True)}
