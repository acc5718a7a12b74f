"""Our side of each kind of work. All are `reelsmith train`; what it does not time is timed from outside."""

import itertools
import json
import time
from collections.abc import Iterator
from pathlib import Path

import luma
from safetensors.numpy import load_file
from step_sides import Engine, Step

from published_sizes.cases import Work

POLL_SECONDS = 0.002


class Previewing(Engine):
    """A paused run, timed from taking up a request until it has the frames and starts on their file."""

    poll_seconds = POLL_SECONDS

    def state(self) -> str:
        return json.loads((self.run / "status.json").read_text())["state"]

    def render(self, samples: Path) -> float:
        before = samples.stat().st_mtime_ns
        request = self.send("sample")
        self.wait_for(lambda: self.state() == "sampling")
        started = time.perf_counter()
        self.wait_for(lambda: samples.stat().st_mtime_ns != before)
        seconds = time.perf_counter() - started
        self.wait_for(lambda: not request.exists())
        return seconds

    def steps(self) -> Iterator[Step]:
        self.warm_up(1)
        samples = self.run / "samples"
        samples.mkdir(exist_ok=True)
        for number in itertools.count(1):
            seconds = self.render(samples)
            (video,) = samples.glob("step-*/*.mp4")
            yield Step(seconds, {}, None, luma.in_patches(luma.of_file(video)) if number == 1 else None)


class Encoding(Engine):
    """A run that fills an empty cache. A clip takes the time from the entry before it to its own."""

    poll_seconds = POLL_SECONDS

    def steps(self) -> Iterator[Step]:
        seen: set[Path] = set()

        def unseen() -> set[Path]:
            return set(self.run.with_name("cache").glob("encodings-*/*/[!.]*.safetensors")) - seen

        previous = time.perf_counter()
        while True:
            self.wait_for(unseen)
            now, entry = time.perf_counter(), unseen().pop()
            seen.add(entry)
            if (latents := load_file(entry).get("latent_mean")) is not None:  # or it is a caption's
                yield Step(now - previous, {}, None, latents)
            previous = now


ENGINES: dict[Work, type[Engine]] = {"training": Engine, "preview": Previewing, "encoding": Encoding}
