"""A message names a flag in a shell, and an argument in Python."""

import ast

import pytest

from assay.wording import COMMANDS, argument, call, command_line
from tests.interface import interface
from tests.studies import SOURCE


@pytest.mark.parametrize(
    ("word", "shell", "python"),
    [
        (lambda: argument("max_drop"), "--max-drop", "`max_drop`"),
        (lambda: argument("max_drop", 0), "--max-drop 0", "`max_drop=0`"),
        (lambda: argument("depth", 1), "--depth 1", "`depth=1`"),
        (lambda: argument("again", True), "--again", "`again=True`"),
        (lambda: argument("runs", ["a", "b c"]), "--run a --run 'b c'", "`runs=['a', 'b c']`"),
        (lambda: argument("columns", {"id": "n"}), "--column id=n", "`columns={'id': 'n'}`"),
        (lambda: call("evaluate"), "`assay eval STUDY`", "`study.evaluate()`"),
        (lambda: call("judge", "grade"), "`assay judge STUDY grade`", "`study.judge('grade')`"),
        (
            lambda: call("confirm", pair=("a", "b")),
            "`assay confirm STUDY --pair a b`",
            "`study.confirm(pair=('a', 'b'))`",
        ),
    ],
)
def test_each_caller_reads_what_they_would_type(word, shell, python):
    with command_line():
        assert word() == shell
    assert word() == python


def literal_calls(function):
    """Yield each call of `argument` or `call` in the source whose first argument is a plain string."""
    for path in SOURCE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            is_it = isinstance(node, ast.Call) and getattr(node.func, "id", "") == function
            if is_it and node.args and isinstance(node.args[0], ast.Constant):
                yield node.args[0].value, [keyword.arg for keyword in node.keywords if keyword.arg]


def flag_of(name):
    with command_line():
        return argument(name)


def test_messages_name_only_calls_and_arguments_that_exist():
    takes = interface()
    everything = {name for names in takes.values() for name in names}
    assert [name for name, _ in literal_calls("argument") if not {name, flag_of(name)} <= everything] == []
    for method, names in literal_calls("call"):
        assert set(names) <= takes[f"Study.{method}"].keys(), method
        with command_line():
            flags = call(method, **dict.fromkeys(names)).strip("`").split()[3:]
        assert set(flags) <= takes[f"assay {COMMANDS.get(method, method)}"].keys(), method
