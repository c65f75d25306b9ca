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
from fit.checker.mixture import mixture
from fit.checker.training import new_network, train
from fit.sets import GOLD

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("gold", nargs="?", type=Path, default=GOLD)
parser.add_argument(
    "--work",
    type=Path,
    default=cache_folder() / "checker",
    help="examples and checkpoint; delete it to start anew",
)
parser.add_argument("--output", type=Path, default=path_of(CHECKER))
parser.add_argument("--bfloat16", action="store_true", help="twice as fast, on a processor that has it")
options = parser.parse_args()

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
network = new_network(torch.bfloat16 if options.bfloat16 else torch.float32)
options.work.mkdir(parents=True, exist_ok=True)
train(network, mixture(options.gold, options.work), options.work / "checkpoint.pt")
options.output.write_bytes(save({name: tensor.detach().half() for name, tensor in network.trained.items()}))
