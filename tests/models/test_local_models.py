"""The ONNX graphs, against transformers and against themselves, and what happens when files cannot be had."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.errors import AssayError
from assay.models.local import hub, sessions
from assay.models.local.embeddings import embed
from assay.models.local.hub import EMBEDDER, LANGUAGE_MODEL, MULTILINGUAL_RERANKER, RERANKER
from assay.models.local.likelihood import negative_log_likelihoods
from assay.models.local.reranker import relevance
from assay.models.local.runtime import framed, open_session, run, token_ids, windows

FILLER = "The committee met on Tuesday and adjourned without a vote. "
PAIRS = [
    ("Lise Meitner explained nuclear fission in 1939.", "Fission was explained in the 1930s."),
    ("Lise Meitner explained nuclear fission in 1939.", "Nobody has explained fission."),
    ("Lise Meitner explained nuclear fission in 1939.", "Meitner liked to play the piano."),
    ("what slows neutrons", "Heavy water slows neutrons in some reactors."),
    ("what slows neutrons", "Light water cools turbines in some stations."),
    (FILLER * 13 + "Then it rained.", "It rained."),
]


def session_for(model, quantised):
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        sessions.build_graph(model, quantised).save(path := Path(folder, "graph.onnx"))
        return open_session(str(path))


def logits_of(session, model):
    inputs = [framed(model, *(token_ids(model, text) for text in pair)) for pair in PAIRS]
    return np.concatenate(run(session, inputs))


@pytest.fixture(
    scope="module",
    params=[RERANKER, MULTILINGUAL_RERANKER],
    ids=["bert", "xlm-r"],
)
def exact(request):
    """A model, and its logits at 32 bits."""
    model = request.param
    return model, logits_of(session_for(model, quantised=False), model)


def test_graph_matches_transformers(exact):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    model, logits = exact
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(model.file("tokenizer.json")))
    reference = transformers.AutoModelForSequenceClassification.from_pretrained(
        model.file("config.json").parent, dtype=torch.float32
    )
    with torch.no_grad():
        inputs = [tokenizer(*pair, return_tensors="pt", return_token_type_ids=True) for pair in PAIRS]
        expected = torch.cat([reference(**one).logits for one in inputs])
    np.testing.assert_allclose(logits, expected.numpy(), atol=1e-3)


def test_the_language_model_matches_transformers():
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    sentences = ["The committee met on Tuesday.", "It adjourned without a vote."]
    ids = torch.tensor([[50256, *token_ids(LANGUAGE_MODEL, " ".join(sentences))]])
    reference = transformers.AutoModelForCausalLM.from_pretrained(
        LANGUAGE_MODEL.name, revision=LANGUAGE_MODEL.revision
    )
    with torch.no_grad():
        expected = torch.nn.functional.cross_entropy(
            reference(ids).logits[0, :-1], ids[0, 1:], reduction="none"
        )
    found, long = negative_log_likelihoods([sentences, sentences * 40])
    assert [len(sentence) for sentence in found] == [
        len(token_ids(LANGUAGE_MODEL, s)) for s in (sentences[0], " " + sentences[1])
    ]
    assert np.abs(np.concatenate(found) - expected.numpy()).mean() < 0.2
    assert [len(sentence) for sentence in long[2:]] == [len(sentence) for sentence in found] * 39


def test_a_graph_holds_no_weight():
    sessions.build_graph(RERANKER).save(path := Path("graph.onnx"))
    assert path.stat().st_size < 200_000 < path.with_suffix(".weights").stat().st_size / 100


def test_8_bits_stay_close_to_32(exact):
    model, logits = exact
    quantised = logits_of(session_for(model, quantised=True), model)
    assert np.corrcoef(logits.ravel(), quantised.ravel())[0, 1] > 0.99
    assert 0 < np.abs(logits - quantised).mean() < 0.3


def test_the_vectors_match_transformers():
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    reference = transformers.AutoModel.from_pretrained(EMBEDDER.name, revision=EMBEDDER.revision)
    for text, _ in PAIRS[:4]:
        with torch.no_grad():
            tokens = reference(torch.tensor([framed(EMBEDDER, token_ids(EMBEDDER, text))[0]]))[0][0]
        assert embed([text])[0] @ torch.nn.functional.normalize(tokens.mean(0), dim=0).numpy() > 0.98


@pytest.mark.parametrize("score", [relevance, lambda pairs: embed([text for _, text in pairs])])
def test_a_result_does_not_depend_on_its_batch(score):
    pairs = [("It is a dog.", f"It is a {word}.") for word in ("cat", "pet", "tree")] + PAIRS[:1]
    np.testing.assert_array_equal(score(pairs), np.concatenate([score([pair]) for pair in pairs]))
    assert len(score([])) == 0


def test_vectors_are_unit_and_near_for_like_meaning():
    cat, kitten, tax, _ = vectors = embed(["A cat sat.", "A kitten is sitting.", "Tax law", ""])
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert cat @ kitten > cat @ tax + 0.3


def test_the_end_of_long_text_counts():
    question, answer = PAIRS[3]
    found, absent = relevance([(question, FILLER * 60 + answer), (question, FILLER * 60)])
    assert found > absent + 3
    long, longer, alone = embed([FILLER * 30, FILLER * 30 + answer * 20, answer])
    assert longer @ alone > long @ alone + 0.2


@given(st.integers(0, 300), st.integers(1, 40), st.integers(0, 20))
def test_windows_fit_and_cover(length, step, overlap):
    ids = list(range(length))
    pieces = windows(ids, step + overlap, overlap)
    assert max(map(len, pieces)) <= step + overlap
    assert pieces[0] + [token for piece in pieces[1:] for token in piece[overlap:]] == ids


@pytest.mark.parametrize("ending", ["onnx", "weights"])
def test_a_damaged_graph_is_built_again(tmp_path, monkeypatch, ending):
    monkeypatch.setenv("ASSAY_CACHE", str(tmp_path))
    expected = logits_of(sessions.session_of.__wrapped__(RERANKER), RERANKER)
    [file] = tmp_path.glob(f"*.{ending}")
    os.truncate(file, file.stat().st_size - 1000)
    np.testing.assert_array_equal(logits_of(sessions.session_of.__wrapped__(RERANKER), RERANKER), expected)


def test_a_cache_that_cannot_be_written_says_what_to_do(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("ASSAY_CACHE", str(tmp_path / "file" / "cache"))
    with pytest.raises(AssayError, match="set ASSAY_CACHE"):
        sessions.session_of.__wrapped__(RERANKER)


def test_damaged_weights_say_what_to_delete(tmp_path, monkeypatch):
    config = RERANKER.file("config.json")
    (tmp_path / "broken").write_bytes(b"half a download")
    monkeypatch.setattr(
        hub.Model, "file", lambda _, name: config if name == config.name else tmp_path / "broken"
    )
    with pytest.raises(AssayError, match=r"Delete .*broken"):
        sessions.build_graph(RERANKER)


def python(code, **variables):
    return subprocess.run(
        [sys.executable, "-c", code], env=os.environ | variables, capture_output=True, text=True
    )


def test_offline_with_no_model_says_what_to_do(tmp_path):
    code = "import logging; logging.basicConfig(level=20); "
    code += "from assay.models.local.embeddings import embed; embed(['a'])"
    done = python(code, HF_HUB_CACHE=str(tmp_path), HF_HUB_OFFLINE="1")
    assert "is not downloaded. HF_HUB_OFFLINE" in done.stderr
    assert "Downloading" not in done.stderr


def test_once_downloaded_no_connection_is_opened():
    relevance(PAIRS[:1])
    done = python(
        "import os, sys\n"
        "sys.addaudithook(lambda event, _: event in ('socket.connect', 'socket.getaddrinfo') and os._exit(9))\n"
        "from assay.models.local.reranker import relevance\n"
        "relevance([('a', 'b')])\n"
        "assert 'torch' not in sys.modules"
    )
    assert done.returncode == 0, done.stderr
