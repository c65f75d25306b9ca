"""Warn the user of what an import replaced, and of what does not fit together afterwards."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from difflib import get_close_matches
from itertools import islice
from operator import attrgetter

from assay.data.imports.labelled_splits import has_other_words
from assay.data.imports.pending import PendingImport
from assay.data.store.tables import ANSWERS, PASSAGES, track_runs
from assay.data.texts import StudyTexts
from assay.progress import log
from assay.records import Answer, Cell, CriterionList, NuggetList, Passage, Topic
from assay.text.terms import terms
from assay.wording import argument, call, counted, quoted, some

MAX_FUZZY_COMPARISONS = 10_000  # pairs of questions that are compared letter by letter
MAX_FUZZY_CHARACTERS = 300
NEAR_DUPLICATE_RATIO = 0.9  # the fraction of letters that two questions must share


def warn_of_replaced(table: str, pairs: Sequence[tuple[object, object]]) -> None:
    """Warn if labels may stop counting. Each pair is a record that the study had, and its replacement."""
    changed = [(old, new) for old, new in pairs if _may_lose_labels(old, new)]
    if not changed:
        return
    (old, new), example = changed[0], ""
    if isinstance(old, Topic) and isinstance(new, Topic) and old.references != new.references:
        answers = repr(" | ".join(new.references))[:60]
        example = f", such as {quoted(new.question)}, whose reference answer is now {answers} for all runs"
    log.warning(
        f"Replaced {counted(len(changed), table.removesuffix('s'))}{example}. "
        f"Labels that were given for the old text do not count for the new. {call('undo')} takes this back."
    )


def _may_lose_labels(old: object, new: object) -> bool:
    if isinstance(old, Answer) and isinstance(new, Answer):
        cited, cites = ([sentence.citations for sentence in answer.sentences] for answer in (old, new))
        return has_other_words(old, new) or cited != cites or old.references != new.references
    if isinstance(old, Passage) and isinstance(new, Passage):
        return has_other_words(old, new) or old.title != new.title
    if isinstance(old, Topic) and isinstance(new, Topic):
        judged = attrgetter("question", "references", "domain", "is_open")
        is_marked_otherwise = (old.answerable is False) != (new.answerable is False)
        return judged(old) != judged(new) or is_marked_otherwise or old.history not in ((), new.history)
    return True


def warn_after_import(
    study: StudyTexts, pending: PendingImport, answers: Mapping[Cell, Answer], new_topics: Sequence[Topic]
) -> None:
    _warn_of_citations(study, pending, answers.values())
    if marked := [t.id for t in pending.records[Topic].values() if t.answerable is False and t.references]:
        log.warning(
            "These topics are marked unanswerable, so declining is right and their reference answers are not used: "
            f"{some(marked)}."
        )
    with_lists = [*pending.records[NuggetList], *pending.records[CriterionList]]
    unknown = [topic for topic in with_lists if topic not in study.published]
    if unknown and study.published:
        log.warning(
            f"These lists of nuggets or criteria are for topics that the study does not have: {some(unknown)}."
        )
    # The runs of production logs are not expected to share their topics.
    if given := {cell: None for cell in answers if cell[0] not in pending.log_runs}:
        topics_by_run: dict[str, set[str]] = defaultdict(set)
        for run, topic in ANSWERS.all_ids(study.db):
            if run not in pending.all_log_runs or (run, topic) in given:
                topics_by_run[run].add(topic)
        _warn_of_leftovers(study, given, topics_by_run, new_topics)
        _warn_of_coverage(study, given, topics_by_run, new_topics)


def _warn_of_citations(study: StudyTexts, pending: PendingImport, answers: Collection[Answer]) -> None:
    invented: dict[str, list[tuple[str, str]]] = defaultdict(list)
    listed = set()
    for answer in answers:
        for cited in [cited for sentence in answer.sentences for cited in sentence.citations]:
            if cited in answer.references:
                listed.add(cited)
            else:
                invented[answer.run].append((answer.topic, cited))
    for run, citations in invented.items():
        topic, cited = citations[0]
        log.warning(
            f"{run} has {counted(len(citations), 'citation')} to no source that its answer lists, such as {cited} at "
            f"{pending.places[Answer][run, topic]}. Such citations count as unsupported. "
            "If a source is missing from the file, add it: they are numbered from 1."
        )
    if study.corpus:
        return
    passages = ((id, pending.records[Passage].get(id) or PASSAGES.get(study.db, id)) for id in listed)
    if missing := sorted(id for id, passage in passages if not (passage and passage.text.strip())):
        log.warning(
            f"No text for {len(missing):,} of {counted(len(listed), 'cited passage')} ({some(missing, 2)}). "
            f"Their citations are counted, but not judged. Add the text with {argument('passages')}."
        )


def _warn_of_leftovers(
    study: StudyTexts, given: Collection[Cell], stored: Mapping[str, set[str]], new_topics: Sequence[Topic]
) -> None:
    """Warn of stored answers and questions that the user may have meant to replace."""
    runs = dict.fromkeys(run for run, _ in given)
    left = {run: sum((run, topic) not in given for topic in stored[run]) for run in runs}
    for run in islice(filter(left.get, runs), 3):
        verb, counts = ("is", "counts") if left[run] == 1 else ("are", "count")
        log.warning(
            f"{left[run]:,} of {run}'s stored answers {verb} not in what was given, and still {counts}. "
            f"To replace the run, add it with {argument('replace', True)}."
        )
    mentioned = {topic for _, topic in given} | {topic.id for topic in new_topics}
    others = [topic for topic in study.published.values() if topic.id not in mentioned]
    for new, old in islice(_near_duplicates(new_topics, others), 5):
        remove = call("remove", topics=old.id)
        log.warning(
            f"The new question {quoted(new.question)} is nearly {quoted(old.question)}, which stays as topic {old.id}. "
            f"To replace that, run {remove}. To keep its answers instead, run {call('undo')}, "
            f"and reword it by adding a row with the id {old.id} under {argument('topics')}."
        )


def _warn_of_coverage(
    study: StudyTexts, given: Collection[Cell], stored: Mapping[str, set[str]], new_topics: Sequence[Topic]
) -> None:
    """Say how the runs' scores are affected where they answer different topics."""
    runs = dict.fromkeys(run for run, _ in given)
    if apart := next(((a, b) for a in runs for b in stored if stored[a].isdisjoint(stored[b])), None):
        log.warning(
            f"{apart[0]} and {apart[1]} share no topic, as their ids or questions differ, so they cannot be compared. "
            f"If only the ids differ, run {call('undo')}, and add again with {argument('columns', {'id': ''})} to "
            f"match topics by their questions. If they are logs of two periods, add each with {argument('sample')}."
        )
        return
    total, of_track = len(set[str]().union(*stored.values())), track_runs(study.db)
    missing = {run: total - len(stored[run]) for run in runs if run not in of_track}
    if partial := [f"{run} ({count:,})" for run, count in missing.items() if count]:
        log.info(
            f"Topics with no row are taken as not asked, and left out of that run's scores: {some(partial, 3)}. "
            "Where a run was asked, give a row with an empty answer, which scores 0, or with an `error`."
        )
    new_ids = {topic.id for topic in new_topics} & {topic for _, topic in given}
    behind = [run for run in stored if run not in runs and run in of_track]
    if new_ids and behind:
        log.warning(
            f"This adds {counted(len(new_ids), 'new topic')}, on which {some(behind, 3)} will score 0, as runs in "
            f"a TREC format do on any topic that they lack. If that is a mistake, {call('undo')} takes it back."
        )


def _near_duplicates(new: Sequence[Topic], old: Sequence[Topic]) -> Iterator[tuple[Topic, Topic]]:
    """Pair new questions with old ones that have the same numbers, and the same terms or nearly the same letters."""
    if not (new and old):
        return
    by_terms = {frozenset(terms(topic.question)): topic for topic in old}
    by_text = {topic.question: topic for topic in old} if len(new) * len(old) <= MAX_FUZZY_COMPARISONS else {}
    for topic in new:
        found = by_terms.get(frozenset(terms(topic.question)))
        if not found and len(topic.question) <= MAX_FUZZY_CHARACTERS:
            close = get_close_matches(topic.question, by_text, 1, NEAR_DUPLICATE_RATIO)
            found = by_text[close[0]] if close else None
        if found and len(found.history) == len(topic.history) and _digits(found) == _digits(topic):
            yield topic, found


def _digits(topic: Topic) -> list[str]:
    return list(filter(str.isdigit, topic.question))
