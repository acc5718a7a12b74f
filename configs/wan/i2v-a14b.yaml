# Wan 2.2 image-to-video LoRAs, A14B
# A LoRA for each of the two experts, on clips of five seconds. Fits an 80 GB GPU.
# The host needs about 35 GB for the blocks that are swapped.
version: 1
recipe: flow

model:
  path: hf://Wan-AI/Wan2.2-I2V-A14B-Diffusers
  lora_rank: 32

data:
  path: clips
  width: 832
  height: 480
  frames: 81
  fps: 16
  aspects: [given, 1:1, turned]
  lengths: [49, 33, 17]

train:
  steps: 3000  # half of them for each expert
  caption_dropout: 0.05
  activation_checkpointing: auto
  frozen_precision: bf16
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
  images: []  # one for each prompt; with none, the first frames of training clips

checkpoint:
  every: 250
  keep: 0  # all, since an early one may be the best

cache:
  variants: few
