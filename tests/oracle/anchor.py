"""The layers that read an outpainting model's anchor: SAM, the temporal projection and the resampler."""

import re
import sys
from pathlib import Path

import torch
from common import randomised, save, with_gradients
from diffusers.models.attention_processor import Attention
from diffusers.models.embeddings import IPAdapterPlusImageProjection
from huggingface_hub import snapshot_download
from torch import nn
from transformers import SamModel, SamVisionConfig, SamVisionModel

SAM_MEAN, SAM_DEVIATION = torch.tensor([123.675, 116.28, 103.53]), torch.tensor([58.395, 57.12, 57.375])
SAM_ORIGINAL_NAMES = {
    r"^vision_encoder\.": "",
    r"patch_embed\.projection": "patch_embed.proj",
    r"^layers\.(\d+)\.layer_norm": r"blocks.\1.norm",
    r"^layers": "blocks",
    r"neck\.conv1": "neck.0",
    r"neck\.layer_norm1": "neck.1",
    r"neck\.conv2": "neck.2",
    r"neck\.layer_norm2": "neck.3",
}
RESAMPLER_ORIGINAL_NAMES = {
    r"\.ln0": ".0.norm1",
    r"\.ln1": ".0.norm2",
    r"\.attn\.to_out\.0": ".0.to_out",
    r"\.attn\.": ".0.",
    r"\.ff\.0": ".1.0",
    r"\.ff\.1\.net\.0\.proj": ".1.1",
    r"\.ff\.1\.net\.2": ".1.3",
}


def renamed(tensors, rules, prefix=""):
    def rename(key):
        for pattern, replacement in rules.items():
            key = re.sub(pattern, replacement, key)
        return prefix + key

    return {rename(key): tensor for key, tensor in tensors.items()}


def gradients(model):
    return {name: tensor.grad for name, tensor in model.named_parameters()}


def make_sam():
    """The window does not divide the grid of 8, so that the padding counts."""
    sizes = {"hidden_size": 24, "mlp_dim": 40, "num_attention_heads": 3, "num_hidden_layers": 3}
    layout = {"image_size": 32, "patch_size": 4, "window_size": 3, "global_attn_indexes": [1]}
    return SamVisionModel(SamVisionConfig(output_channels=6, **sizes, **layout))


def run_sam(sam, pictures, inside):
    """Bytes [N,S,S,3] -> [N,G,G,C]"""
    normalised = (pictures - SAM_MEAN) / SAM_DEVIATION * inside
    return sam(normalised.movedim(-1, 1)).last_hidden_state.movedim(1, -1)


class TemporalProjection(nn.Module):
    """No package has it, so it is written from its description."""

    def __init__(self, channels, head_size):
        super().__init__()
        width = 4 * channels
        self.patch_embed = nn.Conv2d(channels, width, 4, stride=4)
        for number, suffix in [(1, ""), (2, "_2")]:
            up, down = nn.Linear(width, 4 * width, bias=False), nn.Linear(4 * width, width, bias=False)
            self.add_module(f"norm_temp{suffix}", nn.LayerNorm(width))
            self.add_module(f"attn_temp{suffix}", Attention(width, heads=8, dim_head=head_size))
            self.add_module(f"norm{number}", nn.LayerNorm(width))
            self.add_module(f"ff{suffix}", nn.Sequential(nn.LayerNorm(width), up, nn.GELU(), down))

    def forward(self, features):
        """[B,F,H,W,C] -> [B,L,4C]"""
        batch, frames = features.shape[:2]
        maps = self.patch_embed(features.flatten(0, 1).movedim(-1, 1)).unflatten(0, (batch, frames))
        x = maps.flatten(3).permute(0, 3, 1, 2).flatten(0, 1)  # [B*places,F,4C]
        layers = list(self.children())
        for before, attention, between, mlp in (layers[1:5], layers[5:]):
            x = x + attention(before(x))
            x = x + mlp(between(x))
            x = nn.functional.avg_pool1d(x.mT, min(4, x.shape[1])).mT
        return x.unflatten(0, (batch, -1)).transpose(1, 2).flatten(1, 2)


def make_resampler(feature_width, width, tokens, layers, head_size):
    return IPAdapterPlusImageProjection(feature_width, width, width, layers, head_size, 12, tokens)


def resampler_keys(tensors, prefix=""):
    """With IP-Adapter's names, where keys and values come from one matrix."""
    result = renamed(tensors, RESAMPLER_ORIGINAL_NAMES, prefix)
    for key in [key for key in result if ".to_k." in key]:
        halves = [result.pop(key), result.pop(key.replace("to_k", "to_v"))]
        result[key.replace("to_k", "to_kv")] = torch.cat(halves)
    return result


def write_case(path, model, inputs, output, keys):
    results = with_gradients(model, output)
    kept = {name: results[name] for name in ("output", "direction")}
    save(path, inputs | kept | {f"grad.{key}": t for key, t in keys(gradients(model)).items()})


def write(out):
    """Returns the SAM encoder, which it leaves in the folder "sam"."""
    torch.manual_seed(0)
    out.mkdir(exist_ok=True)
    sam = randomised(make_sam())
    sam.save_pretrained(out / "sam")
    original = renamed(sam.state_dict(), SAM_ORIGINAL_NAMES, "image_encoder.")
    torch.save(original | {"mask_decoder.iou_token.weight": torch.zeros(1, 6)}, out / "sam.pth")
    inside = torch.zeros(2, 32, 32, 1, dtype=torch.uint8)
    inside[0, :21], inside[1, :, :13] = 1, 1
    inputs = {"pictures": torch.randint(256, (2, 32, 32, 3), dtype=torch.uint8), "inside": inside}
    output = run_sam(sam, **inputs)
    write_case(out / "sam-case.safetensors", sam, inputs, output, lambda t: renamed(t, SAM_ORIGINAL_NAMES))

    projection = randomised(TemporalProjection(6, 4))
    save(out / "projection.safetensors", projection.state_dict())
    for frames in (32, 26, 3):
        inputs = {"features": torch.randn(2, frames, 8, 12, 6)}
        write_case(out / f"projection-{frames}.safetensors", projection, inputs, projection(**inputs), dict)

    resampler = randomised(make_resampler(24, 20, 5, 2, 4))
    save(out / "resampler.safetensors", resampler_keys(resampler.state_dict()))
    features = torch.randn(2, 7, 24)
    case = out / "resampler-case.safetensors"
    write_case(case, resampler, {"features": features}, resampler(features), resampler_keys)
    return sam


@torch.no_grad()
def write_published_sam(out):
    """Downloads 375 MB."""
    folder = snapshot_download("facebook/sam-vit-base", allow_patterns=["config.json", "model.safetensors"])
    rough = torch.rand(1, 3, 32, 32) * 255
    pictures = nn.functional.interpolate(rough, 1024, mode="bilinear").movedim(1, -1).to(torch.uint8)
    inside = torch.ones(1, 1024, 1024, 1, dtype=torch.uint8)
    inside[:, 576:] = 0
    output = run_sam(SamModel.from_pretrained(folder).vision_encoder, pictures, inside)
    out.mkdir(exist_ok=True)
    save(out / "sam-case.safetensors", {"pictures": pictures, "inside": inside, "output": output})
    (out / "sam").unlink(missing_ok=True)
    (out / "sam").symlink_to(folder)


if __name__ == "__main__":
    write_published_sam(Path(sys.argv[1]) / "full-size")
