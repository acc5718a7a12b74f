"""What the peers share: the order of a step, the optimizer and the files that both sides read."""

from dataclasses import dataclass

import numpy as np
import torch
from common import ROOT
from safetensors.torch import save_file
from torch.distributed.algorithms._checkpoint.checkpoint_wrapper import apply_activation_checkpointing

from peers import oracle
from peers.seed import Seed

MODELS = ROOT / "resources/models"
UNET_TARGET, TRANSFORMER_TARGET = 1.4, 1.2

randomised = oracle.load("common").randomised


@dataclass(frozen=True)
class Setup:
    device: str = "cpu"
    exact: bool = False  # for comparing losses: fp32 throughout, and no dropout
    compiled: bool = False
    checkpointed: bool = False  # whether a peer's regions are computed again in the backward pass

    @property
    def on_gpu(self):
        return self.device != "cpu"

    @property
    def precision(self):
        return "bf16" if self.on_gpu and not self.exact else "fp32"

    def autocast(self, enabled=True, **options):
        kind = torch.device(self.device).type
        return torch.autocast(kind, torch.bfloat16, enabled and self.precision == "bf16", **options)

    def synchronise(self):
        if self.on_gpu:
            torch.cuda.synchronize(self.device)


class Update:
    """Fused AdamW on the tensors of `network` that take gradients. The defaults are the engine's."""

    def __init__(self, network, lr=1e-4, clip=1.0, decays=lambda name, tensor: True, **options):
        trained = {name: t for name, t in network.named_parameters() if t.requires_grad}
        groups = [
            {"params": [t for name, t in trained.items() if decays(name, t)]},
            {"params": [t for name, t in trained.items() if not decays(name, t)], "weight_decay": 0},
        ]
        self.tensors, self.clip = list(trained.values()), clip
        self.optimizer = torch.optim.AdamW(groups, lr, fused=True, **options)

    def __call__(self, loss):
        loss.backward()
        values = {"loss": loss}
        if self.clip:
            values["grad_norm"] = torch.nn.utils.clip_grad_norm_(self.tensors, self.clip, foreach=True)
        self.optimizer.step()
        self.optimizer.zero_grad()
        return {name: value.item() for name, value in values.items()}


class Peer:
    """A subclass writes the model and the data in `prepare`, sets `update`, and defines `loss`."""

    target = UNET_TARGET  # times as fast as eager
    batch = 1
    cycle = 1  # steps after which the work repeats
    exact_settings = {}  # what turns the engine's dropout off
    regions: tuple[type[torch.nn.Module], ...] = ()  # blocks to compile or to checkpoint one by one

    @classmethod
    def prepare(cls, folder):
        """Writes what both sides start from, and returns the engine's settings."""
        raise NotImplementedError

    def __init__(self, setup):
        self.setup, self.device, self.steps, self.parameter_count = setup, setup.device, 0, 0
        if setup.on_gpu:
            torch.cuda.set_device(torch.device(setup.device).index or 0)
            torch.backends.cudnn.benchmark = True
            torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = not setup.exact

    def placed(self, network, channels_last=False):
        """`network` on the device, and compiled if that is asked for. UNets gain nothing from channels last
        on the CPU, where PyTorch's backward pass also crashes with it if only motion modules train."""
        self.parameter_count += sum(tensor.numel() for tensor in network.parameters())
        if self.setup.on_gpu:
            network.to(self.device)
        formats = {torch.nn.Conv2d: torch.channels_last, torch.nn.Conv3d: torch.channels_last_3d}
        for layer in network.modules():
            if channels_last and type(layer) in formats:
                layer.to(memory_format=formats[type(layer)])
        if self.setup.checkpointed:  # by PyTorch's wrapper, since diffusers' 3-D UNet has no switch for it
            apply_activation_checkpointing(network, check_fn=lambda layer: isinstance(layer, self.regions))
        if self.setup.compiled:
            for part in [m for m in network.modules() if isinstance(m, self.regions)] or [network]:
                part.compile(dynamic=False)
        return network

    def seeds_of(self, step: int) -> list[Seed]:
        samples = Seed() / "sample"
        return [samples / position for position in range(step * self.batch, (step + 1) * self.batch)]

    def next_seeds(self):
        self.steps += 1
        return self.seeds_of(self.steps - 1)

    def look_ahead(self, steps: int) -> None:
        """Called before the clock starts, for work that a script would leave to its loader's processes."""

    def repeated(self, sample):
        """A batch of the one sample that there is, which goes to the device once, as in the engine."""
        return torch.stack([sample.to(self.device)] * self.batch)

    def step(self):
        """Returns some of the values that the engine logs, under its names."""
        with self.setup.autocast():
            loss = self.loss(self.next_seeds())
        return self.update(loss)

    def output(self) -> np.ndarray | None:
        """What the last step made, if it has no loss to compare. Called after the clock has stopped."""
        return None


def as_imagenet(pictures):
    """Bytes [...,3,H,W], normalised."""
    moments = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], device=pictures.device)
    mean, deviation = 255 * moments.view(2, 3, 1, 1)
    return (pictures - mean).div_(deviation)


def link_parts(folder, model, *parts):
    """Frozen parts that run once or never come from the demos' models."""
    folder.mkdir(exist_ok=True)
    for part in parts:
        (folder / part).symlink_to(MODELS / model / part)


def write_encoded_clip(folder, latents, text):
    """One pre-encoded clip, with tensors of these shapes: what a cache of encodings would hold."""
    tensors = {
        "latent_mean": torch.randn(latents),
        "latent_std": 0.1 * torch.rand(latents),
        "text_embedding": torch.randn(text),
    }
    (folder / "data").mkdir()
    save_file(tensors, folder / "data/clip.safetensors", {"reelsmith_format": "1", "caption": "noise"})
    return {"data.path": "data", "train.caption_dropout": 0}
