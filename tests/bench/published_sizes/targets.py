"""What a case should reach. Each target compares two sides of one run."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Target:
    side: str
    against: str
    figure: Literal["speedup", "loss_curve_gap"]
    relation: Literal[">=", ">", "<="]
    bound: float

    def is_met_by(self, value: float) -> bool:
        return {">=": value >= self.bound, ">": value > self.bound, "<=": value <= self.bound}[self.relation]


WAN = (
    Target("ours", "eager", "speedup", ">=", 1.5),
    Target("ours", "compiled", "speedup", ">=", 1.2),
    Target("fp8", "eager", "speedup", ">=", 1.8),
    Target("fp8", "ours", "loss_curve_gap", "<=", 0.02),
)
FULL = (Target("ours", "eager", "speedup", ">=", 1.5), Target("ours", "compiled", "speedup", ">", 1))
INFERENCE = (Target("ours", "eager", "speedup", ">=", 1.3),)
