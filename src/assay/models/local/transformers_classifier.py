"""Run an entailment or fact-checking classifier of the user's choice with transformers."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from cachetools import cached

from assay.errors import AssayError
from assay.models.local.runtime import batches_by_length
from assay.models.pretrained import Pretrained, best_device
from assay.records import well_formed
from assay.wording import argument

MAX_INPUT_TOKENS = 2048  # attention's memory grows with the square of this
SPECIAL_TOKENS = 4  # the most that a tokenizer adds to a pair
TOKENS_PER_BATCH = {"cpu": 1024, "mps": 4096, "cuda": 16384}

_ENTAILED = re.compile(r"entail\w*|support\w*|consistent|factual|faithful|grounded|attributable|true|yes")
_CONTRADICTED = re.compile(r"contradict\w*|refute\w*")

# A reranker, or a label that means the opposite, would give confidently wrong verdicts. This test catches both.
_TEST_TEXT = "The library opened in 1984. It is closed on Sundays, and entry is free."
_TRUE_AND_FALSE_CLAIMS = (
    ("The library opened in 1984.", "The library opened in 2010."),
    ("The library is closed on Sundays.", "The library is open on Sundays."),
    ("Entry to the library is free.", "Entry to the library is not free."),
)
MIN_MARGIN = 0.25  # between the mean probabilities of the true and the false claims

# FactCG was trained on one text in this form, not on a pair. Its label 1 means "supported".
FACTCG_TEMPLATE = (
    '{text}\n\nChoose your answer: based on the paragraph above can we conclude that "{claim}"?\n\n'
    "OPTIONS:\n- Yes\n- No\nI think the answer is "
)


class Entailment(NamedTuple):
    entailed: float
    contradicted: float  # 0 for a model that has only two labels


class Classifier:
    """A classifier is named `MODEL`, `MODEL#LABEL` or `MODEL#LABEL#TEMPLATE`, where LABEL means entailment."""

    def __init__(self, name: str) -> None:
        self.model, self._label, template, *_ = *name.split("#", 2), "", ""
        self._template = template.replace("\\n", "\n")
        if "factcg" in self.model.lower():
            self._label, self._template = self._label or "1", self._template or FACTCG_TEMPLATE
        if self._template and not ("{text}" in self._template and "{claim}" in self._template):
            raise AssayError(
                f"The template of {self.model} needs both {{text}} and {{claim}}, "
                "as in 'hf:MODEL#LABEL#premise: {text} hypothesis: {claim}'."
            )
        self._pretrained = Pretrained(self.model)

    @property
    def id(self) -> str:
        details = [self._labels[self._entailed], best_device(), *filter(None, [self._template])]
        return f"{self.model}@{self._pretrained.revision} ({', '.join(details)})"

    @cached_property
    def max_tokens(self) -> int:
        """Return the most tokens that a text and a claim may have together."""
        positions = getattr(self._config, "max_position_embeddings", None) or 512
        limit = min(self._pretrained.tokenizer.model_max_length, positions - 2, MAX_INPUT_TOKENS)
        return int(limit) - SPECIAL_TOKENS - self.length_of(self._template)

    def length_of(self, text: str) -> int:
        encoded = self._pretrained.tokenizer(well_formed(text), add_special_tokens=False, verbose=False)
        return len(encoded.input_ids)

    def classify(self, pairs: Sequence[tuple[str, str]]) -> list[Entailment]:
        """Return the probabilities for each (text, claim). A pair of over `max_tokens` raises ValueError."""
        if self._test_margin < MIN_MARGIN:
            raise AssayError(
                f"By its label {self._labels[self._entailed]}, {self.model} does not tell plainly true claims from "
                "false ones. Name the right label after a #, or use an entailment or fact-checking model."
            )
        return self._classify(pairs)

    @cached_property
    def _test_margin(self) -> float:
        found = self._classify([(_TEST_TEXT, claim) for pair in _TRUE_AND_FALSE_CLAIMS for claim in pair])
        entailed = np.array([each.entailed for each in found])
        return float(np.mean(entailed[::2] - entailed[1::2]))

    def _classify(self, pairs: Sequence[tuple[str, str]]) -> list[Entailment]:
        import torch

        lengths = {pair: sum(map(self.length_of, pair)) + SPECIAL_TOKENS for pair in pairs}
        if max(lengths.values(), default=0) > self.max_tokens + SPECIAL_TOKENS:
            raise ValueError(f"a sentence and its claim do not fit the model's {self.max_tokens:,} tokens")
        network, tokenizer = _network(self._pretrained), self._pretrained.tokenizer
        contradicted = [at for at, name in enumerate(self._labels) if _CONTRADICTED.fullmatch(name.lower())]
        found: dict[tuple[str, str], Entailment] = {}
        for batch in batches_by_length(lengths, lengths.__getitem__, TOKENS_PER_BATCH[best_device()]):
            texts, claims = ([well_formed(text) for text in side] for side in zip(*batch, strict=True))
            inputs = [list(map(self._fill_template, texts, claims))] if self._template else [texts, claims]
            tokens = tokenizer(*inputs, padding=True, return_tensors="pt", split_special_tokens=True)
            with torch.inference_mode():
                logits = network(**tokens.to(network.device)).logits.float()
            probabilities = (logits.softmax(1) if logits.shape[1] > 1 else logits.sigmoid()).cpu().numpy()
            if not np.isfinite(probabilities).all():
                raise ValueError(f"{self.model} returned NaN or infinity")
            for pair, row in zip(batch, probabilities, strict=True):
                found[pair] = Entailment(float(row[self._entailed]), float(row[contradicted].sum()))
        return [found[pair] for pair in pairs]

    def _fill_template(self, text: str, claim: str) -> str:
        """Fill in the template, leaving any braces in the text or the claim as they are."""
        return text.join(part.replace("{claim}", claim) for part in self._template.split("{text}"))

    @cached_property
    def _config(self) -> Any:
        config = self._pretrained.config
        if not any(name.endswith("ForSequenceClassification") for name in config.architectures or ()):
            raise AssayError(
                f"{self.model} is not a classifier of text pairs. Name an entailment or fact-checking model, such as "
                "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli. "
                f"For a chat model, serve it and use {argument('judge', 'openai:MODEL')}."
            )
        return config

    @cached_property
    def _labels(self) -> list[str]:
        return [str(name) for _, name in sorted(self._config.id2label.items())]

    @cached_property
    def _entailed(self) -> int:
        """Find the entailment label's index by its name. Orders differ, and a wrong guess inverts every verdict."""
        names = [name.lower() for name in self._labels]
        found = [at for at, name in enumerate(names) if _ENTAILED.fullmatch(name)]
        if self._label:
            found = [at for at, name in enumerate(names) if self._label.lower() in (name, str(at))]
        if len(found) != 1:
            raise AssayError(
                f"Which of the labels of {self.model} means that a text supports a claim: {', '.join(self._labels)}? "
                f"Its model card says. Name it, as in {argument('judge', f'hf:{self.model}#LABEL')}."
            )
        return found[0]


@cached({}, key=lambda model: (model.name, model.revision))
def _network(model: Pretrained) -> Any:
    """Load the weights outside the classifier, which is pickled for each of a cluster's workers."""
    return model.on_best_device("AutoModelForSequenceClassification")
