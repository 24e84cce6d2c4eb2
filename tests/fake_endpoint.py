"""A scripted OpenAI-compatible server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-test-0123456789abcdef"


def chat(content, ending="stop", **message):
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": ending}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 3}}


def error(status, code="error", message="No"):
    return status, {"error": {"code": code, "type": code, "message": message}}


class Fake(ThreadingHTTPServer):
    """Gives the scripted answers in order, and then ordinary ones."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.seen, self.lock = [], [], threading.Lock()
        self.open = self.most_open = 0
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def handle_error(self, *_):
        """A client that timed out has hung up."""


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        fake = self.server
        with fake.lock:
            fake.seen.append(
                (f"{self.path}\n{self.headers}", json.loads(self.rfile.read(int(self.headers["content-length"]))))
            )
            answer = fake.script.pop(0) if fake.script else chat("A fine reply")
            fake.open += 1
            fake.most_open = max(fake.most_open, fake.open)
        status, body, *headers = answer() if callable(answer) else answer
        with fake.lock:
            fake.open -= 1
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header(*(headers or ["retry-after-ms", "1"]))
        self.send_header("location", getattr(fake, "redirect", ""))
        self.end_headers()
        self.wfile.write(body.encode() if isinstance(body, str) else json.dumps(body).encode())

    def log_message(self, *_):
        pass
