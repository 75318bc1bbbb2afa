"""Machines that the tests do not run on, as far as their answers can be played."""

import re
import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import grid_sample

from ftopnet_core.geometry import sampled
from ftopnet_core.support.hardware import compute_dtype
from support.commands import run_python
from support.inputs import ROOT

SOURCES = [
    p for top in ("carecom_core", "ftopnet_core", "nodes") for p in (ROOT / top).rglob("*.py")
]


@pytest.mark.parametrize(
    ("name", "capability", "dtype"),
    [
        ("NVIDIA GeForce GTX 1660 SUPER", (7, 5), torch.float32),
        ("NVIDIA T400", (7, 5), torch.float32),
        ("NVIDIA GeForce GTX 1080", (6, 1), torch.float32),
        ("NVIDIA GeForce RTX 2060", (7, 5), torch.float16),
        ("Tesla T4", (7, 5), torch.float16),
        ("NVIDIA H100 80GB HBM3", (9, 0), torch.float16),
    ],
)
def test_fp16_is_used_only_on_cards_where_it_is_sound(monkeypatch, name, capability, dtype):
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: name)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    assert compute_dtype(torch.device("cuda")) == dtype


def test_a_mac_and_a_torch_that_cannot_describe_the_cpu_get_fp32(monkeypatch):
    monkeypatch.delattr(torch.cpu, "get_capabilities", raising=False)
    assert {compute_dtype(torch.device(kind)) for kind in ("mps", "cpu")} == {torch.float32}


@pytest.mark.parametrize("pattern", [r"\btorch(\.\w+)*\._[a-zA-Z]", r"padding_mode=.border"])
def test_nothing_calls_what_a_newer_torch_or_a_mac_may_lack(pattern):
    assert [path.name for path in SOURCES if re.search(pattern, path.read_text())] == []


@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 99))
def test_clamped_sampling_equals_border_padding(height, width, seed):
    generator = torch.Generator().manual_seed(seed)
    maps = torch.rand(1, 2, height, width, generator=generator)
    grid = 3 * torch.rand(1, 5, 5, 2, generator=generator) - 1.5
    expected = grid_sample(maps, grid, padding_mode="border", align_corners=False)
    assert torch.allclose(sampled(maps, grid), expected, atol=1e-5)


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space as Linux does")
@pytest.mark.parametrize("suffix", ["pth", "safetensors"])
def test_too_little_memory_is_not_called_damage(tmp_path, suffix):
    code = f"""if True:
        import pathlib, psutil, resource, torch, safetensors.torch
        from carecom_core.renderers.carecom.model.checkpoint import Checkpoint, UserError
        path = pathlib.Path({str(tmp_path / f"base.{suffix}")!r})
        save = torch.save if path.suffix == ".pth" else safetensors.torch.save_file
        save({{"weight": torch.zeros(50_000_000)}}, path)
        room = psutil.Process().memory_info().vms + 100_000_000
        resource.setrlimit(resource.RLIMIT_AS, (room, room))
        try:
            Checkpoint.open(path)
        except UserError as error:
            print(error)
        path.unlink()
    """
    assert "too little memory to map its 0.2 GB" in run_python("-c", code)
