"""A study's texts and settings, each read when it is first needed."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from statistics import median
from sys import intern

from msgspec import convert
from msgspec.structs import replace

from assay.data.clusters import Clusters, clusters_of
from assay.data.formats.column_names import CALL_ERROR
from assay.data.store import tables
from assay.data.store.criteria import newest_criteria
from assay.data.store.database import Database
from assay.data.store.nuggets import nugget_history
from assay.data.store.questions import reworded_topics
from assay.data.versions import versions_of
from assay.records import (
    NO_ANSWER,
    OUTDATED,
    Answer,
    Cell,
    Check,
    Claim,
    CriterionList,
    Erratum,
    History,
    ItemId,
    Nugget,
    NuggetList,
    Passage,
    Ranking,
    RunOrigin,
    Targets,
    Topic,
    Version,
    by_sub_narrative,
    digest_of,
    repeated_run,
)
from assay.text.redaction import redacted_settings
from assay.wording import some

DEFAULT_DEPTH = 20
LONG_KEY_WORDS = 30
MAX_NUGGETS = 200  # in a list that is drafted or edited


class StudyTexts:
    selection = ""  # in words, which topics these are, where they are not all
    where: Sequence[str] = ()  # the same, as values of --where

    def __init__(self, db: Database) -> None:
        self.db = db
        self.depth: int = tables.setting(db, "depth", DEFAULT_DEPTH)
        self.all_citations: bool = tables.setting(db, "all_citations", False)
        self.criterion: str = tables.setting(db, "criterion", "")
        self.unreliable: list[str] = tables.setting(db, "unreliable", [])
        self.headline: str = tables.setting(db, "headline", "")
        self.most_nuggets: int | None = tables.setting(db, "most_nuggets")  # that a chat model drafts
        self.checks = convert(tables.setting(db, "checks", ()), tuple[Check, ...])  # of every topic
        self.hold_out: float | str = tables.setting(db, "hold_out", 0)  # a share, or FACET=VALUE
        self.relevance_scale: int = tables.setting(db, "relevance_scale", 3)
        self.began_as_table: bool = tables.setting(db, "began_as_table", False)  # not in the track's formats
        self.corpus = [Path(shard) for shard in tables.setting(db, "corpus", [])]
        self._passages: dict[str, Passage | None] = {}

    @cached_property
    def published(self) -> dict[str, Topic]:
        """The topics as they were added, with no errata."""
        return {topic.id: topic for topic in tables.TOPICS.all(self.db)}

    @cached_property
    def errata(self) -> tuple[str, list[Erratum]]:
        """The name of the file of corrections that is in force, and those."""
        name, fixes = convert(tables.setting(self.db, "errata", ("", [])), tuple[str, list[Erratum]])
        return name, [fix for fix in fixes if fix.topic in self.published]

    @cached_property
    def as_given(self) -> dict[str, Topic]:
        """The topics with the keys and checks that the user gave them, errata included."""
        topics = self.published | {
            fix.topic: replace(self.published[fix.topic], references=fix.references) for fix in self.errata[1]
        }
        if not self.checks:
            return topics
        return {
            id: replace(t, checks=tuple(dict.fromkeys(t.checks + self.checks))) for id, t in topics.items()
        }

    @cached_property
    def topics(self) -> dict[str, Topic]:
        """Where answers are graded, an unanswerable topic has a key too, which says that it is."""
        key = (NO_ANSWER,) if self.unanswerable and self.has_references else ()
        topics = (self.as_given[id] for id in self.unanswerable)
        return self.as_given | {
            t.id: replace(t, references=key) for t in topics if t.answerable is False or not t.references
        }

    @cached_property
    def _keyed_share(self) -> float:
        return tables.keyed_share(self.db)

    @property
    def has_references(self) -> bool:
        return self._keyed_share > 0

    @cached_property
    def is_table(self) -> bool:
        """Whether the answers came from a table or from `assay answer`, as against the track's formats."""
        return self.began_as_table or not tables.track_runs(self.db)

    @property
    def is_table_without_references(self) -> bool:
        """Whether the study began with a table of answers, and at most half of its topics have a key."""
        return self.began_as_table and self._keyed_share <= 0.5

    @cached_property
    def has_long_references(self) -> bool:
        """Whether it is a table whose typical key is a paragraph, of which an answer may hold any part."""
        lengths = [len(topic.references[0].split()) for topic in self.as_given.values() if topic.references]
        return self.is_table and self._keyed_share > 0.5 and median(lengths or [0]) >= LONG_KEY_WORDS

    @cached_property
    def unanswerable(self) -> list[str]:
        """The topics on which declining is right: by the user's mark, their key, or nuggets that a person gave."""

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
        """The topics that only a drafter calls unanswerable. Retrieval may have failed, so they get no nugget score."""
        drafts = (listed for listed in self.nuggets.values() if listed.origin == "draft")
        found = {listed.topic for listed in drafts if listed.finds_no_answer}
        return [t.id for t in self.as_given.values() if t.id in found and t.answerable is not False]

    @property
    def errata_notes(self) -> list[str]:
        name, fixes = self.errata
        topics = some((fix.topic for fix in fixes), 20)
        return [f"Keys corrected by the errata in {name}: {topics}."] if fixes else []

    @property
    def targets(self) -> Targets:
        return convert(tables.setting(self.db, "targets", {}), Targets)

    @cached_property
    def reworded(self) -> set[str]:
        """The topics with an approved rewording. A run with nothing for one was not asked it, in any format."""
        return reworded_topics(self.db) & self.published.keys()

    @cached_property
    def systems(self) -> dict[str, RunOrigin]:
        """Their settings are redacted, since an earlier release stored keys in them."""
        return {s.run: RunOrigin(s.run, redacted_settings(s.settings)) for s in tables.SYSTEMS.all(self.db)}

    @cached_property
    def versions(self) -> dict[str, Version]:
        """Each run's, oldest first. A repeat of a run is no version."""
        own = set(self.runs)
        runs = [run for run in tables.stored_runs(self.db) if run in own and repeated_run(run) not in own]
        return {version.run: version for version in versions_of(self.db, runs, self.stored_answers.values())}

    @cached_property
    def has_named_systems(self) -> bool:
        """Whether any run is a version of a named system, as a project's are. It is quicker to tell than `versions`."""
        named = {version.run for version in tables.VERSIONS.all(self.db) if version.system}
        return bool(named) and not named.isdisjoint(self.runs)

    @cached_property
    def release(self) -> str | None:
        """The run that is pinned as the release."""
        return tables.pinned_release(self.db)[0]

    @cached_property
    def stored_answers(self) -> dict[Cell, Answer]:
        """The answers, and a record for each call that failed."""
        return {(answer.run, answer.topic): answer for answer in tables.ANSWERS.all(self.db)}

    @cached_property
    def answers(self) -> dict[Cell, Answer]:
        if not any(CALL_ERROR in answer.columns for answer in self.stored_answers.values()):
            return self.stored_answers
        return {
            ids: answer for ids, answer in self.stored_answers.items() if CALL_ERROR not in answer.columns
        }

    @cached_property
    def unfinished(self) -> set[Cell]:
        """The runs and topics where the call to the system failed. Its answer there is unknown."""
        return self.stored_answers.keys() - self.answers.keys()

    @cached_property
    def unasked(self) -> set[Cell]:
        """The runs and topics where the question was never put to the run. Only the track asks every run every one."""
        of_track = tables.track_runs(self.db) - self.systems.keys()
        cells = (
            (run, topic)
            for run in self.answering_runs
            for topic in (self.reworded if run in of_track else self.published)
        )
        return {ids for ids in cells if ids not in self.stored_answers}

    @cached_property
    def silent(self) -> set[Cell]:
        """The runs and topics where the run was asked, and has no answer or an empty one."""
        said = {ids for ids, answer in self.answers.items() if answer.text.strip()}
        return {(run, topic) for run in self.answering_runs for topic in self.topics} - said - self.unasked

    @cached_property
    def unanswered(self) -> set[Cell]:
        """The runs and topics where the run was asked, and has neither an answer nor a failed call."""
        return self.silent - self.stored_answers.keys()

    @cached_property
    def rankings(self) -> dict[tuple[str, str], Ranking]:
        """Without their scores, and with each id held once: there can be millions."""
        rankings = tables.RANKINGS.all(self.db)
        return {(r.run, r.topic): Ranking(r.run, r.topic, tuple(map(intern, r.passages))) for r in rankings}

    @property
    def brought_rankings(self) -> set[Cell]:
        """Those that are no more than their answer's contexts."""
        both = self.stored_answers.keys() & self.rankings.keys()
        return {
            ids
            for ids in both
            if set(self.stored_answers[ids].references) == set(self.rankings[ids].passages)
        }

    @cached_property
    def pairs(self) -> list[tuple[str, str, str]]:
        """Those of which the study has both answers."""
        held = tables.pairs(self.db)
        return [
            (t, one, other)
            for t, one, other in held
            if (one, t) in self.answers and (other, t) in self.answers
        ]

    @cached_property
    def suspects(self) -> dict[ItemId, tuple[Claim, Claim]]:
        """Those whose nuggets are still listed."""
        listed = {(topic, nugget.text) for topic, newest in self.nuggets.items() for nugget in newest.nuggets}
        return {
            key: claims
            for key, claims in tables.suspects(self.db).items()
            if key.topic in self.published
            if all(not claim.is_nugget or (key.topic, claim.text) in listed for claim in claims)
        }

    @cached_property
    def answering_runs(self) -> list[str]:
        """The runs that were asked for answers, even if every call failed."""
        return sorted({run for run, _ in self.stored_answers})

    @cached_property
    def ranking_runs(self) -> list[str]:
        return sorted({run for run, _ in self.rankings})

    @property
    def runs(self) -> list[str]:
        """Also those for which `assay answer` has got no reply yet."""
        return sorted({*self.answering_runs, *self.ranking_runs, *self.systems})

    @cached_property
    def nuggets(self) -> dict[str, NuggetList]:
        """Each topic's newest list."""
        history = nugget_history(self.db)
        newest = (versions[-1] for topic, versions in history.items() if topic not in self.hidden_topics)
        return {listed.topic: listed for listed in newest if listed.origin != OUTDATED}

    @cached_property
    def criteria(self) -> dict[str, CriterionList]:
        """Each topic's newest weighted rubric."""
        lists = newest_criteria(self.db)
        return {topic: listed for topic, listed in lists.items() if topic not in self.hidden_topics}

    @cached_property
    def criterion_texts(self) -> dict[str, str]:
        """By their digests."""
        return {digest_of(c.text): c.text for listed in self.criteria.values() for c in listed.criteria}

    @cached_property
    def sub_narratives(self) -> dict[str, dict[str, list[Nugget]]]:
        """Of the topics that have any: the nuggets of each."""
        mapped = {topic: by_sub_narrative(listed.nuggets) for topic, listed in self.nuggets.items()}
        return {topic: groups for topic, groups in mapped.items() if groups}

    @cached_property
    def hidden_topics(self) -> set[str]:
        """Those that were removed, and have not been added again. Their nuggets and labels stay, and do not count."""
        if not (removed := set(tables.setting(self.db, "removed_topics", []))):
            return removed
        return removed - self.published.keys() - {topic for _, topic in self.rankings}

    @cached_property
    def clusters(self) -> Clusters:
        return clusters_of(self.published.values())

    def history(self, topic: str, run: str = "") -> History:
        """As that run had it, with its own earlier replies."""
        answer = self.answers.get((run, topic)) if run else None
        return (answer and answer.history) or (
            self.published[topic].history if topic in self.published else ()
        )

    @cached_property
    def topic_ids(self) -> dict[str, None]:
        """In order, with those that only rankings name."""
        return dict.fromkeys([*self.published, *(topic for _, topic in self.rankings)])

    def topics_named(self, name: str) -> list[str]:
        """The ids of those that have this id, or else this question."""
        return [name] if name in self.topic_ids else self._by_question.get(digest_of(name), [])

    @cached_property
    def _by_question(self) -> dict[str, list[str]]:
        asked: dict[str, list[str]] = {}
        for topic in self.published.values():
            asked.setdefault(digest_of(topic.question), []).append(topic.id)
        return asked

    @cached_property
    def run_digests(self) -> dict[str, str]:
        """For each run, a hash of all its answers and their sources. A new name does not change it."""
        said: dict[str, list[object]] = {}
        for (run, topic), answer in sorted(self.answers.items()):
            said.setdefault(run, []).append((topic, answer.text, answer.references))
        return {run: digest_of(answers) for run, answers in said.items()}

    def question(self, topic: str) -> str:
        """Empty for a topic that only rankings or labels name."""
        return self.published[topic].question if topic in self.published else ""

    def nuggets_of(self, topic: str) -> tuple[Nugget, ...]:
        return self.nuggets[topic].nuggets if topic in self.nuggets else ()

    def vital_of(self, topic: str) -> list[str]:
        """The digests of its vital nuggets."""
        return [digest_of(nugget.text) for nugget in self.nuggets_of(topic) if nugget.vital]

    @cached_property
    def nugget_texts(self) -> dict[str, str]:
        """By their digests."""
        return {digest_of(n.text): n.text for listed in self.nuggets.values() for n in listed.nuggets}

    @cached_property
    def pool(self) -> dict[str, list[str]]:
        """For each topic, every cited passage and the top of every ranking."""
        pooled: dict[str, set[str]] = {}
        for answer in self.answers.values():
            for sentence in answer.sentences:
                listed = (cited for cited in sentence.citations if cited in answer.references)
                pooled.setdefault(answer.topic, set()).update(listed)
        for ranking in self.rankings.values():
            pooled.setdefault(ranking.topic, set()).update(ranking.passages[: self.depth])
        return {topic: sorted(passages) for topic, passages in pooled.items() if passages}

    def passage(self, name: str) -> Passage | None:
        """None where the study has no text for it."""
        if name not in self._passages:
            passage = tables.PASSAGES.get(self.db, name)
            self._passages[name] = passage if passage and passage.text.strip() else None
        return self._passages[name]


class Excerpt(StudyTexts):
    """Only the texts behind a few items of one topic, which is far quicker to read than all."""

    def __init__(self, db: Database, keys: Sequence[ItemId]) -> None:
        super().__init__(db)
        topic, runs = keys[0].topic, {name for key in keys for name in (key.run, key.part)}
        self.published = {topic: held} if (held := tables.TOPICS.get(db, topic)) else {}
        self.stored_answers = {
            (run, topic): answer for run in runs if (answer := tables.ANSWERS.get(db, run, topic))
        }
        self.nuggets = {name: versions[-1] for name, versions in nugget_history(db, topic).items()}
        self.criteria = newest_criteria(db, topic)
