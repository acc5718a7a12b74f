"""What activation checkpointing and 8-bit AdamW save, on a UNet of 21.5 M parameters.

Activation memory is the engine's peak resident memory over three steps on clips of 16×128×128, less that
on clips of 1×32×32. Optimizer state is the size of its file in a checkpoint, which holds it as it is.
"""

import json
import re
import shutil
import statistics
import subprocess
import time
from pathlib import Path

from common import ROOT, read_metrics, train_demo

TARGET = "Activations at most half, and optimizer state at most 30%"


def make_model(scratch, widths=(64, 128, 256)):
    folder = shutil.copytree(ROOT / "resources/models/shapes", scratch / "model")
    file = folder / "unet/config.json"
    sizes = {
        "block_out_channels": widths,
        "down_block_types": ["CrossAttnDownBlock3D", "CrossAttnDownBlock3D", "DownBlock3D"],
        "up_block_types": ["UpBlock3D", "CrossAttnUpBlock3D", "CrossAttnUpBlock3D"],
        "attention_head_dim": 32,
        "norm_num_groups": 32,
    }
    file.write_text(json.dumps(json.loads(file.read_text()) | sizes))
    return [
        f"model.path={folder}",
        "model.from_scratch=true",
        "model.dropout=0.1",
        "preview.every=0",
        "train.batch_size=1",
    ]


def make_clip(scratch):
    clip = scratch / "clip.mp4"
    subprocess.run(
        ["ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc2=size=128x128:duration=1", clip], check=True
    )
    return f"data.path={clip}"


def peak(run, *settings):
    """In MB, with the step time. The engine is ended before it saves, so that no snapshot counts."""
    with subprocess.Popen(train_demo(run, *settings), stderr=subprocess.DEVNULL) as engine:
        while len(rows := read_metrics(run)) < 3:
            if engine.poll() is not None:
                raise RuntimeError(f"the engine ended with status {engine.returncode}")
            time.sleep(0.05)
        status = Path(f"/proc/{engine.pid}/status").read_text()
        engine.kill()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024e-6, statistics.mean(
        r["step_seconds"] for r in rows[1:]
    )


def state_size(run, *settings):
    subprocess.run(train_demo(run, *settings, "train.steps=1"), check=True, stderr=subprocess.DEVNULL)
    return (run / "checkpoints/step-1/optimizer-denoiser.safetensors").stat().st_size / 1e6


def run(scratch):
    job = [*make_model(scratch), make_clip(scratch)]
    small = [*job, "data.frames=1", "data.width=32", "data.height=32"]
    large = [*job, "data.frames=16", "data.width=128", "data.height=128"]
    idle, _ = peak(scratch / "idle", *small)
    plain, plain_time = peak(scratch / "plain", *large)
    recomputed, recomputed_time = peak(scratch / "recomputed", *large, "train.activation_checkpointing=true")
    pairs = {
        "activations, MB": (plain - idle, recomputed - idle),
        "step time with checkpointing, s": (plain_time, recomputed_time),
        "optimizer state, MB": [
            state_size(scratch / k, *small, f"optimizer.kind={k}") for k in ("adamw", "adamw8bit")
        ],
    }
    rows = [
        {"measure": name, "without": round(a, 2), "with": round(b, 2), "ratio": round(b / a, 3)}
        for name, (a, b) in pairs.items()
    ]
    return rows, rows[0]["ratio"] <= 0.5 and rows[2]["ratio"] <= 0.3
