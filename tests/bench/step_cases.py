"""The cases of the published-size benchmark, their order, and the time that each is expected to take."""

from dataclasses import dataclass

SIDES = ["ours", "eager", "compiled"]


@dataclass(frozen=True)
class Case:
    """The seconds are estimates for an H100. They decide when to give up, and are never reported."""

    name: str
    peer: str  # module.Class in peers
    model: str  # cases with the same one share its files
    steps: int  # that are timed
    warm_up: int
    step_seconds: float
    start_seconds: float  # to load the weights and tune the convolutions
    compile_seconds: float
    gigabytes: float = 0  # of the model's files

    def estimate(self, side: str) -> float:
        compiling = self.compile_seconds if side == "compiled" else 0
        return self.start_seconds + compiling + (self.warm_up + self.steps) * self.step_seconds


# A step is its operations at about 500 TFLOPS, plus its other memory traffic at 2.7 TB/s. Weights load at
# about 1 GB/s. The first two cases hardly use the host, which is still writing the large model meanwhile.
PUBLISHED = [
    Case("wan-1.3b-33", "published_wan.Wan1B33", "wan-1.3b", 5, 2, 0.9, 10, 35, gigabytes=3),
    Case("wan-1.3b-81", "published_wan.Wan1B81", "wan-1.3b", 3, 1, 3.1, 10, 35, gigabytes=3),
    Case("videomae", "published_mae.VitB", "videomae", 20, 3, 0.1, 15, 30, gigabytes=0.4),
    Case("modelscope", "published_unet.ModelScope", "modelscope", 20, 3, 0.2, 25, 240, gigabytes=3),
    Case("wan-14b-33", "published_wan.Wan14B33", "wan-14b", 3, 1, 4.9, 30, 35, gigabytes=29),
    Case("wan-14b-81", "published_wan.Wan14B81", "wan-14b", 2, 1, 16, 30, 35, gigabytes=29),
]
# The same code at sizes that a CPU can run, to check that the sides agree.
SMALL = [
    Case("wan-small", "published_wan.Small", "wan-small", 2, 1, 1, 10, 120),
    Case("videomae-small", "published_mae.Small", "videomae-small", 2, 1, 1, 10, 120),
    Case("modelscope-small", "published_unet.Small", "modelscope-small", 2, 1, 1, 10, 240),
]
CASES = {case.name: case for case in PUBLISHED + SMALL}


def in_order(cases: list[Case], sides: list[str]) -> list[tuple[Case, str]]:
    """Ours against eager in every case, and then the compiled peers, quickest first."""
    work = [(case, side) for case in cases for side in ("ours", "eager")]
    work += [(case, "compiled") for case in sorted(cases, key=lambda case: case.estimate("compiled"))]
    return [(case, side) for case, side in work if side in sides]
