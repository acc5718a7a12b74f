# The experts of resources/models/small-wan-experts. resources/models/train-gliders starts both from small-wan.
version: 1
recipe: flow

model:
  path: ../../../resources/models/small-wan-experts
  text_tokens: 12

data:
  path: demo://gliding-shapes
  width: 32
  height: 32
  frames: 13
  fps: 0  # every frame
  workers: 1

train:
  steps: 1500
  batch_size: 16

diffusion:
  shift: 2

optimizer:
  lr: 1.0e-3
  warmup_steps: 40
  schedule: cosine
  beta2: 0.98

preview:
  every: 0

checkpoint:
  every: 1000
