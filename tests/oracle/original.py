"""One small random model twice: in ModelScope's original layout, and as diffusers saves it.

No package has the original code. Its modules are numbered sequences, so the networks of diffusers are
arranged into such sequences here and PyTorch spells the keys.
"""

import importlib.util
import shutil
from pathlib import Path

import torch
from common import randomised, save_json
from diffusers import AutoencoderKL, DDIMScheduler, UNet3DConditionModel
from tiny import MODELSCOPE
from torch import nn
from transformers import CLIPTextConfig, CLIPTextModel

FILES = {
    "ckpt_unet": "text2video_pytorch_model.pth",
    "ckpt_autoencoder": "VQGAN_autoencoder.pth",
    "ckpt_clip": "open_clip_pytorch_model.bin",
}
PUBLISHED = {
    "unet_in_dim": 4,
    "unet_dim": 320,
    "unet_context_dim": 1024,
    "unet_out_dim": 4,
    "unet_dim_mult": [1, 2, 4, 4],
    "unet_num_heads": 8,
    "unet_head_dim": 64,
    "unet_res_blocks": 2,
    "unet_attn_scales": [1, 0.5, 0.25],
    "temporal_attention": "True",
    "num_timesteps": 1000,
    "mean_type": "eps",
}
SMALL = PUBLISHED | {
    "unet_dim": 32,
    "unet_context_dim": 128,
    "unet_dim_mult": [1, 1, 2],
    "unet_head_dim": 8,
    "unet_attn_scales": [1, 0.5],
}


def group(**members):
    """Members that are None are left out."""
    module = nn.Module()
    for name, member in members.items():
        setattr(module, name, member)
    return module


def sequence(*layers):
    """None stands for a layer without weights, which still takes a number."""
    return nn.ModuleList(layers)


def pointwise(linear, dimensions):
    return group(weight=nn.Parameter(linear.weight[(..., *[None] * dimensions)]), bias=linear.bias)


def temporal(old):
    projections = {"proj_in": pointwise(old.proj_in, 1), "proj_out": pointwise(old.proj_out, 1)}
    return group(norm=old.norm, transformer_blocks=old.transformer_blocks, **projections)


def stage(level, j):
    old = level.resnets[j]
    residual = group(
        in_layers=sequence(old.norm1, None, old.conv1),
        emb_layers=sequence(None, old.time_emb_proj),
        out_layers=sequence(old.norm2, None, None, old.conv2),
        skip_connection=old.conv_shortcut,
        temopral_conv=level.temp_convs[j],
    )
    if j >= len(getattr(level, "attentions", [])):
        return sequence(residual)
    return sequence(residual, level.attentions[j], temporal(level.temp_attentions[j]))


def original_unet(unet):
    inputs, outputs = sequence(sequence(unet.conv_in, temporal(unet.transformer_in))), sequence()
    for level in unet.down_blocks:
        inputs.extend(stage(level, j) for j in range(len(level.resnets)))
        inputs.extend(group(op=down.conv) for down in level.downsamplers or [])
    for level in unet.up_blocks:
        outputs.extend(stage(level, j) for j in range(len(level.resnets)))
        outputs[-1].extend(level.upsamplers or [])
    return group(
        time_embed=sequence(unet.time_embedding.linear_1, None, unet.time_embedding.linear_2),
        input_blocks=inputs,
        middle_block=stage(unet.mid_block, 0).extend(stage(unet.mid_block, 1)),
        output_blocks=outputs,
        out=sequence(unet.conv_norm_out, None, unet.conv_out),
    )


def vae_block(old):
    return group(
        norm1=old.norm1, conv1=old.conv1, norm2=old.norm2, conv2=old.conv2, nin_shortcut=old.conv_shortcut
    )


def vae_half(half, way, levels):
    old = half.mid_block.attentions[0]
    linears = {"q": old.to_q, "k": old.to_k, "v": old.to_v, "proj_out": old.to_out[0]}
    attention = group(norm=old.group_norm, **{name: pointwise(layer, 2) for name, layer in linears.items()})
    first, second = map(vae_block, half.mid_block.resnets)
    finest_first = sequence()
    for level in levels:
        resample = (getattr(level, f"{way}samplers") or [None])[0]
        finest_first.append(
            group(block=sequence(*map(vae_block, level.resnets)), **{f"{way}sample": resample})
        )
    ends = {"conv_in": half.conv_in, "norm_out": half.conv_norm_out, "conv_out": half.conv_out}
    return group(mid=group(block_1=first, attn_1=attention, block_2=second), **ends, **{way: finest_first})


def original_vae(vae):
    autoencoder = group(
        encoder=vae_half(vae.encoder, "down", vae.encoder.down_blocks),
        decoder=vae_half(vae.decoder, "up", reversed(vae.decoder.up_blocks)),
        quant_conv=vae.quant_conv,
        post_quant_conv=vae.post_quant_conv,
    )
    return group(first_stage_model=autoencoder, cond_stage_model=nn.Linear(2, 2))


def clip_block(old):
    parts = old.self_attn.q_proj, old.self_attn.k_proj, old.self_attn.v_proj
    attention = group(
        in_proj_weight=nn.Parameter(torch.cat([part.weight for part in parts])),
        in_proj_bias=nn.Parameter(torch.cat([part.bias for part in parts])),
        out_proj=old.self_attn.out_proj,
    )
    mlp = group(c_fc=old.mlp.fc1, c_proj=old.mlp.fc2)
    return group(ln_1=old.layer_norm1, attn=attention, ln_2=old.layer_norm2, mlp=mlp)


def original_clip(text):
    text = getattr(text, "text_model", text)
    unused_last = text.encoder.layers[0]
    return group(
        token_embedding=text.embeddings.token_embedding,
        positional_embedding=text.embeddings.position_embedding.weight,
        transformer=group(resblocks=sequence(*map(clip_block, [*text.encoder.layers, unused_last]))),
        ln_final=text.final_layer_norm,
        text_projection=nn.Parameter(torch.ones(2, 2)),
        logit_scale=nn.Parameter(torch.tensor(4.6)),
        visual=group(transformer=group(resblocks=sequence(clip_block(unused_last)))),
    )


def make_models():
    unet = UNet3DConditionModel(
        block_out_channels=(32, 32, 64),
        down_block_types=("CrossAttnDownBlock3D", "CrossAttnDownBlock3D", "DownBlock3D"),
        up_block_types=("UpBlock3D", "CrossAttnUpBlock3D", "CrossAttnUpBlock3D"),
        attention_head_dim=8,
        cross_attention_dim=128,
    )
    vae = AutoencoderKL(
        block_out_channels=(32, 64, 64),
        down_block_types=("DownEncoderBlock2D",) * 3,
        up_block_types=("UpDecoderBlock2D",) * 3,
    )
    sizes = {"hidden_size": 128, "intermediate_size": 96, "num_hidden_layers": 2, "num_attention_heads": 2}
    return map(randomised, (unet, vae, CLIPTextModel(CLIPTextConfig(hidden_act="gelu", **sizes))))


def write_configuration(folder, sizes):
    save_json(folder / "configuration.json", {"model": {"model_args": FILES, "model_cfg": sizes}})
    shutil.copy(
        Path(importlib.util.find_spec("open_clip").origin).with_name("bpe_simple_vocab_16e6.txt.gz"), folder
    )


def write(out):
    torch.manual_seed(0)
    unet, vae, text = make_models()
    twin = out / "original-as-diffusers"
    parts = {"unet": unet, "vae": vae, "text_encoder": text, "scheduler": DDIMScheduler(**MODELSCOPE)}
    for name, part in parts.items():
        part.save_pretrained(twin / name)
    shutil.copytree(out / "tiny/tokenizer", twin / "tokenizer", dirs_exist_ok=True)

    folder = out / "original"
    write_configuration(folder, SMALL)
    torch.save(original_unet(unet).state_dict(), folder / FILES["ckpt_unet"])
    torch.save({"state_dict": original_vae(vae).state_dict(), "epoch": 1}, folder / FILES["ckpt_autoencoder"])
    torch.save(original_clip(text).state_dict(), folder / FILES["ckpt_clip"])
    write_configuration(out / "original-without-weights", PUBLISHED)
