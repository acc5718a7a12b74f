"""The step benchmark's options, which can be parsed without loading PyTorch."""

import argparse
import math
import re
import time

from published_sizes.cases import CASES, SIDES

RECIPES = ["text2video", "animatediff", "outpaint", "pose", "mae", "distill", "wan"]
ROUNDS, MINUTES = 7, 9
LAUNCHED = time.monotonic()  # before PyTorch loads, which counts towards --minutes


def device(text):
    if not re.fullmatch(r"cpu|cuda(:\d+)?", text):
        raise argparse.ArgumentTypeError(f"expected cpu, cuda or cuda:N, but found {text!r}")
    return text


def count(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def minutes(text: str) -> float:
    if not 0.5 <= float(text) < math.inf:
        raise argparse.ArgumentTypeError("must be at least 0.5")
    return float(text)


def gigabytes(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError("must be above 0")
    return float(text)


def add_to(parser):
    group = parser.add_argument_group("step")
    group.add_argument("--device", type=device, default="cpu", help="cpu (fp32), or cuda:N (bf16)")
    group.add_argument("--recipe", action="append", choices=RECIPES, help="by default all")
    group.add_argument(
        "--rounds", type=count, help=f"turns of each contender ({ROUNDS}); with --published, its timed steps"
    )
    compiling = group.add_mutually_exclusive_group()
    compiling.add_argument("--no-compile", action="store_true", help="leave torch.compile out")
    compiling.add_argument("--compile-only", action="store_true", help="only fill torch.compile's cache")

    group = parser.add_argument_group("step, at the published sizes")
    group.add_argument("--published", action="store_true", help="time the models at their published sizes")
    group.add_argument("--case", action="append", choices=CASES, help="by default all but the small ones")
    group.add_argument("--side", action="append", choices=SIDES, help="by default all")
    group.add_argument("--minutes", type=minutes, help=f"the limit of the whole command ({MINUTES})")
    group.add_argument(
        "--memory", type=gigabytes, metavar="GB", help="that each side may take of the GPU; by default all"
    )
    group.add_argument("--rehearse", action="store_true", help="for a GPU that computes nothing: no times")


def check(parser: argparse.ArgumentParser, options: argparse.Namespace) -> None:
    """Refuses options that would have no effect, or fail late."""
    only_published = ["case", "side", "minutes", "memory", "rehearse"]
    for name in ["recipe", "compile_only"] if options.published else only_published:
        if getattr(options, name):
            fault = "does not go with" if options.published else "needs"
            parser.error(f"--{name.replace('_', '-')} {fault} --published")
    if options.no_compile and "compiled" in (options.side or []):
        parser.error("--no-compile does not go with --side compiled")
    if options.published and options.device == "cpu" and not options.case:
        parser.error("--published needs --device cuda:N, or on the CPU a --case such as wan-small")
    if options.memory and options.device == "cpu":
        parser.error("--memory needs --device cuda:N")
    chosen = [CASES[name] for name in options.case or []]
    for side in options.side or []:
        if chosen and not any(side in case.sides for case in chosen):
            parser.error(f"none of these cases has the side {side}")
    if options.json and (options.json.is_dir() or not options.json.parent.is_dir()):
        parser.error(f"--json cannot write {options.json}")
