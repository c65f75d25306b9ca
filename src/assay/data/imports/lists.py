"""Storing imported nugget lists and weighted rubrics: those that were given, and those that labels imply."""

from msgspec.structs import replace

from assay.data.imports import notices
from assay.data.store import criteria, labels, nuggets
from assay.data.store.database import Database
from assay.records import CriterionList, JudgeVersion, Nugget, NuggetList


def store_nuggets(
    db: Database, given: dict[str, NuggetList], implied: dict[str, NuggetList], who: JudgeVersion
) -> int:
    """Returns how many of the lists were new."""
    history, count, who = nuggets.nugget_history(db), 0, replace(who, rubric=nuggets.RUBRIC)
    for topic, listed in (implied | given).items():
        versions = history.get(topic, [])
        from_files = [version for version in versions if version.origin == "file"]
        if topic in given:
            # Held against the last import, so that repeating a command does not undo edits made since.
            is_edited = bool(from_files) and from_files[-1] is not versions[-1]
            same = (listed.nuggets, _as_in_format_1(listed)) if is_edited else (listed.nuggets,)
            is_new = not from_files or from_files[-1].nuggets not in same
        else:
            is_new = all(v.is_replaceable and _texts(v) != _texts(listed) for v in versions)
        if is_new:
            nuggets.add_version(db, topic, listed.nuggets, source=labels.use_source(db, who), origin="file")
            count += 1
    return count


def store_criteria(
    db: Database, given: dict[str, CriterionList], implied: dict[str, CriterionList], who: JudgeVersion
) -> int:
    """Returns how many of the rubrics were new."""
    held, who = criteria.newest_criteria(db), replace(who, rubric=criteria.RUBRIC)
    new = [listed for topic, listed in (implied | held | given).items() if listed != held.get(topic)]
    for listed in new:
        criteria.add_criteria(db, listed, labels.use_source(db, who))
    notices.on_criteria(held, given, implied)
    return len(new)


def _as_in_format_1(listed: NuggetList) -> tuple[Nugget, ...]:
    return tuple(Nugget(nugget.text, nugget.vital, nugget.passages) for nugget in listed.nuggets)


def _texts(listed: NuggetList) -> list[tuple[str, bool]]:
    return [(nugget.text, nugget.vital) for nugget in listed.nuggets]
