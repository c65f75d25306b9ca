"""Forecast what a job would do and cost, without calling a model."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from assay.data.snapshot import Snapshot
from assay.judges.cascade import chat_judge_of
from assay.judges.jobs.study_job import ledger_of
from assay.judges.protocol import Judge, Outcomes
from assay.models.chat.messages import ChatRequest
from assay.records import Fields, Label
from assay.rubrics import Rubric
from assay.settings import Settings
from assay.wording import argument, counted

LIKELY_TOKENS_PER_LABEL = 30


def ask_for_prices() -> str:
    return f"Give {argument('input_price')} and {argument('output_price')} for the cost."


class Forecast(NamedTuple):
    """A forecast estimates a job's calls, tokens and cost. It leaves out retries and a model's reasoning."""

    rubric: str
    items: int
    calls: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0
    cost: float | None = None
    prompt: str = ""  # of the first call, in full
    is_estimate: bool = False  # its items or calls depend on what a model has yet to say

    def with_requests(
        self, asked: Sequence[ChatRequest], reply_tokens: int, settings: Settings
    ) -> "Forecast":
        """Return the forecast with the count, tokens and cost of these requests."""
        if not asked:
            return self
        prompt_tokens = sum(request.likely_tokens for request in asked)
        return self._replace(
            calls=len(asked),
            prompt_tokens=prompt_tokens,
            reply_tokens=reply_tokens,
            cost=settings.cost(prompt_tokens, reply_tokens),
            prompt=f"[system]\n{asked[0].instructions}\n\n[user]\n{asked[0].data}",
        )

    def __str__(self) -> str:
        line = f"{self.rubric}: {self.items:,} to judge"
        if not self.calls:
            return f"{line}, with no call to a server."
        cost = ask_for_prices() if self.cost is None else f"Cost: about {self.cost:.4g}."
        return (
            f"{self.prompt}\n\n{line}, in {counted(self.calls, 'call')} like the one above: about "
            f"{self.prompt_tokens:,} prompt tokens and {self.reply_tokens:,} reply tokens, before any reasoning "
            f"or retries. {cost}"
        )


def forecast(snapshot: Snapshot, rubric: Rubric, judge: Judge) -> Forecast:
    ledger, for_server = ledger_of(snapshot, rubric, judge), dict[str, Fields]()

    def ask(stage: Judge, only: Collection[str] | None) -> Iterator[Outcomes]:
        """Give each unjudged item a placeholder label, so that a cascade's choice among them is arbitrary."""
        stage_ledger = ledger if stage is judge else ledger_of(snapshot, rubric, stage)
        if stage is chat_judge_of(judge):
            for_server.update(stage_ledger.pending(only))
        yield stage_ledger.stored(only)
        yield dict.fromkeys(stage_ledger.pending(only), Label(rubric.values[0]))

    items = sum(map(ledger.items_with, judge.route(rubric, ledger.texts, ask)))
    return _with_calls(rubric, judge, items, for_server)


def forecast_all_items(snapshot: Snapshot, rubric: Rubric, judge: Judge) -> Forecast:
    """Return what judging each distinct item would take, ignoring the labels that the study has."""
    items, for_server = snapshot.items(rubric), dict[str, Fields]()
    keys = {items.digests[key]: key for key in items.judgeable()}

    def ask(stage: Judge, only: Collection[str] | None) -> Iterator[Outcomes]:
        digests = [digest for digest in keys if only is None or digest in only]
        if stage is chat_judge_of(judge):
            for_server.update({digest: items[keys[digest]].fields for digest in digests})
        yield dict.fromkeys(digests, Label(rubric.values[0]))

    return _with_calls(rubric, judge, sum(map(len, judge.route(rubric, keys, ask))), for_server)


def _with_calls(rubric: Rubric, judge: Judge, items: int, for_server: dict[str, Fields]) -> Forecast:
    chat = chat_judge_of(judge)
    if not (chat and for_server):
        return Forecast(rubric.name, items)
    asked = [request for _, request in chat.requests(rubric, for_server)]
    bare = Forecast(rubric.name, items, is_estimate=judge is not chat)
    return bare.with_requests(asked, LIKELY_TOKENS_PER_LABEL * len(for_server), chat.client.settings)
