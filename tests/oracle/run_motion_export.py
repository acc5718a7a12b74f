"""Usage: run_motion_export.py CASE... Trains a step and samples with diffusers, from animatediff exports.

A case is a folder with the `export`, request.json and request.safetensors. It gets result.safetensors, with
the `loss`, the gradients under their original names, and the `video`.
"""

import json
import sys
from pathlib import Path

import torch
from common import decode, encode, save
from diffusers import (
    AnimateDiffPipeline,
    AutoencoderKL,
    DDIMScheduler,
    MotionAdapter,
    StableDiffusionPipeline,
    UNet2DConditionModel,
)
from motion import as_animatediff, original_name, run_motion, run_stills
from safetensors.torch import load_file
from transformers import CLIPTextModel, CLIPTokenizer


def load_exactly(kind, folder):
    model, report = kind.from_pretrained(folder, output_loading_info=True)
    if any(report.values()):
        sys.exit(f"{folder}: {report}")
    return model


def load_pipeline(export, request, frames):
    """The export, with the request's files for whatever it does not hold."""
    is_whole = (export / "model_index.json").exists()
    base = export if is_whole else Path(request["base"])
    adapter = export / "motion_adapter" if (export / "motion_adapter").exists() else request["adapter"]
    if is_whole and not adapter:
        return StableDiffusionPipeline.from_pretrained(export)
    betas = "linear" if adapter else "scaled_linear"
    parts = {
        "unet": load_exactly(UNet2DConditionModel, base / "unet"),
        "vae": AutoencoderKL.from_pretrained(base / "vae"),
        "text_encoder": CLIPTextModel.from_pretrained(base / "text_encoder"),
        "tokenizer": CLIPTokenizer.from_pretrained(base / "tokenizer", model_max_length=77),
        "scheduler": DDIMScheduler(1000, 0.00085, 0.012, betas, steps_offset=1, clip_sample=False),
    }
    if adapter:
        pipeline = AnimateDiffPipeline(**parts, motion_adapter=load_exactly(MotionAdapter, adapter))
        as_animatediff(pipeline.unet, frames, request["pooled"])
    else:
        pipeline = StableDiffusionPipeline(**parts, safety_checker=None, feature_extractor=None)
    for lora in export.glob("*/pytorch_lora_weights.safetensors"):
        pipeline.load_lora_weights(lora.parent, adapter_name="ours")
    return pipeline


def step(pipeline, captions, pixels, posterior_noise, noise, timesteps):
    with torch.no_grad():
        mean, log_variance = (x.view(noise.shape) for x in encode(pipeline.vae, pixels.flatten(0, 1)))
        latents = (mean + (log_variance / 2).exp() * posterior_noise) * pipeline.vae.config.scaling_factor
        text, _ = pipeline.encode_prompt(captions, "cpu", 1, False)
    run = run_motion if isinstance(pipeline, AnimateDiffPipeline) else run_stills
    unet = pipeline.unet.requires_grad_(True)
    loss = torch.nn.functional.mse_loss(
        run(unet, pipeline.scheduler.add_noise(latents, noise, timesteps), timesteps, text), noise
    )
    loss.backward()
    gradients = {original_name(key).replace(".ours.", "."): t.grad for key, t in unet.named_parameters()}
    return {"loss": loss} | {f"grad.{key}": t for key, t in gradients.items()}


@torch.no_grad()
def sample(pipeline, prompt, start):
    """From noise [F,h,w,C]."""
    options = {"num_inference_steps": 3, "guidance_scale": 8, "output_type": "latent"}
    if isinstance(pipeline, AnimateDiffPipeline):
        clip = pipeline(prompt, num_frames=len(start), latents=start.movedim(-1, 0)[None], **options).frames
        latents = clip[0].movedim(0, -1)
    else:
        latents = pipeline(prompt, latents=start.movedim(-1, 1), **options).images.movedim(1, -1)
    return decode(pipeline.vae, latents / pipeline.vae.config.scaling_factor)


def main():
    for case in map(Path, sys.argv[1:]):
        request = json.loads((case / "request.json").read_text())
        tensors = load_file(case / "request.safetensors")
        start = tensors.pop("start")
        pipeline = load_pipeline(case / "export", request, len(start))
        results = step(pipeline, request["captions"], **tensors)
        save(
            case / "result.safetensors", results | {"video": sample(pipeline, request["captions"][0], start)}
        )


if __name__ == "__main__":
    main()
