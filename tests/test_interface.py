"""A program written against a release keeps working. Never edit old_interfaces/: add a file for each release."""

from pathlib import Path

import pytest

import assay
from assay.settings import GivenSettings, Settings
from tests.interface import interface
from tests.studies import rows


@pytest.mark.parametrize(
    "release", sorted(Path(__file__).with_name("old_interfaces").iterdir()), ids=lambda p: p.stem
)
def test_every_command_flag_and_argument_is_in_place(release):
    now, released = interface(), rows(release.read_text("utf-8"))
    assert len(released) > 400
    for group, owner, name, was in released:
        if name is None:
            known = {argument for *of, argument, _ in released if of == [group, owner]}
            assert not [
                new for new, it in now[group][owner].items() if new not in known and it.get("required")
            ]
            continue
        it = now[group][owner][name]
        assert it.get("required", False) <= was.get("required", False), (owner, name)
        assert set(it.get("choices", ())) >= set(was.get("choices", ())), (owner, name)
        assert it.get("repeats", False) >= was.get("repeats", False), (owner, name)
        for fixed in ("flag", "place", "default"):
            assert was.get(fixed) in (None, it.get(fixed)), (owner, name, fixed)


def test_the_public_names_are_few():
    assert assay.__all__ == ["AssayError", "Failure", "Judge", "Label", "Project", "Rubric", "Study", "label"]
    assert [getattr(assay, name).__name__ for name in assay.__all__] == assay.__all__


def test_results_keep_their_released_spellings(small, judge):
    small.judge("assignment")
    small.judge("assignment", lambda item: 1)
    worst = small.agree("assignment").pairs[0].worst[0]
    assert (worst.first.verdict.label, worst.second.verdict.label != 1, worst.key.run) == (1, True, "good")


def test_every_setting_is_typed():
    assert list(GivenSettings.__annotations__) == [
        name for name in Settings.__struct_fields__ if name != "judge"
    ]
