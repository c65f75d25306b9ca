"""Storing imported labels: each once, under the right name, and for the text that it was given for."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from msgspec.structs import replace

from assay.data.formats.track.trec import TOP_GRADE
from assay.data.imports.labelled_splits import is_same_but_for_markers
from assay.data.snapshot import IMPORTED, PEOPLE, Snapshot
from assay.data.store import labels
from assay.data.store.tables import add_pairs
from assay.data.units import unit_of
from assay.errors import AssayError, Place
from assay.progress import log
from assay.records import SKIPPED, Failure, ImportedLabel, ItemId, JudgeVersion, Label, StoredLabel
from assay.rubrics import Rubric, digest_matches
from assay.wording import counted, some

Outcome = tuple[ItemId, str, Label | Failure]  # with the digest of its text


def store_labels(
    snapshot: Snapshot, given: Collection[tuple[Place, ImportedLabel]], who: JudgeVersion, post_edited: bool
) -> int:
    """Returns how many were new."""
    groups: dict[tuple[str, str, str], list[ImportedLabel]] = defaultdict(list)
    places: dict[str, dict[ItemId, Place]] = defaultdict(dict)
    for place, label in given:
        groups[label.rubric, label.model, label.assessor].append(label)
        places[label.rubric][label.key] = place
    count = 0
    for (name, model, assessor), listed in groups.items():
        source = replace(who, rubric=name, name=assessor or who.name)
        rubric, is_edited = snapshot.rubric(name), post_edited
        if model not in ("", PEOPLE):
            source = _model_of_file(snapshot, rubric, model)
        elif not (who.is_model or post_edited) and any(label.by not in ("", who.name) for label in listed):
            listed, is_edited = _corrections(snapshot, rubric, listed, who.name), True
        if unit_of(rubric).scored_by == "rating":  # a battle that was judged elsewhere becomes the study's
            add_pairs(snapshot.db, ((label.key.topic, label.key.run, label.key.part) for label in listed))
            snapshot = Snapshot(snapshot.db)
        count += _store(snapshot, rubric, listed, source, is_edited, places[name])
    return count


def _model_of_file(snapshot: Snapshot, rubric: Rubric, model: str) -> JudgeVersion:
    """A file must not take the place of a judge that ran here."""
    if snapshot.label_set(rubric, model).was_judged_here:
        raise AssayError(
            f"The file says that its labels are by {model}, a judge that has run in this study. "
            "Say whose they are with --by NAME, and --model for a model."
        )
    log.info(
        f"The {rubric.name} labels count as those of the model {model}. If they are a person's, give --by NAME."
    )
    return JudgeVersion(model, rubric.name, True, IMPORTED)


def _corrections(
    snapshot: Snapshot, rubric: Rubric, listed: list[ImportedLabel], name: str
) -> list[ImportedLabel]:
    """Of an export that a person has gone over. What they left as it was may never have been read.

    Where they have labelled the item before, the row counts even so, since it takes back their correction.
    """
    others = {label.by for label in listed} - {"", name}
    if unknown := sorted(others - set(snapshot.names(rubric))):
        raise AssayError(
            f"The column `by` says that these labels are by {some(unknown)}. Add each one's with --by NAME, and "
            "--model for a model; or, if they are now someone else's, remove that column."
        )
    held = {other: snapshot.label_set(rubric, other).values for other in others}
    own = snapshot.label_set(rubric, name).given.keys() - snapshot.items(rubric).empty
    changed = [
        label
        for label in listed
        if label.key in own
        or not (
            isinstance(label.outcome, Label) and held.get(label.by, {}).get(label.key) == label.outcome.value
        )
    ]
    log.warning(
        f"Passed over: {counted(len(listed) - len(changed), rubric.name + ' label')} that {some(sorted(others))} "
        f"gave. The {len(changed):,} that differ count as post-edited. If all were checked, give --post-edited."
    )
    return changed


def _store(
    snapshot: Snapshot,
    rubric: Rubric,
    listed: list[ImportedLabel],
    source: JudgeVersion,
    post_edited: bool,
    places: Mapping[ItemId, Place],
) -> int:
    db = snapshot.db
    names = {} if (id := labels.find_source(db, source)) is None else {id: source.name}
    own = [old for old in labels.labels_from(db, names) if not old.is_ruling]
    held = {(old.key, old.digest): (old.label, old.post_edited) for old in own}
    failed = set(labels.failures_from(db, names))
    if unit_of(rubric).answer_fields:
        bound = list(_for_present_answers(snapshot, rubric, listed))
        unquoted = [
            new
            for old, new in zip(listed, bound, strict=True)
            if old.fields.get("answer") is None and new is not old
        ]
        _refuse_outdated_files(rubric, unquoted, own, places)
        listed = bound
    rows = (
        (label.key, label.digest or rubric.digest_without_optional(label.fields), label.outcome)
        for label in listed
    )
    new = [row for row in rows if held.get(row[:2]) != (row[2], post_edited) and row not in failed]
    if new:
        labels.add_outcomes(db, labels.use_source(db, source), new, post_edited=post_edited)
        _warn_of_strays(snapshot, rubric, new)
        _warn_of_scale(snapshot, rubric, new)
        _warn_of_failures(rubric, new)
    if source.name == PEOPLE and (changed := sum(row[:2] in held for row in new)):
        log.warning(
            f"Replaced {counted(changed, rubric.name + ' label')} that came with no name. If these are "
            "another assessor's, add each one's file with --by NAME, and the median will count."
        )
    return sum(not isinstance(outcome, Failure) for *_, outcome in new)


def _for_present_answers(
    snapshot: Snapshot, rubric: Rubric, listed: list[ImportedLabel]
) -> Iterator[ImportedLabel]:
    """A row that gives no answer is for the one that the study has now."""
    unit = unit_of(rubric)
    for label in listed:
        given = label.fields.get("answer")
        answers = [snapshot.answers.get((run, label.key.topic)) for run in unit.runs_of(label.key)]
        texts = [answer.text for answer in answers if answer]
        is_there = len(texts) == len(unit.answer_fields)
        is_for_it = is_there and (
            given is None
            or is_same_but_for_markers(given, texts[0])
            or any(given.split() == answer.as_written.split() for answer in answers[:1] if answer)
        )
        if label.digest or not is_for_it:
            yield label
        else:
            yield replace(label, fields={**label.fields, **dict(zip(unit.answer_fields, texts, strict=True))})


def _refuse_outdated_files(
    rubric: Rubric,
    unquoted: list[ImportedLabel],
    held: Collection[StoredLabel],
    places: Mapping[ItemId, Place],
) -> None:
    """Refuse a file that only repeats its old labels for the answers that have changed since it was added.

    If it gives any of those answers a new label, they have been read again, and the whole file is taken.
    """
    earlier: dict[ItemId, list[tuple[str, int]]] = defaultdict(list)
    for old in held:
        earlier[old.key].append((old.digest, old.label.value))
    repeated: dict[str, list[ItemId]] = defaultdict(list)
    read_again = set()
    for label in unquoted:
        if not isinstance(label.outcome, Label):
            continue
        now = rubric.digest_without_optional(label.fields)
        for_present = [
            value
            for digest, value in earlier[label.key]
            if digest_matches(now, digest) or digest_matches(digest, now)
        ]
        values = [value for _, value in earlier[label.key]]
        if label.outcome.value in values and label.outcome.value not in for_present:
            repeated[places[label.key].file].append(label.key)
        elif values and not for_present:
            read_again.add(places[label.key].file)
    for file, keys in repeated.items():
        if file not in read_again:
            raise places[keys[0]].error(
                f"{counted(len(keys), 'answer')} changed since these {rubric.name} labels were added, and the file "
                "gives them the same labels, so it may be the old one. Leave it out; or, if the labels are for the "
                "new answers, give those in a column `answer`, or add the file under another name with --by."
            )


def _warn_of_scale(snapshot: Snapshot, rubric: Rubric, rows: list[Outcome]) -> None:
    top = max((outcome.value for *_, outcome in rows if isinstance(outcome, Label)), default=0)
    if rubric == snapshot.relevance and top > rubric.values[-1]:
        remedy = f" If they are on the scale of TREC RAG 2025, add them with --relevance-scale {top}."
        log.warning(
            f"These grades go up to {top}, and the study's judges give up to {rubric.values[-1]}. Retrieval measures "
            f"use them as they are.{remedy if top == TOP_GRADE else ''}"
        )


def _warn_of_failures(rubric: Rubric, rows: list[Outcome]) -> None:
    if count := sum(isinstance(outcome, Failure) and outcome != SKIPPED for *_, outcome in rows):
        log.warning(
            f"Left unlabelled, as the file says that judging failed: {counted(count, rubric.name + ' item')}."
        )


def _warn_of_strays(snapshot: Snapshot, rubric: Rubric, rows: list[Outcome]) -> None:
    items, beyond = snapshot.items(rubric), snapshot.items_beyond(rubric, {key for key, *_ in rows})
    strays = [key for key, digest, _ in rows if not (items.has(key, digest) or beyond.has(key, digest))]
    if strays:
        runs_of = unit_of(rubric).runs_of
        where = some(dict.fromkeys(f"{' against '.join(runs_of(key))} on {key.topic}" for key in strays), 3)
        log.warning(
            f"{counted(len(strays), rubric.name + ' label')} {'is' if len(strays) == 1 else 'are'} for answers or "
            f"nuggets that the study lacks, or holds in other words ({where}). Such labels are kept, and count once "
            "that text is added."
        )
