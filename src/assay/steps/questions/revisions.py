"""Writing a benchmark's questions. A wording waits until somebody decides on it."""

from collections.abc import Sequence
from itertools import count

from msgspec import UNSET
from msgspec.structs import asdict, replace

from assay.data.parts import with_uniform_facets
from assay.data.snapshot import Snapshot
from assay.data.store.questions import Revision, add_revision, revisions
from assay.data.store.tables import setting
from assay.errors import AssayError, Conflict
from assay.records import Erratum, Topic
from assay.steps.benchmark.audit import faults

LONGEST = 5000  # characters


def pending(snapshot: Snapshot) -> dict[str, Revision]:
    return {topic: steps[-1] for topic, steps in revisions(snapshot.db).items() if steps[-1].is_waiting}


def displaced(snapshot: Snapshot, wording: Revision) -> Topic | None:
    """Another question, if an import has brought one under the wording's id since it was written."""
    held, own = snapshot.published.get(wording.topic.id), wording.topic
    if held is None or (held.question, held.references) == (own.question, own.references):
        return None
    if wording.held is UNSET:
        return held if held.origin != own.origin else None
    return None if wording.held and wording.held.question == held.question else held


def up_to_date(snapshot: Snapshot, wording: Revision) -> Topic:
    """With what an import has changed since in the parts that its writer left alone."""
    own, then, now = wording.topic, wording.held, snapshot.published.get(wording.topic.id)
    if not (then and now) or displaced(snapshot, wording):
        return own
    changed = {name: value for name, value in asdict(own).items() if value != getattr(then, name)}
    return replace(now, **changed)


def overriding_errata(snapshot: Snapshot, topic: Topic) -> list[Erratum]:
    """Those by which it is graded against another key than its own."""
    return [fix for fix in snapshot.errata[1] if fix.topic == topic.id and fix.references != topic.references]


def wordings(snapshot: Snapshot) -> dict[str, Topic]:
    """The benchmark as it would be if all that is waiting were approved."""
    waiting = pending(snapshot)
    others = (held for wording in waiting.values() if (held := displaced(snapshot, wording)))
    renamed = (replace(held, id=f"{held.id} (imported)") for held in others)
    revised = {id: up_to_date(snapshot, wording) for id, wording in waiting.items()}
    return snapshot.published | revised | {topic.id: topic for topic in renamed}


def free_id(snapshot: Snapshot) -> str:
    """One that nothing names, so that no old answer, nugget or label passes to a new question."""
    steps = revisions(snapshot.db)
    taken = {*snapshot.topic_ids, *snapshot.hidden_topics, *snapshot.nuggets, *steps}
    return next(str(n) for n in count(len({*snapshot.published, *steps}) + 1) if str(n) not in taken)


def warnings_for(snapshot: Snapshot, draft: Topic) -> list[str]:
    draft = replace(draft, id=draft.id or "(new)")
    found = faults([*(t for t in wordings(snapshot).values() if t.id != draft.id), draft], {}, only=draft.id)
    return [f"{fault.kind.capitalize()}: {fault.detail}" for fault in found]


def needs_key(snapshot: Snapshot, topic: str) -> bool:
    """Only an answerable question that the benchmark already holds without a key may stay without one."""
    held = snapshot.published.get(topic)
    return held is None or bool(held.references) or held.answerable is False


def write(snapshot: Snapshot, by: str, topic: Topic, based_on: int, *, by_model: bool = False) -> str:
    """A new question if it has no id, else a revision. Returns its id."""
    topics, steps = wordings(snapshot), revisions(snapshot.db).get(topic.id, [])
    [topic] = with_uniform_facets([_tidied(topic)], topics.values(), snapshot.targets)
    if not topic.references and topic.answerable is not False and needs_key(snapshot, topic.id):
        raise AssayError("Write at least one key, or mark the question as one that cannot be answered.")
    if topic.id and topic.id not in topics and not (steps and len(steps) == based_on):
        raise Conflict("Meanwhile this question was rejected or removed, so nothing was saved.")
    same = (t for t in topics.values() if _wording_of(t) == _wording_of(topic))
    if twin := next((t for t in same if topic.id in ("", t.id)), None):
        return twin.id  # sent twice, or unchanged
    if topic.id:
        check_version(steps, based_on)
        held = topics.get(topic.id) or steps[-1].topic
        answerable = topic.answerable if False in (held.answerable, topic.answerable) else held.answerable
        topic = replace(
            held,
            question=topic.question,
            references=topic.references,
            facets=topic.facets,
            answerable=answerable,
        )
    else:
        domain = next((t.domain for t in topics.values() if t.domain), setting(snapshot.db, "domain", ""))
        origin, sources = (topic.origin, topic.sources) if by_model else (f"written by {by}", ())
        written = topic.question, topic.references, topic.facets
        topic = Topic(free_id(snapshot), *written, domain, origin, topic.answerable, sources)
    is_displaced = bool(steps and steps[-1].is_waiting and displaced(snapshot, steps[-1]))
    revised = None if is_displaced else snapshot.published.get(topic.id)
    add_revision(snapshot.db, Revision(topic, "drafted" if by_model else "written", by, held=revised))
    return topic.id


def check_version(steps: Sequence[Revision], based_on: int) -> None:
    if len(steps) != based_on:
        last = next((f"{step.step} by {step.by}" for step in reversed(steps) if not step.again), "changed")
        raise Conflict(f"Meanwhile this question was {last}, so nothing was saved.")


def _wording_of(topic: Topic) -> tuple[object, ...]:
    return topic.question, topic.references, topic.facets, topic.answerable is False


def _tidied(topic: Topic) -> Topic:
    question, keys = topic.question.strip(), tuple(filter(None, map(str.strip, topic.references)))
    facets = {
        name.strip(): value.strip() for name, value in topic.facets.items() if name.strip() and value.strip()
    }
    if topic.answerable is False and keys:
        raise AssayError(
            "A question that cannot be answered has no key. Clear the key, or mark it answerable."
        )
    if not question or max(map(len, (question, *keys, *facets, *facets.values()))) > LONGEST:
        raise AssayError(
            f"Write a question. It and each key and facet may have up to {LONGEST:,} characters."
        )
    return replace(topic, question=question, references=keys, facets=facets)
