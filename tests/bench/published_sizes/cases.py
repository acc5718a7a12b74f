"""The cases, their sides and their order, and the time that each is expected to take."""

from dataclasses import dataclass
from typing import Literal

from published_sizes.targets import FULL, INFERENCE, WAN, Target

SIDES = ["ours", "eager", "fp8", "compiled"]
AS_MEMORY_ALLOWS = {"train.activation_checkpointing": "auto", "train.resident_blocks": "auto"}
# What the engine is given for each of our sides. The others are PyTorch's.
ENGINE_SETTINGS = {"ours": AS_MEMORY_ALLOWS, "fp8": AS_MEMORY_ALLOWS | {"train.fp8_products": "true"}}
FP8_CAPABILITY = (8, 9)

Work = Literal["training", "preview", "encoding"]  # a step is then an update, a video, or a clip


@dataclass(frozen=True)
class Case:
    """The seconds are estimates for an H100. They decide when to give up, and are never reported."""

    name: str
    peer: str  # module.Class in peers
    model: str  # cases with the same one share its files
    targets: tuple[Target, ...]
    steps: int  # that are timed
    warm_up: int
    step_seconds: float
    start_seconds: float  # to load the weights and tune the convolutions
    compile_seconds: float = 0
    gigabytes: float = 0  # of the model's files
    work: Work = "training"

    @property
    def sides(self) -> set[str]:
        return {side for target in self.targets for side in (target.side, target.against)}

    @property
    def all_steps(self) -> int:
        return self.warm_up + self.steps

    def estimate(self, side: str) -> float:
        compiling = self.compile_seconds if side == "compiled" else 0
        return self.start_seconds + compiling + self.all_steps * self.step_seconds


# A step is its operations at about 500 TFLOPS, plus its other memory traffic at 2.7 TB/s. Weights load at
# about 1 GB/s. The first two cases hardly use the host, which is still writing the large model meanwhile.
PUBLISHED = [
    Case("wan-1.3b-33", "published_wan.Wan1B33", "wan-1.3b", WAN, 5, 2, 0.9, 10, 35, gigabytes=3),
    Case("wan-1.3b-81", "published_wan.Wan1B81", "wan-1.3b", WAN, 3, 1, 3.1, 10, 35, gigabytes=3),
    Case("preview", "wan_preview.Wan1B", "wan-1.3b", INFERENCE, 2, 1, 7, 25, gigabytes=3, work="preview"),
    Case("encoding", "wan_encoding.Wan1B", "wan-1.3b", INFERENCE, 5, 2, 1, 20, gigabytes=3, work="encoding"),
    Case("videomae", "published_mae.VitB", "videomae", FULL, 20, 3, 0.1, 15, 30, gigabytes=0.4),
    Case("modelscope", "published_unet.ModelScope", "modelscope", FULL, 20, 3, 0.2, 25, 240, gigabytes=3),
    Case("wan-14b-33", "published_wan.Wan14B33", "wan-14b", WAN, 3, 1, 4.9, 30, 35, gigabytes=29),
    Case("wan-14b-81", "published_wan.Wan14B81", "wan-14b", WAN, 2, 1, 16, 30, 35, gigabytes=29),
]
# The same code at sizes that a CPU can run, to check that the sides agree.
SMALL = [
    Case("wan-small", "published_wan.Small", "wan-small", WAN, 2, 1, 1, 10, 120),
    Case("preview-small", "wan_preview.Small", "wan-small", INFERENCE, 2, 1, 2, 10, work="preview"),
    Case("encoding-small", "wan_encoding.Small", "wan-small", INFERENCE, 2, 1, 1, 10, work="encoding"),
    Case("videomae-small", "published_mae.Small", "videomae-small", FULL, 2, 1, 1, 10, 120),
    Case("modelscope-small", "published_unet.Small", "modelscope-small", FULL, 2, 1, 1, 10, 240),
]
CASES = {case.name: case for case in PUBLISHED + SMALL}


def in_order(cases: list[Case], sides: list[str]) -> list[tuple[Case, str]]:
    """Ours against eager in every case, and then the other sides, quickest first."""
    first = [(case, side) for case in cases for side in ("ours", "eager")]
    later = [(case, side) for case in cases for side in ("fp8", "compiled")]
    later.sort(key=lambda pair: pair[0].estimate(pair[1]))
    return [(case, side) for case, side in first + later if side in sides and side in case.sides]
