"""Measures how closely the pose demo's previews follow both their reference and their controls.

The error is the mean squared difference in [-1,1] from the true frames of eight dancers that never train. It
is taken again from the same weights and noise with the next dancer's controls, and with the next dancer's
reference.
"""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from common import ENGINE
from demo_shapes import decode

SIDE, PANELS, STRIDE = 96, 5, 2


def engine(*arguments):
    return subprocess.run([ENGINE, *arguments], capture_output=True, check=True).stdout


def error(previews, clips):
    videos = json.loads((previews / "index.json").read_text())["videos"]
    errors = []
    for video, clip in zip(videos, clips, strict=True):
        result = decode(previews / video["file"], PANELS * SIDE, SIDE)[:, :, -SIDE:]
        errors.append(np.square((result - decode(clip["path"], SIDE, SIDE)[::STRIDE]) / 127.5).mean())
    return round(float(np.mean(errors)), 4)


def error_when_mixed(previews, clips, references, controls):
    """Renders the previews' step again, from the first frames of `references` and with `controls`."""
    run, step = previews.parents[1], previews.name.removeprefix("step-")
    with tempfile.TemporaryDirectory() as scratch:
        data, out = Path(scratch) / "data", Path(scratch) / "out"
        for number, (reference, moving) in enumerate(zip(references, controls, strict=True)):
            for file in map(Path, [reference["path"], *moving["controls"].values()]):
                (data / file.parent.name).mkdir(parents=True, exist_ok=True)
                (data / file.parent.name / f"{number}{file.suffix}").symlink_to(file)
        source = [run, "--step", step] if int(step) else [run / "config.yaml"]
        engine("sample", *source, "--out", out, f"--set=data.path={data}", "--set=validation.path=")
        return error(out, clips)


def score_dancers(previews):
    clips = json.loads(engine("scan", "demo://other-dancers", "--json"))["clips"]
    others = clips[1:] + clips[:1]
    return {
        "error": error(previews, clips),
        "other controls": error_when_mixed(previews, clips, clips, others),
        "other reference": error_when_mixed(previews, clips, others, clips),
    }


def follows_both(score):
    return score["error"] < min(score["other controls"], score["other reference"]) / 2
