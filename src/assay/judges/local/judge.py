"""The local judge."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from importlib.util import find_spec
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any

import msgspec

from assay.errors import AssayError
from assay.judges.local import multilingual, rubrics
from assay.judges.protocol import Judge
from assay.models.source import source_digest
from assay.progress import log
from assay.records import Failure, Fields, Label, digest_of
from assay.rubrics import Rubric, built_in

if TYPE_CHECKING:
    from assay.judges.local.calibration import Calibration
    from assay.judges.local.features import Method

NAMES = ("local", "local:fast", "local:large")


def known_rubrics() -> list[str]:
    """Each is a module in `rubrics` with a METHOD, and maybe a FAST and a LARGE one, imported on use."""
    return [module.name for module in iter_modules(rubrics.__path__) if module.name in built_in()]


def is_beyond_local(rubric: str) -> bool:
    """Whether it is built in, and yet only for chat judges and people."""
    return rubric in built_in() and rubric not in known_rubrics()


def method_of(rubric: str, judge: str = "local") -> "Method":
    if rubric not in known_rubrics():
        by_people = "have people label it" if rubric in built_in() else "label some dozens, and `assay learn`"
        raise AssayError(
            f"The local judge cannot apply the rubric {rubric!r}, only {', '.join(known_rubrics())}. "
            f"Use --judge openai:MODEL or --judge python:FILE.py:FUNCTION; or {by_people}."
        )
    module = import_module(f"{rubrics.__name__}.{rubric}")
    method: Method = getattr(module, judge.partition(":")[2].upper(), module.METHOD)
    return method


def multilingual_method(rubric: str) -> "Method | None":
    """None for a rubric that the local judge can apply only to English."""
    name = f"{multilingual.__name__}.{rubric}"
    return import_module(name).METHOD if find_spec(name) else None


class LocalJudge(Judge):
    """Labels from small models on the CPU, under one of NAMES."""

    is_general = True

    def __init__(self, name: str = "local") -> None:
        self._name, self._told = name, set[str]()

    @property
    def name(self) -> str:
        return self._name

    def settings(self, rubric: Rubric) -> dict[str, Any]:
        from assay.judges.local.calibration import MULTILINGUAL
        from assay.models.local.delta import version_of
        from assay.models.local.runtime import has_gpu

        methods = {self.name: method_of(rubric.name, self.name)}
        modules = [f"{rubrics.__name__}.{rubric.name}"]
        if for_others := multilingual_method(rubric.name):
            methods[MULTILINGUAL] = for_others
            modules.append(f"{multilingual.__name__}.{rubric.name}")
        fitted = [
            (_calibration(rubric, m, judge), m.borrowed and m.borrowed()) for judge, m in methods.items()
        ]
        return {
            "models": [
                f"{model}{version_of(model)}"
                for method in reversed(methods.values())
                for model in method.models
            ],
            "device": "gpu" if has_gpu() else "cpu",
            "code": source_digest(__name__, *modules),
            "labels": list(rubric.values),
            "fitted": digest_of(msgspec.to_builtins(fitted)),
        }

    def check_criterion(self, rubric: Rubric, criterion: str) -> None:
        if criterion_of := method_of(rubric.name, self.name).criterion_of:
            criterion_of({"criterion": criterion})

    def batch_size(self, rubric: Rubric) -> int:
        return method_of(rubric.name, self.name).batch_size

    def judge(self, rubric: Rubric, items: Sequence[Fields]) -> list[Label | Failure]:
        from assay.judges.local.calibration import MULTILINGUAL
        from assay.models.local.language import languages_in

        languages = [languages_in(item) for item in items]
        failures = [
            self._unserved(rubric, item, found) if found else None
            for item, found in zip(items, languages, strict=True)
        ]
        english = [item for item, found in zip(items, languages, strict=True) if not found]
        others = [
            item
            for item, found, failure in zip(items, languages, failures, strict=True)
            if found and not failure
        ]
        of_english = _labels(rubric, method_of(rubric.name, self.name), self.name, english)
        of_others = _labels(rubric, multilingual_method(rubric.name), MULTILINGUAL, others)
        return [
            failure or next(of_others if found else of_english)
            for found, failure in zip(languages, failures, strict=True)
        ]

    def _unserved(self, rubric: Rubric, item: Fields, languages: dict[str, str]) -> Failure | None:
        """One passage among several, in a language that the models hardly know, is read as well as they can."""
        from assay.models.local.language import ENGLISH, NAMES, name_of

        unknown = {text for text, language in languages.items() if language not in (ENGLISH, *NAMES)}
        name = name_of(languages.values())
        if not multilingual_method(rubric.name) or (unknown and not unknown < set(item.get("passages", ()))):
            return Failure(
                "language", f"The local judge cannot judge {rubric.name} in {name}. Use --judge openai:MODEL."
            )
        if rubric.name not in self._told:
            self._told.add(rubric.name)
            log.warning(
                f"{rubric.name}: some items are not in English; the first is in {name}. Multilingual models judge "
                "those, more slowly and less surely. docs/languages.md has the figures."
            )
        return None


def _labels(rubric: Rubric, method: "Method | None", judge: str, items: Sequence[Fields]) -> Iterator[Label]:
    """The models run when the first label is asked for."""
    assert method
    calibration = _calibration(rubric, method, judge)
    for item, (features, chances) in zip(
        items, calibration.weigh(method.examine(items), method), strict=True
    ):
        label = Label(
            rubric.values[calibration.position(chances, method)],
            tuple(chances.tolist()),
            features.evidence,
            features.veto or features.reason,
            review=features.is_unsettled,
            marks=features.marks,
        )
        yield method.explain(item, label)


def _calibration(rubric: Rubric, method: "Method", judge: str) -> "Calibration":
    from assay.judges.local.calibration import calibration_of

    return calibration_of(method.fitted_as or rubric.name, judge, len(rubric.labels))
