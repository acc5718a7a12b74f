"""What bitsandbytes and diffusers make of optimizers, schedules and loss weights."""

from unittest import mock

import bitsandbytes
import torch
from common import save
from diffusers import DDPMScheduler
from diffusers.optimization import get_scheduler
from diffusers.training_utils import compute_snr
from tiny import MODELSCOPE

OPTIONS = {"lr": 1e-2, "betas": (0.9, 0.99), "eps": 1e-8, "weight_decay": 0.1}


def quantise_portably(values, code, maxima, codes, block):
    """Through bitsandbytes' portable kernel. Its CPU one has a coarse table, which makes small values 0."""
    operator = torch.ops.bitsandbytes.quantize_blockwise.default
    results = operator._op_dk(torch._C.DispatchKey.CompositeExplicitAutograd, values, code, block)
    for target, result in zip((codes, maxima), results, strict=True):
        target.copy_(result)


@mock.patch("bitsandbytes.backends.cpu.ops._quant_blockwise_fp32_direct", quantise_portably)
def write_eight_bit(out):
    """A size that ends in a part of a block, and one below the threshold; gradients of widely varied size."""
    tensors = {}
    for name, size in {"large": 20 * 256 + 77, "small": 4095}.items():
        start, gradients = torch.randn(size), torch.randn(12, size) * 10 ** -(3 * torch.rand(size))
        tensors |= {f"{name}.start": start, f"{name}.gradients": gradients}
        weights = torch.nn.Parameter(start.clone())
        optimizer = bitsandbytes.optim.AdamW8bit([weights], **OPTIONS)
        for gradient in gradients:
            weights.grad = gradient.clone()
            optimizer.step()
        tensors |= {f"{name}.{key}": v for key, v in optimizer.state[weights].items() if torch.is_tensor(v)}
        tensors[f"{name}.final"] = weights
    save(out / "adamw8bit.safetensors", tensors)


def write_schedules(out):
    curves = {}
    for name, options in {
        "constant_with_warmup": {},
        "linear": {},
        "cosine": {},
        "cosine_with_restarts": {"num_cycles": 3},
        "polynomial": {"power": 1.5},
    }.items():
        optimizer = torch.optim.SGD([torch.zeros(1)], lr=1e-3)
        factor = get_scheduler(
            name, optimizer, num_warmup_steps=7, num_training_steps=50, **options
        ).lr_lambdas[0]
        curves[name] = torch.tensor([1e-3 * factor(done) for done in range(50)], dtype=torch.float64)
    save(out / "schedules.safetensors", curves)


def write_objectives(out):
    clean, noise, answer = torch.randn(3, 5, 6)
    timesteps = torch.tensor([0, 120, 500, 900, 998])
    tensors = {"clean": clean, "noise": noise, "answer": answer, "timesteps": timesteps}
    for name, zero_snr in {"epsilon": False, "v": False, "v-zero-snr": True}.items():
        betas = {key: value for key, value in MODELSCOPE.items() if key.startswith("beta")}
        scheduler = DDPMScheduler(**betas, rescale_betas_zero_snr=zero_snr)
        snr = compute_snr(scheduler, timesteps)
        target = noise if name == "epsilon" else scheduler.get_velocity(clean, noise, timesteps)
        weights = snr.clamp(max=5) / (snr if name == "epsilon" else snr + 1)
        tensors[f"{name}.noisy"] = scheduler.add_noise(clean, noise, timesteps)
        tensors[f"{name}.loss"] = (weights * (answer - target).square().mean(1)).mean()
    save(out / "objectives.safetensors", tensors)


def write(out):
    torch.manual_seed(1)
    write_eight_bit(out)
    write_schedules(out)
    write_objectives(out)
