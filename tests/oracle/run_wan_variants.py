"""Samples with diffusers' pipelines from the models of wan_variants.py and the LoRAs that Reelsmith exported.

Usage: run_wan_variants.py FIXTURES EXPORTS. EXPORTS has request.json, noise.safetensors and a folder for each
case in those, and gets answer.safetensors.
"""

import functools
import json
import sys
from pathlib import Path

import numpy as np
import torch
from common import save
from diffusers import (
    AutoencoderKLWan,
    UniPCMultistepScheduler,
    WanImageToVideoPipeline,
    WanPipeline,
    WanTransformer3DModel,
)
from PIL import Image
from run_wan_export import strictly
from safetensors.torch import load_file
from transformers import AutoTokenizer, CLIPVisionModel, UMT5EncoderModel
from wan_parts import clip_tokens


def pipeline(model, takes_image, steps, shift):
    index = json.loads((model / "model_index.json").read_text())
    scheduler = UniPCMultistepScheduler(
        use_flow_sigmas=True, prediction_type="flow_prediction", flow_shift=shift
    )
    levels = np.linspace(0.999, 0, steps + 1)[:-1]  # those of Wan's own sampler
    scheduler.set_timesteps = functools.partial(scheduler.set_timesteps, sigmas=levels)
    parts = {
        "tokenizer": AutoTokenizer.from_pretrained(model / "tokenizer"),
        "text_encoder": UMT5EncoderModel.from_pretrained(model / "text_encoder"),
        "vae": AutoencoderKLWan.from_pretrained(model / "vae"),
        "scheduler": scheduler,
    }
    parts |= {key: index[key] for key in ("boundary_ratio", "expand_timesteps")}
    parts |= {folder.name: strictly(WanTransformer3DModel, folder) for folder in model.glob("transformer*")}
    pipe = (WanImageToVideoPipeline if takes_image else WanPipeline)(**parts)
    pipe.set_progress_bar_config(disable=True)
    if "image_encoder" in index:
        # diffusers resizes with Pillow, where Wan's own code and Reelsmith do so in floats.
        clip = CLIPVisionModel.from_pretrained(model / "image_encoder")
        pipe.encode_image = lambda images, _: clip_tokens(
            clip, torch.from_numpy(np.stack(images if isinstance(images, list) else [images])) / 127.5 - 1
        )
    return pipe


def load_loras(pipe, folder, stem):
    for file in sorted(folder.glob(f"*{stem}.safetensors")):
        is_low = file.name.startswith("low_noise")
        name = "low" if is_low else "high"
        pipe.load_lora_weights(
            folder, weight_name=file.name, adapter_name=name, load_into_transformer_2=is_low
        )
        model = pipe.transformer_2 if is_low else pipe.transformer
        taken = sum(".lora_" in key for key, _ in model.named_parameters())
        if taken != len(load_file(file)):
            raise RuntimeError(f"{file} has {len(load_file(file))} tensors, of which diffusers took {taken}")


@torch.no_grad()
def main(fixtures, exports):
    noises, answer = load_file(exports / "noise.safetensors"), {}
    for case, options in json.loads((exports / "request.json").read_text()).items():
        model, shift = fixtures / options.pop("variant") / "diffusers", options.pop("shift")
        options |= {key: Image.open(options[key]) for key in ("image", "last_image") if key in options}
        for stem in ("base", "pytorch_lora_weights", "comfyui_lora"):
            pipe = pipeline(model, "image" in options, options["num_inference_steps"], shift)
            load_loras(pipe, exports / case, stem)
            frames = pipe(latents=noises[case].movedim(-1, 1).clone(), output_type="pt", **options).frames
            answer[f"{case} {stem}"] = frames[0].movedim(1, -1) * 2 - 1
    save(exports / "answer.safetensors", answer)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
