"""Wan 2.1 at its published sizes: a LoRA on bf16 weights, with each block recomputed in the backward pass."""

from pathlib import Path

import torch
from diffusers import AutoencoderKLWan, WanTransformer3DModel
from diffusers.models.transformers.transformer_wan import WanTransformerBlock
from diffusers.utils.logging import disable_progress_bar
from peft.tuners.lora import LoraLayer
from transformers import UMT5Config, UMT5EncoderModel

from peers import base, random_weights, wan

TEXT, CHANNELS = (512, 4096), 16


class Published(wan.Peer):
    regions = (WanTransformerBlock,)
    heads: int
    layers: int
    hidden: int
    frames: int
    height, width = 480, 832

    @classmethod
    def write_model(cls, folder: Path, sparse: bool) -> None:
        """The encoders never run, so they are narrow ones with outputs of the published shapes."""
        base.link_parts(folder, "small-wan", "tokenizer")
        text = UMT5Config.from_pretrained(base.MODELS / "small-wan/text_encoder", d_model=TEXT[1])
        UMT5EncoderModel(text).save_pretrained(folder / "text_encoder")
        AutoencoderKLWan(base_dim=16).save_pretrained(folder / "vae")
        with torch.device("meta"):
            transformer = WanTransformer3DModel(
                num_attention_heads=cls.heads, num_layers=cls.layers, ffn_dim=cls.hidden
            )
            random_weights.write_model(folder / "transformer", transformer, sparse)
            adapters = wan.adapters_of(transformer)
        random_weights.write_file(folder / "lora.safetensors", adapters, sparse)

    @classmethod
    def prepare(cls, folder: Path, sparse: bool = False) -> dict[str, object]:
        """The model goes beside `folder`, where a case of another length finds it."""
        model = folder.parent / f"wan-{cls.heads}-{cls.layers}-{cls.hidden}"
        if not model.exists():
            cls.write_model(model, sparse)
        (folder / "model").symlink_to(model)
        (folder / "lora.safetensors").symlink_to(model / "lora.safetensors")
        torch.manual_seed(0)  # the same clip, whichever case wrote the model
        latents = (1 + (cls.frames - 1) // 4, cls.height // 8, cls.width // 8, CHANNELS)
        return {
            **wan.settings(TEXT[0]),
            **base.write_encoded_clip(folder, latents, TEXT),
            "train.frozen_precision": "bf16",
            "train.activation_checkpointing": True,
        }

    def load(self, folder: Path) -> WanTransformer3DModel:
        disable_progress_bar()
        kind = torch.bfloat16 if self.setup.precision == "bf16" else torch.float32
        transformer = wan.with_lora(WanTransformer3DModel.from_pretrained(folder, torch_dtype=kind))
        for layer in transformer.modules():
            if isinstance(layer, LoraLayer):
                layer.lora_A.float()
                layer.lora_B.float()
                layer.cast_input_dtype_enabled = False  # or PEFT widens each input for autocast to narrow
        transformer.enable_gradient_checkpointing()
        if self.setup.compiled:  # else the first block, whose input takes no gradient, is compiled apart
            transformer.patch_embedding.register_forward_hook(lambda _, __, tokens: tokens.requires_grad_())
        return transformer


class Wan1B33(Published):
    heads, layers, hidden, frames = 12, 30, 8960, 33


class Wan1B81(Wan1B33):
    frames = 81


class Wan14B33(Published):
    heads, layers, hidden, frames = 40, 40, 13824, 33


class Wan14B81(Wan14B33):
    frames = 81


class Small(Published):
    heads, layers, hidden, frames = 2, 3, 512, 9
    height, width = 64, 96
