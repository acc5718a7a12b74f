# The transformer of resources/models/small-wan-i2v; resources/models/train-gliders runs it.
version: 1
recipe: flow

model:
  path: ../../../resources/models/small-wan-i2v
  from_scratch: true
  text_tokens: 12

data:
  path: demo://gliding-shapes
  width: 32
  height: 32
  frames: 13
  fps: 0  # every frame
  workers: 1

train:
  steps: 2000
  batch_size: 16
  caption_dropout: 0.5  # so that it goes by the picture

diffusion:
  shift: 2

optimizer:
  lr: 2.0e-3
  warmup_steps: 100
  schedule: cosine
  beta2: 0.98

preview:
  every: 0

checkpoint:
  every: 1000
