"""Whether two sides of a case computed the same thing, and only if so, how they compare."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np

from published_sizes.cases import Work
from published_sizes.cell import Cell

# By the sides' precision. The autoencoder is in fp32 under either, with TF32 on a GPU. Ours writes its
# preview as H.264, and guidance magnifies the rounding of bf16.
MOST_GAP: dict[Work, dict[str, float]] = {
    "training": {"fp32": 1e-3, "bf16": 0.05},
    "preview": {"fp32": 0.04, "bf16": 0.1},
    "encoding": {"fp32": 1e-3, "bf16": 0.02},
}


@dataclass(frozen=True)
class Comparison:
    agrees: bool | None = None  # None while there is nothing to compare
    gaps: dict[str, float] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=dict)


def value_gap(cell: Cell, other: Cell, name: str, steps: int | None = None) -> float:
    """The largest relative one, over the first `steps` that both took."""
    pairs = zip(cell.steps[:steps], other.steps, strict=False)
    return max(abs(own.values[name] / theirs.values[name] - 1) for own, theirs in pairs)


def distance(own: np.ndarray, theirs: np.ndarray) -> float:
    """Relative to how much `theirs` [F,H,W,C] varies within its channels, which biases alone cannot match."""
    if own.shape != theirs.shape:
        return np.inf
    variation = theirs.var(axis=(0, 1, 2), dtype=np.float64).mean()
    return float(np.sqrt(np.square(own - theirs).mean(dtype=np.float64) / variation))


@cache
def output_gap(cell: Cell, other: Cell) -> float:
    """Of cells that have ended. The engine shuffles its clips, so each output is held against the nearest."""
    own, theirs = ([step.output for step in side.steps if step.output is not None] for side in (cell, other))
    return float(np.array([[distance(a, b) for a in own] for b in theirs]).min(axis=1).max())


def gaps_between(cell: Cell, other: Cell, precision: str) -> dict[str, float]:
    if cell.case.work != "training":
        return {"output_gap": output_gap(cell, other)} if cell.status == other.status == "ok" else {}
    steps = None if precision == "fp32" else 1  # in bf16 the sides drift apart
    names = [name for name in cell.steps[0].values if name in other.steps[0].values]
    return {f"{name}_gap": value_gap(cell, other, name, steps) for name in names}


def compare(cell: Cell, other: Cell, precision: str) -> Comparison:
    """The figures are those of `cell`: a speedup above 1 means that it is the faster."""
    if not cell.steps or not other.steps:
        return Comparison()
    if cell.unsound_value() or other.unsound_value():
        return Comparison(agrees=False)
    if not (gaps := gaps_between(cell, other, precision)):
        return Comparison()
    if not all(gap <= MOST_GAP[cell.case.work][precision] for gap in gaps.values()):
        return Comparison(False, gaps)
    figures = {}
    if cell.seconds and other.seconds:
        figures["speedup"] = other.seconds / cell.seconds
    if cell.peak_mb and other.peak_mb:
        figures["memory_ratio"] = cell.peak_mb / other.peak_mb
    if cell.case.work == "training" and cell.status == other.status == "ok":
        figures["loss_curve_gap"] = value_gap(cell, other, "loss")
    return Comparison(True, gaps, figures)
