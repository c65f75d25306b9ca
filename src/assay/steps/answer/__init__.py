"""Systems under test: anything that takes a question and gives an answer."""

from collections.abc import Callable

from assay.errors import AssayError
from assay.models.chat.client import ChatClient
from assay.settings import Settings
from assay.steps.answer.chat import ChatSystem
from assay.steps.answer.command import Command
from assay.steps.answer.extractive import Extractive
from assay.steps.answer.function import Function
from assay.steps.answer.http import Http
from assay.steps.answer.protocol import System
from assay.steps.answer.transformers import TransformersSystem
from assay.text.redaction import redacted

AnySystem = System | ChatSystem


def find_system(name: str | Callable[..., object], settings: Settings) -> AnySystem:
    if callable(name):
        return Function(name)
    if name == "extractive":
        return Extractive()
    kind, _, rest = name.partition(":")
    if rest.strip():
        match kind:
            case "http" | "https":
                return Http(name, settings.timeout)
            case "hf":
                return TransformersSystem(rest)
            case "openai":
                return ChatSystem(ChatClient(rest, settings))
            case "python":
                return Function(rest)
            case "command":
                return Command(rest, settings.timeout)
    raise AssayError(
        f"There is no system named {redacted(name)!r}. Write extractive, hf:MODEL, openai:MODEL, "
        "python:FILE.py:FUNCTION, command:PROGRAM or an http:// address."
    )
