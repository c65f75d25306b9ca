"""Judges turn items into labels."""

from collections.abc import Callable

from assay.errors import AssayError
from assay.judges.cascade import Cascade
from assay.judges.chat import ChatJudge
from assay.judges.custom import as_judge, judge_in_file
from assay.judges.local.judge import LOCAL_JUDGES, LocalJudge
from assay.judges.protocol import Judge
from assay.models.chat.client import ChatClient
from assay.records import LEARNED
from assay.settings import Settings

GivenJudge = str | Judge | Callable[..., object] | None
"""A user may give a judge, its name, or a function of an item. None means the judge in the settings."""


def find_judge(given: GivenJudge, settings: Settings) -> Judge:
    name = settings.judge if given is None else given
    if not isinstance(name, str):
        return as_judge(name)
    name = name.removesuffix(LEARNED)  # a learned judge is refitted after its base judge has run
    if name in LOCAL_JUDGES:
        return LocalJudge(name)
    if name.startswith("python:"):
        return judge_in_file(name.removeprefix("python:"))
    if name.startswith("hf:") and name[3:].strip():
        from assay.judges.local.classifier_judge import ClassifierJudge

        return ClassifierJudge(name[3:])
    prefix, found, model = name.partition("openai:")
    if found and model.strip() and prefix in ("", *(f"{local}+" for local in LOCAL_JUDGES)):
        chat = ChatJudge(ChatClient(model, settings))
        return Cascade(LocalJudge(prefix[:-1]), chat, settings.share) if prefix else chat
    raise AssayError(
        f"There is no judge named {name!r}. "
        f"Choose {', '.join(LOCAL_JUDGES)}, openai:MODEL, local+openai:MODEL, hf:MODEL or python:FILE.py:FUNCTION."
    )
