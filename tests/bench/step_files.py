"""The files that all sides of the step benchmark start from."""

import json
from pathlib import Path

import torch
from step_sides import peer_class


def prepare(recipe: str, folder: Path, **options: int) -> Path:
    """Writes the model, the data and the engine's config. The `options` are the peer's."""
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    kind = peer_class(recipe)
    settings = {
        "version": 1,
        "train.steps": 10_000,
        "train.batch_size": kind.batch,
        "preview.every": 0,
        "checkpoint.every": 0,
        "cache.path": "cache",
    } | kind.prepare(folder, **options)
    config = {}
    for key, value in settings.items():
        if value is None:  # a setting that this recipe does not have
            continue
        section, _, name = key.rpartition(".")
        (config.setdefault(section, {}) if section else config)[name] = value
    (folder / "config.yaml").write_text(json.dumps(config, indent=2) + "\n")  # JSON is YAML
    return folder / "config.yaml"
