"""Compare the pack's arithmetic, through both UNets, with what ObjectStitch's authors computed."""

import argparse
import gc
import sys
from pathlib import Path

import torch
from in_host import load_pack, start_host
from safetensors.torch import load_file

from carecom_core.imaging.tensors import to_arrays
from carecom_core.renderers.carecom.model.architecture import LATENT_SCALE
from carecom_core.renderers.carecom.model.checkpoint import Checkpoint
from carecom_core.renderers.carecom.model.conditioning import scene_channels
from carecom_core.renderers.carecom.model.diffusers_model import DiffusersModel
from carecom_core.renderers.carecom.model.sampling_step import context_of
from carecom_core.renderers.carecom.model.tokens import Tokens
from carecom_core.renderers.carecom.recipe import Recipe

LIMITS = {"fp32": 1e-4, "auto": 5e-2}
TIMESTEP = 501


def by_view(context, views):
    """A context in the authors' order: each view's global token, then its local ones."""
    return torch.cat([context[0, :views, None], context[0, views:].unflatten(0, (views, -1))], 1)


def through_diffusers(checkpoint, precision, references, window, mask, noise):
    model = DiffusersModel(checkpoint, precision)
    features = model.encoder.encode(references)
    tokens = Tokens.of(features[None])
    context = context_of(model.encoder, tokens)
    scene = scene_channels(window, mask, model.autoencoder.encode)
    inputs = torch.cat([noise, scene.cpu()], dim=1).repeat(2, 1, 1, 1)
    predicted = model.denoiser(inputs, torch.tensor([TIMESTEP]), context, tokens).noise
    latent = model.sample(noise, scene, tokens, Recipe("ddim", 4))
    image = model.autoencoder.decode(latent) * 2 - 1
    return features, context.references, scene, *predicted.split(1), latent, image


def through_host(checkpoint, precision, references, window, mask, noise):
    start_host()
    pack = load_pack()
    import comfy.samplers

    model, vae, encoder = pack("host.loading").load_all(checkpoint, precision)
    encoded = encoder.encode(references)
    positive, negative, empty = encoded.conditioning(vae, window, mask)

    def predict(conditioning):
        """One Euler step to zero gives the denoised latent, and so the predicted noise."""
        sigma = model.model.model_sampling.sigmas[TIMESTEP].cpu()
        start, sigmas = noise * (1 + sigma**2).sqrt(), torch.stack([sigma, 0 * sigma])
        euler = comfy.samplers.sampler_object("euler")
        arguments = (
            model,
            start / sigma,
            conditioning,
            negative,
            1,
            model.load_device,
            euler,
            sigmas,
        )
        denoised = comfy.samplers.sample(*arguments, model.model_options, empty, disable_pbar=True)
        return (start - denoised.cpu() * LATENT_SCALE) / sigma

    sampling = pack("host.sampling")
    sampler = sampling.Sampler(steps=4, sampler_name=sampling.AUTHORS)
    latent = sampler.denoise(model, noise, positive, negative, seed=0)
    vae.process_output = lambda image: image  # The stored decoding is not clamped.
    image = vae.decode(latent).movedim(-1, 1)
    outputs = predict(positive), predict(negative), latent * LATENT_SCALE, image
    return encoder.features(references), encoded.context, positive[0][1]["noise_concat"], *outputs


@torch.inference_mode()
def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkpoint", type=Path, required=True)
    parser.add_argument("--expected", type=Path, required=True)
    parser.add_argument("--precision", choices=LIMITS, default="fp32")
    args = parser.parse_args()
    torch.backends.cudnn.allow_tf32 = False  # By default, CUDA's fp32 convolutions keep 10 bits.
    checkpoint, expected = Checkpoint.open(args.checkpoint), load_file(args.expected)
    references = to_arrays(expected["references"] / 255)
    inputs = (
        references,
        expected["background"] / 255,
        expected["box_mask"].float(),
        expected["noise"],
    )
    passed, limit = True, LIMITS[args.precision]
    for name, compute in (("diffusers", through_diffusers), ("ComfyUI", through_host)):
        features, context, scene, conditional, unconditional, latent, image = compute(
            checkpoint, args.precision, *inputs
        )
        results = {
            "features_every_8th": features[:, ::8],
            "context_every_8th": by_view(context, len(references))[:, ::8],
            "background_latent": scene[:, :4],
            "latent_mask": 1 - scene[:, 4:],
            "eps_cond": conditional,
            "eps_uncond": unconditional,
            "ddim4_latent": latent,
            "ddim4_image_every_4th": image[..., ::4, ::4],
        }
        for key, result in results.items():
            error = float(
                (result.float().cpu() - expected[key]).norm() / expected[key].float().norm()
            )
            passed &= error <= limit
            print(
                f"{name:10} {key:22} {error:.1e} {'ok' if error <= limit else 'FAILS'}", flush=True
            )
        gc.collect()
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
