"""The commands, flags, calls and arguments that the manual shows.

At each release, run `python -m tests.interface > tests/released_interface.jsonl`. Later versions are held to that file.
"""

import inspect
import json
from typing import get_args

import click

from assay.settings import Settings
from assay.ui.cli import assay
from docs.make_api import documented


def commands(group, prefix="assay"):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", dict(flags(command))


def flags(command):
    for at, given in enumerate(sorted(command.params, key=lambda one: isinstance(one, click.Option))):
        about = {
            "flag": getattr(given, "is_flag", False),
            "repeats": given.multiple or given.nargs < 0,
            "required": given.required,
            "default": given.default if isinstance(given.default, str | int | float) else None,
            "choices": list(getattr(given.type, "choices", ())),
        }
        spellings = (
            given.opts + given.secondary_opts if isinstance(given, click.Option) else [f"argument {at}"]
        )
        yield from ((spelling, about) for spelling in spellings)


def arguments(call):
    for at, given in enumerate(inspect.signature(call).parameters.values()):
        if given.kind is given.VAR_KEYWORD:
            for typed_dict in get_args(given.annotation):
                yield from ((name, {}) for name in typed_dict.__annotations__)
        elif given.name != "self":
            about = {
                "place": at if given.kind is given.POSITIONAL_OR_KEYWORD else None,
                "required": given.default is given.empty,
                "default": None if given.default in (given.empty, None) else repr(given.default),
            }
            yield given.name, about


def interface():
    """Return what each command and call takes, by its name."""
    calls = {name: dict(arguments(call)) for name, call in documented() if name != "AssayError"}
    return dict(commands(assay)) | calls | {"assay.toml": {name: {} for name in Settings.__struct_fields__}}


if __name__ == "__main__":
    for name, takes in interface().items():
        brief = {one: {k: v for k, v in about.items() if v not in (None, [])} for one, about in takes.items()}
        print(json.dumps([name, brief]))
