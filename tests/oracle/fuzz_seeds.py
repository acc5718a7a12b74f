"""Writes the first inputs of each libFuzzer target. tests/fuzz/NAME.cpp says what an input is."""

import sys
import tempfile
import zipfile
from pathlib import Path

import weight_files

ROOT = Path(__file__).resolve().parents[2]
EDITS = ["seed=7", "train.steps=3", "preview.prompts=a cat|a dog", "devices=[cpu, cpu]", "optimizer.lr=1e-3"]
TERSE_CONFIGS = [
    "{recipe: text2video, train: {steps: &n 2, batch_size: *n}, preview: {prompts: [a, 'b # c']}}\n",
    "recipe: text2video  # why\npreview:\n  prompts:\n    # above\n    - a  # beside\n    - >\n      b\n",
]


def seeds(scratch):
    configs = [path.read_text() for path in sorted((ROOT / "configs").rglob("*.yaml"))]
    for config in configs + TERSE_CONFIGS:
        for edit in EDITS:
            yield "config", f"{edit}\n{config}".encode()

    weight_files.write_saved(scratch)
    weight_files.write_refused(scratch)
    for path in sorted(scratch.glob("*.safetensors")):
        data = path.read_bytes()
        yield "safetensors", data
        yield "safetensors", data[8 : 8 + int.from_bytes(data[:8], "little")]
    for path in sorted(scratch.glob("*.pt")):
        yield "pytorch", path.read_bytes()
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                yield "pytorch", b"=" + archive.read(archive.namelist()[0])


def main():
    with tempfile.TemporaryDirectory() as scratch:
        inputs = list(seeds(Path(scratch)))
    for number, (target, data) in enumerate(inputs):
        folder = Path(sys.argv[1]) / target
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"seed-{number}").write_bytes(data)


if __name__ == "__main__":
    main()
