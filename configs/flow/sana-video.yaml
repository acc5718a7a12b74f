# SANA-Video 2B
# Fine-tunes all of the bidirectional model at 480p. Fits a 48 GB GPU.
version: 1
recipe: flow

model:
  path: hf://Efficient-Large-Model/SANA-Video_2B_480p_diffusers

data:
  path: clips
  fps: 16

train:
  steps: 10000
  activation_checkpointing: auto
  frozen_precision: bf16

optimizer:
  lr: 3.0e-6  # the released 5e-5 is for 256 clips an update; SANA's trainer scales it by the square root
  warmup_steps: 500
  weight_decay: 0
  epsilon: 1.0e-10
  clip_norm: 0.1

preview:
  every: 500
  steps: 50
  guidance: 6
  shift: 7
  tile: 256
  prompts:
    - a dog runs along a beach at sunset

checkpoint:
  every: 500
  keep: 2
