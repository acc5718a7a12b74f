"""Trains the mae/vit-base preset from video files, with each way to decode them. Needs only the engine.

synthetic  Reads nothing, and so is the most that the device can take.
software   The preset as it is.
cache      With cache.clips, once the cache is filled.
nvdec      With data.decoder: nvdec. Only on a GPU.

Each is timed over whole steps, after enough of them to see every file and to use up what was read ahead. The
files are few, so they come from the page cache. On the CPU the model is tiny, and what matters is the loader
threads' processor time.
"""

import argparse
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from common import ENGINE, ROOT, print_table, read_metrics, write_json

TARGET = "At least 700 clips a second from video files on a GPU, in the fastest way (an H100 with 16 cores)"
TARGET_RATE = 700
WAYS = {
    "synthetic": ["data.synthetic=true"],
    "software": [],
    "cache": ["cache.clips=true"],
    "nvdec": ["data.decoder=nvdec"],
}
SMALL_MODEL = [
    f"model.{part}{size}" for part in ["", "decoder_"] for size in ["width=16", "depth=1", "heads=1"]
]
VIDEO_SUFFIXES = {".avi", ".mkv", ".mov", ".mp4", ".webm"}
MOST_FILES = 48
PATIENCE_SECONDS = 180  # for a step
TIMED_SECONDS = 45  # after which a slow way takes no more steps

Row = dict[str, object]


@dataclass(frozen=True)
class Plan:
    device: str
    files: list[Path]
    batch: int
    timed_steps: int
    rehearsal: bool

    @property
    def untimed_steps(self) -> int:
        return math.ceil(len(self.files) / self.batch) + (0 if self.rehearsal else 4)


@dataclass(frozen=True)
class Reading:
    step: int
    seconds: float
    loader_seconds: float


def make_clips(folder: Path) -> list[Path]:
    """Coded as Kinetics is at 320p: ten seconds of H.264 at 500 kb/s, with a keyframe every 250 frames."""
    if not shutil.which("ffmpeg"):
        raise RuntimeError("there is no ffmpeg to make clips with; give --clips")
    files = [folder / f"{number}.mp4" for number in range(4)]
    for number, file in enumerate(files):
        picture = f"testsrc2=size=568x320:rate=30:duration=10,hue=h={90 * number},scroll=h=0.003"
        coding = ["-c:v", "libx264", "-pix_fmt", "yuv420p", "-b:v", "500k"]
        subprocess.run(["ffmpeg", "-v", "error", "-f", "lavfi", "-i", picture, *coding, file], check=True)
    return files


def find_clips(folder: Path) -> list[Path]:
    files = sorted(file.resolve() for file in folder.rglob("*") if file.suffix.lower() in VIDEO_SUFFIXES)
    if not files:
        raise RuntimeError(f"there are no videos in {folder}")
    return files[:MOST_FILES]


def loader_seconds(process: int) -> float:
    """The processor time of the engine's loader threads."""
    ticks = 0
    for thread in Path(f"/proc/{process}/task").iterdir():
        try:
            name, _, rest = (thread / "stat").read_text().rpartition(") ")
        except OSError:  # it has ended
            continue
        if name.endswith("(loader"):
            ticks += sum(map(int, rest.split()[11:13]))
    return ticks / os.sysconf("SC_CLK_TCK")


def wait_for_step(engine: subprocess.Popen[bytes], run: Path, step: int, log: Path) -> Reading:
    done, since = 0, time.monotonic()
    while (now_done := len(read_metrics(run))) < step:
        if now_done > done:
            done, since = now_done, time.monotonic()
        if engine.poll() is not None or time.monotonic() - since > PATIENCE_SECONDS:
            raise RuntimeError(f"the engine did not reach step {step}:\n{log.read_text()[-2000:]}")
        time.sleep(0.02)
    return Reading(now_done, time.monotonic(), loader_seconds(engine.pid))


def nvdec_note(log: str) -> str:
    """Its last word, since falling back to software is no failure of the run."""
    lines = [line for line in log.splitlines() if "NVDEC" in line]
    return lines[-1] if lines else "NVDEC was not used"


def measure(way: str, plan: Plan, scratch: Path) -> Row:
    run, log, cache = scratch / way, scratch / f"{way}.log", scratch / "prepared"
    settings = [f"devices={plan.device}", f"data.path={scratch / 'clips'}", f"cache.path={cache}", *WAYS[way]]
    settings += [f"train.batch_size={plan.batch}", "train.steps=1000000", "optimizer.warmup_steps=1000"]
    settings += [
        "preview.every=0",
        "checkpoint.every=1000000",
        *(SMALL_MODEL if plan.device == "cpu" else []),
    ]
    command = [ENGINE, "train", ROOT / "configs/mae/vit-base.yaml", "--run-dir", run]
    command += [f"--set={setting}" for setting in settings]
    environment = os.environ | {"XDG_CACHE_HOME": str(scratch / "scans")}
    with (
        log.open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT, env=environment) as engine,
    ):
        try:
            first = wait_for_step(engine, run, plan.untimed_steps, log)
            if not plan.rehearsal and read_metrics(run)[0]["loss"] == 0:
                raise RuntimeError(f"{plan.device} computes nothing, so it can only --rehearse")
            last = first
            while last.step - first.step < plan.timed_steps and last.seconds - first.seconds < TIMED_SECONDS:
                last = wait_for_step(engine, run, last.step + 1, log)
        finally:
            engine.kill()  # a stop would save a checkpoint

    clips = (last.step - first.step) * plan.batch
    steps = read_metrics(run)[first.step : last.step]
    waiting = sum(step["data_seconds"] for step in steps) / sum(step["step_seconds"] for step in steps)
    times = {
        "clips_per_second": round(clips / (last.seconds - first.seconds), 1),
        "loader_ms_per_clip": round(1000 * (last.loader_seconds - first.loader_seconds) / clips, 1),
        "waiting_percent": round(100 * waiting),
    }
    said = log.read_text()
    note = nvdec_note(said) if way == "nvdec" else ""
    if way == "cache":
        size = sum(file.stat().st_size for file in cache.rglob("*.groups"))
        note = (
            f"{size / 1e6:.0f} MB for {sum(file.stat().st_size for file in plan.files) / 1e6:.0f} MB of files"
        )
    threads = re.search(r"Loader: (\d+)", said)
    row: Row = {"way": way, "threads": int(threads[1]) if threads else None, "clips": clips}
    return row | (dict.fromkeys(times) if plan.rehearsal else times) | {"note": note}


def run(
    scratch: Path,
    device: str = "cpu",
    clips: Path | None = None,
    batch: int | None = None,
    rehearsal: bool = False,
    json_file: Path | None = None,
) -> tuple[list[Row], bool | None]:
    is_whole = device != "cpu" and not rehearsal
    files = find_clips(clips) if clips else make_clips(scratch)
    (scratch / "clips").mkdir()
    for number, file in enumerate(files):
        (scratch / "clips" / f"{number}{file.suffix}").symlink_to(file)
    plan = Plan(device, files, batch or (256 if is_whole else 8), 2 if rehearsal else 40, rehearsal)

    rows: list[Row] = []
    for way in WAYS:
        if way == "nvdec" and device == "cpu":
            continue
        try:
            rows.append(measure(way, plan, scratch))
        except RuntimeError as error:
            if way != "nvdec":
                raise
            # A fault in the driver must not cost the other rows.
            rows.append(dict.fromkeys(rows[0]) | {"way": way, "note": str(error)})
        if json_file:
            write_json(json_file, [{"benchmark": "feed"} | row for row in rows])
    if not is_whole:
        return rows, None
    return rows, any(
        (row["clips_per_second"] or 0) >= TARGET_RATE for row in rows if row["way"] != "synthetic"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--device", default="cpu", help="cpu, or cuda:N")
    parser.add_argument(
        "--clips", type=Path, help=f"a folder of short videos; the first {MOST_FILES} are used"
    )
    parser.add_argument("--batch", type=int, help="on a GPU 256, the preset's, which needs 80 GB")
    parser.add_argument("--json", type=Path, help="also write the rows to this file, as each is measured")
    parser.add_argument("--rehearse", action="store_true", help="for a GPU that computes nothing: no times")
    args = parser.parse_args()
    if args.batch is not None and args.batch < 1:
        parser.error("--batch must be at least 1")
    if args.json and (args.json.is_dir() or not args.json.parent.is_dir()):
        parser.error(f"--json cannot write {args.json}")
    try:
        with tempfile.TemporaryDirectory() as scratch:
            rows, met = run(Path(scratch), args.device, args.clips, args.batch, args.rehearse, args.json)
    except RuntimeError as error:
        parser.exit(2, f"error: {error}\n")
    print_table(rows)
    if met is not None:
        print(f"{TARGET}: {'met' if met else 'MISSED'}")
    return 1 if met is False else 0


if __name__ == "__main__":
    sys.exit(main())
