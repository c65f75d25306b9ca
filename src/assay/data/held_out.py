"""The questions that a team keeps out of sight, so that nobody can tune a system on them."""

from assay.data.texts import StudyTexts
from assay.errors import AssayError
from assay.records import digest_of, normalized_facet
from assay.wording import counted


def checked_hold_out(given: float | str) -> float | str:
    """Return a share of the questions as a number, and `FACET=VALUE` as it is."""
    if isinstance(given, str) and all(part.strip() for part in given.partition("=")):
        return given
    try:
        if 0 <= float(given) < 1:
            return float(given)
    except ValueError:
        pass
    raise AssayError(f"{given!r} cannot be held out. Give a share under 1, such as 0.3, or FACET=VALUE.")


def held_out_topics(snapshot: StudyTexts) -> set[str]:
    """Return the held-out topics of the whole study.

    A share is drawn by a hash of each id, so that adding questions moves no other. The turns of a conversation and
    the copies of a question are held out together.
    """
    whole, rule = snapshot, snapshot.hold_out
    if not rule:
        return set()
    groups = {id: whole.clusters.conversations.get(id, id) for id in whole.topic_ids}
    if isinstance(rule, str):
        wanted = [normalized_facet(part.strip()) for part in rule.split("=", 1)]
        drawn = {
            groups[id]
            for id, topic in whole.published.items()
            if any(list(map(normalized_facet, facet)) == wanted for facet in topic.facets.items())
        }
    else:
        drawn = {
            group for group in groups.values() if int(digest_of(f"held out {group}"), 16) < rule * 16**16
        }
    return {id for id, group in groups.items() if group in drawn}


def check_held_out(snapshot: StudyTexts) -> str:
    """Say how many questions are held out. Refuse a facet's value that no question has, as all would then be shown."""
    count, total = len(held_out_topics(snapshot)), len(snapshot.topic_ids)
    if isinstance(snapshot.hold_out, str) and not count:
        raise AssayError(
            f"No question has {snapshot.hold_out}, so none would be held out. Check the facet and its value."
        )
    return f"Held out: {count:,} of {counted(total, 'question')}."
