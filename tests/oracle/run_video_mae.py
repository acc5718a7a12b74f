"""Usage: run_video_mae.py REQUEST FOLDER... Runs VideoMAE folders with transformers.

A request has `video`, bytes of [B,F,H,W,3], and the `hidden` tokens [B,M]. REQUEST.N gets the answer for
folder N: the encoder's `features`, and of a whole model the `loss`, its gradients and the `dropped_loss`, for
which the output of each module named by a tensor `scale.NAME` [B] of the request is multiplied by that.
"""

import json
import sys
from pathlib import Path

import torch
import transformers
from common import save
from safetensors.torch import load_file


def load(folder):
    kind = getattr(transformers, json.loads((folder / "config.json").read_text())["architectures"][0])
    model, report = kind.from_pretrained(folder, output_loading_info=True, dtype=torch.float32)
    if any(report.values()):
        sys.exit(f"{folder}: {report}")
    return model


def answer(model, request):
    mean, deviation = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
    pixels = ((request["video"] / 255 - mean) / deviation).movedim(-1, 2)
    encoder = getattr(model, "videomae", model)
    mask = torch.zeros(len(pixels), encoder.embeddings.num_patches, dtype=torch.bool)
    mask.scatter_(1, request["hidden"], True)
    result = {"features": encoder(pixels, mask).last_hidden_state}
    if encoder is model:
        return result

    result["loss"] = model(pixels, mask).loss
    result["loss"].backward()
    result |= {f"grad.{name}": tensor.grad for name, tensor in model.named_parameters()}
    for name, module in model.named_modules():
        if (scale := request.get(f"scale.{name}")) is not None:
            module.register_forward_hook(lambda _, __, output, scale=scale: output * scale[:, None, None])
    return result | {"dropped_loss": model(pixels, mask).loss}


def main():
    request, *folders = map(Path, sys.argv[1:])
    for number, folder in enumerate(folders):
        save(f"{request}.{number}", answer(load(folder), load_file(request)))


if __name__ == "__main__":
    main()
