"""A process that runs functions in order. Unlike an executor's, it can be killed in the midst of one."""

import ctypes
import faulthandler
import math
import multiprocessing
import os
import signal
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, Self

SECONDS_TO_DIE = 10  # a GPU's memory comes free only when its process has gone
SECONDS_TO_TIDY = 0.3  # for an idle one to remove its semaphores
PR_SET_PDEATHSIG = 1
prctl = ctypes.CDLL(None).prctl


def die_with_parent() -> None:
    """So that a benchmark that is killed leaves nothing running on the GPU."""
    prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def serve(pipe: Connection) -> None:
    die_with_parent()
    os.setsid()  # a group for the compiler's processes too
    faulthandler.enable()
    while True:
        try:
            function, arguments = pipe.recv()
        except EOFError:
            return
        try:
            pipe.send((function(*arguments), None))
        except Exception as error:
            if type(error).__name__ != "OutOfMemoryError":  # which is expected of some, and says enough
                traceback.print_exc()
            pipe.send((None, f"{type(error).__name__}: {error}"))
            return


class Worker:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs,))
        self.process.start()
        theirs.close()
        self.unanswered, self.killed = 0, False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def submit(self, function: Callable[..., object], *arguments: object) -> Self:
        self.unanswered += 1
        with suppress(ConnectionError):  # result() says why it has gone
            self.pipe.send((function, arguments))
        return self

    def result(self, deadline: float = math.inf) -> Any:
        """That of the last function. Raises RuntimeError if any failed, and TimeoutError at the deadline."""
        value = None
        while self.unanswered:
            value, failure = self.receive(deadline)
            self.unanswered -= 1
            if failure:
                raise RuntimeError(failure)
        return value

    def receive(self, deadline: float) -> tuple[object, str | None]:
        while not self.pipe.poll(0.1):
            if time.monotonic() > deadline:
                raise TimeoutError
        try:
            return self.pipe.recv()
        except (EOFError, ConnectionError):
            self.kill()
            return None, f"The process ended early, with status {self.process.exitcode}"

    def kill(self) -> None:
        if self.killed:
            return
        self.killed = True
        self.pipe.close()
        if not self.unanswered:
            self.process.join(SECONDS_TO_TIDY)
        self.process.kill()
        with suppress(ProcessLookupError):  # it had no group yet
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.join(SECONDS_TO_DIE)
