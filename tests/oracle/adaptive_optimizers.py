"""Where prodigyopt and transformers' Adafactor take some weights, on a noisy way down a bowl."""

import contextlib
import io

import torch
from common import save
from prodigyopt import Prodigy
from transformers import Adafactor

STEPS = 40
SHAPES = {"matrix": (9, 7), "twin": (9, 7), "filter": (4, 3, 3, 2), "vector": (11,)}
WARMUP = 8
MAX_NORM = 5


def descend(tensors, make_optimizer, scales=None):
    """The optimizer trains the weights over `scales`. "twin" has no gradient at every third step."""
    scales = dict.fromkeys(SHAPES, 1) | (scales or {})
    weights = {name: torch.nn.Parameter(tensors[f"start.{name}"] / scales[name]) for name in SHAPES}
    with contextlib.redirect_stdout(io.StringIO()):
        optimizer = make_optimizer(weights.values())
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda done: min((done + 1) / WARMUP, 1))
    estimates = []
    for step in range(STEPS):
        used = [name for name in SHAPES if name != "twin" or step % 3 != 1]
        errors = {n: weights[n].detach() * scales[n] - tensors[f"targets.{n}"][step] for n in used}
        clipping = (MAX_NORM / (torch.nn.utils.get_total_norm(errors.values()) + 1e-6)).clamp(max=1)
        optimizer.zero_grad()
        for name, error in errors.items():
            weights[name].grad = error * clipping * scales[name]
        estimates.append(optimizer.param_groups[0].get("d", 0))
        optimizer.step()
        schedule.step()
    return {name: weights[name] * scales[name] for name in SHAPES} | {"d": torch.tensor(estimates)}


def write(out):
    torch.manual_seed(1)
    tensors = {}
    for name, shape in SHAPES.items():
        tensors[f"start.{name}"] = torch.randn(shape) / 100
        tensors[f"targets.{name}"] = (torch.randn(shape) + torch.randn(STEPS, *shape) / 2) / 2
    tuned = {"betas": (0.8, 0.99), "weight_decay": 0.1, "d0": 1e-3, "d_coef": 2}
    tuned |= {"safeguard_warmup": True, "use_bias_correction": True}
    fixed = {"lr": 1e-2, "weight_decay": 0.1, "relative_step": False, "scale_parameter": False}
    results = {
        "prodigy": descend(tensors, lambda weights: Prodigy(weights, d0=1e-4)),
        "prodigy-tuned": descend(tensors, lambda weights: Prodigy(weights, **tuned)),
        "prodigy-groups": descend(tensors, lambda weights: Prodigy(weights, d0=1e-4), {"filter": 4}),
        "adafactor": descend(tensors, lambda weights: Adafactor(weights, **fixed)),
    }
    for case, result in results.items():
        tensors |= {f"{case}.{name}": tensor for name, tensor in result.items()}
    save(out / "adaptive-optimizers.safetensors", tensors)
