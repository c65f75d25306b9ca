"""A message names a flag in a shell, and an argument in Python."""

import pytest

from assay.wording import argument, call, command_line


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
