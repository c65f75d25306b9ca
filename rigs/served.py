"""The real app in a process of its own."""

import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx


def free_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        return unused.getsockname()[1]


class Served:
    def __init__(self, study, *options, port=0):
        self._command = [sys.executable, "-m", "assay", "serve", str(study.path), *options]
        self.port, self._clients = port, []
        self.start()

    def start(self):
        self._process = subprocess.Popen(
            [*self._command, "--port", str(self.port)], stdout=subprocess.PIPE, text=True
        )
        self.lead_link = self._process.stdout.readline().strip()
        self.port = self.port or urlsplit(self.lead_link).port
        self.url = f"http://127.0.0.1:{self.port}"

    def kill(self):
        self._process.kill()
        self._process.communicate()

    @contextmanager
    def frozen(self):
        """Meanwhile the app accepts connections, and answers nothing."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def client(self, link=None):
        self._clients.append(client := httpx.Client(base_url=self.url, trust_env=False, timeout=60))
        if link:
            client.get(link)
        return client

    def invite(self, name):
        return (
            self.client(self.lead_link)
            .post("/api/lead/invite", json={"name": name, "renew": True})
            .json()["link"]
        )

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for client in self._clients:
            client.close()
        self.kill()
