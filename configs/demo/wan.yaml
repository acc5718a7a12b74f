# A ring for Wan
# Teaches a small Wan a new shape from eight clips with a LoRA, in a few minutes on two CPU cores.
# The base model has only seen solid circles and squares.
version: 1
recipe: flow

model:
  path: ../../resources/models/small-wan
  text_tokens: 8
  lora_rank: 8

data:
  path: demo://gliding-rings  # drawn into the cache folder as MP4 and text files
  width: 32
  height: 32
  frames: 13
  fps: 0  # every frame
  workers: 1

train:
  steps: 900
  batch_size: 8
  caption_dropout: 0

diffusion:
  shift: 1

optimizer:
  lr: 2.0e-3  # a model this small takes a far higher rate than a published one
  warmup_steps: 20
  schedule: cosine
  beta2: 0.99

preview:
  every: 300
  fps: 8
  steps: 16
  guidance: 2
  shift: 3
  negative_prompt: ""  # the published one is Chinese
  batch_size: 16
  prompts:
    - a red ring slides left
    - a green ring slides left
    - a blue ring slides left
    - a yellow ring slides left
    - a red ring slides right
    - a green ring slides right
    - a blue ring slides right
    - a yellow ring slides right
    - a red ring slides left
    - a green ring slides left
    - a blue ring slides left
    - a yellow ring slides left
    - a red ring slides right
    - a green ring slides right
    - a blue ring slides right
    - a yellow ring slides right

checkpoint:
  every: 300
