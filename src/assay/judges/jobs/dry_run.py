"""What a job would do and cost, with no call made."""

from typing import NamedTuple

from assay.data.snapshot import Snapshot
from assay.judges import AnyJudge
from assay.judges.cascade import Cascade
from assay.judges.chat import LIKELY_TOKENS_A_LABEL, ChatJudge
from assay.judges.jobs.in_study import ledger_of
from assay.judges.jobs.loop import requests
from assay.records import Label
from assay.rubrics import Rubric
from assay.wording import counted


class Forecast(NamedTuple):
    """Tokens are estimates, and leave out retries and a model's reasoning."""

    rubric: str
    items: int
    calls: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0
    cost: float | None = None
    prompt: str = ""  # the first, in full

    def __str__(self) -> str:
        line = f"{self.rubric}: {self.items:,} to judge"
        if not self.calls:
            return f"{line}, with no call to a server."
        cost = (
            "Give --input-price and --output-price for the cost."
            if self.cost is None
            else f"Cost: about {self.cost:.4g}."
        )
        return (
            f"{self.prompt}\n\n{line}, in {counted(self.calls, 'call')} like the one above: about "
            f"{self.prompt_tokens:,} prompt tokens and {self.reply_tokens:,} reply tokens, before any reasoning "
            f"or retries. {cost}"
        )


def forecast(snapshot: Snapshot, rubric: Rubric, judge: AnyJudge) -> Forecast:
    ledger = ledger_of(snapshot, rubric, judge)
    texts, items = ledger.texts, ledger.items_with(ledger.texts)
    if isinstance(judge, Cascade):
        # Where the local judge has not run yet, the items that it will doubt are taken to be anywhere.
        local = ledger_of(snapshot, rubric, judge.local).outcomes()
        unsure = judge.unsure(
            rubric, {d: local.get(d, Label(0)) for d in snapshot.items(rubric).judgeable_digests()}
        )
        unasked, judge = ledger_of(snapshot, rubric, judge.chat).texts, judge.chat
        texts = {digest: fields for digest, fields in texts.items() if digest in unsure and digest in unasked}
    if not (texts and isinstance(judge, ChatJudge)):
        return Forecast(rubric.name, items)
    asked = [request for _, request in requests(judge, rubric, texts)]
    tokens = sum(request.likely_tokens for request in asked), LIKELY_TOKENS_A_LABEL * len(texts)
    prompt = f"[system]\n{asked[0].instructions}\n\n[user]\n{asked[0].data}"
    return Forecast(rubric.name, items, len(asked), *tokens, judge.client.settings.cost(*tokens), prompt)
