"""Trains each demo from an empty cache, and measures from its decoded previews what it has learnt.

Usage as a script: demo.py NAME RUN_FOLDER scores a run that exists.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from common import train_demo
from demo_dancers import follows_both, score_dancers
from demo_gliders import score_distillation, score_dropping_rings, score_rings, score_started_drops
from demo_mae import score_held_out
from demo_outpaint import beats_simple_fills, score_outpainting
from demo_shapes import score_motion


class Demo(NamedTuple):
    score: Callable[[Path], dict]  # of the previews in one step's folder
    has_learnt: Callable[[dict], bool]  # by that score
    seconds: int  # in which it must have, and at step 0 it must not


def follows_prompts(score):
    return score["taught"] >= 14


DEMOS = {
    "text2video": Demo(score_motion, follows_prompts, 180),
    "animatediff": Demo(score_motion, follows_prompts, 300),
    "pose": Demo(score_dancers, follows_both, 300),
    "outpaint": Demo(score_outpainting, beats_simple_fills, 300),
    "mae": Demo(score_held_out, lambda score: score["share"] <= 0.8, 300),
    "distill": Demo(score_distillation, lambda score: score["closed"] >= 0.5, 600),
    "wan": Demo(score_rings, follows_prompts, 300),
    "wan-i2v": Demo(score_started_drops, follows_prompts, 300),
    "wan-experts": Demo(score_dropping_rings, follows_prompts, 300),
}
TARGET = "First preview within 15 s, and learnt within " + ", ".join(
    f"{demo.seconds} s ({name})" for name, demo in DEMOS.items()
)


def measure(name, run, started):
    rows = []
    for folder in sorted((run / "samples").glob("step-*"), key=lambda path: int(path.name[5:])):
        score = DEMOS[name].score(folder)
        rows.append(
            {
                "demo": name,
                "step": int(folder.name[5:]),
                "seconds": round((folder / "index.json").stat().st_mtime - started, 1),
                "score": score,
                "learnt": DEMOS[name].has_learnt(score),
            }
        )
    return rows


def run(scratch):
    everything, all_met = [], True
    for name, demo in DEMOS.items():
        home, started = scratch / name, time.time()
        subprocess.run(
            train_demo(home / "run", name=name), check=True, env=os.environ | {"XDG_CACHE_HOME": str(home)}
        )
        rows = measure(name, home / "run", started)
        in_time = [row for row in rows if row["seconds"] <= demo.seconds]
        all_met &= rows[0]["seconds"] <= 15 and not rows[0]["learnt"] and in_time[-1]["learnt"]
        everything += rows
    return everything, all_met


if __name__ == "__main__":
    given = Path(sys.argv[2])
    print(*measure(sys.argv[1], given, (given / "config.yaml").stat().st_mtime), sep="\n")
