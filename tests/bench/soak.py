"""Kills one run a hundred times, gives the same command again, and compares it with an unbroken run.

One kill in five comes at a random moment of the start-up. The others come at a random moment within five
steps' time of its end, so in steps, validations, saves, prunings and previews alike.
"""

import json
import random
import subprocess
import time

from common import read_metrics, train_demo

TARGET = "100 kills, and the same bits as an unbroken run"
KILLS, STEPS = 100, 400
SETTINGS = [
    f"train.steps={STEPS}", "train.batch_size=1", "train.accumulate=2", "data.frames=2", "data.width=32",
    "data.height=32", "model.dropout=0.1", "optimizer.kind=adamw8bit", "ema.decay=0.9", "ema.start=20",
    "validation.clips=1", "validation.draws=1", "checkpoint.every=2", "checkpoint.keep=2",
    "preview.every=5", "preview.steps=2", "preview.prompts=[one]",
]  # fmt: skip


def record(run):
    """All that must not depend on the kills."""
    columns = ("step", "loss", "lr", "grad_norm", "val_loss", "epoch")
    files = [*run.glob("checkpoints/*/*"), *run.glob("samples/*/*")]
    return [[row.get(name) for name in columns] for row in read_metrics(run)], {
        file.relative_to(run): file.read_bytes() for file in files
    }


def status(run):
    file = run / "status.json"
    return json.loads(file.read_text()) if file.exists() else {"generation": 0}


def kill_once(run, seconds, after_a_step):
    """Returns whether the engine was still there to be killed."""
    generation = status(run)["generation"]
    with subprocess.Popen(train_demo(run, *SETTINGS), stderr=subprocess.DEVNULL) as engine:
        while after_a_step and engine.poll() is None:
            now = status(run)
            if now["generation"] > generation and now["state"] != "starting":
                break
            time.sleep(0.01)
        time.sleep(seconds)
        engine.kill()
    return engine.returncode == -9


def run(scratch):
    whole, broken = scratch / "whole", scratch / "broken"
    started = time.time()
    subprocess.run(train_demo(whole, *SETTINGS), check=True, stderr=subprocess.DEVNULL)
    first_step = (whole / "first-batch").stat().st_mtime
    start_up, step = first_step - started, (time.time() - first_step) / STEPS

    draw = random.Random(0)
    kills = in_a_write = 0
    for number in range(KILLS):
        early = number % 5 == 0
        kills += kill_once(broken, draw.uniform(0, start_up if early else 5 * step), not early)
        in_a_write += any(broken.glob("*/.partial-*"))
    reached = len(read_metrics(broken))
    subprocess.run(train_demo(broken, *SETTINGS), check=True, stderr=subprocess.DEVNULL)

    (rows, files), (expected_rows, expected_files) = record(broken), record(whole)
    result = {
        "kills": kills,
        "in_a_save_or_preview": in_a_write,
        "step_of_last_kill": reached,
        "same_metrics": rows == expected_rows and len(rows) == STEPS,
        "files": len(files),
        "same_files": files == expected_files,
    }
    return [result], kills == KILLS and result["same_metrics"] and result["same_files"]
