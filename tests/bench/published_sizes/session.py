"""Runs the chosen sides of the chosen cases, to a deadline.

A large model fills the GPU, so each side has it alone, in a process that is killed when its time is up. The
models are written while earlier sides run, and each peer finds a process with its libraries loaded.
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
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path

import step_options
from peers.base import Setup
from step_files import prepare
from step_sides import Engine, PyTorch, keep_compiled_code, peer_class
from step_worker import Worker

from published_sizes.cases import CASES, ENGINE_SETTINGS, PUBLISHED, SIDES, Case, in_order
from published_sizes.cell import Cell
from published_sizes.engines import ENGINES
from published_sizes.machine import OUT_OF_MEMORY, describe, limit_memory
from published_sizes.report import REHEARSAL, Report

CLOSING_SECONDS = 15  # to end the last side and delete the models
GRACE_SECONDS = 45  # for any process, as a machine's first reading of the libraries is slow
SHARED_MEMORY = Path("/dev/shm")


def load_libraries(case: Case) -> None:
    peer_class(case.peer)


def write_files(cases: list[Case], scratch: Path, sparse: bool) -> None:
    for case in cases:
        dataset = {"clips": case.all_steps} if case.work == "encoding" else {}
        prepare(case.peer, scratch / case.name, sparse=sparse, **dataset)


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
        self.spare: Worker | None = None  # for the next peer

    def worker(self) -> Worker:
        return self.stack.enter_context(Worker())

    def deadline(self, estimate: float) -> float:
        return min(self.end, time.monotonic() + self.patience * (GRACE_SECONDS + 2 * estimate))

    def set_up_device(self, limit_gb: float | None) -> None:
        """Comes before any side's process is started."""
        with self.worker() as worker:
            worker.submit(describe, self.setup, self.report.rehearsal)
            machine = worker.result(self.deadline(GRACE_SECONDS))
        self.report.machine = asdict(machine)
        if machine.memory_gb:
            limit_gb = limit_gb or machine.memory_gb
            limit_memory(machine.memory_gb, limit_gb)
            self.report.machine["memory_limit_gb"] = limit_gb
        for cell in self.report.cells:
            if cell.side == "fp8" and (reason := machine.why_no_fp8()):
                cell.end("skipped", reason)

    def wait_for_files(self, case: Case) -> None:
        if writer := self.writers.pop(case.model, None):
            with writer:
                try:
                    writer.result(self.deadline(GRACE_SECONDS + case.gigabytes))
                except (RuntimeError, TimeoutError) as error:
                    self.unwritten[case.model] = str(error) or "it took too long"
        if case.model in self.unwritten:
            raise RuntimeError(f"The model was not written: {self.unwritten[case.model]}")

    def prepare_spare_worker(self) -> None:
        """If a peer is yet to start, or may have to start again. Waits, so that it disturbs no timed step."""
        peers = [cell for cell in self.report.cells if cell.side not in ENGINE_SETTINGS]
        due = [cell for cell in peers if cell.status == "not reached"]
        due += [cell for cell in peers if cell.status == "running" and cell.checkpointed is False]
        if self.spare or not due:
            return
        worker = self.worker().submit(load_libraries, due[0].case)
        try:
            worker.result(self.deadline(GRACE_SECONDS))
            self.spare = worker
        except (RuntimeError, TimeoutError):
            worker.kill()  # the peer will meet the same fault in a new one, and report it

    def start(self, cell: Cell) -> Engine | PyTorch:
        case, folder = cell.case, self.scratch / cell.case.name
        deadline = self.deadline(case.estimate(cell.side))
        if settings := ENGINE_SETTINGS.get(cell.side):
            return ENGINES[case.work](
                folder / "config.yaml", folder / cell.side, self.setup, settings, deadline
            )
        setup = replace(self.setup, compiled=cell.side == "compiled", checkpointed=bool(cell.checkpointed))
        worker, self.spare = self.spare, None
        return PyTorch(case.peer, folder, setup, worker, deadline)

    def take_steps(self, cell: Cell) -> None:
        with self.start(cell) as side:
            if isinstance(side, PyTorch):  # which is loading its model meanwhile
                self.prepare_spare_worker()
            for step in islice(side.steps(), cell.case.all_steps):
                cell.steps.append(step)
                self.report.save()

    def take_steps_as_memory_allows(self, cell: Cell) -> None:
        """A peer that runs out of memory in training starts again, with checkpointing."""
        if cell.side not in ENGINE_SETTINGS and cell.case.work == "training":
            cell.checkpointed = False
            try:
                return self.take_steps(cell)
            except RuntimeError as error:
                if not OUT_OF_MEMORY.search(str(error)):
                    raise
            print(f"{cell.case.name}: {cell.side} starts again, with checkpointing", flush=True)
            cell.checkpointed, cell.steps = True, []
        return self.take_steps(cell)

    def measure(self, cell: Cell) -> None:
        started, estimate = time.monotonic(), replace(cell.case, steps=1).estimate(cell.side)
        if self.end - started < estimate / 2:  # even one timed step is worth having
            cell.end("out of time", f"Not started: one timed step needs about {estimate:.0f} s")
            return
        cell.status = "running"
        self.report.save()
        try:
            self.wait_for_files(cell.case)
            self.take_steps_as_memory_allows(cell)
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
        self.prepare_spare_worker()
        for cell in self.report.cells:
            if cell.status != "skipped":
                self.measure(cell)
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
            session.set_up_device(options.memory)
        except (RuntimeError, TimeoutError) as error:
            report.machine = {"fault": str(error) or "it did not answer"}
            report.save()
            print(f"{setup.device} cannot be used: {report.machine['fault']}", file=sys.stderr)
            return 1
        session.measure_all()
        report.show()
        sys.stdout.flush()
    return 0 if report.passes() else 1
