"""Wan's image-to-video models, its experts and TI2V-5B, small, in each layout that is published."""

import shutil
from pathlib import Path
from typing import NamedTuple

import prompts
import torch
from common import randomised, save, save_json, with_gradients
from diffusers import AutoencoderKLWan, WanImageToVideoPipeline, WanTransformer3DModel
from diffusers.loaders.single_file_utils import convert_wan_transformer_to_diffusers
from PIL import Image
from video_models import CHANNELS, TEXT_WIDTH, WAN_PARTS, checked, respelt
from wan_parts import clip_tokens, comfyui_clip, make_clip, make_vae22, original_clip

CLIP_WIDTH, CLIP_TOKENS = 80, 5
TEXT_TOKENS = 512  # diffusers tells image tokens from text by this
IMAGE_PARTS = {
    r"condition_embedder\.image_embedder\.": "img_emb.",
    r"img_emb\.norm1": "img_emb.proj.0",
    r"img_emb\.ff\.net\.0\.proj": "img_emb.proj.1",
    r"img_emb\.ff\.net\.2": "img_emb.proj.3",
    r"img_emb\.norm2": "img_emb.proj.4",
    "pos_embed": "emb_pos",
    r"add_([kv])_proj": r"\1_img",
    "norm_added_k": "norm_k_img",
} | WAN_PARTS


class Variant(NamedTuple):
    task: str  # the original config's model_type
    boundary: float | None = None

    @property
    def has_clip(self):
        return self.task in ("i2v", "flf2v") and self.boundary is None

    def transformer(self, channels, clip_width, clip_tokens, **sizes):
        inputs = 2 * channels + 4 if self.task in ("i2v", "flf2v") else channels
        if self.has_clip:
            width = sizes["num_attention_heads"] * sizes["attention_head_dim"]
            sizes |= {"image_dim": clip_width, "added_kv_proj_dim": width}
        if self.task == "flf2v":
            sizes["pos_embed_seq_len"] = 2 * clip_tokens
        return WanTransformer3DModel(in_channels=inputs, out_channels=channels, **sizes)


VARIANTS = {
    "i2v": Variant("i2v"),
    "flf2v": Variant("flf2v"),
    "t2v-experts": Variant("t2v", 0.875),
    "i2v-experts": Variant("i2v", 0.9),
    "ti2v": Variant("ti2v"),
}


def write_pass(path, variant, model):
    channels = model.config.out_channels
    inputs = {
        "noisy": torch.randn(2, 3, 4, 6, channels),
        "timesteps": torch.tensor([17.0, 903.0]),
        "text": torch.randn(2, TEXT_TOKENS, TEXT_WIDTH),
    }
    hidden, timesteps, image = inputs["noisy"], inputs["timesteps"], None
    if model.config.in_channels > channels:
        inputs["condition"] = torch.randn(2, 3, 4, 6, 4 + channels)
        hidden = torch.cat([hidden, inputs["condition"]], -1)
    if variant.has_clip:
        pictures = 2 if variant.task == "flf2v" else 1
        inputs["image_embeds"] = torch.randn(2, pictures * CLIP_TOKENS, CLIP_WIDTH)
        image = inputs["image_embeds"].view(-1, CLIP_TOKENS, CLIP_WIDTH)
    if variant.task == "ti2v":
        inputs["timesteps"] = timesteps[:, None] * torch.tensor([0.0, 1.0, 1.0])
        timesteps = inputs["timesteps"].repeat_interleave(2 * 3, dim=1)
    output = model(hidden.movedim(-1, 1), timesteps, inputs["text"], image).sample
    save(path, inputs | with_gradients(model, output.movedim(1, -1)))


def write_conditioning(path, variant, vae, clip):
    """What the pipeline makes of a clip's first frame, and perhaps its last."""
    pixels = (torch.rand(9, 16, 32, 3) * 2 - 1).requires_grad_()
    given = pixels[[0, -1]] if variant.task == "flf2v" else pixels[:1]
    first, *last = given.movedim(-1, 1).split(1)
    pipe = WanImageToVideoPipeline(tokenizer=None, text_encoder=None, vae=vae, scheduler=None)
    _, condition = pipe.prepare_latents(
        first, 1, CHANNELS, 16, 32, 9, torch.float32, last_image=last[0] if last else None
    )
    outputs = {"condition": condition[0].movedim(0, -1)}
    if variant.has_clip:
        outputs["image_embeds"] = clip_tokens(clip, given).flatten(0, 1)
    results = {"pixels": pixels}
    for name, output in outputs.items():
        direction = torch.randn_like(output)
        (gradient,) = torch.autograd.grad((output * direction).sum(), pixels, retain_graph=True)
        results |= {name: output, f"direction.{name}": direction, f"grad.{name}": gradient}
    save(path, results)


def write_other_layouts(out, variant, models, clip):
    """Their autoencoders and text encoders would have to have the published sizes, and are left out."""
    (out / "comfyui").mkdir()
    for model, expert in zip(models, ("high_noise", "low_noise"), strict=False):
        tensors = respelt(model, IMAGE_PARTS)
        if variant.task != "flf2v":  # whose table diffusers' converter lacks
            checked(tensors, convert_wan_transformer_to_diffusers, model)
        folder = out / "original" / (f"{expert}_model" if variant.boundary else "")
        save_json(
            folder / "config.json", {"_class_name": "WanModel", "model_type": variant.task, "num_heads": 2}
        )
        save(folder / "diffusion_pytorch_model.safetensors", tensors)
        name = f"wan2.2_{variant.task}_{expert}_14B" if variant.boundary else f"wan_{variant.task}"
        save(out / "comfyui" / f"{'wan2.2_ti2v_5B' if variant.task == 'ti2v' else name}.safetensors", tensors)
    save_json(out / "comfyui/config.json", {"num_heads": 2})
    if variant.has_clip:
        torch.save(
            original_clip(clip), out / "original/models_clip_open-clip-xlm-roberta-large-vit-huge-14.pth"
        )
        save(out / "comfyui/clip_vision_h.safetensors", comfyui_clip(clip))


def write_variant(out, variant, shared):
    is_ti2v = variant.task == "ti2v"
    sizes = {"num_attention_heads": 2, "attention_head_dim": 16, "num_layers": 2, "ffn_dim": 48}
    sizes |= {"text_dim": TEXT_WIDTH, "channels": 48 if is_ti2v else CHANNELS}
    models = [
        randomised(variant.transformer(clip_width=CLIP_WIDTH, clip_tokens=CLIP_TOKENS, **sizes))
        for _ in range(2 if variant.boundary else 1)
    ]
    vae = make_vae22(48) if is_ti2v else AutoencoderKLWan.from_pretrained(shared / "vae")
    clip = make_clip(width=CLIP_WIDTH, heads=1)
    parts = dict(zip(("transformer", "transformer_2"), models, strict=False)) | {"vae": vae}
    if variant.has_clip:
        parts["image_encoder"] = clip
    pipeline = out / "diffusers"
    for name, part in parts.items():
        part.save_pretrained(pipeline / name)
    prompts.write_umt5(pipeline, TEXT_WIDTH)
    index = {name: ["library", type(part).__name__] for name, part in parts.items()}
    index |= {"boundary_ratio": variant.boundary, "expand_timesteps": is_ti2v}
    save_json(pipeline / "model_index.json", {"transformer_2": [None, None]} | index)

    write_other_layouts(out, variant, models, clip)
    write_pass(out / "pass.safetensors", variant, models[0])
    if variant.task in ("i2v", "flf2v"):
        write_conditioning(out / "conditioning.safetensors", variant, vae, clip)


def write_published(out, variant):
    is_ti2v = variant.task == "ti2v"
    heads, layers, ffn, channels = (24, 30, 14336, 48) if is_ti2v else (40, 40, 13824, 16)
    sizes = {"num_attention_heads": heads, "attention_head_dim": 128, "num_layers": layers, "ffn_dim": ffn}
    with torch.device("meta"):
        model = variant.transformer(channels, 1280, 257, **sizes)
    model.save_config(out / "diffusers/transformer")
    save_json(out / "shapes.json", {key: tensor.shape for key, tensor in model.named_parameters()})
    config = {"_class_name": "WanModel", "model_type": variant.task, "dim": 128 * heads, "num_heads": heads}
    config |= {"num_layers": layers, "ffn_dim": ffn, "in_dim": model.config.in_channels, "out_dim": channels}
    save_json(out / "original" / ("high_noise_model" if variant.boundary else "") / "config.json", config)


def write(out: Path, shared: Path):
    """`shared` is the small Wan 2.1 of video_models.py."""
    torch.manual_seed(0)
    shutil.rmtree(out, ignore_errors=True)
    for name, variant in VARIANTS.items():
        write_variant(out / name, variant, shared)
        write_published(out / name / "published", variant)
    for name in ("first", "last"):
        Image.fromarray(torch.randint(256, (32, 64, 3), dtype=torch.uint8).numpy()).save(out / f"{name}.png")
