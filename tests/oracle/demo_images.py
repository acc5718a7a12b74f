"""Writes the frozen CLIP of the small image-to-video Wan in resources/models, and its start pictures."""

import argparse
import itertools
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from wan_parts import make_clip

BACKGROUND = (22, 26, 38)
COLOURS = {"red": (235, 70, 65), "green": (70, 205, 100), "blue": (70, 130, 245), "yellow": (245, 210, 65)}


def picture(colour, shape, centre):
    """Like the first frame of a clip of demo://dropping-shapes, at a place that none of them has."""
    y, x = np.indices((64, 64)) + 0.5
    across, down = abs(x - centre), abs(y - 14)
    inside = 11 - np.hypot(across, down) if shape == "circle" else 10 - np.maximum(across, down)
    cover = np.clip(inside + 0.5, 0, 1)[..., None]
    return Image.fromarray((cover * COLOURS[colour] + (1 - cover) * BACKGROUND).astype(np.uint8))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="the folder small-wan-i2v")
    model = parser.parse_args().model
    torch.manual_seed(0)
    make_clip(width=32, layers=2, hidden=64, size=16, patch=8).save_pretrained(model / "image_encoder")
    (model / "examples").mkdir(exist_ok=True)
    cases = itertools.product(("circle", "square"), (0, 1), enumerate(COLOURS))
    for number, (shape, side, (rank, colour)) in enumerate(cases):
        centre = 18 + 4 * ((2 * rank + 4 * side + (shape == "square")) % 8)
        picture(colour, shape, centre).save(model / "examples" / f"{number:02}.png")


if __name__ == "__main__":
    main()
