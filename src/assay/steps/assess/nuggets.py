"""Editing a topic's nuggets. Each save is a version, and a save from a stale copy is refused."""

from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any

import msgspec

from assay.data.snapshot import Snapshot
from assay.data.store.labels import use_source
from assay.data.store.nuggets import RUBRIC, add_nugget_list, nugget_history
from assay.errors import AssayError, Conflict
from assay.records import JudgeVersion, Nugget, digest_of
from assay.scoring.measures.citations import contradictions

MOST_NUGGETS, LONGEST = 200, 1000


def nugget_topics(snapshot: Snapshot) -> list[dict[str, Any]]:
    return [
        {"id": topic.id, "question": topic.question, "nuggets": len(listed.nuggets) if listed else 0}
        | {"origin": listed and listed.origin, "by": listed and listed.by}
        for topic in snapshot.topics.values()
        if (listed := snapshot.nuggets.get(topic.id)) or topic.id in snapshot.pool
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
        "conflicts": _conflicts(snapshot, topic),
    }


def _conflicts(snapshot: Snapshot, topic: str) -> dict[str, list[str]]:
    """Warnings, by a nugget's text and by a passage's id."""
    warnings: dict[str, list[str]] = {}
    for found in (found for found in contradictions(snapshot) if found.topic == topic):
        for claim, other in (found.claims, found.claims[::-1]):
            stale = " This is the older of the two, and may be stale." if claim == found.older else ""
            warnings.setdefault(claim.text, []).append(f"Conflicts with “{other.text}”.{stale}")
            for name in () if claim.is_nugget else claim.passages:
                warnings.setdefault(name, []).append(f"“{claim.text}” conflicts with “{other.text}”.{stale}")
    return {name: list(dict.fromkeys(said)) for name, said in warnings.items()}


def save_nuggets(snapshot: Snapshot, by: str, topic: str, nuggets: Sequence[Nugget], based_on: int) -> None:
    nuggets = tuple(
        Nugget(" ".join(n.text.split()), n.vital, tuple(dict.fromkeys(n.passages))) for n in nuggets
    )
    if topic not in snapshot.topics:
        raise AssayError("There is no such topic. Choose one from the list.")
    if len(nuggets) > MOST_NUGGETS or not all(0 < len(nugget.text) <= LONGEST for nugget in nuggets):
        raise AssayError(
            f"A list holds up to {MOST_NUGGETS} nuggets, of 1 to {LONGEST:,} characters. Mend or delete the others."
        )
    if len({digest_of(nugget.text) for nugget in nuggets}) < len(nuggets):
        raise AssayError("Two nuggets have the same text. Merge them, or delete one.")
    versions = nugget_history(snapshot.db, topic).get(topic, [])
    if versions and versions[-1].nuggets == nuggets and versions[-1].origin in ("file", "edited"):
        return  # sent twice
    if len(versions) != based_on:
        who = versions[-1].by if versions else "Nobody"
        raise Conflict(
            f"{who} saved version {len(versions)} while you were editing. Your list is still here, and not saved."
        )
    source = use_source(snapshot.db, JudgeVersion(by, RUBRIC, False))
    add_nugget_list(snapshot.db, topic, nuggets, source=source, origin="edited")


def changes(old: Sequence[Nugget], new: Sequence[Nugget]) -> list[dict[str, str]]:
    before, after = ({nugget.text: nugget for nugget in listed} for listed in (old, new))
    gone, found = [text for text in before if text not in after], []
    for text, nugget in after.items():
        was = text if text in before else next(iter(get_close_matches(text, gone, 1, 0.5)), None)
        if was is None:
            found.append({"change": "added", "text": text})
            continue
        if was != text:
            gone.remove(was)
            found.append({"change": "reworded", "text": text, "was": was})
        if before[was].vital != nugget.vital:
            found.append({"change": "made vital" if nugget.vital else "made okay", "text": text})
    found += [{"change": "removed", "text": text} for text in gone]
    is_reordered = [text for text in before if text in after] != [text for text in after if text in before]
    return [*found, {"change": "reordered", "text": ""}] if is_reordered else found
