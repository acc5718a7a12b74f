"""Measures the loader against decord and torchcodec, the opening of a long list, and scans.

loader  Clips per second of CPU time on one thread: 16 frames at stride 4 from a random place, to 224x224. All
        take the very same frames and open the file for each clip. The others are tried in several ways,
        and the fastest counts. The contenders take turns, clip by clip, on one core. Our scan is done
        beforehand and is not timed.
list    Time and peak memory of a process that opens a list as a dataset. Every row has a caption and a file
        name of its own, which is checked on disk. The files are hard links to a few clips, so the first
        opening probes only those few.
rescan  Time of a process that scans a folder of separate small clips with caption files, and prints the JSON.
scan    Processor time of a process that scans a minute of 1080p for the first time, against one that then
        decodes all of it for a deep scan. This is the one that `./run bench --only data` runs.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

DRIVER = Path(__file__).resolve().parents[2] / "build/bin/data-driver"
SIDE = 224
LINKS_PER_FILE = 50_000  # ext4 allows 65,000
TARGET = "A first scan of 1080p in a twentieth of the processor time of decoding it"
# Capped as a camera's rate is. Without a cap, x264 gives the first frames 15 times their share.
SCAN_CODECS = {
    "H.264": ["-c:v", "libx264", "-preset", "veryfast", "-b:v", "8M", "-maxrate", "8M", "-bufsize", "8M"],
    "HEVC": ["-c:v", "libx265", "-preset", "ultrafast", "-x265-params", "log-level=none", "-b:v", "5M"],
}


def run_driver(*arguments):
    """Its output, and what it took."""
    started = time.perf_counter()
    with subprocess.Popen([DRIVER, *map(str, arguments)], stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{DRIVER.name} failed")
    return json.loads(output), {
        "seconds": round(time.perf_counter() - started, 2),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 2),
        "peak_mb": round(usage.ru_maxrss * 1024 / 1e6),
    }


def peers():
    """By name, each way to get a cut's frames as [F,H,W,3]."""
    import torch
    from torchcodec.decoders import VideoDecoder
    from torchcodec.transforms import Resize

    torch.set_num_threads(1)
    import decord  # after torch, whose libraries it upsets if it comes first

    def with_decord(cut, scaled):
        side = SIDE if scaled else -1
        reader = decord.VideoReader(cut["path"], width=side, height=side, num_threads=1)
        return torch.from_numpy(reader.get_batch(cut["frames"]).asnumpy())

    def with_torchcodec(cut, scaled, seek_mode):
        decoder = VideoDecoder(
            cut["path"],
            dimension_order="NHWC",
            num_ffmpeg_threads=1,
            seek_mode=seek_mode,
            transforms=[Resize((SIDE, SIDE))] if scaled else None,
        )
        return decoder.get_frames_at(cut["frames"]).data

    def scale_afterwards(read, cut):
        frames = read(cut, scaled=False).permute(0, 3, 1, 2)
        return torch.nn.functional.interpolate(frames, SIDE, mode="bilinear", antialias=True).permute(
            0, 2, 3, 1
        )

    ways = {}
    for name, read in {
        "decord": with_decord,
        "torchcodec exact": partial(with_torchcodec, seek_mode="exact"),
        "torchcodec approximate": partial(with_torchcodec, seek_mode="approximate"),
    }.items():
        ways[name] = partial(read, scaled=True)
        ways[f"{name}, scaled by torch"] = partial(scale_afterwards, read)
    return ways


def measure_loader(args, _scratch):
    readers = peers()
    seconds = dict.fromkeys(["reelsmith", *readers], 0.0)
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # the driver inherits it
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([DRIVER, "read", args.clips], **pipes) as driver:
        for draw in range(args.draws):
            print(draw, file=driver.stdin, flush=True)
            cut = json.loads(driver.stdout.readline())
            seconds["reelsmith"] += cut["cpu_seconds"]
            for name, read in readers.items():
                started = time.process_time()
                assert read(cut).shape == (16, SIDE, SIDE, 3)
                seconds[name] += time.process_time() - started
    ratio = min(seconds[name] for name in readers) / seconds["reelsmith"]
    rates = {name: round(args.draws / total, 1) for name, total in seconds.items()}
    return {"clips_per_cpu_second": rates, "ratio": round(ratio, 2), "met": ratio >= 1.5}


def measure_list(args, scratch):
    clips = sorted(args.clips.glob("*.mp4"))
    with (scratch / "list.csv").open("w") as table, (scratch / "list.jsonl").open("w") as lines:
        table.write("videoid,contentUrl,duration,page_dir,name\n")
        for row in range(args.rows):
            page, place = divmod(row, LINKS_PER_FILE)
            if place == 0:
                (scratch / f"{page:03}").mkdir()
                original = shutil.copyfile(clips[page % len(clips)], scratch / f"{page:03}.mp4")
            name = f"{page:03}/{1_000_000_000 + row}.mp4"
            os.link(original, scratch / name)
            caption = (
                f"Aerial view of harbour number {row}, with fishing boats coming home under an evening sky"
            )
            table.write(f'{Path(name).stem},https://example.com/preview/{name},PT10S,{page:03},"{caption}"\n')
            lines.write(json.dumps({"file_name": name, "text": caption}) + "\n")

    result = {}
    for label, name in [("first", "list.csv"), ("webvid_csv", "list.csv"), ("json_lines", "list.jsonl")]:
        count, result[label] = run_driver("open", scratch / name)
        assert count == args.rows
    reopened = [result["webvid_csv"], result["json_lines"]]
    return result | {"met": all(cost["seconds"] < 5 and cost["peak_mb"] < 500 for cost in reopened)}


def measure_rescan(_args, scratch):
    source = ["-f", "lavfi", "-i", "testsrc2=s=64x64", "-frames:v", "16", scratch / "0.mp4"]
    subprocess.run(["ffmpeg", "-v", "error", *source], check=True)
    for index in range(10_000):
        if index > 0:
            shutil.copyfile(scratch / "0.mp4", scratch / f"{index}.mp4")
        (scratch / f"{index}.txt").write_text(f"test card number {index}\n")
    (first, first_cost), (again, cost) = (run_driver("scan", scratch) for _ in range(2))
    assert again == first and len(again["clips"]) == 10_000
    return {"first": first_cost, "again": cost, "met": cost["seconds"] < 2}


def run(scratch):
    os.environ["XDG_CACHE_HOME"] = f"{scratch}/.cache"
    ffmpeg = ["ffmpeg", "-nostdin", "-v", "error", "-y"]
    source = ["-f", "lavfi", "-i", "testsrc2=s=1920x1080:r=30:d=10,noise=alls=6:allf=t"]
    rows, met = [], True
    for codec, options in SCAN_CODECS.items():
        subprocess.run([*ffmpeg, *source, *options, scratch / "source.mp4"], check=True)
        for files, loops in [(1, 6), (6, 1)]:
            folder = scratch / f"{codec}-{files}"
            folder.mkdir()
            looped = ["-stream_loop", str(loops - 1), "-i", scratch / "source.mp4", "-c", "copy"]
            for index in range(files):
                subprocess.run([*ffmpeg, *looped, folder / f"{index}.mp4"], check=True)
            (quick, quick_cost), (deep, deep_cost) = (
                run_driver(kind, folder) for kind in ["scan", "deep-scan"]
            )
            assert quick == deep and sum(clip["frames"] for clip in quick["clips"]) == 1800
            ratio = deep_cost["cpu_seconds"] / quick_cost["cpu_seconds"]
            met &= ratio >= 20
            rows.append(
                {
                    "codec": codec,
                    "files": files,
                    "seconds_each": 10 * loops,
                    "scan_cpu_seconds": quick_cost["cpu_seconds"],
                    "decoding_cpu_seconds": deep_cost["cpu_seconds"],
                    "ratio": round(ratio, 1),
                }
            )
    return rows, met


def measure_scan(_args, scratch):
    rows, met = run(scratch)
    return {"rows": rows, "met": met}


def main():
    # The loader comes last: a child's peak memory starts from its parent's, which torch would raise.
    measures = {
        "scan": measure_scan,
        "list": measure_list,
        "rescan": measure_rescan,
        "loader": measure_loader,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clips", type=Path, help="a folder of MP4 files with at least 61 frames each")
    parser.add_argument("--only", choices=measures)
    parser.add_argument("--draws", type=int, default=120)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--json", type=Path, help="also write the results to this file")
    args = parser.parse_args()

    results = {}
    for name in [args.only] if args.only else measures:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["XDG_CACHE_HOME"] = f"{scratch}/.cache"
            results[name] = measures[name](args, Path(scratch))
        print(name, json.dumps(results[name], indent=2), flush=True)
    if args.json:
        args.json.write_text(json.dumps(results, indent=2) + "\n")
    return 0 if all(result["met"] for result in results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
