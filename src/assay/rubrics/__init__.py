"""Rubrics are data files: the fields of an item, ordered labels, and what each label means."""

import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from pathlib import Path

import msgspec
from msgspec import Struct

from assay.errors import AssayError
from assay.records import Fields, Label, digest_of

JUDGED_TEXTS = ("answer", "sentence")


class Level(Struct, frozen=True, forbid_unknown_fields=True):
    value: int
    name: str
    definition: str


class Rubric(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    task: str  # what the judge is asked, in a sentence or two
    fields: tuple[str, ...]
    labels: tuple[Level, ...]  # lowest first
    varies: str | None = None  # items that differ in this field alone are judged together
    optional: tuple[str, ...] = ()  # fields that an item may lack
    reviewed: bool = False  # a chat judge is also asked whether an expert should check its label
    marks: tuple[str, ...] = ()  # kinds of fault that a judge marks on the answer's sentences

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z][\w-]*", self.name) or self.name in (
            "nuggets",
            "answers",
            "answer",
            "questions",
        ):
            raise ValueError("`name` must be one word, other than nuggets, questions, answer or answers")
        if not self.fields or len(set(self.all_fields)) < len(self.all_fields):
            raise ValueError("`fields` must name at least one field, and each once")
        if self.varies not in (None, *self.fields):
            raise ValueError("`varies` must be one of `fields`")
        if len(self.values) < 2 or self.values[0] < 0 or list(self.values) != sorted(set(self.values)):
            raise ValueError("there must be two labels or more, with values that rise from 0 or above")

    @property
    def all_fields(self) -> tuple[str, ...]:
        return self.fields + self.optional

    @property
    def values(self) -> tuple[int, ...]:
        return tuple(level.value for level in self.labels)

    def digest(self, fields: Fields) -> str:
        """The hash of an item's text: one part for each field, left empty where the text is unknown."""
        return ".".join(self.digest_part(name, fields.get(name)) for name in self.all_fields)

    def digest_part(self, name: str, text: object) -> str:
        if name in self.optional and not text:
            return "-"  # known to be absent: a label given under no criterion fits no criterion
        return "" if text is None else digest_of(text)

    def is_empty(self, fields: Fields) -> bool:
        """An empty answer or sentence gets the lowest label, and needs no judge."""
        return any(not (fields[name] or "").strip() for name in JUDGED_TEXTS if name in self.fields)

    def confidence(self, label: Label) -> float | None:
        """The chance that the judge gave to its own label."""
        return label.probabilities[self.values.index(label.value)] if label.probabilities else None

    @property
    def label_on_empty(self) -> Label:
        certain = (1.0,) + (0.0,) * (len(self.labels) - 1)
        return Label(self.values[0], certain, reason="The text is empty.")


def fits(label_digest: str, item_digest: str) -> bool:
    """Whether a label was given for this text. A field whose text the label never saw fits any."""
    return label_digest == item_digest or all(
        seen in ("", held) for seen, held in zip(label_digest.split("."), item_digest.split("."), strict=True)
    )


@cache
def built_in() -> dict[str, Rubric]:
    paths = sorted((path for path in files(__name__).iterdir() if path.name.endswith(".toml")), key=str)
    written = {path.name.removesuffix(".toml"): msgspec.toml.decode(path.read_bytes()) for path in paths}
    for own in written.values():
        own["labels"] = written[own.pop("labels_of", own["name"])]["labels"]
    return {name: msgspec.convert(own, Rubric) for name, own in written.items()}


def load_rubric(name: str, own: Iterable[Rubric] = ()) -> Rubric:
    """A built-in rubric, one of a study's `own`, or the one in the file `name`."""
    known = built_in() | {rubric.name: rubric for rubric in own}
    if name in known:
        return known[name]
    if not (name.endswith(".toml") or Path(name).is_file()):
        raise AssayError(
            f"There is no rubric named {name!r}. Choose from {', '.join(known)}, or name a .toml file."
        )
    try:
        rubric = msgspec.toml.decode(Path(name).read_text("utf-8-sig"), type=Rubric)
    except (OSError, ValueError, msgspec.MsgspecError) as error:
        raise AssayError(f"{name}: this is no rubric: {error}. docs/rubrics.md shows the form.") from error
    if built_in().get(rubric.name, rubric) != rubric:
        raise AssayError(f"{name}: {rubric.name!r} is the name of a built-in rubric. Choose another.")
    return rubric
