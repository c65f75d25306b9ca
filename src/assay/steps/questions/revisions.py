"""Write and revise a benchmark's questions. A new wording waits until another person decides on it."""

from collections.abc import Sequence
from itertools import count
from typing import Any

from msgspec import UNSET
from msgspec.structs import asdict, replace

from assay.data.formats.benchmark import checked_targets
from assay.data.parts import with_uniform_facets
from assay.data.snapshot import Snapshot
from assay.data.store.questions import Revision, add_revision, revisions
from assay.data.store.tables import set_setting, setting
from assay.errors import AssayError, Conflict
from assay.records import Erratum, Topic

MAX_TEXT_CHARACTERS = 5000

History = Sequence[Revision]
"""A history lists a question's wordings and the decisions on them, oldest first. Versions count from 1."""


def history_of(snapshot: Snapshot, topic: str) -> History:
    return revisions(snapshot.db, topic).get(topic, [])


def waiting_histories(snapshot: Snapshot) -> dict[str, History]:
    return {id: history for id, history in revisions(snapshot.db).items() if history[-1].is_waiting}


def imported_with_same_id(snapshot: Snapshot, wording: Revision) -> Topic | None:
    """Return the different question that an import has added under this wording's id since it was written, if any."""
    published, own = snapshot.published.get(wording.topic.id), wording.topic
    if published is None or (published.question, published.references) == (own.question, own.references):
        return None
    if wording.held is UNSET:  # studies of format 1 did not record what was revised
        return published if published.origin != own.origin else None
    return None if wording.held and wording.held.question == published.question else published


def merged_with_imports(snapshot: Snapshot, wording: Revision) -> Topic:
    """Return a wording's topic, with whatever an import has since changed in the fields that its writer left alone."""
    own, then, now = wording.topic, wording.held, snapshot.published.get(wording.topic.id)
    if not (then and now) or imported_with_same_id(snapshot, wording):
        return own
    edits = {name: value for name, value in asdict(own).items() if value != getattr(then, name)}
    return replace(now, **edits)


def topics_if_approved(snapshot: Snapshot) -> dict[str, Topic]:
    """Return the benchmark as it would be if every waiting wording were approved."""
    topics = dict(snapshot.published)
    for id, history in waiting_histories(snapshot).items():
        topics[id] = merged_with_imports(snapshot, history[-1])
        if imported := imported_with_same_id(snapshot, history[-1]):
            topics[f"{id} (imported)"] = replace(imported, id=f"{id} (imported)")
    return topics


def overriding_errata(snapshot: Snapshot, topic: Topic) -> list[Erratum]:
    return [fix for fix in snapshot.errata[1] if fix.topic == topic.id and fix.references != topic.references]


def unused_id(snapshot: Snapshot) -> str:
    """Return an id that was never used, so that a new question inherits no old answer, nugget or label."""
    written = revisions(snapshot.db)
    taken = {*snapshot.topic_ids, *snapshot.hidden_topics, *snapshot.nuggets, *written}
    return next(str(n) for n in count(len({*snapshot.published, *written}) + 1) if str(n) not in taken)


def needs_reference(snapshot: Snapshot, topic: str) -> bool:
    """Return False only for an answerable question that the benchmark already has without a reference answer."""
    published = snapshot.published.get(topic)
    return published is None or bool(published.references) or published.answerable is False


def check_version(history: History, version: int) -> None:
    if len(history) != version:
        last = next((f"{step.step} by {step.by}" for step in reversed(history) if not step.again), "changed")
        raise Conflict(f"Meanwhile this question was {last}, so nothing was saved.")


def set_targets(snapshot: Snapshot, targets: dict[str, Any]) -> None:
    set_setting(snapshot.db, "targets", checked_targets(targets))


def write_question(snapshot: Snapshot, assessor: str, topic: Topic, version: int = 0) -> str:
    """Store a new question if the topic has no id, or else a revision of the given version. Return the id."""
    topic = replace(topic, origin=f"written by {assessor}", sources=())
    return save_wording(snapshot, Revision(topic, "written", assessor), version)


def save_wording(snapshot: Snapshot, wording: Revision, version: int = 0) -> str:
    topics, history = topics_if_approved(snapshot), history_of(snapshot, wording.topic.id)
    [new] = with_uniform_facets([_cleaned(wording.topic)], topics.values(), snapshot.targets)
    if not new.references and new.answerable is not False and needs_reference(snapshot, new.id):
        raise AssayError("Write at least one reference answer, or mark the question as unanswerable.")
    if new.id and new.id not in topics and not (history and len(history) == version):
        raise Conflict("Meanwhile this question was rejected or removed, so nothing was saved.")
    for other in topics.values():
        if new.id in ("", other.id) and _editable_fields(other) == _editable_fields(new):
            return other.id  # nothing has changed, or the request was sent twice
    if new.id:
        check_version(history, version)
        old = topics.get(new.id) or history[-1].topic
        answerable = new.answerable if False in (old.answerable, new.answerable) else old.answerable
    else:
        domain = next((t.domain for t in topics.values() if t.domain), setting(snapshot.db, "domain", ""))
        old = Topic(unused_id(snapshot), "", domain=domain, origin=new.origin, sources=new.sources)
        answerable = new.answerable
    edits = {name: getattr(new, name) for name in ("question", "references", "facets")}
    new = replace(old, answerable=answerable, **edits)
    is_id_taken = history and history[-1].is_waiting and imported_with_same_id(snapshot, history[-1])
    revised = None if is_id_taken else snapshot.published.get(new.id)
    add_revision(snapshot.db, replace(wording, topic=new, held=revised))
    return new.id


def _editable_fields(topic: Topic) -> tuple[object, ...]:
    return topic.question, topic.references, topic.facets, topic.answerable is False


def _cleaned(topic: Topic) -> Topic:
    question, references = topic.question.strip(), tuple(filter(None, map(str.strip, topic.references)))
    stripped = ((name.strip(), value.strip()) for name, value in topic.facets.items())
    facets = {name: value for name, value in stripped if name and value}
    if topic.answerable is False and references:
        raise AssayError("An unanswerable question has no reference answer. Clear it, or mark it answerable.")
    texts = question, *references, *facets, *facets.values()
    if not question or max(map(len, texts)) > MAX_TEXT_CHARACTERS:
        raise AssayError(f"Write a question, and keep each field to {MAX_TEXT_CHARACTERS:,} characters.")
    return replace(topic, question=question, references=references, facets=facets)
