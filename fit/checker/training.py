"""One pass over the examples, which can be stopped and taken up again."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random
from typing import NamedTuple

import torch
from torch import Tensor

from assay.models.local.checker import FULL, HEADS
from assay.models.local.hub import CHECKER
from assay.models.local.runtime import framed, threads, token_ids
from assay.progress import log, progress
from fit.checker.examples import Example
from fit.checker.leniency import leniencies
from fit.checker.mixture import GENERATED
from fit.checker.network import Network

LONGEST = 320  # tokens; the few longer examples are left out
TOKENS_PER_BATCH, BATCHES_PER_STEP = 560, 4  # a batch has rows of like length, and so is often of one source
RATE = 6e-4
WARM_UP, COOL_DOWN = 0.04, 0.7  # shares of the pass
STEPS_PER_CHECKPOINT = 100
# How each output starts from the base model's "entails" direction, and its bias.
START = {
    "check": ((0.5, 0.0, -0.25, -0.25), (0.0, -1.0, -0.5, -1.0)),
    "kind": ((0.0,) * 4, (0.0,) * 4),
}


class Row(NamedTuple):
    ids: tuple[int, ...]
    source: int
    example: Example
    leniency: float


def new_network(precision: torch.dtype) -> Network:
    torch.manual_seed(0)
    network = Network(CHECKER, precision)
    entails, does_not = network.base["classifier.weight"]
    shares, biases = (torch.tensor([n for head in HEADS for n in START[head][part]]) for part in range(2))
    network.trained["classifier.weight"] = shares[:, None] * (entails - does_not)
    network.trained["classifier.bias"] = biases
    return network


def train(
    network: Network, sources: dict[str, list[Example]], checkpoint: Path, seed: int, rate: float = RATE
) -> None:
    torch.set_num_threads(1)  # batches are small, so each has a core to itself
    # People differ from set to set in what they let pass. A bias for each takes that up, and is then thrown away.
    leniency = torch.zeros(len(sources), 4)
    is_by_people = torch.tensor([[not name.startswith(GENERATED)] for name in sources])
    learning = [tensor.requires_grad_() for tensor in (*network.trained.values(), leniency)]
    optimiser = torch.optim.AdamW(learning, rate, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    steps, done = _steps(sources, seed), 0
    if checkpoint.exists():
        done, tensors, state = torch.load(checkpoint)
        optimiser.load_state_dict(state)
        for tensor, stored in zip(learning, tensors, strict=True):
            tensor.data.copy_(stored)
    rows_per_step = sum(len(batch) for step in steps for batch in step) / len(steps)
    recent = defaultdict(list)

    def gradients(batch: list[Row]) -> Sequence[Tensor]:
        losses = _losses(network, batch, leniency * is_by_people)
        for row, loss in zip(batch, losses.tolist(), strict=True):
            recent[row.source].append(loss)
        return torch.autograd.grad(losses.sum() / rows_per_step, learning)

    with ThreadPoolExecutor(threads()) as pool, progress("training", len(steps) - done) as advance:
        for number, step in enumerate(steps[done:], done + 1):
            for tensor, *parts in zip(learning, *pool.map(gradients, step), strict=True):
                tensor.grad = sum(parts[1:], parts[0])
            torch.nn.utils.clip_grad_norm_(learning, 1.0)
            share = number / (len(steps) + 1)
            optimiser.param_groups[0]["lr"] = rate * min(share / WARM_UP, 1, (1 - share) / COOL_DOWN)
            optimiser.step()
            advance(1)
            if number % STEPS_PER_CHECKPOINT == 0 or number == len(steps):
                torch.save((number, learning, optimiser.state_dict()), checkpoint.with_suffix(".partial"))
                checkpoint.with_suffix(".partial").replace(checkpoint)
                means = (
                    f"{name} {sum(recent[n]) / len(recent[n]):.2f}"
                    for n, name in enumerate(sources)
                    if recent[n]
                )
                log.info("Loss at step %d of %d: %s", number, len(steps), ", ".join(means))
                recent.clear()


def _steps(sources: dict[str, list[Example]], seed: int) -> list[list[list[Row]]]:
    rows = [
        Row(framed(CHECKER, *(token_ids(CHECKER, text) for text in example.texts))[0], number, example, own)
        for number, examples in enumerate(sources.values())
        for example, own in zip(examples, leniencies(examples).tolist(), strict=True)
    ]
    chance, batches = Random(seed), [[]]
    chance.shuffle(rows)
    for row in sorted((row for row in rows if len(row.ids) <= LONGEST), key=lambda row: len(row.ids)):
        if (len(batches[-1]) + 0.5) * len(row.ids) > TOKENS_PER_BATCH:
            batches.append([])
        batches[-1].append(row)
    chance.shuffle(batches)
    return [batches[start : start + BATCHES_PER_STEP] for start in range(0, len(batches), BATCHES_PER_STEP)]


def _losses(network: Network, batch: list[Row], leniency: Tensor) -> Tensor:
    """For each row, minus the log of the probability of all its possible labels together."""
    ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(row.ids) for row in batch], batch_first=True)
    outputs = network.logits(ids, torch.tensor([len(row.ids) for row in batch]))
    logits = torch.stack(
        [output[HEADS[row.example.head]] for row, output in zip(batch, outputs, strict=True)]
    )
    logits = logits + 10 * leniency[[row.source for row in batch]]  # so that it keeps up with the network
    logits[:, FULL] += torch.tensor([row.leniency for row in batch])
    is_possible = torch.tensor([[label in row.example.labels for label in range(4)] for row in batch])
    return logits.logsumexp(1) - logits.masked_fill(~is_possible, -torch.inf).logsumexp(1)
