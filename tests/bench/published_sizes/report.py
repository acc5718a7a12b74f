"""The results, which are on disk as soon as they are known."""

import math
from pathlib import Path

from common import print_table, write_json

from published_sizes.cell import Cell
from published_sizes.comparison import Comparison, compare
from published_sizes.targets import Target

REHEARSAL = "REHEARSAL, NOT A MEASUREMENT: the weights are zeros, and no time or value is kept"

Row = dict[str, object]


def rounded(value: float | None, digits: int = 4) -> float | None:
    """To significant digits. JSON has no NaN."""
    return float(f"{value:.{digits}g}") if value is not None and math.isfinite(value) else None


def shown(row: Row, columns: list[str]) -> Row:
    return {name: "-" if row.get(name) is None else row[name] for name in columns}


class Report:
    def __init__(self, cells: list[Cell], precision: str, rehearsal: bool, file: Path | None) -> None:
        self.cells, self.precision, self.rehearsal, self.file = cells, precision, rehearsal, file
        self.machine: dict[str, object] = {}

    def beside(self, cell: Cell, side: str) -> Cell | None:
        """Another side of the same case, if it was chosen."""
        others = (other for other in self.cells if other is not cell)
        return next((other for other in others if (other.case, other.side) == (cell.case, side)), None)

    def against_ours(self, cell: Cell) -> Comparison:
        ours = self.beside(cell, "ours")
        return compare(ours, cell, self.precision) if ours and not self.rehearsal else Comparison()

    def row(self, cell: Cell) -> Row:
        status = "rehearsed" if self.rehearsal and cell.status == "ok" else cell.status
        row = {"case": cell.case.name, "side": cell.side, "status": status, "reason": cell.reason}
        row["checkpointed"] = cell.checkpointed
        if self.rehearsal:
            return row | {"steps_rehearsed": len(cell.steps), "rehearsed_peak_mb": cell.peak_mb}
        comparison = self.against_ours(cell)
        return row | {
            "seconds": rounded(cell.seconds),
            "peak_mb": cell.peak_mb,
            "our_speedup": rounded(comparison.figures.get("speedup")),
            "our_memory_ratio": rounded(comparison.figures.get("memory_ratio"), 3),
            **{name: rounded(gap, 2) for name, gap in comparison.gaps.items()},
            "agrees": comparison.agrees,
            "timed_seconds": [rounded(step.seconds) for step in cell.timed],
            "warm_up_seconds": [rounded(step.seconds) for step in cell.steps[: cell.case.warm_up]],
            "wall_seconds": rounded(cell.wall_seconds),
            "losses": [rounded(step.values.get("loss"), 7) for step in cell.steps if step.values],
            "grad_norms": [rounded(step.values.get("grad_norm"), 7) for step in cell.steps if step.values],
        }

    def verdict(self, target: Target, cell: Cell, other: Cell) -> Row:
        comparison = compare(cell, other, self.precision)
        value = comparison.figures.get(target.figure)
        if cell.status == "skipped":
            verdict = "skipped"
        elif comparison.agrees is False:
            verdict = "sides disagree"
        elif value is None or "failed" in (cell.status, other.status):
            verdict = "not measured"
        else:
            verdict = "met" if target.is_met_by(value) else "missed"
        return {
            "case": cell.case.name,
            "side": target.side,
            "against": target.against,
            "figure": target.figure,
            "value": rounded(value),
            "target": f"{target.relation} {target.bound}",
            "verdict": verdict,
        }

    def verdicts(self) -> list[Row]:
        """On the targets for which both sides were chosen. The targets are for a GPU that computes."""
        if self.rehearsal or self.precision != "bf16":
            return []
        return [
            self.verdict(target, cell, other)
            for cell in self.cells
            for target in cell.case.targets
            if target.side == cell.side and (other := self.beside(cell, target.against))
        ]

    def save(self) -> None:
        if not self.file:
            return
        rows = [self.row(cell) for cell in self.cells]
        if self.rehearsal:
            content = {"warning": REHEARSAL, "rehearsal": rows}
        else:
            content = {"targets": self.verdicts(), "measurements": rows}
        write_json(self.file, content | {"machine": self.machine, "precision": self.precision})

    def brief(self, cell: Cell) -> Row:
        measured = ["seconds", "peak_mb", "our_speedup", "our_memory_ratio", "agrees"]
        figures = ["rehearsed_peak_mb"] if self.rehearsal else measured
        return shown(self.row(cell), ["case", "side", "status", "checkpointed", *figures])

    def announce(self, cell: Cell) -> None:
        known = {name: value for name, value in self.brief(cell).items() if value != "-"}
        print(", ".join(f"{name} {value}" for name, value in known.items()), flush=True)
        if cell.reason:
            print(cell.reason, flush=True)

    def show(self) -> None:
        print(f"\n{REHEARSAL if self.rehearsal else self.machine}")
        print_table([self.brief(cell) for cell in self.cells])
        if verdicts := self.verdicts():
            print()
            print_table([shown(row, list(row)) for row in verdicts])

    def passes(self) -> bool:
        """Whether something ran, and all that was not skipped finished, agrees and meets its targets."""
        due = [cell for cell in self.cells if cell.status != "skipped"]
        return (
            bool(due)
            and all(cell.status == "ok" and self.against_ours(cell).agrees is not False for cell in due)
            and all(row["verdict"] in ("met", "skipped") for row in self.verdicts())
        )
