"""Run in its own process: samples in a batch, and offloaded as on a small GPU."""

import asyncio
import sys
from unittest.mock import patch

import torch
from in_host import load_pack, start_host

from carecom_core.api import Look, Product, read_picture, read_product
from carecom_core.lab.miniature import CHECKPOINT
from carecom_core.renderers.carecom.model.adapter import Adapter
from carecom_core.renderers.carecom.model.checkpoint import Checkpoint
from carecom_core.renderers.carecom.renderer import CareCom
from carecom_core.renderers.contract import Order
from carecom_core.scene.scene import Scene
from support.inputs import ROOT
from support.miniature import BOX


def attributes():
    """Every function and class of the host, and every attribute of those classes."""
    modules = [
        m
        for name, m in list(sys.modules.items())
        if name.split(".")[0] in {"comfy", "folder_paths"}
    ]
    owners = modules + [v for m in modules for v in vars(m).values() if isinstance(v, type)]
    return {
        (id(owner), name): v for owner in owners for name, v in vars(owner).items() if callable(v)
    }


def check_precision(memory, management):
    """Our own layers follow the host: its verdict on the card, on macOS, and --force-fp32."""
    with patch.object(management, "get_torch_device", lambda: torch.device("cuda")):
        for sound, upcast, dtype in (
            (1, 0, torch.float16),
            (0, 0, torch.float32),
            (1, 1, torch.float32),
        ):
            with (
                patch.object(management, "should_use_fp16", return_value=sound),
                patch.object(management, "force_upcast_attention_dtype", return_value=upcast),
            ):
                assert memory.hosted_dtype() == dtype
    with patch.object(memory.launch_flags, "force_fp32", True):
        backbone = memory.hosted_placement("both").placer().backbone
    assert {parameter.dtype for parameter in backbone.parameters()} == {torch.float32}


@torch.inference_mode()
def main():
    start_host()
    from comfy import model_management as management

    for name in (
        "diffusers",
        "peft",
        "cv2",
        "pytorch_lightning",
        "open_clip",
        "torchmetrics",
        "pycocotools",
    ):
        sys.modules[name] = None  # Importing any of these now fails.
    before = attributes()
    pack, base = load_pack(), Checkpoint.open(CHECKPOINT)
    assert all(
        node.define_schema()
        for node in asyncio.run(pack("extension").CareComExtension().get_node_list())
    )
    layer = "model.diffusion_model.middle_block.1.transformer_blocks.0.attn2.to_v"
    rows, columns = base.shapes[f"{layer}.weight"]
    adapter = Adapter(
        base.calibrators(), {layer: (torch.randn(2, columns) / 9, torch.randn(rows, 2) / 9)}, {}
    )
    product, plate = (
        read_product(ROOT / "samples/miniature/object"),
        Scene(read_picture(ROOT / "samples/miniature/table.png")),
    )
    # Layers are built lazily, as on a GPU.
    with patch("comfy.memory_management.aimdo_enabled", True):
        model, vae, encoder = pack("host.loading").load_all(base, "fp32")
    model = pack("host.binding").with_adapter(model, adapter)

    def renderer_with(name, model=model):
        sampler = pack("host.sampling").Sampler(3, sampler_name=name)
        with patch.object(pack("host.backend"), "pictures_at_once", lambda _: 8):
            backend = pack("host.backend").HostBackend(model, vae, encoder.encode_product, sampler)
        return CareCom(backend, look=Look(background_back=False))

    renderer = renderer_with("dpmpp_2m")
    order = Order(product, plate, BOX)
    roomy = renderer.render(order).product.colour
    other = Order(Product(product.views[:1] * len(product.views)), plate, BOX.moved(-3, 0), seed=1)
    together = renderer.begin([order, other])[1]().product.colour
    assert abs(together - renderer.render(other).product.colour).max() < 1e-3
    # One that adds noise at each step must not be given a batch.
    assert (renderer.batch_size, renderer_with("euler_ancestral").batch_size) == (8, 1)
    after = attributes()
    assert all(after[key] is value for key, value in before.items()), (
        "an attribute of the host was replaced"
    )

    cloned = model.deepclone_multigpu(torch.device("cpu"))
    assert abs(renderer_with("dpmpp_2m", cloned).render(order).product.colour - roomy).max() < 1e-3
    check_precision(pack("host.memory"), management)

    management.unload_all_models()
    assert not management.current_loaded_models
    management.is_device_cpu, management.lowvram_available = lambda _: False, True
    management.vram_state, management.get_free_memory = management.VRAMState.NO_VRAM, _plenty
    cramped = renderer.render(order).product.colour
    assert model.model.model_lowvram, "the host did not offload"
    assert abs(cramped - roomy).max() < 1e-3


def _plenty(dev=None, torch_free_too=False):
    return (2**32, 2**32) if torch_free_too else 2**32


main()
