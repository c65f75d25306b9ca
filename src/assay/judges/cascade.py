"""The local judge labels what it is sure of, and a chat server the rest."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from assay.judges.chat import ChatJudge
from assay.judges.protocol import Judge
from assay.records import Failure, Label
from assay.rubrics import Rubric


class Cascade(NamedTuple):
    local: Judge
    chat: ChatJudge
    share: float  # of the distinct items, sent to the server

    @property
    def name(self) -> str:
        return f"{self.local.name}+{self.chat.name}"

    def settings(self, rubric: Rubric) -> dict[str, Any]:
        return {"local": self.local.settings(rubric), "chat": self.chat.settings(rubric), "share": self.share}

    def unsure(self, rubric: Rubric, outcomes: Mapping[str, Label | Failure]) -> set[str]:
        """The digests of the items whose local label is least likely to be right."""

        def confidence(digest: str) -> tuple[float, str]:
            outcome = outcomes[digest]
            return (rubric.confidence(outcome) or 0 if isinstance(outcome, Label) else -1), digest

        return set(sorted(outcomes, key=confidence)[: round(self.share * len(outcomes))])
