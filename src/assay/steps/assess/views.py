"""What the app's pages need to know of a rubric and of an item."""

from typing import Any

import msgspec

from assay.records import Fields, Sentence
from assay.rubrics import Rubric
from assay.text.display import display_sentences
from assay.wording import shortened

LONGEST_GIST = 120  # characters


def rubric_view(rubric: Rubric) -> dict[str, Any]:
    return {**msgspec.to_builtins(rubric), "judged": rubric.judged_field}


def markdown_of(fields: Fields) -> dict[str, Any]:
    """By their fields, how the answers that have lists, tables or code are to be shown."""
    answers = (name for name in ("answer", "first", "second") if name in fields)
    trees = {name: display_sentences([Sentence(fields[name])]) for name in answers}
    return {name: msgspec.to_builtins(tree) for name, tree in trees.items() if tree}


def gist(rubric: Rubric, fields: Fields) -> str:
    """Enough of an item to know it again."""
    is_pair = "second" in fields and "question" in fields
    return shortened(str(fields["question" if is_pair else rubric.judged_field]), LONGEST_GIST)
