"""Systems under test: anything that takes a question and gives an answer."""

from collections.abc import Callable

from assay.chat.client import ChatClient
from assay.errors import AssayError
from assay.settings import Settings
from assay.systems.chat import ChatSystem
from assay.systems.extractive import Extractive
from assay.systems.http import Http
from assay.systems.own import Command, Function
from assay.systems.protocol import System
from assay.systems.transformers import Transformer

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
                return Transformer(rest)
            case "openai":
                return ChatSystem(ChatClient(rest, settings))
            case "python":
                return Function(rest)
            case "command":
                return Command(rest, settings.timeout)
    raise AssayError(
        f"There is no system named {name!r}. Write extractive, hf:MODEL, openai:MODEL, "
        "python:FILE.py:FUNCTION, command:PROGRAM or an http:// address."
    )
