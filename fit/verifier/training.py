"""Train the verifier's updates on examples that are laid out as the package lays out its requests."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

import torch
from torch.nn.functional import binary_cross_entropy_with_logits, one_hot
from torch.nn.utils.rnn import pad_sequence

from assay.models.local.hub import Model
from assay.models.local.protocols import FULL
from assay.models.local.verifier import claim_groups, framed_group, text_windows
from assay.progress import log
from fit.verifier.examples import Example
from fit.verifier.network import PADDING, TEXT, VERDICTS, Network

UNKNOWN = -1  # in `wrong`
WARM_UP_STEPS = 60  # steps
TOKEN_LOSS, LENIENCY_LOSS = 0.2, 0.02  # weights relative to the loss on verdicts


class Encoded(NamedTuple):
    ids: list[int]
    groups: list[int]
    positions: list[int]
    wrong: list[int]  # 1 for a token that is wrong, 0 for one that is not
    verdicts: dict[int, tuple[int, ...]]  # the correct verdicts, by the position of the claim's [CLS]
    assessor: str


def encode(model: Model, example: Example) -> Encoded | None:
    """Tokenise an example. Return None if its text needs several windows, since a label applies to an unknown one."""
    text, *further = text_windows(model, example.about)
    if further or not example.claims:
        return None
    row = Encoded(
        list(text), [TEXT] * len(text), list(range(len(text))), [UNKNOWN] * len(text), {}, example.assessor
    )
    for claims in [example.claims] if example.is_one_answer else [[claim] for claim in example.claims]:
        for group in claim_groups(model, [claim.text for claim in claims]):
            ids = framed_group(group)
            for piece in group:
                claim = claims[piece.claim]
                row.verdicts[len(row.wrong)] = claim.verdicts
                spans = claim.wrong
                marks = (
                    UNKNOWN if spans is None else any(a < end and b > start for a, b in spans)
                    for start, end in piece.offsets
                )
                row.wrong.extend([UNKNOWN, *map(int, marks), UNKNOWN])
            row.ids.extend(ids)
            row.groups.extend([row.groups[-1] + 1] * len(ids))
            row.positions.extend(range(len(text), len(text) + len(ids)))
    return row


def batches(rows: Sequence[Encoded], tokens: int) -> Iterator[list[Encoded]]:
    """Yield batches of rows with similar lengths, so that little padding is needed."""
    waiting = sorted(rows, key=lambda row: -len(row.ids))
    while waiting:
        count = max(tokens // len(waiting[0].ids), 1)
        yield waiting[:count]
        waiting = waiting[count:]


def loss_of(network: Network, batch: Sequence[Encoded], leniency: dict[str, torch.Tensor]) -> torch.Tensor:
    """Return the summed loss. A mean would underweight a batch of short examples, which holds more claims."""
    device = network.verdict.weight.device
    ids, groups, wrong = (
        pad_sequence([torch.tensor(getattr(row, field)) for row in batch], True, padding).to(device)
        for field, padding in (("ids", 0), ("groups", PADDING), ("wrong", UNKNOWN))
    )
    with torch.autocast(device.type, torch.bfloat16):
        logits, wrong_logits = network(ids, groups)
    claims = [(n, at, right) for n, row in enumerate(batch) for at, right in row.verdicts.items()]
    rows, places, right = zip(*claims, strict=True)
    is_right = torch.tensor([[verdict in its for verdict in range(VERDICTS)] for its in right], device=device)
    # People differ in how readily they give full credit. Each has a term for that, which is thrown away afterwards.
    lenient = torch.stack([leniency.get(batch[n].assessor, torch.zeros((), device=device)) for n in rows])
    logs = (
        logits[rows, places] + lenient[:, None] * one_hot(torch.tensor(FULL), VERDICTS).to(device)
    ).log_softmax(-1)
    verdict_loss = -logs.masked_fill(~is_right, -1e4).logsumexp(-1).sum()
    is_known = wrong != UNKNOWN
    token_loss = binary_cross_entropy_with_logits(
        wrong_logits[is_known], wrong[is_known].float(), reduction="sum"
    )
    return (verdict_loss + TOKEN_LOSS * token_loss + LENIENCY_LOSS * lenient.square().sum()) / 100


def train(
    network: Network, passes: Sequence[Sequence[Encoded]], rate: float, tokens: int, random: Random
) -> list[float]:
    """Return each step's loss. A step has two batches of different lengths, so that it mixes the tasks."""
    steps = []
    for rows in passes:
        some = list(batches(rows, tokens // 2))
        random.shuffle(some)
        steps += [some[start : start + 2] for start in range(0, len(some), 2)]
    device = network.verdict.weight.device
    assessors = {row.assessor for rows in passes for row in rows} - {""}
    leniency = {name: torch.zeros((), device=device, requires_grad=True) for name in sorted(assessors)}
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    groups = [
        {"params": [parameter for parameter in trained if parameter.ndim > 1]},
        {"params": [parameter for parameter in trained if parameter.ndim == 1], "lr": rate / 4},
        {"params": list(leniency.values()), "lr": 0.01},
    ]
    optimiser = torch.optim.AdamW(groups, lr=rate, betas=(0.9, 0.98), weight_decay=0)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda n: min((n + 1) / WARM_UP_STEPS, 1 - n / len(steps))
    )
    network.train()
    losses = []
    for number, step in enumerate(steps, 1):
        losses.append(0.0)
        for batch in step:
            loss = loss_of(network, batch, leniency)
            loss.backward()
            losses[-1] += loss.item()
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        if number % 100 == 0:
            log.info(f"Step {number} of {len(steps)}: the loss is {sum(losses[-100:]) / 100:.3f}.")
    network.eval()
    return losses
