"""A report always hides API keys, and hides people's names on request."""

import re
import shlex
from collections.abc import Collection, Iterator
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec

from assay.data.snapshot import Snapshot
from assay.data.store.labels import remember_stored_keys
from assay.records import Passage
from assay.text.masking import Names
from assay.text.redaction import key_remover, map_strings
from assay.wording import naming_study

T = TypeVar("T")


class Mask:
    """A mask is applied last, to what the page and the terminal show, so no score or label can depend on it."""

    def __init__(self, snapshot: Snapshot, measures: Collection[str], *, hides_names: bool) -> None:
        remember_stored_keys(snapshot.db)
        self.without_keys = key_remover()
        self._study = snapshot.db.path or Path("STUDY")
        self._names: Names | None = None
        self._aliases: dict[str, str] = {}
        if hides_names:
            study = snapshot.whole
            passages = {name: study.passage(name) for name in _passage_ids(study)}
            facets = (text for t in study.published.values() for facet in t.facets.items() for text in facet)
            ids = dict.fromkeys([*study.topic_ids, *passages, *facets])
            kept = [*study.runs, *measures]
            self._names = Names({*ids, *_texts(study, [*filter(None, passages.values())])}, but=kept)
            self._aliases = _aliases(self._names, ids) | {name: name for name in kept}

    def __call__(self, data: T) -> T:
        """Return a text, or JSON data, as it may be shown. A suggested command gets the study's path."""
        with_study = map_strings(partial(naming_study, path=shlex.quote(str(self._study))), data)
        return cast(T, map_strings(self.without_keys, self.without_names(with_study)))

    def for_sharing(self) -> "Mask":
        """Return the mask for a file that others may read, which must not show the folders of an absolute path."""
        mask = copy(self)
        mask._study = Path(self._study.name) if self._study.is_absolute() else self._study
        return mask

    def without_names(self, data: T) -> T:
        """Mask only names. In bulky data, API keys are faster to remove after it is serialised."""
        names = self._names
        if not names:
            return data

        def masked(text: str) -> str:
            text = names.masked(text)
            # In a tool's JSON, the letter of an escaped line break hides where a name starts.
            return "".join(map(names.masked, re.split(r"(\\[nrt])", text))) if "\\" in text else text

        return cast(T, map_strings(lambda text: self._aliases.get(text) or masked(text), data))

    def settings(self, settings: dict[str, Any]) -> dict[str, Any]:
        return self(_without_examples(settings) if self._names else settings)


def _passage_ids(study: Snapshot) -> list[str]:
    listed = (name for answer in study.answers.values() for name in answer.references)
    sources = (name for t in study.nuggets for nugget in study.nuggets_of(t) for name in nugget.passages)
    return sorted({*listed, *sources}.union(*study.pool.values()))


def _texts(study: Snapshot, passages: list[Passage]) -> Iterator[str]:
    """Yield every text of the study that may contain a name."""
    yield from (text for answer in study.answers.values() for text in {answer.text, answer.as_written})
    yield from (text for passage in passages for text in (passage.title, passage.text))
    found: list[str] = []
    for records in (study.published, study.as_given, study.nuggets, study.criteria):
        map_strings(found.append, msgspec.to_builtins(list(records.values())))
    for answer in study.answers.values():
        found += [*answer.columns.values(), *(message.content for message in answer.history)]
        found += [text for step in answer.steps or () for text in (step.input, step.error)]
    yield from found


def _aliases(names: Names, ids: Collection[str]) -> dict[str, str]:
    """Number the ids and facets that hold names, so that links and filters still tell them apart."""
    masked = ((id, names.masked(id)) for id in ids)
    changed = [(id, hidden) for id, hidden in masked if hidden != id]
    return {id: f"{hidden} {number}" for number, (id, hidden) in enumerate(changed, 1)}


def _without_examples(settings: dict[str, Any]) -> dict[str, Any]:
    """Remove a chat judge's few-shot examples, which hold answers and people's notes on them."""
    return {
        name: _without_examples(value) if isinstance(value, dict) else value
        for name, value in settings.items()
        if name != "examples"
    }
