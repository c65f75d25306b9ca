"""Jobs on a real Ray cluster of two nodes, on loopback."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from assay import Study
from assay.ui.demo import demo_study
from tests.studies import PASSAGES, TOPICS, write


@pytest.fixture
def nodes(monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # keeps Ray to loopback
    cluster_utils = pytest.importorskip("ray.cluster_utils", reason="needs the ray extra")
    node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 100_000_000}
    cluster = cluster_utils.Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    try:
        yield cluster, cluster.add_node(**node)
    finally:
        cluster.shutdown()


def labels(study):
    with study._open() as db:
        return sorted(db.query("SELECT topic, run, part, passage, label, probabilities FROM labels"))


def test_a_node_dies_during_a_job_and_no_label_is_lost_or_doubled(nodes, assay):
    cluster, second = nodes
    shared, alone = demo_study(Path("shared")), demo_study(Path("alone"))
    for study in (shared, alone):
        study.add(
            nuggets=write(
                "n.jsonl",
                [
                    {
                        "qid": "coral",
                        "nuggets": [
                            {"text": f"Corals live {n} years", "importance": "okay"} for n in range(400)
                        ],
                    }
                ],
            )
        )
    options = ["assignment", "--judge", "local:fast"]
    with subprocess.Popen(
        [sys.executable, "-m", "assay", "judge", shared.path, *options, "--ray", cluster.address]
    ) as job:
        while job.poll() is None and len(labels(shared)) < 200:
            time.sleep(0.02)
        assert len(labels(shared)) < 1600
        cluster.remove_node(second, allow_graceful=False)
        assert job.wait(240) == 0
    assay("judge", alone.path, *options)
    assert labels(shared) == labels(alone)
    assert len(labels(shared)) == 1600

    Path("corpus").mkdir()
    for passage in PASSAGES:
        write(f"corpus/{passage['id']}.jsonl", [passage])
    study = Study("s.db")
    study.add(topics=write("t.tsv", TOPICS), corpus="corpus")
    for command in (["search", "s.db", "--run", "bm25"], ["answer", "s.db", "--ranking", "bm25"]):
        subprocess.run([sys.executable, "-m", "assay", *command, "--ray", cluster.address], check=True)
    assert "Bees make honey" in study.export("answers")


def test_an_unreachable_cluster_is_explained(small, assay):
    pytest.importorskip("ray", reason="needs the ray extra")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        assert (
            f"Cannot reach a Ray cluster at {address}"
            in assay("judge", "s.db", "support", "--ray", address, status=2).err
        )


def test_a_missing_extra_names_its_install_command(small, assay, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    assert "pip install '.[ray]'" in assay("judge", "s.db", "support", "--ray", "local", status=2).err
