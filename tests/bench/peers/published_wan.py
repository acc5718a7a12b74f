"""Wan 2.1 at its published sizes: a LoRA on bf16 weights."""

from pathlib import Path

import torch
from diffusers import AutoencoderKLWan, WanTransformer3DModel
from diffusers.models.transformers.transformer_wan import WanTransformerBlock
from diffusers.utils.logging import disable_progress_bar
from peft.tuners.lora import LoraLayer
from transformers import UMT5Config, UMT5EncoderModel

from peers import base, random_weights, wan

TEXT, CHANNELS = (512, 4096), 16


def load_transformer(folder: Path, setup: base.Setup) -> WanTransformer3DModel:
    """In the precision of `setup`, with a LoRA whose values are yet to be read."""
    disable_progress_bar()
    kind = torch.bfloat16 if setup.precision == "bf16" else torch.float32
    return wan.with_lora(WanTransformer3DModel.from_pretrained(folder, torch_dtype=kind))


class Published(wan.Peer):
    regions = (WanTransformerBlock,)
    heads: int
    layers: int
    hidden: int
    frames: int
    height, width = 480, 832
    vae_width = 96

    @classmethod
    def latent_shape(cls) -> tuple[int, int, int, int]:
        return 1 + (cls.frames - 1) // 4, cls.height // 8, cls.width // 8, CHANNELS

    @classmethod
    def clip_settings(cls) -> dict[str, object]:
        return {"data.frames": cls.frames, "data.height": cls.height, "data.width": cls.width}

    @classmethod
    def write_model(cls, folder: Path, sparse: bool) -> None:
        """The text encoder is never timed, so it is a narrow one with outputs of the published shape."""
        base.link_parts(folder, "small-wan", "tokenizer")
        text = UMT5Config.from_pretrained(base.MODELS / "small-wan/text_encoder", d_model=TEXT[1])
        UMT5EncoderModel(text).save_pretrained(folder / "text_encoder")
        with torch.device("meta"):
            random_weights.write_model(folder / "vae", AutoencoderKLWan(base_dim=cls.vae_width), sparse)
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
        return {
            **wan.settings(TEXT[0]),
            **base.write_encoded_clip(folder, cls.latent_shape(), TEXT),
            "train.frozen_precision": "bf16",
        }

    def load(self, folder: Path) -> WanTransformer3DModel:
        transformer = load_transformer(folder, self.setup)
        for layer in transformer.modules():
            if isinstance(layer, LoraLayer):
                layer.lora_A.float()
                layer.lora_B.float()
                layer.cast_input_dtype_enabled = False  # or PEFT widens each input for autocast to narrow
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
    vae_width = 16
