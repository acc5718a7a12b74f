"""Times a guided DDIM preview, from the prompt to an MP4 file, against diffusers' pipeline.

Ours is a `sample` request to a paused engine, so neither side counts loading. Every round checks that both
made the same video.
"""

import subprocess
import time

import luma
import numpy as np
import torch
from peers.seed import preview_noise
from whole_job import CAPTIONS, Job, comparison
from whole_model import FRAMES, SIDE

TARGET = "A preview at least 1.4 times as fast"
PROMPT, GUIDANCE = CAPTIONS[0], 9


def load_pipeline(job):
    from diffusers import TextToVideoSDPipeline  # not before whole_model has turned the hub off

    pipeline = TextToVideoSDPipeline.from_pretrained(job.model).to(job.device)
    pipeline.set_progress_bar_config(disable=True)
    torch.backends.cudnn.benchmark = torch.backends.cuda.matmul.allow_tf32 = True
    return pipeline


def render(pipeline, steps, file):
    """Writes the video at the engine's quality, and returns its [F,H,W,C] bytes."""
    sizes = {"height": SIDE, "width": SIDE, "num_frames": FRAMES, "num_inference_steps": steps}
    noise = preview_noise((FRAMES, SIDE // 8, SIDE // 8, 4))
    video = pipeline(PROMPT, **sizes, guidance_scale=GUIDANCE, latents=noise).frames[0]
    frames = (255 * video).round().astype(np.uint8)
    source = f"-f rawvideo -pix_fmt rgb24 -s {SIDE}x{SIDE} -r 8 -i -"
    coding = "-vf scale=out_color_matrix=bt709 -pix_fmt yuv420p -crf 12 -preset veryfast -mbtree 0"
    command = ["ffmpeg", "-v", "error", "-y", *source.split(), *coding.split(), file]
    subprocess.run(command, input=frames.tobytes(), check=True)
    return frames


def luma_error(file, frames):
    """Root mean square, in levels."""
    return float(np.sqrt(np.mean((luma.of_file(file) - luma.of_frames(frames)) ** 2)))


def expect_same_video(ours, theirs, frames):
    """Our file must be as near to the pipeline's frames as its own file is."""
    error, of_the_codec = luma_error(ours, frames), luma_error(theirs, frames)
    if error > 1.1 * of_the_codec:
        raise RuntimeError(f"the videos differ by {error:.2f} levels, and H.264 explains {of_the_codec:.2f}")
    return {"luma_error": round(error, 2), "of_h264_alone": round(of_the_codec, 2)}


def run(scratch, device="cpu", rounds=3, steps=8):
    job = Job(scratch, device)
    pipeline, file = load_pipeline(job), scratch / "pipeline.mp4"
    render(pipeline, 1, file)
    preview = [f"preview.prompts=[{PROMPT}]", f"preview.steps={steps}", f"preview.guidance={GUIDANCE}"]
    ours, theirs = [], []
    # At a rate of 0, the steps before the pause leave the weights as they are.
    with job.engine("engine", "cache.mode=off", "optimizer.lr=0", *preview) as engine:
        engine.turn(1)
        engine.request("pause")
        for _ in range(rounds):
            started = time.perf_counter()
            frames = render(pipeline, steps, file)
            theirs.append(time.perf_counter() - started)
            ours.append(engine.request("sample"))
            (video,) = engine.run.glob("samples/step-*/*.mp4")
            errors = expect_same_video(video, file, frames)
    row = comparison(f"{steps} guided steps and decoding", ours, theirs) | errors
    return [row], row["speedup"] >= 1.4
