"""CLIP's vision tower, TI2V-5B's autoencoder and UniPC, small, in each layout that is published."""

import shutil

import numpy as np
import torch
from common import randomised, save, save_json, with_gradients
from diffusers import AutoencoderKLWan, UniPCMultistepScheduler
from transformers import CLIPVisionConfig, CLIPVisionModel
from transformers.image_utils import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD
from video_models import VAE_PARTS, respelt, write_vae_pass

VAE22_PARTS = {
    r"(down|up)_blocks\.(\d)\.resnets": r"\1samples.\2.\1samples",
    r"down_blocks\.(\d)\.downsampler": r"downsamples.\1.downsamples.2",
    r"up_blocks\.(\d)\.upsampler": r"upsamples.\1.upsamples.3",
} | VAE_PARTS
CLIP_PARTS = {
    r"^(vision_model\.)?(embeddings\.)?": "visual.",
    "class_embedding": "cls_embedding",
    r"position_embedding\.weight": "pos_embedding",
    "pre_layrnorm": "pre_norm",
    "post_layernorm": "post_norm",
    r"encoder\.layers": "transformer",
    "layer_norm": "norm",
    r"self_attn\.out_proj": "attn.proj",
    r"mlp\.fc(\d)": lambda m: f"mlp.{2 * int(m[1]) - 2}",
}


def make_vae22(channels=4, width=4, decoder_width=6):
    """With the structure and the 4x16x16 stride of TI2V-5B's."""
    vae = AutoencoderKLWan(
        base_dim=width,
        decoder_base_dim=decoder_width,
        z_dim=channels,
        latents_mean=np.linspace(-0.2, 0.3, channels).tolist(),
        latents_std=np.linspace(0.7, 1.5, channels).tolist(),
        is_residual=True,
        in_channels=12,
        out_channels=12,
        patch_size=2,
        scale_factor_spatial=16,
    )
    if vae.device.type != "meta":
        with torch.no_grad():
            randomised(vae).decoder.conv_out.weight.mul_(0.1)  # so that diffusers' clamp hides nothing
    return vae


def make_clip(width=16, heads=2, layers=3, hidden=24, size=28, patch=14, activation="gelu"):
    """It gives 1 + (size / patch)^2 tokens. Files with no config must have heads of 80."""
    config = CLIPVisionConfig(
        hidden_size=width,
        num_attention_heads=heads,
        num_hidden_layers=layers,
        intermediate_size=hidden,
        image_size=size,
        patch_size=patch,
        hidden_act=activation,
    )
    return randomised(CLIPVisionModel(config))


def clip_tokens(clip, pictures):
    """Of [N,H,W,3] in [-1,1], which are squashed as in Wan's own code."""
    size = clip.config.image_size
    squashed = torch.nn.functional.interpolate(pictures.movedim(-1, 1), (size, size), mode="bicubic")
    mean, std = (torch.tensor(values).view(3, 1, 1) for values in (OPENAI_CLIP_MEAN, OPENAI_CLIP_STD))
    return clip((squashed * 0.5 + 0.5 - mean) / std, output_hidden_states=True).hidden_states[-2]


def original_clip(clip):
    tensors = respelt(clip, CLIP_PARTS)
    for name in [name for name in tensors if "q_proj" in name]:
        parts = [tensors.pop(name.replace("q_proj", f"{part}_proj")) for part in "qkv"]
        tensors[name.replace("self_attn.q_proj", "attn.to_qkv")] = torch.cat(parts)
    width = clip.config.hidden_size
    for name in ("visual.cls_embedding", "visual.pos_embedding"):
        tensors[name] = tensors[name].view(1, -1, width)
    unused = {"visual.head": (width, 8), "textual.token_embedding.weight": (10, 8), "log_scale": ()}
    return tensors | {name: torch.ones(shape) for name, shape in unused.items()}


def comfyui_clip(clip):
    tensors = {"vision_model." + k.removeprefix("vision_model."): t for k, t in clip.state_dict().items()}
    return tensors | {
        "vision_model.embeddings.position_ids": torch.arange(10)[None],
        "visual_projection.weight": torch.ones(8, clip.config.hidden_size),
    }


def write_clip(out, clip):
    clip.save_pretrained(out / "image_encoder")
    save(out / "clip_vision.safetensors", comfyui_clip(clip))
    torch.save(original_clip(clip), out / "original.pth")
    pictures = torch.rand(2, 30, 70, 3) * 2 - 1
    results = with_gradients(clip, clip_tokens(clip, pictures))
    used = {name.replace("vision_model.", ""): t for name, t in results.items() if t is not None}
    save(out / "expected.safetensors", {"pictures": pictures} | used)


def write_vae(out, vae):
    vae.save_pretrained(out / "vae")
    torch.save(respelt(vae, VAE22_PARTS), out / "Wan2.2_VAE.pth")
    save(out / "wan2.2_vae.safetensors", respelt(vae, VAE22_PARTS))
    write_vae_pass(out, vae, torch.rand(2, 9, 32, 48, 3) * 2 - 1)


def unipc_case(steps, shift, highest):
    """Samples with a velocity that is far from linear in both the latents and the noise level."""
    scheduler = UniPCMultistepScheduler(
        use_flow_sigmas=True, prediction_type="flow_prediction", flow_shift=shift
    )
    scheduler.set_timesteps(sigmas=np.linspace(highest, 0, steps + 1)[:-1], num_inference_steps=steps)
    scheduler.set_begin_index(0)
    noise, weight = torch.randn(2, 5, 6, requires_grad=True), torch.randn(6, 6, requires_grad=True)
    latents = noise
    for timestep, sigma in zip(scheduler.timesteps, scheduler.sigmas, strict=False):
        velocity = torch.sin(0.5 * latents @ weight + 4 * sigma)
        latents = scheduler.step(velocity, timestep, latents).prev_sample
    direction = torch.randn_like(latents)
    (latents * direction).sum().backward()
    sigmas = scheduler.sigmas.double()
    if highest == 1:
        sigmas[0] = 1  # diffusers has lowered it a little
    inputs = {"sigmas": sigmas, "noise": noise, "weight": weight, "direction": direction}
    return inputs | {"output": latents, "grad.noise": noise.grad, "grad.weight": weight.grad}


def write_unipc(out):
    out.mkdir()
    for steps in (1, 2, 3, 4, 40):
        for shift in (1, 5, 12):
            save(out / f"{steps} steps, shift {shift}.safetensors", unipc_case(steps, shift, 0.999))
    save(out / "from pure noise.safetensors", unipc_case(4, 5, 1))


def write_published(out):
    with torch.device("meta"):
        vae, clip = make_vae22(48, 160, 256), make_clip(1280, 16, 32, 5120, 224)
    vae.save_config(out / "vae")
    clip.config.save_pretrained(out / "image_encoder")
    for name, model in {"vae": vae, "image_encoder": clip}.items():
        save_json(out / name / "shapes.json", {key: t.shape for key, t in model.named_parameters()})


def write(out):
    torch.manual_seed(0)
    shutil.rmtree(out, ignore_errors=True)
    write_clip(out / "clip", make_clip(width=160, size=42))
    write_clip(out / "narrow-clip", make_clip(activation="quick_gelu"))
    write_vae(out, make_vae22(channels=48))
    write_unipc(out / "unipc")
    write_published(out / "published")
