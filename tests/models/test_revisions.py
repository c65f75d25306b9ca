"""Two revisions of a hub's model are two judges, and two systems."""

import shutil
from pathlib import Path

import pytest

from assay import AssayError, Study
from assay.models.pretrained import Pretrained
from assay.settings import Settings
from assay.steps.questions.writers import find_writer
from tests.studies import SMALL_CLASSIFIER

pytest.importorskip("transformers")

WRITER = "google/flan-t5-small"
NEXT = "b" * 40


@pytest.fixture
def publish(monkeypatch):
    """Return a function that gives a real model a new commit, in a cache of this test's own that is used offline."""
    from huggingface_hub import constants

    def publish(name):
        old = Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}")
        new = Path("hub", old.name).resolve()
        shutil.copytree(
            old / "snapshots" / Pretrained(name).revision, new / "snapshots" / NEXT, copy_function=link
        )
        (new / "refs").mkdir()
        (new / "refs/main").write_text(NEXT)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(new.parent))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)

    def link(source, target):
        Path(target).symlink_to(Path(source).resolve())

    return publish


def test_a_judges_new_revision_judges_afresh(small, publish):
    def judged():
        return small.judge("support", f"hf:{SMALL_CLASSIFIER.name}")[0].judged

    first = judged()
    assert (Pretrained(SMALL_CLASSIFIER.name).revision, judged()) == (SMALL_CLASSIFIER.revision, 0)
    publish(SMALL_CLASSIFIER.name)
    assert judged() == first > 0


def test_a_run_is_not_carried_on_by_a_new_revision(publish):
    study, system = Study("s.db"), f"hf:{WRITER}"
    study.add(topics=[{"question": "What colour is the sky?", "key": "Blue"}])
    assert study.answer(system, max_tokens=2).answered == 1
    old = Pretrained(WRITER).revision
    publish(WRITER)
    study.add(topics=[{"question": "What colour is grass?", "key": "Green"}])
    with pytest.raises(AssayError, match=f"at revision {NEXT}, and flan-t5-small's answers are from {old}"):
        study.answer(system, max_tokens=2)
    assert study.answer(system, max_tokens=2, keep=True).answered == 1
    assert find_writer(system, Settings()).name == f"{system}@{NEXT[:12]}"


def test_a_folders_revision_follows_its_files():
    Path("model").mkdir()
    Path("model/config.json").write_text("{}")
    before = Pretrained("model").revision
    Path("model/config.json").write_text('{"d_model": 8}')
    assert Pretrained("model").revision != before
