"""Keep the sentences and passages that people have labelled, where an older assay split the same text differently.

Human labels are bound to the old split, so adding the same file again must not replace it.
"""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from assay.data.formats.messages import MESSAGE_BREAK, reply_text
from assay.data.formats.nested import value_at
from assay.data.imports.pending import PendingImport
from assay.data.store.database import Database
from assay.data.store.labels import items_seen_by_people
from assay.data.store.tables import ANSWERS, PASSAGES, RANKINGS
from assay.progress import log
from assay.records import Answer, Cell, Passage, Ranking, digest_of
from assay.text.citations.markers import SOURCE_HEADING
from assay.text.parsing import segments
from assay.text.urls import URL
from assay.wording import counted

_BRACKETS = re.compile(r"\[[^\[\]]*\](?:\([^()\s]*\))?|【[^【】]*】|\([^()]*\)")
_LIST_NUMBER = re.compile(r"\A\d+[.)] ")
# These match the markers that an older reader may have removed, and the lines at which it may have stopped.
_MARKER = re.compile(
    r"\[\[?[^\[\]]*\]\]?(?:\((?:[^()]|\([^()]*\))*\))?|【[^【】]*】|<(sup|cite)>.*?</\1>|[⁰¹²³⁴-⁹]"
    r"|\((?:(?:source|doc|passage|context)[^()]*|[^()\s]+\.\w{2,4}(?:, [^()]*)?)\)",
    re.IGNORECASE,
)
_SOURCE_LIST = re.compile(
    rf"^(?:[ \t]*(?:[-*] +)?\[\^?\d+\]|(?:{SOURCE_HEADING.pattern})$)", re.IGNORECASE | re.MULTILINE
)
_DOCUMENT_PASSAGE_ID = re.compile(r"(.+)#\d+")


def keep_labelled_splits(db: Database, pending: PendingImport, stored: Mapping[Cell, Answer]) -> None:
    """Take out of an import whatever only splits a labelled text anew. `stored` has the answers it would replace."""
    answers, passages = pending.records[Answer], pending.records[Passage]
    changed = {cell: old for cell, old in stored.items() if old != answers[cell]}
    kept_answers = _labelled_answers(db, changed, pending)
    kept_passages = _labelled_passages(db, passages.values())
    for cell in kept_answers:
        new = answers[cell]
        answers[cell] = stored[cell] if new.original is None else stored[cell].written_as(new.as_written)
        if RANKINGS.get(db, *cell):
            pending.records[Ranking].pop(cell, None)
    for id in kept_passages:
        del passages[id]
    for kind, count in (("answer", len(kept_answers)), ("passage", len(kept_passages))):
        if count:
            log.warning(
                f"The study already holds the text of {counted(count, kind)}, split in another way. Labels depend on "
                "the old split, so it is kept. To use the new split, start a new study."
            )


def _labelled_answers(db: Database, changed: Mapping[Cell, Answer], pending: PendingImport) -> list[Cell]:
    """List the labelled answers among `changed` for which the import has only another reading of the same text."""
    labelled: dict[Cell, set[tuple[str, str]]] = {}
    for topic, run, part, passage in items_seen_by_people(db) if changed else ():
        labelled.setdefault((run, topic), set()).add((part, passage))
        labelled.setdefault((part, topic), set())  # the second run of a pair

    def is_reread(old: Answer, new: Answer) -> bool:
        return (
            (old.original is None and (_is_resplit(old, new) or _was_left_encoded(old, new)))
            or _has_split_contexts(db, old, new, pending.records[Passage])
            or (_would_lose_labels(old, new, labelled[new.run, new.topic]) and _has_same_source(db, old, new))
        )

    new = pending.records[Answer]
    return [cell for cell, old in changed.items() if cell in labelled and is_reread(old, new[cell])]


def _labelled_passages(db: Database, passages: Iterable[Passage]) -> list[str]:
    """List the new passages of documents that the study holds in another split, which is labelled or cited."""
    documents: dict[str, list[Passage]] = {}
    for passage in passages:
        if match := _DOCUMENT_PASSAGE_ID.fullmatch(passage.id):
            documents.setdefault(match[1], []).append(passage)
    splits = ((_stored_passages(db, name), new) for name, new in documents.items())
    resplit = [(old, new) for old, new in splits if _is_same_document(old, new)]
    if not resplit:
        return []
    used = {key.passage for key in items_seen_by_people(db)}
    used.update(id for answer in ANSWERS.all(db) for id in answer.references)
    return [passage.id for old, new in resplit if any(one.id in used for one in old) for passage in new]


def has_other_words(old: Answer | Passage, new: Answer | Passage) -> bool:
    """Return whether two texts differ in their words or their split, so that a label may not carry over."""
    return _labelled_texts(old) != _labelled_texts(new)


def is_same_but_for_markers(one: str, other: str) -> bool:
    return len({"".join(_BRACKETS.sub("", text).replace(",", "").split()) for text in (one, other)}) == 1


def _labelled_texts(record: Answer | Passage) -> list[str]:
    return [digest_of(part.text) for part in (record.sentences if isinstance(record, Answer) else [record])]


def _is_resplit(old: Answer, new: Answer) -> bool:
    """Return whether only the split differs, or citation markers that were once left in the text are now read."""
    cited = [list(dict.fromkeys(name for s in one.sentences for name in s.citations)) for one in (old, new)]
    brackets = [Counter(_BRACKETS.findall(" ".join(one.text.split()))) for one in (old, new)]
    return (
        has_other_words(old, new)
        and is_same_but_for_markers(old.text, new.text)
        and brackets[1] <= brackets[0]
        and old.references == new.references
        and cited[0] in ([], cited[1])
    )


def _was_left_encoded(old: Answer, new: Answer) -> bool:
    """Return whether a study of format 1 or 2 took a cell of JSON, such as a whole message, for the answer's text."""
    cell = old.as_written
    is_string = cell in (json.dumps(new.as_written), json.dumps(new.as_written, ensure_ascii=False))
    return is_string or new.as_written in (reply_text(cell), value_at(cell, "answer"))


def _would_lose_labels(old: Answer, new: Answer, labelled: Collection[tuple[str, str]]) -> bool:
    """Return whether the words differ, or a URL has replaced a citation that is among the `labelled` ones."""
    return has_other_words(old, new) or any(
        (str(at), passage) in labelled
        for at, (was, now) in enumerate(zip(old.sentences, new.sentences, strict=True))
        if was.citations[:1] != now.citations[:1] or not set(was.citations) <= set(now.citations)
        if old.original is not None or URL.search(new.as_written)
        for passage in was.citations
    )


def _has_same_source(db: Database, old: Answer, new: Answer) -> bool:
    """Return whether the stored answer came from the same text and sources as the new one.

    An older study lacks the raw response, so the words are compared, allowing for what its reader left out.
    """
    if old.original is not None or new.original is None:
        # A table may give the sentences and the raw response in separate columns.
        is_unedited = _is_subsequence(_words(new.text), _words(new.as_written))
        return old.as_written == new.as_written and old.references == new.references and is_unedited
    sources = (PASSAGES.get(db, id) or Passage(id, id) for id in old.references)
    lists_sources = old.references and all(source.text in new.as_written for source in sources)
    if old.references != new.references and not lists_sources:
        return False
    written, kept = new.as_written.replace("\r\n", "\n"), _words(old.text)
    return any(
        _is_subsequence(kept, _words(text[:end]))
        and _is_subsequence(_words(_MARKER.sub(" ", text[:end])), kept)
        for text in {written, written.rpartition(MESSAGE_BREAK)[2]}
        for end in (len(text), *(line.start() for line in _SOURCE_LIST.finditer(text)))
    )


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W⁰¹²³⁴-⁹]+|[⁰¹²³⁴-⁹]", text)


def _is_subsequence(words: Sequence[str], others: Sequence[str]) -> bool:
    rest = iter(others)
    return all(word in rest for word in words)


def _has_split_contexts(db: Database, old: Answer, new: Answer, passages: Mapping[str, Passage]) -> bool:
    """Return whether a study of format 1 took a cell of several joined contexts for one passage."""
    if len(old.references) != 1 or old.references == new.references:
        return False
    cell = PASSAGES.get(db, old.references[0])
    parts = [passages.get(name) for name in new.references]
    if not (cell and parts and ("|" in cell.text or cell.text.startswith("["))):
        return False
    if not is_same_but_for_markers(old.text, new.text):
        return False
    return all(part and _letters(part.text) in _letters(cell.text.replace("\\n", "")) for part in parts)


def _stored_passages(db: Database, document: str) -> list[Passage]:
    old = list[Passage]()
    while passage := PASSAGES.get(db, f"{document}#{len(old)}"):
        old.append(passage)
    return old


def _is_same_document(old: Sequence[Passage], new: Sequence[Passage]) -> bool:
    """Return whether passages are a document as format 1 split it, with each on one line and without markup."""
    if not old or any("\n" in passage.text for passage in old):
        return False
    if len(old) == len(new) and not any(map(has_other_words, old, new)):
        return False
    old_whole, new_whole = ("".join(_letters(passage.text) for passage in split) for split in (old, new))
    parts = (part.text for passage in new for part in segments(passage.text))
    adds_nothing = all(_letters(_LIST_NUMBER.sub("", part)) in old_whole for part in parts)
    words = (word for passage in old for word in passage.text.split())
    return adds_nothing and all(_letters(word) in new_whole for word in words)


def _letters(text: str) -> str:
    return re.sub(r"</?sup>|[\W_]", "", text)
