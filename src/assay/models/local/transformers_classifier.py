"""An entailment or fact-checking classifier of the user's choice: how likely is it that a text makes a claim?"""

import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np

from assay.errors import AssayError
from assay.models.local.pairwise import Entailment
from assay.models.pretrained import Pretrained, best_device
from assay.records import well_formed

LONGEST = 2048  # tokens; attention's memory grows with their square
TOKENS_AT_ONCE = {"cpu": 1024, "mps": 4096, "cuda": 16384}

_MADE = re.compile(r"entail\w*|support\w*|consistent|factual|faithful|grounded|attributable|true|yes")
_DENIED = re.compile(r"contradict\w*|refute\w*")

_TRIAL = "The library opened in 1984. It is closed on Sundays, and entry is free."
_TRUE = ("The library opened in 1984.", "The library is closed on Sundays.", "Entry to the library is free.")
_FALSE = (
    "The library opened in 2010.",
    "The library is open on Sundays.",
    "Entry to the library is not free.",
)
LEAST_MARGIN = 0.25  # between their mean probabilities


# The input that a model was trained on, where that is one text and no pair; and its label for "supported".
KNOWN_MODELS = {
    "factcg": (
        '{text}\n\nChoose your answer: based on the paragraph above can we conclude that "{claim}"?\n\n'
        "OPTIONS:\n- Yes\n- No\nI think the answer is ",
        "1",
    )
}


class Classifier:
    """`model` may end in `#LABEL`, which names the label that means "it does", or in `#LABEL#TEMPLATE`."""

    def __init__(self, model: str) -> None:
        self.model, named, template, *_ = *model.split("#", 2), "", ""
        known_template, known_label = next(
            (known for name, known in KNOWN_MODELS.items() if name in self.model.lower()), ("", "")
        )
        self._named, self._template = named or known_label, template.replace("\\n", "\n") or known_template
        if self._template and not ("{text}" in self._template and "{claim}" in self._template):
            raise AssayError(
                f"The template of {self.model} needs both {{text}} and {{claim}}, "
                "as in 'hf:MODEL#LABEL#premise: {text} hypothesis: {claim}'."
            )
        self._pretrained = Pretrained(self.model)

    @property
    def id(self) -> str:
        how = [self._labels[self._made], best_device(), *filter(None, [self._template])]
        return f"{self.model}@{self._pretrained.revision} ({', '.join(how)})"

    @cached_property
    def max_tokens(self) -> int:
        positions = getattr(self._config, "max_position_embeddings", None) or 512
        return (
            int(min(self._tokenizer.model_max_length, positions - 2, LONGEST))
            - 4
            - self.length_of(self._template)
        )

    def length_of(self, text: str) -> int:
        return len(self._tokenizer(well_formed(text), add_special_tokens=False, verbose=False).input_ids)

    def classify(self, pairs: Sequence[tuple[str, str]]) -> list[Entailment]:
        """Nothing is cut: a pair of more than `max_tokens` raises ValueError."""
        if self._margin < LEAST_MARGIN:
            raise AssayError(
                f"By its label {self._labels[self._made]}, {self.model} does not tell plainly true claims from false "
                "ones. Name the right label after a #, or use an entailment or fact-checking model."
            )
        return self._classify(pairs)

    @cached_property
    def _margin(self) -> float:
        """A reranker, or a label that means the opposite, would give sure and wrong verdicts throughout."""
        true, false = (
            np.mean([found.entailed for found in self._classify([(_TRIAL, claim) for claim in claims])])
            for claims in (_TRUE, _FALSE)
        )
        return float(true - false)

    def _classify(self, pairs: Sequence[tuple[str, str]]) -> list[Entailment]:
        import torch

        network, found = _network(self._pretrained), dict[tuple[str, str], Entailment]()
        for batch in self._batches(pairs):
            texts, claims = ([well_formed(text) for text in side] for side in zip(*batch, strict=True))
            inputs = [list(map(self._filled, texts, claims))] if self._template else [texts, claims]
            tokens = self._tokenizer(*inputs, padding=True, return_tensors="pt", split_special_tokens=True)
            with torch.inference_mode():
                logits = network(**tokens.to(network.device)).logits.float()
            chances = (logits.softmax(1) if logits.shape[1] > 1 else logits.sigmoid()).cpu().numpy()
            if not np.isfinite(chances).all():
                raise ValueError(f"{self.model} gave no numbers")
            found |= {
                pair: Entailment(float(row[self._made]), float(row[self._denied].sum()))
                for pair, row in zip(batch, chances, strict=True)
            }
        return [found[pair] for pair in pairs]

    def _filled(self, text: str, claim: str) -> str:
        """Braces in the text or the claim stay as they are."""
        return text.join(part.replace("{claim}", claim) for part in self._template.split("{text}"))

    def _batches(self, pairs: Sequence[tuple[str, str]]) -> Iterator[list[tuple[str, str]]]:
        """Of like length, so that little is padding."""
        lengths = {pair: sum(map(self.length_of, pair)) + 4 for pair in pairs}
        if max(lengths.values(), default=0) > self.max_tokens + 4:
            raise ValueError(
                f"a sentence and its claim do not fit the {self.max_tokens:,} tokens of {self.model}"
            )
        waiting = sorted(lengths, key=lengths.__getitem__, reverse=True)
        while waiting:
            count = max(TOKENS_AT_ONCE[best_device()] // lengths[waiting[0]], 1)
            yield waiting[:count]
            waiting = waiting[count:]

    @cached_property
    def _config(self) -> Any:
        config = self._pretrained.load("AutoConfig")
        if not any(name.endswith("ForSequenceClassification") for name in config.architectures or ()):
            raise AssayError(
                f"{self.model} is no classifier of text pairs. Name an entailment or fact-checking model, such as "
                "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli; or serve a chat model, for --judge openai:MODEL."
            )
        return config

    @cached_property
    def _tokenizer(self) -> Any:
        return self._pretrained.load("AutoTokenizer")

    @cached_property
    def _labels(self) -> list[str]:
        return [str(name) for _, name in sorted(self._config.id2label.items())]

    @cached_property
    def _made(self) -> int:
        """Never guessed: models differ in their labels' order, and a wrong guess would turn every verdict round."""
        names = [name.lower() for name in self._labels]
        found = [at for at, name in enumerate(names) if _MADE.fullmatch(name)]
        if self._named:
            found = [at for at, name in enumerate(names) if self._named.lower() in (name, str(at))]
        if len(found) != 1:
            raise AssayError(
                f"Which of the labels of {self.model} means that a text supports a claim: {', '.join(self._labels)}? "
                f"Its model card says. Name it, as in --judge 'hf:{self.model}#LABEL'."
            )
        return found[0]

    @cached_property
    def _denied(self) -> list[int]:
        return [at for at, name in enumerate(self._labels) if _DENIED.fullmatch(name.lower())]


@cache
def _network(model: Pretrained) -> Any:
    """Kept apart from the judge, which is sent to each of a cluster's workers."""
    return model.on_best_device("AutoModelForSequenceClassification")
