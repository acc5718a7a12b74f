"""Scores the mae demo by its loss on held-out clips, as a share of the loss of predicting zeros on them.

Its previews would prove nothing: they borrow each hidden patch's true mean, and so always look about right.
"""

import re

from common import read_metrics


def score_held_out(samples):
    run, step = samples.parents[1], int(samples.name[5:])
    if step == 0:  # which has no row of metrics
        loss = float(re.search(r"Validation loss at step 0: (\S+)", (run / "log.txt").read_text())[1])
    else:
        loss = read_metrics(run)[step - 1]["val_loss"]
    zeros = next(row["val_zero_loss"] for row in read_metrics(run) if "val_zero_loss" in row)
    return {"loss": round(loss, 3), "zeros": round(zeros, 3), "share": round(loss / zeros, 3)}
