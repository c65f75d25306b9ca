"""Store imported nugget lists and weighted rubrics, including those that files of labels only quote."""

from assay.data.imports.pending import PendingImport
from assay.data.store import nuggets
from assay.data.store.database import Database
from assay.data.store.labels import use_source
from assay.progress import log
from assay.records import CriterionList, Nugget, NuggetList, digest_of
from assay.wording import argument, call, some


def store_nuggets(db: Database, pending: PendingImport) -> int:
    """Store the nugget lists that are new, and return their number."""
    given, implied = pending.records[NuggetList], pending.implied[NuggetList]
    history, new = nuggets.nugget_history(db) if given or implied else {}, []
    for topic, listed in (implied | given).items():
        versions = history.get(topic, [])
        if topic in given:
            is_new = not _repeats_last_import(listed, versions)
        else:
            is_new = all(version.is_replaceable and _texts(version) != _texts(listed) for version in versions)
        new += [listed] if is_new else []
    source = use_source(db, pending.options.source(nuggets.RUBRIC)) if new else 0
    for listed in new:
        nuggets.add_version(db, listed.topic, listed.nuggets, source=source, origin="file")
    return len(new)


def _repeats_last_import(listed: NuggetList, versions: list[NuggetList]) -> bool:
    """Compare a list with the last imported version, so that adding a file again does not undo later edits."""
    last = next((version for version in reversed(versions) if version.origin == "file"), None)
    if last is None:
        return False
    as_in_format_1 = tuple(Nugget(nugget.text, nugget.vital, nugget.passages) for nugget in listed.nuggets)
    return last.nuggets == listed.nuggets or (last is not versions[-1] and last.nuggets == as_in_format_1)


def _texts(listed: NuggetList) -> list[tuple[str, bool]]:
    return [(nugget.text, nugget.vital) for nugget in listed.nuggets]


def store_criteria(db: Database, pending: PendingImport) -> int:
    """Store the weighted rubrics that are new, and return their number."""
    given, implied = pending.records[CriterionList], pending.implied[CriterionList]
    stored = nuggets.newest_criteria(db)
    current = implied | stored | given
    new = [listed for topic, listed in current.items() if listed != stored.get(topic)]
    source = use_source(db, pending.options.source(nuggets.CRITERIA_RUBRIC)) if new else 0
    for listed in new:
        nuggets.add_version(db, listed.topic, listed, source=source, origin="file")
    if replaced := [topic for topic in given if topic in stored and _lacks_any(given[topic], stored[topic])]:
        log.warning(
            f"Replaced the weighted rubric of {some(replaced)}. A file must hold all of a topic's criteria. "
            f"{call('undo')} takes this back."
        )
    if differing := [topic for topic in implied if _lacks_any(current[topic], implied[topic])]:
        log.warning(
            f"The verdicts on {some(differing)} have other criteria or weights than the study, and the study's are "
            f"used. To use the file's, add them without verdicts under {argument('nuggets')}."
        )
    return len(new)


def _lacks_any(listed: CriterionList, wanted: CriterionList) -> bool:
    has, needs = ({(digest_of(c.text), c.weight) for c in one.criteria} for one in (listed, wanted))
    return not needs <= has
