"""A rubric: what an item is, its ordered labels, which way is better, and the measures that follow."""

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
ABSENT = "-"  # in a digest, an optional field that the item is known to lack
REVIEW_THRESHOLD = 0.6  # below this probability, a label of a `reviewed` rubric is marked for an expert

Better = Literal["higher", "lower"]
UnitName = Literal[
    "answer", "sentence", "citation", "nugget", "criterion", "passage", "passage nugget", "answer pair",
    "statement pair", "key claim",
]  # fmt: skip
Default = bool | Literal["uncited", "unanswerable", "long keys"]

_NAME = re.compile(r"[A-Za-z][\w-]*")
_RESERVED = ("nuggets", "questions", "answer", "answers")  # drafts and answers are filed under these


class Level(Struct, frozen=True, forbid_unknown_fields=True):
    value: int
    name: str
    definition: str
    as_worst: bool = False  # the report shows it as it does the worst label


class DeclaredMeasure(Struct, frozen=True, forbid_unknown_fields=True):
    """The mean credit of a run's labels; or, in a built-in rubric, the formula of this name in `scoring`."""

    name: str
    about: str = ""
    credit: tuple[float, ...] = ()  # for each label, lowest first; by default the labels' values
    better: Better | None = None  # needed only where the credit rises and falls


class Rubric(Struct, frozen=True, forbid_unknown_fields=True):
    """What a judge is asked, and the labels that it may give. A `.toml` file has the same keys.

    Args:
        name: One word. Labels are stored under it, and it is the name of the default measure.
        task: What the judge is asked, in a sentence or two.
        fields: The texts of an item, such as `["question", "answer"]`.
        labels: Dicts of `value`, `name` and `definition`, lowest value first.
        varies: Items that differ in this field alone are judged together.
        optional: Fields that an item may lack. More can be added later, and stored labels still count.
            A rubric with a `question` always has `history`, the messages before it.
        reviewed: A chat judge is also asked whether an expert should check its label.
        marks: Kinds of fault that a judge marks on the answer's sentences.
        unit: What a study has one item for. By default it follows from `fields`.
        better: `"higher"`, or `"lower"` where a low label is the good one. By default, higher.
        measures: Dicts of `name`, and perhaps `about`, `credit` and `better`. By default, the mean label.
        default: Whether `evaluate` applies it unasked. With `"uncited"`, only to a table with contexts, or where
            a run brings contexts and cites nothing. With `"unanswerable"`, only where a topic is, or a table with
            contexts has no keys. With `"long keys"`, only to a table whose keys are paragraphs.
        order: Its measures' place on the leaderboard, whose first measure decides.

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

    if TYPE_CHECKING:  # what callers may give, as against what is kept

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
        """A rubric from one sentence: 0 is no, 1 is yes, and its measure is the share of yes.

        Args:
            question: What is asked of each item.
            name: One word; by default made from the question.
            better: `"lower"` where no is the good reply. By default, yes is.
            fields: The texts of an item.

        Example:
            >>> rubric = assay.Rubric.yes_no("Is the answer rude?", better="lower")
            >>> rubric.name, [level.name for level in rubric.labels]
            ('is_the_answer_rude', ['no', 'yes'])
        """
        labels = (
            Level(0, "no", "The answer to the task is no."),
            Level(1, "yes", "The answer to the task is yes."),
        )
        listed = (fields,) if isinstance(fields, str) else tuple(fields)
        return cls(name or _name_from(question), question.strip(), listed, labels, better=better)

    def __post_init__(self) -> None:
        for field in msgspec.structs.fields(
            self
        ):  # Python callers give lists and dicts, which nothing has checked
            try:
                force_setattr(self, field.name, msgspec.convert(getattr(self, field.name), field.type))
            except msgspec.ValidationError as error:
                raise AssayError(f"The rubric's `{field.name}` is wrong: {error}.") from error
        if (
            "question" in self.fields and "history" not in self.all_fields
        ):  # a follow-up means nothing without it
            force_setattr(self, "optional", (*self.optional, "history"))
        if fault := self._fault():
            raise AssayError(f"In a rubric, {fault}.")

    def _fault(self) -> str | None:
        if not _NAME.fullmatch(self.name) or self.name in _RESERVED:
            return f"`name` must be one word, other than {', '.join(_RESERVED)}"
        if not self.fields or len(set(self.all_fields)) < len(self.all_fields):
            return "`fields` must name at least one field, and each once"
        if self.varies not in (None, *self.fields):
            return "`varies` must be one of `fields`"
        if len(self.values) < 2 or self.values[0] < 0 or list(self.values) != sorted(set(self.values)):
            return "there must be two labels or more, with values that rise from 0 or above"
        for measure in self.measures:
            credit = self.credit(measure)
            if not _NAME.fullmatch(measure.name):
                return f"a measure's `name` must be one word, which {measure.name!r} is not"
            if len(credit) != len(self.values) or len(set(credit)) < 2 or not math.isfinite(sum(credit)):
                return (
                    f"the `credit` of {measure.name} must have a number for each label, and not all the same"
                )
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
        """By their values."""
        return {level.value: level.name for level in self.labels}

    @property
    def judged_field(self) -> str:
        """The one that says most of an item, where there is room to show only one."""
        return self.varies or ("answer" if "answer" in self.fields else self.fields[-1])

    @property
    def evidence_fields(self) -> list[str]:
        """What the judged field is held against: the other fields, of which the question only if it is alone."""
        others = [name for name in self.fields if name != self.judged_field]
        return [name for name in others if name != "question"] or others

    def credit(self, measure: DeclaredMeasure) -> tuple[float, ...]:
        return measure.credit or self.values

    def prefers_lower(self, measure: DeclaredMeasure) -> bool:
        """A measure whose credit falls as the labels rise runs against its rubric."""
        if measure.better:
            return measure.better == "lower"
        credit = self.credit(measure)
        return self.lower_is_better == (credit[-1] > credit[0])

    def after(self, earlier: "Rubric") -> "Rubric":
        """As the next version of `earlier`: new optional fields come last, where they leave digests in place."""
        kept = [name for name in earlier.optional if name in self.optional]
        optional = tuple(dict.fromkeys([*kept, *self.optional]))
        return replace(self, optional=optional)

    def digest(self, fields: Fields) -> str:
        """The hash of an item's text: one part for each field, left empty where the text is unknown."""
        return ".".join(self.digest_part(name, fields.get(name)) for name in self.all_fields)

    def digest_without_optional(self, fields: Fields) -> str:
        """For a label from a file, which cannot tell what else its item has. It fits the item whatever that is."""
        return ".".join(self.digest_part(name, fields.get(name)) for name in self.fields)

    def digest_part(self, name: str, text: object) -> str:
        if name in self.optional and not text:
            return ABSENT  # so a label given under no criterion fits no criterion
        return "" if text is None else digest_of(text)

    def padded(self, digest: str) -> str:
        """One from before the rubric gained optional fields, as it would be now for an item that lacks them."""
        return digest + f".{ABSENT}" * (len(self.fields) + len(self.optional) - 1 - digest.count("."))

    def is_empty(self, fields: Fields) -> bool:
        """An empty answer, sentence or nugget gets the lowest label, and needs no judge."""
        return any(is_blank(fields[name] or "") for name in (*JUDGED_TEXTS, "nugget") if name in self.fields)

    def confidence(self, label: Label) -> float | None:
        """The probability that the judge gave to its own label."""
        return label.probabilities[self.values.index(label.value)] if label.probabilities else None

    @property
    def label_on_empty(self) -> Label:
        certain = (1.0,) + (0.0,) * (len(self.labels) - 1)
        return Label(self.values[0], certain, reason="The text is empty.")


def digest_matches(label_digest: str, item_digest: str) -> bool:
    """Whether a label was given for this text. A field that it never saw, or that came later, fits any."""
    return label_digest == item_digest or all(
        seen in ("", held)
        for seen, held in zip(label_digest.split("."), item_digest.split("."), strict=False)
    )


def _name_from(question: str) -> str:
    """Its words; with a hash where they had to be cut, so that two questions never share a name."""
    name = "_".join(re.findall(r"\w+", question.lower()))
    if _NAME.fullmatch(name) and len(name) <= 40:
        return name
    return f"{name[:32] if _NAME.match(name) else 'yes_no'}_{digest_of(question)[:6]}"
