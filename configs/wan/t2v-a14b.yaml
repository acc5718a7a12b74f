# Wan 2.2 LoRAs, T2V-A14B
# A LoRA for each of the two experts, with frozen weights in 4 bits. Fits a 24 GB GPU.
# The host needs about 15 GB for the blocks that are swapped, or less with a larger GPU.
version: 1
recipe: flow

model:
  path: hf://Wan-AI/Wan2.2-T2V-A14B-Diffusers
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
  steps: 3000  # half of them for each expert
  caption_dropout: 0.05
  activation_checkpointing: auto
  frozen_precision: nf4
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

checkpoint:
  every: 250
  keep: 0  # all, since an early one may be the best

cache:
  variants: few
