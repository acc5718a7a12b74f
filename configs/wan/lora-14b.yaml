# Wan 2.1 LoRA, 14B
# The large Wan, with its frozen weights in 8 bits. Fits a 24 GB GPU.
# The host needs about 15 GB for the blocks that are swapped, or less with a larger GPU.
# If 27 GB is free, it takes 24 and recomputes less.
version: 1
recipe: flow

model:
  path: hf://Wan-AI/Wan2.1-T2V-14B-Diffusers
  lora_rank: 32

data:
  path: clips
  width: 832
  height: 480
  frames: 33
  fps: 16
  aspects: [given, 1:1, turned]
  lengths: [17]

train:
  steps: 2000
  caption_dropout: 0.05
  activation_checkpointing: auto
  frozen_precision: int8
  resident_blocks: auto

optimizer:
  lr: 1.0e-4
  warmup_steps: 50

preview:
  every: 250
  tile: 256
  prompts:
    - a dog runs along a beach at sunset

checkpoint:
  every: 250
  keep: 0  # all, since an early one may be the best

cache:
  variants: few
