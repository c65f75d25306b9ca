"""Proxy and certificate settings, for every kind of connection. All addresses are this test's own, on loopback."""

import os
import socket
import socketserver
import ssl
import subprocess
import threading
from pathlib import Path

import huggingface_hub
import pytest
from huggingface_hub import constants

from assay import AssayError
from assay.models.local.hub import RERANKER
from assay.models.pretrained import Pretrained
from rigs.chat_server import ChatServer, error, says
from tests.studies import write


class _Denies(socketserver.BaseRequestHandler):
    def handle(self):
        self.request.recv(65536)
        self.request.sendall(b"HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n")


@pytest.fixture(scope="module")
def hosts(tmp_path_factory):
    """A server whose certificate nobody has signed, a proxy that wants a password, and a closed port."""
    pem = tmp_path_factory.mktemp("tls") / "server.pem"
    making = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [*making.split(), "-keyout", pem.with_name("key"), "-out", pem], check=True, capture_output=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem, pem.with_name("key"))

    class Secure(ChatServer):
        def get_request(self):
            connection, address = super().get_request()
            return context.wrap_socket(connection, server_side=True), address

    with (
        Secure(lambda asked: (200, says("Honey.")[1] | {"answer": "Honey."}, {})) as server,
        socketserver.TCPServer(("127.0.0.1", 0), _Denies) as proxy,
        socket.socket() as closed,
    ):
        closed.bind(("127.0.0.1", 0))
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        yield {
            "url": server.url.replace("http:", "https:"),
            "pem": pem,
            "proxy": f"127.0.0.1:{proxy.server_address[1]}",
            "closed": f"127.0.0.1:{closed.getsockname()[1]}",
        }
        proxy.shutdown()


@pytest.fixture
def environment(hosts, monkeypatch, tmp_path):
    """Return a function that sets variables. The hub is the test's server, and nothing is downloaded yet."""
    for name in [name for name in os.environ if name.upper().endswith("_PROXY")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HF_ENDPOINT", hosts["url"])
    monkeypatch.setattr(constants, "ENDPOINT", hosts["url"])
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", hosts["url"] + "/{repo_id}/{revision}/{filename}"
    )
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # between the library's retries
    Path("junk.pem").write_text("junk")

    def set_variables(**values):
        for name, value in values.items():
            monkeypatch.setenv(name, value.format(**hosts))
        huggingface_hub.close_session()

    yield set_variables
    huggingface_hub.close_session()


@pytest.fixture
def answer(assay, hosts):
    def run(system, status):
        assay("add", "s.db", "--topics", write("topics.tsv", "t\tWhat do bees make?\n"))
        return assay("answer", "s.db", f"--system={system}", f"--base-url={hosts['url']}", status=status)

    return run


@pytest.mark.parametrize(
    ("variables", "advice"),
    [
        ({}, "SSL_CERT_FILE names a PEM file"),
        ({"SSL_CERT_FILE": "gone.pem"}, "SSL_CERT_FILE names gone.pem, which is not a file"),
        ({"SSL_CERT_FILE": "junk.pem"}, "SSL_CERT_FILE names a PEM file"),
        ({"HTTPS_PROXY": "http://{closed}"}, "proxy settings in HTTPS_PROXY"),
        ({"HTTPS_PROXY": "http://{proxy}"}, "407 Proxy Authentication Required. Check the proxy settings"),
        ({"HTTPS_PROXY": "socks5://{proxy}"}, "proxy settings in HTTPS_PROXY"),
        ({"HTTPS_PROXY": "socks://me:hunter2@{closed}"}, "proxy settings in HTTPS_PROXY"),
        ({"https_proxy": "http://me:hunter2@127.0.0.1:port"}, "proxy settings in https_proxy"),
    ],
)
def test_a_setting_that_breaks_a_connection_is_named(environment, answer, hosts, variables, advice):
    environment(**variables)
    messages = [answer(system, 2).err for system in ("openai:m", hosts["url"])]
    with pytest.raises(AssayError, match="Check HF_ENDPOINT") as raised:
        RERANKER.file("config.json")
    for message in (*messages, str(raised.value)):
        assert (advice in message, "hunter2" in message) == (True, False), message


def test_a_server_that_is_exempt_from_a_socks_proxy_is_reached(environment, answer, hosts):
    environment(ALL_PROXY="socks5://{closed}", NO_PROXY="127.0.0.1", SSL_CERT_FILE="{pem}")
    for system in ("openai:m", hosts["url"]):
        answer(system, 0)


def test_a_plain_proxy_that_wants_a_password_stops_the_job_at_once(assay, small, server):
    server.script = lambda asked: error(407)
    assert "HTTP_PROXY" in assay("judge", "s.db", "relevance", "--judge=openai:m", status=2).err
    assert len(server.asked) == 1


def test_an_hf_model_names_the_setting_too(environment, monkeypatch):
    pytest.importorskip("transformers", reason="needs the transformers extra")
    environment(HTTPS_PROXY="socks5://{proxy}")
    with pytest.raises(AssayError, match="proxy settings in HTTPS_PROXY"):
        Pretrained("some/model").load("AutoConfig")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(AssayError, match="HF_HUB_OFFLINE"):
        Pretrained("some/model").load("AutoConfig")
