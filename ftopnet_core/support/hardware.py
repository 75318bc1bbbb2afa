"""Which device and number format to compute in."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch

PRECISIONS = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
AMPERE = 8, 0
EARLIER_TENSOR_CORES = re.compile(r"RTX|V100|TITAN V|\bT4G?\b")
"""By name, because a GTX 16xx reports the same compute capability as these."""


def best_device() -> torch.device:
    """Under `accelerate launch`, "cuda" is this process's own card."""
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def cpu_has(feature: str) -> bool:
    """An older torch has no public way to ask, and gets the answer that is safe: no."""
    can_ask = hasattr(torch.cpu, "get_capabilities")
    return can_ask and bool(torch.cpu.get_capabilities().get(feature))


def has_sound_fp16(device: torch.device) -> bool:
    """Only a card with tensor cores. A GTX 16xx, and macOS since 14.5, draw black in fp16."""
    if device.type != "cuda":
        return False
    if torch.cuda.get_device_capability(device) >= AMPERE:
        return True
    return bool(EARLIER_TENSOR_CORES.search(torch.cuda.get_device_name(device)))


def compute_dtype(device: torch.device, precision: str = "auto") -> torch.dtype:
    """The named precision or, for "auto", the fastest that is safe on `device`."""
    if precision != "auto":
        return PRECISIONS[precision]
    if device.type == "cpu":  # Emulated bf16 is slower than fp32.
        return torch.bfloat16 if cpu_has("avx512_bf16") or cpu_has("amx_bf16") else torch.float32
    return torch.float16 if has_sound_fp16(device) else torch.float32


def wide_range_dtype(device: torch.device, precision: str = "auto") -> torch.dtype:
    """As `compute_dtype`, but never fp16, whose range is too small for VAEs and gradients."""
    dtype = compute_dtype(device, precision)
    if dtype != torch.float16:
        return dtype
    native = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native else torch.float32


def autocast(device: torch.device, dtype: torch.dtype | None = None) -> torch.autocast:
    """Mixed precision for training."""
    dtype = dtype or wide_range_dtype(device)
    return torch.autocast(device.type, dtype, enabled=dtype != torch.float32)


def fast_layout(dtype: torch.dtype) -> torch.memory_format:
    """Channels-last is faster, but its group norm on a CPU errs by 1e-3, which fp32 would show."""
    return torch.contiguous_format if dtype == torch.float32 else torch.channels_last


def pictures_at_once(device: torch.device) -> int:
    """One picture leaves much of a large card idle. Elsewhere, a batch only takes memory."""
    large = device.type == "cuda" and torch.cuda.get_device_properties(device).total_memory > 15e9
    return 8 if large else 1


@contextmanager
def one_thread() -> Iterator[None]:
    """For many tiny operations. torch's threads would spin between them, and starve other work."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
