"""The libraries that the code imports are the ones that pyproject.toml declares."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.studies import SOURCE

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
OF_EXTRAS = {"pandas", "pyarrow", "ray", "torch", "transformers"}
ZSTD = {"backports", "compression"}  # the second is Python's own, from 3.14


def imported():
    for node in (n for path in SOURCE.rglob("*.py") for n in ast.walk(ast.parse(path.read_text("utf-8")))):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


def test_the_base_install_declares_what_is_imported_and_no_more():
    modules = set(imported()) - {"assay", *sys.stdlib_module_names, *OF_EXTRAS, *ZSTD}
    providers = packages_distributions()
    declared = {canonicalize_name(Requirement(line).name) for line in PROJECT["dependencies"]}
    assert {canonicalize_name(providers[module][0]) for module in modules} == declared - {"backports-zstd"}


def test_each_has_a_lower_bound():
    assert [line for line in PROJECT["dependencies"] if ">=" not in line] == []
