# Two experts, two LoRAs
# Teaches a small Wan 2.2 a new shape and a new motion, in a few minutes on two CPU cores.
# The base model has only seen solid shapes slide sideways. Each expert gets a LoRA of its own.
version: 1
recipe: flow

model:
  path: ../../resources/models/small-wan-experts
  text_tokens: 12
  lora_rank: 16

data:
  path: demo://dropping-rings  # drawn into the cache folder as MP4 and text files
  width: 32
  height: 32
  frames: 13
  fps: 0  # every frame
  workers: 1

train:
  steps: 4500
  batch_size: 8
  caption_dropout: 0

diffusion:
  shift: 1

optimizer:
  lr: 3.0e-3  # a model this small takes a far higher rate than a published one
  warmup_steps: 20
  schedule: cosine
  beta2: 0.99

preview:
  every: 1500
  fps: 8
  steps: 16
  guidance: 2
  shift: 3
  negative_prompt: ""  # the published one is Chinese
  batch_size: 16
  prompts:
    - a red ring drops
    - a green ring drops
    - a blue ring drops
    - a yellow ring drops
    - a red ring drops
    - a green ring drops
    - a blue ring drops
    - a yellow ring drops
    - a red ring drops
    - a green ring drops
    - a blue ring drops
    - a yellow ring drops
    - a red ring drops
    - a green ring drops
    - a blue ring drops
    - a yellow ring drops

checkpoint:
  every: 1500
