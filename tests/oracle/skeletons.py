"""DWPose files in the forms that Python writes, and the skeletons as OpenCV draws them."""

import colorsys
import json
import math
import pickle
from collections import OrderedDict
from fractions import Fraction

import cv2
import numpy as np
import torch
from common import save

WIDTH, HEIGHT = 360, 640
LIMBS = "1-2 1-5 2-3 3-4 5-6 6-7 1-8 8-9 9-10 1-11 11-12 12-13 1-0 0-14 14-16 0-15 15-17"
FINGERS = [[0, *range(first, first + 4)] for first in range(1, 21, 4)]


def hue(degrees):
    return [round(255 * level) for level in colorsys.hsv_to_rgb(degrees / 360, 1, 1)]


def draw(pose, with_faces):
    canvas = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    joints, people = pose["bodies"]["candidate"] * (WIDTH, HEIGHT), pose["bodies"]["subset"].astype(int)
    for number, limb in enumerate(LIMBS.split()):
        for rows in people[:, [int(end) for end in limb.split("-")]]:
            if rows.min() >= 0:
                across, down = joints[rows[0]] - joints[rows[1]]
                centre = joints[rows].mean(0).astype(int).tolist()
                axes, tilt = (int(math.hypot(across, down) / 2), 4), math.degrees(math.atan2(down, across))
                cv2.fillConvexPoly(
                    canvas, cv2.ellipse2Poly(centre, axes, int(tilt), 0, 360, 1), hue(20 * number)
                )
    canvas = (0.6 * canvas).astype(np.uint8)
    for number, rows in enumerate(people.T):
        for joint in joints[rows[rows >= 0]]:
            cv2.circle(canvas, joint.astype(int).tolist(), 4, hue(20 * number), cv2.FILLED)

    def dots(points, radius, colour):
        places = (points * (WIDTH, HEIGHT)).astype(int).tolist()
        seen = {number: place for number, place in enumerate(places) if min(place) > 0}
        for place in seen.values():
            cv2.circle(canvas, place, radius, colour, cv2.FILLED)
        return seen

    for hand in pose["hands"]:
        seen = dots(hand, 4, (0, 0, 255))
        for number, (a, b) in enumerate(
            bone for finger in FINGERS for bone in zip(finger, finger[1:], strict=False)
        ):
            if a in seen and b in seen:
                cv2.line(canvas, seen[a], seen[b], hue(18 * number), 2)
    for face in pose["faces"] if with_faces else []:
        dots(face, 3, (255, 255, 255))
    return canvas


def make_pose(random, people):
    """On a grid that 16-bit floats hold exactly. Some points are unseen, and some outside the picture."""

    def cluster(count, points, spread):
        places = random.uniform(0.05, 0.95, (count, 1, 2)) + random.normal(0, spread, (count, points, 2))
        return np.round(places * 512) / 512

    def with_gaps(values, shape):
        values[random.random(shape) < 0.12] = -1
        return values

    subset = with_gaps(np.arange(18.0 * people).reshape(people, 18), (people, 18))
    return {
        "bodies": {"candidate": cluster(people, 18, 0.15).reshape(-1, 2), "subset": subset},
        "hands": with_gaps(cluster(2 * people, 21, 0.04), (2 * people, 21)),
        "faces": with_gaps(cluster(people, 68, 0.04), (people, 68)),
        "H": HEIGHT,
        "W": np.int64(WIDTH),
    }


def converted(value, change):
    if isinstance(value, list):
        return [converted(item, change) for item in value]
    if isinstance(value, dict):
        return OrderedDict((key, converted(item, change)) for key, item in value.items())
    return change(value) if isinstance(value, np.ndarray | np.generic) else value


def write(out):
    out.mkdir(exist_ok=True)
    random = np.random.default_rng(0)
    poses = [make_pose(random, people) for people in (1, 2, 0, 1, 3, 1)]
    plain = converted(poses, lambda array: array.tolist())
    files = {f"protocol-{protocol}": pickle.dumps(poses, protocol) for protocol in (2, 3, 4, 5)}
    files["numpy-1"] = files["protocol-3"].replace(b"numpy._core", b"numpy.core")
    files["lists"] = pickle.dumps(plain)
    for name, kind in {"float32": "<f4", "float16": "<f2", "big-endian": ">f8"}.items():
        files[name] = pickle.dumps(converted(poses, lambda array, kind=kind: array.astype(kind)), 4)
    for protocol in (4, 5):
        by_column = converted(poses, lambda array: np.asfortranarray(array) if array.ndim else array)
        files[f"by-column-{protocol}"] = pickle.dumps(by_column, protocol)
    files["other-class"] = pickle.dumps([poses[0] | {"rate": Fraction(30)}])
    files["object-array"] = pickle.dumps([poses[0] | {"hands": np.array([None])}])
    for name, content in files.items():
        (out / f"{name}.pkl").write_bytes(content)
    (out / "poses.json").write_text(json.dumps(plain))

    drawn = {
        name: torch.tensor(np.stack([draw(pose, name == "faces") for pose in poses]))
        for name in ("plain", "faces")
    }
    crop = drawn["plain"][:, 80:560].movedim(-1, 1).float()  # the middle, at 3:4
    small = torch.nn.functional.interpolate(crop, (120, 90), mode="bilinear", antialias=True)
    save(out / "drawn.safetensors", drawn | {"small": small.movedim(1, -1)})
