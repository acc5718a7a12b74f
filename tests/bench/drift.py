"""Whether resident memory stays flat over 5,000 steps, with checkpoints, previews and validation among them.

The first thousand steps are left out of the verdict, as the allocator is still finding its size.
"""

import statistics
import subprocess

from common import read_metrics, train_demo

TARGET = "The last thousand steps within 2% of the second"
SETTINGS = [
    "train.steps=5000", "train.batch_size=1", "data.frames=2", "data.width=32", "data.height=32",
    "train.activation_checkpointing=true", "model.dropout=0.1", "optimizer.kind=adamw8bit", "ema.decay=0.99",
    "validation.clips=2", "validation.every=100", "checkpoint.every=100", "checkpoint.keep=2",
    "preview.every=100", "preview.steps=2", "preview.prompts=[one, two]",
]  # fmt: skip


def run(scratch):
    subprocess.run(train_demo(scratch, *SETTINGS), check=True, stderr=subprocess.DEVNULL)
    memory = [row["memory_mb"] for row in read_metrics(scratch)]
    parts = {f"{start + 1}-{start + 1000}": memory[start : start + 1000] for start in range(0, 5000, 1000)}
    rows = [
        {"steps": name, "median_mb": round(statistics.median(part), 1), "largest_mb": max(part)}
        for name, part in parts.items()
    ]
    return rows, all(rows[-1][key] <= 1.02 * rows[1][key] for key in ("median_mb", "largest_mb"))
