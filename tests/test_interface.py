"""A program that follows the released manual keeps working."""

from pathlib import Path

import pytest

import assay
from assay.settings import GivenSettings, Settings
from tests.interface import interface
from tests.studies import rows

RELEASED = dict(rows(Path(__file__).with_name("released_interface.jsonl").read_text("utf-8")))


@pytest.mark.parametrize("name", RELEASED)
def test_every_released_flag_and_argument_is_in_place(name):
    now = interface()[name]
    assert not [new for new, about in now.items() if about.get("required") and new not in RELEASED[name]]
    for argument, was in RELEASED[name].items():
        about = now[argument]
        assert about.get("required", False) <= was.get("required", False), argument
        assert about.get("repeats", False) >= was.get("repeats", False), argument
        assert set(about.get("choices", ())) >= set(was.get("choices", ())), argument
        assert about.get("flag", False) == was.get("flag", False), argument
        for fixed in ("place", "default"):
            assert was.get(fixed) in (None, about.get(fixed)), argument


def test_the_public_names_are_few():
    assert assay.__all__ == ["AssayError", "Failure", "Judge", "Label", "Project", "Rubric", "Study", "label"]
    assert [getattr(assay, name).__name__ for name in assay.__all__] == assay.__all__


def test_every_setting_is_typed():
    assert list(GivenSettings.__annotations__) == [
        name for name in Settings.__struct_fields__ if name != "judge"
    ]
