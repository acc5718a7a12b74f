"""One side of one case, and what became of it."""

import math
from dataclasses import dataclass, field
from statistics import median

from step_sides import Step

from published_sizes.cases import Case

REASON_LENGTH = 1000


@dataclass(eq=False)
class Cell:
    """One side of one case."""

    case: Case
    side: str
    status: str = "not reached"  # then running, and ok, skipped, failed, timed out or out of time
    reason: str = ""
    steps: list[Step] = field(default_factory=list)
    wall_seconds: float | None = None
    checkpointed: bool | None = None  # whether a peer that trains had to recompute its blocks

    @property
    def timed(self) -> list[Step]:
        return self.steps[self.case.warm_up :]

    @property
    def seconds(self) -> float | None:
        return median(step.seconds for step in self.timed) if self.timed else None

    @property
    def peak_mb(self) -> int | None:
        return max((round(step.peak_mb) for step in self.timed if step.peak_mb is not None), default=None)

    def end(self, status: str, reason: str = "") -> None:
        """A long `reason` loses its middle: a log ends with its fault, and an exception starts with it."""
        half, reason = REASON_LENGTH // 2, reason.strip()
        self.status = status
        self.reason = reason if len(reason) <= REASON_LENGTH else f"{reason[:half]} ... {reason[-half:]}"

    def unsound_value(self) -> str:
        """Describes the first that is zero or not finite, if there is one."""
        for number, step in enumerate(self.steps, 1):
            for name, value in step.values.items():
                if not 0 < value < math.inf:
                    return f"{name} is {value} at step {number}"
        return ""
