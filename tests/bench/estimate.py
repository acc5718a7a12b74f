"""What `reelsmith check` foretells, against the peak resident memory and the time of the run itself.

Each run starts with an empty cache, and has previews, a few steps and its checkpoints. The models have random
weights. The time is for information: a run this short spends some of it starting, which is not estimated.
"""

import json
import os
import shutil
import subprocess
import time

from common import read_metrics, train_demo
from memory import make_clip, make_model

TARGET = "Estimated peak memory within 15% of measured"
WIDTHS = {"small": (32, 64, 128), "medium": (96, 192, 384), "large": (256, 448, 768)}
PREVIEWS = ["preview.every=100", "preview.steps=2", "preview.prompts=[a]", "preview.batch_size=1"]


def clips(frames, side):
    return [f"data.frames={frames}", f"data.width={side}", f"data.height={side}"]


CASES = [
    ("small", "batch of 2", [*clips(16, 128), "train.batch_size=2"]),
    (
        "small",
        "4 previews at once",
        [
            *clips(16, 192),
            "train.activation_checkpointing=true",
            "preview.prompts=[a, b, c, d]",
            "preview.batch_size=4",
        ],
    ),
    ("medium", "plain", clips(16, 128)),
    (
        "medium",
        "checkpointing, 8 bits, accumulation",
        [
            *clips(16, 128),
            "train.activation_checkpointing=true",
            "optimizer.kind=adamw8bit",
            "train.accumulate=2",
        ],
    ),
    ("medium", "2 ranks, full", [*clips(8, 128), "devices=[cpu, cpu]", "parallel.strategy=full"]),
    ("large", "saving midway", [*clips(8, 128), "checkpoint.every=2"]),
    ("large", "8 bits, average", [*clips(8, 96), "optimizer.kind=adamw8bit", "ema.decay=0.99"]),
]


def compare(run, settings):
    command = train_demo(run / "run", "train.steps=3", f"cache.path={run / 'cache'}", *settings)
    start = time.monotonic()
    report = subprocess.run([command[0], "check", "--json", *command[2:]], check=True, capture_output=True)
    check_seconds = time.monotonic() - start
    estimate = json.loads(report.stdout)["estimate"]

    start = time.monotonic()
    engine = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(engine.pid, 0)
    seconds = time.monotonic() - start
    if status != 0 or len(read_metrics(run / "run")) != estimate["steps"]:
        raise RuntimeError(f"the engine ended with wait status {status}")
    shutil.rmtree(run)
    return {
        "trained_m": round(estimate["trainable_parameters"] / 1e6, 1),
        "peak_during": estimate["peak_during"],
        "estimated_mb": round(estimate["peak_bytes"] / 1e6),
        "measured_mb": round(usage.ru_maxrss * 1024e-6),
        "ratio": round(estimate["peak_bytes"] / (usage.ru_maxrss * 1024), 3),
        "estimated_s": round(estimate["seconds"], 1),
        "measured_s": round(seconds, 1),
        "check_s": round(check_seconds, 1),
    }


def run(scratch):
    clip = make_clip(scratch)
    models = {size: make_model(scratch / size, widths) for size, widths in WIDTHS.items()}
    rows = [
        {"model": size, "case": name} | compare(scratch / "case", [clip, *models[size], *PREVIEWS, *settings])
        for size, name, settings in CASES
    ]
    return rows, all(abs(row["ratio"] - 1) <= 0.15 for row in rows)
