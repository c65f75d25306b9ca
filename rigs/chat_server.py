"""A scripted chat server on loopback."""

import json
import threading
import time
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Asked(NamedTuple):
    body: dict
    headers: dict
    time: float
    path: str = ""

    @property
    def prompt(self):
        return "".join(message["content"] for message in self.body["messages"])

    @property
    def data(self):
        text = self.body["messages"][-1]["content"]
        return json.JSONDecoder().raw_decode(text, text.rindex('\n\n{"') + 2 if '\n\n{"' in text else 0)[0]

    @property
    def claims(self):
        """By id, the texts that it asks about."""
        data = self.data
        listed = data.get("nuggets") or data.get("sentences")
        return listed or {"": data.get("passage") or data.get("answer")}


def says(content, finish="stop", usage=None, **message):
    text = content if content is None or isinstance(content, str) else json.dumps(content)
    body = {
        "choices": [{"message": {"role": "assistant", "content": text, **message}, "finish_reason": finish}]
    }
    return 200, body | ({"usage": usage} if usage else {}), {}


def error(status, message="No.", headers=None, **fields):
    return status, {"error": {"message": message, **fields}}, headers or {}


def label_of(text):
    """What the faithful server gives, so that a test can tell that each verdict reached its own item."""
    return len(text) % 3


def faithful(asked):
    """Answers any request of ours as it should, with its verdicts out of order."""
    if "passages" in asked.data and "nuggets" in asked.data:
        new = [
            {"text": text.split(".")[0], "importance": "okay" if int(n) % 2 else "vital", "sources": [int(n)]}
            for n, text in asked.data["passages"].items()
        ]
        return says({"nuggets": asked.data["nuggets"] + new})
    usage = {"prompt_tokens": len(asked.prompt) // 4, "completion_tokens": 10}
    if "" in asked.claims:
        return says({"reason": "So it is.", "label": label_of(asked.claims[""])}, usage=usage)
    labels = [
        {"id": int(n), "reason": "So it is.", "label": label_of(text)} for n, text in asked.claims.items()
    ]
    return says({"verdicts": labels[::-1]}, usage=usage)


class ChatServer(ThreadingHTTPServer):
    """`script` gets each request, and returns a status, a body and headers; or None to drop the connection."""

    daemon_threads, request_queue_size = True, 256

    def __init__(self, script=faithful):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.asked = script, []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        """A client that is killed leaves broken connections."""


def limited(slots, seconds, overflow=None):
    """A script that serves `slots` requests at once. Others queue, or get `overflow`."""
    free = threading.Semaphore(slots)

    def script(asked):
        if not free.acquire(blocking=overflow is None):
            return overflow
        time.sleep(seconds)
        free.release()
        return faithful(asked)

    return script


def rate_limited(requests, seconds, refusal=None, script=faithful):
    """A script that serves so many requests in any span of `seconds`. Others get a 429 with no Retry-After."""
    served, lock = deque(maxlen=requests), threading.Lock()

    def limiting(asked):
        with lock:
            if len(served) == requests and asked.time - served[0] < seconds:
                return refusal or error(429, "Rate limit reached.")
            served.append(asked.time)
        return script(asked)

    return limiting


def reasoning_model(thinking=0):
    """A script that refuses what OpenAI's reasoning models do, and needs room for `thinking` tokens."""

    def script(asked):
        if "max_tokens" in asked.body:
            message = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
            return error(400, message, param="max_tokens", code="unsupported_parameter")
        if asked.body.get("temperature", 1) != 1:
            return error(
                400, "Only the default (1) is supported.", param="temperature", code="unsupported_value"
            )
        if (limit := asked.body.get("max_completion_tokens", thinking)) < thinking:
            return says("", finish="length", usage={"completion_tokens": limit})
        status, body, headers = faithful(asked) if "response_format" in asked.body else says("Honey.")
        return status, body | {"usage": {"completion_tokens": thinking + 10}}, headers

    return script


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append(asked := Asked(body, self.headers, time.monotonic(), self.path))
        if (reply := self.server.script(asked)) is None:
            self.close_connection = True
            return
        status, body, headers = reply
        body = body if isinstance(body, str | bytes) else json.dumps(body)
        payload = body if isinstance(body, bytes) else body.encode()
        with suppress(OSError):
            self.send_response(status)
            for name, value in {
                "Content-Type": "application/json",
                "Content-Length": len(payload),
                **headers,
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(payload)

    def log_message(self, *arguments):
        pass
