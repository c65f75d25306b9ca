"""A baseline with no language model: the passages' own sentences that best answer the question."""

from typing import Any

import numpy as np

from assay.errors import AssayError
from assay.steps.answer.protocol import AnswerTask, System
from assay.text.follow_ups import with_last_question
from assay.text.parsing import statements_in

SHORTLIST = 24  # sentences that the reranker reads
REPEAT = 0.8  # the cosine from which a sentence adds nothing to one that is chosen
MARGIN = 4  # how far below the best one's logit a sentence may be
WORDS_A_TOKEN = 0.75


class Extractive(System):
    name = "extractive"
    device = None

    def settings(self) -> dict[str, Any]:
        from assay.models.local.hub import EMBEDDER, RERANKER

        return {"system": "extractive", "models": [str(RERANKER), str(EMBEDDER)]}

    def prepare(self) -> None:
        from assay.models.local.embeddings import embed
        from assay.models.local.reranker import relevance

        embed(["a"])
        relevance([("a", "a")])

    def answer(self, task: AnswerTask) -> dict[str, Any]:
        from assay.models.local.embeddings import embed
        from assay.models.local.reranker import relevance

        if task.passages is None:
            raise AssayError(
                "The extractive system answers from passages. Give --ranking, or another --system."
            )
        cited: dict[str, list[str]] = {}
        for passage in task.passages:
            for statement in statements_in(passage.text):
                sentence = statement.text if statement.kind == "sentence" else statement.alone
                if 4 <= len(sentence.split()) <= 80 and not sentence.endswith("?"):
                    cited.setdefault(sentence, []).append(passage.id)
        texts, question = list(cited), with_last_question(task.question, list(map(str, task.history)))
        vectors = embed(texts)
        near = np.argsort(-(vectors @ embed([question])[0]), kind="stable")[:SHORTLIST]
        logits = relevance([(question, texts[at]) for at in near])
        chosen: list[int] = []
        room = task.most_tokens * WORDS_A_TOKEN
        for logit, at in sorted(zip(logits.tolist(), near.tolist(), strict=True), reverse=True):
            size = len(texts[at].split())
            is_new = all(vectors[at] @ vectors[other] < REPEAT for other in chosen)
            if not chosen or (is_new and size <= room and logit >= logits.max() - MARGIN):
                chosen.append(at)
                room -= size
        sentences = [{"text": texts[at], "citations": cited[texts[at]]} for at in chosen]
        return {"answer": sentences}
