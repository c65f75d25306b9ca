"""The verifier's graph against the network that was trained, and how it shares and splits its passes."""

from random import Random

import numpy as np
import pytest

from assay.models.local import verifier
from assay.models.local.hub import BASE_VERIFIER, LARGE_VERIFIER
from assay.models.local.protocols import ABSENT, DECLINES, FULL, NO_CLAIM, ClaimRequest
from assay.models.local.verifier import DebertaVerifier
from fit.sets import OURS, read_rows

TEXT = "The ferry leaves Torsay at noon. It takes 40 cars, and the crossing lasts 70 minutes."
FILLER = "The committee met on day {} and adjourned without a vote. "


def verify(*requests, model=BASE_VERIFIER):
    return DebertaVerifier(model).verify(requests)


@pytest.fixture
def passes(monkeypatch):
    """The number of tokens in each pass that is run."""
    sizes, run = [], DebertaVerifier._run

    def counting(self, some):
        sizes.extend(len(text) + sum(map(len, groups)) for text, groups in some)
        return run(self, some)

    monkeypatch.setattr(DebertaVerifier, "_run", counting)
    return sizes


def written_examples(count):
    from fit.verifier.examples import case_examples

    cases, random = read_rows(OURS / "calibration/answers.jsonl")[::45], Random(0)
    return [example for case in cases for example in case_examples(case, case, random)][:count]


@pytest.mark.parametrize(
    ("model", "examples"), [(BASE_VERIFIER, 16), (LARGE_VERIFIER, 6)], ids=["base", "large"]
)
def test_the_graph_at_8_bits_is_the_network_that_was_trained(model, examples):
    torch = pytest.importorskip("torch", reason="needs the transformers extra")
    from fit.verifier.network import Network
    from fit.verifier.packing import load_updates
    from fit.verifier.training import encode

    network, gaps = Network(model).eval(), []
    network.load_updates(load_updates(model.updates_file))
    for example in written_examples(examples):
        row, claims = encode(model, example), [claim.text for claim in example.claims]
        with torch.no_grad():
            logits, _ = network(*(torch.tensor([field]) for field in (row.ids, row.groups, row.positions)))
        groups = [claims] if example.is_one_answer else [[claim] for claim in claims]
        found = verify(*(example.about._replace(claims=tuple(group)) for group in groups), model=model)
        probabilities = [verdict.probabilities for verdicts in found for verdict in verdicts]
        gaps += np.abs(logits[0, list(row.verdicts)].softmax(-1).numpy() - probabilities).max(1).tolist()
    assert len(gaps) >= 15
    assert np.mean(np.array(gaps) <= 0.03) >= 0.9 and np.mean(gaps) < 0.01


def test_training_lowers_the_loss_and_its_updates_can_be_stored(tmp_path):
    pytest.importorskip("torch", reason="needs the transformers extra")
    from fit.verifier.network import Network
    from fit.verifier.packing import load_updates, save_updates
    from fit.verifier.training import encode, train

    rows = sorted(
        (encode(BASE_VERIFIER, example) for example in written_examples(6)), key=lambda row: len(row.ids)
    )
    network = Network(BASE_VERIFIER)
    losses = train(network, [rows[:2]] * 6, rate=0.02, tokens=1000, random=Random(0))
    assert losses[-1] < 0.8 * losses[0]
    save_updates(trained := network.updates(), tmp_path / "updates.safetensors")
    stored, name = load_updates(tmp_path / "updates.safetensors"), "pooler.dense.weight"
    assert stored.keys() == load_updates(BASE_VERIFIER.updates_file).keys()
    before, after = (updates[f"{name}.up"] @ updates[f"{name}.down"] for updates in (trained, stored))
    assert 0 < np.abs(before - after).max() < 0.02 * np.abs(before).max()


def test_the_updates_are_small_enough_to_ship():
    assert sum(model.updates_file.stat().st_size for model in (BASE_VERIFIER, LARGE_VERIFIER)) < 25e6


def test_each_sentence_of_an_answer_gets_its_own_verdict():
    claims = (
        "Glad to help!",
        "The ferry leaves at noon.",
        "Its captain is a poet.",
        "The pages do not give the fare.",
    )
    [verdicts] = verify(ClaimRequest((TEXT,), claims, question="When does it leave, and what is the fare?"))
    assert [np.argmax(verdict.probabilities) for verdict in verdicts] == [NO_CLAIM, FULL, ABSENT, DECLINES]


def test_claims_on_one_text_share_a_pass_and_do_not_change_each_other_at_all(passes):
    answers = [("It takes 40 cars.",), ("It takes 70 cars.", "It is slow. " * 30), ("Noon.",)]
    requests = [ClaimRequest((TEXT,), claims, question="How many cars does it take?") for claims in answers]
    together = verify(*requests)
    assert len(passes) == 1
    assert together == [verify(request)[0] for request in requests]


def test_a_long_text_is_read_to_its_end_at_linear_cost(passes, monkeypatch):
    monkeypatch.setattr(verifier, "WINDOW_TOKENS", 160)
    monkeypatch.setattr(verifier, "OVERLAP_TOKENS", 32)
    costs = []
    for days in (30, 120):
        filler, passes[:] = "".join(map(FILLER.format, range(days))), []
        [[found]], cost = verify(ClaimRequest((filler + TEXT,), ("The ferry takes 40 cars.",))), sum(passes)
        assert found.probabilities[FULL] > 0.5 and max(passes) < 180
        costs.append(cost)
    assert costs[1] < 4.2 * costs[0]
    assert verify(ClaimRequest((filler,), ("The ferry takes 40 cars.",)))[0][0].probabilities[FULL] < 0.5


def test_a_long_claim_is_as_good_as_its_worst_part(monkeypatch):
    monkeypatch.setattr(verifier, "MAX_CLAIM_TOKENS", 7)
    monkeypatch.setattr(verifier, "MAX_GROUP_TOKENS", 20)
    true = "The ferry leaves at noon. " * 5
    found = verify(ClaimRequest((TEXT,), (true,)), ClaimRequest((TEXT,), (true + "Its captain is a poet.",)))
    assert [verdict.p_unsupported > 0.5 for [verdict] in found] == [False, True]
