"""How quick and how light the studio is, on an X server of its own."""

import json
import math
import os
import random
import shutil
import statistics
import subprocess
import threading
import time
from contextlib import contextmanager

from common import ENGINE, ROOT, read_metrics, train_demo

TARGET = "every figure below its limit"
STUDIO = ROOT / "build/bin/reelsmith-studio"
DRIVER = ROOT / "build/bin/studio-driver"
LONG_RUN = 1_000_000


@contextmanager
def screen(scratch):
    """The environment for a window on a fresh display, with fresh settings."""
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1920x1080x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            homes = {f"XDG_{kind}_HOME": str(scratch / kind) for kind in ("CACHE", "CONFIG", "STATE")}
            display = ":" + server.stdout.readline().strip()
            yield os.environ | homes | {"DISPLAY": display, "QT_QPA_PLATFORM": "xcb"}
        finally:
            server.terminate()


def seconds_to_window(environment):
    """From starting the program until Qt reports that it has sent the painted window to the screen."""
    logging = {"QT_LOGGING_RULES": "qt.widgets.painting=true", "QT_FORCE_STDERR_LOGGING": "1"}
    start = time.monotonic()
    with subprocess.Popen([STUDIO], env=environment | logging, stderr=subprocess.PIPE, text=True) as studio:
        shown = any("Flushing" in line for line in studio.stderr)
        seconds = time.monotonic() - start
        studio.kill()
    if not shown:
        raise RuntimeError("the window was never painted")
    return seconds


def drive(environment, measure, folder):
    return json.loads(subprocess.check_output([DRIVER, measure, folder], env=environment))


def noisy_line(template, step):
    trend = 1 + 5 * math.exp(-step / 1e5)
    row = {name: value * trend * random.uniform(0.5, 1.5) for name, value in template.items()}
    return json.dumps(row | {"step": step}, separators=(",", ":")) + "\n"


def lengthen(short, long):
    """A copy of a real run, with its metrics continued as noise at full precision."""
    shutil.copytree(short, long)
    template = read_metrics(short)[0]
    with (long / "metrics.jsonl").open("w") as file:
        file.writelines(noisy_line(template, step) for step in range(1, LONG_RUN + 1))
    return template


@contextmanager
def growing(run, template):
    """Stands in for an engine on another host that adds five steps a second."""
    status = json.loads((run / "status.json").read_text())
    status |= {"state": "training", "host": "elsewhere", "step": LONG_RUN, "total_steps": 2 * LONG_RUN}
    done = threading.Event()

    def train():
        while not done.wait(0.2):
            status.update(step=status["step"] + 1, heartbeat=status["heartbeat"] + 1)
            with (run / "metrics.jsonl").open("a") as file:
                file.write(noisy_line(template, status["step"]))
            (run / "next.json").write_text(json.dumps(status))
            (run / "next.json").replace(run / "status.json")

    thread = threading.Thread(target=train)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def watch_the_demo(environment, run):
    command = train_demo(run, "train.steps=100000", "preview.every=50000")
    with subprocess.Popen(
        command, env=environment | {"OMP_NUM_THREADS": "1"}, stderr=subprocess.DEVNULL
    ) as engine:
        try:
            while len(read_metrics(run)) < 5 and engine.poll() is None:
                time.sleep(0.5)
            return drive(environment, "watch", run)
        finally:
            subprocess.run([ENGINE, "control", run, "stop"], check=False)


def run(scratch):
    rows = []

    def add(measure, value, limit):
        rows.append({"measure": measure, "value": round(value, 2), "limit": limit, "met": value < limit})

    with screen(scratch) as environment:
        add("window up, s", statistics.median(seconds_to_window(environment) for _ in range(5)), 0.5)

        watched = {"the demo": watch_the_demo(environment, scratch / "demo")}
        template = lengthen(scratch / "demo", scratch / "long")
        long = drive(environment, "long", scratch / "long")
        if long["steps"] != LONG_RUN:
            raise RuntimeError(f"only {long['steps']} steps were read")
        add("a million steps open, s", long["open_seconds"], 1)
        add("redraw, median, ms", long["median_redraw_ms"], 16)
        add("redraw, 99th percentile, ms", long["slow_redraw_ms"], 16)

        with growing(scratch / "long", template):
            watched["a million steps"] = drive(environment, "watch", scratch / "long")
        for name, cost in watched.items():
            if cost["new_steps"] == 0:
                raise RuntimeError(f"no new step was seen while watching {name}")
            add(f"watching {name}, MB", cost["peak_mb"], 200)
            add(f"watching {name}, % of a core", cost["percent_of_a_core"], 2)

        for page, played in drive(environment, "playback", scratch).items():
            if played["videos"] < 16:
                raise RuntimeError(f"only {played['videos']} previews played on {page}")
            add(f"frames dropped of {played['frames_due']}, {page}", played["frames_dropped"], 1)
        grid = drive(environment, "data", scratch)
        for way in ("wheel", "drag"):
            add(f"100,000 clips by {way}, 99th percentile, ms", grid[way]["p99_ms"], 16)
        print("The clip grid:", json.dumps(grid))
    return rows, all(row["met"] for row in rows)
