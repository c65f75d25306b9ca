"""A hash of the code behind a judge, so that no change to a rule can leave its fingerprint as it was."""

import ast
from functools import cache
from importlib.metadata import version
from pathlib import Path

from assay.records import digest_of

# Where labels and nuggets are decided. The rest of assay only carries them.
DECIDING = ("assay.judges.local", "assay.models.local", "assay.steps.nuggets", "assay.text")
LIBRARIES = (
    "markdown-it-py",
    "periodictable",
    "pint",
    "py3langid",
    "sentencex",
    "snowballstemmer",
    "text2num",
)  # those with rules of their own for text

_ROOT = Path(__file__).parents[2]


@cache
def source_digest(*modules: str) -> str:
    code = {name: code_of(name) for name in sources_of(*modules)}
    return digest_of([code, {name: version(name) for name in LIBRARIES}])


def sources_of(*modules: str) -> set[str]:
    """These modules, and the deciding ones that they import, also by way of others or only on use."""
    found, waiting = set(), list(modules)
    while waiting:
        if (name := waiting.pop()) not in found and name.startswith(DECIDING):
            found.add(name)
            waiting += imports_of(name)
    return found


@cache
def imports_of(module: str) -> list[str]:
    """Those of assay's modules."""
    imports = [node for node in ast.walk(ast.parse(_text_of(module))) if isinstance(node, ast.ImportFrom)]
    names = [
        name for n in imports for name in (str(n.module), *(f"{n.module}.{alias.name}" for alias in n.names))
    ]
    return [name for name in names if name.startswith("assay.") and _path_of(name).is_file()]


@cache
def code_of(module: str) -> list[str]:
    """Its lines, without those that only document it. Spaces are marked, as `digest_of` would level them."""
    nodes = ast.walk(ast.parse(text := _text_of(module)))
    docstrings = [n for n in nodes if isinstance(n, ast.Expr) and isinstance(n.value, ast.Constant)]
    prose = {number for n in docstrings for number in range(n.lineno, (n.end_lineno or 0) + 1)}
    lines = (line for number, line in enumerate(text.split("\n"), 1) if number not in prose)
    return [line.replace(" ", "·") for line in lines if line.strip() and not line.lstrip().startswith("#")]


def _text_of(module: str) -> str:
    return _path_of(module).read_text("utf-8")


def _path_of(module: str) -> Path:
    path = _ROOT.joinpath(*module.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
