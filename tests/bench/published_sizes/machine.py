"""The device that all sides share, and the limit on its memory."""

import os
import re
from dataclasses import dataclass

import torch
from peers import operations
from peers.base import Setup

from published_sizes.cases import FP8_CAPABILITY

OUT_OF_MEMORY = re.compile(r"out of memory|_ALLOC_FAILED")  # the allocator's, CUDA's, cuBLAS's or cuDNN's


@dataclass(frozen=True)
class Machine:
    device: str
    torch: str
    threads: int
    product_gflops: int | None  # None in a rehearsal
    capability: tuple[int, int] | None = None  # these two are a GPU's
    memory_gb: float | None = None

    def why_no_fp8(self) -> str:
        if self.capability and self.capability >= FP8_CAPABILITY:
            return ""
        has = "{}.{}".format(*self.capability) if self.capability else "none"
        return "FP8 needs compute capability {}.{}, and {} has {}".format(*FP8_CAPABILITY, self.device, has)


def describe(setup: Setup, rehearsal: bool) -> Machine:
    """For a process of its own, since it makes a context on the GPU."""
    card = torch.cuda.get_device_properties(setup.device) if setup.on_gpu else None
    name = card.name if card else "cpu"
    if not rehearsal and torch.ones(8, device=setup.device).sum().item() != 8:
        raise RuntimeError(f"{name} computes nothing, so it can only --rehearse")
    rate = None if rehearsal else round(operations.product_rate(setup) / 1e9)
    sizes = ((card.major, card.minor), card.total_memory / 1e9) if card else ()
    return Machine(name, str(torch.__version__), torch.get_num_threads(), rate, *sizes)


def limit_memory(card_gb: float, limit_gb: float) -> None:
    """Gives the allocator of each process that starts from now on the same limit, and the same settings."""
    if limit_gb > card_gb:
        raise RuntimeError(f"--memory is {limit_gb:g} GB, and it has {card_gb:.1f}")
    # Where both are set, PyTorch 2.11 reads only the older variable.
    given = os.environ.pop("PYTORCH_CUDA_ALLOC_CONF", None) or os.environ.get("PYTORCH_ALLOC_CONF", "")
    settings = [part for part in given.split(",") if part and "per_process_memory_fraction" not in part]
    if "expandable_segments" not in given:  # the engine's default, and PyTorch's advice for a full card
        settings.append("expandable_segments:True")
    settings.append(f"per_process_memory_fraction:{limit_gb / card_gb:.6f}")
    os.environ["PYTORCH_ALLOC_CONF"] = ",".join(settings)
