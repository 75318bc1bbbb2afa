"""Nodes for the test host: real edit architectures at their smallest, with random weights."""

from functools import partial
from pathlib import Path
from unittest.mock import patch

import comfy.ldm.flux.model
import comfy.ldm.wan.vae
import comfy.model_patcher
import comfy.sd
import comfy.supported_models
import comfy.text_encoders.flux
import comfy.text_encoders.qwen_image
import comfy.text_encoders.qwen_vl
import folder_paths
import torch
from comfy.supported_models_base import ClipTarget
from safetensors.torch import save_file

TEXT = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_attention_heads": 1,
    "num_key_value_heads": 1,
}
KLEIN = {
    "image_model": "flux2",
    "axes_dim": [32] * 4,
    "num_heads": 1,
    "mlp_ratio": 3.0,
    "theta": 2000,
    "in_channels": 128,
    "out_channels": 128,
    "hidden_size": 128,
    "context_in_dim": 96,
    "vec_in_dim": None,
    "patch_size": 1,
    "depth": 1,
    "depth_single_blocks": 1,
    "guidance_embed": False,
    "global_modulation": True,
    "mlp_silu_act": True,
    "qkv_bias": False,
    "ops_bias": False,
    "ref_index_scale": 10.0,
    "txt_ids_dims": [3],
    "default_ref_method": "index",
}
KLEIN_VAE = {
    "double_z": True,
    "z_channels": 32,
    "resolution": 256,
    "in_channels": 3,
    "out_ch": 3,
    "ch": 32,
    "ch_mult": [1] * 4,
    "num_res_blocks": 1,
    "attn_resolutions": [],
    "batch_norm_latent": True,
}
QWEN = {
    "image_model": "qwen_image",
    "num_layers": 1,
    "num_attention_heads": 1,
    "joint_attention_dim": 32,
}


def randomised(module):
    generator = torch.Generator().manual_seed(0)
    for name, parameter in module.named_parameters():
        values = torch.randn(parameter.shape, generator=generator)
        if ("norm" in name.lower() and parameter.ndim == 1) or name.endswith("gamma"):
            parameter.copy_(values / 10 + (not name.endswith("bias")))
        else:
            parameter.copy_(values / (parameter[0].numel() ** 0.5 if parameter.ndim > 1 else 50))
    return module


def model_of(kind, config):
    config, cpu = kind(dict(config)), torch.device("cpu")
    config.set_inference_dtype(torch.float32, None)
    return comfy.model_patcher.ModelPatcher(randomised(config.get_model({})), cpu, cpu)


def clip_of(tokenizer, model, name, layers):
    options = {f"{name}_model_config": TEXT | {"num_hidden_layers": layers}, "dtype": torch.float32}
    clip = comfy.sd.CLIP(ClipTarget(tokenizer, model), model_options=options)
    randomised(clip.cond_stage_model)
    return clip


class TinyKlein:
    """It also saves its weights in the output folder, for diffusers to read."""

    RETURN_TYPES, FUNCTION = ("MODEL", "CLIP", "VAE"), "make"

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {}}

    def make(self):
        text = comfy.text_encoders.flux
        model = model_of(comfy.supported_models.Flux2, KLEIN)
        clip = clip_of(text.KleinTokenizer, text.klein_te(), "qwen3_4b", layers=28)
        vae = comfy.sd.VAE(sd={}, config={"params": {"embed_dim": 32, "ddconfig": KLEIN_VAE}})
        vae.downscale_ratio, vae.upscale_ratio, vae.latent_channels = 16, 16, 128
        parts = {
            "transformer": model.model.diffusion_model,
            "text_encoder": clip.cond_stage_model.qwen3_4b.transformer,
            "vae": randomised(vae.first_stage_model),
        }
        for name, part in parts.items():
            path = Path(folder_paths.get_output_directory(), f"klein-{name}.safetensors")
            save_file({key: value.contiguous() for key, value in part.state_dict().items()}, path)
        return model, clip, vae


class TinyQwen(TinyKlein):
    def make(self):
        text, vision = comfy.text_encoders.qwen_image, comfy.text_encoders.qwen_vl
        small = partial(
            vision.Qwen2VLVisionTransformer, intermediate_size=32, num_heads=1, num_layers=1
        )
        with patch.object(
            vision, "Qwen2VLVisionTransformer", lambda **k: small(**k | {"hidden_size": 32})
        ):
            clip = clip_of(text.QwenImageTokenizer, text.te(), "qwen25_7b", layers=1)
        vae = comfy.ldm.wan.vae.WanVAE(dim=4, z_dim=16, temperal_downsample=[False, True, True])
        return (
            model_of(comfy.supported_models.QwenImage, QWEN),
            clip,
            comfy.sd.VAE(sd=randomised(vae).state_dict()),
        )


NODE_CLASS_MAPPINGS = {each.__name__: each for each in (TinyKlein, TinyQwen)}
