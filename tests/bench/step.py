"""Times whole training steps at a published size, against the same step in eager PyTorch.

The engine trains in a process of its own and is paused while the reference takes its turn, so the two
alternate and meet the same machine. Usage as a script: step.py ROUNDS prints the rows.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

import step_mae
import torch
from common import ENGINE, ROOT, read_metrics


class Contest(NamedTuple):
    config: str
    batch: int
    reference: Callable[[int], Callable[[], None]]  # makes the step for a batch size
    least: float  # speed-up


CONTESTS = {"mae": Contest("configs/mae/throughput.yaml", 2, step_mae.make_step, 1.2)}
TARGET = "Against eager PyTorch, at least " + ", ".join(
    f"{c.least} times ({name})" for name, c in CONTESTS.items()
)


class Trainer:
    """`reelsmith train`, paused between turns."""

    def __init__(self, contest, folder):
        settings = [
            "devices=cpu",
            f"train.batch_size={contest.batch}",
            "train.steps=1000",
            "checkpoint.every=0",
        ]
        command = [
            ENGINE,
            "train",
            ROOT / contest.config,
            "--run-dir",
            folder,
            *(f"--set={s}" for s in settings),
        ]
        self.folder = folder
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)

    def warm_up(self):
        while not read_metrics(self.folder):
            if self.process.poll() is not None:
                sys.exit("the engine ended before its first step")
            time.sleep(0.2)
        self.control("pause")

    def control(self, request):
        subprocess.run([ENGINE, "control", self.folder, request], check=True, stdout=subprocess.DEVNULL)

    def cpu_seconds(self):
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def turn(self):
        """Seconds and CPU seconds of a step. Requests are answered in order, so this one is a step or two."""
        done, before = len(read_metrics(self.folder)), self.cpu_seconds()
        while not (rows := read_metrics(self.folder)[done:]):
            self.control("continue")
            self.control("pause")
        return median(row["step_seconds"] for row in rows), (self.cpu_seconds() - before) / len(rows)


def timed(step):
    started, before = time.perf_counter(), time.process_time()
    step()
    return time.perf_counter() - started, time.process_time() - before


def compare(name, contest, folder, rounds):
    reference = contest.reference(contest.batch)
    reference()
    trainer = Trainer(contest, folder)
    try:
        trainer.warm_up()
        turns = [(*timed(reference), *trainer.turn()) for _ in range(rounds)]
    finally:
        trainer.process.kill()
        trainer.process.wait()
    eager, eager_cpu, ours, ours_cpu = zip(*turns, strict=True)
    ratios = [theirs / own for theirs, own in zip(eager, ours, strict=True)]
    return {
        "recipe": name,
        "speedup_vs_eager": round(median(ratios), 3),
        "speedup_range": [round(min(ratios), 2), round(max(ratios), 2)],
        "cpu_speedup": round(median(eager_cpu) / median(ours_cpu), 3),
        "clips_per_second": round(contest.batch / median(ours), 3),
        "eager_clips_per_second": round(contest.batch / median(eager), 3),
        "batch": contest.batch,
        "threads": torch.get_num_threads(),
    }


def run(scratch, rounds=7):
    rows = [compare(name, contest, scratch / name, rounds) for name, contest in CONTESTS.items()]
    return rows, all(row["speedup_vs_eager"] >= CONTESTS[row["recipe"]].least for row in rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as place:
        print(*run(Path(place), int(sys.argv[1]))[0], sep="\n")
