# The second stage of the demo's base model, which sees shapes move only sideways.
version: 1
recipe: text2video

model:
  path: ../../../resources/models/shapes
  from_scratch: true
  train_text_encoder: true
  dropout: 0

data:
  path: demo://sliding-shapes
  width: 64
  height: 64
  frames: 8
  workers: 1

train:
  steps: 4000
  batch_size: 8
  caption_dropout: 0.1

optimizer:
  lr: 1.0e-3
  warmup_steps: 200
  schedule: cosine
  beta2: 0.99

preview:
  every: 500
  steps: 10
  guidance: 2
  batch_size: 8
  prompts:
    - a red circle slides left
    - a green circle slides right
    - a blue circle slides left
    - a yellow circle slides right
    - a red square slides right
    - a green square slides left
    - a blue square slides right
    - a yellow square slides left

checkpoint:
  every: 1000
