"""`StudyTexts` gives a study's settings and what there is to judge: its topics, runs, nuggets and passages.

It knows nothing of items or labels; `Snapshot` adds those. Each table is read when it is first needed, and cached.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import product
from pathlib import Path
from statistics import median
from sys import intern

from msgspec import convert
from msgspec.structs import replace

from assay import records
from assay.data.clusters import Clusters, clusters_of
from assay.data.formats.column_names import CALL_ERROR
from assay.data.store import tables
from assay.data.store.database import Database
from assay.data.store.nuggets import newest_criteria, nugget_history
from assay.data.store.questions import reworded_topics
from assay.data.store.tables import setting
from assay.data.versions import versions_of
from assay.records import Answer, Cell, Claim, ItemId, Nugget, Passage, Ranking, RunOrigin, Topic, digest_of
from assay.text.redaction import redacted_settings
from assay.wording import some

DEFAULT_DEPTH = 20  # passages from the top of each ranking
LONG_REFERENCE_WORDS = 30
MAX_NUGGETS = 200  # in a list that is drafted or edited


class StudyTexts:
    selection = ""  # if these are only some of the study's topics, a sentence that says which
    where: Sequence[str] = ()  # the same selection as `FACET=VALUE` filters

    def __init__(self, db: Database) -> None:
        self.db = db
        self.depth: int = setting(db, "depth", DEFAULT_DEPTH)
        self.all_citations: bool = setting(db, "all_citations", False)
        self.criterion: str = setting(db, "criterion", "")  # by which pairs of answers are compared
        self.unreliable: list[str] = setting(db, "unreliable", [])
        self.headline: str = setting(db, "headline", "")
        self.most_nuggets: int | None = setting(db, "most_nuggets")  # the most that a chat model drafts
        self.checks = convert(setting(db, "checks", ()), tuple[records.Check, ...])  # for every topic
        self.targets = convert(setting(db, "targets", {}), records.Targets)
        self.hold_out: float | str = setting(db, "hold_out", 0)  # a share, or FACET=VALUE
        self.relevance_scale: int = setting(db, "relevance_scale", 3)
        self.began_as_table: bool = setting(db, "began_as_table", False)  # and not with a TREC submission
        self.corpus = [Path(shard) for shard in setting(db, "corpus", [])]
        self._passages: dict[str, Passage | None] = {}

    # Topics

    @cached_property
    def published(self) -> dict[str, Topic]:
        """Return the topics as they were added, without errata."""
        return {topic.id: topic for topic in tables.TOPICS.all(self.db)}

    @cached_property
    def errata(self) -> tuple[str, list[records.Erratum]]:
        """Return the name of the study's file of errata, and its corrections."""
        name, fixes = convert(setting(self.db, "errata", ("", [])), tuple[str, list[records.Erratum]])
        return name, [fix for fix in fixes if fix.topic in self.published]

    @property
    def errata_notes(self) -> list[str]:
        name, fixes = self.errata
        topics = some((fix.topic for fix in fixes), 20)
        return [f"Reference answers corrected by the errata in {name}: {topics}."] if fixes else []

    @cached_property
    def as_given(self) -> dict[str, Topic]:
        """Return the topics with the errata and the study-wide checks applied."""
        topics = dict(self.published)
        for fix in self.errata[1]:
            topics[fix.topic] = replace(topics[fix.topic], references=fix.references)
        for id, topic in topics.items() if self.checks else ():
            topics[id] = replace(topic, checks=tuple(dict.fromkeys(topic.checks + self.checks)))
        return topics

    @cached_property
    def topics(self) -> dict[str, Topic]:
        """Return the topics as judges see them: an unanswerable topic's reference answer says that there is none."""
        topics = dict(self.as_given)
        references = (records.NO_ANSWER,) if self.unanswerable and self.has_references else ()
        for id in self.unanswerable:
            if topics[id].answerable is False or not topics[id].references:
                topics[id] = replace(topics[id], references=references)
        return topics

    @cached_property
    def topic_ids(self) -> dict[str, None]:
        """Return all topics' ids in order, including those that only rankings name."""
        return dict.fromkeys([*self.published, *(topic for _, topic in self.rankings)])

    def topics_named(self, name: str) -> list[str]:
        """Return the id of the topic with this id, or else the ids of all topics with this question."""
        return [name] if name in self.topic_ids else self._ids_by_question.get(digest_of(name), [])

    @cached_property
    def _ids_by_question(self) -> dict[str, list[str]]:
        ids: dict[str, list[str]] = defaultdict(list)
        for topic in self.published.values():
            ids[digest_of(topic.question)].append(topic.id)
        return ids

    def question(self, topic: str) -> str:
        """Return a topic's question, which is empty if only rankings or labels name the topic."""
        return self.published[topic].question if topic in self.published else ""

    def history(self, topic: str, run: str = "") -> records.History:
        """Return the conversation before a question, with the run's own earlier replies if it recorded any."""
        answer = self.answers.get((run, topic)) if run else None
        if answer and answer.history:
            return answer.history
        return self.published[topic].history if topic in self.published else ()

    @cached_property
    def unanswerable(self) -> list[str]:
        """List the topics on which declining is right, according to the user's marks, references or nuggets."""

        def is_unanswerable(topic: Topic) -> bool:
            if topic.answerable is not None:
                return not topic.answerable
            listed = self.nuggets.get(topic.id)
            if not (listed and listed.finds_no_answer) or listed.origin == "draft":
                return False
            return listed.origin == "key" or not topic.references

        return [topic.id for topic in self.as_given.values() if is_unanswerable(topic)]

    @cached_property
    def thought_unanswerable(self) -> list[str]:
        """List the topics that only a drafting model found unanswerable, perhaps because retrieval failed."""
        drafts = (listed for listed in self.nuggets.values() if listed.origin == "draft")
        found = {listed.topic for listed in drafts if listed.finds_no_answer}
        return [t.id for t in self.as_given.values() if t.id in found and t.answerable is not False]

    @cached_property
    def reworded(self) -> set[str]:
        """Return the topics with an approved rewording. A run with no answer to one counts as not asked."""
        return reworded_topics(self.db) & self.published.keys()

    @cached_property
    def hidden_topics(self) -> set[str]:
        """Return the topics that were removed. Their nuggets and labels are still stored, but do not count."""
        removed = set(setting(self.db, "removed_topics", []))
        return removed.difference(self.topic_ids) if removed else removed

    @cached_property
    def clusters(self) -> Clusters:
        return clusters_of(self.published.values())

    # The kind of study, which decides the default rubrics and measures

    @cached_property
    def _share_with_references(self) -> float:
        return tables.share_with_references(self.db)

    @property
    def has_references(self) -> bool:
        return self._share_with_references > 0

    @cached_property
    def is_table(self) -> bool:
        """Return whether the answers came from a table or from asking a system, and not as TREC submissions."""
        return self.began_as_table or not tables.track_runs(self.db)

    @property
    def is_table_without_references(self) -> bool:
        """Return whether the study began as a table of answers, and at most half its topics have a reference answer."""
        return self.began_as_table and self._share_with_references <= 0.5

    @cached_property
    def has_long_references(self) -> bool:
        """Return whether the study is a table whose typical reference answer is a whole paragraph."""
        lengths = [len(topic.references[0].split()) for topic in self.as_given.values() if topic.references]
        is_long = median(lengths or [0]) >= LONG_REFERENCE_WORDS
        return self.is_table and self._share_with_references > 0.5 and is_long

    # Runs

    @cached_property
    def stored_answers(self) -> dict[Cell, Answer]:
        """Return the answers, together with a placeholder for each call to a system that failed."""
        return {(answer.run, answer.topic): answer for answer in tables.ANSWERS.all(self.db)}

    @cached_property
    def answers(self) -> dict[Cell, Answer]:
        if not self.unfinished:
            return self.stored_answers
        return {cell: answer for cell, answer in self.stored_answers.items() if cell not in self.unfinished}

    @cached_property
    def unfinished(self) -> set[Cell]:
        """Return the runs and topics where the call to the system failed, so that its answer is unknown."""
        return {cell for cell, answer in self.stored_answers.items() if CALL_ERROR in answer.columns}

    @cached_property
    def unasked(self) -> set[Cell]:
        """Return the runs and topics where the run was never asked. A TREC submission counts as asked every topic."""
        of_track = tables.track_runs(self.db) - self.systems.keys()
        topics = {run: self.reworded if run in of_track else self.published for run in self.answering_runs}
        return {(run, id) for run in topics for id in topics[run] if (run, id) not in self.stored_answers}

    @cached_property
    def silent(self) -> set[Cell]:
        """Return the runs and topics where the run was asked, but its answer is missing or empty."""
        answered = {cell for cell, answer in self.answers.items() if answer.text.strip()}
        return set(product(self.answering_runs, self.topics)) - answered - self.unasked

    @cached_property
    def unanswered(self) -> set[Cell]:
        """Return the runs and topics where the run was asked, but has neither an answer nor a failed call."""
        return self.silent - self.stored_answers.keys()

    @cached_property
    def rankings(self) -> dict[Cell, Ranking]:
        """Return the rankings. To save memory, scores are dropped and equal passage ids share one string."""
        rankings = tables.RANKINGS.all(self.db)
        return {(r.run, r.topic): Ranking(r.run, r.topic, tuple(map(intern, r.passages))) for r in rankings}

    @property
    def context_rankings(self) -> set[Cell]:
        """Return the runs and topics whose ranking only lists the contexts that came with the answer."""
        both = (cell for cell in self.stored_answers if cell in self.rankings)
        return {c for c in both if set(self.stored_answers[c].references) == set(self.rankings[c].passages)}

    @cached_property
    def answering_runs(self) -> list[str]:
        """List the runs that were asked for answers, even if every call failed."""
        return sorted({run for run, _ in self.stored_answers})

    @cached_property
    def ranking_runs(self) -> list[str]:
        return sorted({run for run, _ in self.rankings})

    @property
    def runs(self) -> list[str]:
        """List all runs, including those of systems that have not replied yet."""
        return sorted({*self.answering_runs, *self.ranking_runs, *self.systems})

    @cached_property
    def run_digests(self) -> dict[str, str]:
        """Return a hash of each run's answers and their sources, which stays the same if the run is renamed."""
        contents: dict[str, list[object]] = defaultdict(list)
        for (run, topic), answer in sorted(self.answers.items()):
            contents[run].append((topic, answer.text, answer.references))
        return {run: digest_of(answers) for run, answers in contents.items()}

    @cached_property
    def systems(self) -> dict[str, RunOrigin]:
        """Return the origin of each run that assay made, redacted because an earlier release stored API keys."""
        return {s.run: RunOrigin(s.run, redacted_settings(s.settings)) for s in tables.SYSTEMS.all(self.db)}

    @cached_property
    def versions(self) -> dict[str, records.Version]:
        """Return each run's version, oldest first. Repeats of a run are left out."""
        own = set(self.runs)
        own -= {run for run in own if records.repeated_run(run) in own}
        runs = [run for run in tables.stored_runs(self.db) if run in own]
        return {version.run: version for version in versions_of(self.db, runs, self.answers.values())}

    @cached_property
    def has_named_systems(self) -> bool:
        """Return whether any run is a version of a project's system, without the cost of computing `versions`."""
        named = {version.run for version in tables.VERSIONS.all(self.db) if version.system}
        return bool(named) and not named.isdisjoint(self.runs)

    @cached_property
    def release(self) -> str | None:
        """Return the run that is pinned as the release."""
        return tables.pinned_release(self.db)[0]

    @cached_property
    def pairs(self) -> list[tuple[str, str, str]]:
        """List the topic and the two runs of each chosen pair whose answers are both still in the study."""
        pairs = tables.pairs(self.db)
        return [(id, a, b) for id, a, b in pairs if (a, id) in self.answers and (b, id) in self.answers]

    # Nuggets, criteria and passages

    @cached_property
    def nuggets(self) -> dict[str, records.NuggetList]:
        """Return each topic's newest nugget list."""
        newest = (lists[-1] for id, lists in nugget_history(self.db).items() if id not in self.hidden_topics)
        return {listed.topic: listed for listed in newest if listed.origin != records.OUTDATED}

    def nuggets_of(self, topic: str) -> tuple[Nugget, ...]:
        return self.nuggets[topic].nuggets if topic in self.nuggets else ()

    def vital_of(self, topic: str) -> list[str]:
        """List the digests of a topic's vital nuggets."""
        return [digest_of(nugget.text) for nugget in self.nuggets_of(topic) if nugget.vital]

    @cached_property
    def nugget_texts(self) -> dict[str, str]:
        """Map each nugget's digest to its text."""
        return {digest_of(n.text): n.text for listed in self.nuggets.values() for n in listed.nuggets}

    @cached_property
    def sub_narratives(self) -> dict[str, dict[str, list[Nugget]]]:
        """Group each topic's nuggets by sub-narrative, for the topics that have any."""
        grouped = {topic: _by_sub_narrative(listed.nuggets) for topic, listed in self.nuggets.items()}
        return {topic: groups for topic, groups in grouped.items() if groups}

    @cached_property
    def criteria(self) -> dict[str, records.CriterionList]:
        """Return each topic's newest weighted rubric."""
        return {id: listed for id, listed in newest_criteria(self.db).items() if id not in self.hidden_topics}

    @cached_property
    def criterion_texts(self) -> dict[str, str]:
        """Map each criterion's digest to its text."""
        return {digest_of(c.text): c.text for listed in self.criteria.values() for c in listed.criteria}

    @cached_property
    def suspects(self) -> dict[ItemId, tuple[Claim, Claim]]:
        """Return the pairs of claims that may conflict, except those with a nugget that is no longer listed."""

        def is_current(topic: str, claims: Iterable[Claim]) -> bool:
            listed = {nugget.text for nugget in self.nuggets_of(topic)}
            return topic in self.published and all(c.text in listed for c in claims if c.is_nugget)

        return {key: pair for key, pair in tables.suspects(self.db).items() if is_current(key.topic, pair)}

    @cached_property
    def pool(self) -> dict[str, list[str]]:
        """Return each topic's pool: every cited passage, and the top of every ranking."""
        pooled: dict[str, set[str]] = defaultdict(set)
        for answer in self.answers.values():
            cited = {id for sentence in answer.sentences for id in sentence.citations}
            if answer.sentences:
                pooled[answer.topic] |= cited.intersection(answer.references)
        for ranking in self.rankings.values():
            pooled[ranking.topic].update(ranking.passages[: self.depth])
        return {topic: sorted(passages) for topic, passages in pooled.items() if passages}

    def passage(self, id: str) -> Passage | None:
        """Return a passage, or None if the study has no text for it."""
        if id not in self._passages:
            passage = tables.PASSAGES.get(self.db, id)
            self._passages[id] = passage if passage and passage.text.strip() else None
        return self._passages[id]


class Excerpt(StudyTexts):
    """An excerpt reads only the texts of a few items on one topic, which is far quicker than reading all."""

    def __init__(self, db: Database, keys: Sequence[ItemId]) -> None:
        super().__init__(db)
        id, runs = keys[0].topic, {name for key in keys for name in (key.run, key.part)}
        topic, answers = tables.TOPICS.get(db, id), (tables.ANSWERS.get(db, run, id) for run in runs)
        self.published = {id: topic} if topic else {}
        self.stored_answers = {(answer.run, id): answer for answer in answers if answer}
        self.nuggets = {id: versions[-1] for id, versions in nugget_history(db, id).items()}
        self.criteria = newest_criteria(db, id)


def _by_sub_narrative(nuggets: Iterable[Nugget]) -> dict[str, list[Nugget]]:
    """Group nuggets by sub-narrative, ignoring differences in quotation marks, letter case and spacing."""
    spellings: dict[str, str] = {}
    groups: dict[str, list[Nugget]] = {}
    for nugget in nuggets:
        name = nugget.sub_narrative and " ".join(re.sub('["“”]', "", nugget.sub_narrative).split())
        if name:
            groups.setdefault(spellings.setdefault(name.casefold(), name), []).append(nugget)
    return groups
