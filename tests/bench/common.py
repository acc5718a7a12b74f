"""What the benchmarks share. Each has a run(scratch) that returns rows, and whether its target is met."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ENGINE = ROOT / "build/bin/reelsmith"
MOST_COLUMNS = 16  # a wider table is turned on its side


def train_demo(run, *settings, name="text2video"):
    """The command that trains a demo on the CPU, with `settings` on top."""
    overrides = [f"--set={setting}" for setting in ["devices=cpu", *settings]]
    return [ENGINE, "train", ROOT / f"configs/demo/{name}.yaml", "--run-dir", run, *overrides]


def read_metrics(run):
    file = run / "metrics.jsonl"
    lines = file.read_text().split("\n")[:-1] if file.exists() else []
    return [json.loads(line) for line in lines]


def peak_megabytes(command, **options):
    """The most resident memory of a command, which must succeed."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise RuntimeError(f"{command} ended with {os.waitstatus_to_exitcode(status)}")
    return usage.ru_maxrss * 1024e-6


def print_table(rows):
    cells = [list(rows[0])] + [[str(value) for value in row.values()] for row in rows]
    if len(cells[0]) > MOST_COLUMNS:
        cells = list(zip(*cells, strict=True))
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for line in cells:
        print("  ".join(cell.rjust(width) for cell, width in zip(line, widths, strict=True)))


def write_json(file: Path, content: object) -> None:
    """Atomically, so that a kill leaves the old content or the new."""
    if file.exists() and not file.is_file():  # such as /dev/stdout
        file.write_text(json.dumps(content, indent=2) + "\n")
        return
    file = file.resolve()
    partial = file.with_name(f".{file.name}.partial")
    partial.write_text(json.dumps(content, indent=2) + "\n")
    partial.replace(file)
