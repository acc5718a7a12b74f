"""diffusers' Wan transformer with a LoRA from PEFT, on 1,280 tokens."""

import math
from pathlib import Path

import torch
from diffusers import AutoencoderKLWan, WanTransformer3DModel
from peft import LoraConfig, get_peft_model_state_dict, set_peft_model_state_dict
from safetensors.torch import load_file, save_file
from torch.nn.functional import mse_loss

from peers import base
from peers.seed import gaussian_rows

LATENTS, TEXT = (5, 32, 32, 8), (128, 32)
RANK, SHIFT = 32, 3
LAYERS = ["to_q", "to_k", "to_v", "to_out.0", "ffn.net.0.proj", "ffn.net.2"]


def with_lora(transformer):
    transformer.add_adapter(
        LoraConfig(r=RANK, lora_alpha=RANK, target_modules=LAYERS, init_lora_weights=False)
    )
    return transformer


def adapters_of(transformer: WanTransformer3DModel) -> dict[str, torch.Tensor]:
    """Adds a LoRA, and returns its tensors under the names of a LoRA file."""
    return {f"transformer.{key}": t for key, t in get_peft_model_state_dict(with_lora(transformer)).items()}


def with_saved_adapters(transformer: WanTransformer3DModel, folder: Path) -> WanTransformer3DModel:
    """Gives its LoRA the values that the engine starts from."""
    adapters = load_file(folder / "lora.safetensors")
    set_peft_model_state_dict(transformer, {k.removeprefix("transformer."): t for k, t in adapters.items()})
    return transformer


def settings(text_tokens: int) -> dict[str, object]:
    return {
        "recipe": "flow",
        "model.path": "model",
        "model.text_tokens": text_tokens,
        "model.lora_rank": RANK,
        "model.lora_start": "lora.safetensors",
        "diffusion.shift": SHIFT,
        "train.text": "as_given",  # the random embeddings have no padding
    }


def draw_level(seed):
    normal = math.sqrt(-2 * math.log(1 - seed.uniform())) * math.cos(math.tau * (seed / "angle").uniform())
    return SHIFT / (SHIFT + math.exp(-normal))  # the shifted logistic function


class Peer(base.Peer):
    target = base.TRANSFORMER_TARGET

    @classmethod
    def prepare(cls, folder):
        """Half as wide as Wan 1.3B, with its heads and proportions."""
        transformer = WanTransformer3DModel(
            num_attention_heads=6,
            num_layers=2,
            ffn_dim=4480,
            in_channels=LATENTS[-1],
            out_channels=LATENTS[-1],
            text_dim=TEXT[1],
        )
        base.link_parts(folder / "model", "small-wan", "vae", "text_encoder", "tokenizer")
        base.randomised(transformer).save_pretrained(folder / "model/transformer")
        save_file(adapters_of(transformer), folder / "lora.safetensors")
        return settings(TEXT[0]) | base.write_encoded_clip(folder, LATENTS, TEXT)

    def load(self, folder: Path) -> WanTransformer3DModel:
        """The transformer, with a LoRA whose values are yet to be read."""
        return with_lora(WanTransformer3DModel.from_pretrained(folder))

    def __init__(self, folder, setup):
        super().__init__(setup)
        transformer = with_saved_adapters(self.load(folder / "model/transformer"), folder)
        self.transformer = self.placed(transformer.train())
        self.update = base.Update(self.transformer)

        clip, vae = (
            load_file(folder / "data/clip.safetensors"),
            AutoencoderKLWan.load_config(folder / "model/vae"),
        )
        self.latents = (clip["latent_mean"] - torch.tensor(vae["latents_mean"])) / torch.tensor(
            vae["latents_std"]
        )
        self.text = clip["text_embedding"]

    def loss(self, seeds):
        clean = self.repeated(self.latents)
        noise = gaussian_rows(seeds, "noise", self.latents.shape).to(self.device)
        levels = torch.tensor([draw_level(seed / "timestep") for seed in seeds], device=self.device)
        noisy = clean.lerp(noise, levels.view(-1, 1, 1, 1, 1))
        answer = self.transformer(noisy.movedim(-1, 1), 1000 * levels, self.repeated(self.text)).sample
        return mse_loss(answer.movedim(1, -1).float(), noise - clean)
