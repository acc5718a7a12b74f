"""SANA-Video's and Wan's transformers and Wan's autoencoder, small, in each layout that is published."""

import re
import shutil

import prompts
import self_forcing
import torch
from common import randomised, save, save_json, with_gradients
from diffusers import (
    AutoencoderKLWan,
    FlowMatchEulerDiscreteScheduler,
    SanaVideoTransformer3DModel,
    WanTransformer3DModel,
)
from diffusers.loaders.single_file_utils import (
    convert_wan_transformer_to_diffusers,
    convert_wan_vae_to_diffusers,
)

CHANNELS, TEXT_WIDTH = 4, 32
WAN_PARTS = {
    r"condition_embedder\.(time|text)_embedder\.linear_(\d)": lambda m: (
        f"{m[1]}_embedding.{2 * int(m[2]) - 2}"
    ),
    r"condition_embedder\.time_proj": "time_projection.1",
    r"^scale_shift_table": "head.modulation",
    "scale_shift_table": "modulation",
    "proj_out": "head.head",
    "attn1": "self_attn",
    "attn2": "cross_attn",
    r"to_out\.0": "o",
    "to_": "",
    "norm2": "norm3",
    r"net\.(\d)(\.proj)?": r"\1",
}
VAE_PARTS = {
    r"\.norm1": ".residual.0",
    r"\.conv1": ".residual.2",
    r"\.norm2": ".residual.3",
    r"\.conv2": ".residual.6",
    "conv_shortcut": "shortcut",
    r"mid_block\.resnets\.(\d)": lambda m: f"middle.{2 * int(m[1])}",
    r"mid_block\.attentions\.0": "middle.1",
    "down_blocks": "downsamples",
    r"up_blocks\.(\d)\.resnets\.(\d)": lambda m: f"upsamples.{4 * int(m[1]) + int(m[2])}",
    r"up_blocks\.(\d)\.upsamplers\.0": lambda m: f"upsamples.{4 * int(m[1]) + 3}",
    "conv_in": "conv1",
    "norm_out": "head.0",
    "conv_out": "head.2",
    "post_quant_conv": "conv2",
    "quant_conv": "conv1",
}
SANA_PARTS = {
    "patch_embedding": "x_embedder.proj",
    r"time_embed\.emb\.timestep_embedder\.linear_(\d)": lambda m: f"t_embedder.mlp.{2 * int(m[1]) - 2}",
    r"time_embed\.linear": "t_block.1",
    r"caption_projection\.linear_": "y_embedder.y_proj.fc",
    "caption_norm": "attention_y_norm",
    "proj_out": "final_layer.linear",
    "^scale_shift_table": "final_layer.scale_shift_table",
    "transformer_blocks": "blocks",
    r"attn1\.to_[qkv]": "attn.qkv",
    r"attn2\.to_q": "cross_attn.q_linear",
    r"attn2\.to_[kv]": "cross_attn.kv_linear",
    "attn1": "attn",
    "attn2": "cross_attn",
    r"to_out\.0": "proj",
    r"norm_([qk])": r"\1_norm",
    r"ff\.conv_temp": "mlp.t_conv",
    r"ff\.conv_(\w+)": r"mlp.\1_conv.conv",
}


def respelt(model, parts):
    """Tensors that get the same name are joined, in their order."""
    groups = {}
    for name, tensor in model.state_dict().items():
        for pattern, replacement in parts.items():
            name = re.sub(pattern, replacement, name)
        groups.setdefault(name, []).append(tensor)
    return {name: torch.cat(tensors) for name, tensors in groups.items()}


def checked(original, convert, model):
    """`original`, once diffusers' own converter has taken it back to the model's tensors."""
    back, wanted = convert(dict(original)), model.state_dict()
    if back.keys() != wanted.keys() or not all(back[name].equal(wanted[name]) for name in wanted):
        raise RuntimeError(f"diffusers reads these keys differently: {back.keys() ^ wanted.keys()}")
    return original


def make_sana(heads=2, size=20, layers=2, channels=CHANNELS, text=TEXT_WIDTH):
    return SanaVideoTransformer3DModel(
        in_channels=channels,
        out_channels=channels,
        num_attention_heads=heads,
        attention_head_dim=size,
        num_layers=layers,
        num_cross_attention_heads=heads,
        cross_attention_head_dim=size,
        cross_attention_dim=heads * size,
        caption_channels=text,
        mlp_ratio=3.0,
    )


def make_wan(heads=2, size=16, layers=2, hidden=48, channels=CHANNELS, text=TEXT_WIDTH):
    sizes = {
        "num_attention_heads": heads,
        "attention_head_dim": size,
        "num_layers": layers,
        "ffn_dim": hidden,
    }
    return WanTransformer3DModel(in_channels=channels, out_channels=channels, text_dim=text, **sizes)


def write_pass(path, model):
    text = self_forcing.padded_text(2, TEXT_WIDTH)
    inputs = {
        "noisy": torch.randn(2, 3, 4, 6, CHANNELS),
        "timesteps": torch.tensor([17.0, 903.0]),
        "text": text,
    }
    mask = {} if isinstance(model, WanTransformer3DModel) else {"encoder_attention_mask": text.any(-1)}
    noisy = inputs["noisy"].movedim(-1, 1)
    output = model(noisy, timestep=inputs["timesteps"], encoder_hidden_states=text, **mask).sample
    save(path, inputs | with_gradients(model, output.movedim(1, -1)))


def write_vae_pass(out, vae, pixels):
    posterior = vae.encode(pixels.movedim(-1, 1)).latent_dist
    decoded = vae.decode(posterior.mean + 0.1 * posterior.logvar).sample.movedim(1, -1)
    moments = {"mean": posterior.mean.movedim(1, -1), "log_variance": posterior.logvar.movedim(1, -1)}
    save(out / "vae.safetensors", {"pixels": pixels} | moments | with_gradients(vae, decoded))


def write_vae(out):
    statistics = {"latents_mean": [0.3, -0.2, 0.1, 0.0], "latents_std": [1.5, 0.7, 2.0, 1.1]}
    vae = randomised(AutoencoderKLWan(base_dim=6, z_dim=CHANNELS, **statistics))
    with torch.no_grad():
        vae.decoder.conv_out.weight.mul_(0.1)  # so that diffusers' clamp hides nothing
    vae.save_pretrained(out / "sana/vae")
    shutil.copytree(out / "sana/vae", out / "wan/vae")
    torch.save(checked(respelt(vae, VAE_PARTS), convert_wan_vae_to_diffusers, vae), out / "Wan2.1_VAE.pth")

    write_vae_pass(out, vae, torch.rand(2, 9, 16, 24, 3) * 2 - 1)


def write_sana_layouts(out, generator, critic):
    def native(model, prefix=""):
        buffers = {
            "y_embedder.y_embedding": torch.ones(300, TEXT_WIDTH),
            "pos_embed": torch.ones(1, 1800, 40),
        }
        return {prefix + name: tensor for name, tensor in (respelt(model, SANA_PARTS) | buffers).items()}

    save_json(out / "config.json", {"num_heads": 2})
    torch.save({"state_dict": native(generator)}, out / "base.pth")
    sections = {"generator": native(generator, "model."), "critic": native(critic, "model.")}
    torch.save(sections | {"step": 300, "generator_ema": native(critic, "model.")}, out / "model.pt")
    torch.save({"generator_ema": native(generator, "model._fsdp_wrapped_module.")}, out / "ema.pt")


def write_wan_layouts(out, wan):
    original = checked(respelt(wan, WAN_PARTS), convert_wan_transformer_to_diffusers, wan)
    save_json(out / "config.json", {"_class_name": "WanModel", "dim": 32, "num_heads": 2})
    save(out / "diffusion_pytorch_model.safetensors", original)
    save(out / "comfyui.safetensors", {"model.diffusion_model." + name: t for name, t in original.items()})


def write_published(out):
    with torch.device("meta"):
        models = {
            "sana-2b": make_sana(20, 112, 20, 16, 2304),
            "wan-1.3b": make_wan(12, 128, 30, 8960, 16, 4096),
            "wan-14b": WanTransformer3DModel(),
            "vae": AutoencoderKLWan(),
        }
    for name, model in models.items():
        model.save_config(out / name)
        save_json(out / name / "shapes.json", {key: t.shape for key, t in model.named_parameters()})


def write(out):
    torch.manual_seed(0)
    shutil.rmtree(out, ignore_errors=True)
    sana, critic, teacher = (randomised(make_sana()) for _ in range(3))
    wan = randomised(make_wan())
    for name, model in {"sana": sana, "critic": critic, "teacher": teacher, "wan": wan}.items():
        model.save_pretrained(out / name / "transformer")
    prompts.write_gemma(out / "sana", TEXT_WIDTH)
    prompts.write_umt5(out / "wan", TEXT_WIDTH)
    write_pass(out / "sana.safetensors", sana)
    write_pass(out / "wan.safetensors", wan)
    write_vae(out)
    write_sana_layouts(out / "original-sana", sana, critic)
    write_wan_layouts(out / "original-wan", wan)
    write_published(out / "published")
    save(out / "levels.safetensors", {"shift 7": FlowMatchEulerDiscreteScheduler(shift=7.0).sigmas})
    self_forcing.write(out, sana, critic, teacher, wan)
