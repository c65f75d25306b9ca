"""What a user should know after an import: what it replaced, and what now does not fit together."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches

from assay.data.imports.labelled_splits import has_other_words
from assay.data.snapshot import Snapshot
from assay.data.store.tables import ANSWERS, track_runs
from assay.errors import Place
from assay.progress import log
from assay.records import Answer, Cell, CriterionList, Passage, Topic, digest_of
from assay.text.terms import terms
from assay.wording import counted, quoted, some

MOST_COMPARED = 10_000  # pairs of questions, letter by letter
NEARLY = 0.9  # of their letters


def on_replaced(table: str, pairs: Sequence[tuple[object, object]]) -> None:
    """`pairs` are of the record that the study held, and the new one."""
    if not (changed := [(held, new) for held, new in pairs if _may_lose_labels(held, new)]):
        return
    held, new = changed[0]
    example = ""
    if isinstance(held, Topic) and isinstance(new, Topic) and held.references != new.references:
        example = f", such as {quoted(new.question)}, whose key is now {' | '.join(new.references)!r:.60} for all runs"
    log.warning(
        f"Replaced {counted(len(changed), table.removesuffix('s'))}{example}. "
        "Labels that were given for the old text do not count for the new. `assay undo` takes this back."
    )


def _may_lose_labels(held: object, new: object) -> bool:
    """Line breaks alone make no difference to a label."""
    if isinstance(held, Answer) and isinstance(new, Answer):
        cited = [[sentence.citations for sentence in answer.sentences] for answer in (held, new)]
        return has_other_words(held, new) or cited[0] != cited[1] or held.references != new.references
    if isinstance(held, Passage) and isinstance(new, Passage):
        return has_other_words(held, new) or held.title != new.title
    if isinstance(held, Topic) and isinstance(new, Topic):
        old, now = (
            (t.question, t.references, t.domain, t.is_open, t.answerable is False) for t in (held, new)
        )
        return old != now or held.history not in ((), new.history)
    return True


def on_gaps(snapshot: Snapshot, answers: Collection[Answer], places: Mapping[Cell, Place]) -> None:
    for run in dict.fromkeys(answer.run for answer in answers if answer.invented_citations):
        first, *_ = faulty = [answer for answer in answers if answer.run == run and answer.invented_citations]
        count = counted(sum(len(answer.invented_citations) for answer in faulty), "citation")
        log.warning(
            f"{run} has {count} to no source that its answer lists, such as {first.invented_citations[0]} at "
            f"{places[run, first.topic]}. Such citations count as unsupported. "
            "If a source is missing from the file, add it: they are numbered from 1."
        )
    if answers and not snapshot.corpus:
        cited = {p for a in answers for s in a.sentences for p in s.citations if p in a.references}
        if missing := sorted(name for name in cited if not snapshot.passage(name)):
            log.warning(
                f"No text for {len(missing):,} of {counted(len(cited), 'cited passage')} ({some(missing, 2)}). "
                "Their citations are counted, but not judged. Add the text with --passages."
            )


def on_topics(snapshot: Snapshot, given: Iterable[Topic], with_nuggets: Iterable[str]) -> None:
    if keyed := [topic.id for topic in given if topic.answerable is False and topic.references]:
        log.warning(
            f"These are marked unanswerable, so declining is right and their keys are not used: {some(keyed)}."
        )
    if snapshot.topics and (unknown := [topic for topic in with_nuggets if topic not in snapshot.topics]):
        log.warning(
            f"These lists of nuggets or criteria are for topics that the study does not have: {some(unknown)}."
        )


def on_criteria(
    held: Mapping[str, CriterionList],
    given: Mapping[str, CriterionList],
    implied: Mapping[str, CriterionList],
) -> None:
    """`implied` are the rubrics that files of verdicts repeat."""

    def weights(listed: CriterionList) -> set[tuple[str, float]]:
        return {(digest_of(criterion.text), criterion.weight) for criterion in listed.criteria}

    if replaced := [
        topic for topic in given if topic in held and not weights(held[topic]) <= weights(given[topic])
    ]:
        log.warning(
            f"Replaced the weighted rubric of {some(replaced)}. A file must hold all of a topic's criteria. "
            "`assay undo` takes this back."
        )
    now = {**held, **given}
    if unlike := [
        topic for topic in implied if topic in now and not weights(implied[topic]) <= weights(now[topic])
    ]:
        log.warning(
            f"The verdicts on {some(unlike)} have other criteria or weights than the study, whose own count. "
            "To use theirs, add them without verdicts under --nuggets."
        )


def on_runs(
    snapshot: Snapshot, given: Collection[Cell], new_topics: Sequence[Topic], logs: Collection[str]
) -> None:
    """Where the answers that were given, and those that the study had, do not line up. The runs of `logs` need not."""
    stored: dict[str, set[str]] = {}
    for run, topic in ANSWERS.all_ids(snapshot.db):
        if run not in logs or (run, topic) in given:
            stored.setdefault(run, set()).add(topic)
    runs, asked = dict.fromkeys(run for run, _ in given), {topic for _, topic in given}
    left = {run: count for run in runs if (count := sum((run, topic) not in given for topic in stored[run]))}
    for run, count in list(left.items())[:3]:
        log.warning(
            f"{count:,} of {run}'s stored answers {'is' if count == 1 else 'are'} not in what was given, and still "
            f"count{'s' if count == 1 else ''}. To replace the run, add it with --replace."
        )
    added = {topic.id for topic in new_topics}
    either = asked | added
    unasked = [topic for topic in snapshot.published.values() if topic.id not in either]
    for new, old in list(_nearly_the_same(new_topics, unasked))[:5]:
        log.warning(
            f"The new question {quoted(new.question)} is nearly {quoted(old.question)}, which stays as topic {old.id}. "
            f"To replace that, run `assay remove STUDY --topic {old.id}`. To keep its answers instead, run "
            f"`assay undo STUDY`, and reword it by adding a row with the id {old.id} under --topics."
        )
    new_ids = added & asked
    if apart := next(((a, b) for a in runs for b in stored if not stored[a] & stored[b]), None):
        log.warning(
            f"{apart[0]} and {apart[1]} share no topic, as their ids or questions differ, so they cannot be "
            "compared. If only the ids differ, run `assay undo STUDY`, and add again with --column id= "
            "to go by the questions. If they are logs of two periods, add each with --sample N."
        )
        return
    every, of_track = set[str]().union(*stored.values()), track_runs(snapshot.db)
    tabled = [run for run in runs if run not in of_track]
    if partial := [f"{run} ({len(every - stored[run]):,})" for run in tabled if every - stored[run]]:
        log.info(
            f"Topics with no row are taken as not asked, and left out of that run's scores: {some(partial, 3)}. "
            "Where a run was asked, give a row with an empty answer, which scores 0, or with an `error`."
        )
    if behind := [run for run in stored if run not in runs and run in of_track and new_ids]:
        log.warning(
            f"This brings {counted(len(new_ids), 'new topic')}, on which {some(behind, 3)} will score 0, as "
            "runs in the track's formats do on any topic that they lack. "
            "If that is a mistake, `assay undo` takes it back."
        )


def _nearly_the_same(new: Sequence[Topic], old: Sequence[Topic]) -> Iterator[tuple[Topic, Topic]]:
    """With the same terms, or with hardly a letter changed and no number."""
    if not new:
        return
    by_terms = {frozenset(terms(topic.question)): topic for topic in old}
    by_text = {topic.question: topic for topic in old} if len(new) * len(old) <= MOST_COMPARED else {}
    for topic in new:
        close = get_close_matches(topic.question, by_text, 1, NEARLY) if len(topic.question) <= 300 else []
        found = by_terms.get(frozenset(terms(topic.question))) or next(
            (by_text[text] for text in close), None
        )
        if found and len(found.history) == len(topic.history) and _digits(found) == _digits(topic):
            yield topic, found


def _digits(topic: Topic) -> list[str]:
    return list(filter(str.isdigit, topic.question))
