"""What programs may rely on, as JSON. Run at a release, it writes the file that later versions are held to."""

import inspect
import json
from importlib import import_module

import click


def commands(group, prefix=""):
    found = {}
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            found |= commands(command, f"{name} ")
            continue
        found[prefix + name] = {
            spelling if isinstance(given, click.Option) else f"argument {at}": {
                "flag": getattr(given, "is_flag", False),
                "repeats": given.multiple or given.nargs < 0,
                "required": given.required,
                "default": given.default if isinstance(given.default, str | int | float) else None,
                "choices": list(getattr(given.type, "choices", ())),
            }
            for at, given in enumerate(sorted(command.params, key=lambda p: isinstance(p, click.Option)))
            for spelling in given.opts + given.secondary_opts
        }
    return found


def methods(kind):
    return {
        name: {
            given.name: {
                "place": at if given.kind is given.POSITIONAL_OR_KEYWORD else None,
                "required": given.default is given.empty and given.kind is not given.VAR_KEYWORD,
                "default": None if given.default in (given.empty, None) else repr(given.default),
            }
            for at, given in enumerate(list(inspect.signature(method).parameters.values())[1:])
        }
        for name, method in inspect.getmembers(kind, inspect.isfunction)
        if name == "__init__" or not name.startswith("_")
    }


def interface(cli="assay.ui.cli"):
    study = import_module("assay.study")
    return {
        "commands": commands(import_module(cli).assay),
        "Study": methods(study.Study),
        "Desk": {name: given for name, given in methods(study.Desk).items() if name != "__init__"},
        "settings": {"assay.toml": {name: {} for name in study.Settings.__struct_fields__}},
    }


def as_lines(found):
    """One for each flag or argument, and one for what takes it."""
    for group, owners in found.items():
        for owner, arguments in owners.items():
            yield json.dumps([group, owner, None, {}])
            yield from (json.dumps([group, owner, name, about]) for name, about in arguments.items())


if __name__ == "__main__":
    print(*as_lines(interface()), sep="\n")
