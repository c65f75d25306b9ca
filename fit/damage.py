"""Damaged copies of real answers. No public labels fit fluency, so its weights are fitted on these."""

import random

from assay.text.sentences import split_sentences


def words_shuffled(text: str, chance: random.Random) -> str:
    return " ".join(chance.sample(text.split(), len(text.split())))


def looped(text: str, chance: random.Random) -> str:
    """It gets stuck on a sentence, or on a few words."""
    sentences = split_sentences(text)
    kept = sentences[: chance.randint(1, len(sentences))]
    stuck = kept[-1] if chance.random() < 0.6 else " ".join(kept[-1].split()[-chance.randint(3, 8) :])
    return " ".join(kept + [stuck] * chance.randint(2, 6))


def cut(text: str, chance: random.Random) -> str:
    """It ends in the middle of a sentence."""
    kept = text.split()[: max(int(len(text.split()) * chance.uniform(0.3, 0.9)), 7)]
    return " ".join(kept).rstrip(".!?:")


def sentences_shuffled(text: str, chance: random.Random) -> str:
    sentences = split_sentences(text)
    return " ".join(chance.sample(sentences, len(sentences)))


DAMAGE = {1: words_shuffled, 2: looped, 3: cut, 4: sentences_shuffled}
"""By the fluency label that each is taken to deserve."""
