"""Downloads, from a hub on loopback whose line can be cut."""

import hashlib
import os
import random
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ftopnet_core.models import DINOV2

CONTENT = random.Random(0).randbytes(25_000_000)
CUT_AT = 22_000_000
"""Past two of the library's chunks."""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.answer(200, len(CONTENT))

    def do_GET(self):
        if "/resolve/" not in self.path:
            self.send_error(404)
            return
        start = int(self.headers.get("Range", "bytes=0-")[len("bytes=") :].partition("-")[0])
        self.server.starts.append(start)
        self.answer(206 if start else 200, len(CONTENT) - start)
        if not (self.server.is_cut and start):
            self.wfile.write(self.server.content[start : CUT_AT if self.server.is_cut else None])

    def answer(self, status, length):
        self.send_response(status)
        self.send_header("Content-Length", str(length))
        self.send_header("ETag", f'"{hashlib.sha256(CONTENT).hexdigest()}"')
        self.send_header("X-Repo-Commit", DINOV2.revision)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.is_cut, server.content, server.starts = False, CONTENT, []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        settings = os.environ | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path),
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_DISABLE_PROGRESS_BARS": "1",
            "no_proxy": "127.0.0.1",
        }
        server.python = lambda *words: subprocess.run(
            [sys.executable, *map(str, words)], env=settings, capture_output=True, text=True
        )
        yield server
        server.shutdown()


def test_a_cut_gives_one_line_and_the_next_run_resumes(hub):
    hub.is_cut = True
    failed = hub.python("-m", "carecom_core", "download")
    (line,) = failed.stderr.splitlines()
    assert failed.returncode == 1 and "Run this again to resume" in line
    hub.is_cut, hub.starts = False, []
    path = hub.python("-m", "carecom_core", "download").stdout.strip()
    assert hub.starts[0] > CUT_AT / 2
    find = (
        "from carecom_core.renderers.carecom.download import *; print(downloaded().stat().st_size)"
    )
    assert hub.python("-c", find).stdout.strip() == str(len(CONTENT)) and path.endswith(".pth")


def test_a_small_model_resumes_too(hub):
    locate = "from ftopnet_core.models import DINOV2; print(DINOV2.locate(None))"
    hub.is_cut = True
    assert "DINOv2 could not be loaded. Run this again" in hub.python("-c", locate).stderr
    hub.is_cut, hub.starts = False, []
    assert hub.python("-c", locate).stdout.strip().endswith(DINOV2.revision)
    assert hub.starts[0] > CUT_AT / 2


def test_damage_is_found_and_nobodys_file_is_replaced(hub, tmp_path):
    download, file = (
        ("-m", "carecom_core", "download", "--to", tmp_path),
        tmp_path / "ObjectStitch.pth",
    )
    hub.content = CONTENT[::-1]
    assert "arrived damaged" in hub.python(*download).stderr and not file.exists()
    hub.content = CONTENT
    assert hub.python(*download).returncode == 0 and file.read_bytes() == CONTENT
    file.write_bytes(b"my own finetune")
    assert "is not the published file" in hub.python(*download).stderr
    assert file.read_bytes() == b"my own finetune"
