"""A real ComfyUI on loopback, and graphs to post to it."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import requests
import torch

from support.inputs import ROOT, pixels, save

HOST = Path(os.environ.get("COMFYUI_DIR", ROOT / ".host/ComfyUI")).resolve()
HOSTS_PACKAGES = ROOT / ".host/packages"
MINIATURE = "miniature (teaching model)"
TEST_NODES = "foreign_model.py", "probes.py", "tiny_edit_models.py"
DEVICE = [] if torch.cuda.is_available() else ["--cpu"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Link(list):
    """A node's first output; `link.out(n)` is another."""

    def out(self, index):
        return Link([self[0], index])


class Graph:
    """`graph.NodeId(input=...)` adds a node, with the host's defaults for its other widgets."""

    def __init__(self, host):
        self.host, self.nodes = host, {}

    def __getattr__(self, kind):
        def add(**inputs):
            defaults = {}
            for name, (form, *rest) in self.host.info[kind]["input"]["required"].items():
                options = rest[0] if rest else {}
                choices = form if isinstance(form, list) else options.get("options")
                if "default" in options or choices or form == "STRING":
                    defaults[name] = options.get("default", choices[0] if choices else "")
            key = str(max(map(int, self.nodes), default=0) + 1)
            self.nodes[key] = {"class_type": kind, "inputs": defaults | inputs}
            return Link([key, 0])

        return add

    def image(self, image, suffix="png"):
        name = f"{time.monotonic_ns()}.{suffix}"
        save(image, self.host.input / name)
        return self.LoadImage(image=name)

    def mask(self, image):
        """From a picture that is white where the mask is."""
        return self.ImageToMask(image=self.image(image), channel="red")

    def box(self, x1, y1, x2, y2):
        return self.PrimitiveBoundingBox(x=x1, y=y1, width=x2 - x1, height=y2 - y1)

    def show(self, image):
        return self.PreviewImage(images=image)

    def show_mask(self, mask):
        return self.show(self.MaskToImage(mask=mask))

    def text(self, value):
        return self.PreviewAny(source=value)

    def run(self):
        result = self.host.wait(self.host.queue(self.nodes))
        assert result.error is None, result.error + "".join(result.failure.get("traceback", []))
        return result

    def fail(self):
        result = self.host.wait(self.host.queue(self.nodes))
        assert result.error is not None, "the graph was expected to fail"
        return result


class Result:
    def __init__(self, host, history):
        self.host, self.outputs = host, history["outputs"]
        events = dict(history["status"]["messages"])
        self.failure, self.interrupted = (
            events.get("execution_error"),
            "execution_interrupted" in events,
        )
        self.error = self.failure and self.failure["exception_message"]

    def paths(self, link):
        entries = self.outputs[link[0]]["images"]
        return [self.host.base / e["type"] / e["subfolder"] / e["filename"] for e in entries]

    def images(self, link):
        return [pixels(path) for path in self.paths(link)]

    def image(self, link):
        (image,) = self.images(link)
        return image

    def text(self, link):
        shown = self.outputs[link[0]]
        return "\n".join(shown.get("text") or shown["carecom_note"])

    def json(self, link):
        return json.loads(self.text(link))


class Host:
    def __init__(self, base, port, process):
        self.base, self.input, self.output = base, base / "input", base / "output"
        self.url, self.process = f"http://127.0.0.1:{port}", process
        self.http = requests.Session()
        self.http.trust_env = False
        self.info = {}

    def get(self, path):
        return self.http.get(self.url + path, timeout=60)

    def post(self, path, body):
        return self.http.post(self.url + path, json=body, timeout=60)

    def graph(self):
        return Graph(self)

    def queue(self, nodes):
        reply = self.post("/prompt", {"prompt": nodes}).json()
        assert not reply.get("node_errors") and "prompt_id" in reply, reply
        return reply["prompt_id"]

    def wait(self, prompt, seconds=3600):
        return Result(
            self, until(lambda: self.get(f"/history/{prompt}").json().get(prompt), seconds)
        )


def until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value


@contextmanager
def running_host(base, *flags, python=sys.executable, pack=ROOT, port=None):
    for name in ("custom_nodes", "input", "output", "user", "models/checkpoints", "models/loras"):
        (base / name).mkdir(parents=True, exist_ok=True)
    if pack and not (base / "custom_nodes/ComfyUI-CareCom").exists():
        (base / "custom_nodes/ComfyUI-CareCom").symlink_to(pack)
    for name in TEST_NODES:
        shutil.copy(Path(__file__).with_name(name), base / "custom_nodes")
    port, log = port or free_port(), base / "host.log"
    command = [python, "main.py", *DEVICE, "--listen", "127.0.0.1", "--port", str(port), *flags]
    command += [
        "--disable-api-nodes",
        "--base-directory",
        base,
        "--database-url",
        "sqlite:///:memory:",
    ]
    older = {"PYTHONPATH": str(HOSTS_PACKAGES)} if python == sys.executable else {}
    environment = os.environ | older
    with (
        log.open("w") as file,
        subprocess.Popen(command, cwd=HOST, env=environment, stdout=file, stderr=file) as process,
    ):
        host = Host(base, port, process)

        def started():
            assert process.poll() is None, log.read_text()
            return "To see the GUI" in log.read_text()

        try:
            until(started)
            host.info = host.get("/object_info").json()
            assert "CareComSampler" in host.info, log.read_text()
            yield host
        finally:
            process.kill()
