"""Edit a topic's nuggets. Each save makes a new version, and a save from an outdated copy is refused."""

from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher, get_close_matches
from itertools import takewhile

from msgspec import to_builtins
from msgspec.structs import replace

from assay.data.snapshot import Snapshot
from assay.data.store.labels import use_source
from assay.data.store.nuggets import RUBRIC, add_version, nugget_history
from assay.data.store.queues import awaiting_blind_labels
from assay.data.texts import MAX_NUGGETS
from assay.errors import AssayError, Conflict
from assay.records import OUTDATED, JudgeVersion, Nugget, NuggetList, digest_of
from assay.scoring.measures.citations import contradictions
from assay.steps.assess.views import Json
from assay.wording import quoted

MAX_NUGGET_CHARACTERS = 1000


def nugget_topics(snapshot: Snapshot) -> list[Json]:
    """Return the topics that have nuggets or passages, each with the size and the origin of its newest list."""
    newest, listed = {topic: versions[-1] for topic, versions in nugget_history(snapshot.db).items()}, []
    for topic in snapshot.topics.values():
        last = newest.get(topic.id)
        if last or topic.id in snapshot.pool:
            about = {"origin": last.origin, "by": last.by, "nuggets": len(last.nuggets)} if last else {}
            listed.append({"id": topic.id, "question": topic.question, "nuggets": 0} | about)
    return listed


def nugget_page(snapshot: Snapshot, topic: str) -> Json:
    """Return a topic's newest nuggets, their history, and its passages, with the nuggets' sources first."""
    nuggets: Sequence[Nugget] = ()
    versions, history = _versions(snapshot, topic), []
    for listed in versions:
        about = {name: getattr(listed, name) for name in ("version", "by", "origin", "created")}
        history.append(about | {"changes": _changes(nuggets, listed.nuggets)})
        nuggets = listed.nuggets
    passage_ids = [id for nugget in nuggets for id in nugget.passages] + list(snapshot.pool.get(topic, []))
    return {
        "question": snapshot.topics[topic].question,
        "conversation": list(map(str, snapshot.history(topic))),
        "version": len(versions),
        "nuggets": to_builtins(nuggets),
        "passages": to_builtins(list(filter(None, map(snapshot.passage, dict.fromkeys(passage_ids))))),
        "history": history[::-1],
        "references": snapshot.as_given[topic].references,
        "set_aside": to_builtins(_set_aside(versions)),
        "conflicts": _conflict_warnings(snapshot, topic),
    }


def save_nuggets(
    snapshot: Snapshot, assessor: str, topic: str, nuggets: Sequence[Nugget], version: int
) -> int:
    """Store an edit of the given version of a topic's nuggets, and return the number of the new version."""
    versions = _versions(snapshot, topic)
    nuggets = tuple(
        replace(nugget, text=" ".join(nugget.text.split()), passages=tuple(dict.fromkeys(nugget.passages)))
        for nugget in nuggets
    )
    _check(nuggets)
    if versions and versions[-1].nuggets == nuggets and versions[-1].origin in ("file", "edited"):
        return len(versions)  # nothing has changed, or the request was sent twice
    if len(versions) != version:
        who = versions[-1].by if versions else "Nobody"
        raise Conflict(f"Meanwhile {who} saved version {len(versions)}, so your list was not saved.")
    source = use_source(snapshot.db, JudgeVersion(assessor, RUBRIC, False))
    add_version(snapshot.db, topic, nuggets, source=source, origin="edited")
    return len(versions) + 1


def _versions(snapshot: Snapshot, topic: str) -> list[NuggetList]:
    if topic not in snapshot.topics:
        raise AssayError("There is no such topic. Choose one from the list.")
    return nugget_history(snapshot.db, topic).get(topic, [])


def _set_aside(versions: Sequence[NuggetList]) -> tuple[Nugget, ...]:
    """Return the last list that people gave or edited, if a revision set it aside and only drafts have followed."""
    since = list(takewhile(lambda listed: listed.is_replaceable, reversed(versions)))
    earlier = versions[: len(versions) - len(since)]
    return earlier[-1].nuggets if earlier and any(listed.origin == OUTDATED for listed in since) else ()


def _conflict_warnings(snapshot: Snapshot, topic: str) -> dict[str, list[str]]:
    """Return warnings by nugget text and by passage id. A pair that waits in a blind queue gets none."""
    warnings = defaultdict(list)
    blind = awaiting_blind_labels(snapshot.db, "conflict")
    hidden = [{claim.text for claim in pair} for key, pair in snapshot.suspects.items() if key in blind]
    for found in contradictions(snapshot):
        if found.topic != topic or {claim.text for claim in found.claims} in hidden:
            continue
        for claim, other in (found.claims, found.claims[::-1]):
            stale = " This is the older of the two, and may be stale." if claim == found.older else ""
            warnings[claim.text].append(f"Conflicts with “{other.text}”.{stale}")
            for id in () if claim.is_nugget else claim.passages:
                warnings[id].append(f"“{claim.text}” conflicts with “{other.text}”.{stale}")
    return {name: list(dict.fromkeys(texts)) for name, texts in warnings.items()}


def _check(nuggets: Sequence[Nugget]) -> None:
    if len(nuggets) > MAX_NUGGETS:
        raise AssayError(f"This list has {len(nuggets)} nuggets; the limit is {MAX_NUGGETS}. Delete some.")
    numbers: dict[str, int] = {}
    for number, nugget in enumerate(nuggets, 1):
        if not nugget.text:
            raise AssayError(f"Nugget {number} is empty. Write it, or delete it.")
        if len(nugget.text) > MAX_NUGGET_CHARACTERS:
            raise AssayError(
                f"Nugget {number}, {quoted(nugget.text, 40)}, has {len(nugget.text):,} characters. "
                f"Shorten it to {MAX_NUGGET_CHARACTERS:,}, or split it."
            )
        first = numbers.setdefault(digest_of(nugget.text), number)
        if first != number:
            raise AssayError(f"Nuggets {first} and {number} both say {quoted(nugget.text)}. Delete one.")


def _changes(old: Sequence[Nugget], new: Sequence[Nugget]) -> list[dict[str, str]]:
    """List what an edit did to each nugget. A new text that is close to a removed one counts as a rewording."""
    before, after = ({nugget.text: nugget for nugget in listed} for listed in (old, new))
    removed, changes = [text for text in before if text not in after], []
    new_texts: dict[str, str] = {}  # by old text, in the new order
    for text, nugget in after.items():
        was = text if text in before else next(iter(get_close_matches(text, removed, 1, 0.5)), None)
        if was is None:
            changes.append({"change": "added", "text": text})
            continue
        new_texts[was] = text
        if was != text:
            removed.remove(was)
            changes.append({"change": "reworded", "text": text, "was": was})
        if before[was].vital != nugget.vital:
            changes.append({"change": "made vital" if nugget.vital else "made okay", "text": text})
        if before[was].sub_narrative != nugget.sub_narrative:
            changes.append({"change": "given another sub-narrative", "text": text})
    changes += [{"change": "removed", "text": text} for text in removed]
    kept = [text for text in before if text in new_texts]
    order = SequenceMatcher(None, kept, list(new_texts), autojunk=False)
    for kind, _, _, start, end in order.get_opcodes():
        if kind != "equal":
            changes += [{"change": "reordered", "text": text} for text in list(new_texts.values())[start:end]]
    return changes
