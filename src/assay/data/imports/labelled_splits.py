"""A text that people have labelled keeps its sentences and passages, though today's reader would cut it otherwise.

Their labels are bound to those cuts, and adding the same file again must not undo their work.
"""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from assay.data.formats.messages import MESSAGE_BREAK, reply_text
from assay.data.formats.nested import value_at
from assay.data.store.database import Database
from assay.data.store.tables import ANSWERS, PASSAGES
from assay.records import Answer, Cell, Passage, digest_of
from assay.text.citations.markers import SOURCE_HEADING
from assay.text.parsing import segments
from assay.text.urls import URL

# Labels that people gave, and items that they have been handed.
_IN_PEOPLES_HANDS = """
    SELECT topic, run, part, passage FROM labels JOIN sources ON sources.id = source WHERE NOT is_model
    UNION SELECT topic, run, part, passage FROM tasks"""
_BRACKETS = re.compile(r"\[[^\[\]]*\](?:\([^()\s]*\))?|【[^【】]*】|\([^()]*\)")
_LIST_NUMBER = re.compile(r"\A\d+[.)] ")
# What an earlier reader may have lifted from a sentence, and the lines from which on it may have read nothing.
_MARKER = re.compile(
    r"\[\[?[^\[\]]*\]\]?(?:\((?:[^()]|\([^()]*\))*\))?|【[^【】]*】|<(sup|cite)>.*?</\1>|[⁰¹²³⁴-⁹]"
    r"|\((?:(?:source|doc|passage|context)[^()]*|[^()\s]+\.\w{2,4}(?:, [^()]*)?)\)",
    re.IGNORECASE,
)
_CLOSING = re.compile(
    rf"^(?:[ \t]*(?:[-*] +)?\[\^?\d+\]|(?:{SOURCE_HEADING.pattern})$)", re.IGNORECASE | re.MULTILINE
)
_CUT = re.compile(r"(.+)#\d+")


def labelled_answers(
    db: Database, answers: Iterable[Answer], passages: Mapping[str, Passage]
) -> list[Answer]:
    """Return the stored answers that these are another reading of, where people have labelled the stored one.

    Each gains the text as it was written. `passages` came with the new answers.
    """
    pairs = [(held, new) for new in answers if (held := ANSWERS.get(db, new.run, new.topic)) and held != new]
    labelled: dict[Cell, set[tuple[str, str]]] = {}
    for topic, run, part, passage in db.query(_IN_PEOPLES_HANDS) if pairs else ():
        labelled.setdefault((run, topic), set()).add((part, passage))
        labelled.setdefault((part, topic), set())  # the second run of a pair
    return [
        held if new.original is None else held.written_as(new.as_written)
        for held, new in pairs
        if (new.run, new.topic) in labelled
        if (held.original is None and _is_recut(held, new))
        or _has_split_contexts(db, held, new, passages)
        or _was_left_encoded(held, new)
        or (_would_cost_labels(held, new, labelled[new.run, new.topic]) and _was_read_from(db, held, new))
    ]


def labelled_passages(db: Database, passages: Iterable[Passage]) -> list[Passage]:
    """Those of documents that the study holds in another cut, which people have labelled or answers cite."""
    documents: dict[str, list[Passage]] = {}
    for passage in passages:
        if cut := _CUT.fullmatch(passage.id):
            documents.setdefault(cut[1], []).append(passage)
    recut = [
        (held, new) for name, new in documents.items() if _is_same_document(held := _held(db, name), new)
    ]
    if not recut:
        return []
    used = {passage for *_, passage in db.query(_IN_PEOPLES_HANDS)}
    used.update(name for answer in ANSWERS.all(db) for name in answer.references)
    return [passage for held, new in recut if any(old.id in used for old in held) for passage in new]


def has_other_words(held: Answer | Passage, new: Answer | Passage) -> bool:
    """Whether a label for the one may not fit the other."""
    return _labelled_texts(held) != _labelled_texts(new)


def is_same_but_for_markers(one: str, other: str) -> bool:
    return len({"".join(_BRACKETS.sub("", text).replace(",", "").split()) for text in (one, other)}) == 1


def _labelled_texts(record: Answer | Passage) -> list[str]:
    return [digest_of(part.text) for part in (record.sentences if isinstance(record, Answer) else [record])]


def _is_recut(held: Answer, new: Answer) -> bool:
    """The same words and sources. Markers that were once left in the text may have been lifted."""
    cited = [list(dict.fromkeys(name for s in one.sentences for name in s.citations)) for one in (held, new)]
    brackets = [Counter(_BRACKETS.findall(" ".join(one.text.split()))) for one in (held, new)]
    return (
        has_other_words(held, new)
        and is_same_but_for_markers(held.text, new.text)
        and brackets[1] <= brackets[0]
        and held.references == new.references
        and cited[0] in ([], cited[1])
    )


def _was_left_encoded(held: Answer, new: Answer) -> bool:
    """Formats 1 and 2 took a cell of JSON, such as a whole message, for the answer's text."""
    cell = held.as_written
    is_string = cell in (json.dumps(new.as_written), json.dumps(new.as_written, ensure_ascii=False))
    return held.original is None and (
        is_string or new.as_written in (reply_text(cell), value_at(cell, "answer"))
    )


def _would_cost_labels(held: Answer, new: Answer, labelled: Collection[tuple[str, str]]) -> bool:
    """Return whether the words differ, or an address now stands in the place of a `labelled` citation."""
    return has_other_words(held, new) or any(
        (str(at), passage) in labelled
        for at, (was, now) in enumerate(zip(held.sentences, new.sentences, strict=True))
        if was.citations[:1] != now.citations[:1] or not set(was.citations) <= set(now.citations)
        if held.original is not None or URL.search(new.as_written)
        for passage in was.citations
    )


def _was_read_from(db: Database, held: Answer, new: Answer) -> bool:
    """Return whether the stored answer came from the same text and sources as the new one.

    An early study does not hold that text, so its words must be those of the text, but for what was then left out.
    """
    if held.original is not None or new.original is None:
        is_unedited = _is_within(_words(new.text), _words(new.as_written))  # a table may give the two apart
        return held.as_written == new.as_written and held.references == new.references and is_unedited
    names = (passage.text if (passage := PASSAGES.get(db, id)) else id for id in held.references)
    if held.references != new.references and not (
        held.references and all(name in new.as_written for name in names)
    ):
        return False
    written, kept = new.as_written.replace("\r\n", "\n"), _words(held.text)
    return any(
        _is_within(kept, _words(text[:end])) and _is_within(_words(_MARKER.sub(" ", text[:end])), kept)
        for text in {written, written.rpartition(MESSAGE_BREAK)[2]}
        for end in (len(text), *(line.start() for line in _CLOSING.finditer(text)))
    )


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W⁰¹²³⁴-⁹]+|[⁰¹²³⁴-⁹]", text)


def _is_within(words: Sequence[str], others: Sequence[str]) -> bool:
    """Return whether the words are among the others, in their order."""
    rest = iter(others)
    return all(word in rest for word in words)


def _has_split_contexts(db: Database, held: Answer, new: Answer, passages: Mapping[str, Passage]) -> bool:
    """Format 1 took a cell of several contexts, as some tools join them, for one passage."""
    if (
        len(held.references) != 1
        or held.references == new.references
        or not is_same_but_for_markers(held.text, new.text)
    ):
        return False
    cell = PASSAGES.get(db, held.references[0])
    parts = [passages.get(name) for name in new.references]
    if not (cell and parts and ("|" in cell.text or cell.text.startswith("["))):
        return False
    return all(part and _letters(part.text) in _letters(cell.text.replace("\\n", "")) for part in parts)


def _held(db: Database, document: str) -> list[Passage]:
    held = list[Passage]()
    while passage := PASSAGES.get(db, f"{document}#{len(held)}"):
        held.append(passage)
    return held


def _is_same_document(held: Sequence[Passage], new: Sequence[Passage]) -> bool:
    """Format 1 put each passage on one line, without its markup."""
    if not held or any("\n" in old.text for old in held):
        return False
    if len(held) == len(new) and not any(map(has_other_words, held, new)):
        return False
    old_whole, new_whole = ("".join(_letters(passage.text) for passage in cut) for cut in (held, new))
    parts = (part.text for passage in new for part in segments(passage.text))
    adds_nothing = all(_letters(_LIST_NUMBER.sub("", part)) in old_whole for part in parts)
    return adds_nothing and all(_letters(word) in new_whole for old in held for word in old.text.split())


def _letters(text: str) -> str:
    return re.sub(r"</?sup>|[\W_]", "", text)
