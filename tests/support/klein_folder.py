"""The test host's tiny Klein, as a folder that diffusers reads."""

from diffusers import (
    AutoencoderKLFlux2,
    FlowMatchEulerDiscreteScheduler,
    Flux2KleinPipeline,
    Flux2Transformer2DModel,
)
from diffusers.loaders.single_file_utils import (
    convert_flux2_transformer_checkpoint_to_diffusers,
    convert_ldm_vae_checkpoint,
)
from safetensors.torch import load_file
from transformers import Qwen2Tokenizer, Qwen3Config, Qwen3ForCausalLM

from support.host import HOST

CHAT = (
    "<|im_start|>user\n{{ messages[0].content }}<|im_end|>\n"
    "<|im_start|>assistant\n<think>\n\n</think>{{ '\\n\\n' }}"
)


def write_klein(saved, folder):
    """`saved` is the folder in which the TinyKlein node left its weights."""
    tokenizer = Qwen2Tokenizer.from_pretrained(HOST / "comfy/text_encoders/qwen25_tokenizer")
    tokenizer.chat_template = CHAT
    parts = {"transformer": _transformer, "vae": _vae, "text_encoder": _text_encoder}
    Flux2KleinPipeline(
        scheduler=FlowMatchEulerDiscreteScheduler(use_dynamic_shifting=True),
        tokenizer=tokenizer,
        is_distilled=True,
        **{
            name: build(load_file(saved / f"klein-{name}.safetensors"))
            for name, build in parts.items()
        },
    ).save_pretrained(folder)
    return folder


def _transformer(weights):
    model = Flux2Transformer2DModel(
        num_layers=1,
        num_single_layers=1,
        num_attention_heads=1,
        joint_attention_dim=96,
        guidance_embeds=False,
    )
    published = {
        name.replace("_norm.weight", "_norm.scale"): each for name, each in weights.items()
    }
    model.load_state_dict(convert_flux2_transformer_checkpoint_to_diffusers(published))
    return model


def _vae(weights):
    model = AutoencoderKLFlux2(block_out_channels=(32,) * 4, layers_per_block=1)
    statistics = {name: each for name, each in weights.items() if name.startswith("bn.")}
    model.load_state_dict(convert_ldm_vae_checkpoint(weights, model.config) | statistics)
    return model


def _text_encoder(weights):
    config = Qwen3Config(
        hidden_size=32,
        intermediate_size=32,
        num_hidden_layers=28,
        num_attention_heads=1,
        num_key_value_heads=1,
        rope_theta=1e6,
        tie_word_embeddings=True,
    )
    model = Qwen3ForCausalLM(config)
    model.load_state_dict(weights | {"lm_head.weight": weights["model.embed_tokens.weight"]})
    return model
