# Stills that learn to move
# Adds AnimateDiff motion modules to a small image model and trains them, in a few minutes on two CPU cores.
# The base model draws each frame by itself, so at first the shapes jump about.
version: 1
recipe: animatediff

model:
  path: ../../resources/models/still-shapes
  motion_heads: 2
  positions: 8

data:
  path: demo://few-sliding-shapes  # drawn into the cache folder as MP4 and text files
  width: 64
  height: 64
  frames: 8
  workers: 1

train:
  steps: 1200
  batch_size: 4

optimizer:
  lr: 3.0e-3  # a model this small takes a far higher rate than a published one
  warmup_steps: 20
  schedule: cosine
  beta2: 0.99

preview:
  every: 300
  steps: 14
  guidance: 2.5
  batch_size: 4
  prompts:
    - a red circle slides left
    - a green circle slides left
    - a blue circle slides left
    - a yellow circle slides left
    - a red circle slides right
    - a green circle slides right
    - a blue circle slides right
    - a yellow circle slides right
    - a red square slides left
    - a green square slides left
    - a blue square slides left
    - a yellow square slides left
    - a red square slides right
    - a green square slides right
    - a blue square slides right
    - a yellow square slides right

checkpoint:
  every: 600
