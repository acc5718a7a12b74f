"""What the benchmarks share. Each has a run(scratch) that returns rows, and whether its target is met."""

import json
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ENGINE = ROOT / "build/bin/reelsmith"


def train_demo(run, *settings, name="text2video"):
    """The command that trains a demo on the CPU, with `settings` on top."""
    overrides = [f"--set={setting}" for setting in ["devices=cpu", *settings]]
    return [ENGINE, "train", ROOT / f"configs/demo/{name}.yaml", "--run-dir", run, *overrides]


def read_metrics(run):
    file = run / "metrics.jsonl"
    lines = file.read_text().split("\n")[:-1] if file.exists() else []
    return [json.loads(line) for line in lines]
