from pathlib import Path

import pytest

from assay import AssayError
from rigs.chat_server import label_of
from tests.studies import value, write

TONE = """name = "Tone"
task = "How polite is the answer?"
fields = ["question", "answer"]
labels = [
  {value = 0, name = "rude", definition = "It insults."},
  {value = 1, name = "plain", definition = "It informs."},
  {value = 2, name = "kind", definition = "It cares."},
]
"""


def test_a_users_own_rubric_is_judged_scored_and_kept(assay, small, server):
    assert "2 (kind): It cares." in assay("prompt", write("tone.toml", TONE)).out
    assert "Use --judge openai:MODEL" in assay("judge", "s.db", "tone.toml", status=2).err
    assay("judge", "s.db", "tone.toml", "--judge=openai:m")
    Path("tone.toml").unlink()
    assay("judge", "s.db", "Tone", "--judge=openai:m")
    assert len(server.asked) == 3
    assert value(small, "good", "Tone", "u") == label_of("Bees make honey. Bees make wax.")
    assert "Tone" in small.score().measures
    with pytest.raises(AssayError, match="under another 'Tone'"):
        small.judge(write("tone.toml", TONE.replace("value = 2", "value = 3")), "openai:m")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("Tone", "support", "built-in"),
        ("value = 2", "value = 1", "increase"),
        ("task", "job", "`job`"),
        ('"answer"', '"mood"', "no items"),
    ],
)
def test_a_faulty_rubric_is_refused(assay, small, server, old, new, words):
    assert (
        words
        in assay("judge", "s.db", write("r.toml", TONE.replace(old, new)), "--judge=openai:m", status=2).err
    )
