"""The local judge applies each rubric's method with a profile of models. Models are imported only on use."""

from collections.abc import Sequence
from functools import partial
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any

import msgspec

from assay.errors import AssayError
from assay.judges.local import rubrics
from assay.judges.local.method import Method, map_by_group
from assay.judges.protocol import Judge
from assay.progress import log
from assay.records import Failure, Fields, Label, digest_of
from assay.rubrics import Rubric, built_in
from assay.wording import argument, call

if TYPE_CHECKING:
    from assay.judges.local.profiles import JudgeProfile

# `local:large` is the same as `local`, because an ensemble of the large and base verifiers was no better.
LOCAL_JUDGES = ("local", "local:fast", "local:large")


def local_rubrics() -> list[str]:
    """Return the names of the built-in rubrics that the local judge can apply."""
    return [module.name for module in iter_modules(rubrics.__path__) if module.name in built_in()]


def needs_chat_judge(rubric: str) -> bool:
    """Return whether the rubric is built in, but only chat judges and people can apply it."""
    return rubric in built_in() and rubric not in local_rubrics()


def method_of(rubric: str) -> Method:
    if rubric not in local_rubrics():
        learning = "" if rubric in built_in() else f" for a few dozen items and run {call('learn', rubric)}"
        raise AssayError(
            f"The local judge cannot apply the rubric {rubric!r}, only {', '.join(local_rubrics())}. "
            f"Use {argument('judge', 'openai:MODEL')} or {argument('judge', 'python:FILE.py:FUNCTION')}, "
            f"or have people give labels{learning}."
        )
    method: Method = import_module(f"{rubrics.__name__}.{rubric}").METHOD
    return method


class LocalJudge(Judge):
    """Labels items with models that run on this machine. Its name is one of LOCAL_JUDGES."""

    is_general = True

    def __init__(self, name: str = "local") -> None:
        self._name, self._warned_rubrics = name, set[str]()

    @property
    def name(self) -> str:
        return self._name

    @property
    def profile(self) -> "JudgeProfile":
        from assay.judges.local.profiles import profile_named

        return profile_named(self.name)

    def settings(self, rubric: Rubric) -> dict[str, Any]:
        from assay.models.local.runtime import has_gpu

        method = method_of(rubric.name)
        profiles = [self.profile, self.profile.multilingual()] if method.is_multilingual else [self.profile]
        models = [getattr(profile, role).id for profile in profiles for role in method.models]
        calibrations = [profile.calibration(task) for profile in profiles for task in method.calibrations]
        return {
            "version": method.version,
            "models": list(dict.fromkeys(models)),
            "device": "gpu" if has_gpu() else "cpu",
            "labels": list(rubric.values),
            "calibration": digest_of(msgspec.to_builtins(calibrations)),
        }

    def check_criterion(self, rubric: Rubric, criterion: str) -> None:
        method_of(rubric.name).check_criterion(criterion)

    def batch_size(self, rubric: Rubric) -> int:
        return method_of(rubric.name).batch_size

    def varying_field(self, rubric: Rubric) -> str:
        return method_of(rubric.name).varies or rubric.varies or ""

    def judge(self, rubric: Rubric, items: Sequence[Fields]) -> list[Label | Failure]:
        from assay.models.local.language import language_of_item

        return map_by_group(partial(self._judge_in, rubric), items, list(map(language_of_item, items)))

    def _judge_in(self, rubric: Rubric, language: str, items: list[Fields]) -> Sequence[Label | Failure]:
        from assay.models.local.language import ENGLISH, LANGUAGE_NAMES, language_name

        method, name = method_of(rubric.name), language_name(language)
        if language == ENGLISH:
            return method.label(self.profile, items)
        if not (method.is_multilingual and language in LANGUAGE_NAMES):
            message = f"The local judge cannot judge {rubric.name} in {name}."
            return [Failure("language", f"{message} Use a chat judge, such as openai:MODEL.")] * len(items)
        if rubric.name not in self._warned_rubrics:
            self._warned_rubrics.add(rubric.name)
            log.warning(
                f"{rubric.name}: some items are not in English; the first is in {name}. The judge is less "
                "accurate on those. See docs/local-judge.md."
            )
        return method.label(self.profile.multilingual(), items)
