"""Small files as torch.save writes them, each beside a safetensors file of what must be read from it."""

import argparse
import collections
import zipfile
from unittest import mock

import numpy as np
import torch
from common import save


class Callback:
    """Stands for a trainer's own class, which the reader cannot know."""

    def __init__(self):
        self.best = torch.tensor(0.25)
        self.owner = self


class Trap:
    """Unpickling this would make a file."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return open, (self.path, "w")


def every_type():
    floats = [
        torch.float64,
        torch.float32,
        torch.float16,
        torch.bfloat16,
        torch.float8_e4m3fn,
        torch.float8_e5m2,
    ]
    others = [torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8, torch.bool]
    return {str(dtype): (torch.rand(2, 3) * 100).to(dtype) for dtype in floats + others}


def views():
    whole = torch.randn(6, 10)
    noted = torch.randn(2)
    noted.note = "an attribute"
    return {
        "whole": whole,
        "tied": whole,
        "transposed": whole.t(),
        "rows": whole[2:4],
        "stepped": whole[1::2, 3::3],
        "broadcast": whole[5, :3].expand(4, 3),
        "scalar": whole[3, 7],
        "empty": whole[6:],
        "channels_last": torch.randn(2, 3, 2, 2).to(memory_format=torch.channels_last),
        "parameter": torch.nn.Parameter(torch.randn(3)),
        "noted": noted,
    }


def cases(out):
    """For each name, what is saved and what must be read."""
    layer = torch.nn.Linear(3, 2).state_dict()
    parallel = collections.OrderedDict((f"module.{key}", value) for key, value in layer.items())
    lookalikes = {
        key: torch.randn(2) for key in ["module.a", "module_list.0", "model.b", "model", "state_dict_c"]
    }
    loop = [1.5]
    loop.append(loop)
    lightning = {
        "epoch": np.int64(3),
        "callbacks": {Callback: Callback(), "trap": Trap(out / "executed")},
        "hyper_parameters": argparse.Namespace(rate=np.float32(0.1), tags={"a"}, big=2**70, raw=b"\xff"),
        "history": [np.arange(4.0), loop, frozenset([1]), -(2**40), None],
        "optimizer_states": [{"state": {0: {"exp_avg": torch.randn(2)}}}],
        "state_dict": layer,
    }
    nested = {"unet": layer, "scales": [layer["bias"]], "loop": loop, "step": 3}
    flattened = {f"unet.{key}": value for key, value in layer.items()} | {"scales.0": layer["bias"]}
    types, shared = every_type(), views()
    return {
        "types": (types, types),
        "views": (shared, shared),
        "lightning": (lightning, layer),
        "wrapped-twice": ({"model": {"state_dict": parallel}, "model_ema": {"x": torch.ones(1)}}, layer),
        "lookalikes": (lookalikes, lookalikes),
        "nested": (nested, flattened),
    }


def repack(source, target, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", compression) as new:
        for name in old.namelist():
            new.writestr(name, old.read(name))


def write_saved(out):
    out.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    for name, (content, expected) in cases(out).items():
        save(out / f"{name}.safetensors", expected)
        torch.save(content, out / f"{name}.zip.pt")
        torch.save(content, out / f"{name}.protocol5.pt", pickle_protocol=5)
        torch.save(content, out / f"{name}.legacy.pt", _use_new_zipfile_serialization=False)
        with mock.patch("zipfile.ZIP64_LIMIT", 0):  # every size and offset goes into the 64-bit fields
            repack(out / f"{name}.zip.pt", out / f"{name}.zip64.pt")


def write_refused(out):
    out.mkdir(parents=True, exist_ok=True)
    torch.save(torch.nn.Linear(2, 2), out / "whole-model.pt")
    torch.save({"w": torch.randn(2, dtype=torch.complex64)}, out / "complex.pt")
    torch.save({"w": torch.randn(2)._neg_view()}, out / "negated.pt")
    torch.save({"w": torch.ones(1).expand(2**20, 2**20)}, out / "terabytes.pt")
    torch.save({"w": torch.arange(8.0).unfold(0, 4, 1)}, out / "overlapping.pt")
    repack(out / "negated.pt", out / "compressed.pt", zipfile.ZIP_DEFLATED)
    np.savez(out / "arrays.npz", w=np.ones(2))


def write_wide_views(out):
    """Views that span more of their storage than the reader takes at once."""
    whole = torch.arange(3000 * 1000, dtype=torch.int32).view(3000, 1000)
    torch.save({"transposed": whole.t(), "columns": whole[1:, 5:8]}, out / "wide.pt")


def write_beyond_4_gb(out):
    """A sparse file: torch.save leaves room for the data, and only the end of it is filled in."""
    path, count = out / "beyond-4-gb.pt", 2**30 + 1024
    with torch._subclasses.FakeTensorMode():
        large = torch.empty(count)
        content = {"end_of_large": large[-4:], "after": torch.empty(4)}
    with torch.serialization.skip_data(materialize_fake_tensors=True):
        torch.save(content, path)
    reader = torch._C.PyTorchFileReader(str(path))
    with path.open("r+b") as file:
        for record, skipped, values in [
            ("data/0", 4 * (count - 4), [1, 2, 3, 4]),
            ("data/1", 0, [5, 6, 7, 8]),
        ]:
            file.seek(reader.get_record_offset(record) + skipped)
            file.write(np.float32(values).tobytes())


def write_folders(out, vae_folder):
    from diffusers import AutoencoderKL  # slow to import, and the fuzzers' seeds do without

    vae = AutoencoderKL.from_pretrained(vae_folder)
    vae.save_pretrained(out / "bin", safe_serialization=False)
    vae.save_pretrained(out / "sharded", max_shard_size="100KB")
    vae.save_pretrained(out / "sharded-bin", max_shard_size="100KB", safe_serialization=False)
    vae.save_pretrained(out / "sharded-variant", max_shard_size="100KB", variant="fp16")
    (out / "lightning").mkdir(exist_ok=True)
    torch.save({"state_dict": vae.state_dict(prefix="model.")}, out / "lightning/last.ckpt")


def write(out, vae_folder):
    write_saved(out / "saved")
    write_refused(out / "refused")
    write_folders(out / "folders", vae_folder)
    write_wide_views(out)
    write_beyond_4_gb(out)
