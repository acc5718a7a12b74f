"""One small VideoMAE with random weights, as transformers, V-SWIFT and MCG-NJU save it, whole and in part."""

import argparse

import numpy as np
import torch
from common import randomised
from transformers import VideoMAEConfig, VideoMAEForPreTraining, VideoMAEForVideoClassification

SIZES = {
    "image_size": [16, 24],
    "patch_size": 4,
    "num_frames": 4,
    "hidden_size": 32,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "intermediate_size": 48,
    "decoder_hidden_size": 18,
    "decoder_num_hidden_layers": 2,
    "decoder_num_attention_heads": 2,
    "decoder_intermediate_size": 40,
    "layer_norm_eps": 1e-6,
}


def under(prefix, module):
    return {f"{prefix}.{name}": tensor for name, tensor in module.state_dict().items()}


def original_blocks(prefix, layers):
    tensors = {}
    for i, layer in enumerate(layers):
        block, heads = f"{prefix}blocks.{i}", layer.attention.attention
        tensors[f"{block}.attn.qkv.weight"] = torch.cat(
            [heads.query.weight, heads.key.weight, heads.value.weight]
        )
        tensors[f"{block}.attn.q_bias"], tensors[f"{block}.attn.v_bias"] = heads.query.bias, heads.value.bias
        parts = {
            "norm1": layer.layernorm_before,
            "norm2": layer.layernorm_after,
            "attn.proj": layer.attention.output.dense,
            "mlp.fc1": layer.intermediate.dense,
            "mlp.fc2": layer.output.dense,
        }
        for name, part in parts.items():
            tensors |= under(f"{block}.{name}", part)
    return tensors


def original_encoder(prefix, encoder):
    patches = under(f"{prefix}patch_embed.proj", encoder.embeddings.patch_embeddings.projection)
    return patches | original_blocks(prefix, encoder.encoder.layer)


@torch.no_grad()
def write(out):
    torch.manual_seed(0)
    model = randomised(VideoMAEForPreTraining(VideoMAEConfig(use_mean_pooling=False, **SIZES)))
    model.save_pretrained(out / "transformers")
    model.videomae.save_pretrained(out / "encoder")
    classifier = VideoMAEForVideoClassification(VideoMAEConfig(**SIZES))
    classifier.videomae.load_state_dict(model.videomae.state_dict(), strict=False)
    classifier.save_pretrained(out / "classifier")

    common = (
        original_encoder("encoder.", model.videomae)
        | under("encoder.norm", model.videomae.layernorm)
        | under("encoder_to_decoder", model.encoder_to_decoder)
        | original_blocks("decoder.", model.decoder.decoder_layers)
        | under("decoder.norm", model.decoder.norm)
        | under("decoder.head", model.decoder.head)
    )
    torch.save({"model": common | {"mask_token": model.mask_token}}, out / "mcg-nju.pth")
    tables = {
        "encoder.pos_embed": model.videomae.embeddings.position_embeddings,
        "pos_embed": model.position_embeddings,
    }
    checkpoint = {
        "model": common | tables | {"decoder.mask_token": model.mask_token},
        "optimizer": {"state": {0: {"exp_avg": torch.zeros(3)}}, "param_groups": [{"lr": np.float64(1e-3)}]},
        "epoch": 9,
        "args": argparse.Namespace(model="pixel_pretrain_videomae_base_patch16_224"),
    }
    torch.save(checkpoint, out / "v-swift.pth")
    ends = under("fc_norm", classifier.fc_norm) | under("head", classifier.classifier)
    torch.save({"module": original_encoder("", model.videomae) | ends}, out / "fine-tuned.pth")
