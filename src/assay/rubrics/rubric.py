"""A rubric defines an item's fields, its ordered labels, which direction is better, and the resulting measures."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import force_setattr, replace

from assay.errors import AssayError
from assay.records import Fields, Label, digest_of, is_blank

JUDGED_TEXTS = ("answer", "sentence")
ABSENT = "-"  # stands in a digest for an optional field that the item is known to lack
REVIEW_THRESHOLD = 0.6  # under a `reviewed` rubric, a label with a lower probability is marked for an expert

Better = Literal["higher", "lower"]
UnitName = Literal[
    "answer", "sentence", "citation", "nugget", "criterion", "passage", "passage nugget", "answer pair",
    "statement pair", "key claim",
]  # fmt: skip
Default = bool | Literal["uncited", "unanswerable", "long keys"]

_NAME = re.compile(r"[A-Za-z][\w-]*")
_RESERVED = ("nuggets", "questions", "answer", "answers")  # drafts and answers are stored under these names


class Level(Struct, frozen=True, forbid_unknown_fields=True):
    value: int
    name: str
    definition: str
    as_worst: bool = False  # the report shows this label in the same way as the worst one


class DeclaredMeasure(Struct, frozen=True, forbid_unknown_fields=True):
    """A measure is the mean credit of a run's labels. A built-in rubric may instead name a formula in `scoring`."""

    name: str
    about: str = ""
    credit: tuple[float, ...] = ()  # for each label, lowest first; by default the labels' values
    better: Better | None = None  # needed only where the credit rises and falls


class Rubric(Struct, frozen=True, forbid_unknown_fields=True):
    """A rubric says what a judge is asked, and which labels it may give. A `.toml` file has the same keys.

    Args:
        name: One word. Labels are stored under this name, and the default measure takes it too.
        task: The instruction to the judge, in a sentence or two.
        fields: The names of an item's texts, such as `["question", "answer"]`.
        labels: Dicts of `value`, `name` and `definition`, lowest value first.
        varies: Items that differ only in this field are judged together.
        optional: Fields that an item may lack. More can be added later, and stored labels still count.
            A rubric with a `question` always has the optional field `history`, the conversation before it.
        reviewed: If true, a chat judge is also asked whether an expert should check its label.
        marks: The kinds of fault that a judge may mark on the answer's sentences.
        unit: The thing that a study has one item for, such as `"answer"`. By default it follows from `fields`.
        better: `"higher"` (the default), or `"lower"` if a low label is the good one.
        measures: Dicts of `name`, and optionally `about`, `credit` and `better`. The default is the mean label.
        default: If true, `evaluate` applies the rubric without being asked. `"uncited"` limits that to a table with
            contexts, or a run that has contexts and cites nothing. `"unanswerable"` limits it to a study with an
            unanswerable topic, or a table with contexts and no reference answers. `"long keys"` limits it to a table
            whose reference answers are paragraphs.
        order: The position of its measures on the leaderboard. The leaderboard's first measure decides the ranking.

    Example:
        >>> levels = [("curt", "A word or two."), ("plain", "A sentence."), ("long", "Several sentences.")]
        >>> rubric = assay.Rubric(
        ...     name="Wordiness",
        ...     task="How much does the answer say?",
        ...     fields=["answer"],
        ...     labels=[{"value": n, "name": name, "definition": text} for n, (name, text) in enumerate(levels)],
        ...     better="lower",
        ... )
        >>> rubric.values
        (0, 1, 2)
    """

    name: str
    task: str
    fields: tuple[str, ...]
    labels: tuple[Level, ...]
    varies: str | None = None
    optional: tuple[str, ...] = ()
    reviewed: bool = False
    marks: tuple[str, ...] = ()
    unit: UnitName | None = None
    better: Better | None = None
    measures: tuple[DeclaredMeasure, ...] = ()
    default: Default = False
    order: int = 100

    if TYPE_CHECKING:  # callers may pass lists and dicts, which __post_init__ converts

        def __init__(
            self,
            name: str,
            task: str,
            fields: Sequence[str],
            labels: Sequence[Level | Mapping[str, Any]],
            varies: str | None = None,
            optional: Sequence[str] = (),
            reviewed: bool = False,
            marks: Sequence[str] = (),
            unit: UnitName | None = None,
            better: Better | None = None,
            measures: Sequence[DeclaredMeasure | Mapping[str, Any]] = (),
            default: Default = False,
            order: int = 100,
        ) -> None: ...

    @classmethod
    def yes_no(
        cls,
        question: str,
        *,
        name: str | None = None,
        better: Better | None = None,
        fields: Sequence[str] = ("question", "answer"),
    ) -> "Rubric":
        """Make a rubric from a yes-or-no question. Label 0 is no and 1 is yes, and the measure is the share of yes.

        Args:
            question: The question to ask about each item.
            name: One word. By default it is made from the question.
            better: `"lower"` if no is the good reply. By default, yes is.
            fields: The names of an item's texts.

        Example:
            >>> rubric = assay.Rubric.yes_no("Is the answer rude?", better="lower")
            >>> rubric.name, [level.name for level in rubric.labels]
            ('is_the_answer_rude', ['no', 'yes'])
        """
        no = Level(0, "no", "The answer to the task is no.")
        yes = Level(1, "yes", "The answer to the task is yes.")
        fields = [fields] if isinstance(fields, str) else list(fields)
        return cls(name or _name_from(question), question.strip(), fields, [no, yes], better=better)

    def __post_init__(self) -> None:
        for field in msgspec.structs.fields(self):  # msgspec does not check the arguments of __init__
            try:
                force_setattr(self, field.name, msgspec.convert(getattr(self, field.name), field.type))
            except msgspec.ValidationError as error:
                raise AssayError(f"The rubric's `{field.name}` is wrong: {error}.") from error
        if "question" in self.fields and "history" not in self.all_fields:  # a follow-up question needs it
            force_setattr(self, "optional", (*self.optional, "history"))
        if problem := self._first_problem():
            raise AssayError(f"The rubric is not valid: {problem}.")

    def _first_problem(self) -> str | None:
        if not _NAME.fullmatch(self.name) or self.name in _RESERVED:
            return f"`name` must be one word, other than {', '.join(_RESERVED)}"
        if not self.fields or len(set(self.all_fields)) < len(self.all_fields):
            return "`fields` must name at least one field, and no field may be named twice"
        if self.varies not in (None, *self.fields):
            return "`varies` must be one of `fields`"
        if len(self.values) < 2 or self.values[0] < 0 or list(self.values) != sorted(set(self.values)):
            return "there must be at least two labels, whose values increase and are not negative"
        for measure in self.measures:
            credit = self.credit(measure)
            if not _NAME.fullmatch(measure.name):
                return f"a measure's `name` must be one word, which {measure.name!r} is not"
            if len(credit) != len(self.values) or len(set(credit)) < 2 or not math.isfinite(sum(credit)):
                return f"the `credit` of {measure.name} must have a number for each label, not all equal"
            if not measure.better and len({a < b for a, b in pairwise(credit) if a != b}) > 1:
                return f"{measure.name} needs a `better` of its own, as its credit rises and falls"
        return None

    @property
    def all_fields(self) -> tuple[str, ...]:
        return self.fields + self.optional

    @property
    def values(self) -> tuple[int, ...]:
        return tuple(level.value for level in self.labels)

    @property
    def lower_is_better(self) -> bool:
        return self.better == "lower"

    @property
    def label_names(self) -> dict[int, str]:
        return {level.value: level.name for level in self.labels}

    @property
    def judged_field(self) -> str:
        """Return the field that is being judged, which is the one to show if only one fits."""
        return self.varies or ("answer" if "answer" in self.fields else self.fields[-1])

    @property
    def evidence_fields(self) -> list[str]:
        """Return the fields that the judged field is checked against. The question counts only if there is no other."""
        others = [name for name in self.fields if name != self.judged_field]
        return [name for name in others if name != "question"] or others

    def credit(self, measure: DeclaredMeasure) -> tuple[float, ...]:
        return measure.credit or self.values

    def prefers_lower(self, measure: DeclaredMeasure) -> bool:
        """Return whether lower scores are better. Credit that falls as labels rise reverses the rubric's `better`."""
        if measure.better:
            return measure.better == "lower"
        credit = self.credit(measure)
        return self.lower_is_better == (credit[-1] > credit[0])

    def as_revision_of(self, earlier: "Rubric") -> "Rubric":
        """Return this rubric with its new optional fields last, so that the digests of `earlier` stay valid."""
        kept = [name for name in earlier.optional if name in self.optional]
        return replace(self, optional=tuple(dict.fromkeys([*kept, *self.optional])))

    def digest(self, fields: Fields) -> str:
        """Hash an item's text. The digest has one part per field, and a part is empty if its text is unknown."""
        return ".".join(self.digest_part(name, fields.get(name)) for name in self.all_fields)

    def digest_without_optional(self, fields: Fields) -> str:
        """Hash only the required fields, for an imported label. The digest matches whatever the optional fields are."""
        return ".".join(self.digest_part(name, fields.get(name)) for name in self.fields)

    def digest_part(self, name: str, text: object) -> str:
        if name in self.optional and not text:
            return ABSENT  # so a label that was given without a criterion does not count under one
        return "" if text is None else digest_of(text)

    def padded(self, digest: str) -> str:
        """Extend a digest from before the rubric gained optional fields, by marking those fields as absent."""
        return digest + f".{ABSENT}" * (len(self.all_fields) - 1 - digest.count("."))

    def is_empty(self, fields: Fields) -> bool:
        """Return whether the answer, sentence or nugget is empty. It then gets the lowest label, with no judge."""
        return any(is_blank(fields[name] or "") for name in (*JUDGED_TEXTS, "nugget") if name in self.fields)

    def confidence(self, label: Label) -> float | None:
        """Return the probability that the judge gave to the label that it chose."""
        return label.probabilities[self.values.index(label.value)] if label.probabilities else None

    @property
    def label_on_empty(self) -> Label:
        certain = (1.0,) + (0.0,) * (len(self.labels) - 1)
        return Label(self.values[0], certain, reason="The text is empty.")


def digest_matches(label_digest: str, item_digest: str) -> bool:
    """Return whether a label was given for an item's text. A field that the label's digest lacks matches any text."""
    return label_digest == item_digest or all(
        labelled in ("", current)
        for labelled, current in zip(label_digest.split("."), item_digest.split("."), strict=False)
    )


def _name_from(question: str) -> str:
    """Join a question's words into a name. A shortened name gets a hash, so that two questions never share one."""
    name = "_".join(re.findall(r"\w+", question.lower()))
    if _NAME.fullmatch(name) and len(name) <= 40:
        return name
    return f"{name[:32] if _NAME.match(name) else 'yes_no'}_{digest_of(question)[:6]}"
