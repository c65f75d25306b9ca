"""The local judge."""

from collections.abc import Sequence
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any

import msgspec

from assay.errors import AssayError
from assay.judges.local import rubrics
from assay.judges.protocol import Judge
from assay.models.source import source_digest
from assay.progress import log
from assay.records import Failure, Fields, Label, digest_of
from assay.rubrics import Rubric, built_in
from assay.text.english import STOP_WORDS
from assay.text.terms import words

if TYPE_CHECKING:
    from assay.judges.local.features import Method

NAMES = ("local", "local:fast", "local:large")

LEAST_STOP_WORDS = 0.1  # English prose has about 0.4, and its neighbours borrow a few
LEAST_KNOWN = 0.75  # terse English has few stop words, but the models know its words whole


def known_rubrics() -> list[str]:
    """Each is a module in `rubrics` with a METHOD, and maybe a FAST and a LARGE one, imported on use."""
    return [module.name for module in iter_modules(rubrics.__path__) if module.name in built_in()]


def method_of(rubric: str, judge: str = "local") -> "Method":
    if rubric not in known_rubrics():
        raise AssayError(
            f"The local judge cannot apply the rubric {rubric!r}, only {', '.join(known_rubrics())}. "
            "Use --judge openai:MODEL or --judge python:FILE.py:FUNCTION; or label some dozens, and `assay learn`."
        )
    module = import_module(f"{rubrics.__name__}.{rubric}")
    method: Method = getattr(module, judge.partition(":")[2].upper(), module.METHOD)
    return method


class LocalJudge(Judge):
    """Labels from small models on the CPU, under one of NAMES."""

    is_general = True

    def __init__(self, name: str = "local") -> None:
        self._name, self._warned = name, False

    @property
    def name(self) -> str:
        return self._name

    def settings(self, rubric: Rubric) -> dict[str, Any]:
        from assay.judges.local.calibration import calibration_of
        from assay.models.local.delta import version_of
        from assay.models.local.runtime import has_gpu

        method = method_of(rubric.name, self.name)
        calibration = calibration_of(method.fitted_as or rubric.name, self.name, len(rubric.labels))
        return {
            "models": [f"{model}{version_of(model)}" for model in method.models],
            "device": "gpu" if has_gpu() else "cpu",
            "code": source_digest(__name__, f"{rubrics.__name__}.{rubric.name}"),
            "labels": list(rubric.values),
            "fitted": digest_of(msgspec.to_builtins([calibration, method.borrowed and method.borrowed()])),
        }

    def check_criterion(self, rubric: Rubric, criterion: str) -> None:
        if criterion_of := method_of(rubric.name, self.name).criterion_of:
            criterion_of({"criterion": criterion})

    def batch_size(self, rubric: Rubric) -> int:
        return method_of(rubric.name, self.name).batch_size

    def judge(self, rubric: Rubric, items: Sequence[Fields]) -> list[Label | Failure]:
        from assay.judges.local.calibration import calibration_of

        method = method_of(rubric.name, self.name)
        calibration = calibration_of(method.fitted_as or rubric.name, self.name, len(rubric.labels))
        self._warn_unless_english(items)
        weighed = calibration.weigh(method.examine(items), method)
        return [
            method.explain(
                item,
                Label(
                    rubric.values[calibration.position(chances, method)],
                    tuple(chances.tolist()),
                    features.evidence,
                    features.veto or features.reason,
                    review=features.is_unsettled,
                    marks=features.marks,
                ),
            )
            for item, (features, chances) in zip(items, weighed, strict=True)
        ]

    def _warn_unless_english(self, items: Sequence[Fields]) -> None:
        if self._warned:
            return
        texts = {text for item in items for text in item.values() if isinstance(text, str)}
        # Short texts tell little, and one table among many passages is no cause for alarm.
        long = [
            spelled
            for text in texts
            if len(spelled := [word for word in words(text) if word.isalpha()]) >= 10
        ]
        if sum(map(_is_foreign, long)) > len(long) / 3:
            self._warned = True
            log.warning(
                "Some text does not look like English. The local judge knows only English, so its labels "
                "will be unreliable there. For other languages, use --judge openai:MODEL."
            )


def _is_foreign(text: list[str]) -> bool:
    from assay.models.local.hub import VECTORS
    from assay.models.local.runtime import token_ids

    if sum(word in STOP_WORDS for word in text) >= LEAST_STOP_WORDS * len(text):
        return False
    return sum(word.isascii() and len(token_ids(VECTORS, word)) == 1 for word in text) < LEAST_KNOWN * len(
        text
    )
