# Wan 2.2 LoRA, TI2V-5B
# One model for text- and image-to-video, at 24 fps. Fits a 12 GB GPU.
version: 1
recipe: flow

model:
  path: hf://Wan-AI/Wan2.2-TI2V-5B-Diffusers
  lora_rank: 32

data:
  path: clips
  width: 832
  height: 480
  frames: 49
  fps: 24
  aspects: [given, 1:1, turned]
  lengths: [25]

train:
  steps: 2000
  caption_dropout: 0.05
  activation_checkpointing: auto
  frozen_precision: int8
  resident_blocks: auto

diffusion:
  shift: 5

optimizer:
  lr: 1.0e-4
  warmup_steps: 50

preview:
  every: 250
  tile: 256
  prompts:
    - a dog runs along a beach at sunset
  images: []  # one for each prompt; with none, previews are text-to-video

checkpoint:
  every: 250
  keep: 0  # all, since an early one may be the best

cache:
  variants: few
