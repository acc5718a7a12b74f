"""Writes the models that the presets name, at their published sizes, as sparse files that read as zeros.

Usage: hollow_models.py FOLDER. The keys and shapes are those of diffusers and transformers.
"""

import json
import shutil
import sys
from pathlib import Path

import diffusers
import torch
import transformers
from transformers.core_model_loading import revert_weight_conversion

DEMOS = Path(__file__).resolve().parents[3] / "resources/models"
TIED = "encoder.embed_tokens.weight"  # umT5's second name for `shared`


def write(folder: Path, model: torch.nn.Module) -> None:
    is_diffusers = isinstance(model, diffusers.ModelMixin)
    folder.mkdir(parents=True)
    tensors = model.state_dict()
    if is_diffusers:
        model.save_config(folder)
    else:
        model.config.save_pretrained(folder)
        tensors = revert_weight_conversion(model, tensors)  # to the keys of the published files
    entries, end = {}, 0
    for name, tensor in tensors.items():
        if name != TIED:
            start, end = end, end + 2 * tensor.numel()
            entries[name] = {"dtype": "BF16", "shape": list(tensor.shape), "data_offsets": [start, end]}
    header = json.dumps(entries).encode()
    header += b" " * (-len(header) % 8)
    stem = "diffusion_pytorch_model" if is_diffusers else "model"
    with (folder / f"{stem}.safetensors").open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        file.truncate(file.tell() + end)


def write_tokenizer(folder: Path, demo: str, size: int) -> None:
    """A demo's, filled up with tokens that no text has."""
    tokenizer = json.loads((DEMOS / demo / "tokenizer/tokenizer.json").read_text())
    vocabulary = tokenizer["model"]["vocab"]
    added = {token["id"] for token in tokenizer["added_tokens"]}
    for number in range(len(vocabulary), size):
        if isinstance(vocabulary, list):
            vocabulary.append([f"<{number}>", -100])
        elif number not in added:
            vocabulary[f"<{number}>"] = number
    folder.mkdir()
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))


def write_video_model(folder: Path, transformer: torch.nn.Module, text: torch.nn.Module, demo: str) -> None:
    write(folder / "transformer", transformer)
    write(folder / "vae", diffusers.AutoencoderKLWan())
    write(folder / "text_encoder", text)
    write_tokenizer(folder / "tokenizer", demo, 256_000)


def write_wan_variants(root: Path, base: Path) -> None:
    """They share what they can with the 14B text-to-video model in `base`."""
    wan = diffusers.WanTransformer3DModel
    clip = transformers.CLIPVisionConfig(
        hidden_size=1280,
        intermediate_size=5120,
        num_attention_heads=16,
        num_hidden_layers=32,
        patch_size=14,
        hidden_act="gelu",
    )
    write(root / "wan-i2v-14b/transformer", wan(in_channels=36, image_dim=1280, added_kv_proj_dim=5120))
    write(root / "wan-i2v-14b/image_encoder", transformers.CLIPVisionModel(clip))
    for name, expert in {"wan-t2v-a14b": wan(), "wan-i2v-a14b": wan(in_channels=36)}.items():
        for part in ("transformer", "transformer_2"):
            write(root / name / part, expert)
    small = wan(in_channels=48, out_channels=48, num_attention_heads=24, num_layers=30, ffn_dim=14_336)
    vae = diffusers.AutoencoderKLWan(
        base_dim=160,
        decoder_base_dim=256,
        z_dim=48,
        latents_mean=[0.0] * 48,
        latents_std=[1.0] * 48,
        is_residual=True,
        in_channels=12,
        out_channels=12,
        patch_size=2,
        scale_factor_spatial=16,
    )
    write(root / "wan-ti2v-5b/transformer", small)
    write(root / "wan-ti2v-5b/vae", vae)
    for name in ("wan-i2v-14b", "wan-t2v-a14b", "wan-i2v-a14b", "wan-ti2v-5b"):
        for part in ("vae", "text_encoder", "tokenizer"):
            if not (root / name / part).exists():
                (root / name / part).symlink_to(base / part)


def write_unet_model(folder: Path, unet: torch.nn.Module) -> None:
    width = unet.config.cross_attention_dim
    text = transformers.CLIPTextConfig(
        hidden_size=width,
        intermediate_size=4 * width,
        num_attention_heads=width // 64,
        num_hidden_layers={768: 12, 1024: 23}[width],
    )
    vae = diffusers.AutoencoderKL(
        block_out_channels=(128, 256, 512, 512),
        layers_per_block=2,
        down_block_types=["DownEncoderBlock2D"] * 4,
        up_block_types=["UpDecoderBlock2D"] * 4,
    )
    write(folder / "unet", unet)
    write(folder / "vae", vae)
    write(folder / "text_encoder", transformers.CLIPTextModel(text))
    for part in ("scheduler", "tokenizer"):
        shutil.copytree(DEMOS / "shapes" / part, folder / part)
    settings = folder / "tokenizer/tokenizer_config.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"model_max_length": 77}))


def write_all(root: Path) -> None:
    umt5 = transformers.UMT5EncoderModel(
        transformers.UMT5Config(vocab_size=256_384, d_model=4096, d_ff=10_240, num_heads=64, num_layers=24)
    )
    small_wan = diffusers.WanTransformer3DModel(num_attention_heads=12, num_layers=30, ffn_dim=8960)
    write_video_model(root / "wan-1.3b", small_wan, umt5, "small-wan")
    write_video_model(root / "wan-14b", diffusers.WanTransformer3DModel(), umt5, "small-wan")
    write_wan_variants(root, root / "wan-14b")
    gemma = transformers.Gemma2Model(transformers.Gemma2Config())
    write_video_model(root / "sana-video", diffusers.SanaVideoTransformer3DModel(), gemma, "small-sana")

    sd21 = diffusers.UNet2DConditionModel(
        cross_attention_dim=1024, attention_head_dim=(5, 10, 20, 20), use_linear_projection=True
    )
    write_unet_model(root / "sd-1.5", diffusers.UNet2DConditionModel(cross_attention_dim=768))
    write_unet_model(root / "sd-2.1", sd21)
    write_unet_model(root / "modelscope", diffusers.UNet3DConditionModel())
    write(root / "motion-v2", diffusers.MotionAdapter())
    write(root / "motion-v3", diffusers.MotionAdapter(use_motion_mid_block=False))

    dinov2 = transformers.Dinov2Config(
        hidden_size=1024, num_hidden_layers=24, num_attention_heads=16, patch_size=14, image_size=518
    )
    write(root / "dinov2-large", transformers.Dinov2Model(dinov2))
    write(root / "sam-vit-base", transformers.SamModel(transformers.SamConfig()))


if __name__ == "__main__":
    with torch.device("meta"):
        write_all(Path(sys.argv[1]))
