"""Makes damaged copies of real answers. No public labels suit fluency, so its calibration is fitted on these."""

from random import Random

from assay.text.sentences import split_sentences


def words_shuffled(text: str, random: Random) -> str:
    return " ".join(random.sample(text.split(), len(text.split())))


def looped(text: str, random: Random) -> str:
    """Make the text get stuck repeating a sentence or a few words."""
    sentences = split_sentences(text)
    kept = sentences[: random.randint(1, len(sentences))]
    stuck = kept[-1] if random.random() < 0.6 else " ".join(kept[-1].split()[-random.randint(3, 8) :])
    return " ".join(kept + [stuck] * random.randint(2, 6))


def truncated(text: str, random: Random) -> str:
    """Make the text end in the middle of a sentence."""
    kept = text.split()[: max(int(len(text.split()) * random.uniform(0.3, 0.9)), 7)]
    return " ".join(kept).rstrip(".!?:")


def sentences_shuffled(text: str, random: Random) -> str:
    sentences = split_sentences(text)
    return " ".join(random.sample(sentences, len(sentences)))


DAMAGE = {1: words_shuffled, 2: looped, 3: truncated, 4: sentences_shuffled}
"""Each kind of damage is listed under the fluency label that it is assumed to deserve."""
