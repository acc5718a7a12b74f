"""Times each recipe's training step against the same step in PyTorch, eager and under torch.compile.

Both sides start from the same files and make the same draws, and must first agree on their losses and
gradient norms. Then they take turns, so that they meet the same machine. Memory is the peak above that with
only the libraries loaded, against the leaner of the two peers; on a GPU it is the peak of allocated tensors.
The share of the matrix-product rate counts the operations that the peer makes.

With --published the models have their published sizes, and the sides run one after the other, to a deadline.
There are then also a side in FP8, a preview and the encoding of a dataset.
"""

import argparse
import json
import shlex
import shutil
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from statistics import median

import step_options
import torch
from common import write_json
from peers import operations
from peers.base import TRANSFORMER_TARGET, UNET_TARGET, Setup
from published_sizes import session
from step_files import prepare
from step_sides import Engine, PyTorch, engine_command, keep_compiled_code, peer_class

MOST_GAP, MOST_MEMORY = 1e-3, 0.7
TARGET = (
    f"At least {UNET_TARGET} times eager PyTorch with UNets and {TRANSFORMER_TARGET} with transformers, "
    f"ahead of torch.compile, in at most {MOST_MEMORY} of the memory"
)


def first_steps(kind):
    """A whole cycle, and a step that has the optimizer's state and its result."""
    return kind.cycle + 1


def check(recipe, config, device):
    """Fails unless both sides take the same first steps. Returns the gaps, and the size of the work."""
    kind, setup = peer_class(recipe), Setup(device, exact=True)
    with Engine(config, config.parent / "check", setup, kind.exact_settings) as engine:
        ours = engine.rows(first_steps(kind))
    peer = kind(config.parent, setup)
    with operations.counter() as counter:
        theirs = [peer.step() for _ in range(kind.cycle)]
    theirs.append(peer.step())

    gaps = {"loss_gap": 0.0, "grad_norm_gap": 0.0}
    for row, values in zip(ours, theirs, strict=True):
        for name, value in values.items():
            gap, measure = abs(row[name] / value - 1), name.rpartition("/")[2] + "_gap"
            if not gap <= MOST_GAP:
                raise RuntimeError(
                    f"{recipe}: {name} at step {row['step']} is {row[name]}, and {value} in PyTorch"
                )
            gaps[measure] = max(gaps[measure], gap)
    return {
        **{name: float(f"{gap:.2g}") for name, gap in gaps.items()},
        "parameters_m": round(peer.parameter_count / 1e6, 1),
        "step_gflop": round(counter.get_total_flops() / kind.cycle / 1e9, 1),
    }


def compile_on(peer, kind):
    """Whether that worked, and how much longer the first steps took than later ones."""
    try:
        first, later = peer.turn(2 * kind.cycle), peer.turn(kind.cycle)
    except RuntimeError as error:
        print(error, file=sys.stderr)
        reason = str(error).splitlines()[0][:80]
        return {"compile": f"failed ({reason})", "compile_seconds": None}
    return {"compile": "ok", "compile_seconds": round(2 * kind.cycle * (first - later), 1)}


def summary(name, range_name, values, digits):
    if not values:
        return {name: None, range_name: None}
    ends = [round(min(values), digits), round(max(values), digits)]
    return {name: round(median(values), digits), range_name: ends}


def race(recipe, config, options):
    """Each side's seconds in each round, its peak memory, and how compiling went."""
    kind, setup = peer_class(recipe), Setup(options.device)
    compiling = {"compile": "off", "compile_seconds": None}
    with ExitStack() as stack:
        sides = {"eager": stack.enter_context(PyTorch(recipe, config.parent, setup))}
        sides["eager"].turn(first_steps(kind))
        if not options.no_compile:
            compiled = stack.enter_context(PyTorch(recipe, config.parent, replace(setup, compiled=True)))
            compiling = compile_on(compiled, kind)
            if compiling["compile"] == "ok":
                sides["compiled"] = compiled
        sides["ours"] = stack.enter_context(Engine(config, config.parent / "run", setup))
        sides["ours"].warm_up(kind.cycle)

        seconds = {"ours": [], "eager": [], "compiled": []}
        for _ in range(options.rounds or step_options.ROUNDS):
            for name, side in sides.items():
                seconds[name].append(side.turn(kind.cycle))
        return seconds, {name: side.peak_megabytes() for name, side in sides.items()}, compiling


def compare(recipe, config, options):
    checked, setup = check(recipe, config, options.device), Setup(options.device)
    rate = operations.product_rate(setup)
    seconds, memory, compiling = race(recipe, config, options)
    rate = max(rate, operations.product_rate(setup)) / 1e9

    row = {"recipe": recipe}
    for name in ("eager", "compiled"):
        ratios = [theirs / own for theirs, own in zip(seconds[name], seconds["ours"], strict=False)]
        row |= summary(f"speedup_vs_{name}", f"range_vs_{name}", ratios, 3)
    for name, values in seconds.items():
        row |= summary(f"{name}_seconds", f"{name}_range", values, 4)
    leanest_peer = min(peak for name, peak in memory.items() if name != "ours")
    return row | {
        **compiling,
        "memory_ratio": round(memory["ours"] / leanest_peer, 3),
        **{f"{name}_mb": round(memory[name]) if name in memory else None for name in seconds},
        "product_share": round(checked["step_gflop"] / median(seconds["ours"]) / rate, 3),
        "eager_product_share": round(checked["step_gflop"] / median(seconds["eager"]) / rate, 3),
        "product_gflops": round(rate, 1),
        **checked,
        "device": setup.device,
        "precision": setup.precision,
        "threads": torch.get_num_threads(),
    }


def fill_compile_cache(recipe, config, options):
    with PyTorch(recipe, config.parent, Setup(options.device, compiled=True)) as peer:
        return {"recipe": recipe} | compile_on(peer, peer_class(recipe))


def meets_target(row):
    return (
        row["speedup_vs_eager"] >= peer_class(row["recipe"]).target
        and (row["compile"] == "off" or (row["speedup_vs_compiled"] or 0) > 1)
        and row["memory_ratio"] <= MOST_MEMORY
    )


def run(scratch, options):
    """With --compile-only nothing is measured, so the verdict is None."""
    keep_compiled_code()
    measure, rows = fill_compile_cache if options.compile_only else compare, []
    for recipe in options.recipe or step_options.RECIPES:
        rows.append(measure(recipe, prepare(recipe, scratch / recipe), options))
        print(json.dumps(rows[-1]), flush=True)
        shutil.rmtree(scratch / recipe)
    return rows, None if options.compile_only else all(map(meets_target, rows))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    step_options.add_to(parser)
    parser.add_argument(
        "--prepare", type=Path, metavar="DIR", help="only write one recipe's files, and print our command"
    )
    parser.add_argument("--json", type=Path, help="also write the results to this file")
    options = parser.parse_args()
    step_options.check(parser, options)
    if options.published:
        if options.prepare:
            parser.error("--prepare does not go with --published")
        return session.run(options)
    if options.prepare is None:
        with tempfile.TemporaryDirectory() as scratch:
            rows, met = run(Path(scratch), options)
        if options.json:
            write_json(options.json, rows)
        return 1 if met is False else 0
    folder = options.prepare.resolve()
    if len(options.recipe or []) != 1:
        parser.error("--prepare takes one --recipe")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        parser.error(f"{folder} is not an empty folder")
    command = engine_command(prepare(options.recipe[0], folder), folder / "run", Setup(options.device))
    print(shlex.join(map(str, command)))
    return 0


if __name__ == "__main__":
    sys.exit(main())
