# Falling shapes
# Teaches a small text-to-video model a new motion, in about two minutes on two CPU cores.
# The base model has only seen shapes slide sideways. These clips show them fall.
version: 1
recipe: text2video

model:
  path: ../../resources/models/shapes
  dropout: 0

data:
  path: demo://falling-shapes  # drawn into the cache folder as MP4 and text files
  width: 64
  height: 64
  frames: 8
  workers: 1

train:
  steps: 400
  batch_size: 4
  caption_dropout: 0.1

optimizer:
  lr: 5.0e-4  # a model this small takes a far higher rate than a published one
  warmup_steps: 20
  schedule: cosine
  beta2: 0.99

preview:
  every: 100
  steps: 14
  guidance: 1.3
  batch_size: 4
  prompts:
    - a red circle falls
    - a green circle falls
    - a blue circle falls
    - a yellow circle falls
    - a red circle drops
    - a green circle drops
    - a blue circle drops
    - a yellow circle drops
    - a red square falls
    - a green square falls
    - a blue square falls
    - a yellow square falls
    - a red square drops
    - a green square drops
    - a blue square drops
    - a yellow square drops

checkpoint:
  every: 200
