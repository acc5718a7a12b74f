"""Writes random bf16 weights of any size at the speed of the disk, without ever holding the model."""

import json
import random
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import torch
from diffusers import ModelMixin

POOL_LENGTH = 1_000_003  # a prime, so that a matrix's rows do not repeat
SHARD_BYTES = 4e9
WRITERS = 4
ELEMENT_BYTES = 2


@cache
def pool(mean: float, deviation: float) -> memoryview:
    noise = torch.randn(POOL_LENGTH, generator=torch.Generator().manual_seed(0))
    return memoryview((mean + deviation * noise).bfloat16().view(torch.int16).numpy())


def pieces(name: str, shape: torch.Size) -> Iterator[memoryview]:
    """A tensor's values: a pool, round and round, from a place that its name decides."""
    if shape[1:].numel() > 1:
        values = pool(0, (3 * shape[1:].numel()) ** -0.5)  # the spread of PyTorch's own start
    else:
        values = pool(0, 0.02) if name.endswith("bias") else pool(1, 0.1)  # else a norm's scale
    start, left = random.Random(name).randrange(POOL_LENGTH), shape.numel()
    while left:
        piece = values[start : start + left]
        yield piece
        start, left = 0, left - len(piece)


def write_file(file: Path, tensors: Mapping[str, torch.Tensor], sparse: bool) -> None:
    """A safetensors file with the shapes of `tensors`. A sparse one holds zeros, and takes no room."""
    entries, size = {}, 0
    for name, tensor in tensors.items():
        start, size = size, size + ELEMENT_BYTES * tensor.numel()
        entries[name] = {"dtype": "BF16", "shape": list(tensor.shape), "data_offsets": [start, size]}
    header = json.dumps(entries).encode()
    header = header.ljust(-(-len(header) // 64) * 64 + 56)  # with its length, it ends on a multiple of 64
    with file.open("wb") as stream:
        stream.write(len(header).to_bytes(8, "little") + header)
        if sparse:
            stream.truncate(stream.tell() + size)
            return
        for name, tensor in tensors.items():
            stream.writelines(pieces(name, tensor.shape))


def write_model(folder: Path, model: ModelMixin, sparse: bool) -> None:
    """A diffusers folder for `model`, which may be on the meta device."""
    model.save_config(folder)
    shards: dict[str, dict[str, torch.Tensor]] = {}
    size = 0
    for name, tensor in model.state_dict().items():
        file = f"diffusion_pytorch_model-{int(size // SHARD_BYTES):05}.safetensors"
        shards.setdefault(file, {})[name] = tensor
        size += ELEMENT_BYTES * tensor.numel()
    with ThreadPoolExecutor(WRITERS) as threads:
        list(threads.map(lambda file: write_file(folder / file, shards[file], sparse), shards))
    places = {name: file for file, tensors in shards.items() for name in tensors}
    index = {"metadata": {"total_size": size}, "weight_map": places}
    (folder / "diffusion_pytorch_model.safetensors.index.json").write_text(json.dumps(index))
