"""The edit models' graphs, as their makers' templates wire them."""

from carecom_core.renderers.edit.settings import PROMPT

IMAGE, MASK, VIEW_1, VIEW_2, VIEW_3, SEED, WIDTH, HEIGHT, WINDOW = range(9)
"""Edit Source's outputs."""


def klein(graph, models, pictures, seed, megapixels=None, steps=4):
    """`pictures` are the scene and then its references. With `megapixels`, each is first rescaled."""
    model, clip, vae = map(models.out, range(3))
    if megapixels:
        pictures = [
            graph.ImageScaleToTotalPixels(image=each, megapixels=megapixels) for each in pictures
        ]
    positive = graph.CLIPTextEncode(clip=clip, text=PROMPT)
    negative = graph.ConditioningZeroOut(conditioning=positive)
    for picture in pictures:
        latent = graph.VAEEncode(pixels=picture, vae=vae)
        positive = graph.ReferenceLatent(conditioning=positive, latent=latent)
        negative = graph.ReferenceLatent(conditioning=negative, latent=latent)
    measured = graph.GetImageSize(image=pictures[0])
    size = {"width": measured, "height": measured.out(1)}
    sampled = graph.SamplerCustomAdvanced(
        noise=graph.RandomNoise(noise_seed=seed),
        guider=graph.CFGGuider(model=model, positive=positive, negative=negative, cfg=1),
        sampler=graph.KSamplerSelect(sampler_name="euler"),
        sigmas=graph.Flux2Scheduler(steps=steps, **size),
        latent_image=graph.EmptyFlux2LatentImage(**size),
    )
    return graph.VAEDecode(samples=sampled, vae=vae)


def qwen(graph, models, pictures, seed, prompt, full_size):
    """One step. Unless at `full_size`, it leaves out what would enlarge a picture to a megapixel."""
    model, clip, vae = map(models.out, range(3))
    scene = graph.FluxKontextImageScale(image=pictures[0]) if full_size else pictures[0]
    shown = {"image1": scene, "image2": pictures[1], "image3": pictures[2]}
    shown |= {"vae": vae} if full_size else {}

    def encoded(text):
        plain = graph.TextEncodeQwenImageEditPlus(clip=clip, prompt=text, **shown)
        return graph.FluxKontextMultiReferenceLatentMethod(
            conditioning=plain, reference_latents_method="index_timestep_zero"
        )

    sampled = graph.KSampler(
        model=graph.CFGNorm(model=graph.ModelSamplingAuraFlow(model=model, shift=3.1), strength=1),
        positive=encoded(prompt),
        negative=encoded(""),
        latent_image=graph.VAEEncode(pixels=scene, vae=vae),
        seed=seed,
        steps=1,
        cfg=4,
        sampler_name="euler",
        scheduler="simple",
    )
    return graph.VAEDecode(samples=sampled, vae=vae)
