"""Judges turn items into labels."""

from assay.errors import AssayError
from assay.judges.cascade import Cascade
from assay.judges.chat import ChatJudge
from assay.judges.local import LocalJudge
from assay.judges.local.judge import NAMES
from assay.judges.protocol import Judge
from assay.models.chat.client import ChatClient
from assay.settings import Settings

AnyJudge = Judge | ChatJudge | Cascade


def find_judge(settings: Settings) -> AnyJudge:
    name = settings.judge
    if name in NAMES:
        return LocalJudge(name)
    first, found, model = name.partition("openai:")
    if found and model.strip() and (not first or first in (f"{local}+" for local in NAMES)):
        chat = ChatJudge(ChatClient(model, settings))
        return Cascade(LocalJudge(first[:-1]), chat, settings.share) if first else chat
    raise AssayError(
        f"There is no judge named {name!r}. Choose {', '.join(NAMES)}, openai:MODEL or local+openai:MODEL."
    )


def client_of(judge: AnyJudge) -> ChatClient | None:
    chat = judge.chat if isinstance(judge, Cascade) else judge
    return chat.client if isinstance(chat, ChatJudge) else None


def check_criterion(judge: AnyJudge, criterion: str) -> None:
    """A chat model can judge by any criterion, and the local judge by a few."""
    if not isinstance(judge, ChatJudge):
        from assay.judges.local.rubrics.preference import criterion_of

        criterion_of({"criterion": criterion})
