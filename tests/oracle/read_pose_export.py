"""Usage: read_pose_export.py EXPORT ORIGINAL. Fails unless PyTorch finds the same tensors in both files."""

import sys

import torch

ours, theirs = (torch.load(file, weights_only=True) for file in sys.argv[1:])
assert ours.keys() == theirs.keys()
torch.testing.assert_close(dict(ours["state_dict"]), dict(theirs["state_dict"]), rtol=0, atol=0)
