"""What each strategy takes of one rank's memory, with four processes and a UNet of over 200 M parameters.

The figure is the highest peak of resident memory (VmHWM) among the ranks, less that of an idle engine, which
is the same four ranks on the demo's model. The ratio sets a strategy's peak over loading, three steps and a
checkpoint against ddp's without the checkpoint, for which ddp's first rank takes a copy of everything.
"""

import json
import math
import os
import re
import shutil
import statistics
import subprocess
import time
from pathlib import Path

from common import read_metrics, train_demo
from memory import make_clip, make_model

TARGET = "full at most 40% of ddp"
RANKS = ["devices=[cpu, cpu, cpu, cpu]", "parallel.ranks=processes", "parallel.shard_size=2"]
TINY_BATCH = ["train.batch_size=1", "data.frames=2", "data.width=32", "data.height=32", "preview.every=0"]


def peaks_of_children(engine):
    """In MB, by process id."""
    peaks = {}
    try:
        for child in Path(f"/proc/{engine.pid}/task/{engine.pid}/children").read_text().split():
            if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{child}/status").read_text()):
                peaks[child] = int(found[1]) * 1024e-6
    except (FileNotFoundError, ProcessLookupError):
        pass  # it has just ended
    return peaks


def count_parameters(file):
    with file.open("rb") as stream:
        header = json.loads(stream.read(int.from_bytes(stream.read(8), "little")))
    return sum(math.prod(entry["shape"]) for entry in header.values() if "shape" in entry)


def measure(run, *settings):
    """The highest peak before the checkpoint and with it, the step time, and the parameters that train."""
    in_steps, in_all = {}, {}
    command = train_demo(run, *RANKS, *TINY_BATCH, "train.steps=3", *settings)
    with subprocess.Popen(
        command, stderr=subprocess.DEVNULL, env=os.environ | {"OMP_NUM_THREADS": "1"}
    ) as engine:
        while engine.poll() is None:
            peaks = peaks_of_children(engine)
            in_all |= peaks
            if len(read_metrics(run)) < 3:
                in_steps |= peaks
            time.sleep(0.05)
    if engine.returncode != 0:
        raise RuntimeError(f"the engine ended with status {engine.returncode}")
    seconds = statistics.mean(row["step_seconds"] for row in read_metrics(run)[1:])
    parameters = count_parameters(run / "checkpoints/step-3/unet.safetensors")
    shutil.rmtree(run)
    return max(in_steps.values()), max(in_all.values()), seconds, parameters


def run(scratch):
    clip = make_clip(scratch)
    model = make_model(scratch, widths=(256, 448, 768))
    idle = measure(scratch / "idle", clip, "parallel.strategy=full")[0]
    rows = []
    for strategy in ("ddp", "zero2", "hybrid", "full"):
        in_steps, in_all, seconds, parameters = measure(
            scratch / strategy, clip, *model, f"parallel.strategy={strategy}"
        )
        rows.append(
            {
                "strategy": strategy,
                "parameters": parameters,
                "idle_mb": round(idle),
                "training_mb": round(in_steps - idle),
                "with_saving_mb": round(in_all - idle),
                "step_seconds": round(seconds, 2),
            }
        )
        rows[-1]["ratio"] = round(rows[-1]["with_saving_mb"] / rows[0]["training_mb"], 3)
    return rows, rows[-1]["parameters"] >= 200e6 and rows[-1]["ratio"] <= 0.4
