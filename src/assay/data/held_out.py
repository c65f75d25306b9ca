"""Held-out questions are kept out of a team's sight, so that nobody can tune a system on them."""

from contextlib import suppress

from assay.data.texts import StudyTexts
from assay.errors import AssayError
from assay.records import digest_of, normalized_facet
from assay.wording import counted


def checked_hold_out(given: float | str) -> float | str:
    """Check a hold-out rule. Return a share of the questions as a number, and `FACET=VALUE` unchanged."""
    if isinstance(given, str) and all(part.strip() for part in given.partition("=")):
        return given
    with suppress(ValueError):
        if 0 <= float(given) < 1:
            return float(given)
    raise AssayError(f"{given!r} cannot be held out. Give a share under 1, such as 0.3, or FACET=VALUE.")


def held_out_topics(study: StudyTexts) -> set[str]:
    """Choose the held-out topics. The turns of a conversation and the copies of a question are held out together.

    A share is sampled by a hash of each id, so that adding questions does not move any other question in or out.
    """
    rule = study.hold_out
    if not rule:
        return set()
    groups = {id: study.clusters.conversations.get(id, id) for id in study.topic_ids}
    if isinstance(rule, str):
        wanted = [normalized_facet(part.strip()) for part in rule.split("=", 1)]
        facets = ((id, facet) for id, topic in study.published.items() for facet in topic.facets.items())
        chosen = {groups[id] for id, facet in facets if list(map(normalized_facet, facet)) == wanted}
    else:
        threshold = rule * 16**16  # a digest has 16 hexadecimal digits
        chosen = {group for group in groups.values() if int(digest_of(f"held out {group}"), 16) < threshold}
    return {id for id, group in groups.items() if group in chosen}


def describe_held_out(study: StudyTexts) -> str:
    """Say how many questions are held out. Refuse a facet's value that no question has, as all would then be shown."""
    count = len(held_out_topics(study))
    if isinstance(study.hold_out, str) and not count:
        raise AssayError(
            f"No question has {study.hold_out}, so none would be held out. Check the facet and its value."
        )
    return f"Held out: {count:,} of {counted(len(study.topic_ids), 'question')}."
