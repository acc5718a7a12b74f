"""diffusers' Wan autoencoder, which takes a dataset to a file of latents for each clip.

The clips are folders of PNG frames, so both sides get the same pixels, and neither needs a video decoder.
"""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from diffusers import AutoencoderKLWan
from PIL import Image
from safetensors.torch import save_file
from torch.nn.functional import interpolate

from peers import base, published_wan

READERS = 4  # threads, on either side


def write_clip(folder: Path, frames: int, height: int, width: int) -> None:
    """Patches of colour that change smoothly."""
    coarse = 255 * torch.rand(1, 3, 3, height // 16, width // 16)
    video = interpolate(coarse, (frames, height, width), mode="trilinear")[0].byte().movedim(0, -1)
    folder.mkdir(parents=True)
    for number, frame in enumerate(video.numpy()):
        Image.fromarray(frame).save(folder / f"{number:03}.png", compress_level=1)
    (folder / "caption.txt").write_text("a red circle")


def read_clip(folder: Path) -> torch.Tensor:
    return torch.from_numpy(np.stack([Image.open(file) for file in sorted(folder.glob("*.png"))]))


class Wan1B(base.Peer):
    model: type[published_wan.Published] = published_wan.Wan1B33

    @classmethod
    def prepare(cls, folder: Path, sparse: bool = False, clips: int = 1) -> dict[str, object]:
        settings = cls.model.prepare(folder, sparse) | cls.model.clip_settings()
        for number in range(clips):
            write_clip(folder / f"clips/{number:03}", cls.model.frames, cls.model.height, cls.model.width)
        return settings | {"data.path": "clips", "data.fps": 0, "data.workers": READERS}

    def __init__(self, folder: Path, setup: base.Setup) -> None:
        super().__init__(setup)
        self.folder = folder
        self.vae = self.placed(
            AutoencoderKLWan.from_pretrained(folder / "model/vae", torch_dtype=torch.float32)
        )
        self.clips = ThreadPoolExecutor(READERS).map(read_clip, sorted((folder / "clips").iterdir()))

    @torch.no_grad()
    def step(self) -> dict[str, float]:
        pixels = next(self.clips).to(self.device).movedim(-1, 0)[None] / 127.5 - 1
        self.latents = self.vae.encode(pixels).latent_dist.mode()[0].cpu().contiguous()
        self.steps += 1
        save_file({"latent_mean": self.latents}, self.folder / f"{self.steps}.safetensors")
        return {}

    def output(self) -> np.ndarray:
        return self.latents.movedim(0, -1).numpy()


class Small(Wan1B):
    model = published_wan.Small
