"""Usage: run_export.py REQUEST FOLDER... Samples from exported folders with the pipeline of diffusers.

The request is REQUEST.json with REQUEST.safetensors, which has `noise` [B,F,h,w,C]. Each folder gets
result.safetensors, with the `video`.
"""

import json
import sys
from pathlib import Path

import torch
from common import decode, save
from diffusers import DiffusionPipeline
from safetensors.torch import load_file


@torch.no_grad()
def sample(folder, options, noise):
    pipeline = DiffusionPipeline.from_pretrained(folder, torch_dtype=torch.float32, local_files_only=True)
    for part in ("unet", "vae", "text_encoder"):
        _, report = type(getattr(pipeline, part)).from_pretrained(folder / part, output_loading_info=True)
        if any(report.values()):
            sys.exit(f"{folder / part}: {report}")
    latents = pipeline(latents=noise.movedim(-1, 1), output_type="latent", **options).frames.movedim(1, -1)
    video = decode(pipeline.vae, latents.flatten(0, 1) / pipeline.vae.config.scaling_factor)
    save(folder / "result.safetensors", {"video": video.unflatten(0, latents.shape[:2])})


def main():
    request, *folders = map(Path, sys.argv[1:])
    options = json.loads(request.with_suffix(".json").read_text())
    for folder in folders:
        sample(folder, options, load_file(request.with_suffix(".safetensors"))["noise"])


if __name__ == "__main__":
    main()
