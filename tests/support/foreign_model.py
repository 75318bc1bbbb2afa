"""A node for the test host: an SDXL MODEL without weights, to wire where it does not belong."""

import comfy.model_patcher
import comfy.supported_models


class ForeignModel:
    RETURN_TYPES, FUNCTION = ("MODEL",), "make"

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {}}

    def make(self):
        config = comfy.supported_models.SDXL(
            {"disable_unet_model_creation": True, "in_channels": 4}
        )
        return (comfy.model_patcher.ModelPatcher(config.get_model({}), "cpu", "cpu"),)


NODE_CLASS_MAPPINGS = {"ForeignModel": ForeignModel}
