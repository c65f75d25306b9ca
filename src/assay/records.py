"""The records that every layer shares. All are frozen, and all ids are case-sensitive text."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from msgspec import Struct, field
from msgspec.structs import asdict, replace

Fields = Mapping[str, Any]
"""The text of an item, by the names that its rubric gives: `{"question": ..., "passage": ...}`."""

Cell = tuple[str, str]
"""A run and a topic."""

OtherFields = tuple[tuple[str, str | int | float | bool | None], ...]
"""What else a file said of a record. It is kept only to be written out again."""

SET_ASIDE = -1
"""The label that NIST's files give to an item that the assessor chose not to judge."""

NO_ANSWER = "The available sources do not give the answer to this question."
"""The key, and the one nugget, of a topic on which declining is right."""

LEARNED = "+learned"
"""What a judge's name gains when it is fitted to a study's people."""

OUTDATED = "outdated"
"""The origin of the empty version that ends a topic's nugget list when its question or key is revised."""

LOG_SHARE = "log_share"
"""The column of an exported table that says what fraction of a log was drawn."""

ALTERNATIVE = "; or else: "

_OPEN = ("open", "open qa", "open-ended", "open ended", "open question")


class Message(Struct, frozen=True):
    role: Literal["user", "assistant"]
    content: str

    def __str__(self) -> str:
        return f"{self.role.title()}: {self.content}"


History = tuple[Message, ...]
"""What was said before a question, oldest first."""


class Check(Struct, frozen=True):
    """A test of an answer's text that needs no model."""

    kind: Literal["contains", "not_contains", "matches", "is_json"]
    value: str = ""  # the text or the pattern


class ExpectedCall(Struct, frozen=True):
    """A tool that a system should call to answer a question."""

    name: str
    arguments: dict[str, Any] = {}  # the call must have these, and may have others


class Topic(Struct, frozen=True):
    id: str
    question: str
    references: tuple[str, ...] = ()  # acceptable answers
    facets: dict[str, str] = {}
    domain: str = ""  # the benchmark's field, such as "nuclear science"
    origin: str = ""  # who wrote it or which model drafted it, if that was in this study
    answerable: bool | None = None  # from the passages; None unless the user has said
    sources: tuple[str, ...] = ()  # the ids of the passages that it was drafted from
    history: History = ()
    conversation: str = ""  # the id that its turns share, if the file gave one
    from_answers: bool = False  # only a table of answers has named it, so it goes when they all do
    checks: tuple[Check, ...] = ()
    expected_tools: tuple[ExpectedCall, ...] = ()  # empty where the user has named none
    repeats: str = ""  # where a log has a question again, the id of the topic that first asked it

    @property
    def user_turns(self) -> tuple[str, ...]:
        """The question comes last."""
        return (*(message.content for message in self.history if message.role == "user"), self.question)

    @property
    def is_open(self) -> bool:
        """Whether answers other than the references may be right too. A facet says so."""
        said = {(name.lower(), value.lower()) for name, value in self.facets.items()}
        return any(
            value in ("true", "yes", "1") if name == "open" else value in _OPEN for name, value in said
        )


class Erratum(Struct, frozen=True):
    """A topic's corrected key."""

    topic: str
    references: tuple[str, ...]
    reason: str


class Targets(Struct, frozen=True):
    """The balance that a benchmark's author wants."""

    shares: dict[str, dict[str, float]] = {}  # by facet, then by value
    size: int = 0  # questions


class Passage(Struct, frozen=True):
    id: str
    text: str
    title: str = ""
    url: str = ""
    date: str = ""  # 2021, 2021-03 or 2021-03-09


class Sentence(Struct, frozen=True, omit_defaults=True):
    """Or a list's item, a table's row, a block of code or a heading; with its markup."""

    text: str
    citations: tuple[str, ...] = ()  # passage ids, strongest first
    gap: str = " "  # or the line breaks and the indent before it
    in_context: str = ""  # how it reads with its headings or its table's columns, if it has any
    is_heading: bool = False  # and so claims nothing


class Usage(Struct, frozen=True, omit_defaults=True):
    """What it took to give one answer."""

    seconds: float | None = None
    cost: float | None = None
    tokens: float | None = None

    def filled_from(self, other: "Usage") -> "Usage":
        """With the other's amounts where it has none."""
        return replace(other, **{name: amount for name, amount in asdict(self).items() if amount is not None})


class Step(Struct, frozen=True, omit_defaults=True):
    """A search or a tool call that a system made on the way to its answer."""

    kind: Literal["search", "tool"]
    name: str  # of the tool or the retriever; a search may have none
    input: str = ""  # a search's query, or a tool's arguments; objects are JSON with sorted keys
    passages: tuple[str, ...] = ()  # the ids of the passages that hold its results
    error: str = ""
    found_nothing: bool = False  # as against having results that were not recorded

    @property
    def call(self) -> str:
        return f"{self.name or self.kind}({self.input})"

    @property
    def result_prefix(self) -> str:
        """The words before a result that is not prose, which tell a judge what the data is of."""
        return f"{self.call} returned: "

    @property
    def has_outcome(self) -> bool:
        """Whether it is on record what the step gave: results, nothing, or an error."""
        return bool(self.passages or self.found_nothing or self.error)


class LoggedRequest(Struct, frozen=True, omit_defaults=True):
    """The entry of a production log that an answer came from."""

    id: str  # the log's own, or else a digest of the entry
    time: str = ""  # as the log gives it
    share: float = 1.0  # the fraction of the log's requests that was drawn into the study


class Answer(Struct, frozen=True, omit_defaults=True):
    run: str
    topic: str
    sentences: tuple[Sentence, ...]
    references: tuple[str, ...] = ()  # the passages that the system listed, cited or not
    history: History = ()  # only where the run's own earlier replies are not those in the topic's
    usage: Usage = Usage()
    columns: dict[str, str] = {}  # whatever else its row had
    metadata: OtherFields = ()  # a submission's, such as its team
    # All that the system wrote; empty where `text` is just that. None if it came as sentences, or in an early study.
    original: str | None = None
    steps: tuple[Step, ...] | None = None  # in order of time; None where its file does not record steps
    request: LoggedRequest | None = None  # only where it came from a production log or a trace

    @property
    def text(self) -> str:
        """The text that judges read: the sentences, without markers and lists of sources."""
        return "".join((s.gap if at else "") + s.text for at, s in enumerate(self.sentences))

    @property
    def as_written(self) -> str:
        return self.original or self.text

    def written_as(self, original: str) -> "Answer":
        """Return the answer with the text that it was read from. Plain text is not held twice."""
        is_plain = original == self.text and not any(s.citations for s in self.sentences)
        return replace(self, original="" if is_plain else original)

    @property
    def invented_citations(self) -> list[str]:
        """The citations that point to nothing that the system listed, as it wrote them."""
        return [cited for s in self.sentences for cited in s.citations if cited not in self.references]


class Ranking(Struct, frozen=True):
    run: str
    topic: str
    passages: tuple[str, ...]  # best first; this order counts, not the scores
    scores: tuple[float, ...] = ()


class RunOrigin(Struct, frozen=True):
    """How assay got a run's answers."""

    run: str
    settings: dict[str, Any]


class Version(Struct, frozen=True, omit_defaults=True):
    """When a run was made, and what is the same for all its answers."""

    run: str
    time: str = ""  # in ISO 8601, in UTC; empty if it is not known
    commit: str = ""
    system: str = ""  # the project's name for the system that it is a version of
    details: dict[str, str] = {}  # such as the model, or the prompt's version
    is_interrupted: bool = False  # `assay answer` did not get to the last question


class ArchivedAnswers(Struct, frozen=True):
    """What runs had for a question that has left a project's files, kept in case it comes back."""

    question: str  # a digest of its id and wording
    # Each has its run's time, which outlasts a renaming.
    cells: tuple[tuple[str, Answer, Ranking | None], ...]


def repeat_name(run: str, number: int) -> str:
    """Of the run that holds a system's answers when it was asked for the `number`th time."""
    return run if number == 1 else f"{run}~{number}"


def repeated_run(name: str) -> str | None:
    """Return the run that a run of this name would repeat, if the name is that of a repeat."""
    run, _, number = name.rpartition("~")
    return run if re.fullmatch("[0-9]+", number) and run else None


def with_repeats(run: str, runs: Iterable[str]) -> list[str]:
    """`run`, and those of `runs` that repeat it."""
    return [run, *(name for name in runs if repeated_run(name) == run)]


class Nugget(Struct, frozen=True):
    text: str
    vital: bool
    passages: tuple[str, ...] = field(default=(), name="sources")  # the ids of those that state it
    sub_narrative: str = ""  # the part of the question that it answers, as its file wrote that
    others: OtherFields = ()


class NuggetList(Struct, frozen=True):
    """One version of a topic's nuggets, most important first."""

    topic: str
    nuggets: tuple[Nugget, ...]
    by: str = ""
    origin: str = (
        "file"  # or "draft" or "extended" by a judge, "key" if taken from one, or "edited" by a person
    )
    basis: str = ""  # for a draft, a digest of all that it was made from
    version: int = 0
    created: str = ""

    @property
    def is_replaceable(self) -> bool:
        """Whether assay made all of it, and so may make it again."""
        return self.origin in ("draft", "key", OUTDATED)

    @property
    def finds_no_answer(self) -> bool:
        return [nugget.text for nugget in self.nuggets] == [NO_ANSWER]


def by_sub_narrative(nuggets: Iterable[Nugget]) -> dict[str, list[Nugget]]:
    """Names that differ only in quotation marks, case or spacing are one, under its first spelling."""
    names: dict[str, str] = {}
    groups: dict[str, list[Nugget]] = {}
    for nugget in nuggets:
        if name := " ".join(re.sub('["“”]', "", nugget.sub_narrative).split()):
            groups.setdefault(names.setdefault(name.casefold(), name), []).append(nugget)
    return groups


class Criterion(Struct, frozen=True, omit_defaults=True):
    """What a weighted rubric says of a good answer; or of a bad one, if its weight is negative."""

    text: str
    weight: float
    axis: str = ""  # the kind of quality that it is about
    others: OtherFields = ()


class CriterionList(Struct, frozen=True, omit_defaults=True):
    """A topic's weighted rubric."""

    topic: str
    criteria: tuple[Criterion, ...]
    others: OtherFields = ()
    in_ragdolls_form: bool = False  # as against that of ResearchRubrics


def with_question(question: str, *answers: str) -> str:
    """A nugget for words that say nothing by themselves, such as "35 days". Any one of the answers will do."""
    asked = " ".join(question.split())
    return f"{asked}{'?' if asked[-1:].isalnum() else ''} {ALTERNATIVE.join(answers)}"


def answers_in(nugget: str, question: str) -> list[str]:
    """Of a nugget that is written `with_question`; none for any other."""
    opening = with_question(question)
    return nugget.removeprefix(opening).split(ALTERNATIVE) if question and nugget.startswith(opening) else []


class Claim(Struct, frozen=True):
    """A statement in some passages, or a nugget drawn from them."""

    text: str
    passages: tuple[str, ...]
    is_nugget: bool = False


class ItemId(NamedTuple):
    """The ids of an item within its rubric. Those that a rubric has no use for are empty."""

    topic: str
    run: str = ""
    part: str = ""  # a sentence's position, a nugget's or a criterion's digest, or the second run of a pair
    passage: str = ""


class Item(Struct, frozen=True, gc=False):
    """What a judge is asked about. A field is None where the study lacks its text."""

    key: ItemId
    fields: Fields
    digest: str


class Label(Struct, frozen=True, gc=False):
    """A judge's label, and what lies behind it.

    Args:
        value: One of the rubric's.
        probabilities: One for each label, lowest first. Samples are drawn where they are least sure.
        evidence: The words of the judged text that decided it.
        reason: Why, in a few words. The report shows it.
        review: Whether the judge wants an expert to look.
        marks: For each sentence at fault, the kind of fault and the sentence.
        wrong_words: For each of the marks, the phrases of its sentence that are wrong, if the judge can tell.

    Example:
        >>> assay.Label(1, (0.2, 0.8), reason="It is all in capitals.").value
        1
    """

    value: int
    probabilities: tuple[float, ...] | None = None
    evidence: str = ""
    reason: str = ""
    review: bool = False
    marks: tuple[tuple[str, str], ...] = ()
    wrong_words: tuple[tuple[str, ...], ...] = ()

    def faults(self) -> list[tuple[tuple[str, str], tuple[str, ...]]]:
        """Return each mark with its wrong words."""
        return list(zip(self.marks, self.wrong_words or [()] * len(self.marks), strict=True))

    @property
    def label(self) -> int:
        """The name that 0.1.0 had for `value`."""
        return self.value


class Failure(Struct, frozen=True):
    """Why a judge gave no label. It never counts toward a score, and the item is tried again by the next job.

    Args:
        cause: One word to group by.
        message: What happened.

    Example:
        >>> assay.Failure("timeout", "The service did not reply.").cause
        'timeout'
    """

    cause: str
    message: str


SKIPPED = Failure("skipped", "The assessor skipped it.")


class Call(Struct, frozen=True):
    """A request that a server worked on, and so was paid for."""

    request: str  # its digest
    parameters: dict[str, Any]  # as sent, after any that the server refused were dropped
    reply: str  # raw
    prompt_tokens: int
    reply_tokens: int
    cost: float | None
    refused: tuple[str, ...] = ()  # the parameters of the judge's settings that it went without
    seconds: float | None = None


class JudgeVersion(Struct, frozen=True):
    """Who gave labels under one rubric: a person, or one version of a model judge."""

    name: str
    rubric: str
    is_model: bool
    settings: dict[str, Any] = {}  # a model's weights, fitted numbers, prompt and parameters

    @property
    def fingerprint(self) -> str:
        return digest_of(as_asked(self.settings))

    @property
    def examples(self) -> list[dict[str, Any]]:
        """People's labels that stood in the prompt of a chat judge, alone or in a cascade."""
        chat = self.settings.get("chat", self.settings)
        return list(chat["examples"]) if isinstance(chat, dict) and "examples_asked" in chat else []


def as_used(settings: dict[str, Any], refused: Collection[str]) -> dict[str, Any]:
    """With the parameters that the server refused set apart from those that it took."""
    asked = as_asked(settings)["parameters"]
    left_out = {name: asked[name] for name in (*settings.get("refused", ()), *refused)}
    return settings | {"parameters": {n: asked[n] for n in asked if n not in left_out}, "refused": left_out}


def as_asked(settings: dict[str, Any]) -> dict[str, Any]:
    """What a version is known by, since only a call can tell what a server will refuse."""
    if not {"parameters", "refused"} <= settings.keys():
        return settings
    asked = settings | {"parameters": settings["parameters"] | settings["refused"]}
    return {name: value for name, value in asked.items() if name != "refused"}


class StoredLabel(Struct, frozen=True, gc=False):
    """A label as the study holds it: with the text that it was given for, and who gave it."""

    key: ItemId
    digest: str
    label: Label
    by: str
    post_edited: bool  # a person gave it with a model's suggestion in view
    is_ruling: bool = False  # it settles a disagreement, and outranks the labels of others

    @property
    def verdict(self) -> Label:
        """The name that 0.1.0 had for `label`."""
        return self.label


class ImportedLabel(Struct, frozen=True, gc=False):
    """A label from a file, with as much of its item's text as the file holds."""

    rubric: str
    key: ItemId
    fields: Fields
    outcome: Label | Failure
    digest: str = ""  # of a sheet's item, as it was drawn
    by: str = ""  # whose its row says that it is
    model: str = ""  # in the track's formats, the model that its row names as the judge
    assessor: str = ""  # in a table of several people's labels, whose this one is


class Score(Struct, frozen=True):
    """A measure's value for one run, on one topic or as the mean over `all`, with its 95% interval."""

    run_id: str
    topic_id: str
    measure: str
    value: float | None  # None where nothing was judged
    low: float | None
    high: float | None
    judged: int
    total: int


class Implied(Struct, frozen=True):
    """What a file only repeats, as a submission does its question. It is used where nothing else gives it."""

    record: Topic | Passage | NuggetList | CriterionList


def normalized_facet(name: str) -> str:
    """`easy` and `Easy.` are one value of a facet."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def well_formed(text: str) -> str:
    """JSON can hold half of a surrogate pair, which neither SQLite nor a tokenizer takes. It becomes "?"."""
    return text.encode(errors="replace").decode()


def is_blank(text: str) -> bool:
    """Whether nothing of it can be seen. Models sometimes reply with a zero-width space alone."""
    return not any(map(str.isprintable, "".join(text.split())))


def digest_of(value: object) -> str:
    """A short hash of text or of JSON data. Spacing, and how accents are encoded, make no difference."""
    return _text_digest(value if isinstance(value, str) else json.dumps(value, sort_keys=True))


@lru_cache(maxsize=4096)  # an answer is hashed once for each of its nuggets
def _text_digest(text: str) -> str:
    plain = unicodedata.normalize("NFC", " ".join(text.split()))
    return hashlib.blake2b(plain.encode(errors="surrogatepass"), digest_size=8).hexdigest()
