"""This package runs systems under test. A system is anything that takes a question and gives an answer."""

from collections.abc import Callable

from assay.errors import AssayError
from assay.models.chat.client import ChatClient
from assay.settings import Settings
from assay.steps.answer.chat import ChatSystem
from assay.steps.answer.command import CommandSystem
from assay.steps.answer.extractive import ExtractiveSystem
from assay.steps.answer.function import FunctionSystem
from assay.steps.answer.http import HttpSystem
from assay.steps.answer.protocol import System
from assay.steps.answer.transformers import TransformersSystem
from assay.text.redaction import redacted


def find_system(name: str | Callable[..., object], settings: Settings) -> System:
    if callable(name):
        return FunctionSystem(name)
    if name == "extractive":
        return ExtractiveSystem()
    kind, _, rest = name.partition(":")
    match kind if rest.strip() else None:
        case "http" | "https":
            return HttpSystem(name, settings.timeout)
        case "hf":
            return TransformersSystem(rest)
        case "openai":
            return ChatSystem(ChatClient(rest, settings))
        case "python":
            return FunctionSystem(rest)
        case "command":
            return CommandSystem(rest, settings.timeout)
    raise AssayError(
        f"There is no system named {redacted(name)!r}. Write extractive, hf:MODEL, openai:MODEL, "
        "python:FILE.py:FUNCTION, command:PROGRAM or an http:// address."
    )
