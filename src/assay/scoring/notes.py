"""What a reader should know before trusting a score that rests on nuggets."""

from collections.abc import Iterator, Mapping

from assay.data.snapshot import Snapshot
from assay.data.store.nuggets import is_in_doubt
from assay.scoring.grid import Grid
from assay.wording import counted, quoted, some

_OF_NUGGETS = ("NuggetF", "V_strict", "V", "A_strict", "A", "W_strict", "W")


def cautions(snapshot: Snapshot, grids: Mapping[str, Grid]) -> list[str]:
    if not any(name in grids for name in _OF_NUGGETS):
        return []
    return [*_unread(snapshot), *_on_answerability(snapshot)]


def _unread(snapshot: Snapshot) -> Iterator[str]:
    lists = [listed for topic, listed in snapshot.nuggets.items() if topic in snapshot.topics]
    if drafts := sum(listed.origin in ("draft", "extended") for listed in lists):
        yield (
            f"The nuggets of {drafts:,} of {counted(len(lists), 'topic')} are a model's drafts that nobody has "
            "read. A wrong nugget gives wrong scores: read and save them in `assay serve`."
        )
    local = (listed.topic for listed in lists if (listed.origin, listed.by) == ("draft", "local"))
    if follow_ups := [topic for topic in local if snapshot.history(topic)]:
        yield (
            "The local drafter follows a conversation poorly, so the nuggets of "
            f"{counted(len(follow_ups), 'follow-up')} may answer another question: {some(follow_ups)}. "
            "Give those a key, or use a chat judge."
        )


def _on_answerability(snapshot: Snapshot) -> Iterator[str]:
    questions = snapshot.shown_questions
    if found := [quoted(questions[id]) for id in snapshot.thought_unanswerable]:
        yield (
            f"The drafter found no answer in any run's passages for {counted(len(found), 'question')}, which "
            f"therefore count for no run: {some(dict.fromkeys(found), 5)}. Retrieval or the drafter may have "
            "missed it. A key, or an `answerable` column, settles that."
        )
    lists = (listed for topic, listed in snapshot.nuggets.items() if topic in snapshot.topics)
    if unsure := [quoted(questions[one.topic]) for one in lists if is_in_doubt(snapshot.db, one)]:
        named = some(dict.fromkeys(unsure), 10)
        yield f"The drafter is unsure whether the passages answer {named}. Read these first."
