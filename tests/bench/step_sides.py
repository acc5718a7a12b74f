"""The contenders of the step benchmark. Each has a process of its own, which rests between its turns."""

import importlib
import itertools
import math
import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from common import ENGINE, read_metrics
from step_worker import SECONDS_TO_DIE, Worker, die_with_parent


@dataclass(frozen=True)
class Step:
    seconds: float
    values: dict[str, float]  # the loss, and the gradient norm if the side has one
    peak_mb: float | None  # of a GPU's allocated tensors during this step
    output: np.ndarray | None = None  # [F,H,W,C], to compare where there is no loss


def peer_class(recipe):
    """`recipe` is a module of peers, or module.Class for a class other than its Peer."""
    module, _, name = recipe.partition(".")
    return getattr(importlib.import_module(f"peers.{module}"), name or "Peer")


def keep_compiled_code(folder: Path | None = None) -> None:
    """Has later peers keep it in `folder`, or else in the user's cache."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(folder or cache / "reelsmith/inductor")


def megabytes(field, pid="self"):
    """VmRSS is the resident memory, and VmHWM the most that it has been."""
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024e-6


def engine_command(config, run, setup, settings=None):
    chosen = {"devices": setup.device, "train.precision": setup.precision, "train.tf32": not setup.exact}
    overrides = [f"--set={key}={str(value).lower()}" for key, value in (chosen | (settings or {})).items()]
    return [ENGINE, "train", config, "--run-dir", run, *overrides]


def engine_idle_megabytes():
    """With its libraries loaded: the list of settings overfills the pipe, which holds the engine there."""
    with subprocess.Popen([ENGINE, "settings"], stdout=subprocess.PIPE, bufsize=0, pipesize=4096) as engine:
        engine.stdout.read(1)
        idle = megabytes("VmRSS", engine.pid)
        engine.stdout.read()
    return idle


class Engine:
    """`reelsmith train`. It is killed and not stopped, so it never makes the copy for a checkpoint."""

    poll_seconds = 0.02

    def __init__(self, config, run, setup, settings=None, deadline: float = math.inf):
        self.run, self.setup, self.log, self.deadline = run, setup, run.with_suffix(".log"), deadline
        with self.log.open("w") as log:
            command = engine_command(config, run, setup, settings)
            self.process = subprocess.Popen(command, stdout=log, stderr=log, preexec_fn=die_with_parent)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(SECONDS_TO_DIE)

    def wait_for(self, condition):
        while not condition():
            if self.process.poll() is not None:
                raise RuntimeError(
                    f"{self.log.read_text()}The engine ended early, with status {self.process.returncode}"
                )
            if time.monotonic() > self.deadline:
                raise TimeoutError(self.log.read_text())
            time.sleep(self.poll_seconds)

    def rows(self, count):
        """Waits for the first `count` steps."""
        self.wait_for(lambda: len(read_metrics(self.run)) >= count)
        return read_metrics(self.run)[:count]

    def steps(self) -> Iterator[Step]:
        """From the first on, with no pauses."""
        for count in itertools.count(1):
            row = self.rows(count)[-1]
            values = {name: row[name] for name in ("loss", "grad_norm")}
            yield Step(row["step_seconds"], values, row.get("device_memory_mb"))

    def send(self, name: str) -> Path:
        """A request as a file, since starting `reelsmith control` would take processor time from the step."""
        file = self.run / f"requests/{time.time_ns()}.{name}"  # a name is answered only once
        file.touch()
        return file

    def request(self, name: str) -> None:
        """Waits until it has been carried out."""
        file = self.send(name)
        self.wait_for(lambda: not file.exists())

    def warm_up(self, steps):
        self.rows(steps)
        self.request("pause")

    def turn(self, steps):
        """Mean seconds of a step, with its wait for data."""
        done = len(read_metrics(self.run))
        while len(read_metrics(self.run)) < done + steps:
            self.request("continue")
            self.rows(done + steps - 1)
            self.request("pause")  # answered when the step under way has ended
        return sum(row["step_seconds"] for row in self.rows(done + steps)[done:]) / steps

    def peak_megabytes(self):
        if self.setup.on_gpu:
            return max(row["device_memory_mb"] for row in read_metrics(self.run))
        return megabytes("VmHWM", self.process.pid) - engine_idle_megabytes()


class Resident:
    """The peer of this process."""

    @classmethod
    def start(cls, recipe, folder, setup):
        kind = peer_class(recipe)
        torch._dynamo.config.recompile_limit = 64  # beyond it, a network would quietly run eagerly
        cls.idle = megabytes("VmRSS")
        cls.peer = kind(folder, setup)

    @classmethod
    def turn(cls, steps):
        cls.peer.look_ahead(steps)
        started = time.perf_counter()
        for _ in range(steps):
            cls.values = cls.peer.step()
        cls.peer.setup.synchronise()
        return (time.perf_counter() - started) / steps

    @classmethod
    def step(cls) -> Step:
        on_gpu = cls.peer.setup.on_gpu
        if on_gpu:
            torch.cuda.reset_peak_memory_stats()
        seconds = cls.turn(1)
        return Step(seconds, cls.values, cls.peak_megabytes() if on_gpu else None, cls.peer.output())

    @classmethod
    def peak_megabytes(cls):
        if cls.peer.setup.on_gpu:
            return torch.cuda.max_memory_allocated() / 1e6
        return megabytes("VmHWM") - cls.idle


class PyTorch:
    """A peer in another process: a new one, or a `worker` that may have its libraries loaded already."""

    def __init__(self, recipe, folder, setup, worker: Worker | None = None, deadline: float = math.inf):
        self.worker, self.deadline = worker or Worker(), deadline
        self.worker.submit(Resident.start, recipe, folder, setup)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.worker.kill()

    def turn(self, steps):
        """Mean seconds of a step."""
        return self.worker.submit(Resident.turn, steps).result(self.deadline)

    def steps(self) -> Iterator[Step]:
        while True:
            yield self.worker.submit(Resident.step).result(self.deadline)

    def peak_megabytes(self):
        return self.worker.submit(Resident.peak_megabytes).result(self.deadline)
