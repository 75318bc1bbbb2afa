import os
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass

import pytest
from hypothesis import settings

from ftopnet_core.models import DINOV2
from ftopnet_core.support.hub import MissingModel
from support.commands import run_python, words
from support.host import HOST, running_host
from support.inputs import SHARED

# By default, CUDA's fp32 convolutions keep 10 bits. The test host inherits this too.
os.environ["NVIDIA_TF32_OVERRIDE"] = "0"
# Cut-outs start from an empty cache, and leave the user's alone.
MATTES = tempfile.TemporaryDirectory()
os.environ["HF_ASSETS_CACHE"] = MATTES.name

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=100, database=None
)
settings.load_profile("seeded")


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture(scope="session", autouse=True)
def dinov2():
    """Whether it is on the disk decides whether a plate is read, so no test may be the first."""
    with suppress(MissingModel):
        DINOV2.locate(None)


@pytest.fixture
def carecom(capsys):
    """Runs the command in this process. Keywords become options."""
    from carecom_core.cli import main

    def run(*arguments, status=0, main=main, **options):
        capsys.readouterr()
        outcome = Outcome(main(words(*arguments, **options)), *capsys.readouterr())
        assert outcome.status == status, outcome.err
        return outcome

    return run


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the reference data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def stand_in(shared, tmp_path_factory):
    """ObjectStitch's layout at 70 M parameters, with noise for weights."""
    path = tmp_path_factory.mktemp("stand-in") / "small.pth"
    run_python(shared / "objectstitch/stand_in.py", "small", path)
    yield path
    path.unlink()


@pytest.fixture(scope="session")
def miniature():
    from carecom_core.lab.miniature import CHECKPOINT
    from carecom_core.renderers.carecom.model.checkpoint import Checkpoint

    return Checkpoint.open(CHECKPOINT)


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    """`object/`, `table.png` and `truth.png`, from the miniature's world."""
    from carecom_core.imaging.files import write_pictures
    from carecom_core.lab.miniature.showcase import miniature_inputs

    folder = tmp_path_factory.mktemp("world")
    write_pictures(folder, miniature_inputs())
    return folder


@pytest.fixture(scope="session")
def host_folder():
    if not (HOST / "main.py").is_file():
        pytest.skip("needs ComfyUI: run `make test`, or set COMFYUI_DIR")
    return HOST


@pytest.fixture(scope="session")
def host(host_folder, world, tmp_path_factory):
    with running_host(tmp_path_factory.mktemp("host")) as running:
        shutil.copytree(world, running.input / "miniature")
        yield running


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="session")
def wide_profile():
    """Display P3."""
    import pyvips

    image = pyvips.Image.black(1, 1, bands=3).copy(interpretation="srgb")
    return image.icc_transform("p3", input_profile="srgb").get("icc-profile-data")


@pytest.fixture(scope="session")
def objects(tmp_path_factory):
    """Four folders of three views, each a photo with its mask."""
    from PIL import Image

    from carecom_core.lab.studio.world import photograph
    from support.inputs import save

    folder = tmp_path_factory.mktemp("objects")
    for subject in range(4):
        for take in range(3):
            view = photograph(f"tests/{subject}", take).view
            save(Image.fromarray(view.pixels), folder / f"{subject}/{take}.jpg", quality=95)
            save(Image.fromarray(view.matte), folder / f"{subject}/{take}.png")
    return folder
