"""Train the checker, and write its difference from the base model. Run it again to take up a stopped run.

    python -m fit.checker [GOLD] [--work FOLDER] [--output FILE] [--bfloat16]

It needs PyTorch. Afterwards, run `python -m fit.fit_local_judge --write`.
"""

import argparse
import logging
from pathlib import Path

import torch
from safetensors.torch import save

from assay.models.local.delta import path_of
from assay.models.local.hub import CHECKER
from assay.settings import cache_folder
from fit.checker.mixture import mixture, thinned
from fit.checker.network import averaged
from fit.checker.training import new_network, train
from fit.sets import GOLD

# In the second run. With all generated examples the tricks are learned best, and with fewer, real text.
GENERATED_SHARE = 0.5
SETTLING_SHARE, SETTLING_RATE = 0.2, 1.5e-4

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("gold", nargs="?", type=Path, default=GOLD)
parser.add_argument(
    "--work",
    type=Path,
    default=cache_folder() / "checker",
    help="examples and checkpoints; delete it to start anew",
)
parser.add_argument("--output", type=Path, default=path_of(CHECKER))
parser.add_argument("--bfloat16", action="store_true", help="twice as fast, on a processor that has it")
options = parser.parse_args()

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
options.work.mkdir(parents=True, exist_ok=True)
sources = mixture(options.gold, options.work)
network, other = (new_network(torch.bfloat16 if options.bfloat16 else torch.float32) for _ in range(2))
train(network, sources, options.work / "checkpoint-0.pt", seed=0)
train(other, thinned(sources, GENERATED_SHARE, spare_people=True), options.work / "checkpoint-1.pt", seed=1)
network.trained = averaged([network.trained, other.trained])
# What each run learned in a way of its own, the kinds above all, is blurred in their mean until it has settled.
settling = thinned(sources, SETTLING_SHARE, spare_people=False)
train(network, settling, options.work / "checkpoint-2.pt", seed=2, rate=SETTLING_RATE)
options.output.write_bytes(save({name: tensor.detach().half() for name, tensor in network.trained.items()}))
