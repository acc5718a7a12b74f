"""Runs the step benchmark at the published sizes, to a deadline.

A large model fills the GPU, so each side has it alone, in a process that is killed when its time is up. The
models are written, and the next peer's libraries loaded, while earlier sides run.
"""

import argparse
import faulthandler
import os
import shutil
import signal
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from pathlib import Path

import step_options
import torch
from peers import operations
from peers.base import Setup
from step_cases import CASES, PUBLISHED, SIDES, Case, in_order
from step_files import prepare
from step_report import REHEARSAL, Cell, Report
from step_sides import Engine, PyTorch, keep_compiled_code, peer_class
from step_worker import Worker

CLOSING_SECONDS = 15  # to end the last side and delete the models
GRACE_SECONDS = 45  # for any process, as a machine's first reading of the libraries is slow
SHARED_MEMORY = Path("/dev/shm")


def describe_machine(setup: Setup, rehearsal: bool) -> dict[str, object]:
    name = torch.cuda.get_device_name(setup.device) if setup.on_gpu else "cpu"
    machine = {"device": name, "torch": str(torch.__version__), "threads": torch.get_num_threads()}
    if rehearsal:
        return machine
    if torch.ones(8, device=setup.device).sum().item() != 8:
        raise RuntimeError(f"{name} computes nothing, so it can only --rehearse")
    return machine | {"product_gflops": round(operations.product_rate(setup) / 1e9)}


def load_libraries(case: Case) -> None:
    peer_class(case.peer)


def write_files(cases: list[Case], scratch: Path, sparse: bool) -> None:
    for case in cases:
        prepare(case.peer, scratch / case.name, sparse=sparse)


def roomy_place(cases: list[Case]) -> Path | None:
    """Shared memory if the models leave half of the host's memory free, since a disk may be slow."""
    needed = 1e9 * sum({case.model: case.gigabytes for case in cases}.values())
    available = os.sysconf("SC_AVPHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    fits = os.access(SHARED_MEMORY, os.W_OK) and 1.1 * needed < min(
        shutil.disk_usage(SHARED_MEMORY).free, available / 2
    )
    return SHARED_MEMORY if fits else None


class Session:
    def __init__(self, report: Report, setup: Setup, minutes: float, stack: ExitStack) -> None:
        self.report, self.setup, self.stack = report, setup, stack
        self.end = step_options.LAUNCHED + 60 * minutes - CLOSING_SECONDS
        self.patience = max(1, minutes / step_options.MINUTES)  # a longer limit suggests a slower device
        cases = list(dict.fromkeys(cell.case for cell in report.cells))
        place = None if report.rehearsal else roomy_place(cases)
        self.scratch = Path(
            stack.enter_context(tempfile.TemporaryDirectory(prefix="reelsmith-step-", dir=place))
        )
        # Kernels that were tuned on a GPU that runs none must not outlast the rehearsal.
        keep_compiled_code(self.scratch / "inductor" if report.rehearsal else None)

        self.writers: dict[str, Worker] = {}
        for model in dict.fromkeys(case.model for case in cases):
            sharing = [case for case in cases if case.model == model]
            self.writers[model] = self.worker().submit(write_files, sharing, self.scratch, report.rehearsal)
        self.unwritten: dict[str, str] = {}  # why, by model

    def worker(self) -> Worker:
        return self.stack.enter_context(Worker())

    def deadline(self, estimate: float) -> float:
        return min(self.end, time.monotonic() + self.patience * (GRACE_SECONDS + 2 * estimate))

    def wait_for_files(self, case: Case) -> None:
        if writer := self.writers.pop(case.model, None):
            with writer:
                try:
                    writer.result(self.deadline(GRACE_SECONDS + case.gigabytes))
                except (RuntimeError, TimeoutError) as error:
                    self.unwritten[case.model] = str(error) or "it took too long"
        if case.model in self.unwritten:
            raise RuntimeError(f"The model was not written: {self.unwritten[case.model]}")

    def take_steps(self, cell: Cell, worker: Worker | None) -> None:
        case, folder = cell.case, self.scratch / cell.case.name
        self.wait_for_files(case)
        deadline = self.deadline(case.estimate(cell.side))
        if cell.side == "ours":
            side = Engine(folder / "config.yaml", folder / "run", self.setup, deadline=deadline)
        else:
            side = PyTorch(
                case.peer, folder, replace(self.setup, compiled=cell.side == "compiled"), worker, deadline
            )
        with side:
            for step in islice(side.steps(), case.warm_up + case.steps):
                cell.steps.append(step)
                self.report.save()

    def measure(self, cell: Cell, worker: Worker | None) -> None:
        started, estimate = time.monotonic(), replace(cell.case, steps=1).estimate(cell.side)
        if self.end - started < estimate / 2:  # even one timed step is worth having
            cell.end("out of time", f"Not started: one timed step needs about {estimate:.0f} s")
            return
        cell.status = "running"
        self.report.save()
        try:
            self.take_steps(cell, worker)
        except TimeoutError as error:
            status = "out of time" if time.monotonic() >= self.end else "timed out"
            cell.end(
                status,
                f"Ended after {time.monotonic() - started:.0f} s, in step {len(cell.steps) + 1}\n{error}",
            )
        except Exception as error:  # whatever it is, the other cells are still wanted
            cell.end("failed", str(error))
        else:
            fault = "" if self.report.rehearsal else cell.unsound_value()
            cell.end("failed" if fault else "ok", fault)
        cell.wall_seconds = time.monotonic() - started

    def measure_all(self) -> None:
        cells, workers = self.report.cells, {}
        for index, cell in enumerate(cells):
            for ahead, coming in enumerate(cells[index : index + 2], index):
                if coming.side != "ours" and ahead not in workers:
                    workers[ahead] = self.worker().submit(load_libraries, coming.case)
            self.measure(cell, workers.get(index))
            if index in workers:
                workers[index].kill()
            self.report.save()
            self.report.announce(cell)


def chosen_cells(options: argparse.Namespace) -> list[Cell]:
    cases = [CASES[name] for name in dict.fromkeys(options.case)] if options.case else PUBLISHED
    cases = [replace(case, steps=options.rounds or case.steps) for case in cases]
    sides = [side for side in options.side or SIDES if not (options.no_compile and side == "compiled")]
    return [Cell(case, side) for case, side in in_order(cases, sides)]


def run(options: argparse.Namespace) -> int:
    """Returns the exit status."""
    setup, minutes = Setup(options.device), options.minutes or step_options.MINUTES
    report = Report(chosen_cells(options), setup.precision, options.rehearse, options.json)
    report.save()
    if options.rehearse:
        print(REHEARSAL, flush=True)
    # The last resort, should this process itself be stuck. Its children die with it.
    left = step_options.LAUNCHED + 60 * minutes - time.monotonic()
    faulthandler.dump_traceback_later(max(left - 1, 1), exit=True)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that the models are deleted

    with ExitStack() as stack:
        session = Session(report, setup, minutes, stack)
        try:
            with session.worker() as worker:
                worker.submit(describe_machine, setup, options.rehearse)
                report.machine = worker.result(session.deadline(GRACE_SECONDS))
        except (RuntimeError, TimeoutError) as error:
            report.machine = {"fault": str(error) or "it did not answer"}
            report.save()
            print(f"{setup.device} cannot be used: {report.machine['fault']}", file=sys.stderr)
            return 1
        session.measure_all()
        report.show()
        sys.stdout.flush()
    return 0 if report.is_sound() else 1
