"""transformers' VideoMAE at the size of ViT-B, on 16 frames of 224 by 224."""

from collections import deque

import torch
from transformers import VideoMAEConfig, VideoMAEForPreTraining

from peers import base
from peers.seed import Seed

CELLS, VISIBLE, TIMES = 196, 19, 8


def hidden_tubes(seed):
    hidden = []
    for cell in range(CELLS):
        hidden.append((seed / cell).below(CELLS - cell) >= VISIBLE - hidden.count(False))
    return hidden * TIMES


def draw_masks(seeds: list[Seed]) -> torch.Tensor:
    """They stay on the host, where indexing need not wait for the device to count them."""
    return torch.tensor([hidden_tubes(seed / "mask") for seed in seeds])


def without_key_biases(model: VideoMAEForPreTraining) -> VideoMAEForPreTraining:
    """The published model has none, but some releases of transformers, such as 5.17, add them."""
    for name, layer in model.named_modules():
        if name.endswith("attention.key"):
            layer.bias = None
    return model


class Peer(base.Peer):
    target = base.TRANSFORMER_TARGET
    batch = 2
    sizes: dict[str, int] = {}  # where they differ from ViT-B's

    @classmethod
    def prepare(cls, folder):
        sizes = VideoMAEConfig(use_mean_pooling=False, layer_norm_eps=1e-6, **cls.sizes)
        without_key_biases(VideoMAEForPreTraining(sizes)).save_pretrained(folder / "model")
        return {
            "recipe": "mae",
            "model.path": "model",
            "data.synthetic": True,
            "optimizer.schedule": "constant",
            "cache.path": None,
        }

    def __init__(self, folder, setup):
        super().__init__(setup)
        model = VideoMAEForPreTraining.from_pretrained(folder / "model", attn_implementation="sdpa")
        self.model = self.placed(without_key_biases(model).train())
        for part in (model, model.videomae.embeddings):  # no buffers, so each step would upload them
            part.position_embeddings = part.position_embeddings.to(self.device)
        self.update = base.Update(
            self.model,
            lr=1.5e-4,
            clip=torch.inf if setup.exact else 0,  # no limit, but a norm to compare
            decays=lambda name, tensor: tensor.ndim > 1 and name != "mask_token",
            betas=(0.9, 0.95),
            weight_decay=0.05,
        )
        noise = (Seed() / "synthetic").generator()
        self.video = torch.randint(255, (16, 224, 224, 3), generator=noise, dtype=torch.uint8)
        self.video = self.video.movedim(-1, 1).contiguous()
        self.masks: deque[torch.Tensor] = deque()

    def look_ahead(self, steps: int) -> None:
        """In Python, a large batch's masks take about as long as a GPU's step."""
        self.masks = deque(draw_masks(self.seeds_of(self.steps + ahead)) for ahead in range(steps))

    def loss(self, seeds):
        hidden = self.masks.popleft() if self.masks else draw_masks(seeds)
        return self.model(base.as_imagenet(self.repeated(self.video)), bool_masked_pos=hidden).loss
