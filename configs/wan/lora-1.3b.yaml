# Wan 2.1 LoRA, 1.3B
# Teaches the small Wan a subject, style or motion from your clips. Fits a 12 GB GPU.
# The host needs about 10 GB, or less with a larger GPU.
version: 1
recipe: flow

model:
  path: hf://Wan-AI/Wan2.1-T2V-1.3B-Diffusers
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
  frozen_precision: bf16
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
