"""Nodes for the test host, in place of other people's models."""

import comfy.model_patcher
import comfy.sd
import comfy.supported_models
import torch

UNET = {
    "image_size": 32,
    "in_channels": 9,
    "out_channels": 4,
    "model_channels": 32,
    "channel_mult": [1, 1],
    "num_res_blocks": [1, 1],
    "transformer_depth": [0, 0],
    "transformer_depth_middle": 1,
    "transformer_depth_output": [0] * 4,
    "context_dim": 768,
    "use_spatial_transformer": True,
    "dtype": torch.float32,
}
VAE = {
    "double_z": True,
    "z_channels": 4,
    "resolution": 256,
    "in_channels": 3,
    "out_ch": 3,
    "ch": 32,
    "ch_mult": [1] * 4,
    "num_res_blocks": 1,
    "attn_resolutions": [],
}


class ForeignModel:
    """A small Stable Diffusion inpainting checkpoint with random weights."""

    RETURN_TYPES, FUNCTION = ("MODEL", "CLIP", "VAE"), "make"

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {}}

    def make(self):
        config, cpu = comfy.supported_models.SD15(UNET), torch.device("cpu")
        model, clip = config.get_model({}), comfy.sd.CLIP(config.clip_target())
        vae = comfy.sd.VAE(sd={}, config={"params": {"embed_dim": 4, "ddconfig": VAE}})
        for module in (model, clip.cond_stage_model, vae.first_stage_model):
            for parameter in module.parameters():
                parameter.normal_(0, 0.05)
        return comfy.model_patcher.ModelPatcher(model, cpu, cpu), clip, vae


class ForeignGeometry(ForeignModel):
    """What MoGe 2 would say of a wall about 2 m away."""

    RETURN_TYPES = ("MOGE_GEOMETRY",)

    def make(self):
        depth = torch.linspace(1.99, 2.01, 64).expand(1, 64, 64)
        lens = torch.tensor([[[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]]])
        return ({"depth": depth, "intrinsics": lens, "normal": torch.zeros(1, 64, 64, 3)},)


NODE_CLASS_MAPPINGS = {each.__name__: each for each in (ForeignModel, ForeignGeometry)}
