"""Measures the outpainted area of decoded previews against simple ways to fill it."""

import json

import numpy as np
from demo_shapes import SIDE, decode

GREY = 127.5


def known_box(masked):
    """The rows and the columns that are not grey in the masked panel [F,H,W,3]."""
    shown = (np.abs(masked - GREY).max(axis=-1) > 40).mean(axis=0) > 0.5
    return [np.flatnonzero(counts > counts.max() / 2) for counts in (shown.sum(axis=1), shown.sum(axis=0))]


def squared_errors(truth, result, rows, columns):
    """Of each way to fill what lies outside the known rows and columns, for each pixel there."""
    nearest_rows = np.arange(truth.shape[1]).clip(rows[0], rows[-1])
    nearest_columns = np.arange(truth.shape[2]).clip(columns[0], columns[-1])
    outside = np.ones(truth.shape[1:3], bool)
    outside[np.ix_(rows, columns)] = False
    fills = {
        "model": result,
        "grey": GREY,
        "edge": truth[:, nearest_rows][:, :, nearest_columns],
        "background": np.median(truth, axis=(0, 1, 2)),
    }
    return {name: ((fill - truth)[:, outside] ** 2).ravel() for name, fill in fills.items()}


def in_decibels(clips):
    """The PSNR of each fill, over the pixels of all clips."""
    errors = {name: np.concatenate([clip[name] for clip in clips]).mean() for name in clips[0]}
    return {name: round(float(10 * np.log10(255**2 / error)), 2) for name, error in errors.items()}


def score_outpainting(folder):
    """For the previews of one step, which are of held-out clips."""
    clips = []
    for video in json.loads((folder / "index.json").read_text())["videos"]:
        truth, masked, result = np.split(decode(folder / video["file"], 3 * SIDE), 3, axis=2)
        clips.append(squared_errors(truth, result, *known_box(masked)))
    return in_decibels(clips)


def beats_simple_fills(score):
    return score["model"] >= max(score["grey"], score["edge"], score["background"]) + 3
