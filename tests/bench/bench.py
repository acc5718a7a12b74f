"""Runs the benchmarks, prints their rows, and fails if one misses its target."""

import argparse
import importlib
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import step_options
from common import print_table, write_json

WHOLE_JOBS = ["epoch", "feed", "launch", "overheads", "preview", "scaling"]
USUAL = ["data", "demo", "memory", "step", "streaming", "studio", *WHOLE_JOBS]
LONG = ["drift", "estimate", "sharding", "soak", "wan"]


def measure(name, args):
    benchmark = importlib.import_module(name)
    with tempfile.TemporaryDirectory() as scratch:
        options = [args] if name == "step" else [args.device] if name in WHOLE_JOBS else []
        return *benchmark.run(Path(scratch), *options), benchmark.TARGET


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", action="append", choices=USUAL + LONG, help=f"by default {', '.join(USUAL)}"
    )
    parser.add_argument("--json", type=Path, help="also write the rows to this file")
    step_options.add_to(parser)
    args = parser.parse_args()
    step_options.check(parser, args)
    if args.published:
        if args.only != ["step"]:
            parser.error("--published needs --only step, and no other benchmark")
        return importlib.import_module("published_sizes.session").run(args)

    everything, all_met = [], True
    for name in args.only or USUAL:
        # In a process of its own, since a child's peak memory starts from that of its parent.
        with ProcessPoolExecutor(1) as process:
            rows, met, target = process.submit(measure, name, args).result()
        print(f"\n{name}")
        print_table(rows)
        if met is not None:
            print(f"{target}: {'met' if met else 'MISSED'}", flush=True)
            all_met &= met
        everything += [{"benchmark": name} | row for row in rows]
    if args.json:
        write_json(args.json, everything)
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
