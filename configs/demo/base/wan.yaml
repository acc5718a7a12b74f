# The transformer of resources/models/small-wan; resources/models/train-gliders runs it.
version: 1
recipe: flow

model:
  path: ../../../resources/models/small-wan
  from_scratch: true
  text_tokens: 8

data:
  path: demo://gliding-shapes
  width: 32
  height: 32
  frames: 13
  fps: 0  # every frame
  workers: 1

train:
  steps: 4000
  batch_size: 16

diffusion:
  shift: 2

optimizer:
  lr: 2.0e-3
  warmup_steps: 100
  schedule: cosine
  beta2: 0.98

preview:
  every: 1000
  fps: 8
  steps: 30
  guidance: 2
  shift: 3
  negative_prompt: ""  # the published one is Chinese
  batch_size: 16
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
  every: 1000
