"""Editing a topic's nuggets. Each save is a version, and a save from a stale copy is refused."""

from collections.abc import Sequence
from difflib import SequenceMatcher, get_close_matches
from itertools import takewhile
from typing import Any

import msgspec

from assay.data.snapshot import Snapshot
from assay.data.store.labels import use_source
from assay.data.store.nuggets import RUBRIC, add_version, nugget_history
from assay.data.store.queues import awaiting_blind_labels
from assay.data.texts import MAX_NUGGETS
from assay.errors import AssayError, Conflict
from assay.records import OUTDATED, JudgeVersion, Nugget, NuggetList, digest_of
from assay.scoring.measures.citations import contradictions
from assay.wording import quoted

LONGEST = 1000


def nugget_topics(snapshot: Snapshot) -> list[dict[str, Any]]:
    newest = {topic: versions[-1] for topic, versions in nugget_history(snapshot.db).items()}
    return [
        {"id": topic.id, "question": topic.question, "nuggets": len(listed.nuggets) if listed else 0}
        | {"origin": listed and listed.origin, "by": listed and listed.by}
        for topic in snapshot.topics.values()
        if (listed := newest.get(topic.id)) or topic.id in snapshot.pool
    ]


def nugget_sheet(snapshot: Snapshot, topic: str) -> dict[str, Any]:
    """The newest list, its history, and the passages: its sources first, then the rest of the pool."""
    if topic not in snapshot.topics:
        raise AssayError("There is no such topic. Choose one from the list.")
    versions = nugget_history(snapshot.db, topic).get(topic, [])
    nuggets = versions[-1].nuggets if versions else ()
    names = dict.fromkeys([*(name for n in nuggets for name in n.passages), *snapshot.pool.get(topic, [])])
    history = [
        {
            "version": v.version,
            "by": v.by,
            "origin": v.origin,
            "created": v.created,
            "changes": changes(old, v.nuggets),
        }
        for old, v in zip([(), *(version.nuggets for version in versions)], versions, strict=False)
    ]
    return {
        "question": snapshot.topics[topic].question,
        "conversation": list(map(str, snapshot.history(topic))),
        "version": len(versions),
        "nuggets": msgspec.to_builtins(nuggets),
        "passages": msgspec.to_builtins([passage for name in names if (passage := snapshot.passage(name))]),
        "history": history[::-1],
        "keys": snapshot.as_given[topic].references,
        "set_aside": msgspec.to_builtins(_set_aside(versions)),
        "conflicts": _conflicts(snapshot, topic),
    }


def _set_aside(versions: Sequence[NuggetList]) -> tuple[Nugget, ...]:
    """Return the last list that people gave or edited, if only revisions and drafts have followed it."""
    since = list(takewhile(lambda listed: listed.is_replaceable, reversed(versions)))
    earlier = versions[: len(versions) - len(since)]
    return earlier[-1].nuggets if earlier and any(listed.origin == OUTDATED for listed in since) else ()


def _conflicts(snapshot: Snapshot, topic: str) -> dict[str, list[str]]:
    """Warnings, by a nugget's text and by a passage's id."""
    warnings: dict[str, list[str]] = {}
    blind = awaiting_blind_labels(snapshot.db, "conflict")
    hidden = [{claim.text for claim in pair} for key, pair in snapshot.suspects.items() if key in blind]
    for found in contradictions(snapshot):
        if found.topic != topic or {claim.text for claim in found.claims} in hidden:
            continue
        for claim, other in (found.claims, found.claims[::-1]):
            stale = " This is the older of the two, and may be stale." if claim == found.older else ""
            warnings.setdefault(claim.text, []).append(f"Conflicts with “{other.text}”.{stale}")
            for name in () if claim.is_nugget else claim.passages:
                warnings.setdefault(name, []).append(f"“{claim.text}” conflicts with “{other.text}”.{stale}")
    return {name: list(dict.fromkeys(said)) for name, said in warnings.items()}


def save_nuggets(snapshot: Snapshot, by: str, topic: str, nuggets: Sequence[Nugget], based_on: int) -> int:
    """Returns the version that the list is."""
    nuggets = tuple(
        msgspec.structs.replace(n, text=" ".join(n.text.split()), passages=tuple(dict.fromkeys(n.passages)))
        for n in nuggets
    )
    if topic not in snapshot.topics:
        raise AssayError("There is no such topic. Choose one from the list.")
    _check(nuggets)
    versions = nugget_history(snapshot.db, topic).get(topic, [])
    if versions and versions[-1].nuggets == nuggets and versions[-1].origin in ("file", "edited"):
        return len(versions)  # sent twice
    if len(versions) != based_on:
        who = versions[-1].by if versions else "Nobody"
        raise Conflict(
            f"{who} saved version {len(versions)} while you were editing. Your list is still here, and not saved."
        )
    source = use_source(snapshot.db, JudgeVersion(by, RUBRIC, False))
    add_version(snapshot.db, topic, nuggets, source=source, origin="edited")
    return len(versions) + 1


def _check(nuggets: Sequence[Nugget]) -> None:
    if len(nuggets) > MAX_NUGGETS:
        raise AssayError(
            f"A list holds up to {MAX_NUGGETS} nuggets, and this has {len(nuggets)}. Delete some."
        )
    numbers: dict[str, int] = {}
    for number, nugget in enumerate(nuggets, 1):
        if not nugget.text:
            raise AssayError(f"Nugget {number} is empty. Write it, or delete it.")
        if len(nugget.text) > LONGEST:
            raise AssayError(
                f"Nugget {number}, {quoted(nugget.text, 40)}, has {len(nugget.text):,} characters. "
                f"Shorten it to {LONGEST:,}, or split it."
            )
        if (first := numbers.setdefault(digest_of(nugget.text), number)) != number:
            raise AssayError(f"Nuggets {first} and {number} both say {quoted(nugget.text)}. Delete one.")


def changes(old: Sequence[Nugget], new: Sequence[Nugget]) -> list[dict[str, str]]:
    before, after = ({nugget.text: nugget for nugget in listed} for listed in (old, new))
    gone, found = [text for text in before if text not in after], []
    now: dict[str, str] = {}  # the new text of each old one that is kept, in the new order
    for text, nugget in after.items():
        was = text if text in before else next(iter(get_close_matches(text, gone, 1, 0.5)), None)
        if was is None:
            found.append({"change": "added", "text": text})
            continue
        now[was] = text
        if was != text:
            gone.remove(was)
            found.append({"change": "reworded", "text": text, "was": was})
        if before[was].vital != nugget.vital:
            found.append({"change": "made vital" if nugget.vital else "made okay", "text": text})
        if before[was].sub_narrative != nugget.sub_narrative:
            found.append({"change": "given another sub-narrative", "text": text})
    found += [{"change": "removed", "text": text} for text in gone]
    moved = _moved([text for text in before if text in now], list(now))
    return found + [{"change": "reordered", "text": now[was]} for was in moved]


def _moved(old: list[str], new: list[str]) -> list[str]:
    """Those outside the runs of texts that kept their order."""
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [text for kind, _, _, start, end in steps if kind != "equal" for text in new[start:end]]
