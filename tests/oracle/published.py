"""The networks at the sizes of ModelScope's release."""

import torch
from common import decode, encode, randomised, run_unet, save, save_json
from diffusers import AutoencoderKL, UNet3DConditionModel
from transformers import CLIPTextConfig, CLIPTextModel


def make_models():
    vae = AutoencoderKL(
        block_out_channels=(128, 256, 512, 512),
        down_block_types=("DownEncoderBlock2D",) * 4,
        up_block_types=("UpDecoderBlock2D",) * 4,
        layers_per_block=2,
    )
    sizes = {"hidden_size": 1024, "intermediate_size": 4096, "num_attention_heads": 16}
    text = CLIPTextModel(CLIPTextConfig(num_hidden_layers=23, hidden_act="gelu", **sizes))
    return UNet3DConditionModel(), vae, text


def write_shapes(out):
    with torch.device("meta"):
        unet, vae, text = make_models()
    unet.save_config(out / "published/unet")
    vae.save_config(out / "published/vae")
    text.config.save_pretrained(out / "published/text_encoder")
    for name, model, prefix in [("unet", unet, ""), ("vae", vae, ""), ("text_encoder", text, "text_model.")]:
        shapes = {prefix + key.removeprefix(prefix): t.shape for key, t in model.named_parameters()}
        save_json(out / "published" / name / "shapes.json", shapes)


@torch.no_grad()
def write_full_size(out):
    """A forward pass of each network at the published size and resolution, with random weights."""
    unet, vae, text = (randomised(model) for model in make_models())
    for name, model in {"unet": unet, "vae": vae, "text_encoder": text}.items():
        model.save_pretrained(out / name, max_shard_size="100GB")
    ids = torch.randint(49408, (1, 77))
    pixels = torch.rand(1, 256, 256, 3) * 2 - 1
    mean, _ = encode(vae, pixels)
    inputs = {
        "latents": torch.randn(1, 16, 32, 32, 4),
        "timesteps": torch.tensor([500]),
        "text": text(ids)[0],
    }
    others = {"ids": ids, "pixels": pixels, "mean": mean, "decoded": decode(vae, mean)}
    save(out / "expected.safetensors", inputs | others | {"output": run_unet(unet, **inputs)})
