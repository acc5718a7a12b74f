"""The results of the published-size benchmark, which are on disk as soon as they are known."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from common import print_table, write_json
from step_cases import Case
from step_sides import Step

MOST_GAP = {"fp32": 1e-3, "bf16": 0.05}
REHEARSAL = "REHEARSAL, NOT A MEASUREMENT: the weights are zeros, and no time or value is kept"
REASON_LENGTH = 1000


@dataclass
class Cell:
    """One side of one case."""

    case: Case
    side: str
    status: str = "not reached"  # then running, and ok, failed, timed out or out of time
    reason: str = ""
    steps: list[Step] = field(default_factory=list)
    wall_seconds: float | None = None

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


def rounded(value: float | None, digits: int = 4) -> float | None:
    """To significant digits. JSON has no NaN."""
    return float(f"{value:.{digits}g}") if value is not None and math.isfinite(value) else None


class Report:
    def __init__(self, cells: list[Cell], precision: str, rehearsal: bool, file: Path | None) -> None:
        self.cells, self.precision, self.rehearsal, self.file = cells, precision, rehearsal, file
        self.machine: dict[str, object] = {}

    def comparison(self, peer: Cell) -> dict[str, float | bool | None]:
        """With our side of the case. In bf16 the sides drift apart, so only the first step must agree."""
        ours = next((cell for cell in self.cells if (cell.case, cell.side) == (peer.case, "ours")), peer)
        if self.rehearsal or ours is peer or not ours.steps or not peer.steps:
            return {}
        if ours.unsound_value() or peer.unsound_value():
            return {"agrees": False}
        pairs = list(zip(ours.steps, peer.steps, strict=False))[: 1 if self.precision == "bf16" else None]
        gaps = {
            f"{name}_gap": max(abs(own.values[name] / theirs.values[name] - 1) for own, theirs in pairs)
            for name in peer.steps[0].values
        }
        return {
            "our_speedup": rounded(peer.seconds / ours.seconds) if peer.seconds and ours.seconds else None,
            "our_memory_ratio": rounded(ours.peak_mb / peer.peak_mb, 3)
            if ours.peak_mb and peer.peak_mb
            else None,
            **{name: rounded(gap, 2) for name, gap in gaps.items()},
            "agrees": max(gaps.values()) <= MOST_GAP[self.precision],
        }

    def row(self, cell: Cell) -> dict[str, object]:
        status = "rehearsed" if self.rehearsal and cell.status == "ok" else cell.status
        row = {"case": cell.case.name, "side": cell.side, "status": status, "reason": cell.reason}
        if self.rehearsal:
            return row | {"steps_rehearsed": len(cell.steps), "rehearsed_peak_mb": cell.peak_mb}
        return row | {
            "seconds": rounded(cell.seconds),
            "peak_mb": cell.peak_mb,
            **self.comparison(cell),
            "timed_seconds": [rounded(step.seconds) for step in cell.timed],
            "warm_up_seconds": [rounded(step.seconds) for step in cell.steps[: cell.case.warm_up]],
            "wall_seconds": rounded(cell.wall_seconds),
            "losses": [rounded(step.values["loss"], 7) for step in cell.steps],
            "grad_norms": [rounded(step.values.get("grad_norm"), 7) for step in cell.steps],
        }

    def save(self) -> None:
        if self.file:
            rows = [self.row(cell) for cell in self.cells]
            content = {"warning": REHEARSAL, "rehearsal": rows} if self.rehearsal else {"measurements": rows}
            write_json(self.file, content | {"machine": self.machine, "precision": self.precision})

    def brief(self, cell: Cell) -> dict[str, object]:
        figures = ["seconds", "peak_mb", "our_speedup", "our_memory_ratio", "agrees"]
        columns = ["case", "side", "status", *(["rehearsed_peak_mb"] if self.rehearsal else figures)]
        row = self.row(cell)
        return {name: "-" if row.get(name) is None else row[name] for name in columns}

    def announce(self, cell: Cell) -> None:
        known = {name: value for name, value in self.brief(cell).items() if value != "-"}
        print(", ".join(f"{name} {value}" for name, value in known.items()), flush=True)
        if cell.reason:
            print(cell.reason, flush=True)

    def show(self) -> None:
        print(f"\n{REHEARSAL if self.rehearsal else self.machine}")
        print_table([self.brief(cell) for cell in self.cells])

    def is_sound(self) -> bool:
        """Whether all ran and agree. That the limit cut compiled peers off is no fault, if anything ran."""
        due = [cell for cell in self.cells if (cell.side, cell.status) != ("compiled", "out of time")]
        return bool(due) and all(
            cell.status == "ok" and self.comparison(cell).get("agrees", True) for cell in due
        )
