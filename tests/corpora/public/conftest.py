"""A server on loopback that stands in for GitHub. No test here reaches any other address."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from cochlearn.corpora.public import declaration, download

FOLDER = f"owner/repository/{'0' * 40}/folder/"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.removeprefix(f"/{FOLDER}")
        self.server.asked.append(name)
        faults = self.server.faults.get(name)
        fault, content = faults.pop(0) if faults else None, self.server.files[name]
        if isinstance(fault, int):
            return self.send_error(fault)
        if fault == "altered":
            content = content[::-1]
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if fault == "broken" else content)

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    """`faults` gives, by file, what goes wrong with its next requests: a status, "altered" or "broken"."""

    request_queue_size = 32

    def __init__(self, pins):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address, self.pins = f"http://127.0.0.1:{self.server_port}", pins
        self.files, self.faults, self.asked = {}, {}, []

    def publish(self, data_set, files):
        """Serve synthetic files, and pin the set to them."""
        files = {name: each.encode() if isinstance(each, str) else each for name, each in files.items()}
        self.files |= files
        lines = [f"{hashlib.sha256(each).hexdigest()} {len(each)} {name}" for name, each in files.items()]
        (self.pins / f"{data_set}.pins").write_text("\n".join([FOLDER, *lines]))


@pytest.fixture
def server(tmp_path, monkeypatch):
    (pins := tmp_path / "pins").mkdir()
    for name in declaration.SETS:
        (pins / f"{name}.pins").touch()
    with Server(pins) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(declaration, "PINS", pins)
        monkeypatch.setattr(download, "SERVER", running.address)
        monkeypatch.setattr(download, "RETRIES", 0)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("COCHLEARN_CACHE", str(tmp_path / "cache"))
        monkeypatch.delenv("COCHLEARN_DATA", raising=False)
        monkeypatch.chdir(tmp_path)
        yield running
        running.shutdown()
