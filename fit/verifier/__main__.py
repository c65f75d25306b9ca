"""Train the verifier's updates, and write them in the form that the package ships.

python -m fit.verifier large OUTPUT.safetensors

The large model saw 35 million tokens, at 37,000 a second on one H100. The shipped updates were trained in two stages
by an earlier form of this code; this form has been run only for a few steps, on a CPU. A loss that stays near 0.65
means that the model has collapsed, as the large one did at a rate of 4e-4 when the text could attend to the claims.
"""

import argparse
import logging
from pathlib import Path
from random import Random

import torch

from assay.models.local.hub import BASE_VERIFIER, LARGE_VERIFIER
from assay.models.pretrained import best_device
from fit.sets import GOLD
from fit.verifier.examples import Data
from fit.verifier.network import Network
from fit.verifier.packing import load_updates, save_updates
from fit.verifier.training import encode, train

MODELS = {"large": LARGE_VERIFIER, "base": BASE_VERIFIER}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("size", choices=MODELS)
    parser.add_argument("output", type=Path)
    parser.add_argument("--public", type=Path, default=GOLD.parent, help="the folder of public data")
    parser.add_argument("--start", type=Path, help="updates to go on from, such as the package's")
    parser.add_argument("--passes", type=int, default=5)
    parser.add_argument("--examples", type=int, help="the most in a pass, for a trial")
    parser.add_argument("--rate", type=float, default=2.5e-4, help="the learning rate")
    parser.add_argument("--tokens", type=int, default=12_000, help="in one step")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    torch.manual_seed(options.seed)
    model, random, data = MODELS[options.size], Random(options.seed), Data(options.public)
    network = Network(model).to(best_device())
    if options.start:
        network.load_updates(load_updates(options.start))
    passes = []
    for _ in range(options.passes):
        examples = data.one_pass(random)
        random.shuffle(examples)
        encoded = (encode(model, example) for example in examples[: options.examples])
        passes.append([row for row in encoded if row])
    train(network, passes, options.rate, options.tokens, random)
    save_updates(network.updates(), options.output)


if __name__ == "__main__":
    main()
