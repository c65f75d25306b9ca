"""An entailment or fact-checking classifier of the user's choice: how likely is it that a text makes a claim?"""

import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from assay.errors import AssayError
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


class Odds(NamedTuple):
    made: float
    denied: float  # 0 for a model that knows only yes and no


class Classifier:
    """`model` may end in `#LABEL`, which names the label that means "it does"."""

    def __init__(self, model: str) -> None:
        self.model, _, self._named = model.partition("#")
        self._pretrained = Pretrained(self.model)

    @property
    def identity(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "revision": self._pretrained.revision,
            "label": self._labels[self._made],
            "device": best_device(),
        }

    @property
    def room(self) -> int:
        """Tokens for a text and a claim together."""
        positions = getattr(self._config, "max_position_embeddings", None) or 512
        return int(min(self._tokenizer.model_max_length, positions - 2, LONGEST)) - 4

    def length_of(self, text: str) -> int:
        return len(self._tokenizer(well_formed(text), add_special_tokens=False, verbose=False).input_ids)

    def odds(self, pairs: Sequence[tuple[str, str]]) -> list[Odds]:
        """For each (text, claim). Nothing is cut: a pair that does not fit the room raises ValueError."""
        if self._margin < LEAST_MARGIN:
            raise AssayError(
                f"By its label {self._labels[self._made]}, {self.model} does not tell plainly true claims from false "
                "ones. Name the right label after a #, or use an entailment or fact-checking model."
            )
        return self._odds(pairs)

    @cached_property
    def _margin(self) -> float:
        """A reranker, or a label that means the opposite, would give sure and wrong verdicts throughout."""
        true, false = (
            np.mean([found.made for found in self._odds([(_TRIAL, claim) for claim in claims])])
            for claims in (_TRUE, _FALSE)
        )
        return float(true - false)

    def _odds(self, pairs: Sequence[tuple[str, str]]) -> list[Odds]:
        import torch

        network, found = _network(self._pretrained), dict[tuple[str, str], Odds]()
        for batch in self._batches(pairs):
            texts, claims = ([well_formed(text) for text in side] for side in zip(*batch, strict=True))
            tokens = self._tokenizer(
                texts, claims, padding=True, return_tensors="pt", split_special_tokens=True
            )
            with torch.inference_mode():
                logits = network(**tokens.to(network.device)).logits.float()
            chances = (logits.softmax(1) if logits.shape[1] > 1 else logits.sigmoid()).cpu().numpy()
            if not np.isfinite(chances).all():
                raise ValueError(f"{self.model} gave no numbers")
            found |= {
                pair: Odds(float(row[self._made]), float(row[self._denied].sum()))
                for pair, row in zip(batch, chances, strict=True)
            }
        return [found[pair] for pair in pairs]

    def _batches(self, pairs: Sequence[tuple[str, str]]) -> Iterator[list[tuple[str, str]]]:
        """Of like length, so that little is padding."""
        lengths = {pair: sum(map(self.length_of, pair)) + 4 for pair in pairs}
        if max(lengths.values(), default=0) > self.room + 4:
            raise ValueError(f"a sentence and its claim do not fit the {self.room:,} tokens of {self.model}")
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
