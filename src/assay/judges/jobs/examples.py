"""Choose few-shot examples for a chat judge from the items that people have labelled."""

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
    """Give a judge its examples. They stay until people relabel one, as new examples would mean judging all again."""
    count = judge.client.settings.examples
    if not count or rubric.name in judge.examples:
        return
    items, people = snapshot.items(rubric), snapshot.label_set(rubric, PEOPLE)
    keys = [key for key in items.judgeable() if people.values.get(key) in rubric.values]
    given = {(items.digests[key], people.values[key]) for key in keys}
    digests = items.judgeable_digests()
    history = settings_history(snapshot.db, judge.name, rubric.name)
    examples: list[Example] = next((s["examples"] for s in history if s.get("examples_asked") == count), [])
    is_relabelled = any(e["digest"] in digests and (e["digest"], e["label"]) not in given for e in examples)
    if is_relabelled or not examples:
        examples = _chosen(snapshot, rubric, [key for key in keys if key not in people.disputed], count)
    if digests and not examples:
        log.warning(f"{rubric.name}: no person has labelled an item, so {judge.name} gets no examples.")
    judge.examples[rubric.name] = examples


def _chosen(snapshot: Snapshot, rubric: Rubric, keys: list[ItemId], count: int) -> list[Example]:
    """Take examples of each label in turn, preferring items with a note, then a model's errors, then short items."""
    items, people = snapshot.items(rubric), snapshot.label_set(rubric, PEOPLE)
    model = snapshot.model_label_set(rubric).values

    def rank(key: ItemId) -> tuple[bool, bool, int, str]:
        is_missed = model.get(key, people.values[key]) != people.values[key]
        has_note = people.labels[key].label.reason
        return not has_note, not is_missed, len(str(items[key].fields)), items.digests[key]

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
