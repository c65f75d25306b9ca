"""The extractive baseline answers with the passages' most relevant sentences, and needs no language model."""

from typing import Any

import numpy as np

from assay.errors import AssayError
from assay.models.local.embeddings import embed
from assay.models.local.hub import EMBEDDER, RERANKER
from assay.models.local.reranker import relevance
from assay.steps.answer.protocol import AnswerTask, System
from assay.text.follow_ups import with_last_question
from assay.text.parsing import statements_in
from assay.wording import argument

RERANKED_SENTENCES = 24
DUPLICATE_COSINE = 0.8  # a sentence this similar to a chosen one adds nothing
LOGIT_MARGIN = 4  # how far below the best sentence another may score
WORDS_PER_TOKEN = 0.75


class ExtractiveSystem(System):
    name = "extractive"
    device = "auto"

    def settings(self) -> dict[str, Any]:
        return {"system": "extractive", "models": [str(RERANKER), str(EMBEDDER)]}

    def prepare(self) -> None:
        embed(["a"])
        relevance([("a", "a")])

    def answer(self, task: AnswerTask) -> dict[str, Any]:
        if task.passages is None:
            remedy = f"Give {argument('ranking')}, or another {argument('system')}."
            raise AssayError(f"The extractive system answers from passages. {remedy}")
        cited: dict[str, list[str]] = {}
        for passage in task.passages:
            for statement in statements_in(passage.text):
                sentence = statement.text if statement.kind == "sentence" else statement.alone
                if 4 <= len(sentence.split()) <= 80 and not sentence.endswith("?"):
                    cited.setdefault(sentence, []).append(passage.id)
        texts, question = list(cited), with_last_question(task.question, list(map(str, task.history)))
        embeddings = embed(texts)
        near = np.argsort(-(embeddings @ embed([question])[0]), kind="stable")[:RERANKED_SENTENCES]
        logits = relevance([(question, texts[at]) for at in near])
        chosen: list[int] = []
        word_budget = task.max_tokens * WORDS_PER_TOKEN
        for logit, at in sorted(zip(logits.tolist(), near.tolist(), strict=True), reverse=True):
            size = len(texts[at].split())
            is_new = all(embeddings[at] @ embeddings[other] < DUPLICATE_COSINE for other in chosen)
            if not chosen or (is_new and size <= word_budget and logit >= logits.max() - LOGIT_MARGIN):
                chosen.append(at)
                word_budget -= size
        return {"answer": [{"text": texts[at], "citations": cited[texts[at]]} for at in chosen]}
