"""A hash of the code behind a judge, so that no change to a rule can leave its fingerprint as it was."""

import ast
from functools import cache
from importlib.metadata import version
from pathlib import Path

from assay.records import digest_of

# Where labels and nuggets are decided. The rest of assay only carries them.
DECIDING = ("assay.judges.local", "assay.models.local", "assay.steps.nuggets", "assay.text")
LIBRARIES = (
    "periodictable",
    "pint",
    "sentencex",
    "snowballstemmer",
)  # those with rules of their own for text

_ROOT = Path(__file__).parents[2]


@cache
def source_digest(*modules: str) -> str:
    code = {name: _read(name)[0] for name in sources_of(*modules)}
    return digest_of([code, {name: version(name) for name in LIBRARIES}])


def sources_of(*modules: str) -> set[str]:
    """These modules, and the deciding ones that they import, also by way of others or only on use."""
    found, waiting = set(), list(modules)
    while waiting:
        if (name := waiting.pop()) not in found and name.startswith(DECIDING) and _path_of(name).is_file():
            found.add(name)
            waiting += _read(name)[1]
    return found


def _path_of(module: str) -> Path:
    path = _ROOT.joinpath(*module.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


@cache
def _read(module: str) -> tuple[list[str], list[str]]:
    """Its lines, without those that only document it; and the names that it imports."""
    text = _path_of(module).read_text("utf-8")
    nodes = list(ast.walk(ast.parse(text)))
    docstrings = [n for n in nodes if isinstance(n, ast.Expr) and isinstance(n.value, ast.Constant)]
    prose = {number for n in docstrings for number in range(n.lineno, (n.end_lineno or 0) + 1)}
    lines = [
        line for n, line in enumerate(text.split("\n"), 1) if n not in prose and line.strip()[:1] not in "#"
    ]
    imports = [n for n in nodes if isinstance(n, ast.ImportFrom)]
    # Indentation counts, and `digest_of` would level it.
    return [line.replace(" ", "·") for line in lines], [
        name for n in imports for name in (str(n.module), *(f"{n.module}.{alias.name}" for alias in n.names))
    ]
