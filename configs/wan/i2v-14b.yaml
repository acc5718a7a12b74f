# Wan 2.1 image-to-video LoRA, 14B
# Teaches a motion that starts from any picture, with frozen weights in 4 bits. Fits a 16 GB GPU.
# The host needs about 13 GB for the blocks that are swapped, or less with a larger GPU.
version: 1
recipe: flow

model:
  path: hf://Wan-AI/Wan2.1-I2V-14B-480P-Diffusers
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
  frozen_precision: nf4
  resident_blocks: auto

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
