"""These immutable records are shared by every layer.

A run gives an `Answer` or a `Ranking` of passages for each `Topic`. A judge applies a rubric to an `Item`, such as an
answer with one `Nugget`, and returns a `Label` or a `Failure`. A measure turns labels into each run's `Score`.

All ids are case-sensitive text. Most records are stored as JSON, so renaming a field needs a migration.
"""

import hashlib
import json
import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from msgspec import Struct, field
from msgspec.structs import asdict, replace

Cell = tuple[str, str]  # a run's name and a topic's id
Fields = Mapping[str, Any]  # an item's texts, by the names that its rubric gives them
OtherFields = tuple[tuple[str, str | int | float | bool | None], ...]  # unused, and kept only for export

# The reference answer, and the only nugget, of a topic on which declining to answer is right.
NO_ANSWER = "The available sources do not give the answer to this question."
ALTERNATIVE = "; or else: "  # separates the acceptable answers within one nugget
OUTDATED = "outdated"  # the origin of the empty nugget list that a topic gets when it is revised
SET_ASIDE = -1  # the label, in NIST's files, of an item that the assessor chose not to judge
LEARNED = "+learned"  # ends the name of a judge that was fitted to human labels
LOG_SHARE = "log_share"  # the exported column that gives the sampled fraction of a production log

_OPEN_QUESTION_TYPES = ("open", "open qa", "open-ended", "open ended", "open question")


# Topics and passages


class Message(Struct, frozen=True):
    role: Literal["user", "assistant"]
    content: str

    def __str__(self) -> str:
        return f"{self.role.title()}: {self.content}"


History = tuple[Message, ...]  # the conversation before a question, oldest message first


class Check(Struct, frozen=True):
    """A check tests an answer's text without a model."""

    kind: Literal["contains", "not_contains", "matches", "is_json"]
    value: str = ""  # the text or the regular expression to look for


class ExpectedCall(Struct, frozen=True):
    """An expected call names a tool that a system should use to answer a question."""

    name: str
    arguments: dict[str, Any] = {}  # the call must have these arguments, and may have others


class Topic(Struct, frozen=True):
    """A topic is a question, with what a good answer to it must satisfy."""

    id: str
    question: str
    references: tuple[str, ...] = ()  # the reference answers; any one of them is acceptable
    facets: dict[str, str] = {}  # categories to break scores down by, such as the difficulty
    domain: str = ""  # the benchmark's field, such as "nuclear science"
    origin: str = ""  # the person or model that wrote the question, if it was written in this study
    answerable: bool | None = None  # whether the passages answer it; None unless the user has said
    sources: tuple[str, ...] = ()  # the ids of the passages that it was drafted from
    history: History = ()
    conversation: str = ""  # the id that the turns of one conversation share, if the file gave one
    from_answers: bool = False  # it came only with a table of answers, so it is removed with its last answer
    checks: tuple[Check, ...] = ()
    expected_tools: tuple[ExpectedCall, ...] = ()
    repeats: str = ""  # the id of the topic that first asked this question, where a log asks it again

    @property
    def user_turns(self) -> tuple[str, ...]:
        """Return the user's earlier messages, followed by the question."""
        return (*(message.content for message in self.history if message.role == "user"), self.question)

    @property
    def is_open(self) -> bool:
        """Return whether a facet says that answers other than the reference answers may be right too."""
        facets = ((name.lower(), value.lower()) for name, value in self.facets.items())
        return any(
            value in ("true", "yes", "1") if name == "open" else value in _OPEN_QUESTION_TYPES
            for name, value in facets
        )


class Erratum(Struct, frozen=True):
    """An erratum corrects a topic's reference answers."""

    topic: str
    references: tuple[str, ...]
    reason: str


class Targets(Struct, frozen=True):
    """Targets give the mix of questions that a benchmark's author wants."""

    shares: dict[str, dict[str, float]] = {}  # the fraction of questions, by facet and then by value
    size: int = 0  # the number of questions


class Passage(Struct, frozen=True, gc=False):
    id: str
    text: str
    title: str = ""
    url: str = ""
    date: str = ""  # 2021, 2021-03 or 2021-03-09


# Runs: what the systems under test returned


class Sentence(Struct, frozen=True, omit_defaults=True, gc=False):
    """A sentence is one piece of an answer. It may also be a list item, a table row, a code block or a heading."""

    text: str  # with its markup, but without citation markers
    citations: tuple[str, ...] = ()  # passage ids, strongest first
    gap: str = " "  # the whitespace before it
    in_context: str = ""  # the text together with its headings or its table's column names, if it has any
    is_heading: bool = False  # a heading makes no claim, so it is not judged


class Usage(Struct, frozen=True, omit_defaults=True):
    """Usage is the time, money and tokens that one answer took."""

    seconds: float | None = None
    cost: float | None = None
    tokens: float | None = None

    def filled_from(self, other: "Usage") -> "Usage":
        """Return a copy in which each missing amount is taken from `other`."""
        return replace(other, **{name: amount for name, amount in asdict(self).items() if amount is not None})


class Step(Struct, frozen=True, omit_defaults=True):
    """A step is a search or a tool call that a system made on the way to its answer."""

    kind: Literal["search", "tool"]
    name: str  # the tool or the retriever; it may be empty for a search
    input: str = ""  # a search's query, or a tool's arguments; objects are JSON with sorted keys
    passages: tuple[str, ...] = ()  # the ids of the passages that hold its results
    error: str = ""
    found_nothing: bool = False  # tells an empty result from one that was not recorded

    @property
    def call(self) -> str:
        return f"{self.name or self.kind}({self.input})"

    @property
    def result_prefix(self) -> str:
        """Return the words that are put before a tool's raw data, to tell a judge which call returned it."""
        return f"{self.call} returned: "

    @property
    def has_outcome(self) -> bool:
        """Return whether the step's result was recorded, even if it was empty or an error."""
        return bool(self.passages or self.found_nothing or self.error)


class LoggedRequest(Struct, frozen=True, omit_defaults=True):
    """A logged request is the entry of a production log or trace that an answer came from."""

    id: str  # the log's own id, or else a digest of the entry
    time: str = ""  # as the log gives it
    share: float = 1.0  # the fraction of the log's requests that was sampled into the study


class Answer(Struct, frozen=True, omit_defaults=True, gc=False):
    """An answer is one run's response to one topic, split into sentences with their citations."""

    run: str
    topic: str
    sentences: tuple[Sentence, ...]
    references: tuple[str, ...] = ()  # the ids of the passages that the system listed, cited or not
    history: History = ()  # set only where the run's own earlier replies differ from the topic's history
    usage: Usage = Usage()
    columns: dict[str, str] = {}  # the other cells of its row
    metadata: OtherFields = ()  # a TREC submission's other fields, such as its team
    # The raw response. It is empty if it equals `text`, and None if only the sentences were given or stored.
    original: str | None = None
    steps: tuple[Step, ...] | None = None  # in order of time; None if its file does not record steps
    request: LoggedRequest | None = None

    @property
    def text(self) -> str:
        """Return the text that judges read: the sentences, without citation markers or a list of sources."""
        return "".join([(s.gap if at else "") + s.text for at, s in enumerate(self.sentences)])

    @property
    def as_written(self) -> str:
        return self.original or self.text

    def written_as(self, original: str) -> "Answer":
        """Return a copy that keeps the raw response, unless that would only store `text` twice."""
        is_plain = original == self.text and not any(s.citations for s in self.sentences)
        return replace(self, original="" if is_plain else original)

    @property
    def invented_citations(self) -> list[str]:
        """Return the citations that point to no passage that the system listed."""
        return [cited for s in self.sentences for cited in s.citations if cited not in self.references]


class Ranking(Struct, frozen=True, gc=False):
    run: str
    topic: str
    passages: tuple[str, ...]  # best first; measures use this order, and ignore the scores
    scores: tuple[float, ...] = ()


class RunOrigin(Struct, frozen=True):
    """A run's origin holds the settings with which assay asked a system for its answers."""

    run: str
    settings: dict[str, Any]


class Version(Struct, frozen=True, omit_defaults=True):
    """A version says when a run was made, and from which system and code."""

    run: str
    time: str = ""  # in ISO 8601 and UTC; empty if it is not known
    commit: str = ""
    system: str = ""  # the project's name for the system
    details: dict[str, str] = {}  # the columns that all its answers share, such as the model
    is_interrupted: bool = False  # the system was not asked every question, because the job was stopped


def repeat_name(run: str, number: int) -> str:
    """Name the run that holds the answers from asking a system for the `number`th time: `bot`, `bot~2`, `bot~3`."""
    return run if number == 1 else f"{run}~{number}"


def repeated_run(name: str) -> str | None:
    """Return `bot` for a repeat's name such as `bot~2`, and None for any other name."""
    run, _, number = name.rpartition("~")
    return run if re.fullmatch("[0-9]+", number) and run else None


def with_repeats(run: str, runs: Iterable[str]) -> list[str]:
    """List a run, followed by its repeats among `runs`."""
    return [run, *(name for name in runs if repeated_run(name) == run)]


# Nuggets and criteria: what a good answer contains


class Nugget(Struct, frozen=True, gc=False):
    """A nugget is one fact that a good answer to a topic states."""

    text: str
    vital: bool
    passages: tuple[str, ...] = field(default=(), name="sources")  # the ids of the passages that state it
    sub_narrative: str = ""  # the part of the question that it answers
    others: OtherFields = ()


class NuggetList(Struct, frozen=True):
    """A nugget list is one version of a topic's nuggets, with the most important first."""

    topic: str
    nuggets: tuple[Nugget, ...]
    by: str = ""
    # "file"; "draft" or "extended" by a model; "key" if taken from a reference answer; "edited"; or OUTDATED.
    origin: str = "file"
    basis: str = ""  # a digest of everything that a draft was made from
    version: int = 0
    created: str = ""

    @property
    def is_replaceable(self) -> bool:
        """Return whether the list holds no human work, so that assay may draft it again."""
        return self.origin in ("draft", "key", OUTDATED)

    @property
    def finds_no_answer(self) -> bool:
        return [nugget.text for nugget in self.nuggets] == [NO_ANSWER]


def with_question(question: str, *answers: str) -> str:
    """Write a nugget as a question and its acceptable answers, for answers such as "35 days" that need context."""
    asked = " ".join(question.split())
    return f"{asked}{'?' if asked[-1:].isalnum() else ''} {ALTERNATIVE.join(answers)}"


def answers_in(nugget: str, question: str) -> list[str]:
    """Return the answers in a nugget that `with_question` wrote, or an empty list for any other nugget."""
    opening = with_question(question)
    return nugget.removeprefix(opening).split(ALTERNATIVE) if question and nugget.startswith(opening) else []


class Criterion(Struct, frozen=True, omit_defaults=True):
    """A criterion describes a good answer, or a bad answer if its weight is negative."""

    text: str
    weight: float
    axis: str = ""  # the aspect of quality that it is about, such as accuracy
    others: OtherFields = ()


class CriterionList(Struct, frozen=True, omit_defaults=True):
    """A criterion list is a topic's weighted rubric."""

    topic: str
    criteria: tuple[Criterion, ...]
    others: OtherFields = ()
    in_ragdolls_form: bool = False  # it came in RAGDoll's format, and not that of ResearchRubrics


class Claim(Struct, frozen=True):
    """A claim is a statement in some passages, or a nugget, that may conflict with another."""

    text: str
    passages: tuple[str, ...]
    is_nugget: bool = False


# Items and labels


class ItemId(NamedTuple):
    """An item's id is unique within its rubric. The parts that the rubric does not need are empty."""

    topic: str
    run: str = ""
    part: str = ""  # a sentence's position, a nugget's or a criterion's digest, or the second run of a pair
    passage: str = ""


class Item(Struct, frozen=True, gc=False):
    """An item is one thing that a judge is asked to label."""

    key: ItemId
    fields: Fields  # a field is None where the study lacks its text
    digest: str  # the hashes of the fields, joined by dots


class Label(Struct, frozen=True, gc=False):
    """A label is a judge's decision on one item, with its confidence and its explanation.

    Args:
        value: One of the values on the rubric's scale.
        probabilities: The probability of each value, lowest value first. Samples favour uncertain items.
        evidence: The words of the judged text that decided the label.
        reason: A short explanation, which the report shows.
        review: True if the judge wants an expert to check the label.
        marks: The faulty sentences, each as a pair of the kind of fault and the sentence.
        wrong_words: The wrong phrases in each marked sentence, if the judge can tell them.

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
        """Pair each marked sentence with its wrong phrases."""
        return list(zip(self.marks, self.wrong_words or [()] * len(self.marks), strict=True))


class Failure(Struct, frozen=True):
    """A failure says why a judge gave no label. It never counts toward a score, and the next job retries the item.

    Args:
        cause: One word by which failures are grouped.
        message: A sentence that says what happened.

    Example:
        >>> assay.Failure("timeout", "The service did not reply.").cause
        'timeout'
    """

    cause: str
    message: str


SKIPPED = Failure("skipped", "The assessor skipped it.")


class Call(Struct, frozen=True):
    """A call is a request that a chat server processed, and so charged for."""

    request: str  # a digest of the request
    parameters: dict[str, Any]  # as they were sent, without any that the server had refused
    reply: str  # the raw text
    prompt_tokens: int
    reply_tokens: int
    cost: float | None
    refused: tuple[str, ...] = ()  # the names of the parameters that had to be left out
    seconds: float | None = None


class JudgeVersion(Struct, frozen=True):
    """A judge version is a source of labels under one rubric: a person, or a model judge with fixed settings."""

    name: str
    rubric: str
    is_model: bool
    settings: dict[str, Any] = {}  # a model's weights, calibration, prompt and parameters

    @property
    def fingerprint(self) -> str:
        return digest_of(as_asked(self.settings))

    @property
    def examples(self) -> list[dict[str, Any]]:
        """Return the human-labelled examples in a chat judge's prompt, also where it is part of a cascade."""
        chat = self.settings.get("chat", self.settings)
        return list(chat["examples"]) if isinstance(chat, dict) and "examples_asked" in chat else []


def as_asked(settings: dict[str, Any]) -> dict[str, Any]:
    """Return a chat model's settings as the user gave them, with any parameters that the server refused put back.

    Fingerprints use this form, because what a server refuses is not known until it is called.
    """
    if not {"parameters", "refused"} <= settings.keys():
        return settings
    asked = settings | {"parameters": settings["parameters"] | settings["refused"]}
    return {name: value for name, value in asked.items() if name != "refused"}


class StoredLabel(Struct, frozen=True, gc=False):
    """A stored label is a label together with its item, the digest of the judged text, and its judge's name."""

    key: ItemId
    digest: str
    label: Label
    by: str
    post_edited: bool  # a person gave it after seeing a model's suggestion
    is_ruling: bool = False  # it settles a disagreement, and overrides the other assessors' labels


class ImportedLabel(Struct, frozen=True, gc=False):
    """An imported label was read from a file, with as much of its item's text as the file holds."""

    rubric: str
    key: ItemId
    fields: Fields
    outcome: Label | Failure
    digest: str = ""  # in a sample's sheet, the item's digest when it was sampled
    by: str = ""  # the judge that its row's `by` column names
    model: str = ""  # in the TREC formats, the model that its row names as the judge
    assessor: str = ""  # in a table of several people's labels, the person who gave this label


class Implied(Struct, frozen=True):
    """An implied record is one that a file only quotes, as a submission does its question. Other sources win."""

    record: Topic | Passage | NuggetList | CriterionList


class Score(Struct, frozen=True):
    """A score is a measure's value for one run on one topic, or its mean if `topic_id` is `all`."""

    run_id: str
    topic_id: str
    measure: str
    value: float | None  # None where nothing was judged
    low: float | None  # the bounds of the 95% confidence interval
    high: float | None
    judged: int  # how many of the `total` items have a label
    total: int


# Normalizing and hashing text


def normalized_facet(name: str) -> str:
    """Normalize a facet's name or value, so that `easy` and `Easy.` compare equal."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def well_formed(text: str) -> str:
    """Replace lone surrogates with "?". JSON can hold them, but SQLite and tokenizers cannot."""
    return text.encode(errors="replace").decode()


def is_blank(text: str) -> bool:
    """Return whether a text has no visible character. Models sometimes reply with only a zero-width space."""
    return not any(map(str.isprintable, "".join(text.split())))


def digest_of(value: object) -> str:
    """Return a short hash of text or JSON data that ignores spacing and how accents are encoded."""
    return _cached_digest(value) if isinstance(value, str) else _digest(json.dumps(value, sort_keys=True))


def _digest(text: str) -> str:
    is_spaced_plainly = (
        text.isprintable() and "  " not in f" {text} "
    )  # only a space is both blank and printable
    plain = unicodedata.normalize("NFC", text if is_spaced_plainly else " ".join(text.split()))
    return hashlib.blake2b(plain.encode(errors="surrogatepass"), digest_size=8).hexdigest()


_cached_digest = lru_cache(maxsize=4096)(_digest)  # the same question or nugget recurs in many items
