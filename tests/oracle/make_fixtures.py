"""Writes what diffusers, transformers and OpenCLIP compute, for the C++ tests to compare with."""

import argparse
import shutil
from pathlib import Path

import adaptive_optimizers
import cleaning
import diffusers
import motion
import nf4
import optimizers
import original
import outpaint
import pose
import prompts
import published
import skeletons
import tiny
import tokens
import transformers
import video_mae
import video_models
import wan_parts
import wan_variants
import weight_files


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the folder for the fixtures")
    parser.add_argument(
        "--full-size", action="store_true", help="also run the published sizes: 13 GB on disk"
    )
    args = parser.parse_args()
    diffusers.logging.set_verbosity_error()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()

    args.out.mkdir(parents=True, exist_ok=True)
    tokens.write(args.out)
    cleaning.write(args.out)
    tiny.write(args.out)
    motion.write(args.out / "motion")
    outpaint.write(args.out / "outpaint", args.out / "motion")
    optimizers.write(args.out)
    adaptive_optimizers.write(args.out)
    nf4.write(args.out)
    original.write(args.out)
    weight_files.write(args.out / "weight-files", args.out / "tiny/vae")
    video_mae.write(args.out / "video-mae")
    video_models.write(args.out / "video")
    wan_parts.write(args.out / "wan-parts")
    wan_variants.write(args.out / "video/variants", args.out / "video/wan")
    pose.write(args.out / "pose")
    prompts.write(args.out / "prompts")
    skeletons.write(args.out / "skeletons")
    published.write_shapes(args.out)
    shutil.rmtree(args.out / "full-size", ignore_errors=True)
    if args.full_size:
        published.write_full_size(args.out / "full-size")
        motion.write_full_size(args.out / "full-size/motion")


if __name__ == "__main__":
    main()
