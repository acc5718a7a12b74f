"""Trains the demo from an empty cache, and measures from its decoded previews what it has learnt.

A preview counts if it shows one shape of the prompt's colour in every frame, and that shape falls: at least
20 pixels (in the clips it is 35), never more than 1 pixel back up, and at least three times as far as it
drifts sideways.
"""

import json
import os
import subprocess
import time

import numpy as np
from common import train_demo

TARGET = "First preview within 15 s, and 14 of 16 within 3 minutes"
COLOURS = {"red": (235, 70, 65), "green": (70, 205, 100), "blue": (70, 130, 245), "yellow": (245, 210, 65)}
SIDE = 64


def decode(video):
    command = ["ffmpeg", "-v", "error", "-i", video, "-f", "rawvideo", "-pix_fmt", "rgb24", "-"]
    pixels = subprocess.run(command, capture_output=True, check=True).stdout
    return np.frombuffer(pixels, np.uint8).reshape(-1, SIDE, SIDE, 3).astype(float)


def find_shape(frame):
    """The colour name and centre of the one compact shape in a frame, or None."""
    lit = frame.max(axis=-1) > 130
    rows, columns = np.nonzero(lit)
    if not 150 <= len(rows) <= 700 or max(np.ptp(rows), np.ptp(columns)) > 30:
        return None
    mean = frame[lit].mean(axis=0)
    return min(COLOURS, key=lambda name: np.linalg.norm(mean - COLOURS[name])), columns.mean(), rows.mean()


def judge(video, caption):
    """Whether the preview shows a shape of the right colour, and whether that also falls."""
    colour = caption.split()[1]
    shapes = [find_shape(frame) for frame in decode(video)]
    if any(shape is None or shape[0] != colour for shape in shapes):
        return False, False
    _, xs, ys = zip(*shapes, strict=True)
    moves = np.diff(ys)
    return True, bool(moves.sum() >= max(20, 3 * abs(xs[-1] - xs[0])) and moves.min() >= -1)


def measure(run, started):
    rows = []
    for folder in sorted((run / "samples").glob("step-*"), key=lambda path: int(path.name[5:])):
        index = folder / "index.json"
        verdicts = [judge(folder / v["file"], v["caption"]) for v in json.loads(index.read_text())["videos"]]
        rows.append(
            {
                "step": int(folder.name[5:]),
                "seconds": round(index.stat().st_mtime - started, 1),
                "prompts": len(verdicts),
                "recognisable": sum(shown for shown, _ in verdicts),
                "taught": sum(moves for _, moves in verdicts),
            }
        )
    return rows


def run(scratch):
    started = time.time()
    subprocess.run(train_demo(scratch / "run"), check=True, env=os.environ | {"XDG_CACHE_HOME": str(scratch)})
    rows = measure(scratch / "run", started)
    in_time = [row for row in rows if row["seconds"] <= 180]
    return rows, rows[0]["seconds"] <= 15 and in_time[-1]["taught"] >= 14
