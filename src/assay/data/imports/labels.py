"""Store imported labels, each once, under its judge's name, and bound to the text that it was given for."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from msgspec.structs import replace

from assay.data.formats.track.trec import TOP_GRADE
from assay.data.imports.labelled_splits import is_same_but_for_markers
from assay.data.imports.pending import PendingImport
from assay.data.snapshot import IMPORTED, PEOPLE, Snapshot
from assay.data.store import labels
from assay.data.store.database import Database
from assay.data.store.tables import add_pairs
from assay.data.units import unit_of
from assay.errors import AssayError, Place
from assay.progress import log
from assay.records import SKIPPED, Failure, ImportedLabel, ItemId, JudgeVersion, Label, StoredLabel
from assay.rubrics import Rubric, digest_matches
from assay.wording import argument, counted, some


def store_labels(db: Database, pending: PendingImport) -> int:
    """Store an import's labels, and return how many were new."""
    groups: dict[tuple[str, str, str], list[ImportedLabel]] = defaultdict(list)
    places: dict[str, dict[ItemId, Place]] = defaultdict(dict)
    for ids, label in pending.records[ImportedLabel].items():
        groups[label.rubric, label.model, label.assessor].append(label)
        places[label.rubric][label.key] = pending.places[ImportedLabel][ids]
    snapshot, count = Snapshot(db), 0
    for (name, model, assessor), listed in groups.items():
        rubric, post_edited = snapshot.rubric(name), pending.options.post_edited
        user = pending.options.source(name)
        source = replace(user, name=assessor or user.name)
        if model not in ("", PEOPLE):
            source = _model_named_in_file(snapshot, rubric, model)
        elif not (user.is_model or post_edited) and any(label.by not in ("", user.name) for label in listed):
            listed, post_edited = _corrections(snapshot, rubric, listed, user.name), True
        if unit_of(rubric).scored_by == "rating":  # a pair that was judged elsewhere becomes an item here
            add_pairs(db, ((label.key.topic, label.key.run, label.key.part) for label in listed))
            snapshot = Snapshot(db)
        count += _store(snapshot, rubric, listed, source, post_edited, places[name])
    return count


def _model_named_in_file(snapshot: Snapshot, rubric: Rubric, model: str) -> JudgeVersion:
    """Return the source for labels that a file credits to a model. It must not displace a judge that ran here."""
    by = argument("by", "NAME")
    if snapshot.label_set(rubric, model).was_judged_here:
        raise AssayError(
            f"The file says that its labels are by {model}, a judge that has run in this study. "
            f"Say whose they are with {by}, and add {argument('model', True)} for a model."
        )
    log.info(
        f"The {rubric.name} labels count as those of the model {model}. If they are a person's, give {by}."
    )
    return JudgeVersion(model, rubric.name, True, IMPORTED)


def _corrections(
    snapshot: Snapshot, rubric: Rubric, listed: list[ImportedLabel], name: str
) -> list[ImportedLabel]:
    """Return the labels that a person changed in an export of someone else's. Unchanged rows may be unread.

    An unchanged row does count where the person has labelled the item before, as it takes back their correction.
    """
    others = {label.by for label in listed} - {"", name}
    if unknown := sorted(others - set(snapshot.names(rubric))):
        raise AssayError(
            f"The column `by` says that these labels are by {some(unknown)}. Add each judge's labels with "
            f"{argument('by', 'NAME')}, and {argument('model', True)} for a model; or, if they are now someone "
            "else's, remove that column."
        )
    exported = {other: snapshot.label_set(rubric, other).values for other in others}
    own = snapshot.label_set(rubric, name).given.keys() - snapshot.items(rubric).empty

    def is_unchanged(label: ImportedLabel) -> bool:
        before = exported.get(label.by, {}).get(label.key)
        return isinstance(label.outcome, Label) and label.outcome.value == before

    changed = [label for label in listed if label.key in own or not is_unchanged(label)]
    log.warning(
        f"Skipped {counted(len(listed) - len(changed), rubric.name + ' label')} that {some(sorted(others))} gave. "
        f"The {len(changed):,} that differ count as post-edited. If all were checked, give "
        f"{argument('post_edited', True)}."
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
    db, id = snapshot.db, labels.find_source(snapshot.db, source)
    ids = [] if id is None else [id]
    earlier = [old for old in labels.labels_from(db, ids) if not old.is_ruling]
    stored = {(old.key, old.digest): (old.label, old.post_edited) for old in earlier}
    failed = set(labels.failures_from(db, ids))
    new, unquoted = [], []
    for given in listed:
        label = _with_current_answers(snapshot, rubric, given)
        if label is not given and given.fields.get("answer") is None:
            unquoted.append(label)
        row = label.key, label.digest or rubric.digest_without_optional(label.fields), label.outcome
        if stored.get(row[:2]) != (label.outcome, post_edited) and row not in failed:
            new.append(row)
    _refuse_outdated_files(rubric, unquoted, earlier, places)
    if new:
        labels.add_outcomes(db, labels.use_source(db, source), new, post_edited=post_edited)
        _warn_of_unmatched(snapshot, rubric, [row[:2] for row in new])
        _warn_of_outcomes(snapshot, rubric, [outcome for *_, outcome in new])
    changed = sum(row[:2] in stored for row in new)
    if changed and source.name == PEOPLE:
        log.warning(
            f"Replaced {counted(changed, rubric.name + ' label')} that came with no name. If these are another "
            f"assessor's, add each assessor's file with {argument('by', 'NAME')}, and the median will count."
        )
    return sum(isinstance(outcome, Label) for *_, outcome in new)


def _with_current_answers(snapshot: Snapshot, rubric: Rubric, label: ImportedLabel) -> ImportedLabel:
    """Bind a label to the answers that the study has now, unless its row quotes a different answer."""
    unit, quoted = unit_of(rubric), label.fields.get("answer")
    if label.digest or not unit.answer_fields:
        return label
    cells = ((run, label.key.topic) for run in unit.runs_of(label.key))
    answers = [snapshot.answers[cell] for cell in cells if cell in snapshot.answers]
    if len(answers) != len(unit.answer_fields):
        return label
    texts = [answer.text for answer in answers]
    is_as_written = quoted is None or quoted.split() == answers[0].as_written.split()
    if not (is_as_written or is_same_but_for_markers(str(quoted), texts[0])):
        return label
    return replace(label, fields={**label.fields, **dict(zip(unit.answer_fields, texts, strict=True))})


def _refuse_outdated_files(
    rubric: Rubric,
    unquoted: list[ImportedLabel],
    stored: Collection[StoredLabel],
    places: Mapping[ItemId, Place],
) -> None:
    """Refuse a file that only repeats its old labels for the answers that have changed since it was first added.

    If it gives any changed answer a new label, someone has read them again, and the whole file is accepted.
    """
    earlier: dict[ItemId, list[tuple[str, int]]] = defaultdict(list)
    for old in stored if unquoted else ():
        earlier[old.key].append((old.digest, old.label.value))
    repeated: dict[str, list[ItemId]] = defaultdict(list)
    relabelled = set()
    for label in unquoted:
        if not (isinstance(label.outcome, Label) and label.key in earlier):
            continue
        now, history = rubric.digest_without_optional(label.fields), earlier[label.key]
        current = [value for old, value in history if digest_matches(now, old) or digest_matches(old, now)]
        if label.outcome.value not in current and any(value == label.outcome.value for _, value in history):
            repeated[places[label.key].file].append(label.key)
        elif not current:
            relabelled.add(places[label.key].file)
    for file, keys in repeated.items():
        if file not in relabelled:
            raise places[keys[0]].error(
                f"{counted(len(keys), 'answer')} changed since these {rubric.name} labels were added, and the file "
                "gives them the same labels, so it may be out of date. Leave it out. If the labels are for the new "
                f"answers, quote those in a column `answer`, or add the file under another name with {argument('by')}."
            )


def _warn_of_outcomes(snapshot: Snapshot, rubric: Rubric, outcomes: list[Label | Failure]) -> None:
    top = max((outcome.value for outcome in outcomes if isinstance(outcome, Label)), default=0)
    if rubric == snapshot.relevance and top > rubric.values[-1]:
        remedy = (
            f" If they are on the scale of TREC RAG 2025, add them with {argument('relevance_scale', top)}."
        )
        log.warning(
            f"These grades go up to {top}, and the study's judges give up to {rubric.values[-1]}. Retrieval measures "
            f"use them as they are.{remedy if top == TOP_GRADE else ''}"
        )
    if failed := sum(isinstance(outcome, Failure) and outcome != SKIPPED for outcome in outcomes):
        items = counted(failed, f"{rubric.name} item")
        log.warning(f"Left unlabelled, as the file says that judging failed: {items}.")


def _warn_of_unmatched(snapshot: Snapshot, rubric: Rubric, labelled: list[tuple[ItemId, str]]) -> None:
    items, extra = snapshot.items(rubric), snapshot.extra_items(rubric, {key for key, _ in labelled})
    unmatched = [key for key, digest in labelled if not (items.has(key, digest) or extra.has(key, digest))]
    if unmatched:
        runs_of = unit_of(rubric).runs_of
        where = dict.fromkeys(f"{' against '.join(runs_of(key))} on {key.topic}" for key in unmatched)
        log.warning(
            f"{counted(len(unmatched), rubric.name + ' label')} {'is' if len(unmatched) == 1 else 'are'} for answers "
            f"or nuggets that the study lacks, or holds in other words ({some(where, 3)}). Such labels are kept, and "
            "count once that text is added."
        )
