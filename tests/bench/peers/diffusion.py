"""What the peers on Stable Diffusion's latents share. Latents are [B,F,H,W,C], as the engine draws them."""

import torch
from diffusers import AutoencoderKL, DDPMScheduler
from safetensors.torch import load_file
from torch.nn.functional import mse_loss
from transformers import CLIPTextConfig, CLIPTextModel

from peers import base
from peers.seed import gaussian_rows

BETAS = {"beta_start": 0.00085, "beta_end": 0.012}
TEXT = (77, 64)  # CLIP's tokens, at the width of the demo's encoder


def write_pipeline(folder, unet, scheduler, vae=None, text_width=TEXT[1]):
    base.link_parts(folder / "model", "shapes", "tokenizer", *(["vae"] if vae is None else []))
    text = CLIPTextConfig.from_pretrained(
        base.MODELS / "shapes/text_encoder", max_position_embeddings=TEXT[0], hidden_size=text_width
    )
    parts = {"unet": unet, "scheduler": scheduler, "text_encoder": CLIPTextModel(text), "vae": vae}
    for name, part in parts.items():
        if part is not None:
            part.save_pretrained(folder / "model" / name)
    return {"model.path": "model"}


class Peer(base.Peer):
    def __init__(self, folder, setup):
        super().__init__(setup)
        self.scheduler = DDPMScheduler.from_pretrained(folder / "model/scheduler")
        self.latent_scale = AutoencoderKL.load_config(folder / "model/vae")["scaling_factor"]

    def sampled(self, mean, deviation, seeds, purpose="posterior"):
        noise = gaussian_rows(seeds, purpose, mean.shape[1:]).to(self.device)
        return (mean + deviation * noise) * self.latent_scale

    def corrupted(self, clean, seeds):
        """The noisy latents, their timesteps and the right answer."""
        noise = gaussian_rows(seeds, "noise", clean.shape[1:]).to(self.device)
        timesteps = torch.tensor([(seed / "timestep").below(1000) for seed in seeds], device=self.device)
        noisy = self.scheduler.add_noise(clean, noise, timesteps)
        if self.scheduler.config.prediction_type == "epsilon":
            return noisy, timesteps, noise
        return noisy, timesteps, self.scheduler.get_velocity(clean, noise, timesteps)


class CachedPeer(Peer):
    """Trains on encodings that it keeps in memory. A subclass defines `denoise`, on [B,C,F,H,W]."""

    def __init__(self, folder, setup):
        super().__init__(folder, setup)
        self.clip = load_file(folder / "data/clip.safetensors")

    def loss(self, seeds):
        batch = {name: self.repeated(tensor) for name, tensor in self.clip.items()}
        clean = self.sampled(batch["latent_mean"], batch["latent_std"], seeds)
        noisy, timesteps, target = self.corrupted(clean, seeds)
        answer = self.denoise(noisy.movedim(-1, 1).contiguous(), timesteps, batch["text_embedding"])
        return mse_loss(answer.movedim(1, -1).float(), target)
