"""What the fixture writers share. Fixtures have Reelsmith's layout, with channels last."""

import json

import torch
from safetensors.torch import save_file


def randomised(model):
    """Layers that start at zero or one would hide a wrong branch or a swapped norm."""
    with torch.no_grad():
        for tensor in model.parameters():
            spread = 0.5 * tensor[0].numel() ** -0.5 if tensor.ndim > 1 else 0.1
            tensor.add_(torch.randn_like(tensor), alpha=spread)
    return model.eval()


def save(path, tensors):
    save_file({name: tensor.detach().contiguous().clone() for name, tensor in tensors.items()}, path)


def save_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content), encoding="utf-8")


def with_gradients(model, output):
    """The output, a random direction, and each parameter's gradient of their inner product."""
    direction = torch.randn(output.shape)
    model.zero_grad()
    (output * direction).sum().backward()
    gradients = {f"grad.{name}": tensor.grad for name, tensor in model.named_parameters()}
    return {"output": output, "direction": direction, **gradients}


def run_unet(unet, latents, timesteps, text):
    """On and to [B,F,H,W,C]."""
    return unet(latents.movedim(-1, 1), timesteps, text).sample.movedim(1, -1)


def encode(vae, pixels):
    """The posterior's mean and log-variance for [N,H,W,3]."""
    posterior = vae.encode(pixels.movedim(-1, 1)).latent_dist
    return posterior.mean.movedim(1, -1), posterior.logvar.movedim(1, -1)


def decode(vae, latents):
    return vae.decode(latents.movedim(-1, 1)).sample.movedim(1, -1)
