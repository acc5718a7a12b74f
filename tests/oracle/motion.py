"""Small random Stable Diffusion models with motion modules and LoRAs in each layout, and their results."""

import re
import types

import torch
from common import randomised, run_unet, save, save_json, with_gradients
from diffusers import MotionAdapter, PNDMScheduler, UNet2DConditionModel, UNetMotionModel
from tiny import MODELSCOPE

WIDTHS = (16, 24, 32)
BASES = {
    "sd1": {"attention_head_dim": 2},
    "sd2": {"attention_head_dim": (2, 3, 4), "use_linear_projection": True, "upcast_attention": True},
}
VARIANTS = {  # base, mid module, pooled norms, positions, blocks
    "v1": ("sd1", False, True, 24, 1),
    "v2": ("sd2", True, False, 32, 1),
    "v3": ("sd1", False, False, 32, 1),
    "deep": ("sd1", True, False, 32, 2),
}


def original_name(key):
    """The name in AnimateDiff's own files of a tensor of diffusers' UNetMotionModel or MotionAdapter."""
    if "motion_modules" not in key:
        return key
    key = re.sub(r"(motion_modules\.\d+)", r"\1.temporal_transformer", key).replace(".norm3.", ".ff_norm.")
    key = re.sub(r"\.attn(\d)\.", lambda found: f".attention_blocks.{int(found[1]) - 1}.", key)
    return re.sub(r"\.norm(\d)\.", lambda found: f".norms.{int(found[1]) - 1}.", key)


def original_layout(adapter):
    tensors = {}
    for key, tensor in adapter.state_dict().items():
        for a in (0, 1):
            tensors[original_name(key).replace("pos_embed", f"attention_blocks.{a}.pos_encoder")] = tensor
    return tensors


def as_animatediff(unet, frames, pooled):
    """Gives the GroupNorms of a UNetMotionModel the statistics that they have in AnimateDiff."""

    def per_frame(forward):  # diffusers passes [B,C,F,H,W]
        return lambda x: torch.stack([forward(frame) for frame in x.unbind(2)], 2)

    def per_clip(forward):  # and here [B*F,C,H,W]
        return lambda x: forward(x.unflatten(0, (-1, frames)).transpose(1, 2)).transpose(1, 2).flatten(0, 1)

    for name, module in unet.named_modules():
        if re.search(r"motion_modules\.\d+\.norm$", name):
            module.forward = per_frame(module.forward)
        elif pooled and re.search(r"resnets\.\d+\.norm\d$|conv_norm_out", name):
            module.forward = per_clip(module.forward)
    return unet.eval()


def run_motion(unet, latents, timesteps, text):
    return run_unet(unet, latents, timesteps, text.repeat_interleave(latents.shape[1], 0))


def run_stills(unet, latents, timesteps, text):
    frames = latents.shape[1]
    images = unet(
        latents.flatten(0, 1).movedim(-1, 1),
        timesteps.repeat_interleave(frames),
        text.repeat_interleave(frames, 0),
    )
    return images.sample.movedim(1, -1).unflatten(0, (-1, frames))


def make_base(**options):
    return UNet2DConditionModel(
        block_out_channels=WIDTHS,
        down_block_types=("CrossAttnDownBlock2D", "CrossAttnDownBlock2D", "DownBlock2D"),
        up_block_types=("UpBlock2D", "CrossAttnUpBlock2D", "CrossAttnUpBlock2D"),
        layers_per_block=1,
        cross_attention_dim=20,
        norm_num_groups=4,
        sample_size=8,
        **options,
    )


def write_base(folder, unet):
    """Around the autoencoder and text encoder of the small text-to-video model."""
    unet.save_pretrained(folder / "unet")
    betas = {key: value for key, value in MODELSCOPE.items() if key != "clip_sample"}
    PNDMScheduler(**betas, skip_prk_steps=True).save_pretrained(folder / "scheduler")
    for part in ("vae", "text_encoder", "tokenizer"):
        if not (folder / part).is_symlink():
            (folder / part).symlink_to(f"../../tiny/{part}")


def write_loras(out, unet, inputs):
    """A motion LoRA and a domain adapter, and the output with 0.5 of the one and 0.8 of the other."""
    files = {"motion-lora": {}, "domain-adapter": {}}
    renamed = {}
    for name, layer in unet.named_modules():
        found = re.fullmatch(r"(.*)\.(to_[qkv]|to_out)(\.0)?", name)
        if not found or not isinstance(layer, torch.nn.Linear):
            continue
        attention, role, _ = found.groups()
        down, up = 0.2 * torch.randn(3, layer.in_features), 0.2 * torch.randn(layer.out_features, 3)
        moves = "motion_modules" in name
        layer.weight.data += (0.5 if moves else 0.8) * up @ down
        for side, tensor in {"down": down, "up": up}.items():
            key = f"{attention}.processor.{role}_lora.{side}.weight"
            files["motion-lora" if moves else "domain-adapter"][original_name(key)] = tensor
            if moves:
                renamed[f"unet.{key}"] = tensor
    for name, tensors in files.items():
        torch.save(tensors, out / f"{name}.ckpt")
    motion = files["motion-lora"]  # with an alpha of twice its rank, as plain values
    alphas = {key.replace("_lora.down.weight", ".alpha"): 6.0 for key in motion if "down.weight" in key}
    config = types.SimpleNamespace(r=3, lora_alpha=6, target_modules={"to_q"})
    torch.save(motion | {"alpha": 6}, out / "alpha-on-top.ckpt", _use_new_zipfile_serialization=False)
    torch.save({"state_dict": motion, "lora_config": config}, out / "alpha-in-config.ckpt")
    torch.save({"state_dict": motion | alphas}, out / "alpha-by-layer.ckpt")
    (out / "motion-lora").mkdir(exist_ok=True)
    save(out / "motion-lora/diffusion_pytorch_model.safetensors", renamed)
    save(out / "with-loras.safetensors", inputs | {"output": run_motion(unet, **inputs)})


def write_shapes(out):
    """Of Stable Diffusion 1.5 and 2.1, and of the motion modules that fit them."""
    with torch.device("meta"):
        models = {
            "sd15": UNet2DConditionModel(cross_attention_dim=768),
            "sd21": UNet2DConditionModel(
                cross_attention_dim=1024,
                attention_head_dim=(5, 10, 20, 20),
                use_linear_projection=True,
                upcast_attention=True,
            ),
        }
        adapters = {
            name: MotionAdapter(use_motion_mid_block=middle, motion_max_seq_length=positions)
            for name, (_, middle, _, positions, blocks) in VARIANTS.items()
            if blocks == 1
        }
    for name, model in models.items():
        model.save_config(out / name)
        save_json(out / name / "shapes.json", {key: t.shape for key, t in model.named_parameters()})
    for name, adapter in adapters.items():
        save_json(out / f"{name}.json", {key: t.shape for key, t in original_layout(adapter).items()})


@torch.no_grad()
def write_full_size(out):
    """A forward pass of Stable Diffusion 1.5 with v2 modules, with random weights."""
    base, adapter = randomised(UNet2DConditionModel(cross_attention_dim=768)), randomised(MotionAdapter())
    base.save_pretrained(out / "unet", max_shard_size="100GB")
    torch.save(original_layout(adapter), out / "v2.ckpt")
    inputs = {
        "latents": torch.randn(1, 4, 16, 16, 4),
        "timesteps": torch.tensor([500]),
        "text": torch.randn(1, 77, 768),
    }
    unet = as_animatediff(UNetMotionModel.from_unet2d(base, adapter), 4, False)
    save(out / "expected.safetensors", inputs | {"output": run_motion(unet, **inputs)})


def write(out):
    torch.manual_seed(0)
    out.mkdir(exist_ok=True)
    inputs = {
        "latents": torch.randn(2, 3, 7, 10, 4),
        "timesteps": torch.tensor([3, 947]),
        "text": torch.randn(2, 5, 20),
    }
    bases = {name: randomised(make_base(**options)) for name, options in BASES.items()}
    for name, base in bases.items():
        write_base(out / name, base)
        save(out / f"{name}.safetensors", inputs | with_gradients(base, run_stills(base, **inputs)))

    for name, (base, middle, pooled, positions, blocks) in VARIANTS.items():
        adapter = MotionAdapter(
            WIDTHS,
            motion_layers_per_block=1,
            motion_transformer_layers_per_block=blocks,
            motion_transformer_layers_per_mid_block=blocks,
            motion_norm_num_groups=4,
            motion_max_seq_length=positions,
            use_motion_mid_block=middle,
        )
        randomised(adapter).save_pretrained(out / name)
        modules = original_layout(adapter)
        torch.save(modules, out / f"{name}.ckpt")
        unet = as_animatediff(UNetMotionModel.from_unet2d(bases[base], adapter), 3, pooled)
        results = with_gradients(unet, run_motion(unet, **inputs))
        save(out / f"{name}.safetensors", inputs | {original_name(key): t for key, t in results.items()})

        if name == "v1":  # also as AnimateDiff's trainer saves it: the whole UNet, without tables
            whole = {f"module.{original_name(key)}": t.data for key, t in unet.named_parameters()}
            torch.save({"epoch": 0, "global_step": 60, "state_dict": whole}, out / "checkpoint.ckpt")
            table = next(
                t for key, t in modules.items() if key.startswith("down_blocks.1") and key.endswith(".pe")
            )
            longer = torch.nn.functional.interpolate(table[None], (40, WIDTHS[1]), mode="bicubic")[0]
            save(out / "stretched.safetensors", {"stored": table, "stretched": longer})
        if name == "v3":
            write_loras(out, unet, inputs)
    write_shapes(out / "published")
