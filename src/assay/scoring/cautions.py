"""What a reader should know before trusting a score that rests on nuggets."""

from collections.abc import Collection, Iterator, Mapping

from assay.data.snapshot import Snapshot
from assay.data.store.nuggets import is_in_doubt
from assay.records import Answer
from assay.scoring.grid import Grid
from assay.scoring.stats.intervals import TIE
from assay.text.terms import words
from assay.wording import counted, quoted, some

_OF_NUGGETS = ("NuggetF", "V_strict", "V", "A_strict", "A", "W_strict", "W")
STRETCH = 20  # words in a row; a fact that is merely quoted is shorter
MOST_READ = 40  # of a run's answers, evenly spaced


def cautions(snapshot: Snapshot, grids: Mapping[str, Grid]) -> list[str]:
    if not any(name in grids for name in _OF_NUGGETS):
        return []
    copying = {run: share for run, share in _copied_shares(snapshot).items() if share > 0.5}
    return [
        *_unread(snapshot),
        *_on_answerability(snapshot),
        *_copying(copying),
        *_too_long(grids, copying),
    ]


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
    if found := [quoted(snapshot.topics[id].question) for id in snapshot.thought_unanswerable]:
        yield (
            f"The drafter found no answer in any run's passages for {counted(len(found), 'question')}, which "
            f"therefore count for no run: {some(found, 5)}. Retrieval or the drafter may have missed it. "
            "A key, or an `answerable` column, settles that."
        )
    lists = (listed for topic, listed in snapshot.nuggets.items() if topic in snapshot.topics)
    if unsure := [
        quoted(snapshot.topics[one.topic].question) for one in lists if is_in_doubt(snapshot.db, one)
    ]:
        yield f"The drafter is unsure whether the passages answer {some(unsure, 10)}. Read these first."


def _copying(shares: Mapping[str, float]) -> Iterator[str]:
    if runs := [f"{run} ({share:.0%} of its words)" for run, share in shares.items()]:
        yield (
            f"Mostly copied from the passages: {some(runs, 10)}. Copying holds many nuggets and invents nothing, "
            "but need not answer the question. Only NuggetF charges for it."
        )


def _too_long(grids: Mapping[str, Grid], copying: Collection[str]) -> Iterator[str]:
    """Where NuggetF's winner is not the run that holds the most."""
    if not {"NuggetF", "V_strict"} <= grids.keys():
        return
    charged, held = (
        {s.run_id: s.value or 0 for s in grids[name].mean_scores() if s.run_id not in copying}
        for name in ("NuggetF", "V_strict")
    )
    first = max(charged, key=lambda run: (charged[run], held[run]), default="")
    if fuller := [run for run in held if held[run] > held[first] + TIE]:
        yield (
            f"Below {first} on NuggetF only for length, with more of the vital nuggets: {some(fuller)}. "
            "If long answers suit you, go by V_strict (--headline V_strict)."
        )


def _copied_shares(snapshot: Snapshot) -> dict[str, float]:
    """For each run, the share of its words that stand in long stretches of its own passages."""
    by_run: dict[str, list[Answer]] = {}
    for answer in snapshot.answers.values():
        by_run.setdefault(answer.run, []).append(answer)
    stretches: dict[str, set[int]] = {}  # by passage

    def held_by(name: str) -> set[int]:
        if name not in stretches:
            stretches[name] = (
                set(_stretches(words(passage.text))) if (passage := snapshot.passage(name)) else set()
            )
        return stretches[name]

    shares = {}
    for run, answers in sorted(by_run.items()):
        copied = total = 0
        for answer in answers[:: -(-len(answers) // MOST_READ)]:
            said = words(answer.text)
            total += len(said)
            if len(said) >= STRETCH:
                held = set[int]().union(*map(held_by, answer.references))
                starts = (at for at, stretch in enumerate(_stretches(said)) if stretch in held)
                copied += len({at for start in starts for at in range(start, start + STRETCH)})
        shares[run] = copied / (total or 1)
    return shares


def _stretches(said: list[str]) -> Iterator[int]:
    return map(hash, zip(*(said[start:] for start in range(STRETCH)), strict=False))
