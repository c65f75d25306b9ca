"""A cascade keeps the local judge's confident labels, and sends the other items to a chat judge."""

from collections.abc import Collection, Iterator
from typing import Any

from assay.judges.chat import ChatJudge
from assay.judges.local.judge import needs_chat_judge
from assay.judges.protocol import Ask, Judge, Outcomes
from assay.records import Label, digest_of
from assay.rubrics import Rubric


class Cascade(Judge):
    """Each stage keeps its labels under its own name too, so a larger share pays only for what it adds."""

    is_general = True

    def __init__(self, local: Judge, chat: ChatJudge, share: float) -> None:
        self._local, self.chat = local, chat
        self._share = share  # of the distinct items, sent to the server

    @property
    def name(self) -> str:
        return f"{self._local.name}+{self.chat.name}"

    def settings(self, rubric: Rubric) -> dict[str, Any]:
        chat = self.chat.settings(rubric)
        # Only the chat judge's own record says which parameters the server refused.
        chat = chat | {"parameters": f"those of {self.chat.name} {digest_of(chat)}"}
        return {"local": self._local.settings(rubric), "chat": chat, "share": self._share}

    def judge_for(self, rubric: Rubric) -> Judge:
        return self.chat if needs_chat_judge(rubric.name) else self

    def check_criterion(self, rubric: Rubric, criterion: str) -> None:
        self._local.check_criterion(rubric, criterion)

    def route(self, rubric: Rubric, wanted: Collection[str], ask: Ask) -> Iterator[Outcomes]:
        local = {digest: outcome for batch in ask(self._local, None) for digest, outcome in batch.items()}

        def confidence(digest: str) -> tuple[float, str]:
            outcome = local[digest]
            return (rubric.confidence(outcome) or 0 if isinstance(outcome, Label) else -1), digest

        unsure = set(sorted(local, key=confidence)[: round(self._share * len(local))])
        yield {digest: local[digest] for digest in wanted if digest not in unsure}
        yield from ask(self.chat, unsure.intersection(wanted))


def chat_judge_of(judge: Judge) -> ChatJudge | None:
    """Return the judge itself if it is a chat judge, the second stage of a cascade, or else None."""
    stage = judge.chat if isinstance(judge, Cascade) else judge
    return stage if isinstance(stage, ChatJudge) else None
