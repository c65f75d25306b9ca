"""People's labelled items, with their notes, as examples for a chat judge."""

from itertools import chain, zip_longest
from typing import Any

from assay.data.snapshot import PEOPLE, Snapshot
from assay.data.store.labels import settings_history
from assay.judges.chat import ChatJudge
from assay.progress import log
from assay.records import ItemId
from assay.rubrics import Rubric

Example = dict[str, Any]  # an item's `digest` and `fields`, and people's `label` and `note`


def load_examples(snapshot: Snapshot, rubric: Rubric, judge: ChatJudge) -> None:
    """Other examples would have every item paid for again, so those chosen stay until people change their labels."""
    if not (count := judge.client.settings.examples) or rubric.name in judge.examples:
        return
    items, people = snapshot.items(rubric), snapshot.label_set(rubric, PEOPLE)
    keys = [key for key in items.judgeable() if people.values.get(key) in rubric.values]
    given = {(items.digests[key], people.values[key]) for key in keys}
    digests = items.judgeable_digests()
    earlier = (
        s["examples"]
        for s in settings_history(snapshot.db, judge.name, rubric.name)
        if s.get("examples_asked") == count
    )
    examples: list[Example] = next(earlier, [])
    if not examples or any(
        e["digest"] in digests and (e["digest"], e["label"]) not in given for e in examples
    ):
        examples = _chosen(snapshot, rubric, [key for key in keys if key not in people.disputed], count)
    if digests and not examples:
        log.warning(f"{rubric.name}: no person has labelled an item, so {judge.name} gets no examples.")
    judge.examples[rubric.name] = examples


def _chosen(snapshot: Snapshot, rubric: Rubric, keys: list[ItemId], count: int) -> list[Example]:
    """Of each label in turn: first those with a note, then those that a model got wrong, then the shortest."""
    items, people = snapshot.items(rubric), snapshot.label_set(rubric, PEOPLE)
    model = snapshot.model_label_set(rubric).values

    def rank(key: ItemId) -> tuple[bool, bool, int, str]:
        is_missed = model.get(key, people.values[key]) != people.values[key]
        return (
            not people.labels[key].label.reason,
            not is_missed,
            len(str(items[key].fields)),
            items.digests[key],
        )

    distinct: dict[str, ItemId] = {}
    for key in sorted(keys, key=rank):
        distinct.setdefault(items.digests[key], key)
    by_label = ([key for key in distinct.values() if people.values[key] == value] for value in rubric.values)
    in_turn = [key for key in chain.from_iterable(zip_longest(*by_label)) if key]
    return [
        {
            "digest": items.digests[key],
            "fields": items[key].fields,
            "label": people.values[key],
            "note": people.labels[key].label.reason,
        }
        for key in in_turn[:count]
    ]
