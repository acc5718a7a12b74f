"""Scores the demos on the video autoencoder: Wan's rings and falls, and the gap that distillation closes."""

import functools
import json
import math
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import yaml
from common import ENGINE, ROOT
from demo_shapes import COLOURS, decode, find_shape, judge, score_motion


def is_ring(frame, colour):
    """One compact shape of the colour, which is lit all round a dark middle."""
    lit = frame.max(axis=-1) > 130
    rows, columns = np.nonzero(lit)
    if len(rows) < 150 or max(np.ptp(rows), np.ptp(columns)) > 30:
        return False
    y, x = np.indices(lit.shape)
    distance = np.hypot(x - (columns.min() + columns.max()) / 2, y - (rows.min() + rows.max()) / 2)
    nearest = min(COLOURS, key=lambda name: np.linalg.norm(frame[lit].mean(axis=0) - COLOURS[name]))
    return nearest == colour and lit[distance < 3].mean() < 0.25 and lit[abs(distance - 8) < 1].mean() > 0.8


def score_rings(folder):
    videos = json.loads((folder / "index.json").read_text())["videos"]
    rings = [
        all(is_ring(frame, v["caption"].split()[1]) for frame in decode(folder / v["file"])) for v in videos
    ]
    return {"prompts": len(rings), "taught": sum(rings)}


def score_dropping_rings(folder):
    """A video is taught if every frame has a ring of the prompt's colour, and that drops."""
    videos = json.loads((folder / "index.json").read_text())["videos"]
    rings, drops = [], []
    for video in videos:
        file, caption = folder / video["file"], video["caption"]
        rings.append(all(is_ring(frame, caption.split()[1]) for frame in decode(file)))
        drops.append(judge(file, caption)[1])
    taught = sum(ring and drop for ring, drop in zip(rings, drops, strict=True))
    return {"prompts": len(videos), "rings": sum(rings), "drops": sum(drops), "taught": taught}


def score_started_drops(folder):
    """A video is taught if its shape has its picture's colour, begins within 3 pixels of it, and drops."""
    videos = json.loads((folder / "index.json").read_text())["videos"]
    pictures = sorted((ROOT / "resources/models/small-wan-i2v/examples").glob("*.png"))
    starts, taught = 0, 0
    for video, picture in zip(videos, pictures, strict=True):
        colour, *place = find_shape(decode(picture)[0])
        first = find_shape(decode(folder / video["file"])[0])
        starts_there = first is not None and first[0] == colour and math.dist(first[1:], place) <= 3
        starts += starts_there
        taught += starts_there and judge(folder / video["file"], f"a {colour} shape drops")[1]
    return {"prompts": len(videos), "starts": starts, "taught": taught}


@functools.cache
def teacher_score():
    """The demo's prompts from its teacher, in 30 steps with the guidance that it distils."""
    demo = yaml.safe_load((ROOT / "configs/demo/distill.yaml").read_text())
    settings = ["devices=cpu", "model.from_scratch=false", f"preview.guidance={demo['teacher']['guidance']}"]
    with tempfile.TemporaryDirectory() as folder:
        command = [ENGINE, "sample", ROOT / "configs/demo/base/sana.yaml", "--out", folder]
        command += [f"--set={setting}" for setting in settings]
        command += [f"--prompt={prompt}" for prompt in demo["preview"]["prompts"]]
        subprocess.run(command, check=True, capture_output=True)
        return score_motion(Path(folder))["taught"]


@functools.cache
def right_motions(folder):
    return score_motion(folder)["taught"]


def score_distillation(folder):
    """Counts the videos that pass demo_shapes.judge, against the teacher's and those of step 0."""
    now, start, teacher = right_motions(folder), right_motions(folder.with_name("step-0")), teacher_score()
    closed = (now - start) / (teacher - start) if teacher > start else 0
    return {"right": now, "undistilled": start, "teacher": teacher, "closed": round(closed, 2)}
