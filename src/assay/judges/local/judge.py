"""The local judge: a profile of models, applied by each rubric's method."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any

import msgspec

from assay.errors import AssayError
from assay.judges.local import rubrics
from assay.judges.protocol import Judge
from assay.progress import log
from assay.records import Failure, Fields, Label, digest_of
from assay.rubrics import Rubric, built_in

if TYPE_CHECKING:
    from assay.judges.local.method import Method
    from assay.judges.local.profiles import Profile

LOCAL_JUDGES = ("local", "local:fast", "local:large")


def local_rubrics() -> list[str]:
    """Return the built-in rubrics that have a module in `rubrics`. Those are imported on use."""
    return [module.name for module in iter_modules(rubrics.__path__) if module.name in built_in()]


def needs_chat_judge(rubric: str) -> bool:
    """Return whether the rubric is built in, and yet only for chat judges and people."""
    return rubric in built_in() and rubric not in local_rubrics()


def method_of(rubric: str) -> "Method":
    if rubric not in local_rubrics():
        by_people = "have people label it" if rubric in built_in() else "label some dozens, and `assay learn`"
        raise AssayError(
            f"The local judge cannot apply the rubric {rubric!r}, only {', '.join(local_rubrics())}. "
            f"Use --judge openai:MODEL or --judge python:FILE.py:FUNCTION; or {by_people}."
        )
    method: Method = import_module(f"{rubrics.__name__}.{rubric}").METHOD
    return method


class LocalJudge(Judge):
    """Gives labels by models on this machine, under one of LOCAL_JUDGES."""

    is_general = True

    def __init__(self, name: str = "local") -> None:
        self._name, self._warned_of = name, set[str]()

    @property
    def name(self) -> str:
        return self._name

    @property
    def profile(self) -> "Profile":
        from assay.judges.local.profiles import profile_named

        return profile_named(self.name)

    def settings(self, rubric: Rubric) -> dict[str, Any]:
        from assay.models.local.runtime import has_gpu

        method = method_of(rubric.name)
        profiles = self.profile.in_every_language() if method.is_multilingual else [self.profile]
        calibrations = [profile.calibration(name) for profile in profiles for name in method.calibrations]
        return {
            "version": method.version,
            "models": list(
                dict.fromkeys(getattr(one, role).id for one in profiles for role in method.models)
            ),
            "device": "gpu" if has_gpu() else "cpu",
            "labels": list(rubric.values),
            "calibration": digest_of(msgspec.to_builtins(calibrations)),
        }

    def check_criterion(self, rubric: Rubric, criterion: str) -> None:
        if criterion_of := method_of(rubric.name).criterion_of:
            criterion_of({"criterion": criterion})

    def batch_size(self, rubric: Rubric) -> int:
        return method_of(rubric.name).batch_size

    def varying_field(self, rubric: Rubric) -> str:
        return method_of(rubric.name).varies

    def judge(self, rubric: Rubric, items: Sequence[Fields]) -> list[Label | Failure]:
        from assay.models.local.language import language_of_item

        languages = [language_of_item(item) for item in items]
        outcomes = {}
        for language in dict.fromkeys(languages):
            its_items = [item for item, its in zip(items, languages, strict=True) if its == language]
            outcomes[language] = self._in_language(rubric, language, its_items)
        return [next(outcomes[language]) for language in languages]

    def _in_language(
        self, rubric: Rubric, language: str, items: Sequence[Fields]
    ) -> Iterator[Label | Failure]:
        from assay.models.local.language import ENGLISH, LANGUAGE_NAMES, language_name

        method, name = method_of(rubric.name), language_name(language)
        if language != ENGLISH and not (method.is_multilingual and language in LANGUAGE_NAMES):
            message = f"The local judge cannot judge {rubric.name} in {name}. Use --judge openai:MODEL."
            return iter([Failure("language", message)] * len(items))
        if language != ENGLISH and rubric.name not in self._warned_of:
            self._warned_of.add(rubric.name)
            log.warning(
                f"{rubric.name}: some items are not in English; the first is in {name}. The judge is less "
                "accurate on those. docs/languages.md has the figures."
            )
        return iter(method.label(self.profile.for_language(language), items))
